//! Query strings, and lists that come a page at a time.

use actix_web::{HttpRequest, web::Query};
use application::ports::Page;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::problem::{Code, Problem};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;

/// An unknown parameter is refused: a misspelled filter that was ignored would list the wrong transactions.
pub fn parameters<T: DeserializeOwned>(request: &HttpRequest) -> Result<T, Problem> {
    Query::from_query(request.query_string()).map(Query::into_inner).map_err(|error| Code::BadRequest.because(error))
}

/// A parameter with no value is absent, as from a form with a field left blank.
pub fn parse<T, E: ToString>(
    name: &str,
    text: &Option<String>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, Problem> {
    let parsed = text.as_deref().filter(|text| !text.is_empty()).map(parse).transpose();
    parsed.map_err(|fault| Code::BadRequest.because(format!("{name} {}", fault.to_string())))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
    /// How many items to return.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 500, default = 50)]
    pub limit: Option<String>,
}

impl Paging {
    /// One more than was asked for, to learn whether there is a next page.
    pub fn page(&self) -> Result<Page, Problem> {
        let cursor = |text: &str| text.parse().ok().filter(|&at: &i64| at > 0).ok_or("is not a nextCursor of this API");
        let in_range = |text: &str| text.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let limit = parse("limit", &self.limit, |text| in_range(text).ok_or(format!("must be from 1 to {MAX_LIMIT}")))?;
        Ok(Page { after: parse("cursor", &self.cursor, cursor)?, limit: limit.unwrap_or(DEFAULT_LIMIT) + 1 })
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct List<T> {
    items: Vec<T>,
    /// Null on the last page.
    #[schema(required)]
    next_cursor: Option<String>,
}

impl<T> List<T> {
    pub fn new(found: impl IntoIterator<Item = T>, page: Page, position: impl Fn(&T) -> i64) -> Self {
        let mut items: Vec<_> = found.into_iter().collect();
        let has_more = items.len() == page.limit;
        items.truncate(page.limit - 1);
        Self { next_cursor: items.last().filter(|_| has_more).map(|last| position(last).to_string()), items }
    }
}
