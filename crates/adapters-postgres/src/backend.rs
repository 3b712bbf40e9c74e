//! A connection that keeps statements prepared only while it has a server process to itself.
//!
//! Behind a pooler, the name of a prepared statement could refer to another client's statement. So
//! a connection leaves a mark in the server process that it first reaches, and checks for that mark
//! at the start of each database transaction.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use diesel::{
    Connection as _,
    connection::{CacheSize, SimpleConnection},
    sql_query,
};

use crate::{
    Address,
    connection::{Connection, Pending, Pipelined},
    error::{Error, Result},
    statement::statement,
};

/// PostgreSQL's codes for a prepared statement that exists already, and for one that does not
/// exist.
const POOLER_CODES: [&str; 2] = ["42P05", "26000"];

/// How each of a pool's database transactions begins.
pub struct Begin {
    pub sql: &'static str,
    /// These last until the database transaction ends.
    pub settings: Vec<(&'static str, String)>,
    /// This is set to false if a pooler is detected.
    pub may_prepare: AtomicBool,
}

/// Queues a database transaction's first query, which then shares the round trip of its `BEGIN`.
/// The query must be safe to repeat, because it is sent again if the connection has broken.
pub type FirstQuery<T> = fn(&mut Connection) -> Result<Pending<T>>;

pub struct Backend {
    pub connection: Connection,
    mark: Option<String>,
}

impl Backend {
    /// Connects, and begins a database transaction.
    pub fn open(address: &Address, begin: &Begin) -> Result<Self> {
        let mut backend = Self {
            connection: address.connect()?,
            mark: None,
        };
        backend.ask_to_begin(begin)?.wait(&mut backend.connection)?;
        if !begin.may_prepare.load(Relaxed) {
            return Ok(backend);
        }
        // The mark is itself a prepared statement, so it lasts exactly as long as the others do.
        let mark = format!("sppd_sync_{:x}", fastrand::u64(..));
        let marking = format!("PREPARE sppd_sync AS SELECT; PREPARE {mark} AS SELECT");
        let connection = &mut backend.connection;
        match connection.batch_execute(&marking).map_err(Error::from) {
            Ok(()) => connection.set_prepared_statement_cache_size(CacheSize::Unbounded),
            Err(error) if begin.detect_pooler(&error) => return Self::open(address, begin),
            Err(error) => return Err(error),
        }
        backend.mark = Some(mark);
        Ok(backend)
    }

    /// Begins another database transaction. Returns `None` if the connection has broken, or now
    /// leads to another server process.
    pub fn reuse<T>(mut self, begin: &Begin, first: FirstQuery<T>) -> Option<(Self, Pending<T>)> {
        let begun = self.ask_to_begin(begin).ok()?;
        let first = first(&mut self.connection).ok()?;
        let begun = begun.wait(&mut self.connection);
        begun
            .inspect_err(|error| _ = begin.detect_pooler(error))
            .ok()?;
        Some((self, first))
    }

    /// No prepared statement is used until the mark has been checked. If the check fails, the server
    /// refuses all that follows.
    fn ask_to_begin(&mut self, begin: &Begin) -> Result<Pending<()>> {
        let connection = &mut self.connection;
        sql_query(begin.sql).send(connection)?;
        if let Some(mark) = &self.mark {
            sql_query(format!("EXECUTE {mark}")).send(connection)?;
        }
        let (names, values): (Vec<_>, Vec<_>) = (begin.settings.iter())
            .map(|(name, value)| (*name, value.as_str()))
            .unzip();
        let set = statement(
            "SELECT set_config(name, value, true)
             FROM unnest($names, $values) AS settings (name, value)",
        );
        let set = set.bind("names", names).bind("values", values);
        set.ask_to_run(connection)
    }
}

impl Begin {
    fn detect_pooler(&self, error: &Error) -> bool {
        let is_pooler = error.has_code(&POOLER_CODES);
        if is_pooler && self.may_prepare.swap(false, Relaxed) {
            tracing::info!(
                "a pooler shares the database connections, so no statement is kept prepared"
            );
        }
        is_pooler
    }
}
