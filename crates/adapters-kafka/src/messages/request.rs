//! SPPD to us.

use application::{ReasonCode, Unusable, ports::Request};
use domain::{Content, Id, Json, Priority, Violation};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Incoming,
    fields::{self, Field},
};
use crate::traceparent;

const MAX_METADATA_BYTES: usize = 16 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Fields<'a> {
    request_id: Field<'a>,
    product_id: Field<'a>,
    correlation_id: Field<'a>,
    priority: Field<'a>,
    metadata: Field<'a>,
    payload: Field<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Metadata<'a> {
    batch: Field<'a>,
}

pub fn request(incoming: Incoming<'_>) -> Result<Request, Unusable> {
    let fields: Fields = fields::object(fields::text(incoming.value)?)?;
    let required = |name, field| id(name, field).map_err(|reason| Unusable::new(ReasonCode::InvalidId, reason));
    let (request_id, product_id) =
        (required("requestId", fields.request_id)?, required("productId", fields.product_id)?);

    // Serialisers write an unset string as "" about as often as they write null.
    let is_given = |field: &&RawValue| !fields::string(field).is_ok_and(|text| text.trim_matches(' ').is_empty());
    let correlation_id =
        fields.correlation_id.filter(is_given).map(|field| id("correlationId", Some(field))).transpose();
    let priority = fields.priority.filter(is_given).map(priority).transpose();
    let metadata = fields.metadata.map(Json::from);
    let faults = [correlation_id.clone().err(), priority.clone().err(), metadata.as_ref().and_then(metadata_fault)];

    Ok(Request {
        correlation_id: correlation_id.ok().flatten().unwrap_or_else(|| request_id.clone()),
        request_id,
        product_id,
        priority: priority.ok().flatten().unwrap_or_default(),
        batch: fields.metadata.and_then(batch),
        traceparent: incoming.traceparent.and_then(traceparent::parse),
        content: Content { payload: fields.payload.map(Json::from), metadata },
        faults: faults.iter().flatten().map(|fault| Violation::new("", fault)).collect(),
    })
}

fn id(name: &str, field: Field<'_>) -> Result<Id, String> {
    let text = field.ok_or_else(|| "is missing".to_owned()).and_then(fields::string);
    text.and_then(|text| Id::new(&text).map_err(|error| error.to_string())).map_err(|fault| format!("{name} {fault}"))
}

fn priority(field: &RawValue) -> Result<Priority, String> {
    let named = fields::string(field).ok().and_then(|name| Priority::named(name.trim()));
    named.ok_or_else(|| format!("priority must be HIGH, NORMAL or LOW, and is {}", fields::excerpt(field)))
}

/// Metadata is SPPD's own to shape, so a `batch` that could not be an id is passed on like the rest, and names no batch.
fn batch(metadata: &RawValue) -> Option<Id> {
    id("batch", fields::object::<Metadata>(metadata.get()).ok()?.batch).ok()
}

fn metadata_fault(metadata: &Json) -> Option<String> {
    let bytes = metadata.as_str().len();
    if bytes > MAX_METADATA_BYTES {
        Some(format!("metadata has {bytes} bytes, and the limit is {MAX_METADATA_BYTES}"))
    } else if !metadata.is_object() {
        Some(format!("metadata must be a JSON object, and is {}", metadata.kind()))
    } else if metadata.depth() > Json::MAX_DEPTH {
        Some(format!("metadata is nested more than {} deep", Json::MAX_DEPTH))
    } else {
        None
    }
}
