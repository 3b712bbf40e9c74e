//! Publishes what a commit claimed, and returns the broker's answers to the writer.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use domain::{BrokerAnswer, Content, Id, Lease, Sequence, Transaction};
use tokio::{sync::mpsc, time::Instant};

use super::error::WorkerError;
use crate::{
    ports::{Budget, Command, OnAnswer, Prepared, Publisher, Report},
    sync::{Claims, Outgoing, SendResult},
};

/// How much a replica may have sent without an answer, for commands and for outcomes separately.
/// This bounds memory while Kafka is away.
const MAX_UNANSWERED: Budget = Budget {
    count: 10 * Budget::COMMIT.count,
    bytes: 16 << 20,
};
/// A commit may claim more than it takes in, so that retries fit beside a full load of requests.
/// Otherwise a ready queue forms, and sending from it takes twice the database's work.
pub const MAX_CLAIMED: Budget = Budget {
    count: 2 * Budget::COMMIT.count,
    bytes: Budget::COMMIT.bytes,
};
/// This many records are mapped before any of them is published. Published one at a time, between
/// mappings, each would become a produce request of its own.
const BURST: Budget = Budget {
    count: 1000,
    bytes: 1 << 20,
};

/// What one commit claimed.
pub struct Dispatch {
    commands: Vec<(Command, Lease)>,
    /// Claimed commands whose stored payloads are missing or unreadable.
    without_payload: Vec<(Transaction, Lease)>,
    outcomes: Vec<Report>,
    based_on: HashMap<Sequence, Id>,
    /// The last moment to hand a record to the producer. One that is handed over later could reach
    /// the topic after its lease has ended, and so behind a newer command for the same product.
    not_after: Instant,
}

impl Dispatch {
    pub fn new(
        claims: Claims,
        mut contents: BTreeMap<Sequence, Content>,
        not_after: Instant,
    ) -> Self {
        let mut commands = Vec::with_capacity(claims.commands.len());
        let mut without_payload = Vec::new();
        for (transaction, lease) in claims.commands {
            match contents.remove(&transaction.sequence()) {
                Some(content) => commands.push((
                    Command {
                        transaction,
                        content,
                    },
                    lease,
                )),
                None => without_payload.push((transaction, lease)),
            }
        }
        Self {
            commands,
            without_payload,
            outcomes: claims.outcomes,
            based_on: claims.based_on,
            not_after,
        }
    }
}

pub async fn run(
    publisher: Arc<dyn Publisher>,
    mut dispatches: mpsc::UnboundedReceiver<Dispatch>,
    results: mpsc::UnboundedSender<SendResult>,
) -> Result<(), WorkerError> {
    while let Some(Dispatch {
        commands,
        without_payload,
        outcomes,
        based_on,
        not_after,
    }) = dispatches.recv().await
    {
        let commands = commands.iter().map(|(command, lease)| {
            Outbound::command(
                &command.transaction,
                *lease,
                publisher.prepare_command(command),
            )
        });
        let failures = without_payload
            .iter()
            .map(|(transaction, lease)| Outbound::command(transaction, *lease, missing_payload()));
        let outcomes = outcomes.iter().map(|report| Outbound {
            sent: Outgoing::Outcome((&report.outcome).into()),
            bytes: report.bytes(),
            record: match based_on.get(&report.outcome.origin.id.sequence()) {
                Some(original) => publisher.prepare_derived_outcome(report, original),
                None => publisher.prepare_outcome(report),
            },
        });

        let mut burst = Vec::new();
        let mut room = BURST;
        for outbound in commands.chain(failures).chain(outcomes) {
            room.spend(outbound.record.bytes);
            burst.push(outbound);
            if room.is_spent() {
                burst
                    .drain(..)
                    .for_each(|each| each.publish(not_after, &results));
                room = BURST;
            }
            // Mapping takes time, and other tasks share this thread.
            tokio::task::consume_budget().await;
        }
        burst
            .into_iter()
            .for_each(|each| each.publish(not_after, &results));
    }
    Ok(())
}

/// A send that fails at once. Its transaction parks, and the other products go on.
fn missing_payload() -> Prepared<'static> {
    let answer = BrokerAnswer::Unmappable("the stored payload is missing or unreadable".to_owned());
    Prepared {
        bytes: 0,
        publish: Box::new(|on_answer| on_answer(answer)),
    }
}

struct Outbound<'a> {
    sent: Outgoing,
    /// The size with which the send counts towards [`MAX_UNANSWERED`].
    bytes: usize,
    record: Prepared<'a>,
}

impl<'a> Outbound<'a> {
    fn command(transaction: &Transaction, lease: Lease, record: Prepared<'a>) -> Self {
        Self {
            sent: Outgoing::Command(transaction.origin.clone(), lease),
            bytes: transaction.content_bytes,
            record,
        }
    }

    fn publish(self, not_after: Instant, results: &mpsc::UnboundedSender<SendResult>) {
        let Self {
            sent,
            bytes,
            record,
        } = self;
        let results = results.clone();
        let on_answer: OnAnswer = Box::new(move |answer| {
            drop(results.send(SendResult {
                sent,
                answer,
                at: Instant::now(),
                bytes,
            }))
        });
        if Instant::now() < not_after {
            (record.publish)(on_answer)
        } else {
            on_answer(BrokerAnswer::NotSent)
        }
    }
}

/// This replica's sends whose results are not committed yet.
#[derive(Default)]
pub struct Unanswered {
    pub commands: Usage,
    pub outcomes: Usage,
}

/// How much of [`MAX_UNANSWERED`] is in use.
#[derive(Default)]
pub struct Usage {
    count: usize,
    bytes: usize,
}

impl Unanswered {
    pub fn add(&mut self, claims: &Claims) {
        claims
            .commands
            .iter()
            .for_each(|(transaction, _)| self.commands.add(transaction.content_bytes));
        claims
            .outcomes
            .iter()
            .for_each(|report| self.outcomes.add(report.bytes()));
    }

    pub fn remove(&mut self, results: &[&SendResult]) {
        for result in results {
            let usage = match result.sent {
                Outgoing::Command(..) => &mut self.commands,
                Outgoing::Outcome(_) => &mut self.outcomes,
            };
            usage.count -= 1;
            usage.bytes -= result.bytes;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.count + self.outcomes.count == 0
    }
}

impl Usage {
    /// How much more the next commit may claim.
    pub fn budget(&self) -> Budget {
        Budget {
            count: MAX_UNANSWERED
                .count
                .saturating_sub(self.count)
                .min(MAX_CLAIMED.count),
            bytes: MAX_UNANSWERED
                .bytes
                .saturating_sub(self.bytes)
                .min(MAX_CLAIMED.bytes),
        }
    }

    fn add(&mut self, bytes: usize) {
        self.count += 1;
        self.bytes += bytes;
    }
}
