//! An operator marks a quarantined record as dealt with. The record stays.

use domain::Signature;

use crate::{ActionError, ActionKind, AuditEntry, Operations, journal, ports::Quarantined};

impl Operations {
    pub async fn dismiss(&self, id: i64, signature: Signature) -> Result<Quarantined, ActionError> {
        let audit = AuditEntry::signed(&signature, ActionKind::Dismiss, Some(&id.to_string()));
        let record = self.store.dismiss(id, audit.clone()).await?.ok_or(ActionError::NoSuchRecord)?;
        journal::log_action(&audit);
        Ok(record)
    }
}
