//! Where each transaction stands, as the workers load and write it.

use std::ops::RangeInclusive;

use application::ports::Written;
use diesel::{
    PgConnection, QueryableByName, RunQueryDsl, sql_query,
    sql_types::{BigInt, Bool, Integer, Nullable, Text, Timestamptz},
};
use domain::{Id, Sequence, Transaction};
use jiff::Timestamp;

use super::{
    history,
    rows::{ORIGIN, PROGRESS, TransactionRow, id, to_text},
};
use crate::error::Result;

/// Completes a selection of transactions with their origins.
fn select(selection: &str) -> String {
    format!("SELECT {ORIGIN}, {PROGRESS}, t.error::text FROM ({selection}) AS t JOIN requests AS r USING (sequence)")
}

fn decode(rows: Vec<TransactionRow>) -> Result<Vec<Transaction>> {
    rows.into_iter().map(TransactionRow::decode).collect()
}

pub fn load(connection: &mut PgConnection, sequences: &[Sequence]) -> Result<Vec<Transaction>> {
    // The limit spares the closed table a lookup for each transaction that is open.
    let sql = select(
        "SELECT t.* FROM unnest($1) AS wanted,
         LATERAL (SELECT * FROM transactions WHERE sequence = wanted LIMIT 1) AS t",
    );
    decode(with_columns!(sql, sequences, |&each| { BigInt => each, }).load(connection)?)
}

pub fn due(connection: &mut PgConnection, span: RangeInclusive<Timestamp>, limit: usize) -> Result<Vec<Transaction>> {
    let sql = select("SELECT * FROM open_transactions WHERE wake_at BETWEEN $1 AND $2 ORDER BY wake_at LIMIT $3");
    let query = sql_query(sql).bind::<Timestamptz, _>(span.start()).bind::<Timestamptz, _>(span.end());
    decode(query.bind::<BigInt, _>(limit as i64).load(connection)?)
}

pub fn ready(connection: &mut PgConnection, head: Sequence, limit: usize) -> Result<Vec<Transaction>> {
    let sql = select("SELECT * FROM open_transactions WHERE queue_place >= $1 ORDER BY queue_place LIMIT $2");
    decode(sql_query(sql).bind::<BigInt, _>(head).bind::<BigInt, _>(limit as i64).load(connection)?)
}

pub fn successors(connection: &mut PgConnection, of: &[(Id, Sequence)]) -> Result<Vec<Transaction>> {
    // Comparing and ordering by both columns leaves the planner no index to try but the product's.
    let sql = select(
        "SELECT t.* FROM unnest($1, $2) AS leaver (product, number),
         LATERAL (SELECT * FROM open_transactions WHERE (product_id, sequence) > (product, number)
                  AND product_id <= product ORDER BY product_id, sequence LIMIT 1) AS t",
    );
    decode(with_columns!(sql, of, |each| { Text => each.0.as_str(), BigInt => each.1, }).load(connection)?)
}

pub fn busy_products(connection: &mut PgConnection, products: &[Id]) -> Result<Vec<Id>> {
    #[derive(QueryableByName)]
    struct Row {
        #[diesel(sql_type = Text)]
        product: String,
    }

    let sql = "SELECT product FROM unnest($1) AS product,
               LATERAL (SELECT FROM open_transactions WHERE product_id = product LIMIT 1) AS any_one";
    let rows: Vec<Row> = with_columns!(sql, products, |each| { Text => each.as_str(), }).load(connection)?;
    rows.iter().map(|row| id(&row.product)).collect()
}

/// The rows of one write. `history` holds only the lines to append.
const WRITTEN: &str = "WITH batch AS (
    SELECT unnest($1) AS sequence, unnest($2) AS updated_at, unnest($3)::transaction_state AS state,
           unnest($4) AS attempt, unnest($5) AS revision, unnest($6) AS delivery, unnest($7) AS revision_since,
           unnest($8) AS last_sent, unnest($9) AS transitions, unnest($10) AS outcomes, unnest($11) AS content_bytes,
           unnest($12) AS may_have_been_applied, unnest($13)::jsonb AS error, unnest($14) AS history,
           unnest($15) AS timer, unnest($16) AS lease_delivery, unnest($17) AS lease_until, unnest($18) AS wake_at,
           unnest($19) AS has_turn, unnest($20) AS queue_place, unnest($21) AS is_parked, unnest($22) AS product_id
)";

