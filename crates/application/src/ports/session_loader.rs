//! Answers [`Needs`] with a [`Session`]'s reads. This is the reference for what a load returns.
//!
//! The main reads come first, all together. Each step then takes its part of their answer, and makes
//! single reads for the rest. A read with no keys costs no round trip, and on the main path none
//! has any.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem::take,
};

use async_trait::async_trait;
use domain::{FixRule, Id, Remedy, RepairId, Sequence, Transaction};

use super::{
    AfterCommit, Budget, Intake, Ledger, LockedStore, MainReads, MainRows, Needs, NextPart,
    PatientSince, RequestKeys, Session, Snapshot, Stored, Writes, main_reads::distinct,
};

pub(super) struct SessionLoader(pub Box<dyn Session>);

#[async_trait]
impl LockedStore for SessionLoader {
    fn ledger(&self) -> &Ledger {
        self.0.ledger()
    }

    fn intake(&self) -> Intake {
        self.0.intake()
    }

    async fn load(&mut self, needs: Needs) -> Stored<Snapshot> {
        let has_fixes = self.0.intake().last_fix > 0;
        let mut load = Load {
            main: self.0.read_main(main_reads(&needs, has_fixes)).await?,
            session: &mut *self.0,
            named: needs.transactions.iter().copied().collect(),
            snapshot: Snapshot::default(),
        };
        load.select(&needs).await?;
        let new_requests = load.find_new_requests(&needs).await?;
        if needs.whole_products {
            load.select_whole_products(&new_requests).await?;
        }
        // Up to here, every transaction in the snapshot is a selected one.
        load.add_details(&needs).await?;
        load.add_what_moves_can_touch(&needs).await?;
        if has_fixes {
            load.add_fixes(&needs, &new_requests).await?;
        }
        if !needs.whole_products {
            load.add_neighbours(&new_requests).await?;
        }
        load.add_what_can_be_sent(&needs).await?;
        load.add_products(&needs).await?;
        Ok(load.snapshot)
    }

    async fn store(self: Box<Self>, writes: Writes) -> Stored<AfterCommit> {
        self.0
            .commit_and_read_back(writes.changes, writes.records, writes.read_back)
            .await
    }

    async fn rehearse(self: Box<Self>, writes: Writes) -> Stored<()> {
        self.0.rehearse(writes.changes, writes.records).await
    }
}

/// It is not known yet which requests are new, so these reads cover them all.
fn main_reads(needs: &Needs, has_fixes: bool) -> MainReads {
    let named = distinct(needs.transactions.iter().copied());
    let is_unknown = |sequence: &&Sequence| !needs.remembered.contains_key(sequence);
    let may_have_neighbours =
        |sequence: &&Sequence| !needs.remembered.get(sequence).is_some_and(|it| it.is_alone);
    let requests = || needs.requests.iter();
    let products = distinct(requests().map(|keys| keys.product_id.clone()));
    let versioned = requests().filter(|keys| keys.is_versioned);
    let request_ids = requests().map(|keys| &keys.request_id);
    let batches = (needs.remembered.values())
        .filter_map(|it| it.transaction.origin.batch.as_ref())
        .chain(requests().filter_map(|keys| keys.batch.as_ref()))
        .chain(&needs.batches);
    MainReads {
        transactions: named.iter().filter(is_unknown).copied().collect(),
        neighbours_of: named.iter().filter(may_have_neighbours).copied().collect(),
        rules_of: if has_fixes {
            products.clone()
        } else {
            Vec::new()
        },
        products,
        whole_products: needs.whole_products,
        batches: distinct(batches).into_iter().cloned().collect(),
        send_times: needs.send_times.clone(),
        request_ids: request_ids.chain(&needs.first_sightings).cloned().collect(),
        versioned: distinct(versioned.map(|keys| keys.product_id.clone())),
        queue_scans: needs.queue_scans.clone(),
    }
}

struct Load<'a> {
    session: &'a mut dyn Session,
    /// What the steps have not taken yet of the main reads' answer.
    main: MainRows,
    /// The transactions that were selected by sequence. The main reads cover their neighbours.
    named: HashSet<Sequence>,
    snapshot: Snapshot,
}

