//! Sends many rows in one statement, as one array for each column.
//!
//! The statement's text is then the same for any number of rows, so it can stay prepared. Each
//! column is named once, together with its value, and the compiler checks both against the schema.

use diesel::{
    Column,
    pg::Pg,
    serialize::ToSql,
    sql_types::{Array, HasSqlType, Text},
};

use crate::{
    connection::{Connection, Pipelined},
    error::Result,
    sql_types::SqlEnum,
    statement::Statement,
};

pub struct Unnest<'a, Row> {
    rows: &'a [Row],
    /// Each column's name, with the SQL expression that yields its values.
    columns: Vec<(&'static str, String)>,
    parameters: Statement<'a>,
}

impl<'a, Row> Unnest<'a, Row> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self {
            rows,
            columns: Vec::new(),
            parameters: Statement::default(),
        }
    }

    pub fn column<C: Column, T: 'a>(self, column: C, value: impl Fn(&'a Row) -> T) -> Self
    where
        C::SqlType: 'static,
        Vec<T>: ToSql<Array<C::SqlType>, Pg>,
        Pg: HasSqlType<Array<C::SqlType>>,
    {
        let values = self.rows.iter().map(value);
        self.column_from(column, values)
    }

    /// Takes a column's values from a list of their own. If that list is shorter than the rows,
    /// the remaining rows get null.
    pub fn column_from<C: Column, T: 'a>(mut self, _: C, values: impl Iterator<Item = T>) -> Self
    where
        C::SqlType: 'static,
        Vec<T>: ToSql<Array<C::SqlType>, Pg>,
        Pg: HasSqlType<Array<C::SqlType>>,
    {
        let name = C::NAME;
        self.columns.push((name, format!("unnest(${name})")));
        self.parameters = self
            .parameters
            .bind_as::<Array<C::SqlType>, Vec<T>>(name, values.collect());
        self
    }

    pub fn enum_column<C>(mut self, _: C, value: impl Fn(&'a Row) -> &'static str) -> Self
    where
        C: Column<SqlType: SqlEnum>,
    {
        let name = C::NAME;
        let expression = format!("unnest(${name})::{}", C::SqlType::NAME);
        self.columns.push((name, expression));
        let values: Vec<_> = self.rows.iter().map(value).collect();
        self.parameters = self.parameters.bind_as::<Array<Text>, _>(name, values);
        self
    }

    /// Adds a column that has the same value in every row.
    pub fn constant<C: Column, T>(mut self, _: C, value: T) -> Self
    where
        C::SqlType: 'static,
        T: ToSql<C::SqlType, Pg> + 'a,
        Pg: HasSqlType<C::SqlType>,
    {
        let name = C::NAME;
        self.columns.push((name, format!("${name}")));
        self.parameters = self.parameters.bind_as::<C::SqlType, T>(name, value);
        self
    }

    /// Returns `"a", "b"` for the columns that have been added so far.
    pub fn names(&self) -> String {
        self.list(|name, _| format!("\"{name}\""))
    }

    /// Returns `"a" = alias."a", "b" = alias."b"` for the columns that have been added so far.
    pub fn assignments_from(&self, alias: &str) -> String {
        self.list(|name, _| format!("\"{name}\" = {alias}.\"{name}\""))
    }

    /// Returns a `SELECT` that yields the rows. In a select list, `unnest` streams its array,
    /// whereas in `FROM` it first copies the array to a temporary store.
    pub fn select(&self) -> String {
        let list = self.list(|name, expression| format!("{expression} AS \"{name}\""));
        format!("SELECT {list}")
    }

    /// Returns a `FROM` item that yields the rows. It cannot hold enum columns or constants.
    pub fn aliased(&self, alias: &str) -> String {
        let arrays = self.list(|name, _| format!("${name}"));
        format!("unnest({arrays}) AS {alias} ({})", self.names())
    }

    /// Binds the columns to `sql`, which the caller has built from the fragments above.
    pub fn statement(self, sql: String) -> Statement<'a> {
        self.parameters.with_sql(sql)
    }

    /// Queues an insert, unless there are no rows. `on_conflict` is a whole `ON CONFLICT` clause, or
    /// empty.
    pub fn insert(self, connection: &mut Connection, table: &str, on_conflict: &str) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        self.insertion(table, on_conflict).send(connection)
    }

    pub fn insertion(self, table: &str, on_conflict: &str) -> Statement<'a> {
        let names = self.names();
        let select = self.select();
        self.statement(format!(
            "INSERT INTO {table} ({names}) {select} {on_conflict}"
        ))
    }

    fn list(&self, item: impl Fn(&str, &str) -> String) -> String {
        let items: Vec<_> = self
            .columns
            .iter()
            .map(|(name, expression)| item(name, expression))
            .collect();
        items.join(", ")
    }
}
