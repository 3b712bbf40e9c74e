//! An operator selects parked transactions for a repair, and sees what it would do. No transaction changes.

use domain::{Course, Id, Patch, Remedy, Repair, Sequence, Signature, Stamp, State, TransactionId};

use crate::{
    ActionError, ActionKind, AuditEntry, Operations, Preview,
    draft::{MAX_BYTES, MAX_ITEMS},
    ports::{Filter, NewRepair, Page, RepairRecord, Stored, Summary},
    preview::Rehearsal,
};

pub struct RepairRequest {
    pub remedy: Remedy,
    pub filter: Filter,
    /// The filter as the operator wrote it, for the record. `None` for a list of ids.
    pub wording: Option<domain::Json>,
    pub trial: u32,
}

/// As little as will do, since there can be very many.
struct Selected {
    id: TransactionId,
    product_id: Id,
    revision: u32,
    transitions: u32,
    content_bytes: usize,
}

impl Operations {
    /// It reads without the lock. An item that changes meanwhile is skipped, like one that changes after the preview.
    pub async fn plan_repair(&self, request: RepairRequest, signature: Signature) -> Result<RepairRecord, ActionError> {
        let RepairRequest { remedy, filter, wording, trial } = request;
        let selected = self.select(Filter { state: Some(State::MaxRetriesReached), ..filter }).await?;
        let preview = match remedy.patch() {
            Some(patch) => Some(self.rehearse(patch, &selected).await?),
            None => None,
        };
        let detail = Some(format!("{} of {} transactions", remedy.action(), selected.len()));
        let audit = AuditEntry { detail, ..AuditEntry::signed(&signature, ActionKind::PlanRepair, None) };
        let created = Stamp { by: signature.operator, at: self.store.agenda().await?.now };
        let course = Course::new(selected.len() as u32, trial, created);
        let items = selected.iter().map(|each| (each.id.sequence(), each.transitions)).collect();
        let new = NewRepair { remedy, reason: signature.reason, course, filter: wording, preview, items };
        let record = self.store.create_repair(new, audit.clone()).await?;
        crate::journal::log_action(&AuditEntry { target: Some(record.repair.id.to_string()), ..audit });
        Ok(record)
    }

    /// Oldest first.
    async fn select(&self, filter: Filter) -> Result<Vec<Selected>, ActionError> {
        let (mut selected, mut after) = (Vec::new(), None::<Sequence>);
        loop {
            let found = self.queries.transactions(filter.clone(), Page { after, limit: MAX_ITEMS }).await?;
            selected.extend(found.iter().map(|Summary { transaction: each, .. }| Selected {
                id: each.id(),
                product_id: each.origin.product_id.clone(),
                revision: each.revision,
                transitions: each.transitions,
                content_bytes: each.content_bytes,
            }));
            if selected.len() > Repair::MAX_ITEMS {
                return Err(ActionError::TooManySelected);
            }
            let Some(last) = found.get(MAX_ITEMS - 1) else { break };
            after = Some(last.transaction.sequence());
        }
        selected.reverse();
        Ok(selected)
    }

    async fn rehearse(&self, patch: &Patch, mut selected: &[Selected]) -> Stored<Preview> {
        let mut rehearsal = Rehearsal::new(patch.clone());
        while !selected.is_empty() {
            let part;
            (part, selected) = selected.split_at(fitting(selected.iter().map(|each| each.content_bytes)));
            let revisions = part.iter().map(|each| (each.id.sequence(), each.revision)).collect();
            let mut contents = self.queries.contents(revisions).await?;
            for Selected { id, product_id, .. } in part {
                if let Some(payload) = contents.remove(&id.sequence()).and_then(|content| content.payload) {
                    rehearsal.try_on(*id, product_id, &payload, &self.validator);
                }
                tokio::task::yield_now().await; // The whole takes seconds, and other requests share the thread.
            }
        }
        Ok(rehearsal.finish())
    }
}

/// How many of the first payloads may be in memory together. It is at least one.
pub(super) fn fitting(sizes: impl Iterator<Item = usize>) -> usize {
    let before_each = sizes.scan(0, |sum, bytes| Some(std::mem::replace(sum, *sum + bytes)));
    before_each.take(MAX_ITEMS).take_while(|&before| before < MAX_BYTES).count()
}
