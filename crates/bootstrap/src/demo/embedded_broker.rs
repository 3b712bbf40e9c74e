//! librdkafka's own broker, on a loopback port. It keeps the last 5 MiB of each partition, in memory.

use anyhow::Result;
use rdkafka::{
    ClientConfig, bindings,
    mocking::MockCluster,
    producer::{BaseProducer, DefaultProducerContext, Producer},
};

pub struct EmbeddedBroker {
    /// The broker lives inside a client.
    host: BaseProducer,
}

impl EmbeddedBroker {
    /// For its clients. It holds every empty fetch for the whole wait, and every rebalance for most of a session.
    pub const PROPERTIES: [(&str, &str); 3] =
        [("fetch.wait.max.ms", "10"), ("session.timeout.ms", "3000"), ("heartbeat.interval.ms", "300")];

    #[allow(unsafe_code)]
    pub fn start() -> Result<Self> {
        let host: BaseProducer = ClientConfig::new().set("test.mock.num.brokers", "1").create()?;
        // The default of 3 s is for clients that start apart. A replica's two consumers join together.
        // SAFETY: the client was made with a mock cluster, and owns it for as long as it lives.
        unsafe {
            let cluster = bindings::rd_kafka_handle_mock_cluster(host.client().native_ptr());
            bindings::rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 300);
        }
        Ok(Self { host })
    }

    pub fn cluster(&self) -> MockCluster<'_, DefaultProducerContext> {
        self.host.client().mock_cluster().expect("the client was made with one")
    }

    pub fn address(&self) -> String {
        self.cluster().bootstrap_servers()
    }

    pub fn create_topic(&self, name: &str, partitions: i32) -> Result<()> {
        Ok(self.cluster().create_topic(name, partitions, 1)?)
    }
}
