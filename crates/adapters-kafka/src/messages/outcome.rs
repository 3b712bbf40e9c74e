//! Us to SPPD.

use application::ports::Report;
use domain::{Failure, Id, Json, Sequence, State, TransactionId};
use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    event_id: String,
    transaction_id: TransactionId,
    request_id: &'a Id,
    product_id: &'a Id,
    correlation_id: &'a Id,
    sequence: Sequence,
    number: u32,
    state: State,
    attempt: u32,
    revision: u32,
    at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    may_have_been_applied: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    superseded_by: Option<TransactionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<&'a Json>,
}

pub fn outcome(report @ Report { outcome, payload }: &Report) -> Vec<u8> {
    let origin = &outcome.origin;
    let fields = Fields {
        event_id: format!("{}:{}", origin.id, outcome.number),
        transaction_id: origin.id,
        request_id: &origin.request_id,
        product_id: &origin.product_id,
        correlation_id: &origin.correlation_id,
        sequence: origin.id.sequence(),
        number: outcome.number,
        state: outcome.state,
        attempt: outcome.attempt,
        revision: outcome.revision,
        at: outcome.at,
        may_have_been_applied: outcome.may_have_been_applied,
        error: outcome.error.as_deref(),
        superseded_by: outcome.error.as_ref().and_then(|error| error.superseded_by),
        payload: payload.as_ref(),
    };
    super::encode(&fields, report.bytes())
}
