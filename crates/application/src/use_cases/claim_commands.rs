//! Leases the commands that may go out now. The commit that makes one ready usually claims it too.

use domain::Lease;

use crate::{
    draft::Draft,
    ports::{Budget, Command, StoreError, Stored},
    queue::Queue,
};

pub async fn claim_commands(draft: &mut Draft, mut budget: Budget) -> Stored<Vec<(Command, Lease)>> {
    let (now, rules, traffic) = (draft.now(), draft.rules, draft.traffic());
    let room = draft.changes.flow.admit(&rules.flow, traffic, now).min(traffic.ready);
    budget.count = budget.count.min(room.try_into().unwrap_or(usize::MAX));
    if budget.is_spent() {
        return Ok(Vec::new());
    }

    let (mut queue, mut claimed) = (Queue::of(draft), Vec::new());
    let mut picks = draft.changes.flow.picks(draft.any_place());
    while let Some(pick) = picks.next().filter(|_| !budget.is_spent())
        && let Some(sequence) = queue.take(draft, pick, budget.count).await?
    {
        let tracked = draft.tracked.get_mut(&sequence).expect("the queue holds only what is tracked");
        let lease = tracked.transaction.claim(now, rules.send_lease).expect("the queue holds only what is ready");
        draft.changes.flow.send(&mut tracked.transaction, &rules.flow, now);
        budget.spend(tracked.transaction.content_bytes);
        claimed.push((tracked.transaction.clone(), tracked.content.take(), lease));
    }

    let unread = claimed.iter().filter(|(_, content, _)| content.is_none());
    let revisions = unread.map(|(transaction, ..)| (transaction.sequence(), transaction.revision));
    let mut contents = draft.session.contents(revisions.collect()).await?;
    let commands = claimed.into_iter().map(|(transaction, content, lease)| {
        let lost = || StoreError::Unavailable(format!("the payload of transaction {} is missing", transaction.id()));
        let content = content.or_else(|| contents.remove(&transaction.sequence())).ok_or_else(lost)?;
        Ok((Command { transaction, content }, lease))
    });
    commands.collect()
}
