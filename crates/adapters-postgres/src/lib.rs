//! Storage in PostgreSQL. The migrations explain the tables.
//!
//! - `store` and `session` implement the write side, `queries` the read side, and `archive`
//!   retention. `catalogue`, `locked_index`, `plans` and `fixes` implement the ports of those names.
//!   They hold no SQL of their own, apart from a few checks of the server.
//! - `tables` holds the SQL, and `schema` declares the columns to Diesel.
//! - `pool` and `backend` manage the connections, and `connection` pipelines their statements.
//!
//! Every statement runs inside a database transaction, and every setting and lock ends with that
//! transaction, so a pooler in transaction mode can sit in between.

mod address;
mod archive;
mod backend;
mod catalogue;
mod connection;
mod diagnosis;
mod error;
mod fixes;
mod held;
mod high_water;
mod locked_index;
mod main_reads;
mod migrate;
mod notifications;
mod plans;
mod pool;
mod queries;
mod reading;
mod schema;
mod session;
mod sql_types;
mod statement;
mod store;
mod tables;
mod timeline;
mod unnest;

use std::sync::Arc;

pub use address::{Address, AddressError};
use high_water::HighWater;
use pool::{Pool, Purpose};

/// Implements the storage ports. It opens no connection until it is first used.
pub struct Postgres {
    address: Arc<Address>,
    may_migrate: bool,
    high_water: Arc<HighWater>,
    // The pools are separate, so that slow searches cannot hold up commits or the readiness probe.
    writers: Arc<Pool>,
    readers: Arc<Pool>,
    probe: Arc<Pool>,
    /// For the product index, and for storing large repairs.
    indexers: Arc<Pool>,
}

impl Postgres {
    /// If `may_migrate` is false, the service waits until another process applies the migrations.
    pub fn new(address: Address, may_migrate: bool) -> Self {
        let address = Arc::new(address);
        Self {
            writers: Pool::new(address.clone(), Purpose::Write, 3),
            readers: Pool::new(address.clone(), Purpose::Read, 4),
            probe: Pool::new(address.clone(), Purpose::Read, 1),
            indexers: Pool::new(address.clone(), Purpose::Write, 2),
            address,
            may_migrate,
            high_water: Arc::default(),
        }
    }
}
