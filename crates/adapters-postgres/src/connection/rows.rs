//! Presents an answer's rows to Diesel, which decodes them.

use std::{num::NonZeroU32, ops::Range, rc::Rc};

use diesel::{
    QueryResult,
    pg::{Pg, PgValue, TypeOidLookup},
    row::{PartialRow, RowIndex, RowSealed},
};

use super::libpq::Answer;

struct Table {
    answer: Answer,
    /// Each column's name and type.
    columns: Vec<(String, u32)>,
}

pub struct Rows {
    table: Rc<Table>,
    unread: Range<usize>,
}

pub struct Row {
    table: Rc<Table>,
    number: usize,
}

pub struct Field<'a> {
    row: &'a Row,
    column: usize,
}

impl Rows {
    pub(super) fn new(answer: Answer) -> Self {
        Self {
            unread: 0..answer.row_count(),
            table: Rc::new(Table {
                columns: answer.columns(),
                answer,
            }),
        }
    }
}

impl Iterator for Rows {
    type Item = QueryResult<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Row {
            number: self.unread.next()?,
            table: self.table.clone(),
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.unread.size_hint()
    }
}

impl RowSealed for Row {}

impl RowIndex<usize> for Row {
    fn idx(&self, column: usize) -> Option<usize> {
        (column < self.table.columns.len()).then_some(column)
    }
}

impl RowIndex<&str> for Row {
    fn idx(&self, name: &str) -> Option<usize> {
        self.table.columns.iter().position(|each| each.0 == name)
    }
}

impl<'a> diesel::row::Row<'a, Pg> for Row {
    type Field<'f>
        = Field<'f>
    where
        'a: 'f;
    type InnerPartialRow = Self;

    fn field_count(&self) -> usize {
        self.table.columns.len()
    }

    fn get<'f, I>(&'f self, index: I) -> Option<Field<'f>>
    where
        'a: 'f,
        Self: RowIndex<I>,
    {
        let column = self.idx(index)?;
        Some(Field { row: self, column })
    }

    fn partial_row(&self, columns: Range<usize>) -> PartialRow<'_, Self> {
        PartialRow::new(self, columns)
    }
}

impl<'a> diesel::row::Field<'a, Pg> for Field<'a> {
    fn field_name(&self) -> Option<&str> {
        Some(&self.row.table.columns[self.column].0)
    }

    fn value(&self) -> Option<PgValue<'_>> {
        let bytes = self.row.table.answer.value(self.row.number, self.column)?;
        Some(PgValue::new(bytes, self))
    }
}

impl TypeOidLookup for Field<'_> {
    fn lookup(&self) -> NonZeroU32 {
        NonZeroU32::new(self.row.table.columns[self.column].1).expect("each column has a type")
    }
}
