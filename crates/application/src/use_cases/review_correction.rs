//! What a correction would do, before an operator makes it.

use domain::{Changes, Json, Patch, TransactionId, Violation};

use crate::{ActionError, Operations, ports::Details};

pub struct Review {
    /// As it stands now.
    pub current: Details,
    pub violations: Vec<Violation>,
    pub changes: Changes,
    /// For a repair of others that have the same old values. `None` if nothing changes, or too much does.
    pub patch: Option<Patch>,
}

impl Operations {
    pub async fn review(&self, id: TransactionId, payload: &Json) -> Result<Review, ActionError> {
        let current = self.queries.transaction(id).await?.ok_or(ActionError::NotFound)?;
        let stored = current.content.payload.as_ref().unwrap_or(payload);
        let (changes, patch) = (Changes::between(stored, payload), Patch::between(stored, payload).ok());
        let violations = self.validator.check(Some(payload), Vec::new()).map(|failure| failure.violations);
        Ok(Review { current, violations: violations.unwrap_or_default(), changes, patch })
    }
}
