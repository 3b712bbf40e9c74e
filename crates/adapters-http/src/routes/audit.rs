//! Who asked for what.

use actix_web::{
    HttpRequest,
    web::{Data, Json},
};
use application::{AuditEntry, ports};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Api,
    paging::{List, Paging, parameters},
    problem::Problem,
    views::Time,
};

/// List authenticated actions, accepted or refused, newest first
#[utoipa::path(
    get, path = "/api/v1/audit", operation_id = "listAudit", params(Paging),
    responses(
        (status = 200, description = "A page", body = AuditLog),
        (status = 400, description = "A malformed cursor or limit"),
    ),
)]
pub async fn list(api: Data<Api>, request: HttpRequest) -> Result<Json<AuditLog>, Problem> {
    let page = parameters::<Paging>(&request)?.page()?;
    let (found, unauthenticated) = api.queries.audit_log(page).await?;
    Ok(Json(AuditLog { page: List::new(found.into_iter().map(Audited::from), page, |each| each.id), unauthenticated }))
}

#[derive(Serialize, ToSchema)]
pub struct AuditLog {
    #[serde(flatten)]
    page: List<Audited>,
    /// How many requests have come with no valid token, to any replica. Nothing else is kept of them.
    unauthenticated: u64,
}

#[derive(Serialize, ToSchema)]
struct Audited {
    id: i64,
    at: Time,
    /// The token's name.
    actor: String,
    /// `CORRECT`, `DISCARD`, `DISCARD_BATCH`, `PAUSE`, `RESUME`, `SET_LIMITS` or `RESET_LIMITS`.
    action: String,
    /// A transaction's id or a batch's name.
    target: Option<String>,
    /// The operator's. Null if the body held none that could be read.
    reason: Option<String>,
    accepted: bool,
    /// The `code` of the problem that refused it.
    code: Option<String>,
    /// Why it was refused, or how the limits changed.
    detail: Option<String>,
}

impl From<ports::Audited> for Audited {
    fn from(ports::Audited { id, at, entry }: ports::Audited) -> Self {
        let AuditEntry { actor, action, target, reason, refusal, detail } = entry;
        Self { id, at: Time(at), actor, action, target, reason, accepted: refusal.is_none(), code: refusal, detail }
    }
}
