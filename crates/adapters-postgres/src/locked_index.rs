//! Implements the `LockedIndex` port: one database transaction that holds the product index's lock.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use application::ports::{IndexState, ListedProduct, LockedIndex, Stored};
use async_trait::async_trait;
use domain::{Content, Id, ProductHistory, Sequence};
use jiff::Timestamp;

use crate::{
    connection::Connection,
    error::Result,
    held::Held,
    pool::OpenTransaction,
    tables::{ledger, product_changes, product_histories, products, requests},
};

pub struct IndexSession {
    held: Held,
    state: IndexState,
    now: Timestamp,
    /// Those of the loaded products that have a row in the index.
    listed: HashSet<Id>,
}

impl IndexSession {
    pub fn lock(mut open: OpenTransaction) -> Result<Self> {
        products::lock(open.connection())?;
        Ok(Self {
            now: ledger::read(open.connection())?.ledger.now,
            state: products::state(open.connection())?,
            held: Held::new(open),
            listed: HashSet::new(),
        })
    }
}

#[async_trait]
impl LockedIndex for IndexSession {
    fn state(&self) -> IndexState {
        self.state.clone()
    }

    async fn take_changed(&mut self, age: Duration, limit: usize) -> Stored<(Vec<Id>, bool)> {
        let now = self.now;
        self.held
            .run(move |connection| product_changes::take(connection, now, age, limit))
            .await
    }

    async fn product_ids(&mut self, after: String, limit: usize) -> Stored<Vec<Id>> {
        self.held
            .run(move |connection| product_histories::product_ids(connection, &after, limit))
            .await
    }

    async fn load(
        &mut self,
        products: Vec<Id>,
    ) -> Stored<(HashMap<Id, ProductHistory>, Vec<ListedProduct>)> {
        let load = |connection: &mut Connection, ids: &[Id]| {
            Ok((
                product_histories::load(connection, ids)?,
                products::load(connection, ids)?,
            ))
        };
        let (histories, rows) = self.held.read_by_keys(products, load).await?;
        let listed = rows.iter().map(|row| row.product.id.clone());
        self.listed.extend(listed);
        Ok((histories, rows))
    }

    async fn contents(
        &mut self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>> {
        self.held.read_by_keys(revisions, requests::contents).await
    }

    async fn store(mut self: Box<Self>, rows: Vec<ListedProduct>, state: IndexState) -> Stored<()> {
        let has_state_changed = state != self.state;
        let listed = self.listed;
        let store = move |mut open: OpenTransaction| {
            products::write(open.connection(), &rows, &listed)?;
            if has_state_changed {
                products::set_state(open.connection(), &state)?;
            }
            open.commit()
        };
        self.held.take()?.then(store).await
    }
}
