//! Failures in a row, in order of sending. They are heard in any order: timeouts come late, and partitions take turns.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Ticket;
use crate::{Fingerprint, Id};

const MAX_KEPT: usize = 200;

/// By first ticket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Runs(BTreeMap<Ticket, Run>);

/// Consecutive sends that all failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Run {
    last: Ticket,
    /// Hashed, since this is written with every commit.
    products: BTreeSet<u32>,
}

impl Runs {
    /// Returns where its run now starts, and how many different products that has. A failure with no `product` joins
    /// up, but adds none.
    pub fn add(&mut self, ticket: Ticket, product: Option<&Id>) -> (Ticket, usize) {
        let (mut first, mut run) = (ticket, Run { last: ticket, products: product.map(hash).into_iter().collect() });
        let before = self.0.range(..ticket).next_back().filter(|(_, before)| before.last + 1 == ticket);
        for neighbour in before.map(|(&first, _)| first).into_iter().chain([ticket + 1]) {
            if let Some(joined) = self.0.remove(&neighbour) {
                (first, run.last) = (first.min(neighbour), run.last.max(joined.last));
                run.products.extend(joined.products);
            }
        }
        let products = run.products.len();
        self.0.insert(first, run);
        (first, products)
    }

    /// The most products in any run that nothing sent later has been answered after.
    pub fn longest_after(&self, last_answered: Ticket) -> usize {
        let unanswered = self.0.values().rev().take_while(|run| run.last > last_answered);
        unanswered.map(|run| run.products.len()).max().unwrap_or(0)
    }

    /// Keeps what may still grow: the last run before the answer, which timeouts extend, and the first ones after it,
    /// whose gaps a slower partition will fill.
    pub fn trim(&mut self, last_answered: Ticket) {
        let keep_from = self.0.range(..=last_answered).next_back().map_or(0, |(&first, _)| first);
        self.0 = self.0.split_off(&keep_from).into_iter().take(MAX_KEPT).collect();
    }
}

fn hash(product: &Id) -> u32 {
    let Fingerprint([a, b, c, d, ..]) = Fingerprint::of(product, None);
    u32::from_le_bytes([a, b, c, d])
}
