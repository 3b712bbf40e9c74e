//! Time passes: responses time out, backoffs end, and leases run out.

use jiff::Timestamp;

use crate::{
    draft::{Draft, MAX_ITEMS},
    ports::Stored,
};

/// Every response written before `heard_until` has been handled, by some replica.
pub async fn fire_timers(draft: &mut Draft, heard_until: Timestamp) -> Stored<()> {
    let now = draft.now();
    let mut due = draft.session.due(MAX_ITEMS).await?;
    due.extend(draft.session.overdue(heard_until, MAX_ITEMS).await?);
    for stored in due {
        let id = stored.id();
        let tracked = draft.track(stored);
        tracked.woken = true;
        if let Some(input) = tracked.transaction.wake(now, heard_until) {
            draft.apply(id, &input).expect("a timer runs only in a state that it can leave");
        }
    }
    Ok(())
}
