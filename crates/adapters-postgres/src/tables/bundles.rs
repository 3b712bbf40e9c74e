//! Outcome bundles: one row that stands for all the plain successes that a commit is sending.
//!
//! Such an outcome can be rebuilt from its transaction, so a bundle stores only a set of sequences.

use std::ops::RangeInclusive;

use diesel::prelude::*;
use domain::{Outcome, Sequence, State};
use jiff::Timestamp;

use super::rows::ranges;
use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::outcome_bundles,
    statement::{Statement, statement},
};

pub fn can_hold(outcome: &Outcome) -> bool {
    outcome.number == 1 && outcome.state == State::CompletedSuccess
}

pub fn insert(
    connection: &mut Connection,
    sequences: Vec<Sequence>,
    due_at: Timestamp,
) -> Result<()> {
    diesel::insert_into(outcome_bundles::table)
        .values((
            outcome_bundles::due_at.eq(due_at),
            outcome_bundles::sequences.eq(ranges(sequences)),
        ))
        .send(connection)?;
    Ok(())
}

/// Removes these transactions' outcomes from their bundles, or else from the outbox. Each transaction
/// must have only one. The scan starts at `earliest_due`, so no bundle may be due before then.
pub fn remove(
    connection: &mut Connection,
    sequences: Vec<Sequence>,
    earliest_due: Timestamp,
) -> Result<()> {
    statement(
        "WITH taken AS (
             DELETE FROM outcome_bundles WHERE due_at >= $earliest_due AND sequences && $sent
             RETURNING *
         ), rest AS (
             INSERT INTO outcome_bundles (due_at, sequences)
             SELECT due_at, sequences - $sent FROM taken WHERE NOT sequences <@ $sent
         )
         DELETE FROM outbox USING unnest((
             SELECT $sent - coalesce(range_agg(run), '{}') FROM taken, unnest(sequences) AS run
         )) AS unbundled
         WHERE sequence >= lower(unbundled) AND sequence < upper(unbundled)",
    )
    .bind("earliest_due", earliest_due)
    .bind("sent", ranges(sequences))
    .send(connection)
}

/// Turns the bundles that are due within `span` into outbox rows.
pub fn unpack_due(connection: &mut Connection, span: &RangeInclusive<Timestamp>) -> Result<()> {
    unpack_where("due_at BETWEEN $from AND $until")
        .bind("from", *span.start())
        .bind("until", *span.end())
        .send(connection)?;
    Ok(())
}

/// Turns the bundles that hold any of the sequences into outbox rows. The scan starts at
/// `earliest_due`, so no bundle may be due before that time.
pub fn unpack_holding(
    connection: &mut Connection,
    sequences: Vec<Sequence>,
    earliest_due: Timestamp,
) -> Result<()> {
    unpack_where("due_at >= $earliest_due AND sequences && $sequences")
        .bind("earliest_due", earliest_due)
        .bind("sequences", ranges(sequences))
        .send(connection)?;
    Ok(())
}

fn unpack_where(condition: &str) -> Statement<'static> {
    statement(format!(
        "WITH taken AS (DELETE FROM outcome_bundles WHERE {condition} RETURNING *)
         INSERT INTO outbox (sequence, number, at, due_at, state, attempt, revision)
         SELECT sequence, 1, updated_at, due_at, state, attempt, revision
         FROM taken, unnest(sequences) AS run,
              generate_series(lower(run), upper(run) - 1) AS wanted,
              LATERAL (SELECT * FROM transactions WHERE sequence = wanted LIMIT 1) AS t"
    ))
}
