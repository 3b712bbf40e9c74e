//! The one path by which a transaction or the ledger changes: lock, load, decide, store.

mod counters;
mod fix_results;
mod log;
mod movement;
mod news;
mod outcome_order;
mod repair_results;
mod unit_of_work;

use std::{collections::BTreeMap, sync::Arc};

use domain::{Content, Ordering, Sequence};
use tokio::time::Instant;

pub use self::{
    log::log_action,
    outcome_order::order_outcomes,
    unit_of_work::{Clock, UnitOfWork},
};
use crate::{
    Rules,
    ports::{
        AfterCommit, Intake, Ledger, LockedStore, Needs, Observer, Snapshot, Store, StoreError,
        Stored, Writes,
    },
};

/// A commit that holds the lock and has not loaded anything yet.
pub struct Commit {
    store: Box<dyn LockedStore>,
    rules: Rules,
    asked_at: Instant,
}

/// The result of a commit that has been stored.
pub struct Committed<T> {
    /// What the deciding function returned.
    pub decision: T,
    pub writes: Writes,
    pub ledger: Ledger,
    /// The payloads of the commands that the commit claimed.
    pub contents: BTreeMap<Sequence, Content>,
    /// The earliest moment, by this replica's clock, at which the commit's leases can have begun.
    pub began_at: Instant,
}

impl Commit {
    /// Waits for the lock.
    pub async fn begin(store: &dyn Store, rules: Rules) -> Stored<Self> {
        let asked_at = Instant::now();
        Ok(Self {
            store: store.begin().await?,
            rules,
            asked_at,
        })
    }

    pub fn ledger(&self) -> &Ledger {
        self.store.ledger()
    }

    pub fn intake(&self) -> Intake {
        self.store.intake()
    }

    /// Loads `needs`, calls `decide`, and stores what it decided. If `decide` returns an error,
    /// nothing is stored.
    pub async fn run<T, E: From<StoreError>>(
        mut self,
        needs: Needs,
        decide: impl FnOnce(&mut UnitOfWork) -> Result<T, E>,
        observers: &[Arc<dyn Observer>],
    ) -> Result<Committed<T>, E> {
        let (decision, writes, mut contents) = self.decide(needs, decide).await?;
        let locked_at = self.ledger().now;
        let breaker_before = self.ledger().flow.breaker.state();

        let store_called_at = Instant::now();
        let AfterCommit {
            ledger,
            contents: read_back,
        } = self.store.store(writes.clone()).await?;
        contents.extend(read_back);

        // The database read its clock after the lock was asked for, and again after the store was
        // called. The second bound leaves out a long wait for the lock.
        let between_readings = ledger.now.duration_since(locked_at).try_into().ok();
        let began_at = between_readings
            .and_then(|time| store_called_at.checked_sub(time))
            .map_or(self.asked_at, |at| at.max(self.asked_at));

        log::log_changes(&writes.changes, breaker_before, locked_at);
        log::log_skipped(&writes.records.skipped);
        for observer in observers {
            observer.committed(&writes.changes);
            observer.committed_records(&writes.records);
        }
        Ok(Committed {
            decision,
            writes,
            ledger,
            contents,
            began_at,
        })
    }

    /// Finds out whether the database would take what `decide` decides, and stores nothing.
    /// Returns whether the commit would have written a transaction.
    pub async fn rehearse(
        mut self,
        needs: Needs,
        decide: impl FnOnce(&mut UnitOfWork),
    ) -> Stored<bool> {
        let decide = |work: &mut UnitOfWork| {
            decide(work);
            Stored::Ok(())
        };
        let ((), writes, _) = self.decide(needs, decide).await?;
        let writes_transaction = !writes.changes.transactions.is_empty();
        self.store.rehearse(writes).await?;
        Ok(writes_transaction)
    }

    /// Loads `needs`, and releases the lock.
    pub async fn load_only(mut self, needs: Needs) -> Stored<Snapshot> {
        self.store.load(needs).await
    }

    async fn decide<T, E: From<StoreError>>(
        &mut self,
        mut needs: Needs,
        decide: impl FnOnce(&mut UnitOfWork) -> Result<T, E>,
    ) -> Result<(T, Writes, BTreeMap<Sequence, Content>), E> {
        needs.whole_products = self.rules.ordering == Ordering::Latest;
        needs.failure_times = self.ledger().flow.patience.is_some();
        let snapshot = self.store.load(needs).await?;
        let clock = Clock {
            asked_at: self.asked_at,
            loaded_at: Instant::now(),
        };
        let mut work = UnitOfWork::new(
            self.rules,
            self.ledger(),
            self.intake(),
            &snapshot,
            clock,
            fastrand::Rng::new(),
        );
        let decision = decide(&mut work)?;
        let (writes, contents) = work.finish();
        Ok((decision, writes, contents))
    }
}
