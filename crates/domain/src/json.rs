//! JSON that is kept as it was written.

use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

/// The text of one JSON value. It is never rebuilt from a tree, so member order, digits and whitespace survive.
#[derive(Clone, Debug, Serialize)]
pub struct Json(Arc<RawValue>);

impl Json {
    pub const MAX_DEPTH: usize = 64;

    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice::<&RawValue>(bytes).map(Self::from)
    }

    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    pub fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    /// What sort of value this is, in words for an error message.
    pub fn kind(&self) -> &'static str {
        match self.as_str().as_bytes().first() {
            Some(b'{') => "an object",
            Some(b'[') => "an array",
            Some(b'"') => "a string",
            Some(b't' | b'f') => "a boolean",
            Some(b'n') => "null",
            _ => "a number",
        }
    }

    /// How many objects and arrays the deepest value is inside.
    pub fn depth(&self) -> usize {
        let (mut depth, mut deepest) = (0, 0);
        for (byte, in_string) in self.scan() {
            match (byte, in_string) {
                (b'{' | b'[', false) => depth += 1,
                (b'}' | b']', false) => depth -= 1,
                _ => continue,
            }
            deepest = deepest.max(depth);
        }
        deepest
    }

    /// How many members all of its objects have, counting a repeated name each time.
    pub fn members(&self) -> usize {
        self.scan().filter(|&scanned| scanned == (b':', false)).count()
    }

    /// The text without the whitespace outside strings.
    pub(crate) fn compact(&self) -> impl Iterator<Item = u8> {
        self.scan().filter(|&(byte, in_string)| in_string || !byte.is_ascii_whitespace()).map(|(byte, _)| byte)
    }

    /// Each byte, and whether it comes after the opening quote of a string.
    fn scan(&self) -> impl Iterator<Item = (u8, bool)> {
        let (mut in_string, mut escaped) = (false, false);
        self.as_str().bytes().map(move |byte| {
            let scanned = (byte, in_string);
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            scanned
        })
    }
}

impl From<&RawValue> for Json {
    fn from(value: &RawValue) -> Self {
        Self(value.to_owned().into())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}
