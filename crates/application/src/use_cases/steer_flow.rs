//! An operator pauses or resumes the commands, or changes their limits.

use domain::{Limits, Overrides, Signature};

use crate::{
    ActionKind, AuditEntry, Operations,
    ports::{Agenda, Stored},
};

#[derive(Clone, Copy)]
pub enum Steering {
    Pause,
    Resume,
    /// A limit that is not given stays as it is.
    SetLimits(Overrides),
    /// Back to the configured values.
    ResetLimits,
}

impl Operations {
    pub async fn steer(&self, signature: Signature, steering: Steering) -> Stored<Agenda> {
        let mut draft = self.begin().await?;
        let (now, flow) = (draft.now(), &mut draft.changes.flow);
        let before = flow.limits(&self.rules.flow);
        let action = match steering {
            Steering::Pause => {
                flow.pause(&signature, now);
                ActionKind::Pause
            }
            Steering::Resume => {
                flow.pause = None;
                ActionKind::Resume
            }
            Steering::SetLimits(overrides) => {
                flow.overrides = overrides.or(flow.overrides);
                ActionKind::SetLimits
            }
            Steering::ResetLimits => {
                flow.overrides = Overrides::default();
                ActionKind::ResetLimits
            }
        };
        let after = flow.limits(&self.rules.flow);
        let detail = (after != before).then(|| format!("from {} to {}", describe(before), describe(after)));
        draft.changes.audit = Some(AuditEntry { detail, ..AuditEntry::signed(&signature, action, None) });
        self.commit(draft).await
    }
}

fn describe(Limits { max_in_flight, max_per_second }: Limits) -> String {
    let rate = max_per_second.map_or("any number".to_owned(), |rate| rate.to_string());
    format!("{max_in_flight} in flight and {rate} a second")
}
