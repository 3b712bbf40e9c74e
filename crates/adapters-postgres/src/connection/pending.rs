//! The ways to run a statement without waiting for it.

use diesel::{
    deserialize::FromSqlRow,
    pg::Pg,
    query_builder::{Query, QueryFragment},
    query_dsl::CompatibleType,
    result::Error::{DeserializationError, NotFound},
};

use super::{for_diesel::encode, pipeline::Connection, rows::Rows};
use crate::error::Result;

pub trait Pipelined: QueryFragment<Pg> + Sized {
    /// Queues a statement whose result is not needed.
    fn send(self, connection: &mut Connection) -> Result<()> {
        connection.enqueue(encode(&self)?)?;
        Ok(())
    }

    /// Like [`Self::send`], for a caller that must know whether this very statement has run.
    fn ask_to_run(self, connection: &mut Connection) -> Result<Pending<()>> {
        let ticket = connection.enqueue(encode(&self)?)?;
        Ok(Pending(Box::new(move |connection| {
            Ok(connection.answer_to(ticket).map(drop)?)
        })))
    }

    /// Queues a query. Wait for the answers in the order of asking, and before any other call that
    /// waits, such as `load`. Such a call drops earlier answers, and waiting for one then panics.
    fn ask<Row>(self, connection: &mut Connection) -> Result<Pending<Vec<Row>>>
    where
        Self: Query<SqlType: CompatibleType<Row, Pg>>,
        Row: FromSqlRow<<Self::SqlType as CompatibleType<Row, Pg>>::SqlType, Pg> + 'static,
    {
        let ticket = connection.enqueue(encode(&self)?)?;
        Ok(Pending(Box::new(move |connection| {
            Rows::new(connection.answer_to(ticket)?)
                .map(|row| Ok(Row::build_from_row(&row?).map_err(DeserializationError)?))
                .collect()
        })))
    }
}

impl<T: QueryFragment<Pg>> Pipelined for T {}

/// The answer to a query that has been queued.
#[must_use]
pub struct Pending<T>(Box<Wait<T>>);

type Wait<T> = dyn FnOnce(&mut Connection) -> Result<T>;

impl<T: 'static> Pending<T> {
    /// An answer that needs no query.
    pub fn ready(value: T) -> Self {
        Self(Box::new(|_| Ok(value)))
    }

    pub fn wait(self, connection: &mut Connection) -> Result<T> {
        (self.0)(connection)
    }

    /// `later` must have been asked for after this one.
    pub fn and<U: 'static>(self, later: Pending<U>) -> Pending<(T, U)> {
        Pending(Box::new(|connection| {
            Ok((self.wait(connection)?, later.wait(connection)?))
        }))
    }

    pub fn and_then<U>(self, decode: impl FnOnce(T) -> Result<U> + 'static) -> Pending<U> {
        Pending(Box::new(|connection| decode(self.wait(connection)?)))
    }
}

impl<Row: 'static> Pending<Vec<Row>> {
    pub fn decode_each<T, All: FromIterator<T>>(
        self,
        decode: impl FnMut(Row) -> Result<T> + 'static,
    ) -> Pending<All> {
        self.and_then(|rows| rows.into_iter().map(decode).collect())
    }

    pub fn only_row(self) -> Pending<Row> {
        self.and_then(|mut rows| Ok(rows.pop().ok_or(NotFound)?))
    }
}
