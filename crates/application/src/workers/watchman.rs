//! Notices that the broker is away, even while there is nothing to send, and that a consumer has stopped reading.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Input, WorkerError};
use crate::{Hang, Notes, Topic, vitals::HANG};

const ROUND: Duration = Duration::from_secs(2);

pub async fn run<T>(
    topic: Topic,
    Input { source, backlog }: Input<T>,
    notes: Arc<Notes>,
    stop: CancellationToken,
) -> Result<(), WorkerError> {
    let watch = async {
        // By partition and offset: since when each head has stood, and a deadline for those that this replica must read.
        let (mut standing, mut awaited) = (BTreeMap::<_, Instant>::new(), BTreeMap::new());
        loop {
            let _round = notes.vitals.watch(Hang::Watchman(topic));
            let (absence, asked_at) = (&notes.broker[topic as usize], Timestamp::now());
            let answer = backlog.unhandled().await;
            let lag = answer.as_ref().map(|all| all.values().map(|span| span.end.abs_diff(span.start)).sum());
            *notes.lag[topic as usize].lock().expect("no panic under the lock") = lag;
            let can_work = notes.database.since().is_none();
            let heads = answer.iter().flatten().filter(|_| can_work).map(|(&partition, span)| (partition, span.start));
            standing = heads.map(|head| (head, standing.remove(&head).unwrap_or_else(Instant::now))).collect();

            // A group that never forms, or cannot commit, is Kafka's fault, and no restart cures it.
            let stalled =
                standing.iter().find(|(_, since)| since.elapsed() >= HANG).map(|(&(partition, _), _)| partition);
            if let (Some(partition), None) = (stalled, absence.since()) {
                tracing::warn!(topic = topic.name(), partition, "the group has stopped moving on a partition");
            }
            absence.note(answer.is_some() && stalled.is_none(), asked_at);

            let unread: Vec<_> =
                standing.keys().filter(|&&(partition, offset)| source.awaits(partition, offset)).collect();
            awaited.retain(|head, _| unread.contains(&head));
            for &head in unread {
                awaited.entry(head).or_insert_with(|| notes.vitals.watch(Hang::Consumer(topic, head.0)));
            }
            tokio::time::sleep(ROUND).await;
        }
    };
    stop.run_until_cancelled(watch).await;
    Ok(())
}
