//! The reads that nearly every commit makes. No key depends on the answer to another read, so a
//! store can make them all in one round trip.

use std::collections::HashMap;

use domain::{Batch, FirstSighting, FixRule, Id, Priority, SendTimes, Sequence, Transaction};

use super::{HighestVersion, QueueScan};

#[derive(Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MainReads {
    pub transactions: Vec<Sequence>,
    /// For each of these transactions, its batch, and if it is open its product's next transaction.
    pub neighbours_of: Vec<Sequence>,
    /// For each of these products, the priority of its newest open transaction.
    pub products: Vec<Id>,
    /// If set, `neighbours_of` and `products` give every open transaction of their products, in place
    /// of the next one and the priority.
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

/// The answer to [`MainReads`]. Each part is as the single read of [`Session`](super::Session) gives it.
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
}

pub(super) fn distinct<T: Ord>(keys: impl Iterator<Item = T>) -> Vec<T> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
