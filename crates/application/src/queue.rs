//! The ready transactions as one commit sees them: those of its draft, and the stored ones, read as they are needed.

use std::collections::BTreeMap;

use domain::{Lane, Pick, Sequence, Transaction};

use crate::{
    draft::Draft,
    ports::{Direction, Stored},
};

pub struct Queue {
    /// The sequences of the tracked ones, by place.
    lanes: BTreeMap<Lane, BTreeMap<Sequence, Sequence>>,
    /// For each scan that has begun, the first place that it has not read, or `None` if it has read all.
    unread: BTreeMap<(Lane, Direction), Option<Sequence>>,
}

impl Queue {
    pub fn of(draft: &Draft) -> Self {
        let mut queue = Self { lanes: BTreeMap::new(), unread: BTreeMap::new() };
        draft.tracked.values().for_each(|tracked| queue.add(&tracked.transaction));
        queue
    }

    /// Removes the transaction that `pick` means. Up to `wanted` more will be taken.
    pub async fn take(&mut self, draft: &mut Draft, pick: Pick, wanted: usize) -> Stored<Option<Sequence>> {
        let page = wanted.div_ceil(pick.one_in);
        for lane in pick.lanes {
            let scans =
                pick.up_to.map(|place| (Direction::Backward, place)).into_iter().chain([(Direction::Forward, 0)]);
            for (direction, start) in scans {
                if let Some(place) = self.find(draft, lane, direction, start, page).await? {
                    return Ok(self.lanes.get_mut(&lane).and_then(|places| places.remove(&place)));
                }
            }
        }
        Ok(None)
    }

    /// The first place from `start` on. Reads until no stored transaction can come before it.
    async fn find(
        &mut self,
        draft: &mut Draft,
        lane: Lane,
        direction: Direction,
        start: Sequence,
        page: usize,
    ) -> Stored<Option<Sequence>> {
        loop {
            let places = self.lanes.entry(lane).or_default();
            let (found, step) = match direction {
                Direction::Forward => (places.range(start..).next(), 1),
                Direction::Backward => (places.range(..=start).next_back(), -1),
            };
            let found = found.map(|(&place, _)| place);
            let unread = self.unread.entry((lane, direction)).or_insert(Some(start));
            let Some(from) = unread.filter(|&from| found.is_none_or(|found| (found - from) * step >= 0)) else {
                return Ok(found);
            };
            let stored = draft.session.ready(lane, direction, from, page).await?;
            *unread = stored.get(page - 1).map(|last| last.place + step);
            stored.into_iter().for_each(|each| self.add(&draft.track(each).transaction));
        }
    }

    fn add(&mut self, transaction: &Transaction) {
        if let Some(lane) = transaction.lane() {
            self.lanes.entry(lane).or_default().insert(transaction.place, transaction.sequence());
        }
    }
}
