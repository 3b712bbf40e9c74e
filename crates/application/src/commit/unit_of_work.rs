//! What one commit has loaded, and what has been decided so far. Nothing here does I/O.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use domain::{
    BrokerAnswer, Content, Context, Failure, Flow, Input, Json, Lease, NewPayload, Origin, Outcome,
    Priority, Refusal, Sequence, Signature, TopicHistory, Tracked, Transaction, TransactionId,
    WorkingSet,
};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::{counters, fix_results, movement, news, outcome_order::order_outcomes, repair_results};
use crate::{
    Rules,
    ports::{
        Changes, FlowReading, Intake, Ledger, NewRevision, RecordChanges, Snapshot, Writes, Written,
    },
};

/// Use cases read transactions through [`Self::transactions`], which lends them read-only, and
/// change them only through the methods here, which all go through `domain`.
pub struct UnitOfWork<'a> {
    /// The rows to write beside the transactions. [`Self::finish`] adds the transactions, the flow
    /// state and the counters that follow from them.
    pub changes: Changes,
    /// What to write about Kafka records.
    pub records: RecordChanges,

    rules: Rules,
    ledger: &'a Ledger,
    snapshot: &'a Snapshot,
    clock: Clock,
    random: fastrand::Rng,
    transactions: WorkingSet,
    is_in_order: bool,
    claimed: Vec<Sequence>,
}

/// Two moments by this replica's clock, between which the database's clock showed [`Ledger::now`].
#[derive(Clone, Copy)]
pub struct Clock {
    /// When the lock was asked for.
    pub asked_at: Instant,
    /// When the load returned.
    pub loaded_at: Instant,
}

impl<'a> UnitOfWork<'a> {
    pub fn new(
        rules: Rules,
        ledger: &'a Ledger,
        intake: Intake,
        snapshot: &'a Snapshot,
        clock: Clock,
        random: fastrand::Rng,
    ) -> Self {
        let stored = snapshot.transactions.values().cloned().collect();
        Self {
            changes: Changes {
                totals: ledger.totals.clone(),
                ..Changes::default()
            },
            records: RecordChanges {
                intake,
                ..RecordChanges::default()
            },
            rules,
            ledger,
            snapshot,
            clock,
            random,
            transactions: WorkingSet::new(
                stored,
                ledger.flow.clone(),
                rules.flow,
                ledger.totals.traffic,
            )
            .with_send_times(snapshot.send_times.clone()),
            is_in_order: false,
            claimed: Vec::new(),
        }
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// The ledger as it was before this commit.
    pub fn ledger(&self) -> &'a Ledger {
        self.ledger
    }

