//! The four messages. `docs/messages.md` is their contract.

mod command;
mod fields;
mod mention;
mod outcome;
#[cfg(test)]
mod properties;
mod request;
mod response;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use application::{
    Unusable,
    ports::{Received, Record},
};
pub use command::command;
pub use mention::mention;
pub use outcome::outcome;
use rdkafka::{Message, message::BorrowedMessage};
pub use request::request;
pub use response::response;

use crate::traceparent;

pub type Decode<T> = fn(Incoming<'_>) -> Result<T, Unusable>;

/// The parts of a record that decoding looks at. A null value is an empty one.
pub struct Incoming<'a> {
    pub value: &'a [u8],
    pub traceparent: Option<&'a [u8]>,
}

pub fn receive<T>(message: &BorrowedMessage<'_>, topic: Arc<str>, decode: Decode<T>) -> Received<T> {
    let (key, value) = (message.key().map(Vec::from), message.payload().map(Vec::from));
    let incoming = Incoming { value: message.payload().unwrap_or_default(), traceparent: traceparent::header(message) };
    let record = Record { topic, partition: message.partition(), offset: message.offset(), key, value };
    Received { record, message: decode(incoming) }
}

fn encode(message: &impl serde::Serialize, large_parts: usize) -> Vec<u8> {
    let mut value = Vec::with_capacity(large_parts + 512);
    serde_json::to_writer(&mut value, message).expect("a message has only text as keys");
    value
}
