//! Lists, counts and selects from the product index.

use application::ports::{ListedProduct, Page, ProductFilter, RejectionGroup};
use diesel::{
    prelude::*,
    sql_types::{BigInt, Jsonb, Nullable, Text, Timestamptz, Uuid},
};
use domain::{BehindCause, Obstacle, RepairId, TransactionId};
use jiff::Timestamp;

use super::{
    products::{self, Row},
    rows::texts,
};
use crate::{
    connection::Connection,
    error::{Result, unreadable},
    sql_types::JsonText,
    statement::{Statement, statement},
};

/// A filter that no index serves is first tried on this many rows, in the list's order.
const ROWS_TO_WALK: usize = 20_000;
/// How many items one statement adds to a resend.
const ITEMS_AT_ONCE: usize = 20_000;
const IS_NEW_REJECTION: &str =
    "cause = 'REJECTED' AND NOT (rejection -> 'isAcknowledged')::boolean";

/// A filter's `AND` clauses, and their parameters.
#[derive(Default)]
struct Conditions<'a> {
    indexed: String,
    unindexed: String,
    parameters: Statement<'a>,
}

/// Walking the list's order finds a page of common matches at once, but is the slowest way to find
/// rare ones, and the planner cannot tell them apart. So the walk is short, and a scan follows.
pub fn list(
    connection: &mut Connection,
    filter: &ProductFilter,
    page: Page,
) -> Result<Vec<ListedProduct>> {
    let Conditions {
        indexed, unindexed, ..
    } = conditions(filter);
    let mut run = |sql: String| -> Result<Vec<Row>> {
        let query = conditions(filter).parameters.with_sql(sql);
        let query = query.bind("after", page.after.unwrap_or(0));
        Ok(query.bind("limit", page.limit as i64).load(connection)?)
    };
    let in_order = format!(
        r#"SELECT * FROM products WHERE "position" > $after {indexed} ORDER BY "position""#
    );
    let mut rows = match unindexed.is_empty() {
        true => run(format!("{in_order} LIMIT $limit"))?,
        false => run(format!(
            r#"SELECT * FROM ({in_order} LIMIT {ROWS_TO_WALK}) AS first WHERE true {unindexed}
               ORDER BY "position" LIMIT $limit"#
        ))?,
    };
    if rows.len() < page.limit && !unindexed.is_empty() {
        rows = run(format!(
            r#"SELECT * FROM products WHERE "position" + 0 > $after {indexed} {unindexed}
               ORDER BY "position" + 0 LIMIT $limit"#
        ))?;
    }
    rows.into_iter().map(Row::decode).collect()
}

pub fn count_resendable(
    connection: &mut Connection,
    filter: &ProductFilter,
) -> Result<Vec<(Option<Obstacle>, u64)>> {
    #[derive(QueryableByName)]
    struct Count {
        #[diesel(sql_type = Nullable<Text>)]
        resend_obstacle: Option<String>,
        #[diesel(sql_type = BigInt)]
        count: i64,
    }
    let Conditions {
        indexed,
        unindexed,
        parameters,
    } = conditions(filter);
    let sql = format!(
        "SELECT resend_obstacle, count(*) FROM products WHERE true {indexed} {unindexed} GROUP BY 1"
    );
    let rows: Vec<Count> = parameters.with_sql(sql).load(connection)?;
    let named = |name: String| {
        Obstacle::named(&name).ok_or_else(|| unreadable(format!("{name:?} is no obstacle")))
    };
    let decode = |row: Count| {
        Ok((
            row.resend_obstacle.map(named).transpose()?,
            row.count.cast_unsigned(),
        ))
    };
    rows.into_iter().map(decode).collect()
}

/// How far a resend's selection has come.
#[derive(Default, QueryableByName)]
pub struct Selected {
    #[diesel(sql_type = BigInt)]
    pub count: i64,
    /// The last product's id, or `None` once there are no more.
    #[diesel(sql_type = Nullable<Text>)]
    pub last: Option<String>,
}

/// Adds the next products that match to a repair's items.
pub fn select_items(
    connection: &mut Connection,
    repair: RepairId,
    filter: &ProductFilter,
    before: &Selected,
) -> Result<Selected> {
    let Conditions {
        indexed,
        unindexed,
        parameters,
    } = conditions(filter);
    let query = parameters.with_sql(format!(
        "WITH part AS (
             SELECT product_id, wanted, wanted_sequence FROM products
             WHERE product_id > $after {indexed} {unindexed}
             ORDER BY product_id LIMIT {ITEMS_AT_ONCE}
         ), added AS (
             INSERT INTO repair_items
                 (repair, number, sequence, transitions, state, transaction_id, product_id)
             SELECT $repair, $count + row_number() OVER (ORDER BY product_id), wanted_sequence, 0,
                    'UNTOUCHED', wanted, product_id
             FROM part
         )
         SELECT $count + count(*) AS count,
                CASE count(*) WHEN {ITEMS_AT_ONCE} THEN max(product_id) END AS last
         FROM part"
    ));
    Ok(query
        .bind("repair", repair)
        .bind("count", before.count)
        .bind("after", before.last.as_deref().unwrap_or_default())
        .get_result(connection)?)
}

