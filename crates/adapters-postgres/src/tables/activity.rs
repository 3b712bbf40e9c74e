//! Counts of what happened in each recent span of time. A new span reuses the oldest span's row, so
//! no row is ever deleted.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use application::ports::FlowReading;
use diesel::prelude::*;
use domain::Activity;
use jiff::Timestamp;

use crate::{
    connection::{Connection, Pipelined},
    error::{Result, unreadable},
    schema::activity,
    statement::statement,
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = activity)]
struct Row {
    span: i64,
    requested: i64,
    completed: i64,
    failed: i64,
    parked: i64,
}

/// This upsert is raw SQL because nearly every commit runs it, and Diesel keeps no upsert prepared.
pub fn add(
    connection: &mut Connection,
    activity: Activity,
    reading: Option<FlowReading>,
    now: Timestamp,
) -> Result<()> {
    if activity == Activity::default() {
        return Ok(());
    }
    let add_or_restart = |count| {
        format!(
            "{count} = excluded.{count} + CASE a.span WHEN excluded.span THEN a.{count} ELSE 0 END"
        )
    };
    let counts = ["requested", "completed", "failed", "parked"]
        .map(add_or_restart)
        .join(", ");
    let span = now.as_second() / Activity::SPAN_SECONDS;
    statement(format!(
        "INSERT INTO activity AS a (slot, span, requested, completed, failed, parked, current_limit, answer_seconds)
         VALUES ($slot, $span, $requested, $completed, $failed, $parked, $limit, $micros / 1e6)
         ON CONFLICT (slot) DO UPDATE SET span = excluded.span, {counts},
             current_limit = excluded.current_limit, answer_seconds = excluded.answer_seconds"
    ))
    .bind("slot", span % Activity::SPANS)
    .bind("span", span)
    .bind("limit", reading.map(|it| i64::from(it.current_limit)))
    .bind("micros", reading.and_then(|it| Some(it.answer_time?.as_micros() as i64)))
    .bind("requested", activity.requested.cast_signed())
    .bind("completed", activity.completed.cast_signed())
    .bind("failed", activity.failed.cast_signed())
    .bind("parked", activity.parked.cast_signed())
    .send(connection)?;
    Ok(())
}

/// Returns every recent span with its start, oldest first. A span that has no row counts as idle.
pub fn latest(connection: &mut Connection, now: Timestamp) -> Result<Vec<(Timestamp, Activity)>> {
    let last = now.as_second() / Activity::SPAN_SECONDS;
    let first = last - Activity::SPANS + 1;
    let mut stored: HashMap<_, _> = activity::table
        .filter(activity::span.between(first, last))
        .select(Row::as_select())
        .load(connection)?
        .into_iter()
        .map(|row| (row.span, row.decode()))
        .collect();
    (first..=last)
        .map(|span| {
            let start =
                Timestamp::from_second(span * Activity::SPAN_SECONDS).map_err(unreadable)?;
            Ok((start, stored.remove(&span).unwrap_or_default()))
        })
        .collect()
}

pub fn readings(connection: &mut Connection) -> Result<BTreeMap<Timestamp, FlowReading>> {
    let columns = (
        activity::span,
        activity::current_limit,
        activity::answer_seconds,
    );
    let rows: Vec<(i64, Option<i64>, Option<f64>)> =
        activity::table.select(columns).load(connection)?;
    let decode = |(span, limit, seconds): (i64, Option<i64>, Option<f64>)| {
        let reading = FlowReading {
            current_limit: limit? as u32,
            answer_time: seconds.map(Duration::from_secs_f64),
        };
        Some((
            Timestamp::from_second(span * Activity::SPAN_SECONDS).ok()?,
            reading,
        ))
    };
    Ok(rows.into_iter().filter_map(decode).collect())
}

impl Row {
    fn decode(self) -> Activity {
        Activity {
            requested: self.requested.cast_unsigned(),
            completed: self.completed.cast_unsigned(),
            failed: self.failed.cast_unsigned(),
            parked: self.parked.cast_unsigned(),
        }
    }
}
