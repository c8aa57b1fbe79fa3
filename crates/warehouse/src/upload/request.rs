//! What an upload asks for, in plain text, and the `COPY` that this stands for.
//!
//! Names never meet the SQL tokenizer, which would take `sales--eu` for `sales` and a comment.

use std::sync::Arc;

use ring::digest::{Digest, SHA256, digest};
use tricklehouse_connect::source::encode;
use tricklehouse_connect::{Direction, OptionValue};
use tricklehouse_types::{Result, SqlState};

use super::{Received, UploadKey};
use crate::names::PUBLIC;
use crate::syntax::{Copy, CopySource, Name};

/// The one option that is not `COPY`'s: its list of columns.
const COLUMNS: &str = "columns";

/// Where an upload goes, and how it is read.
#[derive(Clone, Debug)]
pub struct UploadRequest {
    /// `sales` or `shop.sales`. As in SQL, a part is folded to lower case unless it is in double quotes.
    pub table: String,
    /// Those of `COPY … FROM` a file, in lower case, and `columns`. A list of names is separated by commas.
    pub options: Vec<(String, String)>,
    pub is_gzip: bool,
    /// After unpacking.
    pub limit_bytes: usize,
    pub key: Option<UploadKey>,
}

impl UploadRequest {
    pub(super) fn copy(&self, upload: Arc<Received>) -> Result<Copy> {
        let (mut columns, mut options) = (Vec::new(), Vec::new());
        for (name, text) in &self.options {
            let value = match (name.as_str(), text.as_str()) {
                (COLUMNS, _) => {
                    columns.extend(names(text, ',')?);
                    continue;
                }
                ("header" | "freeze", "") => None,
                ("force_null" | "force_not_null", "*") => Some(OptionValue::All),
                ("force_null" | "force_not_null", _) => Some(OptionValue::Columns(names(text, ',')?)),
                _ => Some(OptionValue::Text(text.clone())),
            };
            options.push((name.clone(), value));
        }
        let source = CopySource::Table { table: self.name()?, columns };
        Ok(Copy { source, direction: Direction::From, path: None, upload: Some(upload), options })
    }

    /// The same for two uploads only if they ask for the same thing.
    pub(super) fn fingerprint(&self, content: Digest) -> Result<Vec<u8>> {
        let (table, mut options) = (self.name()?, self.options.clone());
        options.sort_by(|one, other| one.0.cmp(&other.0));
        let whole = encode(&(table.schema.as_deref().unwrap_or(PUBLIC), &table.name, options, content.as_ref()))?;
        Ok(digest(&SHA256, &whole).as_ref().into())
    }

    fn name(&self) -> Result<Name> {
        Name::of(names(&self.table, '.')?)
    }
}

/// Splits at each `separator` that is outside double quotes. Inside them, `""` is one quote.
fn names(text: &str, separator: char) -> Result<Vec<String>> {
    let invalid = || SqlState::SYNTAX_ERROR.error(format!("invalid name {text:?}"));
    let mut is_quoted = false;
    let parts = text.split(|letter| {
        is_quoted ^= letter == '"';
        letter == separator && !is_quoted
    });
    let name = |part: &str| {
        let name = match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if !inner.replace("\"\"", "").contains('"') => inner.replace("\"\"", "\""),
            None if !part.contains('"') => part.to_ascii_lowercase(),
            _ => return Err(invalid()),
        };
        if name.is_empty() || name.contains('\0') { Err(invalid()) } else { Ok(name) }
    };
    parts.map(str::trim).map(name).collect()
}
