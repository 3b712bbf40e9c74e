//! Reads, decodes and validates a topic's next records while the writer commits the previous ones.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{error::WorkerError, inbox::chunk_of};
use crate::{
    Hang, ReplicaState, Topic,
    ports::{Decoded, Message, Source},
};

/// Passes a topic's records to the inbox, and stops polling Kafka while the inbox is full.
///
/// If the writer is stuck for long, the consumer group therefore gives this replica's partitions
/// to one that can reach the database. This replica rejoins the group with its next poll.
pub async fn run<T: Message, Checked>(
    topic: Topic,
    source: Arc<dyn Source<T>>,
    check: impl Fn(T::Whole) -> Checked,
    inbox: mpsc::Sender<Vec<Decoded<Checked>>>,
    replica: Arc<ReplicaState>,
    stop: CancellationToken,
) -> Result<(), WorkerError> {
    let read = async {
        // Reserve a slot in the inbox before reading. The records that arrive during that wait
        // then go into one larger chunk.
        while let Ok(slot) = inbox.reserve().await {
            let chunk = source.receive_whole(chunk_of(topic)).await?.into_iter();
            let _step = replica.watchdog.watch(Hang::Reader(topic));
            slot.send(chunk.map(|decoded| decoded.map(&check)).collect());
        }
        Ok(())
    };
    stop.run_until_cancelled(read).await.unwrap_or(Ok(()))
}
