//! Power Street: it refuses one unit always, and until the faults heal it may fail, keep silent or answer oddly.

use std::sync::Arc;

use application::{ReasonCode, Unusable};
use domain::{Failure, Json, MessageId, Response, Status, TransactionId};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    dice::{millis, one_of, up_to},
    world::World,
};

pub const REFUSED_UNIT: &str = r#""pza""#;

const SUCCESS: &str = "SUCCESS";
const RETRYABLE: &str = "RETRYABLE_ERROR";
const FATAL: &str = "FATAL_ERROR";

pub fn receive(world: &Arc<World>, id: MessageId, payload: Option<Json>) {
    let plan = &world.plan;
    if world.power_street_outage.end().is_some() || world.strikes(plan.silence) {
        return;
    }
    let is_refused = payload.is_some_and(|payload| payload.as_str().contains(REFUSED_UNIT));
    let status = if world.strikes(plan.retryable_error) {
        RETRYABLE
    } else if is_refused {
        FATAL
    } else {
        SUCCESS
    };
    answer(world, id, status);
    if world.strikes(plan.odd_response) {
        let stranger = TransactionId::new(id.transaction.sequence(), fastrand::u64(..));
        match fastrand::u8(..5) {
            0 => answer(world, MessageId { transaction: stranger, ..id }, SUCCESS),
            1 => answer(world, id, "MAYBE"),
            2 => answer(world, id, one_of(&[SUCCESS, RETRYABLE, FATAL])),
            _ => answer(world, id, status),
        }
    }
}

fn answer(world: &Arc<World>, message_id: MessageId, name: &'static str) {
    let value = json!({ "messageId": message_id, "status": name }).to_string();
    let failure = Arc::new(Failure::from_power_street(Some(name), None, Some("/unit")));
    let status = match name {
        SUCCESS => Ok(Status::Success),
        RETRYABLE => Ok(Status::RetryableError(failure)),
        FATAL => Ok(Status::FatalError(failure)),
        _ => Err(Unusable::new(ReasonCode::UnknownStatus, name)),
    };
    let meaning = status.map(|status| Response { message_id, status, raw: value.as_str().into() });
    let is_late = world.strikes(world.plan.odd_response);
    let delay = if is_late { up_to(4 * world.plan.rules.retry.response_timeout) } else { millis(0..=50) };
    world.see_through(|world| async move {
        sleep(delay).await;
        world.broker_outage.wait_out().await;
        world.responses.append(None, value, meaning, world.now());
    });
}
