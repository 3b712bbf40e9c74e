//! The stored copy of the transition table, which gives each label in the history its meaning.

use std::fmt;

use application::ports::StoreError;
use diesel::prelude::*;
use domain::Row;

use crate::{connection::Connection, error::Result, schema::machine_rows};

#[derive(PartialEq, Queryable, Selectable, Insertable)]
#[diesel(table_name = machine_rows)]
pub struct MachineRow {
    pub label: String,
    /// The states are sorted, so that their order in the source code is no part of the meaning.
    from_states: Vec<String>,
    event: Option<String>,
    to_state: String,
    ends_a_send: bool,
}

/// Returns this binary's rows that are not stored yet. Fails if a stored label has another meaning
/// than it has in this binary.
pub fn missing(connection: &mut Connection) -> Result<Vec<MachineRow>> {
    let stored = machine_rows::table
        .select(MachineRow::as_select())
        .load(connection)?;
    let mut missing = Vec::new();
    for ours in Row::ever_taken().map(MachineRow::from) {
        match stored.iter().find(|row| row.label == ours.label) {
            None => missing.push(ours),
            Some(theirs) if *theirs == ours => {}
            Some(theirs) => {
                let label = &ours.label;
                return Err(StoreError::BadData(format!(
                    "row {label} of the state machine means \"{theirs}\" in the stored history, \
                     but \"{ours}\" in this binary: run a build that gives its row a new label"
                ))
                .into());
            }
        }
    }
    Ok(missing)
}

/// The caller must hold the migration lock, so that two processes do not add the same row.
pub fn add_missing(connection: &mut Connection) -> Result<()> {
    let missing = missing(connection)?;
    if !missing.is_empty() {
        diesel::insert_into(machine_rows::table)
            .values(missing)
            .execute(connection)?;
    }
    Ok(())
}

impl From<&Row> for MachineRow {
    fn from(row: &Row) -> Self {
        let mut from_states: Vec<_> = row.from.iter().map(ToString::to_string).collect();
        from_states.sort();
        Self {
            label: row.label.to_owned(),
            from_states,
            event: row.event.map(|event| event.to_string()),
            to_state: row.to.to_string(),
            ends_a_send: row.ends_a_send(),
        }
    }
}

impl fmt::Display for MachineRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.from_states.join(", ");
        let event = self.event.as_deref().unwrap_or("no event");
        write!(f, "from [{from}] to {} on {event}", self.to_state)?;
        if self.ends_a_send {
            f.write_str(", ending a send")?;
        }
        Ok(())
    }
}
