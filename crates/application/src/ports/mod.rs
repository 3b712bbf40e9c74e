//! What the application needs from the outside.

mod archive;
mod broker;
mod observer;
mod queries;
mod repairs;
mod replay;
mod store;

pub use archive::*;
pub use broker::*;
pub use observer::*;
pub use queries::*;
pub use repairs::*;
pub use replay::*;
pub use store::*;
