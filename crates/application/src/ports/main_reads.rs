//! The reads that nearly every commit makes. No key depends on the answer to another read, so a
//! store can make them all in one round trip.

use std::collections::HashMap;

use domain::{Batch, FirstSighting, FixRule, Id, Priority, SendTimes, Sequence, Transaction};

use super::{HighestVersion, QueueScan, Session, Stored};

#[derive(Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MainReads {
    pub transactions: Vec<Sequence>,
    /// For each of these transactions, its batch, and if it is open its product's next transaction.
    pub neighbours_of: Vec<Sequence>,
    /// For each of these products, the priority of its newest open transaction.
    pub products: Vec<Id>,
    /// If set, the two reads above give every open transaction of the products, in place of the
    /// next one and the priority.
    pub whole_products: bool,
    pub batches: Vec<Id>,
    pub send_times: Vec<Sequence>,
    /// The ids whose first sightings are needed.
    pub request_ids: Vec<Id>,
    /// The products whose highest source versions are needed.
    pub versioned: Vec<Id>,
    /// The products whose standing fixes are needed.
    pub rules_of: Vec<Id>,
    pub queue_scans: Vec<QueueScan>,
}

/// The answer to [`MainReads`]. Each part is as the single read of [`Session`] gives it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct MainRows {
    pub transactions: Vec<Transaction>,
    pub neighbours: Vec<Transaction>,
    pub last_priorities: HashMap<Id, Priority>,
    pub batches: Vec<Batch>,
    pub send_times: HashMap<Sequence, SendTimes>,
    pub first_sightings: Vec<(Id, FirstSighting)>,
    pub highest_versions: HashMap<Id, HighestVersion>,
    pub fix_rules: Vec<FixRule>,
    /// What each scan found, in the order of the scans.
    pub queue_scans: Vec<Vec<Transaction>>,
}

impl MainReads {
    pub fn is_empty(&self) -> bool {
        let nothing = Self {
            whole_products: self.whole_products,
            ..Self::default()
        };
        *self == nothing
    }

    pub(super) async fn read_one_by_one(
        self,
        session: &mut (impl Session + ?Sized),
    ) -> Stored<MainRows> {
        let mut rows = MainRows {
            transactions: session.transactions(self.transactions).await?,
            send_times: session.send_times(self.send_times).await?,
            first_sightings: session.first_sightings(self.request_ids).await?,
            highest_versions: session.highest_versions(self.versioned).await?,
            fix_rules: session.fix_rules(self.rules_of).await?,
            ..MainRows::default()
        };

        let mut open = session.transactions(self.neighbours_of).await?;
        let names = open.iter().filter_map(|each| each.origin.batch.clone());
        rows.batches = session.batches(distinct(names.chain(self.batches))).await?;
        open.retain(|each| !each.is_closed());
        let products = open.iter().map(|each| each.origin.product_id.clone());
        if self.whole_products {
            let products = distinct(products.chain(self.products));
            rows.neighbours = session.open_of(products).await?;
        } else {
            let previous = products.zip(open.iter().map(Transaction::sequence));
            rows.neighbours = session.successors(previous.collect()).await?;
            rows.last_priorities = session.last_priorities(self.products).await?;
        }

        for scan in self.queue_scans {
            let ready = session.ready(scan.lane, scan.direction, scan.from, scan.limit);
            rows.queue_scans.push(ready.await?);
        }
        Ok(rows)
    }
}

pub(super) fn distinct<T: Ord>(keys: impl Iterator<Item = T>) -> Vec<T> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
