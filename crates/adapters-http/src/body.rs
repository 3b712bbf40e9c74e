//! Request bodies. They are read inside the handler, because a 403 must come before a 413.

use actix_web::{HttpRequest, http::header::CONTENT_LENGTH, web::Payload};
use serde::de::DeserializeOwned;

use crate::problem::{Code, Problem};

/// The content type is not checked, since curl's default is wrong and only JSON makes sense here.
pub async fn read<T: DeserializeOwned>(request: &HttpRequest, body: Payload, limit: usize) -> Result<T, Problem> {
    let too_large = || Code::BodyTooLarge.because(format!("the body has more than {limit} bytes"));
    let malformed = |cause: &dyn std::fmt::Display| Code::BadRequest.because(format!("the body is malformed: {cause}"));

    let declared = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if declared.is_some_and(|bytes: usize| bytes > limit) {
        return Err(too_large());
    }
    let bytes = body.to_bytes_limited(limit).await.map_err(|_| too_large())?.map_err(|error| malformed(&error))?;
    let text = str::from_utf8(&bytes).map_err(|error| malformed(&error))?.trim_start_matches('\u{feff}');
    if !text.trim_start().starts_with('{') {
        return Err(malformed(&r#"it must be a JSON object, such as {"reason": "…"}"#));
    }
    serde_json::from_str(text).map_err(|error| malformed(&error))
}
