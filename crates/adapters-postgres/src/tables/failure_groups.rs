//! The running count of parked transactions for each cause.

use std::collections::BTreeMap;

use application::ports::{FailureGroup, GroupShift, Page};
use diesel::{
    prelude::*,
    sql_types::{Timestamptz, Uuid},
};
use domain::{Cause, Sequence, TransactionId};
use jiff::Timestamp;

use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::failure_groups as groups,
    statement::statement,
    unnest::Unnest,
};

#[derive(QueryableByName)]
#[diesel(table_name = groups)]
struct Row {
    code: String,
    field: String,
    count: i64,
    message: Option<String>,
    since: Timestamp,
    /// The column is nullable only for the sake of the upsert. A stored group always has this time.
    #[diesel(sql_type = Timestamptz)]
    last_parked_at: Timestamp,
    #[diesel(sql_type = Uuid)]
    example: uuid::Uuid,
}

pub fn write(
    connection: &mut Connection,
    shifts: &BTreeMap<Cause, GroupShift>,
    now: Timestamp,
) -> Result<()> {
    let on_conflict = "ON CONFLICT (code, field) DO UPDATE SET
        count = g.count + excluded.count,
        message = CASE WHEN excluded.last_parked_at IS NULL
                       THEN g.message ELSE excluded.message END,
        last_parked_at = coalesce(excluded.last_parked_at, g.last_parked_at)";
    let rows: Vec<_> = shifts.iter().collect();
    Unnest::new(&rows)
        .column(groups::code, |(cause, _)| cause.code.as_str())
        .column(groups::field, |(cause, _)| cause.field.as_str())
        .column(groups::count, |(_, shift)| shift.joined - shift.left)
        .column(groups::message, |(_, shift)| shift.message.as_deref())
        .column(groups::last_parked_at, |(_, shift)| {
            (shift.joined > 0).then_some(now)
        })
        .constant(groups::since, now)
        .insert(connection, "failure_groups AS g", on_conflict)?;
    if shifts.values().any(|shift| shift.left > 0) {
        diesel::delete(groups::table.filter(groups::is_empty)).send(connection)?;
    }
    Ok(())
}

/// Returns the largest groups first. The row comparison finds each group's newest transaction with
/// one step in the index `open_parked_by_cause`. The message is that one's, since the transaction
/// that parked last may have left the group.
pub fn page(connection: &mut Connection, page: Page) -> Result<Vec<FailureGroup>> {
    let rows = statement(
        "SELECT code, field, count, since, last_parked_at, newest.message,
                (SELECT id FROM requests WHERE sequence = newest.sequence) AS example
         FROM (
             SELECT * FROM failure_groups
             ORDER BY count DESC, code, field OFFSET $offset LIMIT $limit
         ) AS g, LATERAL (
             SELECT sequence, error ->> 'message' AS message FROM open_transactions
             WHERE is_parked AND (error ->> 'code', coalesce(error ->> 'field', ''), sequence)
                               < (g.code, g.field, $max_sequence)
             ORDER BY error ->> 'code' DESC, coalesce(error ->> 'field', '') DESC, sequence DESC
             LIMIT 1
         ) AS newest
         ORDER BY count DESC, code, field",
    )
    .bind("max_sequence", Sequence::MAX)
    .bind("offset", page.after.unwrap_or(0))
    .bind("limit", page.limit as i64)
    .load(connection)?;
    Ok(rows.into_iter().map(Row::decode).collect())
}

pub fn count(connection: &mut Connection, cause: &Cause) -> Result<u64> {
    let count: Option<i64> = groups::table
        .find((&cause.code, &cause.field))
        .select(groups::count)
        .get_result(connection)
        .optional()?;
    Ok(count.unwrap_or(0).cast_unsigned())
}

impl Row {
    fn decode(self) -> FailureGroup {
        FailureGroup {
            cause: Cause {
                code: self.code,
                field: self.field,
            },
            count: self.count.cast_unsigned(),
            message: self.message,
            since: self.since,
            last_parked_at: self.last_parked_at,
            example: TransactionId(self.example),
        }
    }
}
