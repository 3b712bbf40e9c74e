//! Brings a database that was restored from a backup up to what the topics remember.
//!
//! The steps are ordered so that whatever must not go out has ended before the transaction that overtook it is stored.
//! A run that is interrupted can therefore be repeated.

mod survey;

use std::collections::{BTreeSet, HashMap, HashSet};

use domain::{Id, Reason, Rebuilt, Signature, Trail, TransactionId};
use jiff::Timestamp;

use self::survey::Survey;
use super::accept_requests::{Checked, accept_requests, start, start_as};
use crate::{
    ActionKind, AuditEntry, Operations, ReasonCode, Unusable,
    draft::{Draft, MAX_BYTES, MAX_ITEMS},
    ports::{Budget, NewRevision, OutcomeKey, Received, Replay, SourceError, StoreError},
};

const CHUNK: Budget = Budget { count: MAX_ITEMS, bytes: MAX_BYTES };

const WHY_PAUSED: &str = "The database was restored. Read the report of the reconciliation, and then resume.";

type Reconciling<T> = Result<T, ReconcileError>;

#[derive(Debug, thiserror::Error)]
pub enum ReconcileError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Topic(#[from] SourceError),
}

/// Counts of transactions.
#[derive(Debug)]
pub struct Reconciled {
    /// Open in the backup, and moved on since.
    pub advanced: usize,
    /// Missing from the backup, and made again with their own ids.
    pub rebuilt: usize,
    /// Missing from the backup, with no command or outcome yet.
    pub accepted: usize,
    /// Requests that had a command or an outcome, and are no longer on their topic.
    pub expired: BTreeSet<Id>,
    /// Products that may be stale, because the service ran on the backup before this did.
    pub doubtful: BTreeSet<Id>,
    /// What happened between the backup and this time has left no trail.
    pub remembered_since: Option<Timestamp>,
}

impl Operations {
    /// No replica may be running. It leaves the commands paused, since a pause after the backup has left no trace.
    pub async fn reconcile(&self, topics: &dyn Replay) -> Reconciling<Reconciled> {
        let mut survey = Survey::take(self, topics).await?;
        let (doubtful, remembered_since) = (survey.doubtful_products(), topics.remembered_since().await?);

        // Each request may have taken a sequence that is on no topic.
        let requests_ever = topics.requests_ever().await?;
        let mut draft = self.begin().await?;
        let last = &mut draft.changes.totals.last_sequence;
        *last = survey.highest_sequence.max(*last) + requests_ever;
        let (now, reason) = (draft.now(), Reason::new(WHY_PAUSED.into()).expect("ours is a valid reason"));
        draft.changes.flow.pause(&Signature { operator: Trail::ACTOR.into(), reason, repair: None }, now);
        draft.changes.quarantined.append(&mut survey.unusable_responses);
        self.commit(draft).await?;

        let advanced = self.advance_stored(&survey).await?;
        let rebuilt = self.rebuild_lost(&mut survey, topics).await?;
        let accepted = self.accept_the_rest(topics, &survey.conflicts).await?;

        let detail = Some(format!("{advanced} advanced, {rebuilt} rebuilt and {accepted} accepted"));
        let entry = AuditEntry { detail, ..AuditEntry::new(Trail::ACTOR, ActionKind::Reconcile, None, None) };
        self.store.audit(entry).await?;
        Ok(Reconciled {
            advanced,
            rebuilt,
            accepted,
            expired: survey.lost.into_keys().collect(),
            doubtful,
            remembered_since,
        })
    }

    async fn advance_stored(&self, survey: &Survey) -> Reconciling<usize> {
        let products: HashSet<_> = survey.trails.values().map(|found| &found.product_id).collect();
        let mut advanced = 0;
        for products in Vec::from_iter(products).chunks(MAX_ITEMS) {
            let mut draft = self.begin().await?;
            draft.load_products(&products.iter().copied().cloned().collect()).await?;
            let open: Vec<_> = draft.tracked.values().map(|each| (each.transaction.id(), each.product())).collect();
            for (id, product) in open {
                let is_overtaken = survey.is_overtaken(&product, id.sequence());
                advanced += usize::from(rebuild(&mut draft, id, survey.trail_of(id), is_overtaken));
            }
            self.settle(draft).await?;
        }
        Ok(advanced)
    }

