//! Plays Power Street: answers commands, as well or as badly as it is told to.

use std::{cell::RefCell, collections::BTreeMap, future::ready, str::FromStr, time::Duration};

use adapters_kafka::Notices;
use anyhow::Result;
use clap::Args;
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt};
use rdkafka::{Message, consumer::StreamConsumer};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::stage::{Stage, Start};

const MAX_AT_ONCE: usize = 50_000;

#[derive(Clone, Args)]
pub struct Behaviour {
    /// Be slow: take this long over each command
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = humantime::parse_duration)]
    pub delay: Duration,
    /// Be flaky: answer this share of commands with a retryable error
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    pub flaky: f64,
    /// Be silent: leave this share of commands unanswered
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    pub silent: f64,
    /// Refuse for good a payload that has this field, or this value in it, as in /unit=pza. May be repeated
    #[arg(long, value_name = "FIELD[=VALUE]")]
    pub refuse: Vec<Refusal>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let share = text.trim_end_matches('%').parse().ok();
    share.filter(|share| (0.0..=100.0).contains(share)).ok_or("must be from 0 to 100")
}

#[derive(Clone)]
pub struct Refusal {
    pointer: String,
    value: Option<String>,
}

impl FromStr for Refusal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (field, value) =
            text.split_once('=').map_or((text, None), |(field, value)| (field, Some(value.to_owned())));
        match field.trim_start_matches('/') {
            "" => Err("must name a field, as in /unit=pza or /family/code"),
            path => Ok(Self { pointer: format!("/{path}"), value }),
        }
    }
}

impl Refusal {
    fn error(&self, payload: &Value) -> Option<Value> {
        let found = payload.pointer(&self.pointer)?;
        let equals = |text: &String| match (found, text.parse::<f64>()) {
            (Value::Number(number), Ok(wanted)) => number.as_f64() == Some(wanted),
            _ => found.as_str().map_or_else(|| found.to_string(), str::to_owned) == *text,
        };
        let code = format!("UNKNOWN{}", self.pointer.replace('/', "_").to_uppercase());
        let error = || json!({ "code": code, "message": format!("{found} is not accepted"), "field": self.pointer });
        self.value.as_ref().is_none_or(equals).then(error)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Command {
    message_id: String,
    product_id: String,
    payload: Box<RawValue>,
}

pub struct PowerStreet {
    stage: Stage,
    commands: StreamConsumer<Notices>,
    behaviour: Behaviour,
    random: RefCell<Rng>,
    tally: RefCell<BTreeMap<&'static str, u64>>,
}

impl PowerStreet {
    pub fn new(stage: &Stage, behaviour: Behaviour, seed: u64) -> Result<Self> {
        let commands = stage.read(&stage.topics.commands, Start::WhereLeft)?;
        let random = Rng::with_seed(seed).into();
        Ok(Self { stage: stage.clone(), commands, behaviour, random, tally: RefCell::default() })
    }

    /// Answers commands for as long as `other` runs.
    pub async fn answer_during(&self, other: impl Future<Output = Result<()>>) -> Result<()> {
        let records = self.commands.stream().filter_map(|record| ready(record.ok()));
        let answers = records.filter_map(|record| ready(self.decide(record.payload().unwrap_or_default())));
        let send = async |(key, response): (String, Value)| {
            tokio::time::sleep(self.behaviour.delay).await;
            self.stage.write(&self.stage.topics.responses, &key, &response.to_string()).await
        };
        tokio::select! {
            failed = answers.map(Ok).try_for_each_concurrent(MAX_AT_ONCE, send) => failed,
            result = other => result,
        }
    }

    /// The response and its key, or `None` to say nothing.
    fn decide(&self, record: &[u8]) -> Option<(String, Value)> {
        let count = |what| *self.tally.borrow_mut().entry(what).or_default() += 1;
        let happens = |percent| self.random.borrow_mut().f64() * 100.0 < percent;
        let command: Command = serde_json::from_slice(record).inspect_err(|_| count("unreadable")).ok()?;
        if happens(self.behaviour.silent) {
            count("left unanswered");
            return None;
        }
        let (status, error) = if happens(self.behaviour.flaky) {
            ("RETRYABLE_ERROR", Some(json!({ "code": "BUSY", "message": "Try again later" })))
        } else {
            let payload = serde_json::from_str(command.payload.get()).unwrap_or_default();
            let error = self.behaviour.refuse.iter().find_map(|refusal| refusal.error(&payload));
            (if error.is_some() { "FATAL_ERROR" } else { "SUCCESS" }, error)
        };
        count(status);
        Some((command.product_id, json!({ "messageId": command.message_id, "status": status, "error": error })))
    }

    pub fn commands(&self) -> u64 {
        self.tally.borrow().values().sum()
    }

    pub fn summary(&self) -> String {
        let title = format!("Power Street got {} commands:", self.commands());
        self.tally.borrow().iter().fold(title, |text, (label, count)| format!("{text}\n{count:>9}  {label}"))
    }

    /// Commits how far it has read, unless the broker is away.
    pub async fn close(self) {
        let closing = tokio::task::spawn_blocking(move || drop(self.commands));
        tokio::time::timeout(Duration::from_secs(3), closing).await.ok();
    }
}
