//! The transactions that this replica has in flight, so that a response need not load its own.
//!
//! They are trusted only while the ledger's latest commit is this writer's. After any other, whether
//! by a replica, an operator or a repair, they are all forgotten.

use std::collections::HashMap;

use domain::{Id, Sequence, Transaction};

use crate::ports::{CommitId, Intake, Needs, Remembered, Writes, Written};

/// The most transactions to keep, about 15 MB with ids of a usual length. The others are loaded.
const CAPACITY: usize = 25_000;

#[derive(Default)]
pub struct InFlight {
    last_commit: Option<CommitId>,
    transactions: HashMap<Sequence, Transaction>,
    /// The products that are known to have no other open transaction than the one kept here.
    alone: HashMap<Id, Sequence>,
}

impl InFlight {
    /// Adds to `needs` the transactions that the store need not read, or forgets them all if someone
    /// else has committed. `intake` must have been read under the lock.
    pub fn recall(&mut self, intake: &Intake, needs: &mut Needs) {
        if intake.last_commit.is_none() || intake.last_commit != self.last_commit {
            self.transactions.clear();
            self.alone.clear();
        }
        for &sequence in &needs.transactions {
            if let Some(transaction) = self.transactions.get(&sequence) {
                needs
                    .remembered
                    .entry(sequence)
                    .or_insert_with(|| Remembered {
                        transaction: transaction.clone(),
                        is_alone: self.is_alone(transaction),
                    });
            }
        }
    }

    /// Takes note of a commit that has been stored, and that began with [`Self::recall`].
    pub fn remember(&mut self, writes: &Writes) {
        self.last_commit = writes.records.intake.last_commit;
        let written = &writes.changes.transactions;
        for each in written {
            self.forget_or_keep(each);
        }
        // A product's transaction is no longer alone once a new one waits behind it. This is a
        // second pass because the same commit may have written the two in either order.
        for Written { transaction, .. } in written.iter().filter(|each| each.is_new) {
            if !transaction.has_turn && !transaction.is_closed() {
                self.alone.remove(&transaction.origin.product_id);
            }
        }
    }

    fn forget_or_keep(&mut self, written: &Written) {
        let transaction = &written.transaction;
        let sequence = transaction.sequence();
        let product = &transaction.origin.product_id;
        self.transactions.remove(&sequence);
        // An error's text may be long, and would make the capacity no bound on memory.
        let is_wanted = transaction.is_in_flight() && transaction.error.is_none();
        if is_wanted && self.transactions.len() < CAPACITY {
            self.transactions.insert(sequence, transaction.clone());
            // It has the turn, so no earlier transaction of its product is open.
            if written.is_new {
                self.alone.insert(product.clone(), sequence);
            }
        } else if self.is_alone(transaction) {
            self.alone.remove(product);
        }
    }

    fn is_alone(&self, transaction: &Transaction) -> bool {
        self.alone.get(&transaction.origin.product_id) == Some(&transaction.sequence())
    }
}
