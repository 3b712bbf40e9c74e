//! The rejections that operators have acknowledged.

use diesel::prelude::*;
use domain::{Id, Sequence, Signature};
use jiff::Timestamp;

use crate::{connection::Connection, error::Result, schema::acknowledgements, unnest::Unnest};

/// A rejection that was acknowledged before keeps its first operator and reason.
pub fn insert(
    connection: &mut Connection,
    new: &[(Sequence, Id)],
    by: &Signature,
    now: Timestamp,
) -> Result<()> {
    Unnest::new(new)
        .column(acknowledgements::sequence, |(sequence, _)| *sequence)
        .constant(acknowledgements::at, now)
        .constant(acknowledgements::operator, by.operator.as_str())
        .constant(acknowledgements::reason, by.reason.as_str())
        .insert(connection, "acknowledgements", "ON CONFLICT DO NOTHING")?;
    Ok(())
}

/// Returns those of the sequences that are acknowledged.
pub fn among(connection: &mut Connection, sequences: &[Sequence]) -> Result<Vec<Sequence>> {
    let query = acknowledgements::table.filter(acknowledgements::sequence.eq_any(sequences));
    Ok(query.select(acknowledgements::sequence).load(connection)?)
}
