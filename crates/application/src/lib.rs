//! What the service does, written against [`ports`] that the adapters implement.
//!
//! Every input takes one path, in batches: lock, load, decide in `domain`, commit, and only then send.

mod batch;
mod journal;
pub mod ports;
mod quarantine;
mod rules;
mod use_cases;
mod validation;
mod workers;

pub use quarantine::{ReasonCode, Unusable};
pub use rules::Rules;
pub use use_cases::operate::{Action, ActionError, Expected, Operations};
pub use validation::{SchemaError, Validator};
pub use workers::{WorkerError, Workers};
