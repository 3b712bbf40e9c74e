//! The notifications that their receivers have not accepted yet. The table is nearly always empty.

use std::time::Duration;

use application::ports::{DeliveryError, FailingReceiver, Notification};
use diesel::{prelude::*, sql_types::BigInt};
use jiff::Timestamp;
use uuid::Uuid;

use crate::{
    connection::Connection, error::Result, schema::notifications, sql_types::JsonText,
    statement::statement, unnest::Unnest,
};

pub fn insert(connection: &mut Connection, new: &[Notification]) -> Result<()> {
    Unnest::new(new)
        .column(notifications::id, |it| it.id)
        .column(notifications::created_at, |it| it.at)
        .column(notifications::due_at, |it| it.at)
        .column(notifications::receiver, |it| it.receiver as i32)
        .column(notifications::news, |it| JsonText::of(&it.news))
        .insert(connection, "notifications", "")?;
    Ok(())
}

/// If two replicas claim at once, the second waits for the row, and then finds it not due.
pub fn claim(
    connection: &mut Connection,
    receiver: usize,
    lease: Duration,
) -> Result<Option<(Notification, u32)>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = notifications)]
    struct Row {
        id: Uuid,
        created_at: Timestamp,
        attempts: i32,
        news: JsonText,
    }

    let claimed = statement(
        "UPDATE notifications SET due_at = now() + $millis * interval '1 ms', attempts = attempts + 1
         WHERE due_at <= now() AND position = (
             SELECT min(position) FROM notifications
             WHERE receiver = $receiver AND (due_at <= now() OR NOT is_refused))
         RETURNING id, created_at, attempts, news",
    )
    .bind("millis", lease.as_millis() as i64)
    .bind("receiver", receiver as i64)
    .get_result::<Row>(connection)
    .optional()?;
    let decode = |row: Row| {
        let notification = Notification {
            id: row.id,
            receiver,
            at: row.created_at,
            news: row.news.parse()?,
        };
        Ok((notification, row.attempts.cast_unsigned()))
    };
    claimed.map(decode).transpose()
}

pub fn remove(connection: &mut Connection, id: Uuid) -> Result<()> {
    diesel::delete(notifications::table.filter(notifications::id.eq(id))).execute(connection)?;
    Ok(())
}

pub fn postpone(
    connection: &mut Connection,
    id: Uuid,
    error: &DeliveryError,
    wait: Duration,
) -> Result<()> {
    use diesel::dsl::{IntervalDsl, now};

    diesel::update(notifications::table.filter(notifications::id.eq(id)))
        .set((
            notifications::due_at.eq(now.into_sql::<diesel::sql_types::Timestamptz>()
                + (wait.as_millis() as i64).milliseconds()),
            notifications::is_refused.eq(error.is_refusal),
            notifications::error.eq(domain::storable(&error.cause, 1000)),
        ))
        .execute(connection)?;
    Ok(())
}

pub fn failing(connection: &mut Connection) -> Result<Vec<FailingReceiver>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = notifications)]
    struct Row {
        receiver: i32,
        created_at: Timestamp,
        error: Option<String>,
        #[diesel(sql_type = BigInt)]
        waiting: i64,
    }

    let rows: Vec<Row> = statement(
        "SELECT receiver, min(created_at) AS created_at, count(*) AS waiting,
                (array_agg(error ORDER BY position) FILTER (WHERE error IS NOT NULL))[1] AS error
         FROM notifications GROUP BY receiver ORDER BY receiver",
    )
    .load(connection)?;
    let failing = |row: Row| {
        Some(FailingReceiver {
            receiver: row.receiver as usize,
            since: row.created_at,
            waiting: row.waiting.cast_unsigned(),
            error: row.error?,
        })
    };
    Ok(rows.into_iter().filter_map(failing).collect())
}
