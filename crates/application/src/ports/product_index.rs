//! The product index, which holds each product's state so that products can be listed and counted.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use async_trait::async_trait;
use domain::{BehindCause, Content, Id, Pointer, Product, ProductHistory, Sequence};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Stored;

/// Sole access to the index. Dropping it stores nothing.
#[async_trait]
pub trait LockedIndex: Send {
    fn state(&self) -> IndexState;

    /// Removes the oldest entries from the queue of changes, and returns their products. It takes
    /// only entries that are older than `age`, and stops after about `limit` transactions. The
    /// flag says whether it stopped for the limit.
    async fn take_changed(&mut self, age: Duration, limit: usize) -> Stored<(Vec<Id>, bool)>;

    /// The first ids after `after`, in byte order, of all products that have had a request.
    async fn product_ids(&mut self, after: String, limit: usize) -> Stored<Vec<Id>>;

    /// Each product's history, and its row in the index so far.
    async fn load(
        &mut self,
        products: Vec<Id>,
    ) -> Stored<(HashMap<Id, ProductHistory>, Vec<ListedProduct>)>;

    async fn contents(
        &mut self,
        revisions: Vec<(Sequence, u32)>,
    ) -> Stored<BTreeMap<Sequence, Content>>;

    /// Stores the rows and the state, and releases the lock. Each row's product must have been loaded.
    async fn store(self: Box<Self>, rows: Vec<ListedProduct>, state: IndexState) -> Stored<()>;
}

/// The value of each of `search.fields` that a product has, by the field's JSON Pointer.
pub type FieldValues = BTreeMap<String, String>;

/// One row of the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedProduct {
    pub product: Product,
    pub fields: FieldValues,
    /// The id and the fields, in lower case and without accents.
    pub search_text: String,
}

impl ListedProduct {
    /// The positions of products that are in step start here, above every sequence.
    pub const IN_SYNC: i64 = 1 << 60;

    /// Orders the list: first those that are behind, longest first, and then the others, most
    /// recently requested last. No two products share a position.
    pub fn position(&self) -> i64 {
        let in_sync = Self::IN_SYNC + self.product.wanted.id.sequence();
        self.product.behind.map_or(in_sync, |behind| behind.first)
    }
}

/// This is stored as JSON, so its fields cannot be renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IndexState {
    pub counts: ProductCounts,
    /// The search fields that the rows hold, or will hold once the pass has ended.
    pub fields: Vec<Pointer>,
    /// How far the pass over all products has come. A new index and new fields each need a pass.
    pub passed: String,
    pub has_pass_ended: bool,
    /// Whether the first pass has ended, so that every product has a row.
    pub is_complete: bool,
}

/// This is stored as JSON, so its fields cannot be renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProductCounts {
    pub total: u64,
    causes: BTreeMap<BehindCause, u64>,
    /// How many products have a rejection that no operator has acknowledged.
    pub rejected: u64,
}

impl ProductCounts {
    pub fn behind_for(&self, cause: BehindCause) -> u64 {
        self.causes.get(&cause).copied().unwrap_or(0)
    }

    pub fn behind(&self) -> u64 {
        self.causes.values().sum()
    }

    pub fn in_sync(&self) -> u64 {
        self.total - self.behind()
    }

    /// How many products match, if the filter is one that these counts can answer.
    pub fn matching(&self, filter: &ProductFilter) -> Option<u64> {
        let ProductFilter { in_sync, cause, .. } = *filter;
        let count = match (in_sync, cause) {
            (None, None) => self.total,
            (Some(true), None) => self.in_sync(),
            (Some(false), None) => self.behind(),
            (Some(true), Some(_)) => 0,
            (_, Some(cause)) => self.behind_for(cause),
        };
        (*filter
            == ProductFilter {
                in_sync,
                cause,
                ..ProductFilter::default()
            })
        .then_some(count)
    }

    pub fn shift(&mut self, from: Option<&Product>, to: &Product) {
        for (product, step) in from.map(|from| (from, -1)).into_iter().chain([(to, 1)]) {
            let add = |count: &mut u64| *count = count.saturating_add_signed(step);
            add(&mut self.total);
            if let Some(cause) = product.cause() {
                add(self.causes.entry(cause).or_default());
            }
            if product.has_new_rejection() {
                add(&mut self.rejected);
            }
        }
    }
}

/// Selects products. A product must match every field that is set.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ProductFilter {
    pub ids: Option<Vec<Id>>,
    pub in_sync: Option<bool>,
    pub cause: Option<BehindCause>,
    pub may_differ: Option<bool>,
    pub batch: Option<Id>,
    /// Only products that were last confirmed at or after this time.
    pub confirmed_from: Option<Timestamp>,
    /// Only products that were last confirmed before this time.
    pub confirmed_to: Option<Timestamp>,
    /// A part of [`ListedProduct::search_text`].
    pub text: Option<String>,
    /// This and the fields below match only products whose `wanted` is rejected.
    pub error_code: Option<String>,
    pub error_field: Option<String>,
    pub rule: Option<String>,
    pub is_acknowledged: Option<bool>,
}
