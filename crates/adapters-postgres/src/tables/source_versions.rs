//! Each product's highest source version. Retention leaves these alone.

use std::collections::{BTreeMap, HashMap};

use application::ports::HighestVersion;
use diesel::prelude::*;
use domain::{Id, Sequence};

use super::rows::{id, source_version, texts};
use crate::{
    connection::{Connection, Pending, Pipelined},
    error::Result,
    schema::source_versions as versions,
    unnest::Unnest,
};

pub fn load(
    connection: &mut Connection,
    products: &[Id],
) -> Result<Pending<HashMap<Id, HighestVersion>>> {
    let rows = versions::table
        .filter(versions::product_id.eq_any(texts(products)))
        .select((versions::product_id, versions::version, versions::sequence))
        .ask(connection)?;
    let decode = |(product, version, sequence): (String, String, Sequence)| {
        let version = source_version(&version)?;
        Ok((id(&product)?, HighestVersion { version, sequence }))
    };
    Ok(rows.decode_each(decode))
}

pub fn write(connection: &mut Connection, changed: &BTreeMap<Id, HighestVersion>) -> Result<()> {
    let on_conflict = "ON CONFLICT (product_id) DO UPDATE SET
        version = excluded.version, sequence = excluded.sequence";
    let rows: Vec<_> = changed.iter().collect();
    Unnest::new(&rows)
        .column(versions::product_id, |(product, _)| product.as_str())
        .column(versions::version, |(_, highest)| {
            highest.version.to_string()
        })
        .column(versions::sequence, |(_, highest)| highest.sequence)
        .insert(connection, "source_versions", on_conflict)?;
    Ok(())
}
