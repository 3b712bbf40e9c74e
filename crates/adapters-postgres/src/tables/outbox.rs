//! Writes to the outbox, which keeps each outcome until the broker has acknowledged it.
//!
//! An outcome with no `due_at` is held behind an earlier outcome of its transaction. The parent
//! module explains the `BETWEEN` joins.

use application::ports::{Changes, Ledger, OutcomeKey, OutcomeOrder};
use domain::{Outcome, Sequence};
use jiff::Timestamp;

use super::bundles;
use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::outbox,
    sql_types::JsonText,
    unnest::Unnest,
};

/// This condition joins the outbox, as `o`, to a list of outcomes named `given`.
const IS_GIVEN: &str =
    "o.sequence BETWEEN given.sequence AND given.sequence AND o.number = given.number";

struct DueTime {
    sequence: Sequence,
    number: u32,
    due_at: Timestamp,
}

/// Returns the earliest due time that this commit gave to any outcome.
pub fn write(
    connection: &mut Connection,
    changes: &Changes,
    order: &OutcomeOrder,
    before: &Ledger,
) -> Result<Option<Timestamp>> {
    if let Some(earliest_due) = before.next_outcome_at {
        delete(connection, &changes.sent_outcomes, earliest_due)?;
    }
    insert(connection, &changes.new_outcomes, order, before.now)?;

    let claimed = changes.claimed_outcomes.iter().map(|(key, until)| DueTime {
        sequence: key.sequence,
        number: key.number,
        due_at: *until,
    });
    let released = order.released.iter().map(|&(sequence, number)| DueTime {
        sequence,
        number,
        due_at: before.now,
    });
    // A claimed outcome was due and a released outcome was held, so no outcome is in both lists.
    let rescheduled: Vec<_> = claimed.chain(released).collect();
    set_due_times(connection, &rescheduled)?;

    let new_times = changes.new_outcomes.iter().map(|(_, due_at)| *due_at);
    let changed_times = rescheduled.iter().map(|each| each.due_at);
    Ok(new_times.chain(changed_times).min())
}

fn delete(connection: &mut Connection, sent: &[OutcomeKey], earliest_due: Timestamp) -> Result<()> {
    let (maybe_bundled, in_outbox): (Vec<&OutcomeKey>, Vec<_>) = sent
        .iter()
        .partition(|key| key.number == 1 && !key.may_be_followed);
    if !maybe_bundled.is_empty() {
        let sequences = maybe_bundled.iter().map(|key| key.sequence).collect();
        bundles::remove(connection, sequences, earliest_due)?;
    }
    if in_outbox.is_empty() {
        return Ok(());
    }
    let rows = Unnest::new(&in_outbox)
        .column(outbox::sequence, |key| key.sequence)
        .column(outbox::number, |key| key.number.cast_signed());
    let given = rows.aliased("given");
    let sql = format!("DELETE FROM outbox AS o USING {given} WHERE {IS_GIVEN}");
    rows.statement(sql).send(connection)?;
    Ok(())
}

/// Plain successes that this commit has claimed go into bundles. Every other outcome gets a row.
fn insert(
    connection: &mut Connection,
    new: &[(Outcome, Timestamp)],
    order: &OutcomeOrder,
    now: Timestamp,
) -> Result<()> {
    let (bundled, single): (Vec<_>, Vec<_>) = new
        .iter()
        .partition(|(outcome, due_at)| *due_at > now && bundles::can_hold(outcome));
    for bundle in bundled.chunk_by(|(_, one), (_, other)| one == other) {
        let (_, due_at) = bundle[0];
        let sequences = bundle.iter().map(|(o, _)| o.origin.id.sequence());
        bundles::insert(connection, sequences.collect(), *due_at)?;
    }
    Unnest::new(&single)
        .column(outbox::sequence, |(o, _)| o.origin.id.sequence())
        .column(outbox::number, |(o, _)| o.number.cast_signed())
        .column(outbox::at, |(o, _)| o.at)
        .column(outbox::due_at, |(o, due_at)| {
            let is_held = order.held.contains(&(o.origin.id.sequence(), o.number));
            (!is_held).then_some(*due_at)
        })
        .enum_column(outbox::state, |(o, _)| o.state.name())
        .column(outbox::attempt, |(o, _)| o.attempt.cast_signed())
        .column(outbox::revision, |(o, _)| o.revision.cast_signed())
        .column(outbox::may_have_been_applied, |(o, _)| {
            o.may_have_been_applied
        })
        .column(outbox::error, |(o, _)| o.error.as_ref().map(JsonText::of))
        .insert(connection, "outbox", "")?;
    Ok(())
}

fn set_due_times(connection: &mut Connection, times: &[DueTime]) -> Result<()> {
    if times.is_empty() {
        return Ok(());
    }
    let rows = Unnest::new(times)
        .column(outbox::sequence, |each| each.sequence)
        .column(outbox::number, |each| each.number.cast_signed())
        .column(outbox::due_at, |each| Some(each.due_at));
    let given = rows.aliased("given");
    let sql = format!("UPDATE outbox AS o SET due_at = given.due_at FROM {given} WHERE {IS_GIVEN}");
    rows.statement(sql).send(connection)?;
    Ok(())
}

/// Stores with each outcome the reason why its mapping failed. A bundle has no place for a reason,
/// so bundled outcomes are unpacked first.
pub fn mark_unmapped(
    connection: &mut Connection,
    unmapped: &[(OutcomeKey, String)],
    earliest_due: Timestamp,
) -> Result<()> {
    if unmapped.is_empty() {
        return Ok(());
    }
    let sequences = unmapped.iter().map(|(key, _)| key.sequence).collect();
    bundles::unpack_holding(connection, sequences, earliest_due)?;
    let rows = Unnest::new(unmapped)
        .column(outbox::sequence, |(key, _)| key.sequence)
        .column(outbox::number, |(key, _)| key.number.cast_signed())
        .column(outbox::mapping_error, |(_, cause)| Some(cause.as_str()));
    let given = rows.aliased("given");
    rows.statement(format!(
        "UPDATE outbox AS o SET mapping_error = given.mapping_error FROM {given}
         WHERE {IS_GIVEN} AND o.mapping_error IS DISTINCT FROM given.mapping_error"
    ))
    .send(connection)?;
    Ok(())
}
