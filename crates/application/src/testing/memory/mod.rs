//! An in-memory store that runs on Tokio's clock. The contract tests check that this store gives
//! the same answers as PostgreSQL.

mod catalogue;
mod fixes;
mod lookups;
mod notifications;
mod plans;
mod products;
mod quarantine;
mod session;
mod tables;

use std::sync::{Arc, Mutex, MutexGuard};

use crate::{
    AuditEntry,
    ports::{
        Changes, Intake, Ledger, NewRepair, Quarantined, RecordChanges, RepairRecord, Session,
        Store, Stored,
    },
};
use async_trait::async_trait;
use domain::ProductRequest;
use jiff::{SignedDuration, Timestamp};
pub use tables::Tables;
use tokio::time::Instant;

pub struct Database {
    tables: Mutex<Tables>,
    lock: Arc<tokio::sync::Mutex<()>>,
    index_lock: Arc<tokio::sync::Mutex<()>>,
    started: Instant,
}

/// A replica's connection to the database, where a test injects delays and failures. A write calls
/// `cross` both before and after it takes effect, so a write can succeed and still report an error.
#[async_trait]
pub trait Link: Send + Sync {
    async fn cross(&self) -> Stored<()>;

    /// Fails if the database refuses to store these changes, as a constraint would.
    fn check(&self, _changes: &Changes, _records: &RecordChanges) -> Stored<()> {
        Ok(())
    }

    /// Lets a test plant a bug in what the store tells of a product.
    fn distort(&self, _requests: &mut Vec<ProductRequest>) {}

    /// Lets a test plant a bug in what the store tells of the latest commit.
    fn distort_intake(&self, _intake: &mut Intake) {}
}

#[derive(Clone)]
pub struct Memory {
    pub database: Arc<Database>,
    pub link: Arc<dyn Link>,
}

impl Database {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            tables: Mutex::default(),
            lock: Arc::default(),
            index_lock: Arc::default(),
            started: Instant::now(),
        })
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0)
            + SignedDuration::from_micros(self.started.elapsed().as_micros() as i64)
    }

    pub fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap()
    }
}

impl Memory {
    async fn read<T>(&self, query: impl FnOnce(&Tables) -> T) -> Stored<T> {
        self.link.cross().await?;
        Ok(query(&self.database.tables()))
    }

    async fn write<T>(&self, statement: impl FnOnce(&mut Tables, Timestamp) -> T) -> Stored<T> {
        self.link.cross().await?;
        let result = statement(&mut self.database.tables(), self.database.now());
        self.link.cross().await.map(|()| result)
    }
}

#[async_trait]
impl Store for Memory {
    async fn prepare(&self) -> Stored<()> {
        self.link.cross().await
    }

    async fn ledger(&self) -> Stored<Ledger> {
        self.read(|tables| tables.ledger(self.database.now())).await
    }

    async fn lock(&self) -> Stored<Box<dyn Session>> {
        let lock = self.database.lock.clone().lock_owned().await;
        let ledger = self.ledger().await?;
        // The answer has its own way back, so the ledger's time may be old when it arrives.
        self.link.cross().await?;
        Ok(Box::new(session::Locked {
            ledger,
            store: self.clone(),
            lock,
        }))
    }

    async fn audit(&self, entry: AuditEntry) -> Stored<()> {
        self.write(|tables, now| tables.audit.push((now, entry)))
            .await
    }

    async fn create_repair(&self, repair: NewRepair, audit: AuditEntry) -> Stored<RepairRecord> {
        self.write(|tables, now| tables.create_repair(repair, audit, now))
            .await
    }

    async fn dismiss(&self, id: i64, audit: AuditEntry) -> Stored<Option<Quarantined>> {
        let dismiss = |tables: &mut Tables, now| {
            let record = tables.quarantine.dismiss(id, &audit, now)?;
            tables.audit.push((now, audit));
            Some(record)
        };
        self.write(dismiss).await
    }
}
