//! Compares the group's committed offsets with the end of a topic.
//!
//! It has a client of its own, which never joins the group. A consumer's questions would wait behind its own fetches.

use std::{sync::Arc, time::Duration};

use application::ports::Backlog;
use async_trait::async_trait;
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{Consumer, StreamConsumer},
    error::{KafkaError, KafkaResult, RDKafkaErrorCode},
};
use tokio::task::JoinSet;

use crate::{
    Notices,
    background::{Closer, ClosesInBackground},
};

const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(500);

pub struct GroupBacklog {
    topic: Arc<Topic>,
    _polling: JoinSet<()>,
}

struct Topic {
    name: String,
    client: ClosesInBackground<StreamConsumer<Notices>>,
}

impl GroupBacklog {
    pub fn new(config: &ClientConfig, topic: &str, closer: &Closer) -> KafkaResult<Self> {
        let client = closer.adopt(config.create_with_context(Notices::default())?);
        let topic = Arc::new(Topic { name: topic.to_owned(), client });
        // No record ever comes, but the client's logs and errors pile up unless it is polled.
        let (polled, mut polling) = (topic.clone(), JoinSet::new());
        polling.spawn(async move {
            loop {
                polled.client.recv().await.ok();
            }
        });
        Ok(Self { topic, _polling: polling })
    }

    /// Tries until the broker answers.
    async fn ask<T: Send + 'static>(&self, question: impl Fn(&Topic) -> KafkaResult<T> + Clone + Send + 'static) -> T {
        loop {
            let (topic, question) = (self.topic.clone(), question.clone());
            match tokio::task::spawn_blocking(move || question(&topic)).await {
                Ok(Ok(answer)) => return answer,
                Ok(Err(error)) => self.topic.client.context().warn("reading offsets", &error.to_string()),
                Err(error) => tracing::debug!(%error, "the offsets were not read"),
            }
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
        }
    }
}

#[async_trait]
impl Backlog for GroupBacklog {
    async fn catch_up(&self) {
        let ends = self.ask(Topic::ends).await;
        loop {
            let ends = ends.clone();
            if self.ask(move |topic| topic.is_handled_up_to(&ends)).await {
                return;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn is_reachable(&self) -> bool {
        let topic = self.topic.clone();
        tokio::task::spawn_blocking(move || topic.ends().is_ok()).await.unwrap_or(false)
    }
}

impl Topic {
    /// By partition.
    fn ends(&self) -> KafkaResult<Vec<i64>> {
        let metadata = self.client.fetch_metadata(Some(&self.name), PATIENCE)?;
        match metadata.topics().iter().map(|topic| topic.partitions().len()).sum() {
            0 => Err(KafkaError::MetadataFetch(RDKafkaErrorCode::UnknownTopicOrPartition)),
            partitions => self.bounds(partitions, Offset::End),
        }
    }

    fn is_handled_up_to(&self, ends: &[i64]) -> KafkaResult<bool> {
        let committed = self.client.committed_offsets(self.list(ends.len(), Offset::Invalid)?, PATIENCE)?;
        let committed = offsets(&committed)?;
        let is_behind = |&partition: &usize| committed[partition].max(0) < ends[partition];
        let behind: Vec<_> = (0..ends.len()).filter(is_behind).collect();
        if behind.is_empty() {
            return Ok(true);
        }
        // What retention has removed will never be read.
        let starts = self.bounds(ends.len(), Offset::Beginning)?;
        Ok(behind.into_iter().all(|partition| starts[partition] >= ends[partition]))
    }

    fn bounds(&self, partitions: usize, bound: Offset) -> KafkaResult<Vec<i64>> {
        let found = offsets(&self.client.offsets_for_times(self.list(partitions, bound)?, PATIENCE)?)?;
        let unknown = KafkaError::OffsetFetch(RDKafkaErrorCode::OffsetNotAvailable);
        if found.iter().all(|&offset| offset >= 0) { Ok(found) } else { Err(unknown) }
    }

    fn list(&self, partitions: usize, offset: Offset) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name, 0, partitions as i32 - 1);
        list.set_all_offsets(offset).map(|()| list)
    }
}

/// By partition, and negative where there is none.
fn offsets(list: &TopicPartitionList) -> KafkaResult<Vec<i64>> {
    let mut found = vec![-1; list.count()];
    for each in list.elements() {
        each.error()?;
        found[each.partition() as usize] = each.offset().to_raw().unwrap_or(-1);
    }
    Ok(found)
}
