//! Implements the `Store` port: it takes the commit lock, and makes the few writes that need none.

use std::time::{Duration, Instant};

use application::{
    AuditEntry,
    ports::{
        Ledger, NewRepair, PreviewProgress, Quarantined, RepairRecord, Session, Store, Stored,
    },
};
use async_trait::async_trait;

use crate::{
    Postgres,
    connection::Connection,
    migrate,
    session::LockedSession,
    tables::{audit, ledger, previews, quarantine, quarantine_search, repair_items, repairs},
};

/// If taking the lock fails after this long, a frozen replica may be holding it. A quicker failure
/// means that the server could not be reached.
const LONG_WAIT: Duration = Duration::from_secs(10);

#[async_trait]
impl Store for Postgres {
    async fn prepare(&self) -> Stored<()> {
        // `migrate` has no deadline, so it is called only when there is something to apply.
        if self.may_migrate && self.writers.run(migrate::is_needed).await? {
            for version in self.migrate().await? {
                tracing::info!(version, "migration applied");
            }
        }
        self.writers.run(migrate::check_up_to_date).await
    }

    async fn ledger(&self) -> Stored<Ledger> {
        let read = self
            .writers
            .run(|connection| Ok(ledger::read(connection)?.ledger));
        self.high_water.guard(read, |ledger| ledger).await
    }

    async fn lock(&self) -> Stored<Box<dyn Session>> {
        let high_water = self.high_water.clone();
        let lock = self.writers.begin_with(ledger::lock, |open, ledger| {
            Ok(LockedSession::new(open, ledger, high_water))
        });
        let asked = Instant::now();
        let locked = self.high_water.guard(lock, LockedSession::ledger).await;
        if locked.is_err() && asked.elapsed() > LONG_WAIT {
            self.writers.run(ledger::evict_frozen_holder).await?;
        }
        Ok(Box::new(locked?))
    }

    async fn audit(&self, entry: AuditEntry) -> Stored<()> {
        self.writers
            .run(move |connection| audit::insert(connection, &entry, None))
            .await
    }

    async fn create_repair(&self, new: NewRepair, entry: AuditEntry) -> Stored<RepairRecord> {
        let create = move |connection: &mut Connection| {
            let record = repairs::insert(connection, &new)?;
            repair_items::insert(connection, record.repair.id, &new.items)?;
            let target = Some(record.repair.id.to_string());
            audit::insert(connection, &AuditEntry { target, ..entry }, None)?;
            Ok(record)
        };
        self.writers.run(create).await
    }

    async fn note_preview(&self, progress: PreviewProgress) -> Stored<()> {
        self.writers
            .run(move |connection| previews::write(connection, &progress))
            .await
    }

    async fn dismiss(&self, id: i64, entry: AuditEntry) -> Stored<Option<Quarantined>> {
        let dismiss = move |connection: &mut Connection| {
            quarantine::dismiss(connection, id, &entry)?;
            let Some(found) = quarantine_search::load(connection, &[id])?.pop() else {
                return Ok(None);
            };
            audit::insert(connection, &entry, None).map(|()| Some(found.quarantined))
        };
        self.writers.run(dismiss).await
    }
}