pub fn longest_behind(connection: &mut Connection) -> Result<Vec<(BehindCause, Timestamp)>> {
    #[derive(QueryableByName)]
    struct First {
        #[diesel(sql_type = Text)]
        cause: String,
        #[diesel(sql_type = Timestamptz)]
        behind_since: Timestamp,
    }
    let causes: Vec<_> = BehindCause::ALL.iter().map(|each| each.name()).collect();
    // Ordering by both columns leaves the planner only the index `products_by_cause`.
    let rows: Vec<First> = statement(format!(
        r#"SELECT first.* FROM unnest($causes) AS name, LATERAL (
               SELECT cause, behind_since FROM products
               WHERE cause BETWEEN name AND name AND (rejection IS NULL OR {IS_NEW_REJECTION})
               ORDER BY cause, "position" LIMIT 1
           ) AS first"#
    ))
    .bind("causes", causes)
    .load(connection)?;
    rows.iter()
        .map(|row| Ok((products::cause(&row.cause)?, row.behind_since)))
        .collect()
}

pub fn rejection_groups(connection: &mut Connection, page: Page) -> Result<Vec<RejectionGroup>> {
    #[derive(QueryableByName)]
    struct Group {
        #[diesel(sql_type = Jsonb)]
        rejection: JsonText,
        #[diesel(sql_type = BigInt)]
        count: i64,
        #[diesel(sql_type = Timestamptz)]
        since: Timestamp,
        #[diesel(sql_type = Timestamptz)]
        latest_at: Timestamp,
        #[diesel(sql_type = Uuid)]
        example: uuid::Uuid,
    }
    let rows: Vec<Group> = statement(format!(
        "SELECT rejection, count(*), min(coalesce(wanted_at, behind_since)) AS since,
                max(coalesce(wanted_at, behind_since)) AS latest_at,
                (array_agg(wanted ORDER BY wanted_sequence DESC))[1] AS example
         FROM products WHERE {IS_NEW_REJECTION}
         GROUP BY 1 ORDER BY 2 DESC, 1 OFFSET $offset LIMIT $limit"
    ))
    .bind("offset", page.after.unwrap_or(0))
    .bind("limit", page.limit as i64)
    .load(connection)?;
    let decode = |row: Group| {
        Ok(RejectionGroup {
            rejection: row.rejection.parse()?,
            count: row.count.cast_unsigned(),
            since: row.since,
            latest_at: row.latest_at,
            example: TransactionId(row.example),
        })
    };
    rows.into_iter().map(decode).collect()
}

fn conditions(filter: &ProductFilter) -> Conditions<'_> {
    let Conditions {
        mut indexed,
        mut unindexed,
        mut parameters,
    } = Conditions::default();
    if let Some(ids) = &filter.ids {
        indexed += " AND product_id = ANY($ids)";
        parameters = parameters.bind("ids", texts(ids));
    }
    if let Some(in_sync) = filter.in_sync {
        let comparison = if in_sync { ">=" } else { "<" };
        indexed += &format!(r#" AND "position" {comparison} {}"#, ListedProduct::IN_SYNC);
    }
    if let Some(cause) = filter.cause {
        indexed += &format!(" AND cause = '{cause}'");
    }
    if let Some(batch) = &filter.batch {
        indexed += " AND batch = $batch";
        parameters = parameters.bind("batch", batch.as_str());
    }
    let is_acknowledged = filter
        .is_acknowledged
        .map(|it| if it { "true" } else { "false" });
    for (member, value) in [
        ("code", filter.error_code.as_deref()),
        ("field", filter.error_field.as_deref()),
        ("rule", filter.rule.as_deref()),
        ("isAcknowledged", is_acknowledged),
    ] {
        if let Some(value) = value {
            indexed += &format!(" AND cause = 'REJECTED' AND rejection ->> '{member}' = ${member}");
            parameters = parameters.bind(member, value);
        }
    }
    if let Some(may_differ) = filter.may_differ {
        unindexed += &format!(" AND may_differ = {may_differ}");
    }
    if let Some(from) = filter.confirmed_from {
        unindexed += " AND confirmed_at >= $confirmed_from";
        parameters = parameters.bind("confirmed_from", from);
    }
    if let Some(to) = filter.confirmed_to {
        unindexed += " AND confirmed_at < $confirmed_to";
        parameters = parameters.bind("confirmed_to", to);
    }
    if let Some(text) = &filter.text {
        unindexed += " AND search_text LIKE $pattern";
        let literal = text
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_");
        parameters = parameters.bind_as::<Text, _>("pattern", format!("%{literal}%"));
    }
    Conditions {
        indexed,
        unindexed,
        parameters,
    }
}
