//! The four messages. `docs/messages.md` is their contract.

mod command;
mod fields;
mod outcome;
#[cfg(test)]
mod properties;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub use command::command;
pub use outcome::outcome;
pub use request::request;
pub use response::response;

/// The parts of a record that decoding looks at. A null value is an empty one.
pub struct Incoming<'a> {
    pub value: &'a [u8],
    pub traceparent: Option<&'a [u8]>,
}

fn encode(message: &impl serde::Serialize, large_parts: usize) -> Vec<u8> {
    let mut value = Vec::with_capacity(large_parts + 512);
    serde_json::to_writer(&mut value, message).expect("a message has only text as keys");
    value
}
