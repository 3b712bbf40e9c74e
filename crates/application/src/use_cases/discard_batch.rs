//! An operator gives up what is left of a batch.

use domain::{Batch, Id, Input, Sequence, Signature, State};

use crate::{ActionError, ActionKind, AuditEntry, Operations, draft::MAX_ITEMS, ports::BatchPart};

#[derive(Default)]
pub struct BatchDiscard {
    pub discarded: u64,
    /// Of those. Their products are now without the versions that they replaced, too.
    pub had_superseded: u64,
    /// Those that had been sent and have not ended, parked ones included.
    pub left: u64,
}

impl Operations {
    /// Discards the stored transactions that were never sent, a part per commit, so that the workers keep their turn
    /// at the lock. If it fails midway, what was discarded stays so, and asking again finishes the rest.
    pub async fn discard_batch(&self, name: Id, signature: Signature) -> Result<BatchDiscard, ActionError> {
        let mut draft = self.begin().await?;
        let Batch { name, progress, .. } =
            draft.session.batches(vec![name]).await?.pop().ok_or(ActionError::NoSuchBatch)?;
        let (waiting, all) =
            (progress.states.sum(|state| state == State::PendingPublish), progress.states.sum(|_| true));
        let detail = Some(format!("{waiting} of its {all} transactions were waiting to be sent"));
        let entry = AuditEntry::signed(&signature, ActionKind::DiscardBatch, Some(name.as_str()));
        draft.changes.audit = Some(AuditEntry { detail, ..entry });

        // Newest first, or each discard would give its product's turn to the next one to be discarded.
        let (input, mut tally, mut before) = (Input::Discard(signature), BatchDiscard::default(), Sequence::MAX);
        loop {
            let BatchPart { unfinished, goes_on_before } =
                draft.session.batch_part(name.clone(), before, MAX_ITEMS).await?;
            for transaction in unfinished {
                let (id, was_sent, had_superseded) =
                    (transaction.id(), transaction.last_sent > 0, transaction.has_superseded());
                if was_sent {
                    tally.left += 1;
                    continue;
                }
                draft.track(transaction);
                draft.apply(id, &input)?;
                tally.discarded += 1;
                tally.had_superseded += u64::from(had_superseded);
            }
            Self::put_in_order(&mut draft).await?;
            self.commit(draft).await?;
            let Some(next) = goes_on_before else { return Ok(tally) };
            (before, draft) = (next, self.begin().await?);
        }
    }
}
