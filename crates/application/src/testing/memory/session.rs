//! The in-memory store's session, which reads and commits while it holds the write lock.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use crate::ports::{
    BatchPart, Budget, Catalogue, Changes, Direction, HighestVersion, Intake, Ledger, Lineage,
    RecordChanges, Report, ResponseDigest, Session, Stored, UnsentOutcome,
};
use async_trait::async_trait;
use domain::{
    Accepted, Batch, Content, FirstSighting, FixId, FixRule, Id, Item, ItemState, Lane, Priority,
    ProductHistory, Repair, RepairId, SendTimes, Sequence, StandingFix, State, Transaction,
};
use jiff::Timestamp;
use tokio::sync::OwnedMutexGuard;

use super::{Memory, Tables, tables::listed_timeout};

pub struct Locked {
    pub store: Memory,
    pub ledger: Ledger,
    pub lock: OwnedMutexGuard<()>,
}

impl Locked {
    async fn look_up<K, T, Found: Default + Extend<T>, Each: IntoIterator<Item = T>>(
        &self,
        keys: Vec<K>,
        find: impl Fn(&Tables, K) -> Each,
    ) -> Stored<Found> {
        let mut found = Found::default();
        if !keys.is_empty() {
            self.store
                .read(|tables| found.extend(keys.into_iter().flat_map(|key| find(tables, key))))
                .await?;
        }
        Ok(found)
    }

    /// Returns up to `limit` open transactions, lowest `rank` first. A transaction whose rank is
    /// `None` is left out.
    async fn first<Rank: Ord>(
        &self,
        limit: usize,
        rank: impl Fn(&Transaction) -> Option<Rank>,
    ) -> Stored<Vec<Transaction>> {
        let query = |tables: &Tables| {
            let mut found: Vec<_> = tables.open().filter(|each| rank(each).is_some()).collect();
            found.sort_by_key(|each| rank(each));
            found.into_iter().take(limit).cloned().collect()
        };
        self.store.read(query).await
    }
}

fn line<'a>(
    tables: &'a Tables,
    product: &'a Id,
) -> impl DoubleEndedIterator<Item = &'a Transaction> {
    tables
        .open()
        .filter(move |each| each.origin.product_id == *product)
}

#[async_trait]
impl Session for Locked {
    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn intake(&self) -> Intake {
        let mut intake = self.store.database.tables().intake.clone();
        self.store.link.distort_intake(&mut intake);
        intake
    }

