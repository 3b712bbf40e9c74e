//! Requests from a JSON Lines file. It is read whole, so that a bad line stops the run before anything is sent.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::value::{RawValue, to_raw_value};

use super::sppd::{Request, new_request_id};

pub fn read(path: &Path) -> Result<Vec<Request>> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let parse =
        |(line, number): (&str, u64)| request(line).with_context(|| format!("{}, line {number}", path.display()));
    let requests: Vec<_> = lines.map(parse).collect::<Result<_>>()?;
    ensure!(!requests.is_empty(), "{} is empty", path.display());
    Ok(requests)
}

fn request(line: &str) -> Result<Request> {
    let mut fields: BTreeMap<String, &RawValue> =
        serde_json::from_str(line).context("a line must be one JSON object")?;
    let product_id = id(&fields, "productId")?.context("productId is missing")?;
    if !fields.contains_key("payload") {
        return Ok(Request::new(product_id, line.trim()));
    }
    let request_id = id(&fields, "requestId")?.unwrap_or_else(new_request_id);
    let quoted = to_raw_value(&request_id)?;
    fields.insert("requestId".to_owned(), &quoted);
    Ok(Request { request_id, product_id, value: serde_json::to_string(&fields)? })
}

fn id(fields: &BTreeMap<String, &RawValue>, name: &str) -> Result<Option<String>> {
    let Some(raw) = fields.get(name).map(|raw| raw.get()).filter(|&raw| raw != "null") else { return Ok(None) };
    let text = if raw.parse::<i128>().is_ok() { Ok(raw.to_owned()) } else { serde_json::from_str(raw) };
    let text = text.ok().with_context(|| format!("{name} must be a string or an integer"))?;
    domain::Id::new(&text).map_err(|error| anyhow::anyhow!("{name} {error}"))?;
    Ok(Some(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(text: &str) -> Result<Vec<Request>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read(file.path())
    }

    #[test]
    fn a_line_is_a_request_or_a_product_and_its_payload_is_untouched() {
        let text = "\u{feff}{\"requestId\": 7, \"productId\": \"a\", \"payload\": {\"z\": 1.10, \"a\": 1}}\r\n\r\n\
                    {\"productId\": 12, \"price\": 1.10}";
        let requests = read_text(text).unwrap();
        assert_eq!((requests[0].request_id.as_str(), requests[1].product_id.as_str()), ("7", "12"));
        assert!(requests[0].value.contains(r#""payload":{"z": 1.10, "a": 1}"#));
        assert!(requests[1].value.contains(r#""payload":{"productId": 12, "price": 1.10}"#));
    }

    #[test]
    fn a_bad_line_is_named() {
        for (line, fault) in
            [("{", "a line must be"), ("{}", "productId is missing"), (r#"{"productId":""}"#, "productId is empty")]
        {
            let message = format!("{:#}", read_text(&format!("{{\"productId\": 1}}\n\n{line}")).err().unwrap());
            assert!(message.contains(&format!("line 3: {fault}")), "{message}");
        }
    }
}
