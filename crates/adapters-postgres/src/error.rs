//! The adapter's errors, and which [`StoreError`] each of them becomes.

use application::ports::StoreError;
use diesel::result::Error as DieselError;

pub type Result<T> = std::result::Result<T, Error>;

/// The SQLSTATE prefixes with which PostgreSQL refuses a value: a data exception, a violated
/// constraint, a value that is too large for its row or index, and an error that a trigger raises.
const BAD_DATA_CODES: [&str; 4] = ["22", "23", "54000", "P0001"];
/// The SQLSTATEs of `lock_timeout` and of `statement_timeout`.
const BUSY_CODES: [&str; 2] = ["55P03", "57014"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connect(#[from] diesel::ConnectionError),
    #[error(transparent)]
    Statement(DieselError),
    #[error("a stored row cannot be read: {0}")]
    Unreadable(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    /// Whether the server refused a statement, with a SQLSTATE that starts with one of these.
    pub fn has_code(&self, prefixes: &[&str]) -> bool {
        matches!(self, Self::Statement(error) if has_code(error, prefixes))
    }
}

impl From<DieselError> for Error {
    fn from(error: DieselError) -> Self {
        match error {
            DieselError::DeserializationError(cause) => unreadable(cause),
            other => Self::Statement(other),
        }
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        // libpq spreads a message over several lines, and a log entry should be one line.
        let message = error.to_string();
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        match error {
            Error::Store(error) => error,
            Error::Unreadable(_) => Self::BadData(message),
            Error::Statement(error) if is_caused_by_data(&error) => Self::BadData(message),
            _ if error.has_code(&BUSY_CODES) => Self::Busy(message),
            Error::Statement(_) | Error::Connect(_) => Self::Unavailable(message),
        }
    }
}

/// An unknown error counts as an outage, because most such errors pass by themselves.
fn is_caused_by_data(error: &DieselError) -> bool {
    match error {
        DieselError::SerializationError(_)
        | DieselError::InvalidCString(_)
        | DieselError::IntegerConversion(_) => true,
        _ => has_code(error, &BAD_DATA_CODES),
    }
}

fn has_code(error: &DieselError, prefixes: &[&str]) -> bool {
    let DieselError::DatabaseError(_, details) = error else {
        return false;
    };
    details.sqlstate().is_some_and(|code| {
        prefixes
            .iter()
            .any(|prefix| code.as_str().starts_with(prefix))
    })
}

pub fn unreadable(cause: impl ToString) -> Error {
    Error::Unreadable(cause.to_string())
}

pub fn unavailable(cause: impl ToString) -> Error {
    StoreError::Unavailable(cause.to_string()).into()
}
