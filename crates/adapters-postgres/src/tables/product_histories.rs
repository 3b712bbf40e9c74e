//! Reads the few transactions of each product that its state follows from. The parent module
//! explains the `LATERAL` joins, and the row comparisons force the index `requests_by_product`.

use std::collections::{HashMap, HashSet};

use diesel::{
    prelude::*,
    sql_types::{Integer, Nullable, Text, Timestamptz, Uuid},
};
use domain::{Id, ProductHistory, ProductRequest, Sequence, State, TransactionId};
use jiff::Timestamp;

use super::{
    acknowledgements,
    rows::{failure, id, texts},
    transactions::with_turn,
};
use crate::{
    connection::Connection,
    error::Result,
    schema::{closed_transactions, retired_requests},
    sql_types::JsonText,
    statement::statement,
};

const COLUMNS: &str = "
    r.product_id, r.id, r.batch, r.created_at, r.machine_version, t.state, t.revision,
    t.may_have_been_applied, t.content_bytes, t.updated_at,
    CASE WHEN r.rejected THEN t.error - 'violations' END AS error";
const SUCCESS: &str = "('COMPLETED_SUCCESS', 'COMPLETED_SUCCESS_CORRECTED')";

#[derive(QueryableByName)]
#[diesel(table_name = closed_transactions)]
struct Row {
    #[diesel(sql_type = Text)]
    product_id: String,
    #[diesel(sql_type = Uuid)]
    id: uuid::Uuid,
    #[diesel(sql_type = Nullable<Text>)]
    batch: Option<String>,
    #[diesel(sql_type = Timestamptz)]
    created_at: Timestamp,
    #[diesel(sql_type = Integer)]
    machine_version: i32,
    state: State,
    revision: i32,
    may_have_been_applied: bool,
    content_bytes: i32,
    updated_at: Timestamp,
    error: Option<JsonText>,
}

pub fn load(connection: &mut Connection, products: &[Id]) -> Result<HashMap<Id, ProductHistory>> {
    let products = texts(products);
    let mut rows = settled(connection, &products)?;
    let unsettled = without(&products, rows.iter());
    rows.extend(since_last_success(connection, &unsettled)?);

    // A success since the upgrade is newer than whatever storage format 1 retired.
    let is_new_base = |row: &&Row| row.machine_version > 1 && row.is_base();
    let may_have_gaps = without(&products, rows.iter().filter(is_new_base));
    let mut found = retired_by_format_1(connection, &may_have_gaps)?;
    for row in rows {
        found.push(row.decode()?);
    }

    let rejected = found
        .iter()
        .filter(|(_, each)| each.state == State::FatalError);
    let rejected: Vec<_> = rejected.map(|(_, each)| each.id.sequence()).collect();
    let mut acknowledged = HashSet::new();
    if !rejected.is_empty() {
        acknowledged.extend(acknowledgements::among(connection, &rejected)?);
    }
    let mut by_product = HashMap::<Id, Vec<_>>::with_capacity(products.len());
    for (product, mut request) in found {
        request.is_acknowledged = acknowledged.contains(&request.id.sequence());
        by_product.entry(product).or_default().push(request);
    }
    let history =
        |(product, requests): (Id, _)| (product.clone(), ProductHistory::new(product, requests));
    Ok(by_product.into_iter().map(history).collect())
}

fn without<'a, 'r>(products: &[&'a str], rows: impl Iterator<Item = &'r Row>) -> Vec<&'a str> {
    let found: HashSet<_> = rows.map(|row| row.product_id.as_str()).collect();
    products
        .iter()
        .copied()
        .filter(|each| !found.contains(each))
        .collect()
}

/// Finds the products whose newest request has succeeded. They are nearly all, and need no more.
fn settled(connection: &mut Connection, products: &[&str]) -> Result<Vec<Row>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM unnest($products) AS product,
         LATERAL (SELECT * FROM requests WHERE product_id BETWEEN product AND product
                  ORDER BY product_id DESC, sequence DESC LIMIT 1) AS r,
         LATERAL (SELECT * FROM closed_transactions WHERE sequence = r.sequence LIMIT 1) AS t
         WHERE t.state IN {SUCCESS} AND NOT r.is_resend"
    );
    Ok(statement(sql).bind("products", products).load(connection)?)
}

