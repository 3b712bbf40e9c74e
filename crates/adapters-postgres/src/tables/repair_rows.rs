//! The rows of a repair's spreadsheet, or the quarantined records that it selected.

use application::ports::{Page, RepairRow, RowRefusal};
use diesel::prelude::*;
use domain::RepairId;

use super::rows::number_after;
use crate::{connection::Connection, error::Result, schema::repair_rows as rows, unnest::Unnest};

#[derive(Queryable, Selectable)]
#[diesel(table_name = rows)]
struct Row {
    line: i32,
    item: Option<i32>,
    product_id: Option<String>,
    patch: Option<String>,
    record: Option<i64>,
    code: Option<String>,
    field: Option<String>,
    value: Option<String>,
    message: Option<String>,
}

pub fn insert(connection: &mut Connection, repair: RepairId, new: &[RepairRow]) -> Result<()> {
    Unnest::new(new)
        .constant(rows::repair, repair)
        .column(rows::line, |row| row.line.cast_signed())
        .column(rows::item, |row| row.item.map(u32::cast_signed))
        .column(rows::product_id, |row| row.product.as_deref())
        .column(rows::patch, |row| row.patch.as_deref())
        .column(rows::record, |row| row.record)
        .column(rows::code, |row| Some(row.refusal.as_ref()?.code.as_str()))
        .column(rows::field, |row| row.refusal.as_ref()?.field.as_deref())
        .column(rows::value, |row| row.refusal.as_ref()?.value.as_deref())
        .column(rows::message, |row| {
            Some(row.refusal.as_ref()?.message.as_str())
        })
        .insert(connection, "repair_rows", "")?;
    Ok(())
}

pub fn of_items(
    connection: &mut Connection,
    repair: RepairId,
    first: u32,
    count: u32,
) -> Result<Vec<RepairRow>> {
    let query = rows::table
        .filter(rows::repair.eq(repair))
        .filter(rows::item.between(first.cast_signed(), (first + count).cast_signed() - 1))
        .order(rows::item)
        .select(Row::as_select());
    Ok(query
        .load(connection)?
        .into_iter()
        .map(Row::decode)
        .collect())
}

pub fn page(
    connection: &mut Connection,
    repair: RepairId,
    are_refused: Option<bool>,
    page: Page,
) -> Result<Vec<RepairRow>> {
    let mut query = rows::table
        .filter(rows::repair.eq(repair))
        .filter(rows::line.gt(number_after(page)))
        .order(rows::line)
        .limit(page.limit as i64)
        .select(Row::as_select())
        .into_boxed();
    if let Some(are_refused) = are_refused {
        query = query.filter(rows::code.is_not_null().eq(are_refused));
    }
    Ok(query
        .load(connection)?
        .into_iter()
        .map(Row::decode)
        .collect())
}

/// Deletes up to `limit` of a repair's last rows, and says whether it has none left.
pub fn delete_last(connection: &mut Connection, repair: RepairId, limit: usize) -> Result<bool> {
    let own = || rows::table.filter(rows::repair.eq(repair));
    let last = own().order(rows::line.desc()).select(rows::line);
    let kept = last.first::<i32>(connection).optional()?.unwrap_or(0) - limit as i32;
    diesel::delete(own().filter(rows::line.gt(kept))).execute(connection)?;
    Ok(kept <= 0)
}

impl Row {
    fn decode(self) -> RepairRow {
        let refusal = self
            .code
            .zip(self.message)
            .map(|(code, message)| RowRefusal {
                code,
                field: self.field,
                value: self.value,
                message,
            });
        RepairRow {
            line: self.line.cast_unsigned(),
            item: self.item.map(i32::cast_unsigned),
            product: self.product_id,
            patch: self.patch,
            record: self.record,
            refusal: refusal.map(Box::new),
        }
    }
}
