//! Implements the `Session` port: one database transaction that holds the commit lock.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use application::ports::{
    AfterCommit, BatchPart, Budget, Changes, Direction, HighestVersion, Intake, Ledger, Lineage,
    MainReads, MainRows, QueueScan, RecordChanges, Report, ResponseDigest, Session, Stored,
    UnsentOutcome,
};
use async_trait::async_trait;
use diesel::connection::SimpleConnection;
use domain::{
    Accepted, Batch, Content, FirstSighting, FixId, FixRule, Id, Item, Lane, Priority,
    ProductHistory, Repair, RepairId, SendTimes, Sequence, StandingFix, Transaction,
};
use jiff::Timestamp;

use crate::{
    connection::{Connection, Pending},
    error::Result,
    held::Held,
    high_water::HighWater,
    main_reads,
    pool::OpenTransaction,
    schema::open_transactions::{timeout_at, wake_at},
    tables::{
        acknowledgements, activity, audit, batches, closed_transactions, command_mappings,
        failure_groups, fix_rules, history, ignored_responses,
        ledger::{self, LedgerRow},
        notifications, open_transactions, outbox, outbox_reads, positions, product_changes,
        product_histories, quarantine, repair_items, repairs, requests, source_records,
        source_versions, standing_fixes, transactions,
    },
};

pub struct LockedSession {
    held: Held,
    ledger: Arc<LedgerRow>,
    high_water: Arc<HighWater>,
}

impl LockedSession {
    /// `open` must hold the commit lock, and have read `ledger` under it.
    pub fn new(open: OpenTransaction, ledger: LedgerRow, high_water: Arc<HighWater>) -> Self {
        Self {
            held: Held::new(open),
            ledger: Arc::new(ledger),
            high_water,
        }
    }
}

#[async_trait]
impl Session for LockedSession {
    fn ledger(&self) -> &Ledger {
        &self.ledger.ledger
    }

    fn intake(&self) -> Intake {
        self.ledger.intake.clone()
    }

    async fn read_main(&mut self, reads: MainReads) -> Stored<MainRows> {
        if reads.is_empty() {
            return Ok(MainRows::default());
        }
        let ledger = self.ledger.clone();
        self.held
            .run(move |connection| main_reads::read(connection, &reads, &ledger))
            .await
    }

