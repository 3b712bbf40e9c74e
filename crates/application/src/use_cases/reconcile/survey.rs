//! What the topics say of the transactions that the database does not know to have ended.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use domain::{Id, Sequence, Trail, TransactionId};

use super::{CHUNK, Reconciling};
use crate::{
    Operations, Unusable,
    ports::{Mention, Received, Record, Replay, Said, Scan},
};

#[derive(Default)]
pub struct Survey {
    pub trails: BTreeMap<Sequence, Found>,
    /// The requests of the trails that the database lacks.
    pub lost: HashMap<Id, Sequence>,
    /// Requests whose sequence or id the database has given to another transaction, with their products.
    pub conflicts: HashMap<Id, Id>,
    /// For each product, the last of its trails that had the turn.
    pub last_turns: HashMap<Id, Sequence>,
    /// For each product and partition, the offset of the last lost request that had the turn.
    pub last_offsets: HashMap<(Id, i32), i64>,
    pub highest_sequence: Sequence,
    pub unusable_responses: Vec<(Record, Unusable)>,
}

pub struct Found {
    pub id: TransactionId,
    pub product_id: Id,
    pub trail: Trail,
}

impl Survey {
    pub async fn take(operations: &Operations, topics: &dyn Replay) -> Reconciling<Self> {
        let mut survey = Self::default();
        survey.read_ours(operations, topics.commands().await?).await?;
        survey.read_ours(operations, topics.outcomes().await?).await?;
        survey.read_responses(topics).await?;
        survey.read_requests(topics).await?;
        let turns = survey.trails.iter().filter(|(_, found)| found.trail.had_turn());
        survey.last_turns = turns.map(|(&sequence, found)| (found.product_id.clone(), sequence)).collect();
        Ok(survey)
    }

    pub fn is_overtaken(&self, product: &Id, sequence: Sequence) -> bool {
        self.last_turns.get(product).is_some_and(|&last| sequence < last)
    }

    /// A conflict shows that sequences were used twice, so that they no longer say which version of a product is newer.
    pub fn doubtful_products(&self) -> BTreeSet<Id> {
        let lost = self.lost.values().map(|sequence| &self.trails[sequence].product_id);
        self.conflicts.values().chain(lost.filter(|_| !self.conflicts.is_empty())).cloned().collect()
    }

    pub fn trail_of(&self, id: TransactionId) -> Option<&Trail> {
        self.trails.get(&id.sequence()).filter(|found| found.id == id).map(|found| &found.trail)
    }

    async fn read_ours(&mut self, operations: &Operations, mut scan: Box<dyn Scan<Mention>>) -> Reconciling<()> {
        while let Some(chunk) = scan.next(CHUNK).await? {
            let mentions: Vec<_> = chunk.into_iter().filter_map(|received| received.message.ok()).collect();
            let mut draft = operations.begin().await?;
            draft.load(mentions.iter().map(|mention| mention.transaction).collect()).await?;
            let ids = mentions.iter().map(|mention| mention.request_id.clone()).collect();
            let known: HashMap<_, _> = draft.session.first_sightings(ids).await?.into_iter().collect();

            for Mention { transaction: id, request_id, product_id, said } in mentions {
                let sequence = id.sequence();
                self.highest_sequence = self.highest_sequence.max(sequence);
                let stored = draft.tracked.get(&sequence).map(|tracked| &tracked.transaction);
                let is_taken = stored.is_some() || self.trails.get(&sequence).is_some_and(|found| found.id != id);
                match known.get(&request_id).map(|first| first.transaction == id) {
                    // It has ended, or retention has removed it since.
                    Some(true) if stored.is_none_or(|stored| stored.is_closed()) => continue,
                    Some(true) => {}
                    None if !is_taken && *self.lost.entry(request_id.clone()).or_insert(sequence) == sequence => {}
                    _ => {
                        self.conflicts.insert(request_id, product_id);
                        continue;
                    }
                }
                let found = self.trails.entry(sequence).or_insert(Found { id, product_id, trail: Trail::default() });
                note(&mut found.trail, said);
            }
            // A commit of nothing keeps the connection, which dropping the draft would close.
            operations.commit(draft).await?;
        }
        Ok(())
    }

    async fn read_responses(&mut self, topics: &dyn Replay) -> Reconciling<()> {
        let mut scan = topics.responses().await?;
        while let Some(chunk) = scan.next(CHUNK).await? {
            for Received { record, message } in chunk {
                match message {
                    Ok(response) => {
                        let id = response.message_id.transaction;
                        if let Some(found) = self.trails.get_mut(&id.sequence()).filter(|found| found.id == id) {
                            found.trail.responses.push(response.into());
                        }
                    }
                    Err(unusable) => self.unusable_responses.push((record, unusable)),
                }
            }
        }
        Ok(())
    }

    async fn read_requests(&mut self, topics: &dyn Replay) -> Reconciling<()> {
        let (mut scan, mut seen) = (topics.requests().await?, HashSet::new());
        while let Some(chunk) = scan.next(CHUNK).await? {
            for Received { record, message } in chunk {
                // A repeat says nothing about the order.
                if let Ok(request) = message
                    && let Some(found) = self.lost.get(&request.request_id).map(|sequence| &self.trails[sequence])
                    && found.product_id == request.product_id
                    && found.trail.had_turn()
                    && seen.insert(found.id)
                {
                    self.last_offsets.insert((request.product_id, record.partition), record.offset);
                }
            }
        }
        Ok(())
    }
}

fn note(trail: &mut Trail, said: Said) {
    match said {
        Said::Command { delivery, sent } => drop(trail.commands.insert(delivery, sent)),
        Said::Outcome(told) => drop(trail.outcomes.insert(told.number, told)),
    }
}
