//! Records that belong to no transaction, byte for byte.

use application::{
    AuditEntry, Unusable,
    ports::{PREVIEW_BYTES, Page, Quarantined, Record},
};
use diesel::{
    PgConnection, QueryableByName, RunQueryDsl,
    dsl::sql,
    sql_query,
    sql_types::{BigInt, Bool, Bytea, Integer, Nullable, Text, Timestamptz},
};
use domain::Stamp;
use jiff::Timestamp;

use crate::error::Result;

const COLUMNS: &str = r#"id, at, topic, "partition", "offset", reason_code, reason, dismissed_at, dismissed_by, note,
    coalesce(octet_length(value), 0) AS value_bytes"#;

/// Returns how many were not there already.
pub fn insert(connection: &mut PgConnection, records: &[(Record, Unusable)], now: Timestamp) -> Result<usize> {
    if records.is_empty() {
        return Ok(0);
    }
    let sql = r#"INSERT INTO quarantine (topic, "partition", "offset", key, value, reason_code, reason, at)
                 SELECT *, $8 FROM unnest($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING"#;
    let query = with_columns!(sql, records, |each| {
        Text => &*each.0.topic,
        Integer => each.0.partition,
        BigInt => each.0.offset,
        Nullable<Bytea> => each.0.key.as_deref(),
        Nullable<Bytea> => each.0.value.as_deref(),
        Text => each.1.code.name(),
        Text => each.1.reason.as_str(),
    });
    Ok(query.bind::<Timestamptz, _>(now).execute(connection)?)
}

pub fn dismiss(connection: &mut PgConnection, id: i64, audit: &AuditEntry) -> Result<()> {
    let sql = "UPDATE quarantine SET dismissed_at = now(), dismissed_by = $2, note = $3 WHERE id = $1 AND dismissed_at IS NULL";
    let query = sql_query(sql).bind::<BigInt, _>(id).bind::<Text, _>(&audit.actor);
    query.bind::<Nullable<Text>, _>(&audit.reason).execute(connection)?;
    Ok(())
}

pub fn count_dismissed(connection: &mut PgConnection) -> Result<u64> {
    let query = sql::<BigInt>("SELECT count(*) FROM quarantine WHERE dismissed_at IS NOT NULL");
    Ok(query.get_result::<i64>(connection)?.cast_unsigned())
}

pub fn page(connection: &mut PgConnection, dismissed: Option<bool>, page: Page) -> Result<Vec<Quarantined>> {
    let sql = format!(
        "SELECT {COLUMNS}, substr(key, 1, {PREVIEW_BYTES}) AS key, substr(value, 1, {PREVIEW_BYTES}) AS value
         FROM quarantine WHERE id < $1 AND ($3 IS NULL OR (dismissed_at IS NOT NULL) = $3) ORDER BY id DESC LIMIT $2"
    );
    let query = sql_query(sql).bind::<BigInt, _>(page.after.unwrap_or(i64::MAX)).bind::<BigInt, _>(page.limit as i64);
    Ok(query.bind::<Nullable<Bool>, _>(dismissed).load(connection)?.into_iter().map(Row::decode).collect())
}

pub fn find(connection: &mut PgConnection, id: i64) -> Result<Option<Quarantined>> {
    let query = sql_query(format!("SELECT {COLUMNS}, key, value FROM quarantine WHERE id = $1"));
    Ok(query.bind::<BigInt, _>(id).load(connection)?.pop().map(Row::decode))
}

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = BigInt)]
    id: i64,
    #[diesel(sql_type = Timestamptz)]
    at: Timestamp,
    #[diesel(sql_type = Text)]
    topic: String,
    #[diesel(sql_type = Integer)]
    partition: i32,
    #[diesel(sql_type = BigInt)]
    offset: i64,
    #[diesel(sql_type = Text)]
    reason_code: String,
    #[diesel(sql_type = Text)]
    reason: String,
    #[diesel(sql_type = Nullable<Bytea>)]
    key: Option<Vec<u8>>,
    #[diesel(sql_type = Nullable<Bytea>)]
    value: Option<Vec<u8>>,
    #[diesel(sql_type = Integer)]
    value_bytes: i32,
    #[diesel(sql_type = Nullable<Timestamptz>)]
    dismissed_at: Option<Timestamp>,
    #[diesel(sql_type = Nullable<Text>)]
    dismissed_by: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    note: Option<String>,
}

impl Row {
    fn decode(self) -> Quarantined {
        let Self { id, at, topic, partition, offset, reason_code, reason, key, value, value_bytes, .. } = self;
        let value_bytes = value_bytes.cast_unsigned().into();
        let dismissed = self.dismissed_by.zip(self.dismissed_at).map(|(by, at)| Stamp { by, at }).zip(self.note);
        Quarantined { id, at, topic, partition, offset, reason_code, reason, key, value, value_bytes, dismissed }
    }
}
