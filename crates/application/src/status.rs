//! Whether all is well, and if not, who is at fault and since when.

use std::sync::Mutex;

use domain::{BreakerState, State};
use jiff::Timestamp;

use crate::{Operations, ports::Agenda};

/// One or two attempts can fail by chance.
const FAILURES_TO_BLAME: u64 = 3;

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

    fn since(&self) -> Option<Timestamp> {
        *self.0.lock().expect("no panic under the lock")
    }
}

impl Operations {
    pub async fn status(&self) -> Status {
        let asked_at = Timestamp::now();
        let Ok((agenda, _)) = self.queries.flow().await else {
            self.notes.database.note(false, asked_at);
            return Status { condition: Condition::DatabaseAway, since: self.notes.database.since(), parked: None };
        };
        let parked = agenda.totals.states.sum(State::is_parked);
        let away = [(Condition::DatabaseAway, &self.notes.database), (Condition::BrokerAway, &self.notes.broker)];
        let trouble = away.into_iter().find_map(|(condition, absence)| Some((condition, absence.since()?)));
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