/// Returns what [`ProductHistory`] asks for. Nothing behind the transaction that has the turn was
/// ever sent, so a long queue of versions is not read.
fn since_last_success(connection: &mut Connection, products: &[&str]) -> Result<Vec<Row>> {
    if products.is_empty() {
        return Ok(Vec::new());
    }
    let turn_holder = with_turn("product");
    let sql = format!(
        "SELECT {COLUMNS} FROM unnest($products) AS product,
         LATERAL (
             SELECT coalesce((SELECT sequence FROM ({turn_holder}) AS first), $max_sequence) AS turn
             OFFSET 0
         ) AS until, LATERAL (
             SELECT coalesce((
                 SELECT sequence FROM requests AS r
                 WHERE product_id >= product AND (product_id, sequence) <= (product, turn)
                   AND NOT (rejected OR is_resend)
                   AND (SELECT state FROM transactions WHERE sequence = r.sequence LIMIT 1)
                       IN {SUCCESS}
                 ORDER BY product_id DESC, sequence DESC LIMIT 1
             ), 0) AS base OFFSET 0
         ) AS since, LATERAL (
             (SELECT sequence FROM requests
              WHERE (product_id, sequence) >= (product, base) AND product_id <= product
                AND NOT (is_stale OR is_resend)
              ORDER BY product_id, sequence LIMIT 2)
             UNION
             (SELECT sequence FROM requests
              WHERE product_id BETWEEN product AND product AND NOT (is_stale OR is_resend)
              ORDER BY product_id DESC, sequence DESC LIMIT 1)
             UNION
             (SELECT sequence FROM open_transactions
              WHERE NOT has_turn AND product_id BETWEEN product AND product
              ORDER BY product_id, sequence LIMIT 1)
             UNION
             (SELECT sequence FROM requests AS r
              WHERE (product_id, sequence) > (product, base) AND product_id <= product
                AND (product_id, sequence) <= (product, turn) AND NOT (rejected OR is_stale)
                AND (is_resend OR sequence = turn OR (
                    SELECT may_have_been_applied FROM transactions
                    WHERE sequence = r.sequence LIMIT 1))
              ORDER BY product_id, sequence OFFSET 0)
         ) AS found,
         LATERAL (SELECT * FROM requests WHERE sequence = found.sequence LIMIT 1) AS r,
         LATERAL (SELECT * FROM transactions WHERE sequence = found.sequence LIMIT 1) AS t"
    );
    let query = statement(sql).bind("products", products);
    Ok(query.bind("max_sequence", Sequence::MAX).load(connection)?)
}

/// Returns each product's newest valid and newest rejected request that storage format 1 retired.
fn retired_by_format_1(
    connection: &mut Connection,
    products: &[&str],
) -> Result<Vec<(Id, ProductRequest)>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = retired_requests)]
    struct Retired {
        product_id: String,
        id: uuid::Uuid,
        rejected: bool,
        #[diesel(sql_type = Timestamptz)]
        written_at: Timestamp,
    }
    if products.is_empty() {
        return Ok(Vec::new());
    }
    let rows: Vec<Retired> = statement(
        "SELECT newest.* FROM unnest($products) AS product, unnest('{t,f}'::boolean[]) AS kind,
         LATERAL (
             SELECT product_id, id, rejected, written_at FROM retired_requests
             WHERE product_id = product AND is_outdated = false AND rejected = kind
             ORDER BY substr(uuid_send(id), 9) DESC LIMIT 1
         ) AS newest",
    )
    .bind("products", products)
    .load(connection)?;
    let decode = |row: Retired| {
        let request = ProductRequest::removed(TransactionId(row.id), row.rejected, row.written_at);
        Ok((id(&row.product_id)?, request))
    };
    rows.into_iter().map(decode).collect()
}

/// Returns the first product ids after `after`, of both the stored and the retired requests.
pub fn product_ids(connection: &mut Connection, after: &str, limit: usize) -> Result<Vec<Id>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = retired_requests)]
    struct Found {
        product_id: String,
    }
    let first = |table| {
        format!(
            "(SELECT DISTINCT product_id FROM {table} WHERE product_id > $after ORDER BY 1 LIMIT $limit)"
        )
    };
    let sql = format!(
        "{} UNION {} ORDER BY 1 LIMIT $limit",
        first("requests"),
        first("retired_requests")
    );
    let rows: Vec<Found> = statement(sql)
        .bind("after", after)
        .bind("limit", limit as i64)
        .load(connection)?;
    rows.iter().map(|row| id(&row.product_id)).collect()
}

impl Row {
    fn is_base(&self) -> bool {
        self.state.is_success() && !TransactionId(self.id).is_resend()
    }

    fn decode(self) -> Result<(Id, ProductRequest)> {
        let request = ProductRequest {
            id: TransactionId(self.id),
            batch: self.batch.as_deref().map(id).transpose()?,
            state: self.state,
            revision: self.revision.cast_unsigned(),
            may_have_been_applied: self.may_have_been_applied,
            content_bytes: self.content_bytes as usize,
            created_at: self.created_at,
            updated_at: self.updated_at,
            rejection: failure(self.error)?,
            is_acknowledged: false,
            is_stored: true,
        };
        Ok((id(&self.product_id)?, request))
    }
}
