//! Reads the outcomes that the broker has not acknowledged yet.

use std::ops::RangeInclusive;

use application::ports::{Budget, Report, UnmappedOutcome, UnsentOutcome};
use diesel::{dsl, prelude::*};
use domain::{Outcome, Sequence, State};
use jiff::Timestamp;

use super::{
    bundles,
    rows::{ORIGIN_COLUMNS, OriginRow, failure, json},
};
use crate::{
    connection::Connection,
    error::Result,
    schema::{outbox, requests, unsent_outcomes},
    sql_types::JsonText,
    statement::statement,
};

#[derive(Queryable, Selectable, QueryableByName)]
#[diesel(table_name = outbox)]
struct OutcomeRow {
    #[diesel(embed)]
    origin: OriginRow,
    number: i32,
    at: Timestamp,
    state: State,
    attempt: i32,
    revision: i32,
    may_have_been_applied: Option<bool>,
    error: Option<JsonText>,
}

#[derive(QueryableByName)]
#[diesel(table_name = requests)]
struct ReportRow {
    #[diesel(embed)]
    outcome: OutcomeRow,
    payload: Option<Vec<u8>>,
}

/// Returns the outbox rows of the given transactions. Bundled outcomes are left out, because a
/// bundled outcome is always the only outcome of its transaction.
pub fn unsent(connection: &mut Connection, sequences: &[Sequence]) -> Result<Vec<UnsentOutcome>> {
    let rows: Vec<(Sequence, i32, bool)> = outbox::table
        .filter(outbox::sequence.eq_any(sequences))
        .select((outbox::sequence, outbox::number, outbox::due_at.is_null()))
        .load(connection)?;
    let decode = |(sequence, number, is_held): (_, i32, _)| UnsentOutcome {
        sequence,
        number: number.cast_unsigned(),
        is_held,
    };
    Ok(rows.into_iter().map(decode).collect())
}

/// Returns the earliest outcomes that are due within `span`, as many as the budget allows. The
/// outcome that crosses the byte limit is included, so one large outcome cannot block the queue.
pub fn due(
    connection: &mut Connection,
    span: RangeInclusive<Timestamp>,
    budget: Budget,
) -> Result<Vec<Report>> {
    bundles::unpack_due(connection, &span)?;
    let rows = statement(format!(
        "SELECT {ORIGIN_COLUMNS}, number, at, state, attempt, revision, may_have_been_applied,
                error, o.payload
         FROM (
             SELECT *,
                    sum(bytes) OVER (ORDER BY due_at ROWS UNBOUNDED PRECEDING) - bytes
                    AS bytes_before
             FROM (
                 SELECT * FROM outbox WHERE due_at BETWEEN $from AND $until
                 ORDER BY due_at LIMIT $max_count
             ) AS due
             LEFT JOIN LATERAL (
                 SELECT payload FROM revisions
                 WHERE sequence = due.sequence AND revision = due.revision LIMIT 1
             ) AS corrected ON true,
             LATERAL (
                 SELECT coalesce(octet_length(payload), 0) + coalesce(octet_length(error::text), 0)
             ) AS size (bytes)
         ) AS o, LATERAL (SELECT * FROM requests WHERE sequence = o.sequence LIMIT 1) AS r
         WHERE bytes_before < $max_bytes"
    ))
    .bind("from", *span.start())
    .bind("until", *span.end())
    .bind("max_count", budget.count as i64)
    .bind("max_bytes", budget.bytes as i64)
    .load(connection)?;
    let decode = |row: ReportRow| {
        Ok(Report {
            outcome: row.outcome.decode()?,
            payload: json(row.payload)?,
        })
    };
    rows.into_iter().map(decode).collect()
}

/// Returns the outcomes whose mapping failed, newest transaction first.
pub fn unmapped(
    connection: &mut Connection,
    sequences: RangeInclusive<Sequence>,
    limit: usize,
) -> Result<Vec<UnmappedOutcome>> {
    let cause = outbox::mapping_error.assume_not_null();
    let rows: Vec<(OutcomeRow, String)> = outbox::table
        .inner_join(requests::table)
        .filter(outbox::mapping_error.is_not_null())
        .filter(outbox::sequence.between(sequences.start(), sequences.end()))
        .order(outbox::sequence.desc())
        .limit(limit as i64)
        .select((OutcomeRow::as_select(), cause))
        .load(connection)?;
    let decode = |(row, cause): (OutcomeRow, _)| {
        let outcome = row.decode()?;
        Ok(UnmappedOutcome { outcome, cause })
    };
    rows.into_iter().map(decode).collect()
}

pub fn count_unmapped(connection: &mut Connection) -> Result<u64> {
    let count: i64 = outbox::table
        .filter(outbox::mapping_error.is_not_null())
        .count()
        .get_result(connection)?;
    Ok(count.cast_unsigned())
}

/// Returns the time when the oldest outcome in the outbox was made. Bundles are not looked at.
pub fn oldest(connection: &mut Connection) -> Result<Option<Timestamp>> {
    let oldest = outbox::table.select(dsl::min(outbox::at));
    Ok(oldest.get_result(connection)?)
}

/// Counts the unsent outcomes in both the outbox and the bundles.
pub fn count(connection: &mut Connection) -> Result<u64> {
    let count: i64 = unsent_outcomes::table.count().get_result(connection)?;
    Ok(count.cast_unsigned())
}

impl OutcomeRow {
    fn decode(self) -> Result<Outcome> {
        Ok(Outcome {
            origin: self.origin.decode()?,
            number: self.number.cast_unsigned(),
            state: self.state,
            attempt: self.attempt.cast_unsigned(),
            revision: self.revision.cast_unsigned(),
            at: self.at,
            may_have_been_applied: self.may_have_been_applied,
            error: failure(self.error)?,
        })
    }
}
