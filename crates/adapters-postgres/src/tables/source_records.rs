//! The Kafka records that SPPD wrote, kept when the stored requests were translated from them.
//!
//! One record can make several requests, so each row covers a range of sequences.

use application::ports::{Record, SourceRecord, WholeRecord};
use diesel::prelude::*;
use domain::Sequence;
use jiff::Timestamp;

use super::headers;
use crate::{
    connection::Connection, error::Result, schema::source_records as sources, unnest::Unnest,
};

#[derive(Queryable, Selectable)]
#[diesel(table_name = sources)]
struct Row {
    first_sequence: Sequence,
    last_sequence: Sequence,
    topic: String,
    partition: i32,
    offset: i64,
    written_at: Option<Timestamp>,
    mapping: Option<String>,
    headers: Option<String>,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
}

pub fn insert(connection: &mut Connection, new: &[SourceRecord]) -> Result<()> {
    Unnest::new(new)
        .column(sources::first_sequence, |s| *s.sequences.start())
        .column(sources::last_sequence, |s| *s.sequences.end())
        .column(sources::topic, |s| &*s.record.record.topic)
        .column(sources::partition, |s| s.record.record.partition)
        .column(sources::offset, |s| s.record.record.offset)
        .column(sources::written_at, |s| s.record.written_at)
        .column(sources::mapping, |s| s.mapping.as_deref())
        .column(sources::headers, |s| headers::encode(&s.record.headers))
        .column(sources::key, |s| s.record.record.key.as_deref())
        .column(sources::value, |s| s.record.record.value.as_deref())
        .insert(connection, "source_records", "")?;
    Ok(())
}

pub fn exists(connection: &mut Connection, sequence: Sequence) -> Result<bool> {
    Ok(key_of(connection, sequence)?.is_some())
}

pub fn find(connection: &mut Connection, sequence: Sequence) -> Result<Option<SourceRecord>> {
    let Some(key) = key_of(connection, sequence)? else {
        return Ok(None);
    };
    let query = sources::table.find(key).select(Row::as_select());
    query.get_result(connection)?.decode().map(Some)
}

/// Returns the primary key of the record that made a request. Ranges never overlap, so only the
/// last record that starts at or before `sequence` can cover it.
fn key_of(connection: &mut Connection, sequence: Sequence) -> Result<Option<Sequence>> {
    let nearest: Option<(Sequence, Sequence)> = sources::table
        .filter(sources::first_sequence.le(sequence))
        .order(sources::first_sequence.desc())
        .select((sources::first_sequence, sources::last_sequence))
        .first(connection)
        .optional()?;
    Ok(nearest.and_then(|(first, last)| (sequence <= last).then_some(first)))
}

impl Row {
    fn decode(self) -> Result<SourceRecord> {
        let record = WholeRecord {
            record: Record {
                topic: self.topic.into(),
                partition: self.partition,
                offset: self.offset,
                key: self.key,
                value: self.value,
            },
            headers: headers::decode(self.headers.as_deref())?,
            written_at: self.written_at,
        };
        Ok(SourceRecord {
            sequences: self.first_sequence..=self.last_sequence,
            record: record.into(),
            mapping: self.mapping.map(Into::into),
        })
    }
}
