//! Order per product: of its open transactions, only the oldest has the turn.

use std::collections::{BTreeSet, HashMap, HashSet};

use domain::{Id, Priority};

use crate::{
    draft::{Draft, Tracked},
    ports::Stored,
};

/// Runs after every input has been applied.
pub async fn take_turns(draft: &mut Draft) -> Stored<()> {
    let freed = pass_on(draft).await?;

    let is_newcomer = |each: &Tracked| each.stored.is_none() && !each.transaction.is_closed();
    let products: BTreeSet<_> = draft.tracked.values().filter(|each| is_newcomer(each)).map(Tracked::product).collect();
    let mut last_in_line = draft.session.last_priorities(products.into_iter().collect()).await?;
    last_in_line.retain(|product, _| !freed.contains(product));

    let mut outranked = HashSet::new();
    for newcomer in draft.tracked.values_mut().filter(|each| is_newcomer(each)) {
        let priority = newcomer.transaction.priority;
        match last_in_line.insert(newcomer.product(), priority) {
            None => newcomer.transaction.has_turn = true,
            Some(before) => outranked.extend((before < priority).then(|| newcomer.product())),
        }
    }
    lift(draft, &outranked).await
}

/// Passes the turn of each transaction that has closed to the next stored one. Returns the products that have none.
async fn pass_on(draft: &mut Draft) -> Stored<HashSet<Id>> {
    let leavers = draft.tracked.values_mut().filter(|each| each.transaction.has_turn && each.transaction.is_closed());
    let leave = |leaver: &mut Tracked| {
        leaver.transaction.has_turn = false;
        (leaver.product(), leaver.transaction.sequence())
    };
    let leavers: Vec<_> = leavers.map(leave).collect();
    let mut freed: HashSet<_> = leavers.iter().map(|(product, _)| product.clone()).collect();

    // The next one may have closed in this commit too, and so may any number after it.
    let mut thinned = HashSet::new();
    for successor in draft.session.successors(leavers).await? {
        let successor = draft.track(successor);
        thinned.extend(successor.transaction.is_closed().then(|| successor.product()));
        offer_turn(successor, &mut freed);
    }
    draft.load_products(&thinned).await?;
    for tracked in draft.tracked.values_mut().filter(|each| thinned.contains(&each.transaction.origin.product_id)) {
        offer_turn(tracked, &mut freed);
    }
    Ok(freed)
}

fn offer_turn(Tracked { stored, transaction, .. }: &mut Tracked, freed: &mut HashSet<Id>) {
    if stored.is_some() && !transaction.is_closed() && freed.remove(&transaction.origin.product_id) {
        transaction.has_turn = true;
    }
}

/// A transaction cannot pass its product's earlier ones, so it gives them its priority. Priority therefore never
/// rises along a product's line, and a newcomer need only be compared with the last.
async fn lift(draft: &mut Draft, products: &HashSet<Id>) -> Stored<()> {
    draft.load_products(products).await?;
    let mut highest: HashMap<_, _> = products.iter().map(|product| (product, Priority::Low)).collect();
    for Tracked { transaction, .. } in draft.tracked.values_mut().rev().filter(|each| !each.transaction.is_closed()) {
        if let Some(highest) = highest.get_mut(&transaction.origin.product_id) {
            *highest = transaction.priority.max(*highest);
            transaction.priority = *highest;
        }
    }
    Ok(())
}
