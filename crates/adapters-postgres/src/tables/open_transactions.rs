//! Writes the transactions that are still open after a commit.

use application::ports::Written;
use domain::Transaction;
use jiff::Timestamp;

use super::history;
use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::open_transactions as open,
    sql_types::JsonText,
    unnest::Unnest,
};

type Rows<'a> = Unnest<'a, &'a Transaction>;

/// `sent_at` is stored as the send time of the commands that this commit claims.
pub fn write(
    connection: &mut Connection,
    written: &[Written],
    now: Timestamp,
    sent_at: Timestamp,
) -> Result<()> {
    let (new, stored): (Vec<_>, Vec<_>) = written
        .iter()
        .filter(|each| !each.transaction.is_closed())
        .partition(|each| each.is_new);
    insert(connection, &new, sent_at)?;
    update(connection, &stored, now, sent_at)
}

fn insert(connection: &mut Connection, written: &[&Written], sent_at: Timestamp) -> Result<()> {
    if written.is_empty() {
        return Ok(());
    }
    let transactions: Vec<_> = written.iter().map(|each| &each.transaction).collect();
    add_other_columns(overwritten_columns(&transactions), written)
        .column(open::product_id, |t| t.origin.product_id.as_str())
        .column(open::sent_at, |t| (t.last_sent > 0).then_some(sent_at))
        .column(open::revision_sent_at, |t| {
            (t.last_sent >= t.revision_since).then_some(sent_at)
        })
        .insert(connection, "open_transactions", "")?;
    Ok(())
}

/// A stored `wake_at` that is still ahead, and earlier than the new deadline, is kept. Waking early
/// is harmless, and an update that changes no indexed column writes no index entry.
///
/// The parent module explains the `BETWEEN`.
fn update(
    connection: &mut Connection,
    written: &[&Written],
    now: Timestamp,
    sent_at: Timestamp,
) -> Result<()> {
    if written.is_empty() {
        return Ok(());
    }
    let transactions: Vec<_> = written.iter().map(|each| &each.transaction).collect();
    let rows = overwritten_columns(&transactions);
    let overwrite = rows.assignments_from("written");
    let rows = add_other_columns(rows, written);
    let select = rows.select();
    rows.statement(format!(
        "WITH written AS ({select})
         UPDATE open_transactions AS t SET
             {overwrite},
             history = t.history || written.history,
             wake_at = CASE
                 WHEN $now < t.wake_at AND t.wake_at < coalesce(written.wake_at, written.timeout_at)
                 THEN t.wake_at ELSE written.wake_at END,
             timeout_at = CASE
                 WHEN $now < t.wake_at AND t.wake_at < written.timeout_at
                 THEN NULL ELSE written.timeout_at END,
             first_failed_at = CASE
                 WHEN written.error IS NOT NULL THEN coalesce(t.first_failed_at, $now) END,
             sent_at = CASE
                 WHEN t.last_sent < written.last_sent
                 THEN $sent_at ELSE t.sent_at END,
             revision_sent_at = CASE
                 WHEN t.last_sent < written.revision_since
                     AND written.revision_since <= written.last_sent
                 THEN $sent_at ELSE t.revision_sent_at END
         FROM written WHERE t.sequence BETWEEN written.sequence AND written.sequence"
    ))
    .bind("now", now)
    .bind("sent_at", sent_at)
    .send(connection)?;
    Ok(())
}

/// Lists the columns that an update replaces, whatever the stored row holds.
fn overwritten_columns<'a>(transactions: &'a [&'a Transaction]) -> Rows<'a> {
    Unnest::new(transactions)
        .column(open::updated_at, |t| t.updated_at)
        .enum_column(open::state, |t| t.state.name())
        .column(open::attempt, |t| t.attempt.cast_signed())
        .column(open::revision, |t| t.revision.cast_signed())
        .column(open::delivery, |t| t.delivery.cast_signed())
        .column(open::revision_since, |t| t.revision_since.cast_signed())
        .column(open::last_sent, |t| t.last_sent.cast_signed())
        .column(open::transitions, |t| t.transitions.cast_signed())
        .column(open::outcomes, |t| t.outcomes.cast_signed())
        .column(open::content_bytes, |t| t.content_bytes as i32)
        .column(open::may_have_been_applied, |t| t.may_have_been_applied)
        .column(open::error, |t| t.error.as_ref().map(JsonText::of))
        .column(open::timer, |t| t.timer)
        .column(open::lease_delivery, |t| {
            t.lease.map(|lease| lease.delivery.cast_signed())
        })
        .column(open::lease_until, |t| t.lease.map(|lease| lease.until))
        .column(open::has_turn, |t| t.has_turn)
        .column(open::lane, |t| t.lane().map(|lane| lane as i16))
        .column(open::place, |t| t.place)
        .enum_column(open::priority, |t| t.priority.name())
        .column(open::ticket, |t| t.ticket.cast_signed())
        .column(open::at_fault, |t| t.at_fault)
        .column(open::probes, |t| t.probes.cast_signed())
        .column(open::is_probe, |t| t.is_probe)
        .column(open::owes_outcome, |t| t.owes_outcome)
        .column(open::is_parked, |t| t.state.is_parked())
}

/// Adds the primary key, and the columns that an update merges with the stored row.
fn add_other_columns<'a>(rows: Rows<'a>, written: &[&Written]) -> Rows<'a> {
    rows.column(open::sequence, |t| t.sequence())
        .column_from(open::history, history::inline_lines(written))
        .column(open::wake_at, |t| t.wake_at())
        .column(open::timeout_at, |t| {
            t.timeout_at().filter(|_| t.wake_at().is_none())
        })
}
