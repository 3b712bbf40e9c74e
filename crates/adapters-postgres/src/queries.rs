//! The read side. Each answer comes from one snapshot.

use application::ports::{Details, Filter, History, Page, Quarantined, Queries, Stats, Stored, Summary};
use async_trait::async_trait;
use diesel::PgConnection;
use domain::{Entry, Json, Sequence, TransactionId};

use crate::{
    Postgres,
    error::{Result, unreadable},
    migrate::check_applied,
    tables::{history, ignored_responses, ledger, outbox, quarantine, requests, search},
};

impl Postgres {
    /// Reads the ledger first, because rows of a newer machine could be misread.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut PgConnection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.readers.run(|connection| ledger::read(connection).and_then(|_| query(connection))).await
    }
}

#[async_trait]
impl Queries for Postgres {
    async fn check_ready(&self) -> Stored<()> {
        self.probe.run(|connection| check_applied(connection).and_then(|()| ledger::read(connection).map(drop))).await
    }

    async fn transactions(&self, filter: Filter, page: Page) -> Stored<Vec<Summary>> {
        self.read(move |connection| search::list(connection, &filter, page)).await
    }

    async fn transaction(&self, id: TransactionId) -> Stored<Option<Details>> {
        self.read(move |connection| {
            let Some(summary) = search::find(connection, id)? else { return Ok(None) };
            let mut contents = requests::contents(connection, &[(id.sequence(), summary.transaction.revision)])?;
            let content = contents.remove(&id.sequence()).unwrap_or_default();
            Ok(Some(Details { summary, content, ignored_responses: ignored_responses::latest(connection, id)? }))
        })
        .await
    }

    async fn history(&self, id: TransactionId, page: Page) -> Stored<Option<History>> {
        self.read(move |connection| {
            let Some(summary) = search::find(connection, id)? else { return Ok(None) };
            let mut entries = Vec::new();
            for entry in history::page(connection, id.sequence(), page)? {
                let change = payload_change(connection, id.sequence(), &entry)?;
                entries.push((entry, change));
            }
            Ok(Some(History { origin: (*summary.transaction.origin).clone(), entries }))
        })
        .await
    }

    async fn stats(&self) -> Stored<Stats> {
        let stats = |connection: &mut PgConnection| {
            let ledger::Ledger { totals, quarantined, .. } = ledger::read(connection)?;
            Ok(Stats { totals, quarantined, unsent_outcomes: outbox::count(connection)? })
        };
        self.readers.run(stats).await
    }

    async fn quarantine(&self, page: Page) -> Stored<Vec<Quarantined>> {
        self.read(move |connection| quarantine::page(connection, page)).await
    }

    async fn quarantined(&self, id: i64) -> Stored<Option<Quarantined>> {
        self.read(move |connection| quarantine::find(connection, id)).await
    }
}

fn payload_change(connection: &mut PgConnection, sequence: Sequence, entry: &Entry) -> Result<Option<(Json, Json)>> {
    let Some(previous) = entry.detail.previous_revision else { return Ok(None) };
    let mut payload = |revision| {
        let content = requests::contents(connection, &[(sequence, revision)])?.remove(&sequence);
        content.and_then(|content| content.payload).ok_or_else(|| unreadable(format!("no revision {revision}")))
    };
    Ok(Some((payload(previous)?, payload(entry.revision)?)))
}
