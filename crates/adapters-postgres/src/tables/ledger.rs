//! The ledger's one row, and the lock that every commit takes.
//!
//! The row holds the running totals, the state of flow control, and the head of each queue. A scan
//! of a queue starts at its head, and so skips the dead index entries before it.

use application::ports::{Changes, Intake, Ledger, StoreError, Totals};
use diesel::{
    connection::SimpleConnection,
    dsl::sql,
    prelude::*,
    sql_types::{BigInt, Bool, Nullable, Timestamptz},
};
use domain::{Counts, Lane, MACHINE_VERSION, RepairId, Sequence, Traffic, Transaction};
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    connection::{Connection, Pending, Pipelined},
    error::Result,
    schema::ledger,
    sql_types::JsonText,
    statement::statement,
};

/// Both the read and the update return these columns, so a commit needs no second read.
const COLUMNS: &str = "
    clock_timestamp() AS now, machine_version, last_sequence, in_flight, ready, duplicates,
    unauthenticated, quarantined, states, flow, intake,
    first_places, next_wake_at, next_timeout_at, next_outcome_at,
    (SELECT id FROM repairs WHERE due_since IS NOT NULL ORDER BY due_since LIMIT 1) AS due_repair";

/// This condition finds the row without visiting its dead copies; see the second migration. With
/// `max`, a plan that was made while the table was small would read the whole index.
const IS_LIVE: &str = "version = (SELECT version FROM ledger ORDER BY version DESC LIMIT 1)";

#[derive(QueryableByName)]
#[diesel(table_name = ledger)]
struct Row {
    #[diesel(sql_type = Timestamptz)]
    now: Timestamp,
    machine_version: i32,
    last_sequence: i64,
    in_flight: i64,
    ready: i64,
    duplicates: i64,
    unauthenticated: i64,
    quarantined: i64,
    states: JsonText,
    flow: JsonText,
    intake: JsonText,
    first_places: Vec<Option<Sequence>>,
    next_wake_at: Option<Timestamp>,
    next_timeout_at: Option<Timestamp>,
    next_outcome_at: Option<Timestamp>,
    #[diesel(sql_type = Nullable<BigInt>)]
    due_repair: Option<RepairId>,
}

/// The port's [`Ledger`], together with the stored values that it has no field for.
pub struct LedgerRow {
    pub ledger: Ledger,
    pub quarantined: u64,
    pub intake: Intake,
    first_places: Vec<Option<Sequence>>,
}

impl LedgerRow {
    /// Returns the lowest place in a lane, or `None` if the lane is empty.
    pub fn first_place(&self, lane: Lane) -> Option<Sequence> {
        *self.first_places.get(lane as usize - 1)?
    }
}

/// Takes the commit lock and reads the ledger. The lock is advisory, because PostgreSQL serves the
/// waiters for an advisory lock in order, and those for a row lock in any order.
pub fn lock(connection: &mut Connection) -> Result<Pending<LedgerRow>> {
    statement("SELECT pg_advisory_xact_lock('ledger'::regclass::oid::bigint)").send(connection)?;
    // The read is a separate statement, so that its snapshot is taken after the wait for the lock.
    ask(connection)
}

/// Terminates the server process that holds the commit lock or the product index's, if its replica
/// has frozen. No timeout ends a process that waits for its client in the middle of a statement.
pub fn evict_frozen_holder(connection: &mut Connection) -> Result<()> {
    Ok(connection.batch_execute(
        "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
         WHERE locktype = 'advisory' AND granted
           AND database = datid AND datname = current_database()
           AND classid = 0 AND objid IN ('ledger'::regclass::oid, 'products'::regclass::oid)
           AND wait_event IN ('ClientRead', 'ClientWrite')
           AND state_change < now() - interval '10 s'",
    )?)
}

/// Fails if the database holds a newer machine version than this binary knows.
pub fn read(connection: &mut Connection) -> Result<LedgerRow> {
    ask(connection)?.wait(connection)
}

fn ask(connection: &mut Connection) -> Result<Pending<LedgerRow>> {
    let query = statement(format!("SELECT {COLUMNS} FROM ledger WHERE {IS_LIVE}"));
    Ok(query.ask(connection)?.only_row().and_then(Row::decode))
}

