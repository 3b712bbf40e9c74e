//! Searches the quarantine for the API, the dashboard and replays.

use application::ReasonCode;
use application::ports::{
    PREVIEW_BYTES, Page, QuarantineEntry, QuarantineFilter, Quarantined, Resolution,
};
use diesel::{
    dsl::sql,
    pg::Pg,
    prelude::*,
    sql_types::{Array, Bool, Bytea},
};
use domain::Stamp;
use jiff::Timestamp;

use super::{headers, rows::id};
use crate::{
    connection::Connection,
    error::Result,
    schema::quarantine,
    sql_types::{octet_length, substr, text_octet_length},
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = quarantine)]
struct Row {
    id: i64,
    at: Timestamp,
    topic: String,
    partition: i32,
    offset: i64,
    reason_code: String,
    reason: String,
    #[diesel(select_expression = octet_length(quarantine::value))]
    value_bytes: Option<i32>,
    dismissed_at: Option<Timestamp>,
    dismissed_by: Option<String>,
    note: Option<String>,
    written_at: Option<Timestamp>,
    request_id: Option<String>,
    product_id: Option<String>,
    resolution: Option<String>,
}

type Bytes = Option<Vec<u8>>;

fn matching(filter: &QuarantineFilter) -> quarantine::BoxedQuery<'_, Pg> {
    let mut query = quarantine::table.into_boxed();
    if let Some(ids) = &filter.ids {
        query = query.filter(quarantine::id.eq_any(ids));
    }
    query = match filter.dismissed {
        Some(true) => query.filter(quarantine::dismissed_at.is_not_null()),
        Some(false) => query.filter(quarantine::dismissed_at.is_null()),
        None => query,
    };
    if let Some(reason_code) = &filter.reason_code {
        query = query.filter(quarantine::reason_code.eq(reason_code));
    }
    if let Some(topic) = &filter.topic {
        query = query.filter(quarantine::topic.eq(topic));
    }
    if let Some(from) = filter.from {
        query = query.filter(quarantine::at.ge(from));
    }
    if let Some(to) = filter.to {
        query = query.filter(quarantine::at.lt(to));
    }
    if !filter.holding.is_empty() {
        let holds_any = sql::<Bool>("EXISTS (SELECT FROM unnest(")
            .bind::<Array<Bytea>, _>(&filter.holding)
            .sql(") AS wanted WHERE position(wanted IN key) > 0 OR position(wanted IN value) > 0)");
        query = query.filter(holds_any);
    }
    query
}

/// Returns the newest records first, without headers and with only the start of each key and value.
pub fn page(
    connection: &mut Connection,
    filter: &QuarantineFilter,
    page: Page,
) -> Result<Vec<QuarantineEntry>> {
    let rows: Vec<(Row, Bytes, Bytes)> = matching(filter)
        .filter(quarantine::id.lt(page.after.unwrap_or(i64::MAX)))
        .order(quarantine::id.desc())
        .limit(page.limit as i64)
        .select((
            Row::as_select(),
            substr(quarantine::key, 1, PREVIEW_BYTES as i32),
            substr(quarantine::value, 1, PREVIEW_BYTES as i32),
        ))
        .load(connection)?;
    rows.into_iter()
        .map(|(row, key, value)| row.decode(key, value, None))
        .collect()
}

/// Returns the id and the size in bytes of each matching record, oldest first.
pub fn select(
    connection: &mut Connection,
    filter: &QuarantineFilter,
    page: Page,
) -> Result<Vec<(i64, usize)>> {
    type Sizes = (Option<i32>, Option<i32>, Option<i32>);
    let sizes = (
        octet_length(quarantine::key),
        octet_length(quarantine::value),
        text_octet_length(quarantine::headers),
    );
    let rows: Vec<(i64, Sizes)> = matching(filter)
        .filter(quarantine::id.gt(page.after.unwrap_or(0)))
        .order(quarantine::id)
        .limit(page.limit as i64)
        .select((quarantine::id, sizes))
        .load(connection)?;
    let total = |(key, value, headers): Sizes| {
        (key.unwrap_or(0) + value.unwrap_or(0) + headers.unwrap_or(0)) as usize
    };
    Ok(rows
        .into_iter()
        .map(|(id, sizes)| (id, total(sizes)))
        .collect())
}

/// Returns whole records, oldest first.
pub fn load(connection: &mut Connection, ids: &[i64]) -> Result<Vec<QuarantineEntry>> {
    let rows: Vec<(Row, Bytes, Bytes, Option<String>)> = quarantine::table
        .filter(quarantine::id.eq_any(ids))
        .order(quarantine::id)
        .select((
            Row::as_select(),
            quarantine::key,
            quarantine::value,
            quarantine::headers,
        ))
        .load(connection)?;
    rows.into_iter()
        .map(|(row, key, value, headers)| row.decode(key, value, headers))
        .collect()
}

pub fn count_incidents(connection: &mut Connection) -> Result<u64> {
    let count: i64 = quarantine::table
        .filter(quarantine::dismissed_at.is_null())
        .filter(
            quarantine::reason_code.eq_any(ReasonCode::INCIDENTS.map(ReasonCode::name).to_vec()),
        )
        .count()
        .get_result(connection)?;
    Ok(count.cast_unsigned())
}

pub fn count_dismissed(connection: &mut Connection) -> Result<u64> {
    let count: i64 = quarantine::table
        .filter(quarantine::dismissed_at.is_not_null())
        .count()
        .get_result(connection)?;
    Ok(count.cast_unsigned())
}

impl Row {
    fn decode(self, key: Bytes, value: Bytes, headers: Option<String>) -> Result<QuarantineEntry> {
        let dismissed = self
            .dismissed_by
            .zip(self.dismissed_at)
            .map(|(by, at)| Stamp { by, at })
            .zip(self.note);
        let mut entry = QuarantineEntry::from(Quarantined {
            id: self.id,
            at: self.at,
            topic: self.topic,
            partition: self.partition,
            offset: self.offset,
            reason_code: self.reason_code,
            reason: self.reason,
            key,
            value,
            value_bytes: self.value_bytes.unwrap_or(0).cast_unsigned().into(),
            dismissed,
        });
        entry.headers = headers::decode(headers.as_deref())?;
        entry.written_at = self.written_at;
        entry.request_id = self.request_id.as_deref().map(id).transpose()?;
        entry.product_id = self.product_id.as_deref().map(id).transpose()?;
        entry.resolution = self
            .resolution
            .as_deref()
            .and_then(Resolution::named)
            .or(entry.resolution);
        Ok(entry)
    }
}
