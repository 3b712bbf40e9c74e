//! Loads the transactions that a commit works on. The parent module explains the `LATERAL` joins.

use std::{collections::HashMap, ops::RangeInclusive};

use application::ports::{BatchPart, Direction, QueueScan};
use diesel::prelude::*;
use domain::{Id, Priority, SendTimes, Sequence, Transaction};
use jiff::Timestamp;

use super::rows::{ORIGIN_COLUMNS, PROGRESS_COLUMNS, TransactionRow, id, texts};
use crate::{
    connection::{Connection, Pending, Pipelined},
    error::Result,
    schema::{open_transactions as open, requests, send_times},
    statement::{Statement, statement},
    unnest::Unnest,
};

/// Returns a subquery for the transaction that has a product's turn. `product` is a SQL expression.
/// The hashes are compared because the index `open_with_turn` holds only the hash.
pub fn with_turn(product: &str) -> String {
    format!(
        "SELECT * FROM open_transactions
         WHERE has_turn AND hashtext(product_id) = hashtext({product}) AND product_id = {product}
         LIMIT 1"
    )
}

/// Wraps a query for transactions, so that each row also has the columns of its request.
fn with_requests(transactions: &str) -> String {
    format!(
        "SELECT {ORIGIN_COLUMNS}, {PROGRESS_COLUMNS}, t.error
         FROM ({transactions}) AS t,
              LATERAL (SELECT * FROM requests WHERE sequence = t.sequence LIMIT 1) AS r"
    )
}

type Transactions = Pending<Vec<Transaction>>;

fn fetch(connection: &mut Connection, query: Statement) -> Result<Transactions> {
    Ok(query.ask(connection)?.decode_each(TransactionRow::decode))
}

pub fn load(connection: &mut Connection, sequences: &[Sequence]) -> Result<Transactions> {
    // If all the transactions are open, the limit ends the query before it reads the closed table.
    let sql = with_requests(
        "SELECT * FROM transactions WHERE sequence = ANY($sequences) LIMIT cardinality($sequences)",
    );
    fetch(connection, statement(sql).bind("sequences", sequences))
}

/// Returns the transactions whose `deadline` column falls within `span`, earliest first.
pub fn due<Deadline: Column<Table = open::table>>(
    connection: &mut Connection,
    _deadline: Deadline,
    span: RangeInclusive<Timestamp>,
    limit: usize,
) -> Result<Transactions> {
    let deadline = Deadline::NAME;
    let query = statement(with_requests(&format!(
        "SELECT * FROM open_transactions WHERE {deadline} BETWEEN $from AND $until
         ORDER BY {deadline} LIMIT $limit"
    )))
    .bind("from", *span.start())
    .bind("until", *span.end())
    .bind("limit", limit as i64);
    fetch(connection, query)
}

/// `head` is the earliest `wake_at`, which lets the scan use that index.
pub fn patient(
    connection: &mut Connection,
    head: Timestamp,
    since: Timestamp,
    max_attempts: u32,
    limit: usize,
) -> Result<Transactions> {
    let query = statement(with_requests(
        "SELECT * FROM open_transactions
         WHERE wake_at >= $head AND state = 'PENDING_RETRY_PUBLISH'
           AND attempt - probes >= $max_attempts AND updated_at <= $since
         ORDER BY wake_at LIMIT $limit",
    ))
    .bind("head", head)
    .bind("since", since)
    .bind("max_attempts", i64::from(max_attempts))
    .bind("limit", limit as i64);
    fetch(connection, query)
}

/// `head` is the lowest place in the scan's lane, or `None` if the lane is empty.
pub fn ready(
    connection: &mut Connection,
    scan: QueueScan,
    head: Option<Sequence>,
) -> Result<Transactions> {
    let Some(head) = head else {
        return Ok(Pending::ready(Vec::new()));
    };
    let (order, places) = match scan.direction {
        Direction::Forward => ("place", scan.from.max(head)..=Sequence::MAX),
        Direction::Backward => ("place DESC", head..=scan.from),
    };
    let select = with_requests(&format!(
        "SELECT * FROM open_transactions WHERE lane = $lane AND place BETWEEN $first AND $last
         ORDER BY {order} LIMIT $limit"
    ));
    let query = statement(format!("{select} ORDER BY {order}"))
        .bind("lane", scan.lane as i16)
        .bind("first", *places.start())
        .bind("last", *places.end())
        .bind("limit", scan.limit as i64);
    fetch(connection, query)
}

/// Returns, for each product and sequence, the product's next transaction that waits for its turn.
pub fn successors(
    connection: &mut Connection,
    predecessors: &[(Id, Sequence)],
) -> Result<Transactions> {
    let keys = Unnest::new(predecessors)
        .column(open::product_id, |(product, _)| product.as_str())
        .column(open::sequence, |(_, sequence)| *sequence);
    let sql = select_successors(&keys.aliased("previous"));
    fetch(connection, keys.statement(sql))
}

/// Like [`successors`], for those of these transactions that are open.
pub fn successors_of(connection: &mut Connection, sequences: &[Sequence]) -> Result<Transactions> {
    let sql = select_successors(&format!("({OPEN_AMONG} OFFSET 0) AS previous"));
    fetch(connection, statement(sql).bind("sequences", sequences))
}

const OPEN_AMONG: &str =
    "SELECT product_id, sequence FROM open_transactions WHERE sequence = ANY($sequences)";

