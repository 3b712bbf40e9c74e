//! Finds old transactions, and deletes all of each one except what is needed to notice a duplicate.

use application::ClosedTransaction;
use diesel::{
    prelude::*,
    sql_types::{Bool, Text, Uuid},
};
use domain::{Failure, Id, Sequence, State, TransactionId};
use jiff::Timestamp;

use super::rows::id;
use crate::{
    connection::Connection, error::Result, schema::closed_transactions, statement::statement,
};

pub struct Candidate {
    pub sequence: Sequence,
    pub product_id: Id,
    pub content_bytes: usize,
    pub facts: ClosedTransaction,
}

#[derive(QueryableByName)]
#[diesel(table_name = closed_transactions)]
struct Row {
    sequence: Sequence,
    #[diesel(sql_type = Uuid)]
    id: uuid::Uuid,
    #[diesel(sql_type = Text)]
    product_id: String,
    content_bytes: i32,
    updated_at: Timestamp,
    state: State,
    attempt: i32,
    delivery: i32,
    #[diesel(sql_type = Bool)]
    was_superseded: bool,
    #[diesel(sql_type = Bool)]
    has_unsent_outcome: bool,
    #[diesel(sql_type = Bool)]
    is_in_repair: bool,
}

/// Returns the closed transactions that follow `after`, in order. A transaction cannot end before
/// it begins, so the search stops at the last request that is older than `created_before`.
pub fn candidates(
    connection: &mut Connection,
    created_before: Option<Timestamp>,
    after: Sequence,
    limit: usize,
) -> Result<Vec<Candidate>> {
    let rows = statement(
        "SELECT sequence, id, product_id, content_bytes, updated_at, state, attempt, delivery,
                (error ? 'supersededBy' OR error ->> 'code' = $stale) IS true AS was_superseded,
                (SELECT true FROM outbox WHERE sequence = t.sequence LIMIT 1) IS true OR (
                    (SELECT range_agg(run) FROM outcome_bundles, unnest(sequences) AS run)
                    @> sequence
                ) IS true AS has_unsent_outcome,
                (SELECT true FROM repair_items WHERE sequence = t.sequence LIMIT 1) IS true
                AS is_in_repair
         FROM closed_transactions AS t,
              LATERAL (SELECT id, product_id FROM requests WHERE sequence = t.sequence LIMIT 1) AS r
         WHERE sequence > $after AND sequence <= (
             SELECT sequence FROM requests WHERE created_at < $created_before
             ORDER BY created_at DESC, sequence DESC LIMIT 1
         )
         ORDER BY sequence LIMIT $limit",
    )
    .bind("stale", Failure::STALE_VERSION)
    .bind("after", after)
    .bind("created_before", created_before)
    .bind("limit", limit as i64)
    .load(connection)?;
    rows.into_iter().map(Row::decode).collect()
}

pub fn retire(connection: &mut Connection, sequences: &[Sequence]) -> Result<()> {
    for sql in [RETIRE_REQUESTS, DELETE_SOURCE_RECORDS] {
        statement(sql)
            .bind("sequences", sequences)
            .execute(connection)?;
    }
    Ok(())
}

/// A statement still sees the rows that it deletes. So it leaves the deleted requests out by their
/// sequences when it looks for batches that have become empty.
const RETIRE_REQUESTS: &str = "
    WITH gone AS (
        DELETE FROM requests WHERE sequence = ANY($sequences)
        RETURNING id, rejected, fingerprint, request_id, product_id, batch, source_offset,
                  source_partition,
                  CASE WHEN NOT (is_stale OR is_resend) THEN coalesce(written_at, created_at) END
                      AS written_at
    ),
    transactions AS (DELETE FROM closed_transactions WHERE sequence = ANY($sequences)),
    history AS (DELETE FROM history_overflow WHERE sequence = ANY($sequences)),
    revisions AS (DELETE FROM revisions WHERE sequence = ANY($sequences)),
    responses AS (DELETE FROM ignored_responses WHERE sequence = ANY($sequences)),
    mappings AS (DELETE FROM command_mappings WHERE sequence = ANY($sequences)),
    acknowledgements AS (DELETE FROM acknowledgements WHERE sequence = ANY($sequences)),
    batches AS (
        DELETE FROM batches WHERE name = ANY(ARRAY(SELECT DISTINCT batch FROM gone)) AND (
            SELECT true FROM requests
            WHERE batch BETWEEN name AND name AND sequence <> ALL($sequences)
            ORDER BY batch DESC, sequence DESC LIMIT 1
        ) IS NULL
    )
    INSERT INTO retired_requests (id, rejected, fingerprint, request_id, product_id,
                                  source_offset, written_at, source_partition, is_outdated)
    SELECT id, rejected, fingerprint, request_id, product_id,
           source_offset, written_at, source_partition, true
    FROM gone";

/// A source record is deleted together with the last of the requests that were made from it.
const DELETE_SOURCE_RECORDS: &str = "
    DELETE FROM source_records AS s
    WHERE first_sequence = ANY(ARRAY(
        SELECT first_sequence FROM unnest($sequences) AS retired, LATERAL (
            SELECT first_sequence, last_sequence FROM source_records
            WHERE first_sequence <= retired ORDER BY first_sequence DESC LIMIT 1
        ) AS nearest WHERE retired <= last_sequence
    )) AND (
        SELECT true FROM requests WHERE sequence BETWEEN s.first_sequence AND s.last_sequence
        LIMIT 1
    ) IS NULL";

impl Row {
    fn decode(self) -> Result<Candidate> {
        Ok(Candidate {
            product_id: id(&self.product_id)?,
            sequence: self.sequence,
            content_bytes: self.content_bytes as usize,
            facts: ClosedTransaction {
                ended_at: self.updated_at,
                state: self.state,
                attempt: self.attempt.cast_unsigned(),
                delivery: self.delivery.cast_unsigned(),
                was_superseded: self.was_superseded,
                has_unsent_outcome: self.has_unsent_outcome,
                is_in_repair: self.is_in_repair,
                is_derived: TransactionId(self.id).derivation().is_some(),
            },
        })
    }
}
