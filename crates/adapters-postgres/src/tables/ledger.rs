//! The one row of running totals and queue heads, and the lock that every commit takes.

use application::ports::{Agenda, StoreError, Totals};
use diesel::{
    PgConnection, QueryableByName, RunQueryDsl,
    connection::SimpleConnection,
    sql_query,
    sql_types::{BigInt, Integer, Nullable, Text, Timestamptz},
};
use domain::{MACHINE_VERSION, Sequence};
use jiff::Timestamp;

use super::rows::to_text;
use crate::error::{Result, unreadable};

const COLUMNS: &str = "clock_timestamp() AS now, machine_version, last_sequence, in_flight, duplicates, quarantined,
    states::text, first_ready, next_wake_at, next_outcome_at";

pub struct Ledger {
    pub now: Timestamp,
    pub totals: Totals,
    pub quarantined: u64,
    pub heads: Heads,
}

#[derive(Clone, Copy, QueryableByName)]
pub struct Heads {
    #[diesel(sql_type = Nullable<BigInt>)]
    pub first_ready: Option<Sequence>,
    #[diesel(sql_type = Nullable<Timestamptz>)]
    pub next_wake_at: Option<Timestamp>,
    #[diesel(sql_type = Nullable<Timestamptz>)]
    pub next_outcome_at: Option<Timestamp>,
}

impl Ledger {
    pub fn agenda(&self) -> Agenda {
        let from_now = |at: Timestamp| at.duration_since(self.now).try_into().unwrap_or_default();
        Agenda {
            in_flight: self.totals.in_flight,
            has_ready: self.heads.first_ready.is_some(),
            next_wake_in: self.heads.next_wake_at.map(from_now),
            next_outcome_in: self.heads.next_outcome_at.map(from_now),
        }
    }
}

/// An advisory lock, because its waiters are served in order and a row lock's are not. The read is a statement of its
/// own, so that its snapshot and its time are from after the wait.
pub fn lock(connection: &mut PgConnection) -> Result<Ledger> {
    connection.batch_execute("SELECT pg_advisory_xact_lock('ledger'::regclass::oid::bigint)")?;
    read(connection)
}

/// Fails if the database belongs to a newer machine.
pub fn read(connection: &mut PgConnection) -> Result<Ledger> {
    sql_query(format!("SELECT {COLUMNS} FROM ledger")).get_result::<Row>(connection)?.decode()
}

/// `added` has the earliest of what this commit put in each queue. The new head is there or after the old one.
pub fn update(connection: &mut PgConnection, totals: &Totals, quarantined: usize, added: Heads) -> Result<Ledger> {
    let sql = format!(
        "UPDATE ledger SET
            last_sequence = $1, in_flight = $2, duplicates = $3, states = $4::jsonb, quarantined = quarantined + $5,
            first_ready = (SELECT queue_place FROM open_transactions
                           WHERE queue_place >= least(first_ready, $6) ORDER BY queue_place LIMIT 1),
            next_wake_at = (SELECT wake_at FROM open_transactions
                            WHERE wake_at >= least(next_wake_at, $7) ORDER BY wake_at LIMIT 1),
            next_outcome_at = (SELECT due_at FROM outbox
                               WHERE due_at >= least(next_outcome_at, $8) ORDER BY due_at LIMIT 1)
         RETURNING {COLUMNS}"
    );
    sql_query(sql)
        .bind::<BigInt, _>(totals.last_sequence)
        .bind::<BigInt, _>(totals.in_flight.cast_signed())
        .bind::<BigInt, _>(totals.duplicates.cast_signed())
        .bind::<Text, _>(to_text(&totals.states))
        .bind::<BigInt, _>(quarantined as i64)
        .bind::<Nullable<BigInt>, _>(added.first_ready)
        .bind::<Nullable<Timestamptz>, _>(added.next_wake_at)
        .bind::<Nullable<Timestamptz>, _>(added.next_outcome_at)
        .get_result::<Row>(connection)?
        .decode()
}

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = Timestamptz)]
    now: Timestamp,
    #[diesel(sql_type = Integer)]
    machine_version: i32,
    #[diesel(sql_type = BigInt)]
    last_sequence: i64,
    #[diesel(sql_type = BigInt)]
    in_flight: i64,
    #[diesel(sql_type = BigInt)]
    duplicates: i64,
    #[diesel(sql_type = BigInt)]
    quarantined: i64,
    #[diesel(sql_type = Text)]
    states: String,
    #[diesel(embed)]
    heads: Heads,
}

impl Row {
    fn decode(self) -> Result<Ledger> {
        let version = self.machine_version.cast_unsigned();
        if version > MACHINE_VERSION {
            return Err(StoreError::NewerMachine(version).into());
        }
        let totals = Totals {
            last_sequence: self.last_sequence,
            in_flight: self.in_flight.cast_unsigned(),
            duplicates: self.duplicates.cast_unsigned(),
            states: serde_json::from_str(&self.states).map_err(unreadable)?,
        };
        Ok(Ledger { now: self.now, totals, quarantined: self.quarantined.cast_unsigned(), heads: self.heads })
    }
}
