//! The two calls that a commit makes to storage: one load, and one store.
//!
//! [`Needs`] holds only values that are known before the load, and no decision is made between its
//! reads. So `SessionLoader` can make the usual reads in one round trip, and store [`Writes`] in
//! another.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use async_trait::async_trait;
use domain::{
    Accepted, Batch, Content, FirstSighting, FixId, Id, Item, Lane, Priority, ProductHistory,
    Repair, RepairId, SendTimes, Sequence, Transaction,
};
use jiff::Timestamp;

use super::{
    Budget, Changes, HighestVersion, Intake, Ledger, Lineage, LoadedFixes, RecordChanges, Report,
    ResponseDigest, StoreError, Stored,
};

/// The store while one commit holds the lock. Dropping it releases the lock and stores nothing.
#[async_trait]
pub trait LockedStore: Send {
    /// The ledger as it was when the lock was granted.
    fn ledger(&self) -> &Ledger;

    /// The topics' counters and offsets as they were when the lock was granted.
    fn intake(&self) -> Intake;

    async fn load(&mut self, needs: Needs) -> Stored<Snapshot>;

    /// Stores all of the writes durably, or none of them, and releases the lock.
    async fn store(self: Box<Self>, writes: Writes) -> Stored<AfterCommit>;

    /// Fails as [`Self::store`] would, but stores nothing either way.
    async fn rehearse(self: Box<Self>, _writes: Writes) -> Stored<()> {
        Err(StoreError::unsupported("rehearse a commit"))
    }
}

/// What a commit must know before it decides.
///
/// The first six fields *select* transactions, which the commit may then move. With each selected
/// transaction that is open, the store loads what a move can touch:
///
/// - the next open transaction of its product, which may get the turn;
/// - its batch;
/// - the repair item that awaits its result, and that item's repair;
/// - its unsent outcomes;
/// - the standing fixes that its result may prove, or show to be failing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Needs {
    /// Selects these transactions, open or closed.
    pub transactions: Vec<Sequence>,
    /// Selects every open transaction of these products.
    pub open_of: Vec<Id>,
    /// Selects the transaction that has each product's turn, or else the product's newest. Their
    /// send times are loaded too.
    pub current_of: Vec<Id>,
    /// Selects the transactions whose timers are due.
    pub timers: Option<DueTimers>,
    /// Selects the transactions that have waited for Power Street to answer again.
    pub patient: Option<PatientSince>,
    /// Selects the transactions that an operator's action on many takes next.
    pub next_part: Option<NextPart>,

    /// Those of `transactions` that the caller knows as they are stored, and that need no read.
    pub remembered: BTreeMap<Sequence, Remembered>,
    /// Whether to select every open transaction of each product that has a selected transaction or
    /// a new request. `latest` ordering needs this, because it may supersede any of them.
    pub whole_products: bool,
    /// The requests that may become transactions.
    pub requests: Vec<RequestKeys>,
    /// More request ids whose first sightings are needed.
    pub first_sightings: Vec<Id>,
    /// The selected transactions whose send times are needed.
    pub send_times: Vec<Sequence>,
    /// Whether the send times of each selected transaction that has failed before are needed too.
    pub failure_times: bool,
    /// The selected transactions that have a response in this commit. For these, and for those of
    /// `current_of`, the store loads the digests of the latest ignored responses, unless the
    /// transaction still awaits the result of its first delivery.
    pub answered: Vec<Sequence>,
    /// The selected transactions whose current payloads are needed.
    pub contents: Vec<Sequence>,
    /// With each, the store loads its standing fix, and the batch that it discards.
    pub repairs: Vec<RepairId>,
    pub batches: Vec<Id>,
    pub fixes: Vec<FixId>,
    /// The products whose rules are needed. Those of new requests are always loaded.
    pub rules_of: Vec<Id>,
    /// The products whose histories are needed.
    pub histories: Vec<Id>,
    /// The requests whose lineages are needed. Those of resubmissions and resends are always loaded.
    pub lineages: Vec<Sequence>,
    /// More transactions whose unsent outcomes are needed.
    pub unsent_outcomes: Vec<Sequence>,
    /// The parts of the ready queue from which commands may be claimed.
    pub queue_scans: Vec<QueueScan>,
    /// How many of the due outcomes to load.
    pub due_outcomes: Budget,
}

