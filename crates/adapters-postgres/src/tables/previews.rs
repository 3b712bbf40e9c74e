//! The progress of the previews that replicas are working out.

use application::ports::PreviewProgress;
use diesel::{
    dsl::{IntervalDsl, now},
    prelude::*,
    sql_types::Timestamptz,
};
use domain::Stamp;
use jiff::Timestamp;

use crate::{connection::Connection, error::Result, schema::previews};

/// A preview that has stored nothing for this long has ended with its request or its replica.
const ABANDONED_AFTER_SECONDS: i32 = 30;

pub fn write(connection: &mut Connection, progress: &PreviewProgress) -> Result<()> {
    let Stamp { by, at } = &progress.started;
    let is_ours = previews::started_at.eq(at).and(previews::operator.eq(by));
    let oldest = now.into_sql::<Timestamptz>() - ABANDONED_AFTER_SECONDS.seconds();
    diesel::delete(previews::table.filter(is_ours.or(previews::updated_at.lt(oldest))))
        .execute(connection)?;
    if progress.tried < progress.selected {
        diesel::insert_into(previews::table)
            .values((
                previews::started_at.eq(at),
                previews::updated_at.eq(now),
                previews::tried.eq(progress.tried.cast_signed()),
                previews::selected.eq(progress.selected.cast_signed()),
                previews::operator.eq(by),
            ))
            .execute(connection)?;
    }
    Ok(())
}

pub fn under_way(connection: &mut Connection) -> Result<Vec<PreviewProgress>> {
    let oldest = now.into_sql::<Timestamptz>() - ABANDONED_AFTER_SECONDS.seconds();
    let rows: Vec<(String, Timestamp, i32, i32)> = previews::table
        .filter(previews::updated_at.ge(oldest))
        .order(previews::started_at)
        .select((
            previews::operator,
            previews::started_at,
            previews::tried,
            previews::selected,
        ))
        .load(connection)?;
    let decode = |(by, at, tried, selected): (_, _, i32, i32)| PreviewProgress {
        started: Stamp { by, at },
        tried: tried.cast_unsigned(),
        selected: selected.cast_unsigned(),
    };
    Ok(rows.into_iter().map(decode).collect())
}
