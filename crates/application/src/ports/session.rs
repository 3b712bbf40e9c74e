//! The reads from which a load is made, and the commit.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use domain::{
    Accepted, Batch, Content, FirstSighting, FixId, FixRule, Id, Item, Lane, Priority,
    ProductHistory, Repair, RepairId, SendTimes, Sequence, StandingFix, Transaction,
};
use jiff::Timestamp;

use super::{
    AfterCommit, Budget, Changes, Direction, HighestVersion, Intake, Ledger, Lineage, MainReads,
    MainRows, RecordChanges, Report, ResponseDigest, StoreError, Stored, UnsentOutcome,
    main_reads::distinct,
};

/// Sole access to the stored state, until the session is committed or dropped. Every read sees the
/// state as it was when the lock was granted, and leaves out what does not exist.
///
/// No use case calls these methods. They use [`LockedStore`](super::LockedStore).
#[async_trait]
pub trait Session: Send {
    /// The ledger as it was when the lock was granted. Every session must implement this: the
    /// default only serves sessions that were written against its old name.
    fn ledger(&self) -> &Ledger {
        #[allow(deprecated)]
        self.agenda()
    }

    #[deprecated = "renamed to `ledger`"]
    fn agenda(&self) -> &Ledger {
        self.ledger()
    }

    /// The topics' counters and offsets as they were when the lock was granted.
    fn intake(&self) -> Intake {
        Intake::default()
    }

    /// The default makes the single reads below. A store that can make them together overrides it.
    async fn read_main(&mut self, reads: MainReads) -> Stored<MainRows> {
        read_one_by_one(reads, self).await
    }

