//! Order per product: of its open transactions, only the oldest has the turn.

use std::collections::HashSet;

use domain::{Id, Transaction};

use crate::{
    batch::{Batch, Tracked},
    ports::Stored,
};

/// Runs after every input of the batch has been applied.
pub async fn take_turns(batch: &mut Batch) -> Stored<()> {
    let freed = pass_on(batch).await?;

    let is_newcomer = |each: &Tracked| each.stored.is_none() && !each.transaction.is_closed();
    let products = batch.tracked.values().filter(|each| is_newcomer(each)).map(|each| product(&each.transaction));
    let stored_busy = batch.session.busy_products(products.collect()).await?;
    let mut busy: HashSet<_> = stored_busy.into_iter().filter(|product| !freed.contains(product)).collect();

    for newcomer in batch.tracked.values_mut().filter(|each| is_newcomer(each)) {
        newcomer.transaction.has_turn = busy.insert(product(&newcomer.transaction));
    }
    Ok(())
}

/// Passes the turn of each transaction that has closed to the next stored one. Returns the products that have none.
async fn pass_on(batch: &mut Batch) -> Stored<HashSet<Id>> {
    let mut freed = HashSet::new();
    // A successor may have closed in this batch too, and then passes the turn on in the next round.
    loop {
        let mut leavers = Vec::new();
        for Tracked { transaction, .. } in batch.tracked.values_mut() {
            if transaction.has_turn && transaction.is_closed() {
                transaction.has_turn = false;
                leavers.push((product(transaction), transaction.sequence()));
                freed.insert(product(transaction));
            }
        }
        if leavers.is_empty() {
            return Ok(freed);
        }
        for successor in batch.session.successors(leavers).await? {
            freed.remove(&successor.origin.product_id);
            batch.track(successor).transaction.has_turn = true;
        }
    }
}

fn product(transaction: &Transaction) -> Id {
    transaction.origin.product_id.clone()
}
