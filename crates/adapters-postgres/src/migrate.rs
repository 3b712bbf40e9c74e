//! Applies the migrations, and checks whether a database has all of them.

use application::ports::Stored;
use diesel::{
    Connection as _, RunQueryDsl,
    connection::SimpleConnection,
    dsl::sql,
    migration::MigrationSource,
    pg::Pg,
    sql_types::{Bool, Integer, Text},
};
use diesel_migrations::{EmbeddedMigrations, MigrationHarness, embed_migrations};

use crate::{
    Address, Postgres,
    connection::Connection,
    error::{Result, unavailable},
    tables::{ledger, machine_rows},
};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!("migrations");
/// Replicas may start at the same time, and Diesel's migrations take no lock of their own. The key
/// is "sppdsync" in ASCII.
const LOCK: &str = "SELECT pg_advisory_xact_lock(8318272088489684579);";
const OLDEST_SERVER: i32 = 14;

impl Postgres {
    /// Applies the pending migrations, all or none, and returns their versions.
    pub async fn migrate(&self) -> Stored<Vec<String>> {
        let address = self.address.clone();
        Ok(tokio::task::spawn_blocking(move || apply(&address))
            .await
            .map_err(unavailable)??)
    }
}

fn apply(address: &Address) -> Result<Vec<String>> {
    address.connect()?.transaction(|connection| {
        // At a stricter isolation level, the snapshot would be taken before the wait for the lock.
        connection.batch_execute(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0",
        )?;
        check_server(connection)?;
        connection.batch_execute(&format!("{LOCK}{}", address.enter_schema()))?;
        // While a migration waits for a table, as behind pg_dump, every commit waits behind it.
        connection.batch_execute("SET LOCAL lock_timeout = '12s'")?;
        // IF NOT EXISTS would need the right to create schemas even when this schema exists.
        if let Some(schema) = &address.schema
            && sql::<Bool>("SELECT current_schema() IS NULL").get_result(connection)?
        {
            connection.batch_execute(&format!("CREATE SCHEMA {schema}"))?;
        }
        let applied = connection
            .run_pending_migrations(MIGRATIONS)
            .map_err(unavailable)?;
        let applied = applied.iter().map(ToString::to_string).collect();
        ledger::read(connection)?;
        machine_rows::add_missing(connection)?;
        Ok(applied)
    })
}

pub fn check_server(connection: &mut Connection) -> Result<()> {
    let settings = "SELECT current_setting('server_version_num')::integer / 10000,
        current_setting('server_encoding')";
    let (version, encoding): (i32, String) =
        sql::<(Integer, Text)>(settings).get_result(connection)?;
    if version < OLDEST_SERVER {
        return Err(unavailable(format!(
            "the server is PostgreSQL {version}, and {OLDEST_SERVER} or later is needed"
        )));
    }
    if encoding != "UTF8" {
        return Err(unavailable(format!(
            "the database's encoding is {encoding}, and UTF8 is needed"
        )));
    }
    Ok(())
}

/// Returns whether `migrate` would change the database.
pub fn is_needed(connection: &mut Connection) -> Result<bool> {
    Ok(pending(connection)?.is_some() || !machine_rows::missing(connection)?.is_empty())
}

/// Fails, saying what to do, unless the database has this binary's tables and state machine.
pub fn check_up_to_date(connection: &mut Connection) -> Result<()> {
    check_applied(connection)?;
    ledger::read(connection)?;
    match machine_rows::missing(connection)?.first() {
        Some(row) => Err(unavailable(format!(
            "row {} of the state machine is not stored yet: run `sppd-sync migrate`",
            row.label
        ))),
        None => Ok(()),
    }
}

pub fn check_applied(connection: &mut Connection) -> Result<()> {
    let advise = |name| {
        Err(unavailable(format!(
            "migration {name} is pending: run `sppd-sync migrate`"
        )))
    };
    pending(connection)?.map_or(Ok(()), advise)
}

/// Returns the name of the first migration that has not been applied. Diesel's own check would
/// create its table of migrations, and this one only reads.
pub fn pending(connection: &mut Connection) -> Result<Option<String>> {
    let mut applied: Vec<String> = Vec::new();
    if sql::<Bool>("SELECT to_regclass('__diesel_schema_migrations') IS NOT NULL")
        .get_result(connection)?
    {
        applied = sql::<Text>("SELECT version FROM __diesel_schema_migrations").load(connection)?;
    }
    let known = MigrationSource::<Pg>::migrations(&MIGRATIONS).map_err(unavailable)?;
    let mut names = known.iter().map(|each| each.name());
    Ok(names
        .find(|name| !applied.contains(&name.version().to_string()))
        .map(ToString::to_string))
}
