//! Where the database is, and how to connect to it.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString},
};

use diesel::Connection as _;
use secrecy::{ExposeSecret, SecretString};

use crate::{connection::Connection, error::Result};

/// Without these options, libpq waits for hours on a dead server. The connection string may
/// override them.
const DEFAULTS: [(&str, &str); 7] = [
    ("connect_timeout", "3"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "3"),
    ("keepalives_count", "3"),
    ("tcp_user_timeout", "15000"),
    // After a failover, the old address may lead to a standby.
    ("target_session_attrs", "read-write"),
    ("fallback_application_name", "sppd-sync"),
];

pub struct Address {
    options: SecretString,
    /// The schema's name, already quoted as an SQL identifier.
    pub(crate) schema: Option<String>,
}

/// This error leaves out libpq's own message, which quotes the string with its password.
#[derive(Debug, thiserror::Error)]
#[error(
    "is not a libpq connection string such as \"postgres://user:password@host:5432/database\"; \
     check the names of its options, and percent-encode special characters in a URL"
)]
pub struct AddressError;

impl Address {
    /// Without a `schema`, the tables are wherever the role's search path puts them.
    pub fn new(
        url: &SecretString,
        schema: Option<&str>,
    ) -> std::result::Result<Self, AddressError> {
        let mut options: BTreeMap<_, _> = DEFAULTS
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into();
        options.extend(parse(url.expose_secret()).ok_or(AddressError)?);
        let options: String = options
            .iter()
            .map(|(name, value)| option(name, value))
            .collect();
        Ok(Self {
            options: options.into(),
            schema: schema.map(|name| format!("\"{}\"", name.replace('"', "\"\""))),
        })
    }

    /// Replaces any password that the connection string has.
    pub fn with_password(self, password: &SecretString) -> Self {
        let options = format!(
            "{}{}",
            self.options.expose_secret(),
            option("password", password.expose_secret())
        );
        Self {
            options: options.into(),
            ..self
        }
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        Ok(Connection::establish(self.options.expose_secret())?)
    }

    /// Returns the SQL that selects our schema until the end of the database transaction.
    pub(crate) fn enter_schema(&self) -> String {
        self.schema
            .as_ref()
            .map(|schema| format!("SET LOCAL search_path = {schema};"))
            .unwrap_or_default()
    }
}

fn option(name: &str, value: &str) -> String {
    format!(
        "{name}='{}' ",
        value.replace('\\', r"\\").replace('\'', r"\'")
    )
}

/// Returns the options that a URL or a `key=value` string sets, using libpq's own parser.
#[allow(unsafe_code)]
fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let text = CString::new(text).ok()?;
    // SAFETY: libpq returns null, or an array that ends with a null keyword and whose strings are
    // null or NUL-terminated. They are copied before the array is freed.
    unsafe {
        let first = pq_sys::PQconninfoParse(text.as_ptr(), std::ptr::null_mut());
        first.as_ref()?;
        let copy = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let all = (0..)
            .map(|index| &*first.add(index))
            .take_while(|option| !option.keyword.is_null());
        let set = all
            .filter(|option| !option.val.is_null())
            .map(|option| (copy(option.keyword), copy(option.val)));
        let set = set.collect();
        pq_sys::PQconninfoFree(first);
        Some(set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(url: &str) -> BTreeMap<String, String> {
        let address = Address::new(&url.into(), None).unwrap();
        parse(address.options.expose_secret())
            .unwrap()
            .into_iter()
            .collect()
    }

    #[test]
    fn both_forms_keep_their_values_and_override_the_defaults() {
        for url in [
            r"postgres://u:a%27b%5C%20c@h/d?connect_timeout=9",
            r"password='a\'b\\ c' connect_timeout=9",
        ] {
            let options = options(url);
            assert_eq!(options["password"], r"a'b\ c");
            assert_eq!(options["connect_timeout"], "9");
            assert_eq!(options["tcp_user_timeout"], "15000");
        }
    }

    #[test]
    fn a_malformed_string_is_refused() {
        for url in [
            "postgres://u:100%zz@h/d",
            "postgres://h/d?ssl_mode=require",
            "localhost:5432",
            "host=a\0",
        ] {
            assert!(Address::new(&url.into(), None).is_err(), "{url}");
        }
    }
}
