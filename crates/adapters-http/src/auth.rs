//! Who is calling, and what they may do.

use actix_web::{
    HttpMessage, ResponseError,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    http::header::AUTHORIZATION,
    middleware::Next,
    web::Data,
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::{
    Api,
    problem::{Code, Problem},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase")]
pub enum Role {
    Viewer,
    Operator,
}

#[derive(Clone, Debug)]
pub struct Token {
    /// The actor in the history.
    pub name: String,
    pub role: Role,
    pub token: SecretString,
}

#[derive(Clone)]
pub struct Caller {
    name: String,
    role: Role,
}

impl Caller {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The caller's name, if they may act.
    pub fn as_operator(&self) -> Result<&str, Problem> {
        match self.role {
            Role::Operator => Ok(&self.name),
            Role::Viewer => Err(Code::Forbidden.because("this needs the operator role, and the token is a viewer's")),
        }
    }
}

/// Wraps the whole API, so that no route can forget it.
pub async fn authenticate(
    api: Data<Api>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse> {
    match identify(&request, &api.tokens) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.call(request).await
        }
        Err(problem) => {
            api.operations.count_unauthenticated();
            Ok(request.into_response(problem.error_response()))
        }
    }
}

fn identify(request: &ServiceRequest, tokens: &[Token]) -> Result<Caller, Problem> {
    let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
    let (_, presented) = header
        .and_then(|header| header.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| Code::Unauthenticated.because("send the header \"Authorization: Bearer TOKEN\""))?;

    let matches = |known: &&Token| known.token.expose_secret().as_bytes().ct_eq(presented.trim().as_bytes()).into();
    let known = tokens
        .iter()
        .find(matches)
        .ok_or_else(|| Code::Unauthenticated.because("the token is not one of auth.tokens"))?;
    Ok(Caller { name: known.name.clone(), role: known.role })
}
