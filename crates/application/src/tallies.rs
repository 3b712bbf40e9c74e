//! The running figures that each commit keeps exact, so that no reader has to count.

use std::collections::{BTreeMap, BTreeSet};

use domain::{Batch, Progress};

use crate::{
    draft::{Draft, Tracked},
    ports::Stored,
};

/// Over all transactions, for each batch, and for each cause of parking.
pub async fn count(draft: &mut Draft) -> Stored<()> {
    let now = draft.now();
    let Draft { session, tracked, changes, .. } = draft;
    let moved = || tracked.values().filter(|each| !each.history.is_empty());
    let names: BTreeSet<_> = moved().filter_map(|each| each.transaction.origin.batch.as_ref()).collect();
    let stored = session.batches(names.into_iter().cloned().collect()).await?;
    let mut batches: BTreeMap<_, _> = stored.into_iter().map(|batch| (batch.name.clone(), batch)).collect();

    for Tracked { stored, transaction, history, .. } in moved() {
        let from = stored.as_ref().map(|stored| stored.state);
        changes.totals.states.shift(from, transaction.state);
        history.iter().for_each(|entry| changes.activity.count(entry));

        if let Some(name) = &transaction.origin.batch {
            let first_sequence = transaction.sequence();
            let begin = || Batch { name: name.clone(), first_sequence, progress: Progress::new(now) };
            batches.entry(name.clone()).or_insert_with(begin).progress.shift(from, transaction.state, now);
        }
        if let Some(failure) = stored.as_ref().and_then(|stored| stored.parking()) {
            changes.groups.entry(failure.cause()).or_default().left += 1;
        }
        if let Some(failure) = transaction.parking() {
            let shift = changes.groups.entry(failure.cause()).or_default();
            (shift.joined, shift.message) = (shift.joined + 1, failure.message.clone());
        }
    }
    changes.batches = batches.into_values().collect();
    Ok(())
}