/// Stores the totals and finds each queue's new head. The search for a head starts at the old head
/// or at the earliest entry that this commit added, whichever comes first.
pub fn update(
    connection: &mut Connection,
    changes: &Changes,
    intake: &Intake,
    newly_quarantined: usize,
    added_outcome_at: Option<Timestamp>,
) -> Result<Pending<LedgerRow>> {
    let totals = &changes.totals;
    let written = || changes.transactions.iter().map(|each| &each.transaction);
    let added_places = Lane::ALL.map(|lane| {
        written()
            .filter(|each| each.lane() == Some(lane))
            .map(|each| each.place)
            .min()
    });
    let added_wake_at = written().filter_map(Transaction::wake_at).min();
    let added_timeout_at = written().filter_map(Transaction::timeout_at).min();
    let update = statement(format!(
        "UPDATE ledger SET
             version = version + 1,
             last_sequence = $last_sequence, in_flight = $in_flight, ready = $ready,
             duplicates = $duplicates, unauthenticated = $unauthenticated,
             quarantined = quarantined + $newly_quarantined,
             states = $states, flow = $flow, intake = $intake,
             first_places = ARRAY(
                 SELECT (SELECT place FROM open_transactions
                         WHERE lane = number AND place >= least(head, added) ORDER BY place LIMIT 1)
                 FROM unnest(first_places, $added_places)
                      WITH ORDINALITY AS lanes (head, added, number)
                 ORDER BY number),
             next_wake_at = (
                 SELECT wake_at FROM open_transactions
                 WHERE wake_at >= least(next_wake_at, $added_wake_at) ORDER BY wake_at LIMIT 1),
             next_timeout_at = (
                 SELECT timeout_at FROM open_transactions
                 WHERE timeout_at >= least(next_timeout_at, $added_timeout_at)
                 ORDER BY timeout_at LIMIT 1),
             next_outcome_at = least(
                 (SELECT due_at FROM outbox
                  WHERE due_at >= least(next_outcome_at, $added_outcome_at)
                  ORDER BY due_at LIMIT 1),
                 (SELECT due_at FROM outcome_bundles
                  WHERE due_at >= least(next_outcome_at, $added_outcome_at)
                  ORDER BY due_at LIMIT 1))
         WHERE {IS_LIVE} RETURNING {COLUMNS}"
    ))
    .bind("last_sequence", totals.last_sequence)
    .bind("in_flight", totals.traffic.in_flight.cast_signed())
    .bind("ready", totals.traffic.ready.cast_signed())
    .bind("duplicates", totals.duplicates.cast_signed())
    .bind("unauthenticated", totals.unauthenticated.cast_signed())
    .bind("newly_quarantined", newly_quarantined as i64)
    .bind("states", readable(&totals.states)?)
    .bind("flow", readable(&changes.flow)?)
    .bind("intake", readable(intake)?)
    .bind("added_places", added_places.to_vec())
    .bind("added_wake_at", added_wake_at)
    .bind("added_timeout_at", added_timeout_at)
    .bind("added_outcome_at", added_outcome_at);
    Ok(update.ask(connection)?.only_row().and_then(Row::decode))
}

/// The updated row is decoded only after the commit, and one that does not parse would stop every
/// replica for good.
fn readable<T: Serialize + DeserializeOwned>(value: &T) -> Result<JsonText> {
    let text = JsonText::of(value);
    text.parse::<T>().map(|_| text)
}

pub fn set_state_counts(connection: &mut Connection, counts: &Counts) -> Result<()> {
    diesel::update(ledger::table)
        .filter(sql::<Bool>(IS_LIVE))
        .set(ledger::states.eq(JsonText::of(counts)))
        .execute(connection)?;
    Ok(())
}

pub fn subtract_quarantined(connection: &mut Connection, count: usize) -> Result<()> {
    diesel::update(ledger::table)
        .filter(sql::<Bool>(IS_LIVE))
        .set(ledger::quarantined.eq(ledger::quarantined - count as i64))
        .execute(connection)?;
    Ok(())
}

impl Row {
    fn decode(self) -> Result<LedgerRow> {
        // The version is checked first, because a newer machine's JSON may not parse.
        let version = self.machine_version.cast_unsigned();
        if version > MACHINE_VERSION {
            return Err(StoreError::NewerMachine(version).into());
        }
        let totals = Totals {
            last_sequence: self.last_sequence,
            traffic: Traffic {
                in_flight: self.in_flight.cast_unsigned(),
                ready: self.ready.cast_unsigned(),
            },
            states: self.states.parse()?,
            duplicates: self.duplicates.cast_unsigned(),
            unauthenticated: self.unauthenticated.cast_unsigned(),
        };
        let ledger = Ledger {
            now: self.now,
            totals,
            flow: self.flow.parse()?,
            first_place: self.first_places.iter().flatten().min().copied(),
            next_wake_at: self.next_wake_at,
            next_timeout_at: self.next_timeout_at,
            next_outcome_at: self.next_outcome_at,
            due_repair: self.due_repair,
        };
        Ok(LedgerRow {
            ledger,
            quarantined: self.quarantined.cast_unsigned(),
            intake: self.intake.parse()?,
            first_places: self.first_places,
        })
    }
}