    /// What was loaded. It does not show this commit's decisions.
    pub fn snapshot(&self) -> &'a Snapshot {
        self.snapshot
    }

    /// The loaded and the new transactions, as this commit has left them so far.
    pub fn transactions(&self) -> &WorkingSet {
        &self.transactions
    }

    pub fn flow_mut(&mut self) -> &mut Flow {
        self.transactions.flow_mut()
    }

    /// The time of this commit, by the database's clock.
    pub fn now(&self) -> Timestamp {
        self.ledger.now
    }

    /// The latest time that the database's clock can have shown when the load returned.
    pub fn latest_time(&self) -> Timestamp {
        self.now() + between(self.clock.asked_at, self.clock.loaded_at)
    }

    /// Takes the next sequence, and makes an id from it.
    pub fn next_id(&mut self, is_delete: bool) -> TransactionId {
        self.changes.totals.last_sequence += 1;
        let make_id = if is_delete {
            TransactionId::of_delete
        } else {
            TransactionId::new
        };
        make_id(self.changes.totals.last_sequence, self.random.u64(..))
    }

    /// Makes a transaction from a request. See [`WorkingSet::start`].
    pub fn start(
        &mut self,
        origin: Origin,
        priority: Priority,
        content_bytes: usize,
        rejection: Option<Arc<Failure>>,
        fix_reason: Option<&str>,
    ) -> Arc<Origin> {
        let context = self.context();
        self.transactions.start(
            origin,
            priority,
            content_bytes,
            rejection,
            fix_reason,
            &context,
        )
    }

    /// Makes an operator the first actor of a transaction that this commit has started.
    pub fn sign(&mut self, sequence: Sequence, by: &Signature) {
        self.transactions.sign(sequence, by);
    }

    /// Gives an input to the state machine. The transaction must be in [`Self::transactions`].
    pub fn apply(&mut self, sequence: Sequence, input: &Input) -> Result<(), Refusal> {
        let context = self.context();
        self.transactions.apply(sequence, input, &context)
    }

    /// Corrects a parked transaction with a valid payload. If that equals the `current` payload,
    /// the correction is a plain retry and stores no new revision.
    pub fn correct(
        &mut self,
        sequence: Sequence,
        by: Signature,
        current: &Content,
        payload: Json,
    ) -> Result<(), Refusal> {
        if current.payload.as_ref() == Some(&payload) {
            return self.apply(sequence, &Input::Correction(by, NewPayload::Unchanged));
        }
        let content_bytes = Content {
            payload: Some(payload.clone()),
            ..current.clone()
        }
        .bytes();
        self.apply(
            sequence,
            &Input::Correction(by, NewPayload::Changed { content_bytes }),
        )?;
        let revision = self
            .transactions
            .get(sequence)
            .expect("it was just corrected")
            .revision;
        self.changes.revisions.push(NewRevision {
            sequence,
            revision,
            payload,
        });
        Ok(())
    }

    /// Takes the broker's answer to a send. See [`WorkingSet::end_send`].
    pub fn end_send(
        &mut self,
        sequence: Sequence,
        lease: Lease,
        answer: &BrokerAnswer,
        answered_at: Instant,
    ) {
        // Converted to the database's clock, the time comes out late by any wait for the lock. That
        // is the safe side: the response timer, which starts then, never fires early.
        let answered_at = self.now() - between(answered_at, self.clock.asked_at);
        let context = self.context();
        self.transactions
            .end_send(sequence, lease, answer, answered_at, &context);
    }

    /// Lets time pass for one transaction. See [`WorkingSet::wake`].
    pub fn wake(&mut self, sequence: Sequence, responses_read_until: Timestamp) {
        let context = self.context();
        self.transactions
            .wake(sequence, responses_read_until, &context);
    }

    /// Ends a transaction's wait for Power Street to answer again.
    pub fn hurry(&mut self, sequence: Sequence) {
        let context = self.context();
        self.transactions.hurry(sequence, &context);
    }

    /// Brings a transaction up to what the topics hold of it. See [`WorkingSet::rebuild`].
    pub fn rebuild(&mut self, sequence: Sequence, topics: &TopicHistory, is_overtaken: bool) {
        let context = self.context();
        for (revision, payload) in
            self.transactions
                .rebuild(sequence, topics, is_overtaken, &context)
        {
            self.changes.revisions.push(NewRevision {
                sequence,
                revision,
                payload,
            });
        }
    }

    /// Supersedes outdated transactions and passes each product's turn on. No input may follow.
    ///
    /// [`Self::finish`] does this itself. Call it earlier to claim commands or to read the result.
    pub fn put_in_order(&mut self) {
        if !std::mem::replace(&mut self.is_in_order, true) {
            let context = self.context();
            self.transactions
                .put_in_order(self.snapshot.last_priorities.clone(), &context);
        }
    }

    /// Leases a ready transaction's command for sending. Its payload comes back with the commit.
    pub fn claim(&mut self, sequence: Sequence) -> Option<(Transaction, Lease)> {
        let lease = self
            .transactions
            .claim(sequence, self.now(), self.rules.send_lease)?;
        self.claimed.push(sequence);
        Some((Transaction::clone(self.transactions.get(sequence)?), lease))
    }

    /// Removes the outcomes that this commit has made so far. The caller must add each one to
    /// `changes.new_outcomes`.
    pub fn take_outcomes(&mut self) -> Vec<Outcome> {
        self.transactions.take_outcomes()
    }

    /// Works out everything that follows from the decisions. Returns what to store, and the
    /// payloads of those claimed commands that are new and so cannot be read back.
    pub fn finish(mut self) -> (Writes, BTreeMap<Sequence, Content>) {
        self.put_in_order();
        let now = self.now();
        let Self {
            mut changes,
            mut records,
            mut transactions,
            ledger,
            snapshot,
            claimed,
            rules,
            mut random,
            ..
        } = self;

        changes.totals.traffic = transactions.traffic();
        counters::update(&mut changes, &transactions, snapshot, now);
        repair_results::record(&mut changes, &transactions, snapshot);
        fix_results::record(&mut records.fixes, &changes, &transactions, snapshot);
        changes.new_outcomes.extend(
            transactions
                .take_outcomes()
                .into_iter()
                .map(|outcome| (outcome, now)),
        );
        records.outcome_order = order_outcomes(&snapshot.unsent_outcomes, &changes);

        let claimed: HashSet<_> = claimed.into_iter().collect();
        let stored_and_claimed = transactions
            .iter()
            .filter(|each| each.stored().is_some() && claimed.contains(&each.sequence()));
        let read_back = stored_and_claimed
            .map(|each| (each.sequence(), each.revision))
            .collect();
        let new_and_claimed = changes
            .requests
            .iter()
            .filter(|new| claimed.contains(&new.origin.id.sequence()));
        let mut new_contents: BTreeMap<_, _> = new_and_claimed
            .map(|new| (new.origin.id.sequence(), new.content.clone()))
            .collect();
        for mended in &changes.revisions {
            if let Some(content) = new_contents.get_mut(&mended.sequence) {
                content.payload = Some(mended.payload.clone());
            }
        }

        let (flow, transactions) = transactions.finish(now);
        let due: HashSet<_> = snapshot.due.iter().collect();
        let must_be_written = |each: &Tracked| each.has_changed() || due.contains(&each.sequence());
        changes.flow = flow;
        changes.transactions = transactions.filter(must_be_written).map(written).collect();
        changes.flow.moved_at = movement::after(ledger, &changes);
        records.reading = Some(FlowReading {
            current_limit: changes.flow.current_limit(&rules.flow),
            answer_time: changes.flow.meter.answer_time(now),
        });
        records.intake.last_commit = Some(random.u64(..));
        news::record(&mut changes, &mut records, snapshot, &mut random, now);

        (
            Writes {
                changes: Arc::new(changes),
                records: Arc::new(records),
                read_back,
            },
            new_contents,
        )
    }

    fn context(&mut self) -> Context {
        Context {
            now: self.now(),
            retry: self.rules.retry,
            ordering: self.rules.ordering,
            jitter: self.random.f64(),
        }
    }
}

fn written(tracked: Tracked) -> Written {
    let is_new = tracked.stored().is_none();
    let since = tracked
        .stored()
        .map_or(tracked.origin.created_at, |stored| stored.updated_at);
    let (transaction, history) = tracked.into_parts();
    Written {
        transaction,
        is_new,
        since,
        history,
    }
}

/// The time from `start` to `end` in whole microseconds, or zero if `end` is earlier.
fn between(start: Instant, end: Instant) -> SignedDuration {
    SignedDuration::from_micros(end.duration_since(start).as_micros() as i64)
}
