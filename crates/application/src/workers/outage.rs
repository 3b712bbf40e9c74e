//! Waiting for the database without hammering it or flooding the log.

use std::time::Duration;

use tokio::time::Instant;

use crate::ports::StoreError;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const REMINDER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Outage {
    pause: Option<Duration>,
    logged: Option<(String, Instant)>,
}

impl Outage {
    /// Pauses before the next try, or returns the error if no try can succeed.
    pub async fn wait(&mut self, error: StoreError) -> Result<(), StoreError> {
        let StoreError::Unavailable(cause) = error else { return Err(error) };
        if self.logged.as_ref().is_none_or(|(logged, at)| *logged != cause || at.elapsed() >= REMINDER) {
            tracing::warn!(cause, "the database is unavailable; trying again until it is back");
            self.logged = Some((cause, Instant::now()));
        }
        let pause = *self.pause.insert(self.pause.map_or(FIRST_PAUSE, |pause| LONGEST_PAUSE.min(pause * 2)));
        tokio::time::sleep(pause).await;
        Ok(())
    }

    pub fn end(&mut self) {
        if std::mem::take(self).pause.is_some() {
            tracing::info!("the database is back");
        }
    }
}
