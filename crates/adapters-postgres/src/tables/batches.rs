//! The running counts of each batch of requests.

use application::ports::Page;
use diesel::prelude::*;
use domain::{Batch, Id, Sequence};

use super::rows::{id, texts};
use crate::{
    connection::{Connection, Pending, Pipelined},
    error::Result,
    schema::batches,
    sql_types::JsonText,
    statement::statement,
    unnest::Unnest,
};

#[derive(Queryable, Selectable, QueryableByName)]
#[diesel(table_name = batches)]
struct Row {
    name: String,
    first_sequence: i64,
    progress: JsonText,
}

pub fn write(connection: &mut Connection, changed: &[Batch]) -> Result<()> {
    let on_conflict = "ON CONFLICT (name) DO UPDATE SET progress = excluded.progress";
    Unnest::new(changed)
        .column(batches::name, |batch| batch.name.as_str())
        .column(batches::first_sequence, |batch| batch.first_sequence)
        .column(batches::progress, |batch| JsonText::of(&batch.progress))
        .insert(connection, "batches", on_conflict)?;
    Ok(())
}

pub fn load(connection: &mut Connection, names: &[Id]) -> Result<Pending<Vec<Batch>>> {
    let rows = batches::table
        .filter(batches::name.eq_any(texts(names)))
        .select(Row::as_select())
        .ask(connection)?;
    Ok(rows.decode_each(Row::decode))
}

/// Returns the batches that these transactions belong to.
pub fn of_transactions(
    connection: &mut Connection,
    sequences: &[Sequence],
) -> Result<Pending<Vec<Batch>>> {
    let query = statement(
        "SELECT name, first_sequence, progress FROM batches
         WHERE name = ANY(ARRAY(SELECT batch FROM requests WHERE sequence = ANY($sequences)))",
    );
    let rows = query.bind("sequences", sequences).ask(connection)?;
    Ok(rows.decode_each(Row::decode))
}

pub fn page(connection: &mut Connection, page: Page) -> Result<Vec<Batch>> {
    let rows = batches::table
        .filter(batches::first_sequence.lt(page.after.unwrap_or(i64::MAX)))
        .order(batches::first_sequence.desc())
        .limit(page.limit as i64)
        .select(Row::as_select())
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

impl Row {
    fn decode(self) -> Result<Batch> {
        Ok(Batch {
            name: id(&self.name)?,
            first_sequence: self.first_sequence,
            progress: self.progress.parse()?,
        })
    }
}
