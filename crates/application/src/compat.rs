//! Keeps programs working that were written against an earlier release.

use std::sync::Arc;

use domain::{Content, Id, Json, Remedy, Signature, TransactionId};

use crate::{
    ActionError, BatchDiscard, Operations, RepairPlan, Review, Taken,
    commit::order_outcomes,
    ports::{
        Changes, Decoded, Filter, Intake, Message, Received, RecordChanges, RepairRecord, Session,
        Stored, Translation, WholeRecord,
    },
};

#[deprecated = "renamed to `ReplicaState`"]
pub type Notes = crate::ReplicaState;

#[deprecated = "use `RepairPlan`, whose filter can gain fields"]
pub struct RepairRequest {
    pub remedy: Remedy,
    pub filter: Filter,
    pub wording: Option<Json>,
    pub trial: u32,
}

/// The old names that [`crate::ports`] exports.
pub mod ports {
    /// A re-export, because a type alias would not allow `use Said::*`.
    #[deprecated = "renamed to `PublishedMessage`"]
    #[doc(hidden)]
    pub use crate::ports::PublishedMessage as Said;

    #[deprecated = "renamed to `Ledger`"]
    pub type Agenda = crate::ports::Ledger;

    #[deprecated = "renamed to `PublishedRecord`"]
    pub type Mention = crate::ports::PublishedRecord;
}

impl<T: Message> Received<T> {
    pub(crate) fn into_decoded(self) -> Decoded<T::Whole> {
        Decoded {
            record: Arc::new(WholeRecord {
                record: self.record,
                headers: Vec::new(),
                written_at: None,
            }),
            translation: Translation::None,
            messages: vec![self.message.map(Into::into).map_err(Into::into)],
            resumption: None,
        }
    }
}

impl RecordChanges {
    /// What a store needs beside the changes that were given to [`Session::commit`]. Callers of
    /// that method expect the store to keep each transaction's outcomes in order.
    pub async fn implied_by(changes: &Changes, session: &mut dyn Session) -> Stored<Self> {
        let sent = changes.sent_outcomes.iter().map(|key| key.sequence);
        let made = changes
            .new_outcomes
            .iter()
            .map(|(outcome, _)| outcome.origin.id.sequence());
        let unsent = session.unsent_outcomes(sent.chain(made).collect()).await?;
        Ok(Self {
            intake: Intake {
                last_commit: None,
                ..session.intake()
            },
            outcome_order: order_outcomes(&unsent, changes),
            ..Self::default()
        })
    }
}

impl Operations {
    #[deprecated = "use `create_repair`"]
    #[allow(deprecated)]
    pub async fn plan_repair(
        &self,
        request: RepairRequest,
        signature: Signature,
    ) -> Result<RepairRecord, ActionError> {
        let plan = RepairPlan {
            remedy: request.remedy,
            filter: request.filter.into(),
            wording: request.wording,
            trial: request.trial,
            keep: None,
        };
        self.create_repair(plan, signature).await
    }

    #[deprecated = "use `discard_unsent`, which can ask for a second person"]
    pub async fn discard_batch(
        &self,
        name: Id,
        signature: Signature,
    ) -> Result<BatchDiscard, ActionError> {
        match self.discard_unsent(name, false, signature).await? {
            Taken::Done(discarded) => Ok(discarded.tally),
            Taken::AwaitsApproval(_) => Err(ActionError::SecondPersonRequired),
        }
    }

    #[deprecated = "use `review_correction`, which knows that no schema applies to a delete"]
    pub fn review(&self, current: &Content, payload: &Json) -> Review {
        self.review_correction(TransactionId::new(0, 0), current, payload)
    }
}
