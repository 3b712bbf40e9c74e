//! Transactions as operators look for them.

use application::ports::{Filter, Page, Summary};
use diesel::{
    PgConnection, QueryableByName, RunQueryDsl, sql_query,
    sql_types::{BigInt, Nullable, Text, Timestamptz, Uuid},
};
use domain::{Id, TransactionId};

use super::rows::{ORIGIN, PROGRESS, TransactionRow};
use crate::error::Result;

/// A product's oldest open transaction is the one that has the turn.
const WAITING_FOR: &str = "CASE WHEN t.state = 'PENDING_PUBLISH' AND NOT t.has_turn THEN (
    SELECT id FROM requests WHERE sequence = (
        SELECT sequence FROM open_transactions WHERE product_id >= r.product_id ORDER BY product_id, sequence LIMIT 1
    )
) END AS waiting_for";

fn select(error: &str) -> String {
    format!(
        "SELECT {ORIGIN}, {PROGRESS}, ({error})::text AS error, {WAITING_FOR}
         FROM transactions AS t JOIN requests AS r ON r.sequence = t.sequence"
    )
}

pub fn find(connection: &mut PgConnection, id: TransactionId) -> Result<Option<Summary>> {
    let query = sql_query(format!("{} WHERE t.sequence = $1 AND r.id = $2", select("t.error")));
    query.bind::<BigInt, _>(id.sequence()).bind::<Uuid, _>(id.0).load(connection)?.pop().map(Row::decode).transpose()
}

pub fn list(connection: &mut PgConnection, filter: &Filter, page: Page) -> Result<Vec<Summary>> {
    if filter.state.is_some_and(|state| !state.rests()) {
        return Ok(Vec::new());
    }
    let Filter { state, product_id, request_id, correlation_id, batch, error_code, created_from, created_to } = filter;
    // The two orders agree unless the clock was set back. Each lets its index find the page without a sort.
    let (order, after) = if created_from.is_some() || created_to.is_some() {
        let after = "(r.created_at, r.sequence) < ((SELECT created_at FROM requests WHERE sequence = $7), $7)";
        ("r.created_at DESC, r.sequence DESC", after)
    } else {
        ("t.sequence DESC", "t.sequence < $7 AND r.sequence < $7")
    };
    // The state is spelled out, because only a constant lets the planner use the partial indexes.
    let in_state =
        state.map(|state| if state.is_parked() { "t.is_parked".into() } else { format!("t.state = '{state}'") });
    let conditions = [
        in_state.as_deref(),
        product_id.as_ref().and(Some("r.product_id = $1")),
        request_id.as_ref().and(Some("r.request_id = $2")),
        correlation_id.as_ref().and(Some("(r.correlation_id = $3 OR r.correlation_id IS NULL AND r.request_id = $3)")),
        error_code.as_ref().and(Some("t.error IS NOT NULL AND t.error ->> 'code' = $4")),
        created_from.and(Some("r.created_at >= $5")),
        created_to.and(Some("r.created_at < $6")),
        batch.as_ref().and(Some("r.batch = $9")),
        page.after.and(Some(after)),
    ];
    let conditions: String = conditions.iter().flatten().map(|condition| format!(" AND {condition}")).collect();
    let sql = format!("{} WHERE true{conditions} ORDER BY {order} LIMIT $8", select("t.error - 'violations'"));

    let rows = sql_query(sql)
        .bind::<Nullable<Text>, _>(product_id.as_ref().map(Id::as_str))
        .bind::<Nullable<Text>, _>(request_id.as_ref().map(Id::as_str))
        .bind::<Nullable<Text>, _>(correlation_id.as_ref().map(Id::as_str))
        .bind::<Nullable<Text>, _>(error_code)
        .bind::<Nullable<Timestamptz>, _>(created_from)
        .bind::<Nullable<Timestamptz>, _>(created_to)
        .bind::<Nullable<BigInt>, _>(page.after)
        .bind::<BigInt, _>(page.limit as i64)
        .bind::<Nullable<Text>, _>(batch.as_ref().map(Id::as_str))
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

#[derive(QueryableByName)]
struct Row {
    #[diesel(embed)]
    transaction: TransactionRow,
    #[diesel(sql_type = Nullable<Uuid>)]
    waiting_for: Option<uuid::Uuid>,
}

impl Row {
    fn decode(self) -> Result<Summary> {
        Ok(Summary { transaction: self.transaction.decode()?, waiting_for: self.waiting_for.map(TransactionId) })
    }
}
