//! The dashboard's sign-in. A session is its end, signed with the token that opened it: any replica can check it, it
//! does not reveal the token, and withdrawing the token ends it.

use actix_web::{
    HttpRequest, HttpResponse,
    cookie::{Cookie, SameSite, time::Duration},
    web::{Data, Payload},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::Sha256;

use crate::{
    Api, Token, auth, body,
    problem::{Code, Problem},
};

const COOKIE: &str = "sppd_sync_session";
const LENGTH: Duration = Duration::hours(12);
const MAX_BODY_BYTES: usize = 16 * 1024;

#[derive(Deserialize)]
struct SignIn {
    token: SecretString,
}

pub async fn sign_in(api: Data<Api>, request: HttpRequest, body: Payload) -> Result<HttpResponse, Problem> {
    require_own_page(&request)?;
    let SignIn { token } = body::parse(&body::read(&request, body, MAX_BODY_BYTES).await?)?;
    let token =
        auth::find_token(&api.tokens, token.expose_secret()).inspect_err(|_| api.operations.count_unauthenticated())?;
    let end = Timestamp::now().as_second() + LENGTH.whole_seconds();
    let session = format!("{end}.{}", BASE64_URL_SAFE_NO_PAD.encode(seal(token, end).finalize().into_bytes()));
    Ok(set_cookie(&request, COOKIE, &session, LENGTH))
}

pub async fn sign_out(request: HttpRequest) -> Result<HttpResponse, Problem> {
    require_own_page(&request).map(|()| set_cookie(&request, COOKIE, "", Duration::ZERO))
}

/// The token that opened the request's session, if it has one that has not ended.
pub fn token_of<'a>(request: &HttpRequest, tokens: &'a [Token]) -> Option<&'a Token> {
    let cookie = request.cookie(COOKIE)?;
    let (end, signature) = cookie.value().split_once('.')?;
    let end = end.parse().ok().filter(|&end| end > Timestamp::now().as_second())?;
    let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
    tokens.iter().find(|token| seal(token, end).verify_slice(&signature).is_ok())
}

/// Another site's page can make a browser send our cookie, but not a header of its choice: that needs a CORS
/// permission, which we never give.
pub fn require_own_page(request: &HttpRequest) -> Result<(), Problem> {
    let header = |name| request.headers().get(name);
    let is_ours =
        header("x-requested-with").is_some() && header("sec-fetch-site").is_none_or(|site| site == "same-origin");
    is_ours
        .then_some(())
        .ok_or_else(|| Code::Forbidden.because("with a session, only the dashboard's own pages may act"))
}

/// Lax, so that a link in a chat message opens signed in. No GET changes anything.
pub fn set_cookie(request: &HttpRequest, name: &str, value: &str, length: Duration) -> HttpResponse {
    let cookie = Cookie::build(name, value).path("/").http_only(true).same_site(SameSite::Lax).max_age(length);
    HttpResponse::NoContent().cookie(cookie.secure(request.connection_info().scheme() == "https").finish()).finish()
}

fn seal(token: &Token, end: i64) -> Hmac<Sha256> {
    let key = Hmac::new_from_slice(token.token.expose_secret().as_bytes()).expect("a key may have any length");
    key.chain_update(format!("session until {end}"))
}
