//! Waiting for the database without hammering it or flooding the log.

use std::time::Duration;

use crate::ports::StoreError;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Outage {
    /// The latest error, and the pause that followed it.
    latest: Option<(String, Duration)>,
}

impl Outage {
    /// Pauses before the next try, or returns the error if no try can succeed.
    pub async fn wait(&mut self, error: StoreError) -> Result<(), StoreError> {
        let StoreError::Unavailable(cause) = error else { return Err(error) };
        if self.latest.as_ref().is_none_or(|(logged, _)| *logged != cause) {
            tracing::warn!(cause, "the database is unavailable; trying again until it is back");
        }
        let pause = self.latest.as_ref().map_or(FIRST_PAUSE, |(_, pause)| LONGEST_PAUSE.min(*pause * 2));
        self.latest = Some((cause, pause));
        tokio::time::sleep(pause).await;
        Ok(())
    }

    pub fn end(&mut self) {
        if self.latest.take().is_some() {
            tracing::info!("the database is back");
        }
    }
}
