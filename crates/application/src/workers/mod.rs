//! The loops that run in each replica.
//!
//! - `admission` first checks that the database and the consumer group belong together.
//! - A `reader` per topic decodes and validates records, and puts them in the `inbox`.
//! - The `writer` commits whatever is in the inbox or has come due.
//! - The `sender` publishes what a commit claimed, and returns the broker's answers to the inbox.
//! - The `response_watermark` tells the writer when a missing response may time out.
//! - A `lag_monitor` per topic notices that Kafka is away or that a consumer is stuck.
//! - The `repair_runner` advances the running repairs.
//! - The `indexer` keeps the list and the counts of products up to date.
//! - A `notifier` per receiver delivers its notifications.
//!
//! Every `select!` here is biased. An unbiased one picks a branch at random, and a simulation could
//! then not be repeated from its seed.

mod admission;
mod backoff;
mod claimant;
mod error;
mod in_flight;
mod inbox;
mod indexer;
mod lag_monitor;
mod notifier;
mod reader;
mod refusals;
mod repair_runner;
mod response_watermark;
mod send_results;
mod sender;
mod writer;

use std::{convert::identity, sync::Arc};

use domain::Response;
use jiff::Timestamp;
use tokio::{sync::mpsc, task::JoinSet, time::Instant};
use tokio_util::sync::CancellationToken;

pub use self::{admission::obstacle_to_admission, error::WorkerError};
use self::{
    backoff::Backoff, inbox::Inbox, refusals::Suspects, response_watermark::ResponseWatermark,
    writer::Writer,
};
use crate::{
    Operations, Topic,
    ports::{Backlog, Publisher, Request, Source, StoreError},
    sync::CheckedRequest,
};

pub struct Workers {
    pub operations: Operations,
    pub requests: Input<Request>,
    pub responses: Input<Response>,
    pub publisher: Arc<dyn Publisher>,
}

/// A topic that the service reads.
#[derive(Clone)]
pub struct Input<T> {
    pub source: Arc<dyn Source<T>>,
    pub backlog: Arc<dyn Backlog>,
}

impl Workers {
    /// Runs the workers until `stop` is cancelled. It then goes on until the result of every send
    /// is committed, so that no work is left waiting for a lease to end.
    ///
    /// The workers wait through outages. An error that waiting cannot cure ends all of them.
    pub async fn run(self, stop: CancellationToken) -> Result<(), WorkerError> {
        let started_at = Instant::now();
        let Some(prepared) = stop.run_until_cancelled(self.prepare()).await else {
            return Ok(());
        };
        prepared?;

        let Self {
            operations,
            requests,
            responses,
            publisher,
        } = self;
        let Operations {
            store,
            validator,
            rules,
            notes: replica,
            ..
        } = operations.clone();

        // The lag monitors start first, because they tell the status if Kafka delays the admission.
        let mut tasks = JoinSet::new();
        tasks.spawn(lag_monitor::run(
            Topic::Requests,
            requests.source.clone(),
            requests.backlog.clone(),
            replica.clone(),
            started_at,
            stop.clone(),
        ));
        tasks.spawn(lag_monitor::run(
            Topic::Responses,
            responses.source.clone(),
            responses.backlog.clone(),
            replica.clone(),
            started_at,
            stop.clone(),
        ));
        let admitted = admission::wait(&operations, [&*requests.backlog, &*responses.backlog]);
        let Some(claimant) = stop.run_until_cancelled(admitted).await.transpose()? else {
            return Ok(());
        };

        let (inbox, senders) = Inbox::new();
        let (dispatches, to_send) = mpsc::unbounded_channel();
        let (watermark, advance_watermark) =
            ResponseWatermark::new(responses.backlog.clone(), stop.clone());
        let check = move |request| CheckedRequest::new(request, &validator);
        let writer = Writer {
            store,
            requests: requests.source.clone(),
            responses: responses.source.clone(),
            rules,
            claimant,
            command_mapping: publisher.command_mapping(),
            replica: replica.clone(),
            watermark,
            inbox,
            in_flight: Default::default(),
            suspects: Suspects::default(),
            taken: Default::default(),
            committed_at: Instant::now(),
            dispatches,
            stop: stop.clone(),
        };

        tasks.spawn(reader::run(
            Topic::Requests,
            requests.source.clone(),
            check,
            senders.requests,
            replica.clone(),
            stop.clone(),
        ));
        tasks.spawn(reader::run(
            Topic::Responses,
            responses.source.clone(),
            identity,
            senders.responses,
            replica.clone(),
            stop.clone(),
        ));
        tasks.spawn(sender::run(publisher, to_send, senders.send_results));
        tasks.spawn(repair_runner::run(operations.clone(), stop.clone()));
        tasks.spawn(indexer::run(operations.clone(), stop.clone()));
        for receiver in 0..replica.receivers.len() {
            tasks.spawn(until(
                stop.clone(),
                notifier::deliver(operations.clone(), receiver),
            ));
        }
        tasks.spawn(until(
            stop.clone(),
            notifier::announce_approvals(operations.clone()),
        ));
        tasks.spawn(async move {
            let backlogs = [&*requests.backlog, &*responses.backlog];
            let watch = admission::watch_group(&operations, backlogs);
            stop.run_until_cancelled(watch).await;
            Ok(())
        });
        tasks.spawn(advance_watermark);
        tasks.spawn(writer.run());
        while let Some(ended) = tasks.join_next().await {
            ended??;
        }
        Ok(())
    }

    /// Waits until the database is there and migrated.
    async fn prepare(&self) -> Result<(), StoreError> {
        let downtime = &self.operations.replica().workers;
        downtime.record(false, Timestamp::now());
        let mut backoff = Backoff::default();
        while let Err(error) = self.operations.store.prepare().await {
            backoff.wait(error).await?;
        }
        backoff.end();
        downtime.record(true, Timestamp::now());
        tracing::info!("the database is ready");
        Ok(())
    }
}

async fn until(stop: CancellationToken, work: impl Future) -> Result<(), WorkerError> {
    stop.run_until_cancelled(work).await;
    Ok(())
}
