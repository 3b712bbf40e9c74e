//! Deadlines that the workers set for themselves, so that one that hangs fails the liveness probe.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::Instant;

/// Several times the longest wait for a server, so that no outage looks like a hang.
pub const HANG: Duration = Duration::from_secs(120);

domain::vocabulary! {
    /// Of the two that the service reads.
    Topic {
        Requests = "requests",
        Responses = "responses",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Hang {
    #[error("the writer is stuck")]
    Writer,
    #[error("the mender is stuck")]
    Mender,
    #[error("the watchman of {0} is stuck")]
    Watchman(Topic),
    #[error("the reader of {0} is stuck in a check")]
    Reader(Topic),
    #[error("the consumer of {0} holds partition {1}, and does not read it")]
    Consumer(Topic, i32),
    #[error("the producer answers no send")]
    Producer,
}

#[derive(Default)]
pub struct Vitals(Mutex<BTreeMap<Hang, Instant>>);

/// Dropping it lifts the deadline.
pub struct Deadline<'a> {
    vitals: &'a Vitals,
    hang: Hang,
}

impl Vitals {
    /// `hang` is reported once the result has lived for [`HANG`] beyond `expected`.
    #[must_use]
    pub fn allow(&self, hang: Hang, expected: Duration) -> Deadline<'_> {
        self.deadlines().insert(hang, Instant::now() + expected + HANG);
        Deadline { vitals: self, hang }
    }

    #[must_use]
    pub fn watch(&self, hang: Hang) -> Deadline<'_> {
        self.allow(hang, Duration::ZERO)
    }

    pub fn hang(&self) -> Option<Hang> {
        self.deadlines().iter().find(|&(_, &deadline)| deadline <= Instant::now()).map(|(&hang, _)| hang)
    }

    fn deadlines(&self) -> MutexGuard<'_, BTreeMap<Hang, Instant>> {
        self.0.lock().expect("no panic under the lock")
    }
}

impl Drop for Deadline<'_> {
    fn drop(&mut self) {
        self.vitals.deadlines().remove(&self.hang);
    }
}
