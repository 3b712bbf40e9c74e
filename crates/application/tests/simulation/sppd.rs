//! SPPD: requests in bursts, among them repeats, reused ids, invalid payloads and garbage.

use std::sync::Arc;

use application::{ReasonCode, Unusable, ports::Request};
use domain::{Content, Id, Json, Priority};
use tokio::time::sleep;

use crate::{
    dice::{chance, one_of, up_to},
    power_street::REFUSED_UNIT,
    world::World,
};

pub const BATCH: &str = "reload";

pub async fn run(world: Arc<World>) {
    let (plan, mut sent) = (&world.plan, Vec::new());
    let burst = one_of(&[1, 10, 100]);
    for number in 0..plan.requests {
        if number % burst == 0 {
            sleep(up_to(plan.length * burst as u32 / plan.requests.max(burst) as u32)).await;
        }
        let unit = if chance(plan.refused_unit) { REFUSED_UNIT } else { r#""KGS""# };
        let product = format!("p{}", fastrand::usize(..plan.products));
        sent.push((format!("r{number}"), product, format!(r#"{{"z": {number}.10,  "unit":{unit}, "ñ":[ ]}}"#)));
        let (id, product, payload) = &sent[number];
        write(&world, true, id, product, payload);

        if chance(plan.odd_request) {
            let (id, product, payload) = one_of(&sent);
            match fastrand::u8(..6) {
                0 => write(&world, fastrand::bool(), &id, &product, r#"{"unit":"other"}"#),
                1 => write(&world, fastrand::bool(), &id, "another", &payload),
                2 => write(&world, true, &format!("invalid{number}"), &product, "{}"),
                3 => world.requests.append(None, "{".into(), Err(Unusable::new(ReasonCode::NotJson, "")), world.now()),
                _ => write(&world, fastrand::bool(), &id, &product, &payload.replace(' ', "")),
            }
        }
    }
}

pub fn write(world: &World, is_keyed: bool, id: &str, product: &str, payload: &str) {
    let request = Request {
        request_id: Id::new(id).unwrap(),
        product_id: Id::new(product).unwrap(),
        correlation_id: Id::new(id).unwrap(),
        priority: one_of(Priority::ALL),
        batch: Id::new(BATCH).ok().filter(|_| fastrand::bool()),
        traceparent: None,
        content: Content { payload: Json::parse(payload.as_bytes()).ok(), metadata: None },
        faults: Vec::new(),
    };
    let value = format!(r#"{{"requestId":"{id}","productId":"{product}","payload":{payload}}}"#);
    world.requests.append(is_keyed.then_some(product), value, Ok(request), world.now());
}
