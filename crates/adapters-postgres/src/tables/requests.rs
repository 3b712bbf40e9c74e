//! The requests that SPPD sent, and the revised payloads that operators put in their place.

use std::collections::{BTreeMap, HashMap};

use application::ports::{Lineage, NewRequest, NewRevision};
use diesel::prelude::*;
use domain::{
    Accepted, Content, Fingerprint, FirstSighting, Id, Json, Position, Sequence, TransactionId,
};
use jiff::Timestamp;

use super::{
    positions::accepted,
    rows::{id, json, source_version, texts},
};
use crate::{
    connection::{Connection, Pending, Pipelined},
    error::{Error, Result, unreadable},
    schema::{requests, revisions},
    sql_types::to_json,
    statement::statement,
    unnest::Unnest,
};

/// `lineages` is in the same order as `new`. It may be empty, for requests of which nothing more is
/// known.
pub fn insert(connection: &mut Connection, new: &[NewRequest], lineages: &[Lineage]) -> Result<()> {
    let positions = || {
        lineages.iter().map(|each| match each.position? {
            Accepted::From(position) => Some(position),
            Accepted::Before(_) => None,
        })
    };
    let partitions = positions().map(|each| each.map(|it| it.partition));
    let offsets = positions().map(|each| each.map(|it| it.offset));
    let times = lineages.iter().map(|each| match each.position? {
        Accepted::From(Position { written_at, .. }) | Accepted::Before(written_at) => {
            Some(written_at)
        }
    });
    let are_stale = (0..new.len()).map(|index| lineages.get(index).is_some_and(|it| it.is_stale));
    let versions = lineages
        .iter()
        .map(|each| each.source_version.map(|it| it.to_string()));
    let originals = lineages
        .iter()
        .map(|each| each.based_on.as_ref().map(Id::as_str));
    let fixes = lineages
        .iter()
        .map(|each| (!each.fixes.is_empty()).then(|| to_json(&each.fixes)));
    Unnest::new(new)
        .column(requests::sequence, |r| r.origin.id.sequence())
        .column(requests::created_at, |r| r.origin.created_at)
        .column(requests::id, |r| r.origin.id.0)
        .column(requests::machine_version, |r| {
            r.origin.machine_version.cast_signed()
        })
        .column(requests::rejected, |r| r.rejected)
        .column(requests::fingerprint, |r| r.fingerprint.0.as_slice())
        .column(requests::request_id, |r| r.origin.request_id.as_str())
        .column(requests::product_id, |r| r.origin.product_id.as_str())
        // A correlation id that equals the request id is stored as null, to save an index entry.
        .column(requests::correlation_id, |r| {
            let id = &r.origin.correlation_id;
            (*id != r.origin.request_id).then(|| id.as_str())
        })
        .column(requests::batch, |r| r.origin.batch.as_ref().map(Id::as_str))
        .column(requests::traceparent, |r| r.origin.traceparent.as_deref())
        .column(requests::metadata, |r| {
            r.content.metadata.as_ref().map(bytes)
        })
        .column(requests::payload, |r| r.content.payload.as_ref().map(bytes))
        .column_from(requests::source_partition, partitions)
        .column_from(requests::source_offset, offsets)
        .column_from(requests::written_at, times)
        .column_from(requests::fixes, fixes)
        .column(requests::is_resend, |r| r.origin.id.is_resend())
        .column_from(requests::is_stale, are_stale)
        .column_from(requests::source_version, versions)
        .column_from(requests::based_on, originals)
        .insert(connection, "requests", "")?;
    Ok(())
}

pub fn insert_revisions(connection: &mut Connection, new: &[NewRevision]) -> Result<()> {
    Unnest::new(new)
        .column(revisions::sequence, |each| each.sequence)
        .column(revisions::revision, |each| each.revision.cast_signed())
        .column(revisions::payload, |each| bytes(&each.payload))
        .insert(connection, "revisions", "")?;
    Ok(())
}

/// Looks in both the stored and the retired requests. The SQL is raw because Diesel's query builder
/// would send the ids once for each table.
pub fn first_sightings(
    connection: &mut Connection,
    request_ids: &[Id],
) -> Result<Pending<Vec<(Id, FirstSighting)>>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = requests)]
    struct Row {
        request_id: String,
        id: uuid::Uuid,
        product_id: String,
        fingerprint: Vec<u8>,
        rejected: bool,
    }

    let rows = statement(
        "SELECT request_id, id, product_id, fingerprint, rejected
         FROM requests WHERE request_id = ANY($request_ids)
         UNION ALL
         SELECT request_id, id, product_id, fingerprint, rejected
         FROM retired_requests WHERE request_id = ANY($request_ids)",
    )
    .bind("request_ids", texts(request_ids))
    .ask(connection)?;
    let decode = |row: Row| {
        let sighting = FirstSighting {
            transaction: TransactionId(row.id),
            product_id: id(&row.product_id)?,
            fingerprint: Fingerprint(row.fingerprint.as_slice().try_into().map_err(unreadable)?),
            rejected: row.rejected,
        };
        Ok((id(&row.request_id)?, sighting))
    };
    Ok(rows.decode_each(decode))
}

