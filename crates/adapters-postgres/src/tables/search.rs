//! Searches the transactions for the API and the dashboard.
//!
//! The SQL is raw, because it must repeat the expressions of the partial indexes word for word.

use std::ops::RangeInclusive;

use application::ports::{Page, Summary, TransactionFilter};
use diesel::{
    connection::SimpleConnection,
    prelude::*,
    sql_types::{BigInt, Nullable, Uuid},
};
use domain::{Id, Sequence, TransactionId};
use jiff::Timestamp;

use super::{
    rows::{ORIGIN_COLUMNS, PROGRESS_COLUMNS, TransactionRow},
    transactions::with_turn,
};
use crate::{
    connection::Connection,
    error::Result,
    statement::{Statement, statement},
};

#[derive(QueryableByName)]
struct Row {
    #[diesel(embed)]
    transaction: TransactionRow,
    #[diesel(sql_type = Nullable<Uuid>)]
    waiting_for: Option<uuid::Uuid>,
}

#[derive(QueryableByName)]
struct Bounds {
    #[diesel(sql_type = BigInt)]
    first: Sequence,
    #[diesel(sql_type = BigInt)]
    last: Sequence,
}

/// Returns a query up to its `WHERE`. `error` is the SQL expression for the `error` column.
fn select_summaries(error: &str) -> String {
    let turn_holder = with_turn("r.product_id");
    format!(
        "SELECT {ORIGIN_COLUMNS}, {PROGRESS_COLUMNS}, {error} AS error,
                CASE WHEN t.state = 'PENDING_PUBLISH' AND NOT t.has_turn THEN (
                    SELECT id FROM requests
                    WHERE sequence = (SELECT sequence FROM ({turn_holder}) AS first)
                ) END AS waiting_for
         FROM transactions AS t JOIN requests AS r ON r.sequence = t.sequence"
    )
}

pub fn find(connection: &mut Connection, id: TransactionId) -> Result<Option<Summary>> {
    let select = select_summaries("t.error");
    let sql = format!("{select} WHERE t.sequence = $sequence AND r.id = $id");
    let row = statement(sql)
        .bind("sequence", id.sequence())
        .bind("id", id.0)
        .get_result(connection)
        .optional()?;
    row.map(Row::decode).transpose()
}

/// Returns the newest transactions first. Their errors leave out the violations, which can be long,
/// unless the transactions are asked for by id.
pub fn list(
    connection: &mut Connection,
    filter: &TransactionFilter,
    page: Page,
) -> Result<Vec<Summary>> {
    // Only resting states are stored, and the SQL enum would refuse the name of any other state.
    if filter.state.is_some_and(|state| !state.rests()) {
        return Ok(Vec::new());
    }
    let sequences = sequence_range(connection, filter, page)?;
    if sequences.is_empty() {
        return Ok(Vec::new());
    }
    let select = select_summaries(match filter.ids {
        Some(_) => "t.error",
        None => "t.error - 'violations'",
    });
    let (conditions, parameters) = conditions(filter);

    // A merge join would walk one table through every row that the other table's filter skips.
    connection.batch_execute("SET LOCAL enable_mergejoin = off")?;
    let rows = parameters
        .with_sql(format!(
            "{select}
             WHERE t.sequence BETWEEN $first AND $last AND r.sequence BETWEEN $first AND $last
             {conditions}
             ORDER BY t.sequence DESC LIMIT $limit"
        ))
        .bind("first", *sequences.start())
        .bind("last", *sequences.end())
        .bind("limit", page.limit as i64)
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

/// Returns an `AND` clause for each field of the filter that is set, and the clauses' parameters.
fn conditions(filter: &TransactionFilter) -> (String, Statement<'_>) {
    let TransactionFilter {
        ids,
        state,
        product_id,
        request_id,
        correlation_id,
        batch,
        error_code,
        error_field,
        created_from,
        created_to,
        ..
    } = filter;
    let mut sql = String::new();
    let mut parameters = Statement::default();
    match state {
        Some(state) if state.is_parked() => sql += " AND t.is_parked",
        // The state is written into the SQL, because only a literal matches the partial indexes.
        Some(state) => sql += &format!(" AND t.state = '{state}'"),
        None => {}
    }
    if let Some(product_id) = product_id {
        sql += " AND r.product_id = $product_id";
        parameters = parameters.bind("product_id", product_id.as_str());
    }
    if let Some(request_id) = request_id {
        sql += " AND r.request_id = $request_id";
        parameters = parameters.bind("request_id", request_id.as_str());
    }
    if let Some(correlation_id) = correlation_id {
        sql += " AND (r.correlation_id = $correlation_id
                      OR r.correlation_id IS NULL AND r.request_id = $correlation_id)";
        parameters = parameters.bind("correlation_id", correlation_id.as_str());
    }
    if let Some(batch) = batch {
        sql += " AND r.batch = $batch";
        parameters = parameters.bind("batch", batch.as_str());
    }
    if let Some(error_code) = error_code {
        sql += " AND t.error IS NOT NULL AND t.error ->> 'code' = $error_code";
        parameters = parameters.bind("error_code", error_code.as_str());
    }
    if let Some(error_field) = error_field {
        sql += " AND t.error IS NOT NULL AND coalesce(t.error ->> 'field', '') = $error_field";
        parameters = parameters.bind("error_field", error_field.as_str());
    }
    if let Some(created_from) = created_from {
        sql += " AND r.created_at >= $created_from";
        parameters = parameters.bind("created_from", *created_from);
    }
    if let Some(created_to) = created_to {
        sql += " AND r.created_at < $created_to";
        parameters = parameters.bind("created_to", *created_to);
    }
    if let Some(ids) = ids {
        sql += " AND t.sequence = ANY($sequences) AND r.id = ANY($ids)";
        let sequences: Vec<_> = ids.iter().map(|id| id.sequence()).collect();
        let uuids: Vec<_> = ids.iter().map(|id| id.0).collect();
        parameters = parameters.bind("sequences", sequences).bind("ids", uuids);
    }
    (sql, parameters)
}

