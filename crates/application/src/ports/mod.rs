//! What the application needs from the outside.

mod broker;
mod queries;
mod repairs;
mod store;

pub use broker::*;
pub use queries::*;
pub use repairs::*;
pub use store::*;