/// Returns each transaction's metadata, with its payload at the wanted revision. Revision 1 is
/// stored in `requests`, and later revisions in `revisions`.
pub fn contents(
    connection: &mut Connection,
    wanted: &[(Sequence, u32)],
) -> Result<BTreeMap<Sequence, Content>> {
    let rows = content_rows(connection, wanted)?;
    rows.decode_each(ContentRow::decode).wait(connection)
}

/// Like [`contents`], for the commands that a commit claims. The answer comes after the commit, too
/// late to refuse it. So content that cannot be read is left out, and its transaction parks.
pub fn contents_to_send(
    connection: &mut Connection,
    wanted: &[(Sequence, u32)],
) -> Result<Pending<BTreeMap<Sequence, Content>>> {
    let readable = |row: ContentRow| {
        let sequence = row.sequence;
        let log = |error: &Error| tracing::warn!(sequence, %error, "a command cannot be sent");
        row.decode().inspect_err(log).ok()
    };
    let rows = content_rows(connection, wanted)?;
    Ok(rows.and_then(move |rows| Ok(rows.into_iter().filter_map(readable).collect())))
}

#[derive(QueryableByName)]
#[diesel(table_name = requests)]
struct ContentRow {
    sequence: Sequence,
    metadata: Option<Vec<u8>>,
    payload: Option<Vec<u8>>,
}

impl ContentRow {
    fn decode(self) -> Result<(Sequence, Content)> {
        let content = Content {
            payload: json(self.payload)?,
            metadata: json(self.metadata)?,
        };
        Ok((self.sequence, content))
    }
}

fn content_rows(
    connection: &mut Connection,
    wanted: &[(Sequence, u32)],
) -> Result<Pending<Vec<ContentRow>>> {
    if wanted.is_empty() {
        return Ok(Pending::ready(Vec::new()));
    }
    let keys = Unnest::new(wanted)
        .column(revisions::sequence, |(sequence, _)| *sequence)
        .column(revisions::revision, |(_, number)| number.cast_signed());
    let wanted = keys.aliased("wanted");
    keys.statement(format!(
        "SELECT wanted.sequence, metadata,
                    CASE wanted.revision WHEN 1 THEN payload ELSE (
                        SELECT v.payload FROM revisions AS v
                        WHERE v.sequence = wanted.sequence AND v.revision = wanted.revision
                    ) END AS payload
             FROM {wanted},
                  LATERAL (SELECT * FROM requests WHERE sequence = wanted.sequence LIMIT 1) AS r"
    ))
    .ask(connection)
}

pub fn lineages(
    connection: &mut Connection,
    sequences: &[Sequence],
) -> Result<HashMap<Sequence, Lineage>> {
    #[derive(Queryable, Selectable)]
    #[diesel(table_name = requests)]
    struct Row {
        sequence: Sequence,
        created_at: Timestamp,
        written_at: Option<Timestamp>,
        source_partition: Option<i32>,
        source_offset: Option<i64>,
        source_version: Option<String>,
        is_stale: bool,
        is_resend: bool,
        based_on: Option<String>,
        fixes: Option<String>,
    }
    let rows = requests::table
        .filter(requests::sequence.eq_any(sequences))
        .select(Row::as_select())
        .load(connection)?;
    let decode = |row: Row| {
        let written_at = row.written_at.unwrap_or(row.created_at);
        let mut lineage = Lineage::default();
        lineage.position =
            (!row.is_resend).then(|| accepted(row.source_partition, row.source_offset, written_at));
        lineage.source_version = row
            .source_version
            .as_deref()
            .map(source_version)
            .transpose()?;
        lineage.is_stale = row.is_stale;
        lineage.based_on = row.based_on.as_deref().map(id).transpose()?;
        if let Some(fixes) = &row.fixes {
            lineage.fixes = serde_json::from_str(fixes).map_err(unreadable)?;
        }
        Ok((row.sequence, lineage))
    };
    rows.into_iter().map(decode).collect()
}

/// Finds the product's latest success with a sequence below `before`, and returns its sequence and
/// last revision. The row comparison forces the product's index.
pub fn success_before(
    connection: &mut Connection,
    product: &Id,
    before: Sequence,
) -> Result<Option<(Sequence, u32)>> {
    #[derive(QueryableByName)]
    #[diesel(table_name = revisions)]
    struct Row {
        sequence: Sequence,
        revision: i32,
    }
    let row: Option<Row> = statement(
        "SELECT r.sequence, revision FROM requests AS r,
         LATERAL (SELECT state, revision FROM transactions WHERE sequence = r.sequence LIMIT 1) AS t
         WHERE product_id >= $product AND (product_id, r.sequence) < ($product, $before)
           AND state IN ('COMPLETED_SUCCESS', 'COMPLETED_SUCCESS_CORRECTED')
         ORDER BY product_id DESC, r.sequence DESC LIMIT 1",
    )
    .bind("product", product.as_str())
    .bind("before", before)
    .get_result(connection)
    .optional()?;
    Ok(row.map(|row| (row.sequence, row.revision.cast_unsigned())))
}

pub fn created_at(connection: &mut Connection, sequence: Sequence) -> Result<Option<Timestamp>> {
    let query = requests::table.find(sequence).select(requests::created_at);
    Ok(query.get_result(connection).optional()?)
}

fn bytes(json: &Json) -> &[u8] {
    json.as_str().as_bytes()
}
