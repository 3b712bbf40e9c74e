//! The loop that commits. Whatever has arrived or come due goes into one database transaction.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use domain::{Installation, Response, Sequence};
use jiff::Timestamp;
use tokio::{sync::mpsc, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    backoff::Backoff,
    claimant::{Claimant, CommitError},
    error::WorkerError,
    in_flight::InFlight,
    inbox::{Inbox, RecordCounts},
    refusals::{Rehearsal, Suspects},
    response_watermark::ResponseWatermark,
    sender::{Dispatch, Unanswered},
};
use crate::{
    Hang, ReplicaState, Rules, Trouble,
    commit::{Commit, Committed, UnitOfWork},
    flow::follow_settings,
    ports::{Budget, Decoded, Ledger, MappingHash, Record, Recovery, Request, Source, Store},
    sync::{Answered, ClaimBudgets, Inputs},
};

/// How often an idle replica reads the ledger, to find work that another replica left behind.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub struct Writer {
    pub store: Arc<dyn Store>,
    pub requests: Arc<dyn Source<Request>>,
    pub responses: Arc<dyn Source<Response>>,
    pub rules: Rules,
    pub claimant: Claimant,
    pub command_mapping: Option<MappingHash>,
    pub replica: Arc<ReplicaState>,
    pub watermark: ResponseWatermark,
    pub inbox: Inbox,
    pub in_flight: InFlight,
    pub suspects: Suspects,
    /// The records of the latest commit, which may have failed.
    pub taken: RecordCounts,
    pub committed_at: Instant,
    pub dispatches: mpsc::UnboundedSender<Dispatch>,
    pub stop: CancellationToken,
}

/// What the writer does after a sleep.
enum Next {
    CheckInbox,
    ReadLedger,
}

impl Writer {
    pub async fn run(mut self) -> Result<(), WorkerError> {
        let replica = self.replica.clone();
        let mut ledger = Ledger::default();
        let mut unanswered = Unanswered::default();
        let mut backoff = Backoff::default();
        let mut producer_deadline = None;
        loop {
            let _round = replica.watchdog.watch(Hang::Writer);
            self.inbox.gather();
            if unanswered.is_empty() || !self.inbox.send_results.is_empty() {
                producer_deadline = None;
            } else if producer_deadline.is_none() {
                producer_deadline = Some(
                    replica
                        .watchdog
                        .allow(Hang::Producer, self.rules.send_lease),
                );
            }
            let stopping = self.stop.is_cancelled();
            if stopping && !self.inbox.has_records() && unanswered.is_empty() {
                return Ok(());
            }

            let budgets = budgets(&unanswered, stopping);
            let idle_time = self.time_until_work(&ledger, budgets);
            let asked_at = Timestamp::now();
            let result = if idle_time.is_zero() {
                self.commit(budgets, &mut unanswered).await
            } else {
                match self.sleep(idle_time, stopping).await {
                    Next::CheckInbox => continue,
                    // A commit returns the ledger too.
                    Next::ReadLedger if self.has_notes_to_store() => {
                        self.commit(budgets, &mut unanswered).await
                    }
                    Next::ReadLedger => self.store.ledger().await.map_err(Into::into),
                }
            };

            let error = match result {
                Ok(latest) => {
                    replica.database.record(true, asked_at);
                    replica.failing_commits.set(None);
                    ledger = latest;
                    self.wake_other_workers(&ledger);
                    backoff.end();
                    continue;
                }
                // Stopping now loses nothing: Kafka delivers the records again, and whatever was
                // claimed is sent again when its lease ends.
                Err(_) if stopping => return Ok(()),
                Err(CommitError::Refused(trouble)) => {
                    replica.refusal.report(Some(trouble));
                    tokio::time::sleep(POLL_INTERVAL).await;
                    continue;
                }
                Err(CommitError::Store(error)) => error,
            };
            // Someone may mend a refused row by hand, which the ledger would not show.
            self.in_flight = InFlight::default();
            if error.recovery() == Recovery::Mend && self.narrow_down_refusal().await {
                continue;
            }
            replica.database.record(false, asked_at);
            let trouble = Trouble::CommitFails(error.to_string());
            replica.failing_commits.set(Some(trouble));
            backoff.wait(error).await?;
        }
    }

