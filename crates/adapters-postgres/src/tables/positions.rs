//! Finds where on the request topic each product's latest accepted requests were.

use diesel::{prelude::*, sql_types::Timestamptz};
use domain::{Accepted, Id, Position};
use jiff::Timestamp;

use super::rows::{id, texts};
use crate::{
    connection::Connection, error::Result, schema::retired_requests, statement::statement,
};

/// For each product and partition, this query finds the request with the highest offset and the
/// request with the latest time. `OFFSET 0` makes the planner run the subquery once per product.
const LATEST: &str = "
    SELECT product AS product_id, ranked.* FROM unnest($products) AS product, LATERAL (
        SELECT *, row_number() OVER (by_partition ORDER BY source_offset DESC) AS by_offset,
                  row_number() OVER (by_partition ORDER BY written_at DESC) AS by_time
        FROM (
            SELECT source_partition, source_offset, coalesce(written_at, created_at) AS written_at
            FROM requests WHERE product_id = product AND NOT (rejected OR is_stale OR is_resend)
            UNION ALL
            SELECT source_partition, source_offset, written_at
            FROM retired_requests
            WHERE product_id = product AND NOT rejected AND written_at IS NOT NULL
        ) AS accepted WINDOW by_partition AS (PARTITION BY source_partition) OFFSET 0
    ) AS ranked WHERE by_offset = 1 OR by_time = 1";

#[derive(QueryableByName)]
#[diesel(table_name = retired_requests)]
struct Row {
    product_id: String,
    source_partition: Option<i32>,
    source_offset: Option<i64>,
    #[diesel(sql_type = Timestamptz)]
    written_at: Timestamp,
}

pub fn latest_accepted(
    connection: &mut Connection,
    products: &[Id],
) -> Result<Vec<(Id, Accepted)>> {
    let rows = statement(LATEST)
        .bind("products", texts(products))
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

/// A request that storage format 1 stored has no partition and no offset.
pub fn accepted(partition: Option<i32>, offset: Option<i64>, written_at: Timestamp) -> Accepted {
    match partition.zip(offset) {
        Some((partition, offset)) => Accepted::From(Position {
            partition,
            offset,
            written_at,
        }),
        None => Accepted::Before(written_at),
    }
}

impl Row {
    fn decode(self) -> Result<(Id, Accepted)> {
        let accepted = accepted(self.source_partition, self.source_offset, self.written_at);
        Ok((id(&self.product_id)?, accepted))
    }
}
