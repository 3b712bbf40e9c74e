//! Safe wrappers for the few calls to libpq that a pipeline needs.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
};

use pq_sys::*;

const BINARY: c_int = 1;

/// An open connection. Each method that returns false leaves the cause in [`Self::error`].
pub struct RawConnection(NonNull<PGconn>);

// SAFETY: libpq lets any thread use a connection, one at a time. `RawConnection` is not `Sync`.
unsafe impl Send for RawConnection {}

/// The server's answer to one statement.
pub struct Answer(NonNull<PGresult>);

/// A statement's values, in PostgreSQL's binary format. `None` is null.
pub struct Values<'a> {
    pointers: Vec<*const c_char>,
    lengths: Vec<c_int>,
    formats: Vec<c_int>,
    count: c_int,
    _borrowed: &'a [Option<Vec<u8>>],
}

impl<'a> Values<'a> {
    /// Returns `None` if a value is too long for the protocol.
    pub fn new(values: &'a [Option<Vec<u8>>]) -> Option<Self> {
        let pointer = |value: &Option<Vec<u8>>| value.as_ref().map_or(ptr::null(), Vec::as_ptr);
        let length = |value: &Option<Vec<u8>>| value.as_ref().map_or(0, Vec::len).try_into().ok();
        Some(Self {
            pointers: values.iter().map(|value| pointer(value).cast()).collect(),
            lengths: values.iter().map(length).collect::<Option<_>>()?,
            formats: vec![BINARY; values.len()],
            count: values.len().try_into().ok()?,
            _borrowed: values,
        })
    }
}

impl RawConnection {
    pub fn connect(options: &CStr) -> Result<Self, String> {
        extern "C" fn ignore(_: *mut c_void, _: *const c_char) {}

        // SAFETY: `options` ends with NUL.
        let raw = unsafe { PQconnectdb(options.as_ptr()) };
        let opened = Self(NonNull::new(raw).ok_or("out of memory")?);
        if !opened.is_open() {
            return Err(opened.error());
        }
        // By default, libpq prints the server's notices to standard error.
        // SAFETY: The connection is valid, and `ignore` reads neither argument.
        unsafe { PQsetNoticeProcessor(raw, Some(ignore), ptr::null_mut()) };
        Ok(opened)
    }

    pub fn is_open(&self) -> bool {
        // SAFETY: The connection is valid until it is dropped.
        unsafe { PQstatus(self.0.as_ptr()) == ConnStatusType::CONNECTION_OK }
    }

    pub fn error(&self) -> String {
        // SAFETY: The connection is valid, and the text is copied before the next call on it.
        unsafe { text(PQerrorMessage(self.0.as_ptr())) }.unwrap_or_default()
    }

    /// Runs several statements, waits for them, and leaves the connection in pipeline mode. libpq
    /// refuses this while any answer is unread.
    pub fn run_script(&mut self, sql: &CStr) -> Option<Answer> {
        let raw = self.0.as_ptr();
        // SAFETY: The connection is valid, and `sql` ends with NUL.
        unsafe {
            PQexitPipelineMode(raw);
            let answer = NonNull::new(PQexec(raw, sql.as_ptr())).map(Answer);
            PQenterPipelineMode(raw);
            answer
        }
    }

    /// Queues a statement that the server plans anew.
    pub fn send(&mut self, sql: &CStr, types: &[Oid], values: &Values) -> bool {
        assert_eq!(types.len(), values.pointers.len());
        // SAFETY: All four arrays have `count` elements, and libpq copies what they point to.
        1 == unsafe {
            PQsendQueryParams(
                self.0.as_ptr(),
                sql.as_ptr(),
                values.count,
                types.as_ptr(),
                values.pointers.as_ptr(),
                values.lengths.as_ptr(),
                values.formats.as_ptr(),
                BINARY,
            )
        }
    }

    /// Queues the preparation of a statement, which gets an answer of its own.
    pub fn prepare(&mut self, name: &CStr, sql: &CStr, types: &[Oid]) -> bool {
        let raw = self.0.as_ptr();
        let count = types.len() as c_int;
        // SAFETY: Both texts end with NUL, and `types` has at least `count` elements.
        1 == unsafe { PQsendPrepare(raw, name.as_ptr(), sql.as_ptr(), count, types.as_ptr()) }
    }

