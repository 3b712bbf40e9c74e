//! Records which mapping each command was sent with.

use application::ports::MappingHash;
use diesel::prelude::*;
use domain::{MessageId, Sequence};

use crate::{
    connection::Connection, error::Result, schema::command_mappings as mappings, unnest::Unnest,
};

pub fn insert(connection: &mut Connection, mapping: &str, commands: &[MessageId]) -> Result<()> {
    Unnest::new(commands)
        .column(mappings::sequence, |id| id.transaction.sequence())
        .column(mappings::delivery, |id| id.delivery.cast_signed())
        .constant(mappings::mapping, mapping)
        // A delivery is claimed again when its lease runs out, so its row may exist already.
        .insert(connection, "command_mappings", "ON CONFLICT DO NOTHING")?;
    Ok(())
}

/// Returns each delivery of a transaction with its mapping, in order of delivery.
pub fn of(connection: &mut Connection, sequence: Sequence) -> Result<Vec<(u32, MappingHash)>> {
    let rows: Vec<(i32, String)> = mappings::table
        .filter(mappings::sequence.eq(sequence))
        .order((mappings::delivery, mappings::mapping))
        .select((mappings::delivery, mappings::mapping))
        .load(connection)?;
    Ok(rows
        .into_iter()
        .map(|(delivery, mapping)| (delivery.cast_unsigned(), mapping.into()))
        .collect())
}
