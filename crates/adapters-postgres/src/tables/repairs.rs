//! Each repair's plan and its progress. The column `course` holds the progress.

use std::collections::BTreeMap;

use application::ports::{NewRepair, Page, RepairRecord};
use diesel::{dsl::sql, prelude::*, sql_types::Bool};
use domain::{
    Actor, Patch, Reason, Remedy, Repair, RepairAction, RepairId, RepairProgress, Resubmission,
    Stamp,
};
use jiff::Timestamp;

use super::{
    repair_rows,
    rows::{id, json},
};
use crate::{
    connection::Connection,
    error::{Result, unreadable},
    schema::{repair_items, repairs},
    sql_types::{JsonText, to_json},
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = repairs)]
struct Row {
    id: RepairId,
    action: String,
    patch: Option<String>,
    remaps: bool,
    undoes: Option<RepairId>,
    batch: Option<String>,
    later_arrivals: bool,
    reason: String,
    course: JsonText,
}

/// A repair with the columns that operators see and that a commit does not need.
#[derive(Queryable, Selectable)]
#[diesel(table_name = repairs)]
struct RecordRow {
    #[diesel(embed)]
    repair: Row,
    filter: Option<String>,
    preview: Option<String>,
}

pub fn insert(connection: &mut Connection, new: &NewRepair) -> Result<RepairRecord> {
    let (undoes, batch, later_arrivals) = match &new.remedy {
        Remedy::Undo(repair) => (Some(*repair), None, false),
        Remedy::DiscardBatch {
            name,
            later_arrivals,
        } => (None, Some(name.as_str()), *later_arrivals),
        _ => (None, None, false),
    };
    diesel::insert_into(repairs::table)
        .values((
            repairs::undoes.eq(undoes),
            repairs::batch.eq(batch),
            repairs::later_arrivals.eq(later_arrivals),
            repairs::action.eq(new.remedy.action().name()),
            repairs::patch.eq(new.remedy.patch().map(Patch::to_text)),
            repairs::remaps.eq(new.remedy == Remedy::Resubmit(Resubmission::Remapped)),
            repairs::reason.eq(new.reason.as_str()),
            repairs::course.eq(JsonText::of(&new.course)),
            repairs::filter.eq(new.filter.as_ref().map(|filter| filter.as_str())),
            repairs::preview.eq(new.preview.as_ref().map(to_json)),
        ))
        .returning(RecordRow::as_returning())
        .get_result(connection)?
        .decode()
}

/// A repair that has room for more items becomes due now, behind the repairs that are waiting.
pub fn update(
    connection: &mut Connection,
    changed: &BTreeMap<RepairId, Repair>,
    now: Timestamp,
) -> Result<()> {
    for repair in changed.values() {
        let progress = &repair.course;
        diesel::update(repairs::table.find(repair.id))
            .set((
                repairs::course.eq(JsonText::of(progress)),
                repairs::due_since.eq((progress.room() > 0).then_some(now)),
            ))
            .execute(connection)?;
    }
    Ok(())
}

pub fn load(connection: &mut Connection, ids: &[RepairId]) -> Result<Vec<Repair>> {
    let rows = repairs::table
        .filter(repairs::id.eq_any(ids))
        .select(Row::as_select())
        .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

pub fn find(connection: &mut Connection, id: RepairId) -> Result<Option<RepairRecord>> {
    let row = repairs::table
        .find(id)
        .select(RecordRow::as_select())
        .get_result(connection)
        .optional()?;
    row.map(RecordRow::decode).transpose()
}

pub fn page(
    connection: &mut Connection,
    only_unstarted: bool,
    page: Page,
) -> Result<Vec<RepairRecord>> {
    let state = if only_unstarted {
        "course ->> 'state' = 'PREVIEW'"
    } else {
        "true"
    };
    let rows = repairs::table
        .filter(sql::<Bool>(state))
        .filter(repairs::id.lt(page.after.unwrap_or(i64::MAX)))
        .order(repairs::id.desc())
        .limit(page.limit as i64)
        .select(RecordRow::as_select())
        .load(connection)?;
    rows.into_iter().map(RecordRow::decode).collect()
}

/// Returns the progress of every repair, oldest first.
pub fn progress_of_all(connection: &mut Connection) -> Result<Vec<(RepairId, RepairProgress)>> {
    let rows: Vec<(RepairId, JsonText)> = repairs::table
        .order(repairs::id)
        .select((repairs::id, repairs::course))
        .load(connection)?;
    rows.into_iter()
        .map(|(id, progress)| Ok((id, progress.parse()?)))
        .collect()
}

/// Deletes a repair's last items and rows, and the repair itself once it has none left. One that was never
/// started is cancelled first, so that it cannot run on what remains.
pub fn delete_part(connection: &mut Connection, id: RepairId, limit: usize) -> Result<()> {
    let items = || repair_items::table.filter(repair_items::repair.eq(id));
    let last = items()
        .order(repair_items::number.desc())
        .select(repair_items::number);
    let kept = last.first::<i32>(connection).optional()?.unwrap_or(0) - limit as i32;
    diesel::delete(items().filter(repair_items::number.gt(kept))).execute(connection)?;
    if repair_rows::delete_last(connection, id, limit)? && kept <= 0 {
        diesel::delete(repairs::table.find(id)).execute(connection)?;
    } else if let Some(mut repair) = load(connection, &[id])?.pop() {
        let at = repair.course.created.at;
        repair.course.cancel(Stamp {
            by: Actor::System.name().into(),
            at,
        });
        update(connection, &[(id, repair)].into(), at)?;
    }
    Ok(())
}

impl Row {
    fn decode(self) -> Result<Repair> {
        let action = self.action;
        let patch = self.patch.as_deref().map(Patch::parse).transpose();
        let remedy = match (RepairAction::named(&action), patch.map_err(unreadable)?) {
            (Some(RepairAction::Retry), _) => Remedy::Retry,
            (Some(RepairAction::Discard), _) => Remedy::Discard,
            (Some(RepairAction::Patch), Some(patch)) => Remedy::Patch(patch),
            (Some(RepairAction::Resubmit), patch) => Remedy::Resubmit(match patch {
                Some(patch) => Resubmission::Patched(patch),
                None if self.remaps => Resubmission::Remapped,
                None => Resubmission::AsItIs,
            }),
            (Some(RepairAction::Resend), _) => Remedy::Resend,
            (Some(RepairAction::Sheet), _) => Remedy::Sheet,
            (Some(RepairAction::Undo), _) => Remedy::Undo(self.undoes.unwrap_or_default()),
            (Some(RepairAction::DiscardBatch), _) => Remedy::DiscardBatch {
                name: id(&self.batch.unwrap_or_default())?,
                later_arrivals: self.later_arrivals,
            },
            (Some(RepairAction::Replay), _) => Remedy::Replay,
            (Some(RepairAction::Dismiss), _) => Remedy::Dismiss,
            _ => return Err(unreadable(format!("{action:?} is not a repair's action"))),
        };
        Ok(Repair {
            id: self.id,
            remedy,
            reason: Reason::new(self.reason).map_err(unreadable)?,
            course: self.course.parse()?,
        })
    }
}

impl RecordRow {
    fn decode(self) -> Result<RepairRecord> {
        let preview = self.preview.as_deref().map(serde_json::from_str);
        Ok(RepairRecord {
            repair: self.repair.decode()?,
            filter: json(self.filter.map(String::into_bytes))?,
            preview: preview.transpose().map_err(unreadable)?,
        })
    }
}
