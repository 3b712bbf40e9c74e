//! Power Street to us.

use std::sync::Arc;

use application::{ReasonCode, Unusable};
use domain::{Failure, MessageId, Response, Status};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Incoming,
    fields::{self, Field},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Fields<'a> {
    message_id: Field<'a>,
    status: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(bound = "'de: 'a")]
struct ErrorFields<'a> {
    code: Field<'a>,
    message: Field<'a>,
    field: Field<'a>,
}

pub fn response(incoming: Incoming<'_>) -> Result<Response, Unusable> {
    let raw = fields::text(incoming.value)?;
    let Fields { message_id, status, error } = fields::object(raw)?;
    let text = |field: Field<'_>| field.and_then(|field| fields::string(field).ok());
    let shown = |field: Field<'_>| field.map_or("missing".to_owned(), fields::excerpt);

    let Some(message_id) = text(message_id).and_then(|text| MessageId::parse(&text)) else {
        let reason = format!("messageId must be that of a command, and is {}", shown(message_id));
        return Err(Unusable::new(ReasonCode::UnknownMessageId, reason));
    };
    let status = match text(status).map(|text| text.to_ascii_uppercase()).as_deref() {
        Some("SUCCESS") => Status::Success,
        Some("RETRYABLE_ERROR") => Status::RetryableError(failure(error)),
        Some("FATAL_ERROR") => Status::FatalError(failure(error)),
        _ => {
            let reason = format!("status must be SUCCESS, RETRYABLE_ERROR or FATAL_ERROR, and is {}", shown(status));
            return Err(Unusable::new(ReasonCode::UnknownStatus, reason));
        }
    };
    Ok(Response { message_id, status, raw: raw.into() })
}

/// The status is clear, so an `error` of another shape is no reason to drop the answer: it becomes the message.
fn failure(error: Field<'_>) -> Arc<Failure> {
    let parts = |error| {
        fields::object(RawValue::get(error)).unwrap_or(ErrorFields { message: Some(error), ..Default::default() })
    };
    let ErrorFields { code, message, field } = error.map(parts).unwrap_or_default();
    let text = |field: Field<'_>| field.map(|field| fields::string(field).unwrap_or_else(|_| field.get().to_owned()));
    Failure::from_power_street(text(code).as_deref(), text(message).as_deref(), text(field).as_deref()).into()
}
