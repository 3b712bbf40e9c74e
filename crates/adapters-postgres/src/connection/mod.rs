//! A connection that can send several statements before it waits for their answers.
//!
//! Diesel's own connection waits for each statement, and a commit has a dozen. This one runs the
//! same queries in libpq's pipeline mode, in three ways:
//!
//! - Diesel's `execute` and `load` wait for the answer, as usual.
//! - [`Pipelined::send`] does not wait. If the statement fails, the next wait returns its error.
//! - [`Pipelined::ask`] returns a [`Pending`] answer, to be waited for later.

mod for_diesel;
mod libpq;
mod pending;
mod pipeline;
mod rows;

pub use self::{
    pending::{Pending, Pipelined},
    pipeline::Connection,
};
