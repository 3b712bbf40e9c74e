//! The broker's answers, and which commit takes each.
//!
//! An acknowledgement may wait a little. If its response comes meanwhile, one write stores both, and the response does
//! not queue behind a commit that held nothing else.

use std::{collections::HashSet, time::Duration};

use domain::{BrokerAnswer, TransactionId};
use tokio::time::Instant;

use crate::{
    draft::Draft,
    use_cases::hear_broker::{Receipt, Sent},
};

/// How long an acknowledgement waits while the writer has nothing else to do.
const WHILE_IDLE: Duration = Duration::from_millis(10);
/// How many commits may pass it over while records keep coming. A prompt response is about two behind. Waiting longer
/// would hold up the product if another replica has read the response.
const COMMITS_WHILE_BUSY: u32 = 3;
/// From the claim, however slow the commits are.
const LONGEST: Duration = Duration::from_secs(1);

/// In order of arrival, each with the number of commits that have passed it over.
#[derive(Default)]
pub struct Receipts(Vec<(Receipt, u32)>);

impl Receipts {
    pub fn add(&mut self, receipts: impl IntoIterator<Item = Receipt>) {
        self.0.extend(receipts.into_iter().map(|receipt| (receipt, 0)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How long until they are worth a commit of their own.
    pub fn patience(&self) -> Duration {
        match self.0.first() {
            None => Duration::MAX,
            Some(_) if self.0.iter().any(|(receipt, _)| receipt.answer != BrokerAnswer::Acknowledged) => Duration::ZERO,
            Some((oldest, _)) => WHILE_IDLE.saturating_sub(oldest.at.elapsed()),
        }
    }

    /// Whether the draft takes each receipt. `answered` are the transactions for which it has a response.
    pub fn choose(&self, draft: &Draft, answered: &HashSet<TransactionId>, is_busy: bool) -> Vec<bool> {
        let (lease, now) = (draft.rules.send_lease, Instant::now());
        // Well inside the lease, or the command would be sent again, and inside the response's time.
        let longest = LONGEST.min(lease / 6).min(draft.rules.retry.response_timeout / 2);
        let young_leases_end_after = draft.now() + (lease - longest);
        let may_wait = |(receipt, passed_over): &(Receipt, u32)| match receipt.sent {
            Sent::Command(id, lease) if receipt.answer == BrokerAnswer::Acknowledged => {
                !answered.contains(&id)
                    && lease.until > young_leases_end_after
                    && (now < receipt.at + WHILE_IDLE || (is_busy && *passed_over < COMMITS_WHILE_BUSY))
            }
            _ => false,
        };
        self.0.iter().map(|waiting| !may_wait(waiting)).collect()
    }

    pub fn chosen(&self, choice: &[bool]) -> Vec<&Receipt> {
        self.0.iter().zip(choice).filter(|(_, taken)| **taken).map(|((receipt, _), _)| receipt).collect()
    }

    pub fn remove(&mut self, choice: &[bool]) {
        let mut taken = choice.iter();
        self.0.retain(|_| taken.next() != Some(&true));
        self.0.iter_mut().for_each(|(_, passed_over)| *passed_over += 1);
    }
}
