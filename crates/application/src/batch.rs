//! One commit in the making: the transactions loaded so far, and what has been decided about them.

use std::{collections::BTreeMap, sync::Arc};

use domain::{Content, Context, Entry, Input, Outcome, Refusal, Sequence, Step, Transaction, TransactionId};
use jiff::Timestamp;

use crate::{
    Rules, journal,
    ports::{Agenda, Changes, Session, Store, Stored, Written},
};

/// The most items of one kind in a commit. Beyond this, a commit saves no more time and holds the lock for longer.
pub const MAX_ITEMS: usize = 2000;

pub struct Batch {
    pub session: Box<dyn Session>,
    pub rules: Rules,
    pub tracked: BTreeMap<Sequence, Tracked>,
    /// Those made in this commit, in order.
    pub outcomes: Vec<Outcome>,
    pub changes: Changes,
}

pub struct Tracked {
    /// `None` if this commit makes it.
    pub stored: Option<Transaction>,
    pub transaction: Transaction,
    /// Known without a read only for a new transaction.
    pub content: Option<Content>,
    /// Whether the store thinks it due, and so needs it written back even if nothing changed.
    pub woken: bool,
    history: Vec<Entry>,
}

impl Batch {
    pub async fn begin(store: &dyn Store, rules: Rules) -> Stored<Self> {
        let session = store.lock().await?;
        let changes = Changes { totals: session.totals().clone(), ..Changes::default() };
        Ok(Self { session, rules, tracked: BTreeMap::new(), outcomes: Vec::new(), changes })
    }

    pub fn now(&self) -> Timestamp {
        self.session.now()
    }

    pub fn context(&self) -> Context {
        Context { now: self.now(), retry: self.rules.retry, jitter: fastrand::f64() }
    }

    pub async fn load(&mut self, ids: Vec<TransactionId>) -> Stored<()> {
        let mut sequences: Vec<_> = ids.into_iter().map(TransactionId::sequence).collect();
        sequences.sort_unstable();
        sequences.dedup();
        for transaction in self.session.transactions(sequences).await? {
            self.track(transaction);
        }
        Ok(())
    }

    /// Takes in a stored transaction. If it is here already, what was decided about it stands.
    pub fn track(&mut self, stored: Transaction) -> &mut Tracked {
        self.tracked.entry(stored.sequence()).or_insert_with(|| Tracked {
            transaction: stored.clone(),
            stored: Some(stored),
            content: None,
            woken: false,
            history: Vec::new(),
        })
    }

    pub fn track_new(&mut self, Step { transaction, history, outcome }: Step, content: Content) {
        self.outcomes.extend(outcome);
        let tracked = Tracked { stored: None, transaction, content: Some(content), woken: false, history };
        self.tracked.insert(tracked.transaction.sequence(), tracked);
    }

    pub fn find(&mut self, id: TransactionId) -> Option<&mut Transaction> {
        let tracked = self.tracked.get_mut(&id.sequence())?;
        (tracked.transaction.id() == id).then_some(&mut tracked.transaction)
    }

    /// Gives an input to a transaction that [`Self::find`] has found.
    pub fn apply(&mut self, id: TransactionId, input: &Input) -> Result<(), Refusal> {
        let context = self.context();
        let tracked = self.tracked.get_mut(&id.sequence()).expect("the transaction was loaded");
        let step = domain::apply(&tracked.transaction, input, &context)?;
        tracked.transaction = step.transaction;
        tracked.history.extend(step.history);
        self.outcomes.extend(step.outcome);
        Ok(())
    }

    /// How many commands are out, over all replicas, if this batch is committed as it stands.
    pub fn in_flight(&self) -> u64 {
        let tracked = || self.tracked.values();
        let before = tracked().filter(|each| each.stored.as_ref().is_some_and(Transaction::is_in_flight)).count();
        let after = tracked().filter(|each| each.transaction.is_in_flight()).count();
        (self.session.totals().in_flight + after as u64).saturating_sub(before as u64)
    }

    pub async fn commit(mut self) -> Stored<Agenda> {
        let now = self.now();
        self.changes.totals.in_flight = self.in_flight();
        let Self { session, tracked, outcomes, mut changes, .. } = self;
        changes.new_outcomes.extend(outcomes.into_iter().map(|outcome| (outcome, now)));
        for Tracked { stored, transaction, woken, history, .. } in tracked.into_values() {
            if stored.as_ref() == Some(&transaction) && !woken {
                continue;
            }
            if let Some(count) = stored.as_ref().and_then(|stored| changes.totals.states.get_mut(&stored.state)) {
                *count = count.saturating_sub(1);
            }
            *changes.totals.states.entry(transaction.state).or_default() += 1;
            changes.transactions.push(Written { transaction, is_new: stored.is_none(), history });
        }
        let changes = Arc::new(changes);
        let agenda = session.commit(changes.clone()).await?;
        journal::log(&changes);
        Ok(agenda)
    }
}
