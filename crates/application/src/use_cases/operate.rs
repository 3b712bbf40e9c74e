//! An operator corrects, retries or discards a transaction.

use std::{sync::Arc, time::Duration};

use domain::{Content, Input, Json, NewPayload, Refusal, Signature, Transaction, TransactionId};
use tokio::sync::Notify;

use super::take_turns::take_turns;
use crate::{
    Rules, Validator,
    batch::Batch,
    ports::{NewRevision, Store, StoreError},
};

/// A person is waiting, and would rather hear that the database is away.
const PATIENCE: Duration = Duration::from_secs(4);

pub enum Action {
    /// Without a payload, or with the current one, it is a plain retry.
    Correct(Option<Json>),
    Discard,
}

/// Which state of the transaction the operator saw, as its number of transitions.
pub enum Expected {
    Any,
    OneOf(Vec<u32>),
}

#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error("no such transaction")]
    NotFound,
    #[error("the transaction has changed since it was read, and is now {0}; read it again")]
    Stale(domain::State),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Actions commit by themselves instead of joining the writer's batches, because a batch that fails is tried again,
/// and an action that was answered with an error must never happen later.
#[derive(Clone)]
pub struct Operations {
    pub store: Arc<dyn Store>,
    pub validator: Arc<Validator>,
    pub rules: Rules,
    /// Tells the writer that there may be something to send.
    pub wake: Arc<Notify>,
}

impl Operations {
    /// Returns the transaction and its content as they were committed.
    pub async fn act(
        &self,
        id: TransactionId,
        expected: Expected,
        signature: Signature,
        action: Action,
    ) -> Result<(Transaction, Content), ActionError> {
        let rejection = match &action {
            Action::Correct(Some(payload)) => self.validator.check(Some(payload), Vec::new()),
            Action::Correct(None) | Action::Discard => None,
        };
        let too_slow = |_| StoreError::Unavailable(format!("the database gave no lock within {PATIENCE:?}"));
        let mut batch =
            tokio::time::timeout(PATIENCE, Batch::begin(&*self.store, self.rules)).await.map_err(too_slow)??;

        batch.load(vec![id]).await?;
        let current = batch.find(id).ok_or(ActionError::NotFound)?.clone();
        if matches!(expected, Expected::OneOf(seen) if !seen.contains(&current.transitions)) {
            return Err(ActionError::Stale(current.state));
        }
        let mut contents = batch.session.contents(vec![(id.sequence(), current.revision)]).await?;
        let mut content = contents.remove(&id.sequence()).ok_or(ActionError::NotFound)?;

        let input = match (action, rejection) {
            (Action::Discard, _) => Input::Discard(signature),
            (Action::Correct(payload), _) if payload.is_none() || payload == content.payload => {
                Input::Correction(signature, NewPayload::Unchanged)
            }
            (Action::Correct(_), Some(failure)) => Input::Correction(signature, NewPayload::Invalid(failure.into())),
            (Action::Correct(payload), None) => {
                content.payload = payload;
                Input::Correction(signature, NewPayload::Changed { content_bytes: content.bytes() })
            }
        };
        batch.apply(id, &input)?;
        take_turns(&mut batch).await?;

        let changed = batch.find(id).ok_or(ActionError::NotFound)?.clone();
        if let Some(payload) = content.payload.clone().filter(|_| changed.revision > current.revision) {
            batch.changes.revisions.push(NewRevision { sequence: id.sequence(), revision: changed.revision, payload });
        }
        batch.commit().await?;
        self.wake.notify_one();
        Ok((changed, content))
    }
}
