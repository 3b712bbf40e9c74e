//! Moves each transaction that closes into `closed_transactions`, where it never changes again.

use application::ports::Written;
use domain::Transaction;

use super::history;
use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::closed_transactions as closed,
    sql_types::JsonText,
    unnest::Unnest,
};

pub fn write(connection: &mut Connection, written: &[Written]) -> Result<()> {
    let (never_open, was_open): (Vec<_>, Vec<_>) = written
        .iter()
        .filter(|each| each.transaction.is_closed())
        .partition(|each| each.is_new);
    move_from_open(connection, &was_open)?;
    insert_new(connection, &never_open)
}

/// The new history lines are appended to those of the deleted row. The parent module explains the
/// `BETWEEN`.
fn move_from_open(connection: &mut Connection, written: &[&Written]) -> Result<()> {
    if written.is_empty() {
        return Ok(());
    }
    let transactions: Vec<_> = written.iter().map(|each| &each.transaction).collect();
    let rows = columns(&transactions);
    let copied = rows.names();
    let rows = rows.column_from(closed::history, history::inline_lines(written));
    let select = rows.select();
    rows.statement(format!(
        "WITH written AS ({select}), closed AS (
             DELETE FROM open_transactions AS t USING written
             WHERE t.sequence BETWEEN written.sequence AND written.sequence
             RETURNING written.*, t.history AS earlier
         )
         INSERT INTO closed_transactions ({copied}, history)
         SELECT {copied}, earlier || history FROM closed"
    ))
    .send(connection)?;
    Ok(())
}

/// A request that is rejected or superseded as it arrives never has an open row.
fn insert_new(connection: &mut Connection, written: &[&Written]) -> Result<()> {
    if written.is_empty() {
        return Ok(());
    }
    let transactions: Vec<_> = written.iter().map(|each| &each.transaction).collect();
    columns(&transactions)
        .column_from(closed::history, history::inline_lines(written))
        .insert(connection, "closed_transactions", "")?;
    Ok(())
}

fn columns<'a>(transactions: &'a [&'a Transaction]) -> Unnest<'a, &'a Transaction> {
    Unnest::new(transactions)
        .column(closed::sequence, |t| t.sequence())
        .column(closed::updated_at, |t| t.updated_at)
        .enum_column(closed::state, |t| t.state.name())
        .column(closed::attempt, |t| t.attempt.cast_signed())
        .column(closed::revision, |t| t.revision.cast_signed())
        .column(closed::delivery, |t| t.delivery.cast_signed())
        .column(closed::revision_since, |t| t.revision_since.cast_signed())
        .column(closed::last_sent, |t| t.last_sent.cast_signed())
        .column(closed::transitions, |t| t.transitions.cast_signed())
        .column(closed::outcomes, |t| t.outcomes.cast_signed())
        .column(closed::content_bytes, |t| t.content_bytes as i32)
        .column(closed::may_have_been_applied, |t| t.may_have_been_applied)
        .column(closed::place, |t| t.place)
        .enum_column(closed::priority, |t| t.priority.name())
        .column(closed::error, |t| t.error.as_ref().map(JsonText::of))
}
