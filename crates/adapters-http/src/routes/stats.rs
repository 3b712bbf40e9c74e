//! Counts over all transactions.

use std::collections::BTreeMap;

use actix_web::web::{Data, Json};
use application::ports;
use domain::State;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Api, problem::Problem};

/// Count transactions by state
#[utoipa::path(
    get, path = "/api/v1/stats", operation_id = "getStats",
    responses((status = 200, description = "The counts, over all replicas", body = Stats)),
)]
pub async fn show(api: Data<Api>) -> Result<Json<Stats>, Problem> {
    let ports::Stats { totals, quarantined, unsent_outcomes } = api.queries.stats().await?;
    Ok(Json(Stats {
        states: State::ALL.iter().map(|&state| (state, totals.states.get(&state).copied().unwrap_or(0))).collect(),
        total: totals.states.values().sum(),
        in_flight: totals.in_flight,
        duplicates: totals.duplicates,
        quarantined,
        unsent_outcomes,
    }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    /// Every state is listed.
    #[schema(value_type = BTreeMap<String, u64>)]
    states: BTreeMap<State, u64>,
    total: u64,
    /// Commands that are being sent or await a response.
    in_flight: u64,
    /// Requests that repeated a known one, Kafka's redeliveries among them.
    duplicates: u64,
    quarantined: u64,
    /// Outcomes that the broker has not acknowledged yet.
    unsent_outcomes: u64,
}
