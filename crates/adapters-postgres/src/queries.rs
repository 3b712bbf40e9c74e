//! Implements the ports that only read. Each method reads from one snapshot of the database.

use std::collections::BTreeMap;

use application::ports::{
    AuditFilter, Audited, Catalogue, Details, FailureGroup, Filter, Fixes, FlowReading, History,
    Intake, ItemRecord, Ledger, Lookups, MappingDetails, Notifications, Page, Plans,
    PreviewProgress, ProductTotals, QuarantineEntry, QuarantineFilter, Quarantined, Queries,
    RepairRecord, SourceRecord, Standing, Stats, Stored, Summary, TransactionFilter,
    UnmappedOutcome, Version,
};
use async_trait::async_trait;
use diesel::{RunQueryDsl, dsl::sql, sql_types::Bool};
use domain::{Activity, Batch, Cause, Content, Id, ItemState, RepairId, Sequence, TransactionId};
use jiff::Timestamp;

use crate::{
    Postgres,
    connection::Connection,
    error::unavailable,
    migrate::check_applied,
    tables::{
        activity, audit, batches, command_mappings, failure_groups, ignored_responses,
        ledger::{self, LedgerRow},
        outbox_reads, previews, product_changes, products, quarantine_search, repair_items,
        repairs, requests, search, source_records,
    },
    timeline,
};

#[async_trait]
impl Lookups for Postgres {
    async fn search(&self, filter: TransactionFilter, page: Page) -> Stored<Vec<Summary>> {
        self.read(move |connection| search::list(connection, &filter, page))
            .await
    }

    async fn transactions(&self, filter: Filter, page: Page) -> Stored<Vec<Summary>> {
        self.search(filter.into(), page).await
    }

    async fn contents(
        &self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>> {
        self.read(move |connection| requests::contents(connection, &revisions))
            .await
    }

    async fn flow(&self) -> Stored<(Ledger, Option<Timestamp>)> {
        self.read_with_ledger(|connection, LedgerRow { ledger, .. }| {
            let oldest = ledger
                .first_place
                .map(|place| requests::created_at(connection, place))
                .transpose()?;
            Ok((ledger, oldest.flatten()))
        })
        .await
    }

    async fn select_quarantined(
        &self,
        filter: QuarantineFilter,
        page: Page,
    ) -> Stored<Vec<(i64, usize)>> {
        self.read(move |connection| quarantine_search::select(connection, &filter, page))
            .await
    }

    async fn quarantine_entries(&self, ids: Vec<i64>) -> Stored<Vec<QuarantineEntry>> {
        self.read(move |connection| quarantine_search::load(connection, &ids))
            .await
    }

    async fn standing(&self) -> Stored<Standing> {
        self.read_with_ledger(|connection, row| {
            let index = products::state(connection)?;
            Ok(Standing {
                quarantined: row.quarantined - quarantine_search::count_dismissed(connection)?,
                incidents: quarantine_search::count_incidents(connection)?,
                products: ProductTotals {
                    counts: index.counts,
                    is_complete: index.is_complete,
                    trails_since: product_changes::oldest(connection)?,
                },
                ledger: row.ledger,
                intake: row.intake,
            })
        })
        .await
    }

    fn catalogue(&self) -> Stored<&dyn Catalogue> {
        Ok(self)
    }

    fn notifications(&self) -> Stored<&dyn Notifications> {
        Ok(self)
    }

    fn plans(&self) -> Stored<&dyn Plans> {
        Ok(self)
    }

    fn fixes(&self) -> Stored<&dyn Fixes> {
        Ok(self)
    }
}

#[async_trait]
impl Queries for Postgres {
    async fn check_ready(&self) -> Stored<()> {
        let writable = "SELECT NOT (pg_is_in_recovery()
            OR current_setting('default_transaction_read_only')::boolean)";
        let check = |connection: &mut Connection| {
            check_applied(connection)?;
            ledger::read(connection)?;
            sql::<Bool>(writable)
                .get_result::<bool>(connection)?
                .then_some(())
                .ok_or_else(|| unavailable("it is read-only"))
        };
        self.probe.run(check).await
    }

    async fn transaction(&self, id: TransactionId) -> Stored<Option<Details>> {
        self.read(move |connection| {
            let Some(summary) = search::find(connection, id)? else {
                return Ok(None);
            };
            let mut contents =
                requests::contents(connection, &[(id.sequence(), summary.transaction.revision)])?;
            let content = contents.remove(&id.sequence()).unwrap_or_default();
            Ok(Some(Details {
                summary,
                content,
                ignored_responses: ignored_responses::latest(connection, id)?,
            }))
        })
        .await
    }

    async fn history(&self, id: TransactionId, page: Page) -> Stored<Option<History>> {
        self.read(move |connection| timeline::of_transaction(connection, id, page))
            .await
    }

    async fn story(&self, id: TransactionId, page: Page) -> Stored<Option<Version>> {
        self.read(move |connection| {
            search::find(connection, id)?
                .map(|found| timeline::version(connection, found, page))
                .transpose()
        })
        .await
    }

    async fn versions(&self, product_id: Id, page: Page) -> Stored<Vec<Version>> {
        self.read(move |connection| timeline::of_product(connection, product_id, page))
            .await
    }

