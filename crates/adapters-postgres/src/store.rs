//! The write side: one session at a time, over all replicas.

use std::{collections::BTreeMap, sync::Arc};

use application::ports::{Agenda, Budget, Changes, Report, Session, Store, StoreError, Stored, Totals};
use async_trait::async_trait;
use diesel::PgConnection;
use domain::{Content, FirstSighting, Id, Sequence, Transaction};
use jiff::Timestamp;

use crate::{
    Postgres,
    error::Result,
    migrate::check_applied,
    pool::Open,
    tables::{
        history, ignored_responses,
        ledger::{self, Heads, Ledger},
        outbox, quarantine, requests, transactions,
    },
};

#[async_trait]
impl Store for Postgres {
    async fn prepare(&self) -> Stored<()> {
        if self.may_migrate {
            for version in self.migrate().await? {
                tracing::info!(version, "migration applied");
            }
        }
        self.writers.run(|connection| check_applied(connection).and_then(|()| ledger::read(connection).map(drop))).await
    }

    async fn agenda(&self) -> Stored<Agenda> {
        self.writers.run(|connection| Ok(ledger::read(connection)?.agenda())).await
    }

    async fn lock(&self) -> Stored<Box<dyn Session>> {
        let lock = |mut open: Open| Ok(Locked { ledger: ledger::lock(&mut open.connection)?, open: Some(open) });
        Ok(Box::new(self.writers.begin(lock).await?))
    }
}

struct Locked {
    /// Away during a call, and gone for good once one has failed, so that nothing can commit after an error.
    open: Option<Open>,
    ledger: Ledger,
}

impl Locked {
    fn take(&mut self) -> Stored<Open> {
        self.open.take().ok_or_else(|| StoreError::Unavailable("an earlier statement failed".to_owned()))
    }

    async fn read<T: Send + 'static>(
        &mut self,
        query: impl FnOnce(&mut PgConnection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        let (result, open) = self.take()?.then(|mut open| Ok((query(&mut open.connection)?, open))).await?;
        self.open = Some(open);
        Ok(result)
    }

    async fn look_up<K: Send + 'static, T: Default + Send + 'static>(
        &mut self,
        keys: Vec<K>,
        query: fn(&mut PgConnection, &[K]) -> Result<T>,
    ) -> Stored<T> {
        if keys.is_empty() { Ok(T::default()) } else { self.read(move |connection| query(connection, &keys)).await }
    }
}

#[async_trait]
impl Session for Locked {
    fn now(&self) -> Timestamp {
        self.ledger.now
    }

    fn totals(&self) -> &Totals {
        &self.ledger.totals
    }

    async fn transactions(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Transaction>> {
        self.look_up(sequences, transactions::load).await
    }

    async fn due(&mut self, limit: usize) -> Stored<Vec<Transaction>> {
        let now = self.now();
        let Some(head) = self.ledger.heads.next_wake_at.filter(|&head| head <= now) else { return Ok(Vec::new()) };
        self.read(move |connection| transactions::due(connection, head..=now, limit)).await
    }

    async fn ready(&mut self, limit: usize) -> Stored<Vec<Transaction>> {
        let Some(head) = self.ledger.heads.first_ready else { return Ok(Vec::new()) };
        self.read(move |connection| transactions::ready(connection, head, limit)).await
    }

    async fn successors(&mut self, of: Vec<(Id, Sequence)>) -> Stored<Vec<Transaction>> {
        self.look_up(of, transactions::successors).await
    }

    async fn busy_products(&mut self, products: Vec<Id>) -> Stored<Vec<Id>> {
        self.look_up(products, transactions::busy_products).await
    }

    async fn first_sightings(&mut self, request_ids: Vec<Id>) -> Stored<Vec<(Id, FirstSighting)>> {
        self.look_up(request_ids, requests::first_sightings).await
    }

    async fn contents(&mut self, revisions: Vec<(Sequence, u32)>) -> Stored<BTreeMap<Sequence, Content>> {
        self.look_up(revisions, requests::contents).await
    }

    async fn due_outcomes(&mut self, limit: Budget) -> Stored<Vec<Report>> {
        let now = self.now();
        let Some(head) = self.ledger.heads.next_outcome_at.filter(|&head| head <= now) else { return Ok(Vec::new()) };
        self.read(move |connection| outbox::due(connection, head..=now, limit)).await
    }

    async fn commit(mut self: Box<Self>, changes: Arc<Changes>) -> Stored<Agenda> {
        let now = self.now();
        let commit = move |mut open: Open| {
            let agenda = write(&mut open.connection, &changes, now)?;
            open.commit().map(|()| agenda)
        };
        self.take()?.then(commit).await
    }
}

fn write(connection: &mut PgConnection, changes: &Changes, now: Timestamp) -> Result<Agenda> {
    requests::insert(connection, &changes.requests)?;
    requests::insert_revisions(connection, &changes.revisions)?;
    transactions::write(connection, &changes.transactions, now)?;
    history::insert_overflow(connection, &changes.transactions)?;
    let next_outcome_at = outbox::write(connection, changes, now)?;
    ignored_responses::insert(connection, &changes.ignored_responses, now)?;
    let quarantined = quarantine::insert(connection, &changes.quarantined, now)?;

    let written = || changes.transactions.iter().map(|written| &written.transaction);
    let added = Heads {
        first_ready: written().filter(|each| each.is_ready()).map(Transaction::sequence).min(),
        next_wake_at: written().filter_map(Transaction::wake_at).min(),
        next_outcome_at,
    };
    Ok(ledger::update(connection, &changes.totals, quarantined, added)?.agenda())
}
