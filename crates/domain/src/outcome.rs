//! What SPPD is told.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{Failure, Origin, State, Transaction};

/// A transaction as it stood when it parked or ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub origin: Arc<Origin>,
    /// Counts from 1 per transaction.
    pub number: u32,
    pub state: State,
    pub attempt: u32,
    pub revision: u32,
    pub at: Timestamp,
    /// Only on parked and discarded outcomes: giving up is not undoing.
    pub may_have_been_applied: Option<bool>,
    pub error: Option<Arc<Failure>>,
}

impl Outcome {
    pub(crate) fn of(transaction: &Transaction) -> Self {
        let given_up = matches!(transaction.state, State::MaxRetriesReached | State::Discarded);
        Self {
            origin: transaction.origin.clone(),
            number: transaction.outcomes,
            state: transaction.state,
            attempt: transaction.attempt,
            revision: transaction.revision,
            at: transaction.updated_at,
            may_have_been_applied: given_up.then_some(transaction.may_have_been_applied),
            error: transaction.error.clone(),
        }
    }
}