    /// Makes the lost transactions that left a trail, and ends those that left none and were overtaken.
    async fn rebuild_lost(&self, survey: &mut Survey, topics: &dyn Replay) -> Reconciling<usize> {
        let (mut scan, mut rebuilt) = (topics.requests().await?, 0);
        while let Some(chunk) = scan.next(CHUNK).await? {
            let mut draft = self.begin().await?;
            let ids = chunk.iter().flat_map(|each| &each.message).map(|request| request.request_id.clone());
            let mut known: HashMap<_, _> = draft.session.first_sightings(ids.collect()).await?.into_iter().collect();

            for Received { record, message } in chunk {
                let Some(request) = message.ok().filter(|request| !known.contains_key(&request.request_id)) else {
                    continue;
                };
                let (request_id, product) = (request.request_id.clone(), request.product_id.clone());
                let last_offset = survey.last_offsets.get(&(product.clone(), record.partition));
                let (first, trail, is_overtaken) = match survey.lost.get(&request_id).map(|lost| &survey.trails[lost]) {
                    Some(found) if found.product_id == product => {
                        let checked = Checked::as_judged(request, found.trail.rejection());
                        let is_overtaken = survey.is_overtaken(&product, found.id.sequence());
                        (start_as(&mut draft, found.id, &checked), Some(&found.trail), is_overtaken)
                    }
                    None if last_offset.is_some_and(|&last| record.offset < last) => {
                        (start(&mut draft, &Checked::new(request, &self.validator)), None, true)
                    }
                    _ => continue,
                };
                rebuild(&mut draft, first.transaction, trail, is_overtaken);
                survey.lost.remove(&request_id);
                known.insert(request_id, first);
                rebuilt += 1;
            }
            self.settle(draft).await?;
        }
        Ok(rebuilt)
    }

    async fn accept_the_rest(&self, topics: &dyn Replay, conflicts: &HashMap<Id, Id>) -> Reconciling<usize> {
        let (mut scan, mut accepted) = (topics.requests().await?, 0);
        while let Some(chunk) = scan.next(CHUNK).await? {
            let check = |Received { record, message }: Received<crate::ports::Request>| {
                let message = message.and_then(|request| match conflicts.contains_key(&request.request_id) {
                    true => Err(Unusable::new(ReasonCode::RequestIdReused, IN_CONFLICT)),
                    false => Ok(Checked::new(request, &self.validator)),
                });
                Received { record, message }
            };
            let chunk: Vec<_> = chunk.into_iter().map(check).collect();
            let mut draft = self.begin().await?;
            let duplicates = draft.changes.totals.duplicates;
            accept_requests(&mut draft, &chunk).await?;
            draft.changes.totals.duplicates = duplicates; // It is we who read them again, not SPPD who repeats them.
            accepted += draft.changes.requests.len();
            self.settle(draft).await?;
        }
        Ok(accepted)
    }

    async fn settle(&self, mut draft: Draft) -> Reconciling<()> {
        Self::put_in_order(&mut draft).await?;
        Ok(self.commit(draft).await.map(drop)?)
    }
}

const IN_CONFLICT: &str = "the request went out before the database was restored, and the service has since given its \
    sequence or its requestId to another transaction; send the product again with a new requestId";

/// Returns whether the transaction moved.
fn rebuild(draft: &mut Draft, id: TransactionId, trail: Option<&Trail>, is_overtaken: bool) -> bool {
    let (context, sequence, none) = (draft.context(), id.sequence(), Trail::default());
    let trail = trail.unwrap_or(&none);
    let tracked = draft.tracked.get_mut(&sequence).expect("it was loaded or started");
    let Rebuilt { transaction, history, outcomes, revisions } =
        trail.rebuild(tracked.transaction.clone(), is_overtaken, &context);
    let has_moved = !history.is_empty();
    tracked.transaction = transaction;
    tracked.history.extend(history);

    let heard = trail.last_heard();
    if let Some(stored) = &tracked.stored {
        let key = |number| OutcomeKey { sequence, number, may_be_followed: true };
        draft.changes.sent_outcomes.extend((1..=heard.min(stored.outcomes)).map(key));
    }
    // That of a rejection has just been made.
    draft.outcomes.pop_if(|last| last.origin.id == id && last.number <= heard);
    draft.outcomes.extend(outcomes);
    let revision = |(revision, payload)| NewRevision { sequence, revision, payload };
    draft.changes.revisions.extend(revisions.into_iter().map(revision));
    has_moved
}
