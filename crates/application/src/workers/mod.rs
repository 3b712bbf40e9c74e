//! The loops of one replica: a reader per topic, one writer, a sender, a lookout, a mender and a watchman.

mod inbox;
mod lookout;
mod mender;
mod outage;
mod reader;
mod sender;
mod watchman;
mod writer;

use std::sync::Arc;

use domain::Response;
use tokio::{
    sync::mpsc,
    task::{JoinError, JoinSet},
};
use tokio_util::sync::CancellationToken;

use self::{inbox::Inbox, lookout::Lookout, outage::Outage, writer::Writer};
use crate::{
    Operations,
    ports::{Backlog, Publisher, Request, Source, SourceError, StoreError},
    use_cases::accept_requests::Checked,
};

pub struct Workers {
    pub operations: Operations,
    pub requests: Arc<dyn Source<Request>>,
    pub responses: Arc<dyn Source<Response>>,
    pub response_backlog: Arc<dyn Backlog>,
    pub publisher: Arc<dyn Publisher>,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("a Kafka consumer failed for good: {0}")]
    Source(#[from] SourceError),
    #[error("a worker crashed: {0}")]
    Crashed(#[from] JoinError),
}

impl Workers {
    /// Runs until `stop`, and then until every send is answered and committed, so that no work is left under a lease.
    /// Outages are waited out. An error is one that waiting cannot cure, and it ends all the workers.
    pub async fn run(self, stop: CancellationToken) -> Result<(), WorkerError> {
        let Some(prepared) = stop.run_until_cancelled(self.prepare()).await else { return Ok(()) };
        prepared?;

        let (inbox, doors) = Inbox::new();
        let (dispatches, to_send) = mpsc::unbounded_channel();
        let Operations { store, validator, rules, notes, .. } = self.operations.clone();
        let check = move |request| Checked::new(request, &validator);

        let mut tasks = JoinSet::new();
        tasks.spawn(reader::run(self.requests.clone(), check, doors.requests, stop.clone()));
        tasks.spawn(reader::run(self.responses.clone(), Arc::new, doors.responses, stop.clone()));
        tasks.spawn(sender::run(self.publisher, to_send, doors.receipts));
        tasks.spawn(mender::run(self.operations, stop.clone()));
        tasks.spawn(watchman::run(self.response_backlog.clone(), notes.clone(), stop.clone()));
        let (lookout, looking) = Lookout::new(self.response_backlog, stop.clone());
        tasks.spawn(looking);
        let Self { requests, responses, .. } = self;
        tasks.spawn(Writer { store, requests, responses, rules, notes, lookout, inbox, dispatches, stop }.run());
        while let Some(ended) = tasks.join_next().await {
            ended??;
        }
        Ok(())
    }

    async fn prepare(&self) -> Result<(), StoreError> {
        let mut outage = Outage::default();
        while let Err(error) = self.operations.store.prepare().await {
            outage.wait(error).await?;
        }
        outage.end();
        tracing::info!("the database is ready");
        Ok(())
    }
}
