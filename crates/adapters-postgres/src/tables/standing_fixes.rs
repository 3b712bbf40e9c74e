//! Each standing fix's author, end and counts. Its rules are in `fix_rules`.

use std::collections::BTreeMap;

use application::ports::Page;
use diesel::prelude::*;
use domain::{FixId, StandingFix};

use crate::{
    connection::Connection, error::Result, schema::standing_fixes as fixes, sql_types::JsonText,
    unnest::Unnest,
};

pub fn write(connection: &mut Connection, changed: &BTreeMap<FixId, StandingFix>) -> Result<()> {
    let on_conflict = "ON CONFLICT (id) DO UPDATE SET
        ends_at = excluded.ends_at, is_proven = excluded.is_proven, state = excluded.state";
    let rows: Vec<_> = changed.values().collect();
    Unnest::new(&rows)
        .column(fixes::id, |fix| fix.id)
        .column(fixes::ends_at, |fix| fix.ends_at())
        .column(fixes::is_proven, |fix| fix.is_proven)
        .column(fixes::state, JsonText::of)
        .insert(connection, "standing_fixes", on_conflict)?;
    Ok(())
}

pub fn load(connection: &mut Connection, ids: &[FixId]) -> Result<Vec<StandingFix>> {
    let query = fixes::table
        .filter(fixes::id.eq_any(ids))
        .select(fixes::state);
    query
        .load(connection)?
        .iter()
        .map(JsonText::parse)
        .collect()
}

pub fn page(connection: &mut Connection, page: Page) -> Result<Vec<StandingFix>> {
    let query = fixes::table
        .filter(fixes::is_proven)
        .filter(fixes::id.lt(page.after.unwrap_or(i64::MAX)))
        .order(fixes::id.desc())
        .limit(page.limit as i64)
        .select(fixes::state);
    query
        .load(connection)?
        .iter()
        .map(JsonText::parse)
        .collect()
}
