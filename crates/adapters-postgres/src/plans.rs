//! Implements the `Plans` port.

use application::{
    AuditEntry,
    ports::{FailedItem, ItemRecord, NewRepair, Page, Plans, RepairRecord, RepairRow, Stored},
};
use async_trait::async_trait;
use domain::{ItemState, RepairId};

use crate::{
    Postgres,
    connection::Connection,
    error::Result,
    held::Held,
    tables::{audit, history, repair_items, repair_rows, repairs},
};

const ROWS_PER_STATEMENT: usize = 5000;

#[async_trait]
impl Plans for Postgres {
    /// One database transaction holds all the rows, and each part of them has its own deadline.
    async fn create_with_rows(
        &self,
        new: NewRepair,
        rows: Vec<RepairRow>,
        entry: AuditEntry,
    ) -> Stored<RepairRecord> {
        let mut held = Held::new(self.indexers.begin(Ok).await?);
        let insert = move |connection: &mut Connection| {
            let record = repairs::insert(connection, &new)?;
            repair_items::insert(connection, record.repair.id, &new.items)?;
            let target = Some(record.repair.id.to_string());
            audit::insert(connection, &AuditEntry { target, ..entry }, None)?;
            Ok(record)
        };
        let record = held.run(insert).await?;
        let id = record.repair.id;
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            let part: Vec<_> = rows.by_ref().take(ROWS_PER_STATEMENT).collect();
            held.run(move |connection| repair_rows::insert(connection, id, &part))
                .await?;
        }
        held.take()?.then(|open| open.commit()).await?;
        Ok(record)
    }

    async fn rows_of_items(
        &self,
        repair: RepairId,
        first: u32,
        count: u32,
    ) -> Stored<Vec<RepairRow>> {
        self.read(move |connection| repair_rows::of_items(connection, repair, first, count))
            .await
    }

    async fn rows(
        &self,
        repair: RepairId,
        are_refused: Option<bool>,
        page: Page,
    ) -> Stored<Vec<RepairRow>> {
        self.read(move |connection| repair_rows::page(connection, repair, are_refused, page))
            .await
    }

    async fn failed_items(&self, repair: RepairId, page: Page) -> Stored<Vec<FailedItem>> {
        self.read(move |connection| {
            let failed = repair_items::page(connection, repair, Some(ItemState::Failed), page)?;
            failed
                .iter()
                .map(|record| describe(connection, record))
                .collect()
        })
        .await
    }

    async fn unstarted(&self, page: Page) -> Stored<Vec<RepairRecord>> {
        self.read(move |connection| repairs::page(connection, true, page))
            .await
    }
}

/// A repair's correction is the entry that follows the history which it selected.
fn describe(
    connection: &mut Connection,
    ItemRecord {
        item, transaction, ..
    }: &ItemRecord,
) -> Result<FailedItem> {
    let next = Page {
        after: Some(item.transitions.into()),
        limit: 1,
    };
    let entry = history::page(connection, item.sequence, next)?.pop();
    let correction = entry.filter(|it| {
        it.detail.repair == Some(item.repair) && it.detail.previous_revision.is_some()
    });
    Ok(FailedItem {
        number: item.number,
        transaction: *transaction,
        revision: correction.map(|entry| entry.revision),
    })
}