    async fn transactions(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Transaction>> {
        self.look_up(sequences, |tables, sequence| {
            tables.transactions.get(&sequence).cloned()
        })
        .await
    }

    async fn due(&mut self, limit: usize) -> Stored<Vec<Transaction>> {
        self.first(limit, |each| {
            each.wake_at().filter(|&at| at <= self.ledger.now)
        })
        .await
    }

    async fn patient(
        &mut self,
        since: Timestamp,
        max_attempts: u32,
        limit: usize,
    ) -> Stored<Vec<Transaction>> {
        self.first(limit, |each| {
            each.timer
                .filter(|_| each.is_patient(max_attempts) && each.updated_at <= since)
        })
        .await
    }

    async fn overdue(&mut self, until: Timestamp, limit: usize) -> Stored<Vec<Transaction>> {
        self.first(limit, |each| listed_timeout(each).filter(|&at| at <= until))
            .await
    }

    async fn ready(
        &mut self,
        lane: Lane,
        direction: Direction,
        from: Sequence,
        limit: usize,
    ) -> Stored<Vec<Transaction>> {
        // An empty lane costs no round trip, because PostgreSQL's session learns which lanes are
        // empty when it takes the lock.
        if self
            .store
            .database
            .tables()
            .open()
            .all(|each| each.lane() != Some(lane))
        {
            return Ok(Vec::new());
        }
        let step = if direction == Direction::Forward {
            1
        } else {
            -1
        };
        self.first(limit, |each| {
            Some((each.place - from) * step).filter(|&far| far >= 0 && each.lane() == Some(lane))
        })
        .await
    }

    async fn successors(&mut self, of: Vec<(Id, Sequence)>) -> Stored<Vec<Transaction>> {
        self.look_up(of, |tables, (product, after)| {
            line(tables, &product)
                .find(|each| each.sequence() > after)
                .cloned()
        })
        .await
    }

    async fn open_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>> {
        self.look_up(products, |tables, product| {
            line(tables, &product).cloned().collect::<Vec<_>>()
        })
        .await
    }

    async fn current_of(&mut self, products: Vec<Id>) -> Stored<Vec<Transaction>> {
        let current = |tables: &Tables, product: Id| {
            let newest = || {
                tables
                    .transactions
                    .values()
                    .rfind(|each| each.origin.product_id == product)
            };
            line(tables, &product)
                .find(|each| each.has_turn)
                .or_else(newest)
                .cloned()
        };
        self.look_up(products, current).await
    }

    async fn send_times(
        &mut self,
        sequences: Vec<Sequence>,
    ) -> Stored<HashMap<Sequence, SendTimes>> {
        self.look_up(sequences, |tables, sequence| {
            tables
                .send_times
                .get(&sequence)
                .map(|times| (sequence, *times))
        })
        .await
    }

    async fn latest_accepted(&mut self, products: Vec<Id>) -> Stored<Vec<(Id, Accepted)>> {
        let accepted = |tables: &Tables, product: Id| {
            let own = tables
                .products
                .sequences
                .get(&product)
                .into_iter()
                .flatten();
            own.filter(|sequence| tables.transactions[sequence].state != State::FatalError)
                .map(|sequence| &tables.products.lineages[sequence])
                .filter(|lineage| !lineage.is_stale)
                .filter_map(|lineage| Some((product.clone(), lineage.position?)))
                .collect::<Vec<_>>()
        };
        self.look_up(products, accepted).await
    }

    async fn highest_versions(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, HighestVersion>> {
        let highest = |tables: &Tables, product| {
            let highest = *tables.products.highest_versions.get(&product)?;
            Some((product, highest))
        };
        self.look_up(products, highest).await
    }

    async fn histories(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, ProductHistory>> {
        self.store.histories(products).await
    }

    async fn lineages(&mut self, sequences: Vec<Sequence>) -> Stored<HashMap<Sequence, Lineage>> {
        self.store.lineages(sequences).await
    }

    async fn fix_rules(&mut self, products: Vec<Id>) -> Stored<Vec<FixRule>> {
        let for_all = (!products.is_empty()).then_some(None);
        let keys = products.into_iter().map(Some).chain(for_all).collect();
        let now = self.ledger.now;
        let rules = |tables: &Tables, product: Option<Id>| {
            let all = tables.fix_rules.values().flatten();
            all.filter(|rule| rule.product == product && tables.fixes[&rule.fix].state(now).mends())
                .cloned()
                .collect::<Vec<_>>()
        };
        self.look_up(keys, rules).await
    }

    async fn fixes(&mut self, ids: Vec<FixId>) -> Stored<Vec<StandingFix>> {
        self.look_up(ids, |tables, id| tables.fixes.get(&id).cloned())
            .await
    }

    async fn last_priorities(&mut self, products: Vec<Id>) -> Stored<HashMap<Id, Priority>> {
        let last = |tables: &Tables, product| {
            line(tables, &product)
                .next_back()
                .map(|last| (product.clone(), last.priority))
        };
        self.look_up(products, last).await
    }

    async fn batches(&mut self, names: Vec<Id>) -> Stored<Vec<Batch>> {
        self.look_up(names, |tables, name| tables.batches.get(&name).cloned())
            .await
    }

    async fn batch_part(&mut self, name: Id, before: Sequence, limit: usize) -> Stored<BatchPart> {
        let query = |tables: &Tables| {
            let earlier = tables
                .transactions
                .range(..before)
                .rev()
                .map(|(_, each)| each);
            let part: Vec<_> = earlier
                .filter(|each| each.origin.batch.as_ref() == Some(&name))
                .take(limit)
                .collect();
            let goes_on_before = part.get(limit - 1).map(|last| last.sequence());
            BatchPart {
                unfinished: part
                    .into_iter()
                    .filter(|each| !each.state.is_final())
                    .cloned()
                    .collect(),
                goes_on_before,
            }
        };
        self.store.read(query).await
    }

    async fn repairs(&mut self, ids: Vec<RepairId>) -> Stored<Vec<Repair>> {
        self.look_up(ids, |tables, id| {
            tables.repairs.get(&id).map(|(repair, _)| repair.clone())
        })
        .await
    }

    async fn items(&mut self, repair: RepairId, first: u32, count: u32) -> Stored<Vec<Item>> {
        self.look_up((first..first + count).collect(), |tables, number| {
            tables.items.get(&(repair, number)).cloned()
        })
        .await
    }

    async fn applied_items(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<Item>> {
        let applied = |tables: &Tables, sequence| {
            tables
                .items
                .values()
                .find(|item| item.sequence == sequence && item.state == ItemState::Applied)
                .cloned()
        };
        self.look_up(sequences, applied).await
    }

    async fn first_sightings(&mut self, request_ids: Vec<Id>) -> Stored<Vec<(Id, FirstSighting)>> {
        self.look_up(request_ids, |tables, id| {
            tables.sightings.get(&id).map(|first| (id, first.clone()))
        })
        .await
    }

    async fn contents(
        &mut self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>> {
        self.look_up(revisions, |tables, revision| {
            tables.contents(vec![revision])
        })
        .await
    }

    async fn due_outcomes(&mut self, mut limit: Budget) -> Stored<Vec<Report>> {
        let query = |tables: &Tables| {
            let mut due: Vec<_> = tables
                .outbox
                .values()
                .filter(|(_, at)| at.is_some_and(|at| at <= self.ledger.now))
                .collect();
            due.sort_by_key(|(_, at)| at);
            let reports = due.into_iter().map(|(outcome, _)| {
                let payload = tables
                    .revisions
                    .get(&(outcome.origin.id.sequence(), outcome.revision))
                    .cloned();
                Report {
                    outcome: outcome.clone(),
                    payload,
                }
            });
            let fits = |report: &Report| {
                let has_room = !limit.is_spent();
                limit.spend(report.bytes());
                has_room
            };
            reports.take_while(fits).collect()
        };
        self.store.read(query).await
    }

    async fn ignored_responses(
        &mut self,
        sequences: Vec<Sequence>,
    ) -> Stored<Vec<(Sequence, ResponseDigest)>> {
        let digests = |tables: &Tables, wanted| {
            let own = tables.ignored_responses.iter();
            own.map(|(key, _)| *key)
                .filter(|(sequence, _)| *sequence == wanted)
                .collect::<Vec<_>>()
        };
        self.look_up(sequences, digests).await
    }

    async fn unsent_outcomes(&mut self, sequences: Vec<Sequence>) -> Stored<Vec<UnsentOutcome>> {
        let unsent = |tables: &Tables, sequence| {
            let own = tables.outbox.range((sequence, 0)..=(sequence, u32::MAX));
            own.map(|(&(_, number), (_, due))| UnsentOutcome {
                sequence,
                number,
                is_held: due.is_none(),
            })
            .collect::<Vec<_>>()
        };
        self.look_up(sequences, unsent).await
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
        let Self {
            store,
            ledger,
            lock,
        } = *self;
        store.link.check(&changes, &records)?;
        let commit = |tables: &mut Tables, now| {
            tables.commit(&changes, &records, ledger.now);
            drop(lock);
            tables.ledger(now)
        };
        store.write(commit).await
    }

    async fn rehearse(
        self: Box<Self>,
        changes: Arc<Changes>,
        records: Arc<RecordChanges>,
    ) -> Stored<()> {
        self.store.link.cross().await?;
        self.store.link.check(&changes, &records)
    }
}
