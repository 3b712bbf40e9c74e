//! A repair's item gets its result in the very commit that ends or parks its transaction, so that none is missed.

use std::collections::BTreeSet;

use domain::ItemState;

use crate::{
    draft::{Draft, Tracked},
    ports::Stored,
};

/// Runs last in every commit.
pub async fn resolve_items(draft: &mut Draft) -> Stored<()> {
    let Draft { session, tracked, changes, .. } = draft;
    let may_be_resolved = |Tracked { transaction, history, .. }: &&Tracked| {
        let has_ended = transaction.state.is_final() || transaction.state.is_parked();
        has_ended && transaction.was_corrected() && !history.is_empty()
    };
    let sequences = tracked.values().filter(may_be_resolved).map(|each| each.transaction.sequence());
    changes.items.extend(session.applied_items(sequences.collect()).await?);

    let unread: BTreeSet<_> =
        changes.items.iter().map(|item| item.repair).filter(|id| !changes.repairs.contains_key(id)).collect();
    let stored = session.repairs(unread.into_iter().collect()).await?;
    changes.repairs.extend(stored.into_iter().map(|repair| (repair.id, repair)));

    for item in changes.items.iter_mut().filter(|item| item.state == ItemState::Applied) {
        if let Some(repair) = changes.repairs.get_mut(&item.repair) {
            repair.resolve(item, &tracked[&item.sequence].history);
        }
    }
    Ok(())
}
