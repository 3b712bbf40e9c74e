//! The queue of changes that the product index does not show yet.

use std::time::Duration;

use application::ports::{Budget, Written};
use diesel::prelude::*;
use domain::{Id, Sequence};
use jiff::Timestamp;

use super::rows::{id, ranges};
use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    schema::{product_changes as changes, requests},
    statement::statement,
};

/// How many entries are looked at, and how many of the following ones are trimmed.
const MAX_ENTRIES: i64 = 2000;

pub fn insert(
    connection: &mut Connection,
    written: &[Written],
    acknowledged: &[(Sequence, Id)],
    now: Timestamp,
) -> Result<()> {
    let changed = written.iter().filter(|each| each.concerns_product());
    let sequences: Vec<_> = changed.map(|each| each.transaction.sequence()).collect();
    let products: Vec<_> = acknowledged.iter().map(|(_, id)| id.as_str()).collect();
    let count = sequences.len() + products.len();
    if count > 0 {
        statement("INSERT INTO product_changes (at, count, sequences, products) VALUES ($at, $count, $sequences, $products)")
            .bind("at", now)
            .bind("count", count as i32)
            .bind("sequences", ranges(sequences))
            .bind("products", products)
            .send(connection)?;
    }
    Ok(())
}

pub fn oldest(connection: &mut Connection) -> Result<Option<Timestamp>> {
    let query = changes::table.order(changes::id).select(changes::at);
    Ok(query.first(connection).optional()?)
}

/// Deletes the oldest entries, and returns their products and whether the limit was reached.
///
/// The later entries lose the transactions that are taken. The caller reads those afterwards, and
/// so sees what the later entries tell of.
pub fn take(
    connection: &mut Connection,
    now: Timestamp,
    age: Duration,
    limit: usize,
) -> Result<(Vec<Id>, bool)> {
    #[derive(QueryableByName)]
    #[diesel(table_name = requests)]
    struct Row {
        product_id: String,
    }
    let mut due: Vec<(i64, Timestamp, i32)> = changes::table
        .order(changes::id)
        .limit(MAX_ENTRIES)
        .select((changes::id, changes::at, changes::count))
        .load(connection)?;
    // An entry may be dated after `now`, if the database's clock was set back.
    let is_young = |at: Timestamp| (now - age..=now).contains(&at) && !age.is_zero();
    due.truncate(due.iter().take_while(|(_, at, _)| !is_young(*at)).count());
    let budget = Budget {
        count: MAX_ENTRIES as usize - 1,
        bytes: limit,
    };
    let taken = budget.count_fitting(due.iter().map(|&(_, _, count)| count as usize));
    let Some(&(last, ..)) = due[..taken].last() else {
        return Ok((Vec::new(), false));
    };

    let rows: Vec<Row> = statement(
        "WITH taken AS (DELETE FROM product_changes WHERE id BETWEEN $first AND $last RETURNING *),
         merged AS (SELECT range_agg(run) AS runs FROM taken, unnest(sequences) AS run),
         trimmed AS (
             UPDATE product_changes SET sequences = sequences - (SELECT runs FROM merged)
             WHERE id > $last AND id <= $last + $max_entries
               AND sequences && (SELECT runs FROM merged)
         )
         SELECT unnest(products) AS product_id FROM taken
         UNION ALL
         SELECT product_id FROM merged, unnest(runs) AS run, LATERAL (
             SELECT product_id FROM requests
             WHERE sequence >= lower(run) AND sequence < upper(run) OFFSET 0
         ) AS changed",
    )
    .bind("first", due[0].0)
    .bind("last", last)
    .bind("max_entries", MAX_ENTRIES)
    .load(connection)?;
    let products = rows.iter().map(|row| id(&row.product_id));
    Ok((products.collect::<Result<_>>()?, taken < due.len()))
}
