//! The database checks of `sppd-sync check`. They only read.

use application::{
    Finding,
    Severity::{self, Fault, Fine, Warning},
};
use diesel::{
    RunQueryDsl,
    dsl::sql,
    sql_types::{Bool, Text},
};

use crate::{
    Postgres,
    connection::Connection,
    error::Result,
    migrate::{check_server, check_up_to_date, pending},
};

/// Each entry is a server setting, a harmful value of it, how serious that is, and the harm done.
const SETTINGS: [(&str, &str, Severity, &str); 6] = [
    (
        "fsync",
        "off",
        Fault,
        "a power cut can corrupt the database. Turn it on",
    ),
    (
        "synchronous_commit",
        "off",
        Fault,
        "a crash forgets commits that were already published. Turn it on",
    ),
    (
        "synchronous_commit",
        "local",
        Warning,
        "a failover can forget commits that were already published. Set it to on",
    ),
    (
        "full_page_writes",
        "off",
        Warning,
        "a power cut can corrupt the database, unless its disk never tears a page",
    ),
    (
        "autovacuum",
        "off",
        Fault,
        "every commit gets slower as dead rows pile up. Turn it on",
    ),
    (
        "synchronous_standby_names",
        "",
        Warning,
        "a failover can forget commits that were already published",
    ),
];

/// This query lists the service's tables and views on which the role lacks a privilege it needs.
const DENIED_TABLES: &str = "
    SELECT relname::text FROM pg_class
    WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'ledger'::regclass)
      AND NOT CASE
        WHEN relname IN ('transactions', 'history_lines', 'unsent_outcomes', 'machine_rows',
                         '__diesel_schema_migrations')
            THEN has_table_privilege(oid, 'SELECT')
        WHEN relkind = 'r'
         AND relowner = (SELECT relowner FROM pg_class WHERE oid = 'ledger'::regclass)
            THEN (SELECT bool_and(has_table_privilege(oid, kind))
                  FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS kind)
        ELSE true END
    ORDER BY 1";

const MAY_CREATE: &str = "
    SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'),
                    has_database_privilege(current_database(), 'CREATE'))";

/// This query finds our schema if the role may not use it. PostgreSQL silently leaves such a schema
/// out of the search path, so its tables would seem to be missing.
const HIDDEN_SCHEMAS: &str = r#"
    SELECT nspname::text FROM pg_namespace
    WHERE current_setting('search_path') IN (nspname, '"' || replace(nspname, '"', '""') || '"')
      AND NOT has_schema_privilege(oid, 'USAGE')"#;

impl Postgres {
    pub async fn diagnose(&self) -> Vec<Finding> {
        let may_migrate = self.may_migrate;
        let diagnose = move |connection: &mut Connection| {
            check_server(connection)?;
            let version = setting(connection, "server_version")?;
            let mut findings = vec![Fine.that(format!("connected to version {version}"))];
            for (name, harmful, severity, harm) in SETTINGS {
                if setting(connection, name)? == harmful {
                    findings.push(severity.that(format!("{name} is '{harmful}', so {harm}")));
                }
            }
            Ok(findings)
        };
        match self.readers.run(diagnose).await {
            Ok(findings) => {
                let tables = self.readers.run(move |it| tables(it, may_migrate)).await;
                let tables = tables.unwrap_or_else(|error| Fault.that(error.to_string()));
                findings.into_iter().chain([tables]).collect()
            }
            Err(error) => vec![Fault.that(format!("{error}. Check database.url"))],
        }
    }
}

fn tables(connection: &mut Connection, may_migrate: bool) -> Result<Finding> {
    if let Some(name) = sql::<Text>(HIDDEN_SCHEMAS)
        .load::<String>(connection)?
        .pop()
    {
        return Ok(Fault.that(format!(
            "access is denied. Grant USAGE on the schema {name}"
        )));
    }
    if let Some(name) = pending(connection)? {
        return Ok(
            match (may_migrate, sql::<Bool>(MAY_CREATE).get_result(connection)?) {
                (true, true) => Fine.that(format!(
                    "migration {name} is pending, and `serve` will apply it"
                )),
                (true, false) => Fault.that(format!(
                    "migration {name} is pending. Grant the role CREATE on the schema"
                )),
                (false, _) => Warning.that(format!(
                    "migration {name} is pending. Run `sppd-sync migrate`"
                )),
            },
        );
    }
    let denied = sql::<Text>(DENIED_TABLES)
        .load::<String>(connection)?
        .join(", ");
    if !denied.is_empty() {
        return Ok(Fault.that(format!(
            "access is denied. Grant SELECT, INSERT, UPDATE and DELETE on {denied}"
        )));
    }
    check_up_to_date(connection)?;
    Ok(Fine.that("the tables are up to date, and the role may write to them"))
}

fn setting(connection: &mut Connection, name: &str) -> Result<String> {
    Ok(sql::<Text>("SELECT current_setting(")
        .bind::<Text, _>(name)
        .sql(")")
        .get_result(connection)?)
}
