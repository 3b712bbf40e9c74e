//! Metrics and traces.

use domain::Event;

use super::Changes;

/// It is called between commits, and so must never wait.
pub trait Observer: Send + Sync {
    fn committed(&self, changes: &Changes);

    /// The machine refused an operator's action.
    fn refused(&self, _event: Event) {}
}
