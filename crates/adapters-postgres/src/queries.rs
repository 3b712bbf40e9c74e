//! The read side. Each answer comes from one snapshot.

use application::ports::{
    Agenda, Audited, Details, Filter, History, Page, Quarantined, Queries, Stats, Stored, Summary,
};
use async_trait::async_trait;
use diesel::{PgConnection, RunQueryDsl, dsl::sql, sql_types::Bool};
use domain::{Batch, Entry, Id, Json, Sequence, TransactionId};
use jiff::Timestamp;

use crate::{
    Postgres,
    error::{Result, unavailable, unreadable},
    migrate::check_applied,
    tables::{audit, batches, history, ignored_responses, ledger, outbox, quarantine, requests, search},
};

impl Postgres {
    /// Reads the ledger first, because rows of a newer machine could be misread.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut PgConnection) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.read_with_ledger(|connection, _| query(connection)).await
    }

    async fn read_with_ledger<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut PgConnection, ledger::Ledger) -> Result<T> + Send + 'static,
    ) -> Stored<T> {
        self.readers.run(|connection| ledger::read(connection).and_then(|ledger| query(connection, ledger))).await
    }
}

#[async_trait]
impl Queries for Postgres {
    async fn check_ready(&self) -> Stored<()> {
        let writable = "SELECT NOT (pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean)";
        let check = |connection: &mut PgConnection| {
            check_applied(connection)?;
            ledger::read(connection)?;
            sql::<Bool>(writable)
                .get_result::<bool>(connection)?
                .then_some(())
                .ok_or_else(|| unavailable("it is read-only"))
        };
        self.probe.run(check).await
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
        self.read_with_ledger(|connection, ledger::Ledger { agenda, quarantined, .. }| {
            Ok(Stats { totals: agenda.totals, quarantined, unsent_outcomes: outbox::count(connection)? })
        })
        .await
    }

    async fn flow(&self) -> Stored<(Agenda, Option<Timestamp>)> {
        self.read_with_ledger(|connection, ledger::Ledger { agenda, .. }| {
            let oldest = agenda.first_place.map(|place| requests::created_at(connection, place)).transpose()?;
            Ok((agenda, oldest.flatten()))
        })
        .await
    }

    async fn batches(&self, page: Page) -> Stored<(Vec<Batch>, Agenda)> {
        self.read_with_ledger(move |connection, ledger| Ok((batches::page(connection, page)?, ledger.agenda))).await
    }

    async fn batch(&self, name: Id) -> Stored<Option<(Batch, Agenda)>> {
        self.read_with_ledger(|connection, ledger| {
            Ok(batches::load(connection, &[name])?.pop().map(|batch| (batch, ledger.agenda)))
        })
        .await
    }

    async fn audit_log(&self, page: Page) -> Stored<(Vec<Audited>, u64)> {
        self.read_with_ledger(move |connection, ledger| {
            Ok((audit::page(connection, page)?, ledger.agenda.totals.unauthenticated))
        })
        .await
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
