//! Records that belong to no transaction.

use actix_web::{
    HttpRequest, HttpResponse,
    web::{Data, Json, Path},
};
use application::{ActionError, ActionKind, ports};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Api,
    action::{Attempt, Operator, Why},
    export::Listed,
    paging::{List, Paging, one_of, parameters, parse},
    problem::Problem,
    views::Time,
};

/// List quarantined records, newest first
#[utoipa::path(
    get, path = "/api/v1/quarantine", operation_id = "listQuarantine", params(Which, Paging),
    responses((status = 200, description = "A page, with the first 4 KiB of each key and value", body = List<Quarantined>)),
)]
pub async fn list(api: Data<Api>, request: HttpRequest) -> Result<HttpResponse, Problem> {
    let (Which { dismissed }, paging) = parameters(&request)?;
    let dismissed = parse("dismissed", &dismissed, |text| one_of(&[true, false], text))?;
    let fetch = async move |page| {
        Ok(api.queries.quarantine(dismissed, page).await?.into_iter().map(Quarantined::from).collect())
    };
    paging.answer(fetch).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Without it, both kinds are listed.
    #[param(value_type = Option<bool>)]
    dismissed: Option<String>,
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
    Ok(Json(find(&api, &id).await?.into()))
}

/// Mark a record as dealt with. It is kept, and the first note stands
#[utoipa::path(
    post, path = "/api/v1/quarantine/{id}/dismiss", operation_id = "dismissQuarantined", params(("id" = i64, Path)),
    request_body = Why,
    responses(
        (status = 200, description = "The record as it was committed", body = Quarantined),
        (status = 404, description = "No such record"),
    ),
)]
pub async fn dismiss(attempt: Attempt, id: Path<String>) -> Result<HttpResponse, Problem> {
    let dismiss = async |api: &Api, operator: Operator, Why { reason }| {
        let signature = operator.sign(reason)?;
        Ok(HttpResponse::Ok().json(Quarantined::from(api.operations.dismiss(number(&id)?, signature).await?)))
    };
    attempt.run(ActionKind::Dismiss, Some(&id), dismiss).await
}

pub async fn find(api: &Api, id: &str) -> Result<ports::Quarantined, Problem> {
    Ok(api.queries.quarantined(number(id)?).await?.ok_or(ActionError::NoSuchRecord)?)
}

fn number(id: &str) -> Result<i64, ActionError> {
    id.parse().map_err(|_| ActionError::NoSuchRecord)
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
    dismissed: Option<Dismissal>,
}

#[derive(Serialize, ToSchema)]
struct Dismissal {
    at: Time,
    actor: String,
    reason: String,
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
            dismissed: record.dismissed.map(|(stamp, reason)| Dismissal {
                at: Time(stamp.at),
                actor: stamp.by,
                reason,
            }),
        }
    }
}

impl Listed for Quarantined {
    const FILE: &str = "quarantine";
    const COLUMNS: &[&str] = &[
        "id",
        "at",
        "topic",
        "partition",
        "offset",
        "reasonCode",
        "reason",
        "key",
        "value",
        "valueBytes",
        "dismissed.at",
        "dismissed.actor",
        "dismissed.reason",
    ];

    fn position(&self) -> i64 {
        self.id
    }
}
