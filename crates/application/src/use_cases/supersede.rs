//! With `latest` ordering, a product's newest transaction takes the place of those that wait or are parked.

use std::collections::{HashMap, HashSet};

use domain::{Input, Ordering, State, Transaction, TransactionId};

use crate::{
    draft::{Draft, Tracked},
    ports::Stored,
};

/// Runs after every input has been applied, and before the turns are taken.
pub async fn supersede(draft: &mut Draft) -> Stored<()> {
    if draft.rules.ordering == Ordering::Latest {
        let outdated = find_outdated(draft).await?;
        withhold_parkings(draft, &outdated);
        for (older, newest) in outdated {
            // Refused while it is in flight. The commit that ends its attempt or its lease comes here again.
            if draft.apply(older.id(), &Input::Supersede { by: newest }).is_ok() {
                draft.find(newest).expect("it was loaded with the others").inherit(&older);
            }
        }
    }
    let owed = draft.tracked.values_mut().filter_map(|tracked| tracked.transaction.release_outcome());
    draft.outcomes.extend(owed);
    Ok(())
}

/// Each unfinished transaction that has a newer one, with the id of the newest.
async fn find_outdated(draft: &mut Draft) -> Stored<Vec<(Transaction, TransactionId)>> {
    let has_come_to_wait = |each: &&Tracked| {
        let state = each.transaction.state;
        each.has_changed() && !state.is_final() && state != State::MessagePublished
    };
    let products: HashSet<_> = draft.tracked.values().filter(has_come_to_wait).map(Tracked::product).collect();
    draft.load_products(&products).await?;

    let (mut newest, mut outdated) = (HashMap::new(), Vec::new());
    for Tracked { transaction, .. } in draft.tracked.values().rev() {
        let product = &transaction.origin.product_id;
        if !transaction.state.is_final() && products.contains(product) {
            let newest = *newest.entry(product).or_insert(transaction.id());
            outdated.extend((newest != transaction.id()).then(|| (transaction.clone(), newest)));
        }
    }
    outdated.reverse();
    Ok(outdated)
}

/// SPPD is not told of a parking that no operator will see.
fn withhold_parkings(draft: &mut Draft, outdated: &[(Transaction, TransactionId)]) {
    let parked = outdated.iter().filter(|(older, _)| older.state.is_parked());
    let current: HashSet<_> = parked.map(|(older, _)| (older.id(), older.outcomes)).collect();
    let parkings: Vec<_> =
        draft.outcomes.extract_if(.., |outcome| current.contains(&(outcome.origin.id, outcome.number))).collect();
    for parking in parkings {
        draft.find(parking.origin.id).expect("this commit parked it").withhold_outcome();
    }
}
