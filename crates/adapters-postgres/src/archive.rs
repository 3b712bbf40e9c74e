//! Deletes what retention allows to be removed. The rules are the methods of [`Retention`].

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use application::ports::{Archive, Retention, Retired, Stored};
use async_trait::async_trait;
use domain::{ProductHistory, Sequence};

use crate::{
    Postgres,
    connection::Connection,
    error::Result,
    tables::{
        audit, fix_rules, ledger, product_histories, quarantine, repairs,
        retirement::{self, Candidate},
    },
};

/// One commit deletes about this many bytes of payloads at most, because large payloads are slow to
/// delete.
const MAX_BYTES: usize = 16 << 20;

/// A quarantined record may be far larger than an audit entry, so it counts as this many rows.
const ROWS_PER_QUARANTINED_RECORD: usize = 50;
/// A repair's items are small, so this many count as one row.
const ITEMS_PER_ROW: usize = 50;

#[async_trait]
impl Archive for Postgres {
    async fn retire_transactions(
        &self,
        retention: Retention,
        after: Sequence,
        limit: usize,
    ) -> Stored<Retired> {
        self.writers
            .run(move |connection| retire_transactions(connection, retention, after, limit))
            .await
    }

    async fn retire_actions(&self, older_than: Duration, limit: usize) -> Stored<usize> {
        self.writers
            .run(move |connection| retire_actions(connection, older_than, limit))
            .await
    }
}

fn retire_transactions(
    connection: &mut Connection,
    retention: Retention,
    after: Sequence,
    limit: usize,
) -> Result<Retired> {
    let ledger = ledger::lock(connection)?.wait(connection)?.ledger;
    let created_before = retention.transactions.map(|period| ledger.now - period);
    let candidates = retirement::candidates(connection, created_before, after, limit)?;

    let may_remove = |each: &&Candidate| retention.may_remove_transaction(&each.facts, ledger.now);
    let products = candidates
        .iter()
        .filter(may_remove)
        .map(|each| each.product_id.clone());
    let products = Vec::from_iter(BTreeSet::from_iter(products));
    let histories = product_histories::load(connection, &products)?;
    let needed: HashSet<_> = histories
        .values()
        .flat_map(ProductHistory::rests_on)
        .collect();

    let mut state_counts = ledger.totals.states;
    let mut expired = Vec::new();
    let mut bytes = 0;
    let mut goes_on_after = None;
    for candidate in &candidates {
        if bytes >= MAX_BYTES {
            break;
        }
        goes_on_after = Some(candidate.sequence);
        if may_remove(&candidate) && !needed.contains(&candidate.sequence) {
            state_counts.remove(candidate.facts.state, 1);
            expired.push(candidate.sequence);
            bytes += candidate.content_bytes;
        }
    }
    if !expired.is_empty() {
        retirement::retire(connection, &expired)?;
        ledger::set_state_counts(connection, &state_counts)?;
    }
    Ok(Retired {
        count: expired.len(),
        goes_on_after,
    })
}

fn retire_actions(connection: &mut Connection, age: Duration, limit: usize) -> Result<usize> {
    let before = ledger::lock(connection)?.wait(connection)?.ledger.now - age;
    let entries = audit::delete_oldest(connection, before, limit)?;

    let record_limit = limit / ROWS_PER_QUARANTINED_RECORD + 1;
    let records = quarantine::delete_dismissed(connection, before, record_limit)?;
    ledger::subtract_quarantined(connection, records)?;

    // One commit deletes only a part of one repair, because a repair may have millions of items.
    let repair = repairs::progress_of_all(connection)?
        .into_iter()
        .find(|(_, progress)| Retention::may_remove_repair(progress, before));
    if let Some((id, _)) = repair {
        repairs::delete_part(connection, id, limit * ITEMS_PER_ROW)?;
    }
    let rules = fix_rules::delete_ended(connection, before, limit)?;
    Ok(entries + records + rules + usize::from(repair.is_some()))
}
