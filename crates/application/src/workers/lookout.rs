//! Finds out when a missing response is really missing, and not just unread.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::WorkerError;
use crate::ports::Backlog;

const SLOW: Duration = Duration::from_secs(30);

/// The writer's side. The times are the database's.
pub struct Lookout {
    asked: watch::Sender<Timestamp>,
    heard_until: watch::Receiver<Timestamp>,
}

impl Lookout {
    pub fn new(
        responses: Arc<dyn Backlog>,
        stop: CancellationToken,
    ) -> (Self, impl Future<Output = Result<(), WorkerError>>) {
        let (asked, mut questions) = watch::channel(Timestamp::UNIX_EPOCH);
        let (answers, heard_until) = watch::channel(Timestamp::UNIX_EPOCH);
        let answer = async move {
            while questions.changed().await.is_ok() {
                let past = *questions.borrow_and_update();
                tokio::select! {
                    biased;
                    () = responses.catch_up() => drop(answers.send(past)),
                    () = complain() => {}
                }
            }
        };
        let run = async move {
            stop.run_until_cancelled(answer).await;
            Ok(())
        };
        (Self { asked, heard_until }, run)
    }

    /// Every response written before this has been handled, by some replica.
    pub fn heard_until(&self) -> Timestamp {
        *self.heard_until.borrow()
    }

    /// Asks for [`Self::heard_until`] to reach a time that has passed.
    pub fn ask(&self, past: Timestamp) {
        self.asked.send_replace(past);
    }

    pub async fn news(&mut self) {
        if self.heard_until.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

async fn complain() {
    loop {
        tokio::time::sleep(SLOW).await;
        tracing::warn!("timeouts are held, because some responses may not have been read yet");
    }
}
