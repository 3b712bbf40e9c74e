//! Failure groups and repairs, as both sides of storage know them.

use domain::{Cause, Course, Id, Item, Json, Reason, Remedy, Repair, Sequence, TransactionId};
use jiff::Timestamp;

use crate::Preview;

/// The parked transactions that have one cause.
#[derive(Debug)]
pub struct FailureGroup {
    pub cause: Cause,
    pub count: u64,
    /// Of the latest to park.
    pub message: Option<String>,
    /// Since when the group has had members, without a break.
    pub since: Timestamp,
    pub last_parked_at: Timestamp,
    /// Its newest member.
    pub example: TransactionId,
}

/// What one commit does to a failure group.
#[derive(Debug, Default)]
pub struct GroupShift {
    pub joined: i64,
    pub left: i64,
    /// Of the last to join.
    pub message: Option<String>,
}

#[derive(Debug)]
pub struct NewRepair {
    pub remedy: Remedy,
    pub reason: Reason,
    pub course: Course,
    pub filter: Option<Json>,
    pub preview: Option<Preview>,
    /// Each sequence with the length of its history, in ascending order.
    pub items: Vec<(Sequence, u32)>,
}

#[derive(Debug)]
pub struct RepairRecord {
    pub repair: Repair,
    /// `None` if the transactions were chosen by id.
    pub filter: Option<Json>,
    /// Only a patch has one.
    pub preview: Option<Preview>,
}

#[derive(Debug)]
pub struct ItemRecord {
    pub item: Item,
    pub transaction: TransactionId,
    pub product_id: Id,
}
