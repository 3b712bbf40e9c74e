//! SPPD to us.

use application::{ReasonCode, Unusable, ports::Request};
use domain::{Content, Id, Json, Violation};
use serde::Deserialize;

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
    metadata: Field<'a>,
    payload: Field<'a>,
}

pub fn request(incoming: Incoming<'_>) -> Result<Request, Unusable> {
    let fields: Fields = fields::object(fields::text(incoming.value)?)?;
    let required = |name, field| id(name, field).map_err(|reason| Unusable::new(ReasonCode::InvalidId, reason));
    let (request_id, product_id) =
        (required("requestId", fields.request_id)?, required("productId", fields.product_id)?);

    // Serialisers write an unset string as "" about as often as they write null.
    let given = fields.correlation_id.filter(|field| field.get() != r#""""#);
    let correlation_id = given.map(|field| id("correlationId", Some(field))).transpose();
    let metadata = fields.metadata.map(Json::from);
    let faults = [correlation_id.clone().err(), metadata.as_ref().and_then(metadata_fault)];

    Ok(Request {
        correlation_id: correlation_id.ok().flatten().unwrap_or_else(|| request_id.clone()),
        request_id,
        product_id,
        traceparent: incoming.traceparent.and_then(traceparent::parse),
        content: Content { payload: fields.payload.map(Json::from), metadata },
        faults: faults.iter().flatten().map(|fault| Violation::new("", fault)).collect(),
    })
}

fn id(name: &str, field: Field<'_>) -> Result<Id, String> {
    let text = field.ok_or_else(|| "is missing".to_owned()).and_then(fields::string);
    text.and_then(|text| Id::new(&text).map_err(|error| error.to_string())).map_err(|fault| format!("{name} {fault}"))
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