    async fn transactions(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Transaction>> {
        self.held.ask_and_wait(sequences, transactions::load).await
    }

    async fn due(&mut self, limit: usize) -> Stored<Vec<Transaction>> {
        let Ledger {
            now, next_wake_at, ..
        } = self.ledger.ledger;
        let Some(head) = next_wake_at.filter(|&head| head <= now) else {
            return Ok(Vec::new());
        };
        self.held
            .run(move |connection| {
                transactions::due(connection, wake_at, head..=now, limit)?.wait(connection)
            })
            .await
    }

    async fn patient(
        &mut self,
        since: Timestamp,
        max_attempts: u32,
        limit: usize,
    ) -> Stored<Vec<Transaction>> {
        let Some(head) = self.ledger.ledger.next_wake_at else {
            return Ok(Vec::new());
        };
        self.held
            .run(move |connection| {
                transactions::patient(connection, head, since, max_attempts, limit)?
                    .wait(connection)
            })
            .await
    }

    async fn overdue(&mut self, until: Timestamp, limit: usize) -> Stored<Vec<Transaction>> {
        let Some(head) = self
            .ledger
            .ledger
            .next_timeout_at
            .filter(|&head| head <= until)
        else {
            return Ok(Vec::new());
        };
        self.held
            .run(move |connection| {
                transactions::due(connection, timeout_at, head..=until, limit)?.wait(connection)
            })
            .await
    }

    async fn ready(
        &mut self,
        lane: Lane,
        direction: Direction,
        from: Sequence,
        limit: usize,
    ) -> Stored<Vec<Transaction>> {
        let head = self.ledger.first_place(lane);
        let scan = QueueScan {
            lane,
            direction,
            from,
            limit,
        };
        self.held
            .run(move |connection| transactions::ready(connection, scan, head)?.wait(connection))
            .await
    }

    async fn successors(&mut self, of: Vec<(Id, Sequence)>) -> Stored<Vec<Transaction>> {
        self.held.ask_and_wait(of, transactions::successors).await
    }

    async fn open_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>> {
        self.held
            .ask_and_wait(products, transactions::open_of)
            .await
    }

    async fn current_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>> {
        self.held
            .ask_and_wait(products, transactions::current_of)
            .await
    }

    async fn send_times(
        &mut self,
        sequences: Vec<Sequence>,
    ) -> Stored<HashMap<Sequence, SendTimes>> {
        self.held
            .ask_and_wait(sequences, transactions::send_times)
            .await
    }

    async fn ignored_responses(
        &mut self,
        sequences: Vec<Sequence>,
    ) -> Stored<Vec<(Sequence, ResponseDigest)>> {
        self.held
            .read_by_keys(sequences, ignored_responses::digests)
            .await
    }

    async fn latest_accepted(&mut self, products: Vec<Id>) -> Stored<Vec<(Id, Accepted)>> {
        self.held
            .read_by_keys(products, positions::latest_accepted)
            .await
    }

    async fn highest_versions(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, HighestVersion>> {
        self.held
            .ask_and_wait(products, source_versions::load)
            .await
    }

    async fn histories(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, ProductHistory>> {
        self.held
            .read_by_keys(products, product_histories::load)
            .await
    }

    async fn lineages(&mut self, sequences: Vec<Sequence>) -> Stored<HashMap<Sequence, Lineage>> {
        self.held.read_by_keys(sequences, requests::lineages).await
    }

    async fn fix_rules(&mut self, products: Vec<Id>) -> Stored<Vec<FixRule>> {
        let now = self.ledger.ledger.now;
        self.held
            .ask_and_wait(products, move |connection, products| {
                fix_rules::in_force(connection, products, now)
            })
            .await
    }

    async fn fixes(&mut self, ids: Vec<FixId>) -> Stored<Vec<StandingFix>> {
        self.held.read_by_keys(ids, standing_fixes::load).await
    }

    async fn last_priorities(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, Priority>> {
        self.held
            .ask_and_wait(products, transactions::last_priorities)
            .await
    }

    async fn batches(&mut self, names: Vec<Id>) -> Stored<Vec<Batch>> {
        self.held.ask_and_wait(names, batches::load).await
    }

    async fn batch_part(&mut self, name: Id, before: Sequence, limit: usize) -> Stored<BatchPart> {
        self.held
            .run(move |connection| transactions::batch_part(connection, &name, before, limit))
            .await
    }

    async fn repairs(&mut self, ids: Vec<RepairId>) -> Stored<Vec<Repair>> {
        self.held.read_by_keys(ids, repairs::load).await
    }

    async fn items(&mut self, repair: RepairId, first: u32, count: u32) -> Stored<Vec<Item>> {
        self.held
            .run(move |connection| repair_items::load(connection, repair, first, count))
            .await
    }

    async fn applied_items(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Item>> {
        self.held
            .read_by_keys(sequences, repair_items::applied)
            .await
    }

    async fn first_sightings(&mut self, request_ids: Vec<Id>) -> Stored<Vec<(Id, FirstSighting)>> {
        self.held
            .ask_and_wait(request_ids, requests::first_sightings)
            .await
    }

    async fn contents(
        &mut self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>> {
        self.held.read_by_keys(revisions, requests::contents).await
    }

    async fn due_outcomes(&mut self, limit: Budget) -> Stored<Vec<Report>> {
        let Ledger {
            now,
            next_outcome_at,
            ..
        } = self.ledger.ledger;
        let Some(head) = next_outcome_at.filter(|&head| head <= now) else {
            return Ok(Vec::new());
        };
        self.held
            .run(move |connection| outbox_reads::due(connection, head..=now, limit))
            .await
    }

    async fn unsent_outcomes(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<UnsentOutcome>> {
        self.held
            .read_by_keys(sequences, outbox_reads::unsent)
            .await
    }

    async fn commit(mut self: Box<Self>, changes: Arc<Changes>) -> Stored<Ledger> {
        let records = RecordChanges::implied_by(&changes, &mut *self).await?;
        self.commit_with_records(changes, records.into()).await
    }

    async fn commit_with_records(
        self: Box<Self>,
        changes: Arc<Changes>,
        records: Arc<RecordChanges>,
    ) -> Stored<Ledger> {
        let stored = self.commit_and_read_back(changes, records, Vec::new());
        Ok(stored.await?.ledger)
    }

    async fn commit_and_read_back(
        mut self: Box<Self>,
        changes: Arc<Changes>,
        records: Arc<RecordChanges>,
        read_back: Vec<(Sequence, u32)>,
    ) -> Stored<AfterCommit> {
        let before = self.ledger.clone();
        let commit = move |mut open: OpenTransaction| {
            let after = write(open.connection(), &changes, &records, &before.ledger)?;
            let contents = requests::contents_to_send(open.connection(), &read_back)?;
            open.commit_and_take(after.and(contents))
        };
        let (LedgerRow { ledger, .. }, contents) = self.held.take()?.then(commit).await?;
        self.high_water.raise(&ledger);
        Ok(AfterCommit { ledger, contents })
    }

    async fn rehearse(
        mut self: Box<Self>,
        changes: Arc<Changes>,
        records: Arc<RecordChanges>,
    ) -> Stored<()> {
        let before = self.ledger.ledger.clone();
        self.held
            .run(move |connection| {
                write(connection, &changes, &records, &before)?.wait(connection)?;
                // A deferred constraint would otherwise be checked only by a commit.
                Ok(connection.batch_execute("SET CONSTRAINTS ALL IMMEDIATE")?)
            })
            .await
    }
}

/// Sends all of a commit's changes, and waits only for those to the quarantine. A table that the
/// commit did not change costs no statement.
fn write(
    connection: &mut Connection,
    changes: &Changes,
    records: &RecordChanges,
    before: &Ledger,
) -> Result<Pending<LedgerRow>> {
    let now = before.now;
    requests::insert(connection, &changes.requests, &records.lineages)?;
    source_versions::write(connection, &records.highest_versions)?;
    source_records::insert(connection, &records.source_records)?;
    requests::insert_revisions(connection, &changes.revisions)?;
    let sent_at = records.sent_at.unwrap_or(now);
    open_transactions::write(connection, &changes.transactions, now, sent_at)?;
    if let Some((mapping, commands)) = &records.mapped_commands {
        command_mappings::insert(connection, mapping, commands)?;
    }
    closed_transactions::write(connection, &changes.transactions)?;
    history::insert_overflow(connection, &changes.transactions)?;
    if let Some(head) = before.next_outcome_at {
        outbox::mark_unmapped(connection, &records.unmapped_outcomes, head)?;
    }
    let next_outcome_at = outbox::write(connection, changes, &records.outcome_order, before)?;
    ignored_responses::insert(connection, &changes.ignored_responses, now)?;
    ignored_responses::count_repeats(connection, &records.repeated_responses)?;
    let quarantined = quarantine::write(connection, changes, records, now)?;
    if let Some(by) = &records.resolved_by {
        acknowledgements::insert(connection, &records.acknowledged, by, now)?;
    }
    product_changes::insert(
        connection,
        &changes.transactions,
        &records.acknowledged,
        now,
    )?;
    standing_fixes::write(connection, &records.fixes.fixes)?;
    fix_rules::write(connection, &records.fixes.rules)?;
    batches::write(connection, &changes.batches)?;
    failure_groups::write(connection, &changes.groups, now)?;
    activity::add(connection, changes.activity, records.reading, now)?;
    notifications::insert(connection, &records.notifications)?;
    repairs::update(connection, &changes.repairs, now)?;
    repair_items::update(connection, &changes.items)?;
    if let Some(entry) = &changes.audit {
        audit::insert(connection, entry, Some(now))?;
    }
    ledger::update(
        connection,
        changes,
        &records.intake,
        quarantined,
        next_outcome_at,
    )
}
