//! The loop that commits: whatever has arrived or come due goes into one database transaction.

use std::{sync::Arc, time::Duration};

use domain::Response;
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    WorkerError,
    inbox::Inbox,
    outage::Outage,
    sender::{Dispatch, Unanswered},
};
use crate::{
    Rules,
    batch::Batch,
    ports::{Agenda, Budget, Received, Record, Request, Source, Store, Stored},
    use_cases::{
        accept_requests::accept_requests,
        claim_commands::claim_commands,
        claim_outcomes::claim_outcomes,
        fire_timers::fire_timers,
        hear_broker::{Receipt, hear_broker},
        judge_responses::judge_responses,
        take_turns::take_turns,
    },
};

/// How often an idle replica looks for work that another one left behind.
const POLL: Duration = Duration::from_millis(250);

pub struct Writer {
    pub store: Arc<dyn Store>,
    pub requests: Arc<dyn Source<Request>>,
    pub responses: Arc<dyn Source<Response>>,
    pub rules: Rules,
    pub wake: Arc<Notify>,
    pub inbox: Inbox,
    pub dispatches: mpsc::UnboundedSender<Dispatch>,
    pub stop: CancellationToken,
}

/// What the next commit may claim.
#[derive(Clone, Copy)]
struct Budgets {
    commands: Budget,
    outcomes: Budget,
}

impl Writer {
    pub async fn run(mut self) -> Result<(), WorkerError> {
        let (mut agenda, mut unanswered, mut outage) = (Agenda::default(), Unanswered::default(), Outage::default());
        loop {
            self.inbox.gather();
            let stopping = self.stop.is_cancelled();
            if stopping && self.inbox.is_empty() && unanswered.is_empty() {
                return Ok(());
            }
            let budgets = self.budgets(&unanswered, stopping);
            let rest = self.time_until_work(agenda, budgets);
            let result = if rest.is_zero() {
                self.commit(budgets, &mut unanswered).await
            } else {
                match self.rest(rest, stopping).await {
                    Woken::ByArrival => continue,
                    Woken::ToLook => self.store.agenda().await,
                }
            };
            match result {
                Ok(latest) => {
                    agenda = latest;
                    outage.end();
                }
                // What is not committed is delivered again, or sent again when its lease ends.
                Err(_) if stopping => return Ok(()),
                Err(error) => outage.wait(error).await?,
            }
        }
    }

    /// A replica that is stopping leaves commands to the others, but still tells SPPD of what it finishes.
    fn budgets(&self, unanswered: &Unanswered, stopping: bool) -> Budgets {
        let commands = if stopping { Budget::default() } else { unanswered.commands.budget() };
        Budgets { commands, outcomes: unanswered.outcomes.budget() }
    }

    fn time_until_work(&self, agenda: Agenda, budgets: Budgets) -> Duration {
        let may_publish = agenda.in_flight < self.rules.max_in_flight && !budgets.commands.is_spent();
        if !self.inbox.is_empty() || (agenda.has_ready && may_publish) {
            return Duration::ZERO;
        }
        let next_outcome_in = agenda.next_outcome_in.filter(|_| !budgets.outcomes.is_spent());
        agenda.next_wake_in.into_iter().chain(next_outcome_in).fold(POLL, Duration::min)
    }

    async fn rest(&mut self, rest: Duration, stopping: bool) -> Woken {
        tokio::select! {
            () = self.inbox.arrival() => Woken::ByArrival,
            () = self.stop.cancelled(), if !stopping => Woken::ByArrival,
            () = self.wake.notified() => Woken::ToLook,
            () = tokio::time::sleep(rest) => Woken::ToLook,
        }
    }

    async fn commit(&mut self, budgets: Budgets, unanswered: &mut Unanswered) -> Stored<Agenda> {
        let mut batch = Batch::begin(&*self.store, self.rules).await?;
        let not_after = Instant::now() + Rules::handover_window(self.rules.send_lease);
        self.inbox.gather(); // More may have come during the wait for the lock.
        let Inbox { requests, responses, receipts, .. } = &self.inbox;

        let answered = responses.items.iter().flat_map(|received| &received.message);
        let answered = answered.map(|response| response.message_id.transaction);
        let named: Vec<_> = receipts.iter().filter_map(Receipt::transaction).chain(answered).collect();
        batch.load(named).await?;

        // What has happened comes before the clock, so that an answer in hand is never timed out.
        hear_broker(&mut batch, receipts);
        judge_responses(&mut batch, &responses.items);
        fire_timers(&mut batch).await?;
        accept_requests(&mut batch, &requests.items).await?;
        take_turns(&mut batch).await?;
        let commands = claim_commands(&mut batch, budgets.commands).await?;
        let reports = claim_outcomes(&mut batch, budgets.outcomes).await?;
        let agenda = batch.commit().await?;

        let dispatch = Dispatch { commands, reports, not_after };
        unanswered.add(&dispatch);
        unanswered.remove(receipts);
        // The sender is gone only if it crashed, and that ends this task too.
        self.dispatches.send(dispatch).ok();
        self.requests.mark_handled(&records(&requests.items));
        self.responses.mark_handled(&records(&responses.items));
        self.inbox.clear();
        Ok(agenda)
    }
}

enum Woken {
    ByArrival,
    ToLook,
}

fn records<T>(received: &[Received<T>]) -> Vec<&Record> {
    received.iter().map(|each| &each.record).collect()
}
