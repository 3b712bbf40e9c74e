//! Whether all is well, and if not, who is at fault and since when.

use std::sync::Mutex;

use domain::{BreakerState, State};
use jiff::{SignedDuration, Timestamp};

use crate::{Hang, Operations, Topic, ports::Agenda};

/// One or two attempts can fail by chance.
const FAILURES_TO_BLAME: u64 = 3;
/// Longer than it takes to get the lock from a replica that has frozen with it.
const TIME_TO_COMMIT: SignedDuration = SignedDuration::from_secs(30);

domain::vocabulary! {
    /// The first that holds is the one reported.
    Condition {
        DatabaseAway = "POSTGRESQL_AWAY",
        BrokerAway = "KAFKA_AWAY",
        Paused = "PAUSED",
        BrokerRefusing = "KAFKA_REFUSING",
        PowerStreetFailing = "POWER_STREET_FAILING",
        Recovering = "RECOVERING",
        NeedsAttention = "NEEDS_ATTENTION",
        Well = "WELL",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub condition: Condition,
    pub since: Option<Timestamp>,
    /// Unknown while the database is away.
    pub parked: Option<u64>,
}

/// Since when this replica has failed to reach a server, by its own clock.
#[derive(Default)]
pub struct Absence(Mutex<Option<Timestamp>>);

impl Absence {
    /// `asked_at` is when the try began, since a try that fails may take long.
    pub fn note(&self, is_present: bool, asked_at: Timestamp) {
        let mut since = self.0.lock().expect("no panic under the lock");
        *since = (!is_present).then(|| since.unwrap_or(asked_at));
    }

    pub fn since(&self) -> Option<Timestamp> {
        *self.0.lock().expect("no panic under the lock")
    }
}

impl Operations {
    /// A fault that only a restart can cure.
    pub fn hang(&self) -> Option<Hang> {
        self.notes.vitals.hang()
    }

    /// A database that can be read may still refuse every commit, as when its disk is full.
    pub fn can_commit(&self) -> bool {
        let since = self.notes.workers.since().or(self.notes.database.since());
        since.is_none_or(|since| Timestamp::now().duration_since(since) < TIME_TO_COMMIT)
    }

    /// How many of the topic's records the replicas, together, have yet to handle.
    pub fn lag(&self, topic: Topic) -> Option<u64> {
        *self.notes.lag[topic as usize].lock().expect("no panic under the lock")
    }

    pub async fn status(&self) -> Status {
        let asked_at = Timestamp::now();
        let Ok((agenda, _)) = self.queries.flow().await else {
            self.notes.database.note(false, asked_at);
            return Status { condition: Condition::DatabaseAway, since: self.notes.database.since(), parked: None };
        };
        let parked = agenda.totals.states.sum(State::is_parked);
        let broker_away = self.notes.broker.iter().filter_map(Absence::since).min();
        let away = [(Condition::DatabaseAway, self.notes.database.since()), (Condition::BrokerAway, broker_away)];
        let trouble = away.into_iter().find_map(|(condition, since)| Some((condition, since?)));
        let (condition, since) = trouble.or_else(|| trouble_in_flow(&agenda)).unzip();
        let otherwise = if parked > 0 { Condition::NeedsAttention } else { Condition::Well };
        Status { condition: condition.unwrap_or(otherwise), since, parked: Some(parked) }
    }
}

fn trouble_in_flow(Agenda { flow, totals, .. }: &Agenda) -> Option<(Condition, Timestamp)> {
    if let Some(pause) = &flow.pause {
        return Some((Condition::Paused, pause.since));
    }
    let is_open = flow.breaker.state() == BreakerState::Open;
    let retrying = totals.states.sum(|state| state == State::PendingRetryPublish);
    let is_trying = retrying + totals.traffic.in_flight + totals.traffic.ready > 0;
    match flow.streak.filter(|streak| is_open || (is_trying && streak.failures >= FAILURES_TO_BLAME)) {
        Some(streak) if streak.is_the_brokers => Some((Condition::BrokerRefusing, streak.since)),
        Some(streak) => Some((Condition::PowerStreetFailing, streak.since)),
        None if flow.breaker.state() == BreakerState::Closed => None,
        None => Some((Condition::Recovering, flow.breaker.since()?)),
    }
}