impl Load<'_> {
    async fn select(&mut self, needs: &Needs) -> Stored<()> {
        let remembered = needs.remembered.values().map(|it| it.transaction.clone());
        self.add(remembered.collect());
        let by_sequence = take(&mut self.main.transactions);
        self.add(by_sequence);
        let batches = take(&mut self.main.batches).into_iter();
        self.snapshot.batches = batches.map(|batch| (batch.name.clone(), batch)).collect();
        let open = self.session.open_of(needs.open_of.clone()).await?;
        self.add(open);
        let current = self
            .session
            .current_of(distinct(needs.current_of.iter().cloned()))
            .await?;
        self.snapshot.current_of = current
            .iter()
            .map(|each| (product(each), each.sequence()))
            .collect();
        self.add(current);

        if let Some(timers) = needs.timers {
            let mut due = self.session.due(timers.limit).await?;
            due.extend(
                self.session
                    .overdue(timers.responses_read_until, timers.limit)
                    .await?,
            );
            self.snapshot.due = due.iter().map(Transaction::sequence).collect();
            self.add(due);
        }
        if let Some(PatientSince {
            at,
            max_attempts,
            limit,
        }) = needs.patient
        {
            let patient = self.session.patient(at, max_attempts, limit).await?;
            self.snapshot.patient = patient.iter().map(Transaction::sequence).collect();
            self.add(patient);
        }
        match needs.next_part.clone() {
            Some(NextPart::OfBatch {
                name,
                before,
                limit,
            }) => self.select_batch_part(name, before, limit).await,
            Some(NextPart::OfRepair { id, budget }) => self.select_next_items(id, budget).await,
            None => Ok(()),
        }
    }

    async fn select_batch_part(&mut self, name: Id, before: Sequence, limit: usize) -> Stored<()> {
        self.add_batches(vec![name.clone()]).await?;
        let part = self.session.batch_part(name, before, limit).await?;
        self.snapshot.batch_part = part.unfinished.iter().map(Transaction::sequence).collect();
        self.snapshot.batch_goes_on_before = part.goes_on_before;
        self.add(part.unfinished);
        Ok(())
    }

    async fn select_next_items(&mut self, id: RepairId, budget: Budget) -> Stored<()> {
        let Some(repair) = self.session.repairs(vec![id]).await?.pop() else {
            return Ok(());
        };
        let mut items = self
            .session
            .items(id, repair.course.next_number(), repair.course.room())
            .await?;
        let mut transactions = self
            .session
            .transactions(items.iter().map(|item| item.sequence).collect())
            .await?;

        // Both lists are put in the items' order, so that they can be cut at one transaction.
        let numbers: HashMap<_, _> = items
            .iter()
            .map(|item| (item.sequence, item.number))
            .collect();
        transactions.sort_by_key(|each| numbers[&each.sequence()]);
        let fitting = budget.count_fitting(transactions.iter().map(|each| each.content_bytes));
        if let Some(first_left_out) = transactions.get(fitting).map(Transaction::sequence) {
            items.retain(|item| item.number < numbers[&first_left_out]);
            transactions.truncate(fitting);
        }
        if repair.remedy.corrects_payloads() {
            self.snapshot.contents = self
                .session
                .contents(transactions.iter().map(current_revision).collect())
                .await?;
        }
        self.add(transactions);
        self.snapshot.next_items = items;
        self.snapshot.repairs.insert(id, repair);
        Ok(())
    }

    /// Loads the first sightings, and returns the requests that have none.
    async fn find_new_requests<'n>(&mut self, needs: &'n Needs) -> Stored<Vec<&'n RequestKeys>> {
        self.snapshot.first_sightings = take(&mut self.main.first_sightings).into_iter().collect();
        let is_new =
            |keys: &&RequestKeys| !self.snapshot.first_sightings.contains_key(&keys.request_id);
        let new: Vec<_> = needs.requests.iter().filter(is_new).collect();

        let reread = new
            .iter()
            .filter(|keys| keys.is_reread)
            .map(|keys| keys.product_id.clone());
        self.snapshot.latest_accepted = self.session.latest_accepted(distinct(reread)).await?;
        Ok(new)
    }

    async fn select_whole_products(&mut self, new_requests: &[&RequestKeys]) -> Stored<()> {
        let requested = new_requests.iter().map(|keys| keys.product_id.clone());
        let wanted: HashSet<_> = self.open().map(product).chain(requested).collect();
        let unread = distinct(self.open_unnamed().map(product));
        let mut open = take(&mut self.main.neighbours);
        open.retain(|each| wanted.contains(&each.origin.product_id));
        open.extend(self.session.open_of(unread).await?);
        self.add(open);
        // The walk is oldest first, so the priority that remains for a product is its newest's.
        self.snapshot.last_priorities = self
            .open()
            .map(|each| (product(each), each.priority))
            .collect();
        Ok(())
    }

    async fn add_details(&mut self, needs: &Needs) -> Stored<()> {
        let current = self.snapshot.current_of.values().copied();
        let failed = self
            .open()
            .filter(|each| needs.failure_times && each.error.is_some());
        let sent = current.chain(failed.map(Transaction::sequence)).collect();
        self.snapshot.send_times = self.session.send_times(sent).await?;
        self.snapshot
            .send_times
            .extend(self.main.send_times.drain());

        let answered = needs
            .answered
            .iter()
            .chain(self.snapshot.current_of.values())
            .filter_map(|sequence| self.snapshot.transactions.get(sequence))
            .filter(|each| each.delivery > 1 || each.error.is_some() || each.state.is_final());
        let answered = distinct(answered.map(Transaction::sequence));
        let ignored = self.session.ignored_responses(answered).await?;
        self.snapshot.ignored_responses = ignored.into_iter().collect();

        let wanted = needs
            .contents
            .iter()
            .filter_map(|sequence| self.snapshot.transactions.get(sequence));
        let contents = self
            .session
            .contents(wanted.map(current_revision).collect())
            .await?;
        self.snapshot.contents.extend(contents);
        Ok(())
    }

    async fn add_what_moves_can_touch(&mut self, needs: &Needs) -> Stored<()> {
        let unread = self
            .open()
            .filter_map(|each| each.origin.batch.as_ref())
            .filter(|name| !self.snapshot.batches.contains_key(name));
        let names = distinct(unread).into_iter().cloned().collect();
        self.add_batches(names).await?;

        // A repair that awaits a transaction's result has corrected or made that transaction.
        let corrected = self
            .open()
            .filter(|each| each.was_corrected() || each.id().derivation().is_some())
            .map(Transaction::sequence)
            .collect();
        self.snapshot.applied_items = self.session.applied_items(corrected).await?;
        let awaiting = self.snapshot.applied_items.iter().map(|item| item.repair);
        let repairs = self
            .session
            .repairs(distinct(awaiting.chain(needs.repairs.iter().copied())))
            .await?;
        self.snapshot
            .repairs
            .extend(repairs.into_iter().map(|repair| (repair.id, repair)));
        let discarded = self
            .snapshot
            .repairs
            .values()
            .filter_map(|repair| match &repair.remedy {
                Remedy::DiscardBatch { name, .. } => Some(name.clone()),
                _ => None,
            });
        self.add_batches(discarded.collect()).await?;

        let with_outcomes = self
            .open()
            .filter(|each| each.outcomes > 0)
            .map(Transaction::sequence);
        let sequences = distinct(with_outcomes.chain(needs.unsent_outcomes.iter().copied()));
        self.snapshot.unsent_outcomes = self.session.unsent_outcomes(sequences).await?;
        Ok(())
    }

    async fn add_fixes(&mut self, needs: &Needs, new_requests: &[&RequestKeys]) -> Stored<()> {
        let edited = self
            .open()
            .filter(|each| each.revision > 1 || each.id().derivation().is_some());
        let unread = distinct(edited.map(product).chain(needs.rules_of.iter().cloned()));
        let requested: HashSet<_> = new_requests.iter().map(|keys| &keys.product_id).collect();
        let mut rules = take(&mut self.main.fix_rules);
        rules.retain(|rule| {
            rule.product
                .as_ref()
                .is_none_or(|id| requested.contains(id))
        });
        rules.extend(self.session.fix_rules(unread).await?);
        // Both reads give the rules for all products.
        let by_key = |rule: FixRule| ((rule.product.clone(), rule.fix, rule.sequence), rule);
        let rules: BTreeMap<_, _> = rules.into_iter().map(by_key).collect();

        let of_repairs = self
            .snapshot
            .repairs
            .values()
            .filter_map(|repair| repair.course.fix);
        let ids = rules.values().map(|rule| rule.fix).chain(of_repairs);
        let fixes = self
            .session
            .fixes(distinct(ids.chain(needs.fixes.iter().copied())))
            .await?;
        self.snapshot.fixes.fixes = fixes.into_iter().map(|fix| (fix.id, fix)).collect();
        rules
            .into_values()
            .for_each(|rule| self.snapshot.fixes.add(rule));

        let mended = self.open().filter(|each| each.is_as_mended());
        self.snapshot.lineages = self
            .session
            .lineages(mended.map(Transaction::sequence).collect())
            .await?;
        Ok(())
    }

    /// Adds the transactions that may get a turn or a higher priority.
    async fn add_neighbours(&mut self, new_requests: &[&RequestKeys]) -> Stored<()> {
        let unread = self
            .open_unnamed()
            .map(|each| (product(each), each.sequence()))
            .collect();
        let mut successors = take(&mut self.main.neighbours);
        successors.extend(self.session.successors(unread).await?);
        self.add(successors);

        self.snapshot.last_priorities = take(&mut self.main.last_priorities);
        let outranks = |keys: &&&RequestKeys| {
            self.snapshot
                .last_priorities
                .get(&keys.product_id)
                .is_some_and(|&last| last < keys.priority)
        };
        let products = distinct(
            new_requests
                .iter()
                .filter(outranks)
                .map(|keys| keys.product_id.clone()),
        );
        let outranked = self.session.open_of(products).await?;
        self.add(outranked);
        Ok(())
    }

    async fn add_what_can_be_sent(&mut self, needs: &Needs) -> Stored<()> {
        for (&scan, ready) in needs
            .queue_scans
            .iter()
            .zip(take(&mut self.main.queue_scans))
        {
            let stopped_at = ready
                .last()
                .filter(|_| ready.len() == scan.limit)
                .map(|last| last.place);
            self.snapshot.queue_scans.push((scan, stopped_at));
            self.add(ready);
        }
        if !needs.due_outcomes.is_spent() {
            self.snapshot.due_outcomes = self.session.due_outcomes(needs.due_outcomes).await?;
        }
        Ok(())
    }

    async fn add_products(&mut self, needs: &Needs) -> Stored<()> {
        self.snapshot.highest_versions = take(&mut self.main.highest_versions);
        self.snapshot.histories = self
            .session
            .histories(distinct(needs.histories.iter().cloned()))
            .await?;

        // An outcome of a resubmission or a resend names its original.
        let due = self
            .snapshot
            .due_outcomes
            .iter()
            .map(|due| due.outcome.origin.id);
        let derived = self
            .open()
            .map(Transaction::id)
            .chain(due)
            .filter(|id| id.derivation().is_some());
        let sequences = derived
            .map(|id| id.sequence())
            .chain(needs.lineages.iter().copied());
        let lineages = self.session.lineages(distinct(sequences)).await?;
        self.snapshot.lineages.extend(lineages);
        Ok(())
    }

    async fn add_batches(&mut self, names: Vec<Id>) -> Stored<()> {
        let batches = self.session.batches(names).await?;
        self.snapshot
            .batches
            .extend(batches.into_iter().map(|batch| (batch.name.clone(), batch)));
        Ok(())
    }

    fn add(&mut self, transactions: Vec<Transaction>) {
        self.snapshot
            .transactions
            .extend(transactions.into_iter().map(|each| (each.sequence(), each)));
    }

    /// The open transactions that have been loaded so far, oldest first.
    fn open(&self) -> impl Iterator<Item = &Transaction> {
        self.snapshot
            .transactions
            .values()
            .filter(|each| !each.is_closed())
    }

    fn open_unnamed(&self) -> impl Iterator<Item = &Transaction> {
        self.open()
            .filter(|each| !self.named.contains(&each.sequence()))
    }
}

fn product(transaction: &Transaction) -> Id {
    transaction.origin.product_id.clone()
}

fn current_revision(transaction: &Transaction) -> (Sequence, u32) {
    (transaction.sequence(), transaction.revision)
}
