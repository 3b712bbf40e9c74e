//! Sends statements, and matches the answers to them. The server answers in the order of sending.

use std::{collections::HashMap, ffi::CString};

use diesel::{
    ConnectionError, ConnectionResult, QueryResult,
    connection::AnsiTransactionManager,
    result::{DatabaseErrorInformation, DatabaseErrorKind, Error, SqlState},
};

use super::libpq::{Answer, RawConnection, Values};

/// libpq starts to write once it holds this many bytes, even in the middle of a statement. A sync
/// then sends the rest, so that the server works on one large statement while the next is encoded.
const SYNC_AFTER_BYTES: usize = 8192;

pub struct Connection {
    raw: RawConnection,
    /// The names of the prepared statements, if this connection may keep any.
    prepared: Option<HashMap<Text, CString>>,
    /// How many answers have been asked for, and how many of them have been read.
    asked: u64,
    answered: u64,
    /// The size of what has been queued since the last sync.
    unsynced_bytes: usize,
    has_failed: bool,
    pub(super) transaction_manager: AnsiTransactionManager,
    pub(super) instrumentation: Option<Box<dyn diesel::connection::Instrumentation>>,
}

/// A statement's SQL, and the types of its parameters.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub sql: CString,
    pub types: Vec<u32>,
}

pub(super) struct Encoded {
    pub text: Text,
    pub values: Vec<Option<Vec<u8>>>,
    /// False if the text varies with the values, so that a prepared copy would seldom be used again.
    pub is_worth_preparing: bool,
}

/// A statement's place in the order of answers.
#[derive(Clone, Copy)]
pub(super) struct Ticket(u64);

impl Connection {
    pub(super) fn open(options: &str) -> ConnectionResult<Self> {
        let opened = RawConnection::connect(&CString::new(options)?);
        let mut connection = Self {
            raw: opened.map_err(ConnectionError::BadConnection)?,
            prepared: None,
            asked: 0,
            answered: 0,
            unsynced_bytes: 0,
            has_failed: false,
            transaction_manager: AnsiTransactionManager::default(),
            instrumentation: None,
        };
        connection
            .run_script("SET TIME ZONE 'UTC'; SET client_encoding = 'UTF8'")
            .map_err(ConnectionError::CouldntSetupConfiguration)?;
        Ok(connection)
    }

    pub(super) fn keep_prepared(&mut self, may_keep: bool) {
        self.prepared = may_keep.then(HashMap::new);
    }

    pub(super) fn run_script(&mut self, sql: &str) -> QueryResult<()> {
        self.wait()?;
        let answer = self.raw.run_script(&CString::new(sql)?);
        let checked = self.check(answer).map(drop);
        self.has_failed |= checked.is_err();
        checked
    }

    pub(super) fn enqueue(&mut self, statement: Encoded) -> QueryResult<Ticket> {
        let text = statement.text;
        let too_long = || Error::SerializationError("a value is too long".into());
        let values = Values::new(&statement.values).ok_or_else(too_long)?;
        let mut bytes: usize = statement.values.iter().flatten().map(Vec::len).sum();

        let is_queued = match &mut self.prepared {
            Some(prepared) if statement.is_worth_preparing => match prepared.get(&text) {
                Some(name) => {
                    bytes += name.count_bytes();
                    self.raw.send_prepared(name, &values)
                }
                None => {
                    bytes += text.sql.count_bytes();
                    let name = CString::new(format!("sppd_sync_statement_{}", self.asked))?;
                    self.asked += 1;
                    let is_queued = self.raw.prepare(&name, &text.sql, &text.types)
                        && self.raw.send_prepared(&name, &values);
                    prepared.insert(text, name);
                    is_queued
                }
            },
            _ => {
                bytes += text.sql.count_bytes();
                self.raw.send(&text.sql, &text.types, &values)
            }
        };
        self.unsynced_bytes += bytes;
        let ticket = self.expect_answer(is_queued)?;
        if self.unsynced_bytes >= SYNC_AFTER_BYTES {
            self.sync()?;
        }
        Ok(ticket)
    }

    /// Waits for every statement that has been sent, and returns the first error.
    pub fn wait(&mut self) -> QueryResult<()> {
        self.sync()?;
        while self.answered < self.asked {
            self.next_answer()?;
        }
        Ok(())
    }

    /// Whether any statement has ever failed.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Waits for one statement's answer. Earlier answers are dropped, unless one is an error.
    pub(super) fn answer_to(&mut self, Ticket(number): Ticket) -> QueryResult<Answer> {
        assert!(number > self.answered, "answers are taken in order");
        self.sync()?;
        while self.answered + 1 < number {
            self.next_answer()?;
        }
        self.next_answer()
    }

    /// Inside `BEGIN`, a sync commits nothing. It makes the server send its answers, and start the
    /// timeout for an idle transaction.
    fn sync(&mut self) -> QueryResult<()> {
        if std::mem::take(&mut self.unsynced_bytes) > 0 {
            let is_queued = self.raw.sync();
            self.expect_answer(is_queued)?;
        }
        Ok(())
    }

    fn expect_answer(&mut self, is_queued: bool) -> QueryResult<Ticket> {
        if !is_queued {
            return Err(self.connection_error());
        }
        self.asked += 1;
        Ok(Ticket(self.asked))
    }

    fn next_answer(&mut self) -> QueryResult<Answer> {
        let answer = self.raw.receive();
        self.answered += 1;
        self.check(answer).inspect_err(|_| self.drop_answers())
    }

    /// After an error, the server skips the rest of the transaction. That may include a statement's
    /// preparation, so the prepared names are forgotten too.
    fn drop_answers(&mut self) {
        self.has_failed = true;
        while self.answered < self.asked && self.raw.is_open() {
            self.raw.receive();
            self.answered += 1;
        }
        self.prepared.iter_mut().for_each(HashMap::clear);
    }

    fn check(&self, answer: Option<Answer>) -> QueryResult<Answer> {
        match answer {
            Some(answer) if answer.is_success() => Ok(answer),
            Some(answer) => Err(database_error(answer.error(), answer.sqlstate())),
            None => Err(self.connection_error()),
        }
    }

    fn connection_error(&self) -> Error {
        database_error(self.raw.error(), None)
    }
}

/// The callers tell errors apart by their SQLSTATE, and never by Diesel's kinds.
fn database_error(message: String, sqlstate: Option<String>) -> Error {
    let refusal = Refusal { message, sqlstate };
    Error::DatabaseError(DatabaseErrorKind::Unknown, Box::new(refusal))
}

struct Refusal {
    message: String,
    sqlstate: Option<String>,
}

impl DatabaseErrorInformation for Refusal {
    fn message(&self) -> &str {
        &self.message
    }

    fn sqlstate(&self) -> Option<SqlState> {
        self.sqlstate.as_ref()?.parse().ok()
    }

    fn details(&self) -> Option<&str> {
        None
    }

    fn hint(&self) -> Option<&str> {
        None
    }

    fn table_name(&self) -> Option<&str> {
        None
    }

    fn column_name(&self) -> Option<&str> {
        None
    }

    fn constraint_name(&self) -> Option<&str> {
        None
    }

    fn statement_position(&self) -> Option<i32> {
        None
    }
}
