//! What operators asked for, and whether it was done.

use domain::Signature;

/// The reason and the target of a refused action can be anything, so they are cut to this.
const MAX_TEXT_BYTES: usize = domain::Reason::MAX_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    Correct,
    Discard,
    DiscardBatch,
    Pause,
    Resume,
    SetLimits,
    ResetLimits,
}

impl ActionKind {
    /// The stable `action` of the API.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Correct => "CORRECT",
            Self::Discard => "DISCARD",
            Self::DiscardBatch => "DISCARD_BATCH",
            Self::Pause => "PAUSE",
            Self::Resume => "RESUME",
            Self::SetLimits => "SET_LIMITS",
            Self::ResetLimits => "RESET_LIMITS",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditEntry {
    pub actor: String,
    pub action: String,
    /// A transaction's id or a batch's name.
    pub target: Option<String>,
    pub reason: Option<String>,
    /// The code that it was refused with.
    pub refusal: Option<String>,
    /// What changed, or why it was refused.
    pub detail: Option<String>,
}

impl AuditEntry {
    pub fn new(actor: &str, action: ActionKind, target: Option<&str>, reason: Option<&str>) -> Self {
        let (target, reason) = (target.map(tidy), reason.map(tidy));
        Self { actor: actor.into(), action: action.name().into(), target, reason, refusal: None, detail: None }
    }

    pub(crate) fn signed(signature: &Signature, action: ActionKind, target: Option<&str>) -> Self {
        Self::new(&signature.operator, action, target, Some(signature.reason.as_str()))
    }

    pub fn refused(self, code: &str, detail: &str) -> Self {
        Self { refusal: Some(code.into()), detail: Some(tidy(detail)), ..self }
    }
}

fn tidy(text: &str) -> String {
    domain::storable(text, MAX_TEXT_BYTES)
}
