//! Records that belong to no transaction.

use actix_web::{
    HttpRequest,
    web::{Data, Json, Path},
};
use application::ports;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Api,
    paging::{List, Paging, parameters},
    problem::{Code, Problem},
    views::Time,
};

/// List quarantined records, newest first
#[utoipa::path(
    get, path = "/api/v1/quarantine", operation_id = "listQuarantine", params(Paging),
    responses(
        (status = 200, description = "A page, with the first 4 KiB of each key and value", body = List<Quarantined>),
        (status = 400, description = "A malformed cursor or limit"),
    ),
)]
pub async fn list(api: Data<Api>, request: HttpRequest) -> Result<Json<List<Quarantined>>, Problem> {
    let page = parameters::<Paging>(&request)?.page()?;
    let found = api.queries.quarantine(page).await?;
    Ok(Json(List::new(found.into_iter().map(Quarantined::from), page, |record| record.id)))
}

/// Read a quarantined record whole
#[utoipa::path(
    get, path = "/api/v1/quarantine/{id}", operation_id = "getQuarantined", params(("id" = i64, Path)),
    responses(
        (status = 200, description = "The record", body = Quarantined),
        (status = 404, description = "No such record"),
    ),
)]
pub async fn show(api: Data<Api>, id: Path<String>) -> Result<Json<Quarantined>, Problem> {
    let not_found = || Code::NotFound.because("no such record in quarantine");
    let found = api.queries.quarantined(id.parse().map_err(|_| not_found())?).await?;
    Ok(Json(found.ok_or_else(not_found)?.into()))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quarantined {
    id: i64,
    at: Time,
    topic: String,
    partition: i32,
    offset: i64,
    reason_code: String,
    reason: String,
    /// For reading: bytes that are not UTF-8 are replaced.
    key: Option<String>,
    /// For reading: bytes that are not UTF-8 are replaced.
    value: Option<String>,
    key_base64: Option<String>,
    value_base64: Option<String>,
    /// The size of the whole value.
    value_bytes: u64,
}

impl From<ports::Quarantined> for Quarantined {
    fn from(record: ports::Quarantined) -> Self {
        let text = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let base64 = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
        Self {
            id: record.id,
            at: Time(record.at),
            topic: record.topic,
            partition: record.partition,
            offset: record.offset,
            reason_code: record.reason_code,
            reason: record.reason,
            key: text(&record.key),
            value: text(&record.value),
            key_base64: base64(&record.key),
            value_base64: base64(&record.value),
            value_bytes: record.value_bytes,
        }
    }
}