    async fn stats(&self) -> Stored<Stats> {
        self.read_with_ledger(|connection, row| {
            Ok(Stats {
                totals: row.ledger.totals,
                quarantined: row.quarantined,
                dismissed: quarantine_search::count_dismissed(connection)?,
                unsent_outcomes: outbox_reads::count(connection)?,
                oldest_unsent_at: outbox_reads::oldest(connection)?,
            })
        })
        .await
    }

    async fn activity(&self) -> Stored<Vec<(Timestamp, Activity)>> {
        self.read_with_ledger(|connection, ledger| activity::latest(connection, ledger.ledger.now))
            .await
    }

    async fn readings(&self) -> Stored<BTreeMap<Timestamp, FlowReading>> {
        self.read(activity::readings).await
    }

    async fn failure_groups(&self, page: Page) -> Stored<Vec<FailureGroup>> {
        self.read(move |connection| failure_groups::page(connection, page))
            .await
    }

    async fn parked_for(&self, cause: Cause) -> Stored<u64> {
        self.read(move |connection| failure_groups::count(connection, &cause))
            .await
    }

    async fn repairs(&self, page: Page) -> Stored<Vec<RepairRecord>> {
        self.read(move |connection| repairs::page(connection, false, page))
            .await
    }

    async fn repair(&self, id: RepairId) -> Stored<Option<RepairRecord>> {
        self.read(move |connection| repairs::find(connection, id))
            .await
    }

    async fn items(
        &self,
        repair: RepairId,
        state: Option<ItemState>,
        page: Page,
    ) -> Stored<Vec<ItemRecord>> {
        self.read(move |connection| repair_items::page(connection, repair, state, page))
            .await
    }

    async fn batches(&self, page: Page) -> Stored<(Vec<Batch>, Ledger)> {
        self.read_with_ledger(move |connection, ledger| {
            Ok((batches::page(connection, page)?, ledger.ledger))
        })
        .await
    }

    async fn batch(&self, name: Id) -> Stored<Option<(Batch, Ledger)>> {
        self.read_with_ledger(|connection, ledger| {
            Ok(batches::load(connection, &[name])?
                .wait(connection)?
                .pop()
                .map(|batch| (batch, ledger.ledger)))
        })
        .await
    }

    async fn audit_log(&self, page: Page) -> Stored<(Vec<Audited>, u64)> {
        let (found, unauthenticated) = self.search_audit(AuditFilter::default(), page).await?;
        let in_words = |each: Audited| Audited {
            entry: each.entry.in_words(),
            ..each
        };
        Ok((found.into_iter().map(in_words).collect(), unauthenticated))
    }

    async fn search_audit(&self, filter: AuditFilter, page: Page) -> Stored<(Vec<Audited>, u64)> {
        self.read_with_ledger(move |connection, ledger| {
            Ok((
                audit::page(connection, &filter, page)?,
                ledger.ledger.totals.unauthenticated,
            ))
        })
        .await
    }

    async fn quarantine(&self, dismissed: Option<bool>, page: Page) -> Stored<Vec<Quarantined>> {
        let mut filter = QuarantineFilter::default();
        filter.dismissed = dismissed;
        Ok(self
            .search_quarantine(filter, page)
            .await?
            .into_iter()
            .map(|entry| entry.quarantined)
            .collect())
    }

    async fn quarantined(&self, id: i64) -> Stored<Option<Quarantined>> {
        Ok(self
            .quarantine_entry(id)
            .await?
            .map(|entry| entry.quarantined))
    }

    async fn search_quarantine(
        &self,
        filter: QuarantineFilter,
        page: Page,
    ) -> Stored<Vec<QuarantineEntry>> {
        self.read(move |connection| quarantine_search::page(connection, &filter, page))
            .await
    }

    async fn quarantine_entry(&self, id: i64) -> Stored<Option<QuarantineEntry>> {
        Ok(self.quarantine_entries(vec![id]).await?.pop())
    }

    async fn intake(&self) -> Stored<(Intake, u64)> {
        self.read_with_ledger(|connection, ledger| {
            Ok((ledger.intake, outbox_reads::count_unmapped(connection)?))
        })
        .await
    }

    async fn mapping_details(&self, sequence: Sequence) -> Stored<MappingDetails> {
        self.read(move |connection| {
            let mut details = MappingDetails::default();
            details.has_source_record = source_records::exists(connection, sequence)?;
            details.commands = command_mappings::of(connection, sequence)?;
            details.unmapped_outcome =
                outbox_reads::unmapped(connection, sequence..=sequence, 1)?.pop();
            Ok(details)
        })
        .await
    }

    async fn response_repeats(&self, sequence: Sequence) -> Stored<BTreeMap<(i32, i64), u64>> {
        self.read(move |connection| ignored_responses::repeats(connection, sequence))
            .await
    }

    async fn previews_under_way(&self) -> Stored<Vec<PreviewProgress>> {
        self.read(previews::under_way).await
    }

    async fn source_record(&self, sequence: Sequence) -> Stored<Option<SourceRecord>> {
        self.read(move |connection| source_records::find(connection, sequence))
            .await
    }

    async fn unmapped_outcomes(&self, page: Page) -> Stored<Vec<UnmappedOutcome>> {
        let last = page.after.map_or(Sequence::MAX, |after| after - 1);
        self.read(move |connection| outbox_reads::unmapped(connection, 0..=last, page.limit))
            .await
    }
}
