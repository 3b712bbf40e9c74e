//! Plays SPPD: sends requests, and listens for their outcomes.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    num::NonZeroU32,
    time::Duration,
};

use adapters_kafka::Notices;
use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rdkafka::{Message, consumer::StreamConsumer};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};

use super::stage::{Stage, Start};

const MAX_UNACKNOWLEDGED: usize = 1000;

pub struct Request {
    pub request_id: String,
    pub product_id: String,
    pub value: String,
}

impl Request {
    pub fn new(product_id: String, payload: &str) -> Self {
        let request_id = new_request_id();
        let value = format!(r#"{{"requestId":"{request_id}","productId":{},"payload":{payload}}}"#, json!(product_id));
        Self { request_id, product_id, value }
    }
}

/// Never from the seed, or a repeated run would be all duplicates.
pub fn new_request_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    request_id: String,
    number: u32,
    pub product_id: String,
    pub state: String,
    error: Option<Failure>,
}

#[derive(Clone, Deserialize)]
struct Failure {
    code: String,
}

pub struct Sppd {
    stage: Stage,
    outcomes: StreamConsumer<Notices>,
    tally: RefCell<Tally>,
}

#[derive(Default)]
struct Tally {
    /// By request id, with the highest outcome so far.
    sent: HashMap<String, Option<Outcome>>,
    /// Requests that have an outcome, or that repeat an id and so will get none.
    settled: usize,
    elapsed: Duration,
}

impl Sppd {
    pub fn new(stage: &Stage) -> Result<Self> {
        let outcomes = stage.read(&stage.topics.outcomes, Start::Now)?;
        Ok(Self { stage: stage.clone(), outcomes, tally: RefCell::default() })
    }

    /// Sends `count` requests, and returns when each has ended or parked.
    pub async fn sync(
        &self,
        requests: impl Iterator<Item = Request>,
        count: usize,
        rate: Option<NonZeroU32>,
        patience: Duration,
    ) -> Result<()> {
        tokio::try_join!(self.send(requests, rate), self.await_outcomes(count, patience)).map(drop)
    }

    async fn send(&self, requests: impl Iterator<Item = Request>, rate: Option<NonZeroU32>) -> Result<()> {
        let start = Instant::now();
        let paced = stream::iter(requests.zip(0..)).then(async |(request, index)| {
            if let Some(rate) = rate {
                sleep_until(start + Duration::from_secs(index) / rate.get()).await;
            }
            let mut tally = self.tally.borrow_mut();
            tally.settled += usize::from(tally.sent.contains_key(&request.request_id));
            tally.sent.entry(request.request_id.clone()).or_default();
            request
        });
        let write = async |request: Request| {
            self.stage.write(&self.stage.topics.requests, &request.product_id, &request.value).await
        };
        paced.map(write).buffered(MAX_UNACKNOWLEDGED).try_collect().await
    }

    async fn await_outcomes(&self, count: usize, patience: Duration) -> Result<()> {
        let style = ProgressStyle::with_template("{bar:40} {human_pos} of {human_len} outcomes, {elapsed}")?;
        let bar = ProgressBar::new(count as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        let start = Instant::now();
        while self.tally.borrow().settled < count {
            if timeout(patience, self.next_outcome()).await.is_err() {
                bail!(
                    "no outcome came for {}. Are the service and a Power Street running? A request also has none \
                     while it waits behind a parked one, or if its requestId was used before",
                    humantime::format_duration(patience)
                );
            }
            let mut tally = self.tally.borrow_mut();
            tally.elapsed = start.elapsed();
            bar.set_position(tally.settled as u64);
        }
        Ok(())
    }

    /// The next outcome that is news about one of our requests.
    pub async fn next_outcome(&self) -> Outcome {
        loop {
            let Ok(record) = self.outcomes.recv().await else { continue };
            let Ok(outcome) = serde_json::from_slice::<Outcome>(record.payload().unwrap_or_default()) else { continue };
            let Tally { sent, settled, .. } = &mut *self.tally.borrow_mut();
            if let Some(highest) = sent.get_mut(&outcome.request_id)
                && highest.as_ref().is_none_or(|highest| highest.number < outcome.number)
            {
                *settled += usize::from(highest.replace(outcome.clone()).is_none());
                return outcome;
            }
        }
    }

    pub fn summary(&self) -> String {
        let tally = self.tally.borrow();
        let mut counts = BTreeMap::<_, usize>::new();
        for outcome in tally.sent.values() {
            let label = match outcome {
                Some(Outcome { state, error: Some(error), .. }) => format!("{state} ({})", error.code.escape_debug()),
                Some(Outcome { state, .. }) => state.clone(),
                None => "no outcome yet".to_owned(),
            };
            *counts.entry(label).or_default() += 1;
        }
        let title =
            format!("SPPD sent {} requests, and heard in {:.1} s:", tally.sent.len(), tally.elapsed.as_secs_f64());
        counts.iter().fold(title, |text, (label, count)| format!("{text}\n{count:>9}  {label}"))
    }
}