#[derive(Debug)]
pub struct Remembered {
    pub transaction: Transaction,
    /// Whether it is known to be its product's only open transaction.
    pub is_alone: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct DueTimers {
    /// A response timeout is due only if its deadline is no later than this.
    pub responses_read_until: Timestamp,
    /// The most leases and backoffs to load, and also the most response timeouts.
    pub limit: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct PatientSince {
    pub at: Timestamp,
    pub max_attempts: u32,
    pub limit: usize,
}

#[derive(Clone, Debug)]
pub enum NextPart {
    /// The unfinished ones among the batch's last `limit` transactions before a sequence.
    OfBatch {
        name: Id,
        before: Sequence,
        limit: usize,
    },
    /// The items that the repair has room for, as far as their payloads fit the budget. The
    /// payloads themselves are loaded only if the repair [corrects them](domain::Remedy::corrects_payloads).
    OfRepair { id: RepairId, budget: Budget },
}

/// The keys under which storage is searched for a request.
///
/// The store loads the first sighting of its id. If there is none, the request is new, and the
/// store loads its batch and the priority of its product's newest open transaction. If the request
/// outranks that one, the store loads all of the product's open transactions.
#[derive(Clone, Debug)]
pub struct RequestKeys {
    pub request_id: Id,
    pub product_id: Id,
    pub priority: Priority,
    pub batch: Option<Id>,
    /// Whether its record has been read before. If so, and the request is new, the store loads
    /// where its product's latest accepted requests were on the topic.
    pub is_reread: bool,
    /// Whether it may have a source version. If so, the store loads its product's highest.
    pub is_versioned: bool,
}

/// Up to `limit` ready transactions of one lane, in order of place, starting at `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueScan {
    pub lane: Lane,
    pub direction: Direction,
    pub from: Sequence,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Forward,
    Backward,
}

/// The answer to [`Needs`]. Whatever does not exist is left out.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Snapshot {
    /// Every transaction that was loaded for any reason, by sequence.
    pub transactions: BTreeMap<Sequence, Transaction>,
    /// The transaction that was selected for each product of [`Needs::current_of`].
    pub current_of: HashMap<Id, Sequence>,
    /// The transactions that [`Needs::timers`] selected. Some may not be due after all. The commit
    /// must write each one back, or the store will report it as due again.
    pub due: Vec<Sequence>,
    /// The transactions that [`Needs::patient`] selected.
    pub patient: Vec<Sequence>,
    /// The transactions that [`NextPart::OfBatch`] selected.
    pub batch_part: Vec<Sequence>,
    /// The `before` of the batch's next part, if there may be one.
    pub batch_goes_on_before: Option<Sequence>,
    /// The items that [`NextPart::OfRepair`] selected, in order.
    pub next_items: Vec<Item>,

    pub first_sightings: HashMap<Id, FirstSighting>,
    /// By product, where its latest accepted requests were on the topic.
    pub latest_accepted: Vec<(Id, Accepted)>,
    /// By product, the priority of its newest open transaction.
    pub last_priorities: HashMap<Id, Priority>,
    pub highest_versions: HashMap<Id, HighestVersion>,
    pub histories: HashMap<Id, ProductHistory>,
    pub lineages: HashMap<Sequence, Lineage>,
    pub fixes: LoadedFixes,
    pub send_times: HashMap<Sequence, SendTimes>,
    pub ignored_responses: HashSet<(Sequence, ResponseDigest)>,
    pub contents: BTreeMap<Sequence, Content>,
    pub batches: BTreeMap<Id, Batch>,
    pub repairs: BTreeMap<RepairId, Repair>,
    /// The repair items that await the result of a selected transaction.
    pub applied_items: Vec<Item>,
    pub unsent_outcomes: Vec<UnsentOutcome>,
    /// Each scan of the ready queue, with the last place that it read if it stopped at its limit.
    pub queue_scans: Vec<(QueueScan, Option<Sequence>)>,
    pub due_outcomes: Vec<Report>,
}

/// An outcome in the outbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsentOutcome {
    pub sequence: Sequence,
    pub number: u32,
    /// Whether it waits for an earlier outcome of its transaction to be sent.
    pub is_held: bool,
}

/// What a commit has decided.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Writes {
    pub changes: Arc<Changes>,
    pub records: Arc<RecordChanges>,
    /// The stored payloads to return, by sequence and revision. They belong to the commands that
    /// the commit claims, and which commands those are is not known before it decides.
    pub read_back: Vec<(Sequence, u32)>,
}

#[derive(Debug)]
pub struct AfterCommit {
    pub ledger: Ledger,
    /// The answer to [`Writes::read_back`].
    pub contents: BTreeMap<Sequence, Content>,
}
