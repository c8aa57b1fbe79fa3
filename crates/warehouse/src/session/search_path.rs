//! The setting `search_path`.

use std::fmt;
use std::sync::Arc;

use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlState};

use crate::names::PUBLIC;
use crate::syntax::{Words, tree};

#[derive(Clone, PartialEq)]
pub(super) struct SearchPath(pub Arc<[String]>);

impl Default for SearchPath {
    fn default() -> Self {
        Self(["$user", PUBLIC].map(String::from).into())
    }
}

impl SearchPath {
    /// A list of names as SQL writes them.
    pub fn parse(text: &str) -> Result<Self> {
        let read = |mut words: Words| {
            let schemas = if words.is_at(&Token::EOF) { Vec::new() } else { words.list(Words::schema_in_path)? };
            words.expect_end().map(|()| Self(schemas.into_iter().filter(|schema| !schema.is_empty()).collect()))
        };
        let invalid = |_| SqlState::INVALID_PARAMETER_VALUE.error(format!("invalid value for search_path: {text}"));
        Words::new(text).and_then(read).map_err(invalid)
    }
}

impl fmt::Display for SearchPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(|schema| tree::spelled(schema)).collect::<Vec<_>>().join(", "))
    }
}
