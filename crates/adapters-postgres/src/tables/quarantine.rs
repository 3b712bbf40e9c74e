//! Writes to the quarantine, which keeps unusable Kafka records byte for byte. The parent module
//! explains the `BETWEEN` joins.

use application::{
    AuditEntry,
    ports::{Changes, RecordChanges},
};
use diesel::{dsl, prelude::*};
use domain::{Id, Signature};
use jiff::Timestamp;

use super::headers;
use crate::{connection::Connection, error::Result, schema::quarantine, unnest::Unnest};

/// Returns how many of the commit's records were not in the quarantine already.
pub fn write(
    connection: &mut Connection,
    changes: &Changes,
    records: &RecordChanges,
    now: Timestamp,
) -> Result<usize> {
    if let Some(signature) = &records.resolved_by {
        resolve(connection, records, signature, now)?;
        update_reasons(connection, records)?;
    }
    insert(connection, changes, records, now)
}

fn insert(
    connection: &mut Connection,
    changes: &Changes,
    records: &RecordChanges,
    now: Timestamp,
) -> Result<usize> {
    if changes.quarantined.is_empty() {
        return Ok(0);
    }
    let whole_records = records.quarantined.iter().map(|(whole, _)| whole);
    let values = records.quarantined.iter().map(|(_, value)| value);
    let headers = whole_records.clone().map(|r| headers::encode(&r.headers));
    let request_ids = values.clone().map(|value| text(&value.request_id));
    let product_ids = values.map(|value| text(&value.product_id));
    let inserted = Unnest::new(&changes.quarantined)
        .column(quarantine::topic, |(record, _)| &*record.topic)
        .column(quarantine::partition, |(record, _)| record.partition)
        .column(quarantine::offset, |(record, _)| record.offset)
        .column(quarantine::key, |(record, _)| record.key.as_deref())
        .column(quarantine::value, |(record, _)| record.value.as_deref())
        .column(quarantine::reason_code, |(_, why)| why.code.name())
        .column(quarantine::reason, |(_, why)| why.reason.as_str())
        .column_from(quarantine::headers, headers)
        .column_from(quarantine::written_at, whole_records.map(|r| r.written_at))
        .column_from(quarantine::request_id, request_ids)
        .column_from(quarantine::product_id, product_ids)
        .constant(quarantine::at, now)
        .insertion("quarantine", "ON CONFLICT DO NOTHING")
        .execute(connection)?;
    Ok(inserted)
}

/// A record that is resolved twice keeps the first operator's name and note. A replayed record
/// stays marked as replayed, even if it is dismissed later.
fn resolve(
    connection: &mut Connection,
    records: &RecordChanges,
    signature: &Signature,
    now: Timestamp,
) -> Result<()> {
    let rows = Unnest::new(&records.resolved)
        .column(quarantine::id, |(id, _)| *id)
        .column(quarantine::resolution, |(_, how)| Some(how.name()));
    let resolved = rows.aliased("resolved");
    rows.statement(format!(
        "UPDATE quarantine AS q SET
             resolution = CASE WHEN q.resolution = 'REPLAYED'
                               THEN q.resolution ELSE resolved.resolution END,
             dismissed_at = coalesce(dismissed_at, $now),
             dismissed_by = coalesce(dismissed_by, $operator),
             note = coalesce(note, $note)
         FROM {resolved} WHERE q.id BETWEEN resolved.id AND resolved.id"
    ))
    .bind("now", now)
    .bind("operator", signature.operator.as_str())
    .bind("note", signature.reason.as_str())
    .execute(connection)?;
    Ok(())
}

/// Stores the new reason of each record whose replay failed.
fn update_reasons(connection: &mut Connection, records: &RecordChanges) -> Result<()> {
    let rows = Unnest::new(&records.still_unusable)
        .column(quarantine::reason_code, |(_, v)| v.unusable.code.name())
        .column(quarantine::reason, |(_, v)| v.unusable.reason.as_str())
        .column(quarantine::request_id, |(_, v)| text(&v.request_id))
        .column(quarantine::product_id, |(_, v)| text(&v.product_id));
    let assignments = rows.assignments_from("failed");
    let rows = rows.column(quarantine::id, |(id, _)| *id);
    let failed = rows.aliased("failed");
    rows.statement(format!(
        "UPDATE quarantine AS q SET {assignments}
         FROM {failed} WHERE q.id BETWEEN failed.id AND failed.id"
    ))
    .execute(connection)?;
    Ok(())
}

/// Changes nothing if the record has been dismissed or replayed already.
pub fn dismiss(connection: &mut Connection, id: i64, audit: &AuditEntry) -> Result<()> {
    diesel::update(quarantine::table.find(id))
        .filter(quarantine::dismissed_at.is_null())
        .set((
            quarantine::dismissed_at.eq(dsl::now),
            quarantine::dismissed_by.eq(&audit.actor),
            quarantine::note.eq(&audit.reason),
        ))
        .execute(connection)?;
    Ok(())
}

/// Deletes up to `limit` records that were dismissed or replayed before `before`.
pub fn delete_dismissed(
    connection: &mut Connection,
    before: Timestamp,
    limit: usize,
) -> Result<usize> {
    let ids: Vec<i64> = quarantine::table
        .filter(quarantine::dismissed_at.lt(before))
        .limit(limit as i64)
        .select(quarantine::id)
        .load(connection)?;
    let expired = quarantine::table.filter(quarantine::id.eq_any(ids));
    Ok(diesel::delete(expired).execute(connection)?)
}

fn text(id: &Option<Id>) -> Option<&str> {
    id.as_ref().map(Id::as_str)
}