    /// Makes one commit of what is in the inbox and what has come due, and sends what it claims.
    async fn commit(
        &mut self,
        may_claim: ClaimBudgets,
        unanswered: &mut Unanswered,
    ) -> Result<Ledger, CommitError> {
        // The watermark is read before the lock is taken. The load then sees the effect of every
        // response up to the watermark, whichever replica handled it.
        let responses_read_until = self.watermark.read_until();
        let commit = Commit::begin(&*self.store, self.rules).await?;

        // More may have arrived during the wait for the lock.
        self.inbox.gather();
        let is_busy = self.inbox.has_records();
        self.inbox.send_results.choose(
            &self.rules,
            commit.ledger().now,
            &Answered::by(&self.inbox.responses.records),
            is_busy,
        );
        let send_results = self.inbox.send_results.chosen();
        self.taken = self.suspects.next_commit(&self.inbox);
        self.taken.requests = self
            .taken
            .requests
            .min(most_requests(commit.ledger(), &self.rules));
        let responses = &self.inbox.responses.records[..self.taken.responses];
        let requests = &self.inbox.requests.records[..self.taken.requests];
        let inputs = Inputs {
            send_results: &send_results,
            responses,
            requests,
            responses_read_until,
            may_claim,
            random_place: random_place(commit.ledger()),
            command_mapping: self.command_mapping.clone(),
        };
        let unauthenticated = self.replica.unauthenticated.load(Relaxed);

        let mut needs = inputs.needs(commit.ledger(), commit.intake(), &self.rules);
        self.in_flight.recall(&commit.intake(), &mut needs);
        let decide = |work: &mut UnitOfWork| {
            work.changes.totals.unauthenticated += unauthenticated;
            let now = work.now();
            let installation = &mut work.records.intake.installation;
            let renewed = self.claimant.renew(installation, now);
            renewed.map_err(CommitError::Refused)?;
            let mark = is_busy.then(|| installation.note_reading(now));
            follow_settings(work, &self.replica);
            Ok::<_, CommitError>((inputs.decide(work), mark))
        };
        let Committed {
            decision: (claims, mark),
            writes,
            ledger,
            contents,
            began_at,
        } = commit.run(needs, decide, &self.replica.observers).await?;

        self.replica
            .unauthenticated
            .fetch_sub(unauthenticated, Relaxed);
        self.replica.refusal.report(None);
        unanswered.add(&claims);
        unanswered.remove(&send_results);
        let not_after = began_at + Rules::handover_window(self.rules.send_lease);
        if !claims.is_empty() || unanswered.is_empty() {
            let is_too_slow = !claims.is_empty() && Instant::now() >= not_after;
            let trouble = is_too_slow.then(|| Trouble::SlowCommits(began_at.elapsed()));
            self.replica.slow_commits.report(trouble);
        }
        // This fails only if the sender has crashed, which ends the writer too.
        self.dispatches
            .send(Dispatch::new(claims, contents, not_after))
            .ok();
        self.in_flight.remember(&writes);
        if let Some(mark) = mark {
            self.claimant.last_mark = Some(mark);
            self.requests.mark_handled_with(&records(requests), mark);
            self.responses.mark_handled_with(&records(responses), mark);
        }
        self.inbox.remove_first(self.taken);
        self.inbox.send_results.remove_chosen();
        self.suspects.note_stored(std::mem::take(&mut self.taken));
        self.committed_at = Instant::now();
        Ok(ledger)
    }

    /// Takes one step towards the record that the database refuses. Returns false if no record is
    /// to blame, so that the refusal counts as an outage.
    async fn narrow_down_refusal(&mut self) -> bool {
        let taken = std::mem::take(&mut self.taken);
        let refused = taken.responses + taken.requests;
        if refused == 0 {
            return false;
        }
        self.suspects.note_refused(taken);
        if refused > 1 {
            return true;
        }
        let rehearsal = Rehearsal {
            store: &*self.store,
            rules: self.rules,
        };
        rehearsal
            .set_aside_only_record(&mut self.inbox, taken)
            .await
            == Ok(true)
    }

