//! The audit log of operators' actions, both accepted and refused.

use application::{
    AuditEntry,
    ports::{AuditFilter, Audited, Page},
};
use diesel::{dsl, prelude::*};
use jiff::Timestamp;

use crate::{connection::Connection, error::Result, schema::audit};

#[derive(Queryable, Selectable, Insertable)]
#[diesel(table_name = audit, treat_none_as_default_value = false)]
struct Row {
    actor: String,
    action: String,
    target: Option<String>,
    reason: Option<String>,
    refusal: Option<String>,
    detail: Option<String>,
}

/// If `at` is `None`, the entry gets the database's current time.
pub fn insert(
    connection: &mut Connection,
    entry: &AuditEntry,
    at: Option<Timestamp>,
) -> Result<()> {
    let row = Row::encode(entry);
    let insert = diesel::insert_into(audit::table);
    match at {
        Some(at) => insert.values((row, audit::at.eq(at))).execute(connection),
        None => insert
            .values((row, audit::at.eq(dsl::now)))
            .execute(connection),
    }?;
    Ok(())
}

pub fn page(connection: &mut Connection, filter: &AuditFilter, page: Page) -> Result<Vec<Audited>> {
    let mut query = audit::table
        .filter(audit::id.lt(page.after.unwrap_or(i64::MAX)))
        .order(audit::id.desc())
        .limit(page.limit as i64)
        .select((audit::id, audit::at, Row::as_select()))
        .into_boxed();
    if let Some(actor) = &filter.actor {
        query = query.filter(audit::actor.eq(actor));
    }
    if let Some(action) = filter.action {
        query = query.filter(audit::action.eq(action.name()));
    }
    if let Some(target) = &filter.target {
        query = query.filter(audit::target.eq(target));
    }
    if let Some(is_accepted) = filter.is_accepted {
        query = query.filter(audit::refusal.is_null().eq(is_accepted));
    }
    if let Some(from) = filter.from {
        query = query.filter(audit::at.ge(from));
    }
    if let Some(to) = filter.to {
        query = query.filter(audit::at.lt(to));
    }
    let rows: Vec<(i64, Timestamp, Row)> = query.load(connection)?;
    let decode = |(id, at, row): (_, _, Row)| Audited {
        id,
        at,
        entry: row.decode(),
    };
    Ok(rows.into_iter().map(decode).collect())
}

/// Looks at the `limit` oldest entries, and deletes those that were made before `before`.
pub fn delete_oldest(
    connection: &mut Connection,
    before: Timestamp,
    limit: usize,
) -> Result<usize> {
    let oldest: Vec<i64> = audit::table
        .order(audit::id)
        .limit(limit as i64)
        .select(audit::id)
        .load(connection)?;
    let expired = audit::table
        .filter(audit::id.eq_any(oldest))
        .filter(audit::at.lt(before));
    Ok(diesel::delete(expired).execute(connection)?)
}

impl Row {
    fn encode(entry: &AuditEntry) -> Self {
        Self {
            actor: entry.actor.clone(),
            action: entry.action.clone(),
            target: entry.target.clone(),
            reason: entry.reason.clone(),
            refusal: entry.refusal.clone(),
            detail: entry.detail.clone(),
        }
    }

    fn decode(self) -> AuditEntry {
        AuditEntry {
            actor: self.actor,
            action: self.action,
            target: self.target,
            reason: self.reason,
            refusal: self.refusal,
            detail: self.detail,
        }
    }
}
