//! Flow control, against a Power Street that each test scripts, on a clock that the test moves.

mod batches;
mod breaker;
mod limits;
mod steps;
mod street;
