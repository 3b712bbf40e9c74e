//! The write side of storage.

use async_trait::async_trait;

use super::{
    Ledger, LockedStore, NewRepair, PreviewProgress, Quarantined, RepairRecord, Session, Stored,
    audit::AuditEntry, session_loader::SessionLoader,
};

#[async_trait]
pub trait Store: Send + Sync {
    /// Migrates the database if that is allowed, and checks that this binary can use it.
    async fn prepare(&self) -> Stored<()>;

    /// Reads the ledger without taking the lock. Every store must implement this: the default only
    /// serves stores that were written against its old name.
    async fn ledger(&self) -> Stored<Ledger> {
        #[allow(deprecated)]
        self.agenda().await
    }

    #[deprecated = "renamed to `ledger`"]
    async fn agenda(&self) -> Stored<Ledger> {
        self.ledger().await
    }

    /// Takes the lock for one commit, waiting while any replica holds it.
    ///
    /// The default answers a load with the reads of [`Self::lock`]'s session.
    async fn begin(&self) -> Stored<Box<dyn LockedStore>> {
        Ok(Box::new(SessionLoader(self.lock().await?)))
    }

    /// Takes the same lock as [`Self::begin`], for reads that are made one at a time.
    async fn lock(&self) -> Stored<Box<dyn Session>>;

    /// Adds an entry to the audit log without the lock, for an action that changed nothing.
    async fn audit(&self, entry: AuditEntry) -> Stored<()>;

    /// Stores a repair and its audit entry, with the repair's new id as the entry's target. No
    /// transaction changes.
    async fn create_repair(&self, repair: NewRepair, audit: AuditEntry) -> Stored<RepairRecord>;

    /// Stores how far a preview has come, for any replica to show. A preview that is complete, or
    /// whose progress is not stored again within half a minute, is forgotten.
    async fn note_preview(&self, _progress: PreviewProgress) -> Stored<()> {
        Ok(())
    }

    /// Marks a quarantined record as dismissed by the entry's actor, and stores the entry. A record
    /// that has been dealt with already keeps its first mark.
    async fn dismiss(&self, id: i64, audit: AuditEntry) -> Stored<Option<Quarantined>>;
}
