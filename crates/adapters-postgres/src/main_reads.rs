//! Makes a commit's main reads in one round trip.

use application::ports::{MainReads, MainRows};

use crate::{
    connection::{Connection, Pending},
    error::Result,
    tables::{batches, fix_rules, ledger::LedgerRow, requests, source_versions, transactions},
};

pub fn read(
    connection: &mut Connection,
    reads: &MainReads,
    ledger: &LedgerRow,
) -> Result<MainRows> {
    let MainReads {
        neighbours_of,
        products,
        ..
    } = reads;
    let selected = ask(connection, &reads.transactions, transactions::load)?;
    let (neighbours, last_priorities) = if reads.whole_products {
        let all_open = transactions::open_alongside(connection, neighbours_of, products)?;
        (all_open, Pending::ready(Default::default()))
    } else {
        (
            ask(connection, neighbours_of, transactions::successors_of)?,
            ask(connection, products, transactions::last_priorities)?,
        )
    };
    let stored_batches = ask(connection, neighbours_of, batches::of_transactions)?;
    let named_batches = ask(connection, &reads.batches, batches::load)?;
    let send_times = ask(connection, &reads.send_times, transactions::send_times)?;
    let first_sightings = ask(connection, &reads.request_ids, requests::first_sightings)?;
    let highest_versions = ask(connection, &reads.versioned, source_versions::load)?;
    let fix_rules = ask(connection, &reads.rules_of, |connection, products| {
        fix_rules::in_force(connection, products, ledger.ledger.now)
    })?;
    let mut scans = Vec::new();
    for &scan in &reads.queue_scans {
        let head = ledger.first_place(scan.lane);
        scans.push(transactions::ready(connection, scan, head)?);
    }

    let mut rows = MainRows::default();
    rows.transactions = selected.wait(connection)?;
    rows.neighbours = neighbours.wait(connection)?;
    rows.last_priorities = last_priorities.wait(connection)?;
    rows.batches = stored_batches.wait(connection)?;
    rows.batches.extend(named_batches.wait(connection)?);
    rows.send_times = send_times.wait(connection)?;
    rows.first_sightings = first_sightings.wait(connection)?;
    rows.highest_versions = highest_versions.wait(connection)?;
    rows.fix_rules = fix_rules.wait(connection)?;
    for scan in scans {
        rows.queue_scans.push(scan.wait(connection)?);
    }
    Ok(rows)
}

/// Sends no query if there are no keys.
fn ask<K, T: Default + 'static>(
    connection: &mut Connection,
    keys: &[K],
    query: impl FnOnce(&mut Connection, &[K]) -> Result<Pending<T>>,
) -> Result<Pending<T>> {
    if keys.is_empty() {
        Ok(Pending::ready(T::default()))
    } else {
        query(connection, keys)
    }
}
