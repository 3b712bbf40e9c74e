//! Probes. They need no token, and so name no server.

use actix_web::web::{Data, Json};
use application::ports::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Api,
    problem::{Code, Problem},
};

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
}

/// Whether the process runs
#[utoipa::path(get, path = "/health/live", responses((status = 200, description = "It runs", body = Health)))]
pub async fn live() -> Json<Health> {
    Json(Health { status: "live" })
}

/// Whether the database can be used
///
/// Kafka plays no part, so that operators keep the API while it is away.
#[utoipa::path(
    get, path = "/health/ready",
    responses(
        (status = 200, description = "Ready", body = Health),
        (status = 503, description = "The database is away, not migrated, or made for a newer binary"),
    ),
)]
pub async fn ready(api: Data<Api>) -> Result<Json<Health>, Problem> {
    match api.queries.check_ready().await {
        Ok(()) => Ok(Json(Health { status: "ready" })),
        Err(StoreError::Unavailable(_)) => {
            Err(Code::DatabaseUnavailable.because("the database is unavailable or not migrated; the log says why"))
        }
        Err(newer) => Err(newer.into()),
    }
}