    /// The transactions with these sequences, open or closed.
    async fn transactions(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Transaction>>;

    /// The transactions whose [`Transaction::wake_at`] has come, earliest first. It may also return
    /// some whose time has not come. One that the commit does not write back is returned again.
    async fn due(&mut self, limit: usize) -> Stored<Vec<Transaction>>;

    /// The transactions whose [`Transaction::timeout_at`] is no later than `until`, earliest first.
    /// Those that [`Self::due`] returns are left out.
    async fn overdue(&mut self, until: Timestamp, limit: usize) -> Stored<Vec<Transaction>>;

    /// The ready transactions of a lane, in order of place, starting at `from`.
    async fn ready(
        &mut self,
        lane: Lane,
        direction: Direction,
        from: Sequence,
        limit: usize,
    ) -> Stored<Vec<Transaction>>;

    /// For each product and sequence, the product's first open transaction after that sequence.
    async fn successors(&mut self, of: Vec<(Id, Sequence)>) -> Stored<Vec<Transaction>>;

    /// Every open transaction of the products.
    async fn open_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>>;

    /// For each product, the transaction that has the turn, or else the product's newest.
    async fn current_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>> {
        Ok(self
            .open_of(products)
            .await?
            .into_iter()
            .filter(|each| each.has_turn)
            .collect())
    }

    /// When each of these transactions was sent, if it is open and has been sent.
    async fn send_times(
        &mut self,
        _sequences: Vec<Sequence>,
    ) -> Stored<HashMap<Sequence, SendTimes>> {
        Ok(HashMap::new())
    }

    /// The digests of these transactions' ignored responses. It is enough to return each
    /// transaction's latest [`MAX_IGNORED_SHOWN`](super::MAX_IGNORED_SHOWN).
    async fn ignored_responses(
        &mut self,
        _sequences: Vec<Sequence>,
    ) -> Stored<Vec<(Sequence, ResponseDigest)>> {
        Ok(Vec::new())
    }

    /// Where each product's valid requests were on the topic, including those that retention has
    /// removed, but not stale ones. It is enough to return each partition's latest by offset and
    /// latest by time.
    async fn latest_accepted(&mut self, _products: Vec<Id>) -> Stored<Vec<(Id, Accepted)>> {
        Ok(Vec::new())
    }

    async fn highest_versions(
        &mut self,
        _products: Vec<Id>,
    ) -> Stored<HashMap<Id, HighestVersion>> {
        Ok(HashMap::new())
    }

    async fn histories(&mut self, _products: Vec<Id>) -> Stored<HashMap<Id, ProductHistory>> {
        Ok(HashMap::new())
    }

    async fn lineages(&mut self, _sequences: Vec<Sequence>) -> Stored<HashMap<Sequence, Lineage>> {
        Ok(HashMap::new())
    }

    /// Up to `limit` of the transactions that [were patient](Transaction::is_patient) at `since`.
    async fn patient(
        &mut self,
        _since: Timestamp,
        _max_attempts: u32,
        _limit: usize,
    ) -> Stored<Vec<Transaction>> {
        Ok(Vec::new())
    }

    /// The rules of these products, and those for all products, whose fixes are in force.
    async fn fix_rules(&mut self, _products: Vec<Id>) -> Stored<Vec<FixRule>> {
        Ok(Vec::new())
    }

    async fn fixes(&mut self, _ids: Vec<FixId>) -> Stored<Vec<StandingFix>> {
        Ok(Vec::new())
    }

    /// The priority of each product's newest open transaction.
    async fn last_priorities(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, Priority>>;

    async fn batches(&mut self, names: Vec<Id>) -> Stored<Vec<Batch>>;

    /// The unfinished ones among the batch's last `limit` transactions before a sequence.
    async fn batch_part(&mut self, name: Id, before: Sequence, limit: usize) -> Stored<BatchPart>;

    async fn repairs(&mut self, ids: Vec<RepairId>) -> Stored<Vec<Repair>>;

    /// Up to `count` items of a repair, in order of number, starting at `first`.
    async fn items(&mut self, repair: RepairId, first: u32, count: u32) -> Stored<Vec<Item>>;

    /// The items, of any repair, that await a result from these transactions.
    async fn applied_items(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Item>>;

    /// What is stored about the first request that had each of these ids.
    async fn first_sightings(&mut self, request_ids: Vec<Id>) -> Stored<Vec<(Id, FirstSighting)>>;

    /// The content of each sequence at the given revision.
    async fn contents(
        &mut self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>>;

    /// The unsent outcomes that are due and not held.
    async fn due_outcomes(&mut self, limit: Budget) -> Stored<Vec<Report>>;

    /// The unsent outcomes of these transactions. A transaction's only outcome may be left out if
    /// no other can follow it.
    ///
    /// A session that keeps this default must itself hold each outcome until the earlier ones of
    /// its transaction have been sent.
    async fn unsent_outcomes(&mut self, _sequences: Vec<Sequence>) -> Stored<Vec<UnsentOutcome>> {
        Ok(Vec::new())
    }

    /// Stores all of the changes durably, or none of them.
    async fn commit(self: Box<Self>, changes: Arc<Changes>) -> Stored<Ledger>;

    /// Like [`Self::commit`], and stores the [`RecordChanges`] in the same database transaction.
    /// Their [`Intake::last_commit`] must be a new id or `None`, never the stored one.
    async fn commit_with_records(
        self: Box<Self>,
        changes: Arc<Changes>,
        _records: Arc<RecordChanges>,
    ) -> Stored<Ledger> {
        self.commit(changes).await
    }

    /// Like [`Self::commit_with_records`], and also returns the [`Self::contents`] of `read_back`.
    async fn commit_and_read_back(
        mut self: Box<Self>,
        changes: Arc<Changes>,
        records: Arc<RecordChanges>,
        read_back: Vec<(Sequence, u32)>,
    ) -> Stored<AfterCommit> {
        let contents = self.contents(read_back).await?;
        let ledger = self.commit_with_records(changes, records).await?;
        Ok(AfterCommit { ledger, contents })
    }

    /// Fails as [`Self::commit_with_records`] would, but stores nothing either way.
    async fn rehearse(
        self: Box<Self>,
        _changes: Arc<Changes>,
        _records: Arc<RecordChanges>,
    ) -> Stored<()> {
        Err(StoreError::unsupported("rehearse a commit"))
    }
}

#[derive(Debug)]
pub struct BatchPart {
    pub unfinished: Vec<Transaction>,
    /// The `before` of the batch's next part, if there may be one.
    pub goes_on_before: Option<Sequence>,
}

async fn read_one_by_one(
    reads: MainReads,
    session: &mut (impl Session + ?Sized),
) -> Stored<MainRows> {
    let mut rows = MainRows {
        transactions: session.transactions(reads.transactions).await?,
        send_times: session.send_times(reads.send_times).await?,
        first_sightings: session.first_sightings(reads.request_ids).await?,
        highest_versions: session.highest_versions(reads.versioned).await?,
        fix_rules: session.fix_rules(reads.rules_of).await?,
        ..MainRows::default()
    };

    let mut open = session.transactions(reads.neighbours_of).await?;
    let names = open.iter().filter_map(|each| each.origin.batch.clone());
    rows.batches = session
        .batches(distinct(names.chain(reads.batches)))
        .await?;
    open.retain(|each| !each.is_closed());
    let products = open.iter().map(|each| each.origin.product_id.clone());
    if reads.whole_products {
        let products = distinct(products.chain(reads.products));
        rows.neighbours = session.open_of(products).await?;
    } else {
        let previous = products.zip(open.iter().map(Transaction::sequence));
        rows.neighbours = session.successors(previous.collect()).await?;
        rows.last_priorities = session.last_priorities(reads.products).await?;
    }

    for scan in reads.queue_scans {
        let ready = session.ready(scan.lane, scan.direction, scan.from, scan.limit);
        rows.queue_scans.push(ready.await?);
    }
    Ok(rows)
}
