//! The OpenAPI document, generated from the handlers and their types.

use actix_web::web::Json;
use utoipa::{
    Modify, OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use crate::{
    problem::Problem,
    routes::{actions, audit, batches, flow, health, history, machine, quarantine, stats, steering, transactions},
};

#[derive(OpenApi)]
#[openapi(
    info(title = "sppd-sync", description = "Watch product-sync transactions, and correct the parked ones."),
    paths(
        transactions::list, transactions::show, history::list, actions::correct, actions::discard, stats::show,
        batches::list, batches::show, batches::discard, flow::show, steering::pause, steering::resume,
        steering::set_limits, steering::reset_limits, audit::list,
        quarantine::list, quarantine::show, machine::show, health::live, health::ready,
    ),
    components(schemas(Problem)),
    modifiers(&Conventions),
)]
struct Document;

pub async fn show() -> Json<openapi::OpenApi> {
    Json(Document::openapi())
}

/// Says once what holds for every route: the token, the first checks of an action, and that each error is a problem document.
struct Conventions;

impl Modify for Conventions {
    fn modify(&self, document: &mut openapi::OpenApi) {
        document.info.license = None;
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("token", bearer);

        for (path, item) in &mut document.paths.paths {
            let of_actions = [
                ("400", "A malformed body, or a blank reason"),
                ("403", "The token is a viewer's"),
                ("413", "The body is too large"),
            ];
            let of_actions = if item.post.is_some() { &of_actions[..] } else { &[] };
            for operation in item.get.iter_mut().chain(&mut item.post) {
                let responses = &mut operation.responses.responses;
                if path.starts_with("/api/") {
                    operation.security = Some(vec![SecurityRequirement::new::<_, _, &str>("token", [])]);
                    for &(status, text) in
                        [("401", "No valid token"), ("503", "The database is unavailable")].iter().chain(of_actions)
                    {
                        responses.insert(status.to_owned(), ResponseBuilder::new().description(text).build().into());
                    }
                }
                for (_, response) in responses.iter_mut().filter(|(status, _)| !status.starts_with('2')) {
                    if let openapi::RefOr::T(response) = response {
                        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
                        response.content.insert("application/problem+json".to_owned(), problem.into());
                    }
                }
            }
        }
    }
}
