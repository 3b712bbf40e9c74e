//! What `sppd-sync check` learns from a server.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Fine,
    /// It works, and could be safer.
    Warning,
    Fault,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub severity: Severity,
    /// What was found and, unless it is fine, what to do.
    pub text: String,
}

impl Severity {
    pub fn that(self, text: impl Into<String>) -> Finding {
        Finding { severity: self, text: text.into() }
    }
}
