//! The broker says how a send ended.

use domain::{BrokerAnswer, Lease, TransactionId};
use tokio::time::Instant;

use crate::{draft::Draft, ports::OutcomeKey};

pub struct Receipt {
    pub sent: Sent,
    pub answer: BrokerAnswer,
    pub at: Instant,
    /// What the record took of the replica's allowance for unanswered sends.
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Sent {
    Command(TransactionId, Lease),
    Outcome(OutcomeKey),
}

impl Receipt {
    pub fn transaction(&self) -> Option<TransactionId> {
        match self.sent {
            Sent::Command(id, _) => Some(id),
            Sent::Outcome(_) => None,
        }
    }
}

/// The transactions that the receipts name must be loaded.
pub fn hear_broker(draft: &mut Draft, receipts: &[&Receipt]) {
    for Receipt { sent, answer, at, .. } in receipts {
        match *sent {
            Sent::Command(id, lease) => {
                if let Some(input) = draft.find(id).and_then(|transaction| transaction.hear_broker(lease, answer)) {
                    // An acknowledgement may have waited, and the response's clock starts when it came.
                    let at = if *answer == BrokerAnswer::Acknowledged { draft.time_of(*at) } else { draft.now() };
                    // Refused when a response came first. Then the answer only ends the lease.
                    draft.apply_at(at, id, &input).ok();
                }
            }
            Sent::Outcome(key) if *answer == BrokerAnswer::Acknowledged => draft.changes.sent_outcomes.push(key),
            // It stays in the outbox, and is due again when its lease ends.
            Sent::Outcome(_) => {}
        }
    }
}
