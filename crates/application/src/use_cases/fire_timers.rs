//! Time passes: responses time out, backoffs end, and leases run out.

use crate::{
    batch::{Batch, MAX_ITEMS},
    ports::Stored,
};

pub async fn fire_timers(batch: &mut Batch) -> Stored<()> {
    let now = batch.now();
    for stored in batch.session.due(MAX_ITEMS).await? {
        let id = stored.id();
        let tracked = batch.track(stored);
        tracked.woken = true;
        if let Some(input) = tracked.transaction.wake(now) {
            batch.apply(id, &input).expect("a timer runs only in a state that it can leave");
        }
    }
    Ok(())
}
