//! Raw SQL with named parameters, for what Diesel's query builder cannot express.
//!
//! A connection may keep a [`Statement`] prepared, which Diesel never does for its own `sql_query`.
//! That matters because planning a commit's statements takes longer than running them.

use std::{marker::PhantomData, ops::Range};

use diesel::{
    QueryResult, RunQueryDsl,
    pg::Pg,
    query_builder::{AstPass, Query, QueryFragment, QueryId},
    result::Error::QueryBuilderError,
    serialize::ToSql,
    sql_types::{
        Array, BigInt, HasSqlType, Integer, Jsonb, Multirange, Nullable, SingleValue, SmallInt,
        SqlType, Text, Timestamptz, Untyped, Uuid, is_nullable::NotNull,
    },
};
use jiff::Timestamp;

use crate::{connection::Connection, sql_types::JsonText};

#[derive(Default)]
pub struct Statement<'a> {
    sql: String,
    parameters: Vec<(&'static str, Box<dyn QueryFragment<Pg> + 'a>)>,
}

/// Every `$name` in `sql` must be bound. A connection keeps each distinct text prepared, so values
/// belong in parameters and never in the text.
pub fn statement<'a>(sql: impl Into<String>) -> Statement<'a> {
    Statement::default().with_sql(sql)
}

impl<'a> Statement<'a> {
    pub fn with_sql(mut self, sql: impl Into<String>) -> Self {
        self.sql = sql.into();
        self
    }

    /// Binds `$name`, with the SQL type that the value's Rust type implies.
    pub fn bind<T>(self, name: &'static str, value: T) -> Self
    where
        T: ImpliesSqlType + ToSql<T::Sql, Pg> + 'a,
        Pg: HasSqlType<T::Sql>,
    {
        self.bind_as::<T::Sql, T>(name, value)
    }

    pub fn bind_as<Sql: 'a, T: ToSql<Sql, Pg> + 'a>(mut self, name: &'static str, value: T) -> Self
    where
        Pg: HasSqlType<Sql>,
    {
        debug_assert!(self.position(name).is_none(), "${name} is bound twice");
        let parameter = Parameter(value, PhantomData);
        self.parameters.push((name, Box::new(parameter)));
        self
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|(bound, _)| *bound == name)
    }
}

impl QueryFragment<Pg> for Statement<'_> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        let mut pieces = self.sql.split('$');
        out.push_sql(pieces.next().unwrap_or_default());
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let name = &piece[..piece.len() - rest.len()];
            let position = self
                .position(name)
                .ok_or_else(|| QueryBuilderError(format!("${name} is not bound").into()))?;
            out.push_sql(&format!("${}", position + 1));
            out.push_sql(rest);
        }
        // Diesel appends a placeholder for each value that it binds. The text above has its own
        // placeholders, so Diesel's go into a SQL comment.
        out.push_sql(" -- ");
        self.parameters
            .iter()
            .try_for_each(|(_, parameter)| parameter.walk_ast(out.reborrow()))
    }
}

impl QueryId for Statement<'_> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl Query for Statement<'_> {
    type SqlType = Untyped;
}

impl RunQueryDsl<Connection> for Statement<'_> {}

struct Parameter<Sql, T>(T, PhantomData<Sql>);

impl<Sql, T: ToSql<Sql, Pg>> QueryFragment<Pg> for Parameter<Sql, T>
where
    Pg: HasSqlType<Sql>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        out.push_bind_param::<Sql, T>(&self.0)
    }
}

/// A Rust type that this crate always sends as the same SQL type.
pub trait ImpliesSqlType {
    type Sql: SingleValue + 'static;
}

macro_rules! implies_sql_type {
    ($($rust:ty => $sql:ty,)+) => {
        $(impl ImpliesSqlType for $rust {
            type Sql = $sql;
        })+
    };
}

implies_sql_type! {
    i16 => SmallInt,
    i32 => Integer,
    i64 => BigInt,
    &str => Text,
    uuid::Uuid => Uuid,
    Timestamp => Timestamptz,
    JsonText => Jsonb,
    Vec<Range<i64>> => Multirange<BigInt>,
}

impl<T: ImpliesSqlType<Sql: SqlType<IsNull = NotNull>>> ImpliesSqlType for Option<T> {
    type Sql = Nullable<T::Sql>;
}

impl<T: ImpliesSqlType> ImpliesSqlType for Vec<T> {
    type Sql = Array<T::Sql>;
}

impl<T: ImpliesSqlType> ImpliesSqlType for &[T] {
    type Sql = Array<T::Sql>;
}

#[cfg(test)]
mod tests {
    use diesel::{pg::PgQueryBuilder, query_builder::QueryBuilder};

    use super::*;

    fn sent(statement: Statement) -> QueryResult<String> {
        let mut builder = PgQueryBuilder::new();
        statement.to_sql(&mut builder, &Pg)?;
        Ok(builder.finish())
    }

    #[test]
    fn a_name_gets_the_same_number_wherever_it_appears() {
        let query = statement("SELECT $at_most, $at::text, ($at_most)")
            .bind("at", 1)
            .bind("at_most", 2);
        assert_eq!(sent(query).unwrap(), "SELECT $2, $1::text, ($2) -- $1$2");
    }

    #[test]
    fn a_name_that_is_not_bound_is_an_error() {
        let error = sent(statement("SELECT $limit").bind("limits", 1)).unwrap_err();
        assert_eq!(error.to_string(), "$limit is not bound");
    }
}
