//! What the application needs from the outside.

mod broker;
mod queries;
mod store;

pub use broker::*;
pub use queries::*;
pub use store::*;