/// Comparing and ordering by both columns leaves the planner only the index `open_behind`.
fn select_successors(previous: &str) -> String {
    with_requests(&format!(
        "SELECT t.* FROM {previous}, LATERAL (
             SELECT * FROM open_transactions
             WHERE NOT has_turn
               AND (product_id, sequence) > (previous.product_id, previous.sequence)
               AND product_id <= previous.product_id
             ORDER BY product_id, sequence LIMIT 1
         ) AS t"
    ))
}

/// Returns every open transaction of the given products.
pub fn open_of(connection: &mut Connection, products: &[Id]) -> Result<Transactions> {
    open_alongside(connection, &[], products)
}

/// Returns every open transaction of `products`, and of the products of those `sequences` that are
/// open.
pub fn open_alongside(
    connection: &mut Connection,
    sequences: &[Sequence],
    products: &[Id],
) -> Result<Transactions> {
    if sequences.is_empty() && products.is_empty() {
        return Ok(Pending::ready(Vec::new()));
    }
    let turn_holder = with_turn("product");
    // `OFFSET 0` makes the planner run the subquery once per product.
    let sql = with_requests(&format!(
        "SELECT t.* FROM (
             SELECT product_id FROM ({OPEN_AMONG}) AS open UNION SELECT unnest($products)
         ) AS products (product), LATERAL (
             ({turn_holder})
             UNION ALL
             SELECT * FROM open_transactions WHERE NOT has_turn AND product_id = product
             OFFSET 0
         ) AS t"
    ));
    let query = statement(sql).bind("sequences", sequences);
    fetch(connection, query.bind("products", texts(products)))
}

/// Returns, for each product, the transaction that has its turn, or else its newest transaction.
pub fn current_of(connection: &mut Connection, products: &[Id]) -> Result<Transactions> {
    let turn_holder = with_turn("product");
    let sql = with_requests(&format!(
        "SELECT t.* FROM unnest($products) AS product, LATERAL (
             SELECT * FROM transactions WHERE sequence = coalesce(
                 (SELECT sequence FROM ({turn_holder}) AS first),
                 (SELECT sequence FROM requests WHERE product_id BETWEEN product AND product
                  ORDER BY product_id DESC, sequence DESC LIMIT 1)
             ) LIMIT 1
         ) AS t"
    ));
    fetch(connection, statement(sql).bind("products", texts(products)))
}

/// Transactions that are closed or were never sent are left out.
pub fn send_times(
    connection: &mut Connection,
    sequences: &[Sequence],
) -> Result<Pending<HashMap<Sequence, SendTimes>>> {
    #[derive(Queryable, Selectable)]
    #[diesel(table_name = send_times)]
    struct Row {
        sequence: Sequence,
        sent_at: Option<Timestamp>,
        revision_sent_at: Option<Timestamp>,
        first_failed_at: Option<Timestamp>,
        updated_at: Timestamp,
    }

    let rows = send_times::table
        .filter(send_times::sequence.eq_any(sequences))
        .filter(send_times::last_sent.gt(0))
        .select(Row::as_select())
        .ask(connection)?;
    let decode = |row: Row| {
        // Storage format 1 kept no send times. A later time stands in for them, so a doubtful
        // response is ignored and not applied.
        let delivery = row.sent_at.unwrap_or(row.updated_at);
        let revision = row.revision_sent_at.unwrap_or(delivery);
        let times = SendTimes {
            delivery,
            revision,
            first_failed: row.first_failed_at,
        };
        Ok((row.sequence, times))
    };
    Ok(rows.decode_each(decode))
}

/// Returns the priority of each product's newest open transaction.
pub fn last_priorities(
    connection: &mut Connection,
    products: &[Id],
) -> Result<Pending<HashMap<Id, Priority>>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = open)]
    struct Row {
        product_id: String,
        priority: Priority,
    }

    let turn_holder = with_turn("product");
    let rows = statement(format!(
        "SELECT product AS product_id, coalesce((
             SELECT priority FROM open_transactions
             WHERE NOT has_turn AND product_id BETWEEN product AND product
             ORDER BY product_id DESC, sequence DESC LIMIT 1
         ), first.priority) AS priority
         FROM unnest($products) AS product, LATERAL ({turn_holder}) AS first"
    ))
    .bind("products", texts(products))
    .ask(connection)?;
    Ok(rows.decode_each(|row: Row| Ok((id(&row.product_id)?, row.priority))))
}

/// Looks at a batch's last `limit` requests below the sequence `before`, and returns the
/// transactions among them that have not ended.
pub fn batch_part(
    connection: &mut Connection,
    name: &Id,
    before: Sequence,
    limit: usize,
) -> Result<BatchPart> {
    #[derive(QueryableByName)]
    #[diesel(table_name = requests)]
    struct Row {
        sequence: Sequence,
    }

    let rows: Vec<Row> = statement(
        "SELECT sequence FROM requests
         WHERE batch >= $batch AND (batch, sequence) < ($batch, $before)
         ORDER BY batch DESC, sequence DESC LIMIT $limit",
    )
    .bind("batch", name.as_str())
    .bind("before", before)
    .bind("limit", limit as i64)
    .load(connection)?;
    let sequences: Vec<_> = rows.iter().map(|row| row.sequence).collect();
    let mut unfinished = load(connection, &sequences)?.wait(connection)?;
    unfinished.retain(|each| !each.state.is_final());
    Ok(BatchPart {
        unfinished,
        goes_on_before: sequences.get(limit - 1).copied(),
    })
}
