//! Histories, put together with the payloads that they speak of.

use application::ports::{
    Budget, History, MAX_VERSION_ENTRIES, Page, Summary, TransactionFilter, Version,
};
use domain::{Changes, Entry, Id, Json, Sequence, Transaction, TransactionId};

use crate::{
    connection::Connection,
    error::{Result, unreadable},
    tables::{history, requests, search},
};

const PAYLOADS_AT_ONCE: Budget = Budget {
    count: 1000,
    bytes: 4 << 20,
};

pub fn of_transaction(
    connection: &mut Connection,
    id: TransactionId,
    page: Page,
) -> Result<Option<History>> {
    let Some(summary) = search::find(connection, id)? else {
        return Ok(None);
    };
    let mut entries = Vec::new();
    for entry in history::page(connection, id.sequence(), page)? {
        let change = correction(connection, id.sequence(), &entry)?;
        entries.push((entry, change));
    }
    Ok(Some(History {
        origin: (*summary.transaction.origin).clone(),
        entries,
    }))
}

pub fn of_product(connection: &mut Connection, product_id: Id, page: Page) -> Result<Vec<Version>> {
    let mut filter = TransactionFilter::default();
    filter.product_id = Some(product_id.clone());
    let mut found = search::list(connection, &filter, page)?;
    let sequences: Vec<_> = found
        .iter()
        .map(|each| each.transaction.sequence())
        .collect();
    let mut histories = history::first_of_each(connection, &sequences, MAX_VERSION_ENTRIES)?;
    let before = sequences
        .last()
        .map(|&oldest| requests::success_before(connection, &product_id, oldest));
    let mut confirmed = match before.transpose()?.flatten() {
        Some((sequence, revision)) => payload(connection, sequence, revision)?,
        None => None,
    };

    // Oldest first, and a few megabytes of payloads at a time.
    let mut versions = Vec::new();
    while !found.is_empty() {
        let sizes = found
            .iter()
            .rev()
            .map(|each| each.transaction.content_bytes);
        let part = found.split_off(found.len() - PAYLOADS_AT_ONCE.count_fitting(sizes));
        let revisions: Vec<_> = part
            .iter()
            .map(|each| (each.transaction.sequence(), 1))
            .collect();
        let mut contents = requests::contents(connection, &revisions)?;
        for summary in part.into_iter().rev() {
            let Transaction {
                state, revision, ..
            } = summary.transaction;
            let sequence = summary.transaction.sequence();
            let entries = histories.remove(&sequence).unwrap_or_default();
            // A standing fix gives the first entry revision 2.
            let first_revision = entries.first().map_or(1, |entry| entry.revision);
            let requested = match first_revision {
                1 => contents
                    .remove(&sequence)
                    .and_then(|content| content.payload),
                mended => payload(connection, sequence, mended)?,
            };
            let mut version = with_changes(connection, summary, entries)?;
            if let Some((_, changes)) = version.entries.first_mut() {
                let both = confirmed.as_ref().zip(requested.as_ref());
                *changes = both.map(|(before, after)| Changes::between(before, after));
            }
            if state.is_success() {
                confirmed = if revision == first_revision {
                    requested
                } else {
                    payload(connection, sequence, revision)?
                };
            }
            versions.push(version);
        }
    }
    versions.reverse();
    Ok(versions)
}

pub fn version(connection: &mut Connection, summary: Summary, page: Page) -> Result<Version> {
    let entries = history::page(connection, summary.transaction.sequence(), page)?;
    with_changes(connection, summary, entries)
}

/// Payloads are compared as they are read, so that only two are ever in memory.
fn with_changes(
    connection: &mut Connection,
    summary: Summary,
    history: Vec<Entry>,
) -> Result<Version> {
    let mut entries = Vec::new();
    for entry in history {
        let payloads = correction(connection, summary.transaction.sequence(), &entry)?;
        entries.push((
            entry,
            payloads.map(|(before, after)| Changes::between(&before, &after)),
        ));
    }
    Ok(Version { summary, entries })
}

/// The payloads before and after an entry that changed them.
fn correction(
    connection: &mut Connection,
    sequence: Sequence,
    entry: &Entry,
) -> Result<Option<(Json, Json)>> {
    let Some(previous) = entry.detail.previous_revision else {
        return Ok(None);
    };
    let both = payload(connection, sequence, previous)?.zip(payload(
        connection,
        sequence,
        entry.revision,
    )?);
    both.map(Some)
        .ok_or_else(|| unreadable(format!("revision {previous} or the next is missing")))
}

fn payload(connection: &mut Connection, sequence: Sequence, revision: u32) -> Result<Option<Json>> {
    Ok(requests::contents(connection, &[(sequence, revision)])?
        .remove(&sequence)
        .and_then(|content| content.payload))
}