    pub fn send_prepared(&mut self, name: &CStr, values: &Values) -> bool {
        // SAFETY: All three arrays have `count` elements, and libpq copies what they point to.
        1 == unsafe {
            PQsendQueryPrepared(
                self.0.as_ptr(),
                name.as_ptr(),
                values.count,
                values.pointers.as_ptr(),
                values.lengths.as_ptr(),
                values.formats.as_ptr(),
                BINARY,
            )
        }
    }

    /// Sends all that is queued, followed by a Sync message, which gets an answer of its own. While
    /// libpq waits to write, it reads the server's answers, so the two cannot block each other.
    pub fn sync(&mut self) -> bool {
        // SAFETY: The connection is valid until it is dropped.
        1 == unsafe { PQpipelineSync(self.0.as_ptr()) }
    }

    /// Waits for the next answer. Returns `None` if none can come.
    pub fn receive(&mut self) -> Option<Answer> {
        // SAFETY: The connection is valid, and the caller owns each result that libpq returns.
        let next = || NonNull::new(unsafe { PQgetResult(self.0.as_ptr()) }).map(Answer);
        let answer = next()?;
        // A null follows each statement's answer.
        if !answer.is_sync() {
            next();
        }
        Some(answer)
    }
}

impl Drop for RawConnection {
    fn drop(&mut self) {
        // SAFETY: The connection is valid, and is not used again.
        unsafe { PQfinish(self.0.as_ptr()) }
    }
}

/// libpq checks each row and column number, and answers with null or 0 for one that is out of range.
impl Answer {
    pub fn is_success(&self) -> bool {
        use ExecStatusType::{PGRES_COMMAND_OK, PGRES_PIPELINE_SYNC, PGRES_TUPLES_OK};
        [PGRES_COMMAND_OK, PGRES_TUPLES_OK, PGRES_PIPELINE_SYNC].contains(&self.status())
    }

    fn is_sync(&self) -> bool {
        self.status() == ExecStatusType::PGRES_PIPELINE_SYNC
    }

    fn status(&self) -> ExecStatusType {
        // SAFETY: The result is valid until it is dropped.
        unsafe { PQresultStatus(self.0.as_ptr()) }
    }

    /// The server's message without its details, which may quote a row. If the error is libpq's
    /// own, this is libpq's message.
    pub fn error(&self) -> String {
        // SAFETY: The result is valid, and the text is copied.
        let whole = || unsafe { text(PQresultErrorMessage(self.0.as_ptr())) };
        self.error_field(b'M').or_else(whole).unwrap_or_default()
    }

    pub fn sqlstate(&self) -> Option<String> {
        self.error_field(b'C')
    }

    fn error_field(&self, code: u8) -> Option<String> {
        // SAFETY: The result is valid, and the text is copied.
        unsafe { text(PQresultErrorField(self.0.as_ptr(), code.into())) }
    }

    /// How many rows the statement wrote or returned.
    pub fn affected(&self) -> usize {
        // SAFETY: The result is valid, and the text is copied.
        let count = unsafe { text(PQcmdTuples(self.0.as_ptr())) };
        count.and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    pub fn row_count(&self) -> usize {
        // SAFETY: The result is valid until it is dropped.
        unsafe { PQntuples(self.0.as_ptr()) as usize }
    }

    /// Each column's name and type.
    pub fn columns(&self) -> Vec<(String, Oid)> {
        let raw = self.0.as_ptr();
        // SAFETY: The result is valid, and the names are copied.
        unsafe {
            let describe = |at| (text(PQfname(raw, at)).unwrap_or_default(), PQftype(raw, at));
            (0..PQnfields(raw)).map(describe).collect()
        }
    }

    pub fn value(&self, row: usize, column: usize) -> Option<&[u8]> {
        let raw = self.0.as_ptr();
        let row = row as c_int;
        let column = column as c_int;
        // SAFETY: A value that is not null has this many bytes, and lives as long as the result.
        unsafe {
            (PQgetisnull(raw, row, column) == 0).then(|| {
                let length = PQgetlength(raw, row, column) as usize;
                std::slice::from_raw_parts(PQgetvalue(raw, row, column).cast(), length)
            })
        }
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        // SAFETY: The result is valid, and is not used again.
        unsafe { PQclear(self.0.as_ptr()) }
    }
}

/// # Safety
///
/// `pointer` must be null, or point to text that ends with NUL.
unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: The caller promises it.
    let borrowed = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    borrowed.map(|text| text.to_string_lossy().into_owned())
}
