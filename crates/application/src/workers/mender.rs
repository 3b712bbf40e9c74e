//! Moves the running repairs on, in commits of its own, whenever the writer sees that one has room.

use tokio_util::sync::CancellationToken;

use super::{WorkerError, outage::Outage};
use crate::{Hang, Operations};

pub async fn run(operations: Operations, stop: CancellationToken) -> Result<(), WorkerError> {
    let mend = async {
        let mut outage = Outage::default();
        loop {
            operations.notes.repair_due.notified().await;
            let _step = operations.notes.vitals.watch(Hang::Mender);
            match operations.advance_repair().await {
                Ok(()) => outage.end(),
                Err(error) => outage.wait(error).await?,
            }
        }
    };
    stop.run_until_cancelled(mend).await.unwrap_or(Ok(()))
}