const OPEN: &str = "
    INSERT INTO open_transactions (
        sequence, updated_at, state, attempt, revision, delivery, revision_since, last_sent, transitions, outcomes,
        content_bytes, may_have_been_applied, error, history, timer, lease_delivery, lease_until, wake_at, has_turn,
        queue_place, is_parked, product_id
    ) SELECT * FROM batch";

/// A `wake_at` that has not come is only ever lowered: looking early is harmless, and keeps the update heap-only.
const UPDATE: &str = "
    UPDATE open_transactions AS t SET
        updated_at = batch.updated_at, state = batch.state, attempt = batch.attempt, revision = batch.revision,
        delivery = batch.delivery, revision_since = batch.revision_since, last_sent = batch.last_sent,
        transitions = batch.transitions, outcomes = batch.outcomes, content_bytes = batch.content_bytes,
        may_have_been_applied = batch.may_have_been_applied, error = batch.error, history = t.history || batch.history,
        timer = batch.timer, lease_delivery = batch.lease_delivery, lease_until = batch.lease_until,
        wake_at = CASE WHEN $23 < t.wake_at AND t.wake_at < batch.wake_at THEN t.wake_at ELSE batch.wake_at END,
        has_turn = batch.has_turn, queue_place = batch.queue_place, is_parked = batch.is_parked
    FROM batch WHERE t.sequence BETWEEN batch.sequence AND batch.sequence";

/// A rejected request was never open.
const CLOSE: &str = ",
    moved AS (
        DELETE FROM open_transactions AS t USING batch WHERE t.sequence BETWEEN batch.sequence AND batch.sequence
        RETURNING batch.*, t.history AS earlier
    )
    INSERT INTO closed_transactions (
        sequence, updated_at, state, attempt, revision, delivery, revision_since, last_sent, transitions, outcomes,
        content_bytes, may_have_been_applied, error, history
    ) SELECT
        sequence, updated_at, state, attempt, revision, delivery, revision_since, last_sent, transitions, outcomes,
        content_bytes, may_have_been_applied, error, earlier || history
    FROM (SELECT * FROM moved UNION ALL SELECT *, '' FROM batch WHERE state = 'FATAL_ERROR') AS closed";

pub fn write(connection: &mut PgConnection, written: &[Written], now: Timestamp) -> Result<()> {
    let (closed, open): (Vec<_>, Vec<_>) = written.iter().partition(|each| each.transaction.is_closed());
    let (opened, updated): (Vec<_>, Vec<_>) = open.into_iter().partition(|each| each.is_new);
    for (statement, rows) in [(OPEN, opened), (UPDATE, updated), (CLOSE, closed)] {
        if rows.is_empty() {
            continue;
        }
        let rows: Vec<_> = rows.iter().map(|each| (&each.transaction, history::inline(&each.history))).collect();
        with_columns!(format!("{WRITTEN}{statement}"), rows, |row| {
            BigInt => row.0.sequence(),
            Timestamptz => row.0.updated_at,
            Text => row.0.state.name(),
            Integer => row.0.attempt.cast_signed(),
            Integer => row.0.revision.cast_signed(),
            Integer => row.0.delivery.cast_signed(),
            Integer => row.0.revision_since.cast_signed(),
            Integer => row.0.last_sent.cast_signed(),
            Integer => row.0.transitions.cast_signed(),
            Integer => row.0.outcomes.cast_signed(),
            Integer => row.0.content_bytes as i32,
            Bool => row.0.may_have_been_applied,
            Nullable<Text> => row.0.error.as_ref().map(to_text),
            Text => row.1.as_str(),
            Nullable<Timestamptz> => row.0.timer,
            Nullable<Integer> => row.0.lease.map(|lease| lease.delivery.cast_signed()),
            Nullable<Timestamptz> => row.0.lease.map(|lease| lease.until),
            Nullable<Timestamptz> => row.0.wake_at(),
            Bool => row.0.has_turn,
            Nullable<BigInt> => row.0.is_ready().then(|| row.0.sequence()),
            Bool => row.0.state.is_parked(),
            Text => row.0.origin.product_id.as_str(),
        })
        .bind::<Timestamptz, _>(now)
        .execute(connection)?;
    }
    Ok(())
}
