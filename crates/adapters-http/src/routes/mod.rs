//! One file per resource, each with its handlers and the shape of its answers.

pub mod actions;
pub mod audit;
pub mod batches;
pub mod flow;
pub mod health;
pub mod history;
pub mod machine;
pub mod quarantine;
pub mod stats;
pub mod steering;
pub mod transactions;

use actix_web::{
    FromRequest, Handler, Resource, Responder, ResponseError,
    http::header::{ALLOW, HeaderValue},
    middleware::from_fn,
    web::{self, ServiceConfig},
};

use crate::{auth::authenticate, openapi, problem::Code};

const INDEX: &str = "sppd-sync\n\nThe admin API is under /api/v1, and /openapi.json describes it.\n";

pub fn add(routes: &mut ServiceConfig) {
    let api = web::scope("/api/v1")
        .service(get("/transactions", transactions::list))
        .service(get("/transactions/{id}", transactions::show))
        .service(get("/transactions/{id}/history", history::list))
        .service(post("/transactions/{id}/corrections", actions::correct))
        .service(post("/transactions/{id}/discard", actions::discard))
        .service(get("/batches", batches::list))
        .service(get("/batches/{name}", batches::show))
        .service(post("/batches/{name}/discard", batches::discard))
        .service(get("/flow", flow::show))
        .service(post("/flow/pause", steering::pause))
        .service(post("/flow/resume", steering::resume))
        .service(post("/flow/limits", steering::set_limits))
        .service(post("/flow/limits/reset", steering::reset_limits))
        .service(get("/audit", audit::list))
        .service(get("/stats", stats::show))
        .service(get("/quarantine", quarantine::list))
        .service(get("/quarantine/{id}", quarantine::show))
        .service(get("/machine", machine::show));
    routes
        .service(api.wrap(from_fn(authenticate)))
        .service(get("/", async || INDEX))
        .service(get("/health/live", health::live))
        .service(get("/health/ready", health::ready))
        .service(get("/openapi.json", openapi::show))
        .default_service(web::to(async || Code::NotFound.because("no such route; see /openapi.json").error_response()));
}

fn get<A: FromRequest + 'static>(path: &str, handler: impl Handler<A, Output: Responder>) -> Resource {
    allowing("GET, HEAD", path).route(web::get().to(handler.clone())).route(web::head().to(handler))
}

fn post<A: FromRequest + 'static>(path: &str, handler: impl Handler<A, Output: Responder>) -> Resource {
    allowing("POST", path).route(web::post().to(handler))
}

fn allowing(methods: &'static str, path: &str) -> Resource {
    web::resource(path).default_service(web::to(move || async move {
        let mut response = Code::MethodNotAllowed.because(format!("this route takes {methods}")).error_response();
        response.headers_mut().insert(ALLOW, HeaderValue::from_static(methods));
        response
    }))
}