    /// Whether something that only a commit can store has come due: the count of unauthenticated
    /// requests, the sign that this installation is running, or a notification.
    fn has_notes_to_store(&self) -> bool {
        let is_heartbeat_due =
            self.committed_at.elapsed() >= Installation::HEARTBEAT.unsigned_abs();
        self.replica.unauthenticated.load(Relaxed) > 0
            || ((self.claimant.names.is_some() || !self.replica.receivers.is_empty())
                && is_heartbeat_due)
    }

    fn wake_other_workers(&self, ledger: &Ledger) {
        if self.is_timeout_held(ledger) {
            self.watermark.advance_to(ledger.now);
        }
        if ledger.due_repair.is_some() {
            self.replica.wake_repair_runner.notify_one();
        }
    }

    fn time_until_work(&self, ledger: &Ledger, budgets: ClaimBudgets) -> Duration {
        if self.inbox.has_records() {
            return Duration::ZERO;
        }
        let times = [
            ledger.next_wake_at,
            ledger
                .next_timeout_at
                .filter(|_| !self.is_timeout_held(ledger)),
            ledger
                .flow
                .next_step_at(&self.rules.flow, ledger.totals.traffic)
                .filter(|_| !budgets.commands.is_spent()),
            ledger
                .next_outcome_at
                .filter(|_| !budgets.outcomes.is_spent()),
        ];
        let from_now = |at: Timestamp| at.duration_since(ledger.now).try_into().unwrap_or_default();
        let longest = POLL_INTERVAL.min(self.inbox.send_results.time_until_due());
        times
            .into_iter()
            .flatten()
            .map(from_now)
            .fold(longest, Duration::min)
    }

    /// Whether a response is overdue but cannot time out yet, because it may be on the topic
    /// unread.
    fn is_timeout_held(&self, ledger: &Ledger) -> bool {
        ledger
            .next_timeout_at
            .is_some_and(|due| self.watermark.read_until() < due && due <= ledger.now)
    }

    async fn sleep(&mut self, longest: Duration, stopping: bool) -> Next {
        tokio::select! {
            biased;
            () = self.inbox.arrival() => Next::CheckInbox,
            () = self.stop.cancelled(), if !stopping => Next::CheckInbox,
            () = self.replica.wake_writer.notified() => Next::ReadLedger,
            () = self.watermark.advanced() => Next::ReadLedger,
            () = tokio::time::sleep(longest) => Next::ReadLedger,
        }
    }
}

/// A replica that is stopping leaves new commands to the others. It still sends outcomes, so that
/// SPPD hears of what it finishes.
fn budgets(unanswered: &Unanswered, stopping: bool) -> ClaimBudgets {
    let commands = if stopping {
        Budget::default()
    } else {
        unanswered.commands.budget()
    };
    ClaimBudgets {
        commands,
        outcomes: unanswered.outcomes.budget(),
    }
}

/// The adaptive cap starts low, so a ready queue forms, and at full load it would hardly empty. Sending
/// from that queue takes twice the database's work of sending in the request's own commit. So once no
/// rule holds the queue back, commits take fewer requests until it is empty.
fn most_requests(Ledger { flow, totals, .. }: &Ledger, rules: &Rules) -> usize {
    let whole = Budget::COMMIT.count;
    match flow.hold(&rules.flow, totals.traffic) {
        None if flow.is_adaptive() => whole - (whole / 2).min(totals.traffic.ready as usize),
        _ => whole,
    }
}

/// A random place between the front of the ready queue and its end.
fn random_place(ledger: &Ledger) -> Sequence {
    let last = ledger.totals.last_sequence;
    fastrand::i64(ledger.first_place.unwrap_or(last)..=last)
}

fn records<T>(decoded: &[Decoded<T>]) -> Vec<&Record> {
    decoded.iter().map(|each| &each.record.record).collect()
}
