//! The transactions that each repair selected, and what became of each of them.

use application::ports::{ItemRecord, Page};
use diesel::prelude::*;
use domain::{Item, ItemReason, ItemState, RepairId, Sequence, TransactionId};

use super::rows::{id, number_after};
use crate::{
    connection::Connection,
    error::{Result, unreadable},
    schema::{repair_items as items, requests},
    statement::statement,
    unnest::Unnest,
};

#[derive(Queryable, Selectable, QueryableByName)]
#[diesel(table_name = items)]
struct Row {
    repair: RepairId,
    number: i32,
    sequence: Sequence,
    transitions: i32,
    state: String,
    code: Option<String>,
    message: Option<String>,
}

/// Numbers the items from 1, in the order given.
pub fn insert(
    connection: &mut Connection,
    repair: RepairId,
    selected: &[(Sequence, u32)],
) -> Result<()> {
    Unnest::new(selected)
        .constant(items::repair, repair)
        .column_from(items::number, 1..=selected.len() as i32)
        .column(items::sequence, |(sequence, _)| *sequence)
        .column(items::transitions, |(_, count)| count.cast_signed())
        .constant(items::state, ItemState::Untouched.name())
        .insert(connection, "repair_items", "")?;
    Ok(())
}

/// Every item has a row already. The statement is an upsert all the same, because an upsert has no
/// join for the planner to get wrong.
pub fn update(connection: &mut Connection, changed: &[Item]) -> Result<()> {
    let on_conflict = "ON CONFLICT (repair, number) DO UPDATE SET
        state = excluded.state, code = excluded.code, message = excluded.message,
        sequence = excluded.sequence";
    Unnest::new(changed)
        .column(items::repair, |item| item.repair)
        .column(items::number, |item| item.number.cast_signed())
        .column(items::sequence, |item| item.sequence)
        .column(items::transitions, |item| item.transitions.cast_signed())
        .column(items::state, |item| item.state.name())
        .column(items::code, |item| {
            item.why.as_ref().map(|why| why.code.as_str())
        })
        .column(items::message, |item| {
            item.why.as_ref().map(|why| why.message.as_str())
        })
        .insert(connection, "repair_items", on_conflict)?;
    Ok(())
}

pub fn load(
    connection: &mut Connection,
    repair: RepairId,
    first: u32,
    count: u32,
) -> Result<Vec<Item>> {
    let rows = items::table
        .filter(items::repair.eq(repair))
        .filter(items::number.ge(first.cast_signed()))
        .order(items::number)
        .limit(count.into())
        .select(Row::as_select())
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

/// The state is written into the SQL, because a prepared statement can use the partial index
/// `repair_items_applied` only with a literal.
pub fn applied(connection: &mut Connection, sequences: &[Sequence]) -> Result<Vec<Item>> {
    let rows = statement(
        "SELECT * FROM repair_items WHERE state = 'APPLIED' AND sequence = ANY($sequences)
         ORDER BY sequence",
    )
    .bind("sequences", sequences)
    .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

pub fn page(
    connection: &mut Connection,
    repair: RepairId,
    state: Option<ItemState>,
    page: Page,
) -> Result<Vec<ItemRecord>> {
    let mut query = items::table
        .left_join(requests::table)
        .filter(items::repair.eq(repair))
        .filter(items::number.gt(number_after(page)))
        .order(items::number)
        .limit(page.limit as i64)
        .select((
            Row::as_select(),
            (requests::id, requests::product_id).nullable(),
            (items::transaction_id, items::product_id),
        ))
        .into_boxed();
    if let Some(state) = state {
        query = query.filter(items::state.eq(state.name()));
    }
    type Stored = Option<(uuid::Uuid, String)>;
    type Noted = (Option<uuid::Uuid>, Option<String>);
    let decode = |(row, stored, noted): (Row, Stored, Noted)| {
        // Only a resend can select a request that is not stored, and it notes the ids in its item.
        let ids = stored.or(noted.0.zip(noted.1));
        let (transaction, product_id) = ids.ok_or_else(|| unreadable("an item has no request"))?;
        Ok(ItemRecord {
            item: row.decode()?,
            transaction: TransactionId(transaction),
            product_id: id(&product_id)?,
        })
    };
    query.load(connection)?.into_iter().map(decode).collect()
}

impl Row {
    fn decode(self) -> Result<Item> {
        Ok(Item {
            repair: self.repair,
            number: self.number.cast_unsigned(),
            sequence: self.sequence,
            transitions: self.transitions.cast_unsigned(),
            state: ItemState::named(&self.state)
                .ok_or_else(|| unreadable(format!("no item is {:?}", self.state)))?,
            why: self
                .code
                .zip(self.message)
                .map(|(code, message)| ItemReason { code, message }),
        })
    }
}
