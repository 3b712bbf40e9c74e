//! Notices that the broker is away, even while there is nothing to send.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::WorkerError;
use crate::{Notes, ports::Backlog};

const ROUND: Duration = Duration::from_secs(2);

pub async fn run(topic: Arc<dyn Backlog>, notes: Arc<Notes>, stop: CancellationToken) -> Result<(), WorkerError> {
    let watch = async {
        loop {
            let asked_at = Timestamp::now();
            notes.broker.note(topic.is_reachable().await, asked_at);
            tokio::time::sleep(ROUND).await;
        }
    };
    stop.run_until_cancelled(watch).await;
    Ok(())
}
