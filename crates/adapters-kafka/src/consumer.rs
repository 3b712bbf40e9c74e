//! Reads one topic. An offset is stored only after its record is committed in the database.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use application::{
    Unusable,
    ports::{Budget, Received, Record, Source, SourceError},
};
use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    consumer::{Consumer as _, StreamConsumer},
    error::{KafkaError, KafkaResult},
    message::BorrowedMessage,
};

use crate::{
    Notices,
    background::{Closer, ClosesInBackground},
    messages::Incoming,
    traceparent,
};

type Decode<T> = fn(Incoming<'_>) -> Result<T, Unusable>;

pub struct Consumer<T> {
    client: ClosesInBackground<StreamConsumer<Notices>>,
    topic: Arc<str>,
    decode: Decode<T>,
    /// It joins the group at the first read, so that a replica with no database holds no partitions.
    subscription: OnceLock<KafkaResult<()>>,
}

impl<T> Consumer<T> {
    pub fn new(config: &ClientConfig, topic: &str, decode: Decode<T>, closer: &Closer) -> KafkaResult<Self> {
        let client = closer.adopt(config.create_with_context(Notices::default())?);
        Ok(Self { client, topic: topic.into(), decode, subscription: OnceLock::new() })
    }

    fn read(&self, message: &BorrowedMessage<'_>) -> Received<T> {
        let value = message.payload();
        let record = Record {
            topic: self.topic.clone(),
            partition: message.partition(),
            offset: message.offset(),
            key: message.key().map(Vec::from),
            value: value.map(Vec::from),
        };
        let incoming = Incoming { value: value.unwrap_or_default(), traceparent: traceparent::header(message) };
        Received { record, message: (self.decode)(incoming) }
    }
}

#[async_trait]
impl<T: Send> Source<T> for Consumer<T> {
    async fn receive(&self, mut limit: Budget) -> Result<Vec<Received<T>>, SourceError> {
        let subscribed = self.subscription.get_or_init(|| self.client.subscribe(&[&self.topic]));
        subscribed.as_ref().map_err(|error| SourceError(error.to_string()))?;

        let (mut stream, mut received) = (self.client.stream(), Vec::new());
        while !limit.is_spent() {
            let next = if received.is_empty() { stream.next().await } else { stream.next().now_or_never().flatten() };
            match next {
                Some(Ok(message)) => {
                    let one = self.read(&message);
                    limit.spend(one.record.bytes());
                    received.push(one);
                }
                Some(Err(fatal @ KafkaError::MessageConsumptionFatal(_))) => {
                    return Err(SourceError(fatal.to_string()));
                }
                // Any other error is a notice, and has been logged.
                Some(Err(_)) => {}
                None => break,
            }
        }
        Ok(received)
    }

    fn mark_handled(&self, records: &[&Record]) {
        if records.is_empty() {
            return;
        }
        let mut next = BTreeMap::new();
        next.extend(records.iter().map(|record| (record.partition, Offset::Offset(record.offset + 1))));
        let mut list = TopicPartitionList::new();
        let listed =
            next.into_iter().try_for_each(|(partition, at)| list.add_partition_offset(&self.topic, partition, at));
        // It fails for a partition that has gone to another replica, which then finds those records to be repeats.
        if let Err(error) = listed.and_then(|()| self.client.store_offsets(&list)) {
            tracing::debug!(%error, "offsets not stored");
        }
    }
}
