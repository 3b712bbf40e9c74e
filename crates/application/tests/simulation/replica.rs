//! A simulated replica, which runs the real workers on simulated ports until it crashes or stops.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use application::{
    Input, Operations, ReplicaState, Validator, Workers,
    ports::{Changes, CommitId, Intake, NewRequest, RecordChanges, StoreError, Stored},
};
use async_trait::async_trait;
use domain::ProductRequest;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    consumer::Consumer,
    dice::{millis, up_to},
    kafka::Member,
    mappings::Mappings,
    memory::{Link, Memory},
    producer::Producer,
    receivers::Listener,
    world::{Spell, World},
};

const TIME_TO_STOP: Duration = Duration::from_secs(15);

pub struct Replica {
    pub member: Member,
    pub operations: Operations,
    pub process: Arc<Process>,
    pub stop: CancellationToken,
    pub started_at: Instant,
}

/// The faults of one replica, shared by all of the replica's ports.
pub struct Process {
    pub world: Arc<World>,
    pub death: CancellationToken,
    pub freeze: Spell,
    /// Each `stuck_` fault blocks one port, while the replica's other ports keep working.
    pub stuck_store: Spell,
    pub stuck_requests: Spell,
    pub stuck_responses: Spell,
    pub stuck_producer: Spell,
    /// The latest commit that this replica has tried to store.
    own_commit: Mutex<Option<CommitId>>,
}

impl Process {
    /// Simulates the latency of one call, during which the process may freeze or crash.
    pub async fn step(&self) {
        sleep(Duration::from_millis(1).max(up_to(self.world.plan.slowest_call))).await;
        self.freeze.wait_out().await;
        if self.world.strikes(self.world.plan.crash) {
            self.death.cancel();
        }
        // A dead replica's tasks are dropped one by one, and no task may act while it waits to be
        // dropped.
        if self.death.is_cancelled() {
            std::future::pending().await
        }
    }
}

#[async_trait]
impl Link for Process {
    async fn cross(&self) -> Stored<()> {
        self.stuck_store.wait_out().await;
        self.step().await;
        let is_lost = self.world.database_outage.end().is_some()
            || self.world.strikes(self.world.plan.lost_call);
        if is_lost {
            Err(StoreError::Unavailable("the connection was lost".into()))
        } else {
            Ok(())
        }
    }

    fn distort(&self, requests: &mut Vec<ProductRequest>) {
        self.world.plan.planted_bug.inspect(|bug| bug(requests));
    }

    fn distort_intake(&self, intake: &mut Intake) {
        if self.world.plan.hides_other_commits {
            intake.last_commit = *self.own_commit.lock().unwrap();
        }
    }

    fn check(&self, changes: &Changes, records: &RecordChanges) -> Stored<()> {
        *self.own_commit.lock().unwrap() = records.intake.last_commit;
        let world = &self.world;
        let is_faulty = |request: &NewRequest| {
            let id = request.origin.request_id.as_str();
            world.state().faulty_requests.contains(id)
        };
        if world.plan.refuses_rows && !world.is_mended() && changes.requests.iter().any(is_faulty) {
            return Err(StoreError::BadData("a constraint is violated".into()));
        }
        Ok(())
    }
}

impl Replica {
    pub fn is_alive(&self) -> bool {
        !self.process.death.is_cancelled()
    }
}

/// Starts a replica, and replaces it whenever it ends, as Kubernetes would.
pub async fn keep_one_running(world: Arc<World>) {
    loop {
        let (replica, workers) = wire(&world);
        world.state().replicas.push(replica.clone());
        world.rebalance(false);

        let working = tokio::spawn(workers.run(replica.stop.clone()));
        let abort = working.abort_handle();
        let death = replica.process.death.clone();
        tokio::spawn(async move {
            replica.stop.cancelled().await;
            sleep(TIME_TO_STOP).await;
            replica.process.death.cancel();
        });
        if let Some(ended) = death.run_until_cancelled(working).await {
            world
                .state()
                .faults_found
                .extend(ended.unwrap().err().map(|error| error.to_string()));
        }
        death.cancel();
        abort.abort();

        // The consumer group takes a while to notice that a member has gone.
        sleep(millis(0..=2000)).await;
        world.rebalance(false);
        sleep(millis(0..=2000)).await;
    }
}

fn wire(world: &Arc<World>) -> (Arc<Replica>, Workers) {
    let member = world.state().replicas.len();
    let process = Arc::new(Process {
        world: world.clone(),
        death: CancellationToken::new(),
        freeze: Spell::default(),
        stuck_store: Spell::default(),
        stuck_requests: Spell::default(),
        stuck_responses: Spell::default(),
        stuck_producer: Spell::default(),
        own_commit: Mutex::default(),
    });
    let store = Arc::new(Memory {
        database: world.database.clone(),
        link: process.clone(),
    });
    let validator = Validator::new(Some(&json!({ "required": ["unit"] })), 1000)
        .unwrap()
        .into();
    let replica_state = ReplicaState::default()
        .with_unattended(world.plan.unattended.clone())
        .with_receivers(
            (0..world.plan.receivers)
                .map(|_| Arc::new(Listener(process.clone())) as _)
                .collect(),
        )
        .with_approval(world.plan.approval)
        .with_decoder(Arc::new(Mappings(world.clone())))
        .into();
    let operations = Operations {
        store: store.clone(),
        queries: store,
        validator,
        rules: world.plan.rules,
        notes: replica_state,
    };

    let requests = Consumer::new(member, &process, |process| {
        (&process.world.requests, &process.stuck_requests)
    });
    let responses = Consumer::new(member, &process, |process| {
        (&process.world.responses, &process.stuck_responses)
    });
    let workers = Workers {
        operations: operations.clone(),
        requests: Input {
            source: requests.clone(),
            backlog: requests,
        },
        responses: Input {
            source: responses.clone(),
            backlog: responses,
        },
        publisher: Arc::new(Producer(process.clone())),
    };
    (
        Arc::new(Replica {
            member,
            operations,
            process,
            stop: CancellationToken::new(),
            started_at: Instant::now(),
        }),
        workers,
    )
}
