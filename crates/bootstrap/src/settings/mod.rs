//! Every setting, with its default. `docs/settings.md` describes them.

mod checks;
mod sources;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use adapters_http::Token;
use adapters_kafka::Topics;
use application::Rules;
use domain::RetryPolicy;
use secrecy::SecretString;
use serde::Deserialize;

use crate::logging::Log;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub database: Database,
    pub kafka: Kafka,
    pub http: Http,
    pub auth: Auth,
    pub validation: Validation,
    pub retry: Retry,
    pub flow: Flow,
    pub log: Log,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Database {
    pub url: Option<SecretString>,
    pub schema: Option<String>,
    pub migrate: bool,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kafka {
    pub brokers: Option<String>,
    pub group_id: String,
    #[serde(with = "humantime_serde")]
    pub send_lease: Duration,
    pub topics: Topics,
    #[serde(deserialize_with = "sources::dotted_names")]
    pub properties: BTreeMap<String, SecretString>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    pub tokens: Vec<Token>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Validation {
    pub schema: Option<Schema>,
    pub max_payload_bytes: usize,
}

#[derive(Debug, Deserialize)]
#[serde(from = "PathBuf")]
pub enum Schema {
    File(PathBuf),
    Text(String),
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    pub max_attempts: u32,
    #[serde(with = "humantime_serde")]
    pub response_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub initial_backoff: Duration,
    #[serde(with = "humantime_serde")]
    pub max_backoff: Duration,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub ordering: Ordering,
    pub max_in_flight: u64,
}

#[derive(Debug, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase")]
pub enum Ordering {
    Fifo,
}

impl Settings {
    pub fn rules(&self) -> Rules {
        let Retry { max_attempts, response_timeout, initial_backoff, max_backoff } = self.retry;
        let Flow { ordering: Ordering::Fifo, max_in_flight } = self.flow;
        let retry = RetryPolicy { max_attempts, response_timeout, initial_backoff, max_backoff };
        Rules { retry, max_in_flight, send_lease: self.kafka.send_lease }
    }
}

impl From<PathBuf> for Schema {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl Default for Database {
    fn default() -> Self {
        Self { url: None, schema: None, migrate: true }
    }
}

impl Default for Kafka {
    fn default() -> Self {
        Self {
            brokers: None,
            group_id: "sppd-sync".into(),
            send_lease: Duration::from_secs(15),
            topics: Topics::default(),
            properties: BTreeMap::new(),
        }
    }
}

impl Default for Http {
    fn default() -> Self {
        Self { listen: "127.0.0.1:8080".into() }
    }
}

impl Default for Validation {
    fn default() -> Self {
        Self { schema: None, max_payload_bytes: 900_000 }
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: 5,
            response_timeout: Duration::from_secs(30),
            initial_backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(300),
        }
    }
}

impl Default for Flow {
    fn default() -> Self {
        Self { ordering: Ordering::Fifo, max_in_flight: 5000 }
    }
}
