//! What the application needs from storage, Kafka and telemetry. The adapters implement these.
//!
//! | Port | Who uses it |
//! |---|---|
//! | [`Store`], [`LockedStore`] | every commit |
//! | [`Lookups`] | operators' actions, to select what they work on |
//! | [`Queries`] | the API and the dashboard |
//! | [`Catalogue`], [`LockedIndex`] | whatever is about products, and not about one transaction |
//! | [`Plans`] | the repairs that need more than a list of transactions |
//! | [`Fixes`] | the lists of standing fixes |
//! | [`Archive`] | retention |
//! | [`Source`], [`Backlog`], [`Publisher`] | the workers |
//! | [`Replay`] | the reconciliation after a restore |
//! | [`Decoder`] | the replay of quarantined records |
//! | [`Observer`] | metrics and traces |

mod archive;
pub(crate) mod audit;
pub(crate) mod audit_facts;
mod broker;
mod budget;
mod catalogue;
mod changes;
mod error;
mod filter;
pub(crate) mod finding;
mod fixes;
mod ledger;
mod lineage;
mod locked_store;
mod main_reads;
mod notifications;
mod observer;
mod page;
mod plans;
pub(crate) mod preview;
mod product_index;
mod quarantine;
mod queries;
mod record_changes;
mod records;
mod repairs;
mod replay;
mod session;
mod session_loader;
mod store;
pub(crate) mod unusable;

pub use archive::*;
pub use audit::AuditFilter;
pub use broker::*;
pub use budget::*;
pub use catalogue::*;
pub use changes::*;
pub use error::*;
pub use filter::*;
pub use fixes::*;
pub use ledger::*;
pub use lineage::*;
pub use locked_store::*;
pub use main_reads::{MainReads, MainRows};
pub use notifications::*;
pub use observer::*;
pub use page::*;
pub use plans::*;
pub use product_index::*;
pub use quarantine::*;
pub use queries::*;
pub use record_changes::*;
pub use records::*;
pub use repairs::*;
pub use replay::*;
pub use session::*;
pub use store::*;

#[allow(deprecated)]
pub use crate::compat::ports::*;
