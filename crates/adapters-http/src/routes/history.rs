//! The rows that a transaction has taken.

use actix_web::{
    HttpRequest,
    web::{Data, Json, Path},
};
use application::{ActionError, ports::History};
use domain::{MessageId, Origin};
use serde::Serialize;
use utoipa::ToSchema;

use super::transactions::Named;
use crate::{
    Api,
    paging::{List, Paging, parameters},
    problem::Problem,
    views::{Event, Failure, State, Time, Verbatim},
};

/// List a transaction's history, oldest first
#[utoipa::path(
    get, path = "/api/v1/transactions/{id}/history", operation_id = "listHistory", params(Named, Paging),
    responses(
        (status = 200, description = "A page", body = List<Entry>),
        (status = 400, description = "A malformed cursor or limit"),
        (status = 404, description = "No such transaction"),
    ),
)]
pub async fn list(api: Data<Api>, path: Path<Named>, request: HttpRequest) -> Result<Json<List<Entry>>, Problem> {
    let page = parameters::<Paging>(&request)?.page()?;
    let History { origin, entries } = api.queries.history(path.id()?, page).await?.ok_or(ActionError::NotFound)?;
    let entries = entries.into_iter().map(|(entry, change)| Entry::new(&origin, entry, change));
    Ok(Json(List::new(entries, page, |entry| entry.number.into())))
}

/// The counters are as they stood after the row was taken.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    number: u32,
    at: Time,
    /// Its label in the machine's table.
    row: &'static str,
    /// `sppd`, `power-street`, `system` or an operator's name.
    actor: String,
    /// Null in an automatic row.
    event: Option<Event>,
    /// Null in row 1.
    from: Option<State>,
    to: State,
    correlation_id: String,
    attempt: u32,
    revision: u32,
    /// Of the latest attempt. Null before the first.
    message_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    /// Power Street's record, as it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<String>,
    /// The operator's.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The payload that a correction replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Verbatim>,
    /// The payload that a correction stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Verbatim>,
}

impl Entry {
    fn new(origin: &Origin, entry: domain::Entry, change: Option<(domain::Json, domain::Json)>) -> Self {
        let message_id = MessageId { transaction: origin.id, delivery: entry.delivery };
        let (before, after) = change.unzip();
        Self {
            number: entry.number,
            at: Time(entry.at),
            row: entry.row.label,
            actor: entry.actor().to_owned(),
            event: entry.row.event.map(Event),
            from: entry.from.map(State),
            to: State(entry.row.to),
            correlation_id: origin.correlation_id.as_str().to_owned(),
            attempt: entry.attempt,
            revision: entry.revision,
            message_id: (entry.delivery > 0).then(|| message_id.to_string()),
            error: entry.detail.error.as_deref().map(Failure::from),
            response: entry.detail.response.as_deref().map(str::to_owned),
            reason: entry.detail.reason,
            before: before.map(Verbatim),
            after: after.map(Verbatim),
        }
    }
}
