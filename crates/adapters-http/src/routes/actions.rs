//! What an operator can do to a transaction. The checks run in the order that the docs give.

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Path, Payload, ReqData},
};
use application::{
    Action,
    ports::{Details, Summary},
};
use domain::{Json, Reason, Signature};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::transactions::{self, Named, Transaction};
use crate::{
    Api,
    auth::Caller,
    body, etag,
    problem::{Code, Problem},
};

/// What a body may hold besides a payload.
const ENVELOPE_BYTES: usize = 64 * 1024;

/// Unknown fields are refused, or a misspelled `payload` would retry the old one.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Correction {
    /// For the history.
    #[schema(min_length = 1, max_length = 4096)]
    reason: String,
    /// The whole payload. Without it, or with the current one, this is a plain retry.
    #[schema(value_type = Option<Object>)]
    payload: Option<Box<RawValue>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Discard {
    /// For the history and for SPPD.
    #[schema(min_length = 1, max_length = 4096)]
    reason: String,
}

#[derive(IntoParams)]
#[into_params(names("If-Match"), parameter_in = Header)]
#[expect(dead_code, reason = "it only describes the header")]
struct IfMatch(
    /// The `ETag` from reading the transaction.
    String,
);

/// Correct or retry a parked transaction
#[utoipa::path(
    post, path = "/api/v1/transactions/{id}/corrections", operation_id = "correctTransaction",
    params(Named, IfMatch), request_body = Correction,
    responses(
        (status = 200, description = "The transaction as it was committed", body = Transaction, headers(("ETag"))),
        (status = 400, description = "A malformed body, or a blank reason"),
        (status = 403, description = "The token is a viewer's"),
        (status = 404, description = "No such transaction"),
        (status = 409, description = "It is not parked"),
        (status = 412, description = "It has changed since it was read"),
        (status = 413, description = "The body is too large"),
        (status = 422, description = "The payload is invalid"),
        (status = 428, description = "No If-Match"),
    ),
)]
pub async fn correct(
    api: Data<Api>,
    caller: ReqData<Caller>,
    path: Path<Named>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, Problem> {
    let operator = caller.as_operator()?;
    let limit = api.operations.validator.max_payload_bytes() + ENVELOPE_BYTES;
    let Correction { reason, payload } = body::read(&request, body, limit).await?;
    act(&api, &request, &path, sign(operator, reason)?, Action::Correct(payload.as_deref().map(Json::from))).await
}

/// Give up a waiting or parked transaction
#[utoipa::path(
    post, path = "/api/v1/transactions/{id}/discard", operation_id = "discardTransaction",
    params(Named, IfMatch), request_body = Discard,
    responses(
        (status = 200, description = "The transaction as it was committed", body = Transaction, headers(("ETag"))),
        (status = 400, description = "A malformed body, or a blank reason"),
        (status = 403, description = "The token is a viewer's"),
        (status = 404, description = "No such transaction"),
        (status = 409, description = "It has ended, awaits a response, or is being sent"),
        (status = 412, description = "It has changed since it was read"),
        (status = 413, description = "The body is too large"),
        (status = 428, description = "No If-Match"),
    ),
)]
pub async fn discard(
    api: Data<Api>,
    caller: ReqData<Caller>,
    path: Path<Named>,
    request: HttpRequest,
    body: Payload,
) -> Result<HttpResponse, Problem> {
    let operator = caller.as_operator()?;
    let Discard { reason } = body::read(&request, body, ENVELOPE_BYTES).await?;
    act(&api, &request, &path, sign(operator, reason)?, Action::Discard).await
}

fn sign(operator: &str, reason: String) -> Result<Signature, Problem> {
    let reason = Reason::new(reason).map_err(|error| Code::BadRequest.because(error))?;
    Ok(Signature { operator: operator.to_owned(), reason })
}

async fn act(
    api: &Api,
    request: &HttpRequest,
    path: &Named,
    signature: Signature,
    action: Action,
) -> Result<HttpResponse, Problem> {
    let id = path.id()?;
    // Read first, so that nothing can fail between the commit and the answer.
    let Details { ignored_responses, .. } = transactions::find(api, id).await?;
    let (transaction, content) = api.operations.act(id, etag::expected(request, id)?, signature, action).await?;
    let summary = Summary { transaction, waiting_for: None };
    Ok(transactions::respond(Details { summary, content, ignored_responses }))
}
