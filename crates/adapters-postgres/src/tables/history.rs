//! History entries, each stored as one line of JSON.
//!
//! A transaction's first few small entries are "inline": they are appended to the `history` column
//! of its own row. Every other entry is a row of `history_overflow`.

use std::collections::HashMap;

use application::ports::{Page, Written};
use diesel::prelude::*;
use domain::{Detail, Entry, Row, Sequence, State};
use jiff::Timestamp;

use super::rows::number_after;
use crate::{
    connection::Connection,
    error::{Result, unreadable},
    schema::{history_lines, history_overflow},
    sql_types::to_json,
    unnest::Unnest,
};

/// A transaction that succeeds at once has five entries, so it needs no overflow row.
const MAX_INLINE_ENTRIES: u32 = 5;
const MAX_INLINE_RESPONSE_BYTES: usize = 512;

/// A line is the JSON array `[number, label, from, microseconds since 1970, attempt, revision,
/// delivery, detail]`. The SQL view `history` reads the same positions.
type Line<'a, Details> = (u32, &'a str, Option<State>, i64, u32, u32, u32, Details);

fn is_inline(entry: &Entry) -> bool {
    let detail = &entry.detail;
    entry.number <= MAX_INLINE_ENTRIES
        && detail.error.is_none()
        && detail.reason.is_none()
        && detail
            .response
            .as_ref()
            .is_none_or(|raw| raw.len() <= MAX_INLINE_RESPONSE_BYTES)
}

/// Yields, for each transaction, the text to append to its `history` column.
pub fn inline_lines(written: &[&Written]) -> impl Iterator<Item = String> {
    written.iter().map(|each| {
        each.history
            .iter()
            .filter(|entry| is_inline(entry))
            .map(|entry| encode(entry) + "\n")
            .collect()
    })
}

pub fn insert_overflow(connection: &mut Connection, written: &[Written]) -> Result<()> {
    let mut overflow = Vec::new();
    for each in written {
        let entries = each.history.iter().filter(|entry| !is_inline(entry));
        overflow.extend(entries.map(|entry| (each.transaction.sequence(), entry)));
    }
    Unnest::new(&overflow)
        .column(history_overflow::sequence, |(sequence, _)| *sequence)
        .column(history_overflow::number, |(_, entry)| {
            entry.number.cast_signed()
        })
        .column(history_overflow::line, |(_, entry)| encode(entry))
        .insert(connection, "history_overflow", "")?;
    Ok(())
}

pub fn page(connection: &mut Connection, sequence: Sequence, page: Page) -> Result<Vec<Entry>> {
    let lines: Vec<String> = history_lines::table
        .filter(history_lines::sequence.eq(sequence))
        .filter(history_lines::number.gt(number_after(page)))
        .order(history_lines::number)
        .limit(page.limit as i64)
        .select(history_lines::line)
        .load(connection)?;
    lines.iter().map(|line| decode(line)).collect()
}

/// Returns the first `limit` entries of each transaction, in order.
pub fn first_of_each(
    connection: &mut Connection,
    sequences: &[Sequence],
    limit: usize,
) -> Result<HashMap<Sequence, Vec<Entry>>> {
    let lines: Vec<(Sequence, String)> = history_lines::table
        .filter(history_lines::sequence.eq_any(sequences))
        .filter(history_lines::number.le(limit as i32))
        .order(history_lines::number)
        .select((history_lines::sequence, history_lines::line))
        .load(connection)?;
    let mut entries = HashMap::<_, Vec<_>>::new();
    for (sequence, line) in lines {
        entries.entry(sequence).or_default().push(decode(&line)?);
    }
    Ok(entries)
}

fn encode(entry: &Entry) -> String {
    // The label implies the `from` state, unless its row can leave several states.
    let from = entry.from.filter(|_| entry.row.from.len() > 1);
    let line: Line<&Detail> = (
        entry.number,
        entry.row.label,
        from,
        entry.at.as_microsecond(),
        entry.attempt,
        entry.revision,
        entry.delivery,
        &entry.detail,
    );
    to_json(&line)
}

fn decode(line: &str) -> Result<Entry> {
    let (number, label, from, at, attempt, revision, delivery, detail): Line<Detail> =
        serde_json::from_str(line).map_err(unreadable)?;
    let row = Row::labelled(label)
        .ok_or_else(|| unreadable(format!("the machine has no row {label:?}")))?;
    Ok(Entry {
        number,
        at: Timestamp::from_microsecond(at).map_err(unreadable)?,
        row,
        from: from.or(row.from.first().copied()),
        attempt,
        revision,
        delivery,
        detail,
    })
}
