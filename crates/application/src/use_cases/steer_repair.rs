//! An operator starts or cancels a repair. Repeating either changes nothing.

use domain::{Repair, RepairId, RepairState, Stamp};

use crate::{ActionError, ActionKind, AuditEntry, Operations};

#[derive(Clone, Copy)]
pub enum RepairSteering {
    /// With a trial, it replaces the one that the repair was made with.
    Start {
        trial: Option<u32>,
    },
    Cancel,
}

impl Operations {
    pub async fn steer_repair(
        &self,
        id: RepairId,
        operator: String,
        reason: Option<&str>,
        steering: RepairSteering,
    ) -> Result<Repair, ActionError> {
        let mut draft = self.begin().await?;
        let mut repair = draft.session.repairs(vec![id]).await?.pop().ok_or(ActionError::NoSuchRepair)?;
        let (before, stamp) = (repair.course.state, Stamp { by: operator.clone(), at: draft.now() });
        let (kind, reason) = match steering {
            RepairSteering::Start { .. } if before == RepairState::Cancelled && repair.course.started.is_none() => {
                return Err(ActionError::RepairCancelled);
            }
            RepairSteering::Start { trial } => {
                repair.course.start(trial, stamp);
                (ActionKind::StartRepair, reason.or(Some(repair.reason.as_str())))
            }
            RepairSteering::Cancel => {
                repair.course.cancel(stamp);
                (ActionKind::CancelRepair, reason)
            }
        };
        let detail = (repair.course.state == before).then(|| format!("it was {before} already, and nothing changed"));
        draft.changes.audit =
            Some(AuditEntry { detail, ..AuditEntry::new(&operator, kind, Some(&id.to_string()), reason) });
        draft.changes.repairs.insert(id, repair.clone());
        self.commit(draft).await?;
        Ok(repair)
    }
}
