//! Responses that did not change their transaction, each with the reason why.

use std::collections::BTreeMap;

use application::ports::{
    IgnoredRecord, IgnoredResponse, MAX_IGNORED_SHOWN, PREVIEW_BYTES, ResponseDigest,
};
use diesel::prelude::*;
use domain::{Sequence, TransactionId};
use jiff::Timestamp;

use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::ignored_responses as ignored,
    sql_types::substr,
    statement::statement,
    unnest::Unnest,
};

/// The SQL for [`response_digest`](application::ports::response_digest).
const DIGEST: &str = "sha256(digest || convert_to(reason, 'UTF8'))";

#[derive(Queryable, Selectable)]
#[diesel(table_name = ignored)]
struct Row {
    at: Timestamp,
    reason: String,
    partition: i32,
    offset: i64,
}

#[derive(QueryableByName)]
#[diesel(table_name = ignored)]
struct DigestRow {
    sequence: Sequence,
    digest: Vec<u8>,
}

pub fn insert(
    connection: &mut Connection,
    responses: &[IgnoredRecord],
    now: Timestamp,
) -> Result<()> {
    Unnest::new(responses)
        .column(ignored::sequence, |each| each.origin.id.sequence())
        .column(ignored::partition, |each| each.record.partition)
        .column(ignored::offset, |each| each.record.offset)
        .column(ignored::reason, |each| each.reason.as_str())
        .column(ignored::value, |each| {
            each.record.value.as_deref().unwrap_or_default()
        })
        .constant(ignored::at, now)
        .insert(connection, "ignored_responses", "ON CONFLICT DO NOTHING")?;
    Ok(())
}

pub fn count_repeats(
    connection: &mut Connection,
    repeats: &BTreeMap<(Sequence, ResponseDigest), u64>,
) -> Result<()> {
    if repeats.is_empty() {
        return Ok(());
    }
    let repeats: Vec<_> = repeats.iter().collect();
    let rows = Unnest::new(&repeats)
        .column(ignored::sequence, |((sequence, _), _)| *sequence)
        .column(ignored::digest, |((_, digest), _)| &digest[..])
        .column(ignored::repeats, |(_, count)| count.cast_signed());
    let repeated = rows.aliased("repeated");
    rows.statement(format!(
        "UPDATE ignored_responses AS i SET repeats = i.repeats + repeated.repeats
         FROM {repeated}, LATERAL (
             SELECT id FROM ignored_responses
             WHERE sequence = repeated.sequence AND {DIGEST} = repeated.digest
             ORDER BY id DESC LIMIT 1
         ) AS latest
         WHERE i.sequence BETWEEN repeated.sequence AND repeated.sequence AND i.id = latest.id"
    ))
    .send(connection)?;
    Ok(())
}

/// Returns the digests of each transaction's most recent ignored responses.
pub fn digests(
    connection: &mut Connection,
    sequences: &[Sequence],
) -> Result<Vec<(Sequence, ResponseDigest)>> {
    let rows: Vec<DigestRow> = statement(format!(
        "SELECT latest.* FROM unnest($sequences) AS wanted, LATERAL (
             SELECT sequence, {DIGEST} AS digest FROM ignored_responses WHERE sequence = wanted
             ORDER BY id DESC LIMIT {MAX_IGNORED_SHOWN}
         ) AS latest"
    ))
    .bind("sequences", sequences)
    .load(connection)?;
    let decode = |row: DigestRow| Some((row.sequence, row.digest.try_into().ok()?));
    Ok(rows.into_iter().filter_map(decode).collect())
}

/// Returns the counts of the transaction's most recent responses that had repeats, by partition and
/// offset.
pub fn repeats(
    connection: &mut Connection,
    sequence: Sequence,
) -> Result<BTreeMap<(i32, i64), u64>> {
    let rows: Vec<((i32, i64), i64)> = ignored::table
        .filter(ignored::sequence.eq(sequence).and(ignored::repeats.gt(0)))
        .order(ignored::id.desc())
        .limit(MAX_IGNORED_SHOWN as i64)
        .select(((ignored::partition, ignored::offset), ignored::repeats))
        .load(connection)?;
    let decode = |(place, count): (_, i64)| (place, count.cast_unsigned());
    Ok(rows.into_iter().map(decode).collect())
}

/// Returns a transaction's most recent ignored responses, with the oldest of them first.
pub fn latest(connection: &mut Connection, id: TransactionId) -> Result<Vec<IgnoredResponse>> {
    let preview = substr(ignored::value.nullable(), 1, PREVIEW_BYTES as i32);
    let rows: Vec<(Row, Vec<u8>)> = ignored::table
        .filter(ignored::sequence.eq(id.sequence()))
        .order(ignored::id.desc())
        .limit(MAX_IGNORED_SHOWN as i64)
        .select((Row::as_select(), preview.assume_not_null()))
        .load(connection)?;
    let decode = |(row, preview): (Row, _)| IgnoredResponse {
        at: row.at,
        reason: row.reason,
        partition: row.partition,
        offset: row.offset,
        preview,
    };
    Ok(rows.into_iter().rev().map(decode).collect())
}
