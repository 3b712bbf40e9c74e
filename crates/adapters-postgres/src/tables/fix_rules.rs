//! What each standing fix does to each of its products.

use std::collections::BTreeMap;

use application::ports::{Page, RuleFilter, RuleKey};
use diesel::prelude::*;
use domain::{FixId, FixRule, Id, Patch, Sequence};
use jiff::Timestamp;

use super::rows::{id, texts};
use crate::{
    connection::{Connection, Pending, Pipelined},
    error::{Result, unreadable},
    schema::{fix_rules as rules, standing_fixes as fixes},
    statement::statement,
    unnest::Unnest,
};

/// No product has this id.
const ALL_PRODUCTS: &str = "";

#[derive(Queryable, Selectable, QueryableByName)]
#[diesel(table_name = rules)]
struct Row {
    position: i64,
    fix: FixId,
    sequence: Sequence,
    hits: i64,
    last_hit_at: Option<Timestamp>,
    is_proven: bool,
    is_failing: bool,
    product_id: String,
    patch: String,
}

pub fn write(
    connection: &mut Connection,
    changed: &BTreeMap<RuleKey, Option<FixRule>>,
) -> Result<()> {
    let on_conflict = "ON CONFLICT (product_id, fix, sequence) DO UPDATE SET
        hits = excluded.hits, last_hit_at = excluded.last_hit_at, patch = excluded.patch,
        is_proven = excluded.is_proven, is_failing = excluded.is_failing";
    let kept: Vec<_> = changed.values().flatten().collect();
    Unnest::new(&kept)
        .column(rules::product_id, |rule| key(&rule.product))
        .column(rules::fix, |rule| rule.fix)
        .column(rules::sequence, |rule| rule.sequence)
        .column(rules::hits, |rule| rule.hits.cast_signed())
        .column(rules::last_hit_at, |rule| rule.last_hit_at)
        .column(rules::is_proven, |rule| rule.is_proven)
        .column(rules::is_failing, |rule| rule.is_failing)
        .column(rules::patch, |rule| rule.patch.to_text())
        .insert(connection, "fix_rules", on_conflict)?;

    let removed: Vec<_> = changed
        .iter()
        .filter(|each| each.1.is_none())
        .map(|each| each.0)
        .collect();
    if !removed.is_empty() {
        let keys = Unnest::new(&removed)
            .column(rules::product_id, |(product, ..)| key(product))
            .column(rules::fix, |(_, fix, _)| *fix)
            .column(rules::sequence, |(.., sequence)| *sequence);
        let sql = format!(
            "DELETE FROM fix_rules AS r USING {}
             WHERE r.product_id BETWEEN gone.product_id AND gone.product_id
               AND r.fix BETWEEN gone.fix AND gone.fix
               AND r.sequence BETWEEN gone.sequence AND gone.sequence",
            keys.aliased("gone")
        );
        keys.statement(sql).send(connection)?;
    }
    Ok(())
}

/// The subquery leaves the planner no join to get wrong.
pub fn in_force(
    connection: &mut Connection,
    products: &[Id],
    now: Timestamp,
) -> Result<Pending<Vec<FixRule>>> {
    let mut keys = texts(products);
    keys.push(ALL_PRODUCTS);
    let rows = statement(
        "SELECT * FROM fix_rules WHERE product_id = ANY($products)
           AND (SELECT ends_at IS NULL OR ends_at > $now FROM standing_fixes WHERE id = fix)",
    )
    .bind("products", keys)
    .bind("now", now)
    .ask(connection)?;
    Ok(rows.decode_each(Row::decode))
}

pub fn page(
    connection: &mut Connection,
    filter: &RuleFilter,
    page: Page,
    now: Timestamp,
) -> Result<Vec<(i64, FixRule)>> {
    let mut query = rules::table
        .filter(rules::is_proven)
        .filter(rules::position.gt(page.after.unwrap_or(0)))
        .order(rules::position)
        .limit(page.limit as i64)
        .select(Row::as_select())
        .into_boxed();
    let in_force = fixes::table.filter(fixes::ends_at.is_null().or(fixes::ends_at.gt(now)));
    query = match filter.fix {
        Some(fix) => query.filter(rules::fix.eq(fix)),
        None => query.filter(rules::fix.eq_any(in_force.select(fixes::id))),
    };
    if let Some(product) = &filter.product {
        query = query.filter(rules::product_id.eq_any([product.as_str(), ALL_PRODUCTS]));
    }
    if let Some(is_failing) = filter.is_failing {
        query = query.filter(rules::is_failing.eq(is_failing));
    }
    let rows = query.load(connection)?.into_iter();
    rows.map(|row| Ok((row.position, row.decode()?))).collect()
}

/// Deletes up to `limit` rules of the fixes that ended before `before`. The fixes themselves stay,
/// because histories name them.
pub fn delete_ended(connection: &mut Connection, before: Timestamp, limit: usize) -> Result<usize> {
    let ended = fixes::table
        .filter(fixes::ends_at.lt(before))
        .select(fixes::id);
    let positions: Vec<i64> = rules::table
        .filter(rules::fix.eq_any(ended))
        .limit(limit as i64)
        .select(rules::position)
        .load(connection)?;
    Ok(
        diesel::delete(rules::table.filter(rules::position.eq_any(positions)))
            .execute(connection)?,
    )
}

fn key(product: &Option<Id>) -> &str {
    product.as_ref().map_or(ALL_PRODUCTS, Id::as_str)
}

impl Row {
    fn decode(self) -> Result<FixRule> {
        let product = Some(&*self.product_id).filter(|text| *text != ALL_PRODUCTS);
        Ok(FixRule {
            fix: self.fix,
            product: product.map(id).transpose()?,
            sequence: self.sequence,
            patch: Patch::parse(&self.patch).map_err(unreadable)?,
            is_proven: self.is_proven,
            is_failing: self.is_failing,
            hits: self.hits.cast_unsigned(),
            last_hit_at: self.last_hit_at,
        })
    }
}
