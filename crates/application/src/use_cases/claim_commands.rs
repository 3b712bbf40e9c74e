//! Leases the commands that may go out now. The commit that makes one ready usually claims it too.

use domain::Lease;

use crate::{
    batch::Batch,
    ports::{Budget, Command, StoreError, Stored},
};

/// Oldest first, so a retry goes before new work.
pub async fn claim_commands(batch: &mut Batch, mut budget: Budget) -> Stored<Vec<(Command, Lease)>> {
    let room = batch.rules.max_in_flight.saturating_sub(batch.in_flight());
    budget.count = budget.count.min(room.try_into().unwrap_or(usize::MAX));
    if budget.is_spent() {
        return Ok(Vec::new());
    }
    for stored in batch.session.ready(budget.count).await? {
        batch.track(stored);
    }

    let now = batch.now();
    let mut claimed = Vec::new();
    for tracked in batch.tracked.values_mut() {
        if budget.is_spent() {
            break;
        }
        if let Some(lease) = tracked.transaction.claim(now, batch.rules.send_lease) {
            budget.spend(tracked.transaction.content_bytes);
            claimed.push((tracked.transaction.clone(), tracked.content.take(), lease));
        }
    }

    let unread = claimed.iter().filter(|(_, content, _)| content.is_none());
    let revisions = unread.map(|(transaction, ..)| (transaction.sequence(), transaction.revision));
    let mut contents = batch.session.contents(revisions.collect()).await?;
    let commands = claimed.into_iter().map(|(transaction, content, lease)| {
        let lost = || StoreError::Unavailable(format!("the payload of transaction {} is missing", transaction.id()));
        let content = content.or_else(|| contents.remove(&transaction.sequence())).ok_or_else(lost)?;
        Ok((Command { transaction, content }, lease))
    });
    commands.collect()
}
