//! What waits for the writer's next commit.

use domain::Answer;
use tokio::sync::mpsc;

use super::{send_results::SendResults, sender::MAX_CLAIMED};
use crate::{
    Topic,
    ports::{Budget, Decoded},
    sync::{CheckedRequest, SendResult},
};

/// A commit takes at most this many chunks of each topic, which bounds it in count and in bytes.
const CHUNKS: usize = 4;

/// The most that a topic's reader passes to the inbox at once.
///
/// A commit takes as many responses as it may send commands. With fewer, retries would make the
/// responses fall behind, until every acknowledgement needed a write of its own.
pub fn chunk_of(topic: Topic) -> Budget {
    let commit = match topic {
        Topic::Responses => MAX_CLAIMED,
        Topic::Requests => Budget::COMMIT,
    };
    Budget {
        count: commit.count / CHUNKS,
        bytes: commit.bytes / CHUNKS,
    }
}

pub struct Inbox {
    pub requests: TopicBuffer<Decoded<CheckedRequest>>,
    pub responses: TopicBuffer<Decoded<Answer>>,
    pub send_results: SendResults,
    /// This channel needs no bound, because the writer limits how many sends are unanswered.
    send_result_queue: mpsc::UnboundedReceiver<SendResult>,
}

/// A number of records from the front of each topic's buffer.
#[derive(Clone, Copy, Default)]
pub struct RecordCounts {
    pub responses: usize,
    pub requests: usize,
}

/// The ends through which the readers and the sender fill the inbox.
pub struct InboxSenders {
    pub requests: mpsc::Sender<Vec<Decoded<CheckedRequest>>>,
    pub responses: mpsc::Sender<Vec<Decoded<Answer>>>,
    pub send_results: mpsc::UnboundedSender<SendResult>,
}

/// One topic's records. They stay here until they are committed, so that a commit that fails is
/// tried again with the same records.
pub struct TopicBuffer<T> {
    pub records: Vec<T>,
    chunks: usize,
    queue: mpsc::Receiver<Vec<T>>,
}

impl Inbox {
    pub fn new() -> (Self, InboxSenders) {
        let (requests, request_sender) = TopicBuffer::new();
        let (responses, response_sender) = TopicBuffer::new();
        let (send_result_sender, send_result_queue) = mpsc::unbounded_channel();
        let senders = InboxSenders {
            requests: request_sender,
            responses: response_sender,
            send_results: send_result_sender,
        };
        (
            Self {
                requests,
                responses,
                send_results: SendResults::default(),
                send_result_queue,
            },
            senders,
        )
    }

    /// Takes what has arrived. It never waits for more, so that a lone request is handled at once.
    pub fn gather(&mut self) {
        self.requests.gather();
        self.responses.gather();
        // Send results are taken last. A command's acknowledgement arrives before its response, so
        // every response that was just taken then has its acknowledgement in the inbox too.
        self.send_results.add(std::iter::from_fn(|| {
            self.send_result_queue.try_recv().ok()
        }));
    }

    /// Waits until something arrives. Cancelling the wait loses nothing.
    pub async fn arrival(&mut self) {
        tokio::select! {
            biased;
            Some(chunk) = self.requests.queue.recv() => self.requests.add(chunk),
            Some(chunk) = self.responses.queue.recv() => self.responses.add(chunk),
            Some(result) = self.send_result_queue.recv() => self.send_results.add([result]),
            else => std::future::pending().await,
        }
    }

    pub fn has_records(&self) -> bool {
        !self.requests.records.is_empty() || !self.responses.records.is_empty()
    }

    pub fn counts(&self) -> RecordCounts {
        RecordCounts {
            responses: self.responses.records.len(),
            requests: self.requests.records.len(),
        }
    }

    pub fn remove_first(&mut self, counts: RecordCounts) {
        self.responses.remove_first(counts.responses);
        self.requests.remove_first(counts.requests);
    }
}

impl<T> TopicBuffer<T> {
    fn new() -> (Self, mpsc::Sender<Vec<T>>) {
        let (sender, queue) = mpsc::channel(CHUNKS);
        (
            Self {
                records: Vec::new(),
                chunks: 0,
                queue,
            },
            sender,
        )
    }

    fn gather(&mut self) {
        while self.chunks < CHUNKS
            && let Ok(chunk) = self.queue.try_recv()
        {
            self.add(chunk);
        }
    }

    fn add(&mut self, chunk: Vec<T>) {
        self.records.extend(chunk);
        self.chunks += 1;
    }

    fn remove_first(&mut self, count: usize) {
        self.records.drain(..count);
        // What is left counts as all its chunks, so that the next commit stays within its bounds.
        if self.records.is_empty() {
            self.chunks = 0;
        }
    }
}
