//! Keeps the product index a few seconds behind the transactions at most. Every replica runs one,
//! and they take turns.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{backoff::Backoff, error::WorkerError};
use crate::Operations;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Under load, a change waits this long. By then most transactions have ended, so that each
/// product's row is written once, and not once for the request and again for the success.
const AGE_UNDER_LOAD: Duration = Duration::from_millis(2500);
/// The service is under load if a round takes more changed products than this.
const BUSY_ROUND: usize = 200;

pub async fn run(operations: Operations, stop: CancellationToken) -> Result<(), WorkerError> {
    if operations.queries.catalogue().is_err() {
        return Ok(());
    }
    let refresh = async {
        let mut backoff = Backoff::default();
        let mut busy_until = Instant::now();
        loop {
            // The writer finds out when the database is back, so that only one worker knocks.
            if operations.replica().database.since().is_some() {
                sleep(POLL_INTERVAL).await;
                continue;
            }
            let is_busy = Instant::now() < busy_until;
            let age = if is_busy {
                AGE_UNDER_LOAD
            } else {
                Duration::ZERO
            };
            let round = match operations.refresh_index(age).await {
                Ok(round) => round,
                Err(error) => {
                    backoff.wait(error).await?;
                    continue;
                }
            };
            backoff.end();
            if round.changed > BUSY_ROUND {
                busy_until = Instant::now() + 2 * AGE_UNDER_LOAD;
            }
            if round.has_caught_up && !round.is_passing {
                let woken = operations.replica().wake_indexer.notified();
                if timeout(POLL_INTERVAL, woken).await.is_ok() {
                    busy_until = Instant::now();
                }
            }
        }
    };
    stop.run_until_cancelled(refresh).await.unwrap_or(Ok(()))
}
