//! The rows of the product index, its state and its lock.

use std::collections::HashSet;

use application::ports::{IndexState, ListedProduct};
use diesel::prelude::*;
use domain::{Behind, BehindCause, Id, Product, ProductVersion, TransactionId};
use jiff::Timestamp;

use super::rows::{id, texts};
use crate::{
    connection::Connection,
    error::{Result, unreadable},
    schema::{product_index, products},
    sql_types::{JsonText, to_json},
    statement::statement,
    unnest::Unnest,
};

#[derive(Queryable, Selectable, QueryableByName)]
#[diesel(table_name = products)]
pub struct Row {
    product_id: String,
    position: i64,
    wanted: uuid::Uuid,
    wanted_revision: i32,
    wanted_at: Option<Timestamp>,
    confirmed: Option<uuid::Uuid>,
    confirmed_revision: Option<i32>,
    confirmed_at: Option<Timestamp>,
    cause: Option<String>,
    behind_since: Option<Timestamp>,
    may_differ: bool,
    has_open: bool,
    batch: Option<String>,
    rejection: Option<JsonText>,
    fields: String,
    search_text: String,
}

pub fn lock(connection: &mut Connection) -> Result<()> {
    statement("SELECT pg_advisory_xact_lock('products'::regclass::oid::bigint)")
        .execute(connection)?;
    Ok(())
}

pub fn state(connection: &mut Connection) -> Result<IndexState> {
    let query = product_index::table.select(product_index::state);
    query.get_result::<JsonText>(connection)?.parse()
}

pub fn set_state(connection: &mut Connection, state: &IndexState) -> Result<()> {
    diesel::update(product_index::table)
        .set(product_index::state.eq(JsonText::of(state)))
        .execute(connection)?;
    Ok(())
}

pub fn load(connection: &mut Connection, ids: &[Id]) -> Result<Vec<ListedProduct>> {
    let rows = products::table
        .filter(products::product_id.eq_any(texts(ids)))
        .select(Row::as_select())
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

/// `listed` are the products that have a row already. The others get a plain insert, which saves a
/// search of the index and a WAL record.
pub fn write(
    connection: &mut Connection,
    rows: &[ListedProduct],
    listed: &HashSet<Id>,
) -> Result<()> {
    let (old, new): (Vec<_>, Vec<_>) = rows.iter().partition(|r| listed.contains(&r.product.id));
    let old = columns(&old);
    let on_conflict = format!(
        "ON CONFLICT (product_id) DO UPDATE SET {}",
        old.assignments_from("excluded")
    );
    old.insert(connection, "products", &on_conflict)?;
    columns(&new).insert(connection, "products", "")
}

fn columns<'a>(rows: &'a [&'a ListedProduct]) -> Unnest<'a, &'a ListedProduct> {
    let confirmed = |row: &ListedProduct| row.product.confirmed;
    Unnest::new(rows)
        .column(products::product_id, |r| r.product.id.as_str())
        .column(products::position, |r| r.position())
        .column(products::wanted_sequence, |r| {
            r.product.wanted.id.sequence()
        })
        .column(products::wanted, |r| r.product.wanted.id.0)
        .column(products::wanted_revision, |r| {
            r.product.wanted.revision.cast_signed()
        })
        .column(products::wanted_at, |r| r.product.wanted.at)
        .column(products::confirmed, |r| confirmed(r).map(|it| it.id.0))
        .column(products::confirmed_revision, |r| {
            confirmed(r).map(|it| it.revision.cast_signed())
        })
        .column(products::confirmed_at, |r| confirmed(r)?.at)
        .column(products::cause, |r| {
            r.product.cause().map(BehindCause::name)
        })
        .column(products::behind_since, |r| {
            r.product.behind.map(|it| it.since)
        })
        .column(products::may_differ, |r| r.product.may_differ)
        .column(products::has_open, |r| r.product.has_open)
        .column(products::resend_obstacle, |r| {
            r.product.to_resend().err().map(|it| it.name())
        })
        .column(products::batch, |r| {
            r.product.batch.as_ref().map(Id::as_str)
        })
        .column(products::rejection, |r| {
            r.product.rejection.as_ref().map(JsonText::of)
        })
        .column(products::fields, |r| to_json(&r.fields))
        .column(products::search_text, |r| r.search_text.as_str())
}

pub fn cause(name: &str) -> Result<BehindCause> {
    BehindCause::named(name).ok_or_else(|| unreadable(format!("{name:?} is not a product's cause")))
}

impl Row {
    pub fn decode(self) -> Result<ListedProduct> {
        let version = |id, revision: i32, at| ProductVersion {
            id: TransactionId(id),
            revision: revision.cast_unsigned(),
            at,
        };
        let cause = self.cause.as_deref().map(cause).transpose()?;
        let confirmed = self.confirmed.zip(self.confirmed_revision);
        let product = Product {
            id: id(&self.product_id)?,
            wanted: version(self.wanted, self.wanted_revision, self.wanted_at),
            confirmed: confirmed.map(|(id, revision)| version(id, revision, self.confirmed_at)),
            behind: cause.zip(self.behind_since).map(|(cause, since)| Behind {
                cause,
                first: self.position,
                since,
            }),
            may_differ: self.may_differ,
            has_open: self.has_open,
            batch: self.batch.as_deref().map(id).transpose()?,
            rejection: self.rejection.map(|text| text.parse()).transpose()?,
        };
        Ok(ListedProduct {
            product,
            fields: serde_json::from_str(&self.fields).map_err(unreadable)?,
            search_text: self.search_text,
        })
    }
}
