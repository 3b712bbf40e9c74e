//! What storage keeps about Kafka records, beside the transactions that they made.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::Arc,
};

use domain::{FixId, Id, Installation, MessageId, Position, ReadOffsets, Sequence, Signature};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{
    FixChanges, HighestVersion, IgnoredRecord, Lineage, MappingHash, Notification, OutcomeKey,
    Resolution, UnusableValue, WholeRecord,
};

/// Equal digests mean that two responses had the same value, and were ignored for the same reason.
pub type ResponseDigest = [u8; 32];

/// A store must compute the same digest from what it has kept of an ignored response.
pub fn response_digest(ignored: &IgnoredRecord) -> ResponseDigest {
    let value = Sha256::digest(ignored.record.value.as_deref().unwrap_or_default());
    let both = Sha256::new_with_prefix(value).chain_update(&ignored.reason);
    both.finalize().into()
}

/// The second half of what a commit writes. It is stored together with a
/// [`Changes`](super::Changes), which callers build and which therefore cannot gain fields.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct RecordChanges {
    pub intake: Intake,
    /// The lineage of each of `Changes::requests`, in the same order.
    pub lineages: Vec<Lineage>,
    /// The products whose highest source version has risen, or is reset.
    pub highest_versions: BTreeMap<Id, HighestVersion>,
    pub fixes: FixChanges,
    pub notifications: Vec<Notification>,
    /// To store with the span of time, if the commit adds to its activity.
    pub reading: Option<FlowReading>,
    /// The rejections that an operator acknowledges, each with its product.
    pub acknowledged: Vec<(Sequence, Id)>,
    pub source_records: Vec<SourceRecord>,
    /// The whole record for each of `Changes::quarantined`, in the same order.
    pub quarantined: Vec<(Arc<WholeRecord>, UnusableValue)>,
    /// Quarantined records that an operator has dealt with, by id.
    pub resolved: Vec<(i64, Resolution)>,
    /// The operator who resolved those records, or acknowledged those rejections.
    pub resolved_by: Option<Signature>,
    /// Quarantined records whose replay failed, by id, each with the new reason.
    pub still_unusable: Vec<(i64, UnusableValue)>,
    /// The send time to store for the commands that this commit claims. `None` means the commit's
    /// own time.
    pub sent_at: Option<Timestamp>,
    /// The command mapping's hash and the commands that this commit claims, if there is a mapping.
    pub mapped_commands: Option<(MappingHash, Vec<MessageId>)>,
    /// Outcomes whose mapping failed, each with the cause. They stay unsent.
    pub unmapped_outcomes: Vec<(OutcomeKey, String)>,
    /// How many responses were equal to an ignored one. The store adds each count to the latest
    /// such response of the transaction, which may be one of this commit.
    pub repeated_responses: BTreeMap<(Sequence, ResponseDigest), u64>,
    /// Which outcomes must wait for an earlier one, and which need wait no longer.
    pub outcome_order: OutcomeOrder,
    /// The topic of each record that a mapping filtered out. This is for observers, and not stored.
    pub filtered: Vec<Arc<str>>,
    /// The requests that were skipped as outdated. This is for observers and the log, and not
    /// stored.
    pub skipped: Vec<Position>,
}

/// How a commit changes which outcomes are held. A held outcome is stored, but is not due.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OutcomeOrder {
    /// The new outcomes that must be stored as held, by sequence and number.
    pub held: BTreeSet<(Sequence, u32)>,
    /// The stored outcomes that were held and become due now, by sequence and number.
    pub released: Vec<(Sequence, u32)>,
}

/// Counters and offsets of the request and response topics, and who reads them. This is stored as
/// JSON, so its fields cannot be renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Intake {
    /// How many records a mapping has filtered out.
    pub filtered: u64,
    /// How many requests were read again, and skipped because a later request of their product had
    /// been accepted.
    pub skipped: u64,
    pub offsets: ReadOffsets,
    pub installation: Installation,
    /// The source versions of the requests up to this sequence no longer count.
    pub versions_reset_after: Sequence,
    /// The id of the newest standing fix. While it is 0, no commit looks for fixes.
    pub last_fix: FixId,
    pub newsroom: domain::news::Newsroom,
    /// The commit that stored this. A writer that finds its own here knows that no one else has
    /// changed a transaction since.
    pub last_commit: Option<CommitId>,
}

/// It is random, because a counter would repeat after a failover that lost commits.
pub type CommitId = u64;

/// The state of flow control at one moment, for the dashboard's charts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowReading {
    pub current_limit: u32,
    pub answer_time: Option<std::time::Duration>,
}

/// A record as SPPD wrote it. It is kept when the stored requests were translated from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceRecord {
    pub sequences: RangeInclusive<Sequence>,
    pub record: Arc<WholeRecord>,
    pub mapping: Option<MappingHash>,
}

/// What the mappings did for one transaction.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct MappingDetails {
    pub has_source_record: bool,
    /// The command mapping that each delivery was sent with. A delivery that was sent again after
    /// the mapping changed is listed twice.
    pub commands: Vec<(u32, MappingHash)>,
    pub unmapped_outcome: Option<UnmappedOutcome>,
}

/// An outcome that cannot be sent, because the outcome mapping fails on it.
#[derive(Clone, Debug)]
pub struct UnmappedOutcome {
    pub outcome: domain::Outcome,
    pub cause: String,
}

impl MappingDetails {
    /// The hashes of the mappings that a delivery was sent with, separated by spaces.
    pub fn of_delivery(&self, delivery: u32) -> Option<String> {
        let hashes: Vec<_> = self
            .commands
            .iter()
            .filter(|each| each.0 == delivery)
            .map(|each| &*each.1)
            .collect();
        (!hashes.is_empty()).then(|| hashes.join(" "))
    }
}