/// Narrows a search to the sequences that its batch, dates and cursor allow. The planner cannot
/// know that a batch or a day is one range of sequences, and would search all the others too.
fn sequence_range(
    connection: &mut Connection,
    filter: &TransactionFilter,
    page: Page,
) -> Result<RangeInclusive<Sequence>> {
    let mut first = 0;
    let mut last = page.after.map_or(Sequence::MAX, |after| after - 1);
    if let Some(name) = &filter.batch {
        let batch = bounds_of_batch(connection, name)?;
        first = first.max(batch.first);
        last = last.min(batch.last);
    }
    if let Some(from) = filter.created_from {
        first = first.max(bounds_around(connection, from)?.first);
    }
    if let Some(to) = filter.created_to {
        last = last.min(bounds_around(connection, to)?.last);
    }
    Ok(first..=last)
}

/// Both bounds are -1 if the batch has no requests.
fn bounds_of_batch(connection: &mut Connection, name: &Id) -> Result<Bounds> {
    let sql = "SELECT
        coalesce((SELECT sequence FROM requests WHERE batch BETWEEN $batch AND $batch
                  ORDER BY batch, sequence LIMIT 1), -1) AS first,
        coalesce((SELECT sequence FROM requests WHERE batch BETWEEN $batch AND $batch
                  ORDER BY batch DESC, sequence DESC LIMIT 1), -1) AS last";
    let query = statement(sql).bind("batch", name.as_str());
    Ok(query.get_result(connection)?)
}

/// Returns the sequences of the requests just before and just after `time`, lower sequence first.
/// The later request has the lower sequence if the database's clock was set back between them.
fn bounds_around(connection: &mut Connection, time: Timestamp) -> Result<Bounds> {
    let sql = "SELECT least(before, after) AS first, greatest(before, after) AS last FROM
        coalesce((SELECT sequence FROM requests WHERE created_at < $time
                  ORDER BY created_at DESC, sequence DESC LIMIT 1), 0) AS before,
        coalesce((SELECT sequence FROM requests WHERE created_at >= $time
                  ORDER BY created_at, sequence LIMIT 1), $max_sequence) AS after";
    let query = statement(sql)
        .bind("time", time)
        .bind("max_sequence", Sequence::MAX);
    Ok(query.get_result(connection)?)
}

impl Row {
    fn decode(self) -> Result<Summary> {
        Ok(Summary {
            transaction: self.transaction.decode()?,
            waiting_for: self.waiting_for.map(TransactionId),
        })
    }
}
