//! Gives each line's object as a record that has the columns in order.
//!
//! - Keys are matched as headings are. A key that a line lacks is NULL, and one that no column takes is an error.

use std::collections::HashMap;
use std::io::Read;

use tricklehouse_types::{Json, JsonKind, Result, SqlState, SqlType};

use crate::batch::malformed;
use crate::delimited::{Lines, Opening};
use crate::tabular::{Kind, Record};
use crate::{Field, MAX_COLUMNS, headings};

/// The longest key, and how many spellings of keys are remembered.
const MAX_KEY_BYTES: usize = 1024;
const KNOWN_KEYS: usize = 4 * MAX_COLUMNS;

pub(crate) struct Reader {
    lines: Lines,
    keys: Keys,
}

struct Keys {
    fields: Vec<Field>,
    /// Whether a new key adds a field.
    is_open: bool,
    /// By the key as it is written.
    positions: HashMap<String, usize>,
    /// For each field, the last line that had it.
    last_lines: Vec<u64>,
}

impl Reader {
    /// `input` is UTF-8. Without `fields`, it takes every key that it meets.
    pub fn new(input: Box<dyn Read + Send>, fields: Option<&[Field]>) -> Self {
        let (is_open, fields) = (fields.is_none(), fields.unwrap_or_default().to_vec());
        let keys = Keys { fields, is_open, positions: HashMap::new(), last_lines: Vec::new() };
        Self { lines: Lines::new(input, None, Opening::Anywhere, true), keys }
    }

    pub fn names(&self) -> Vec<String> {
        self.keys.fields.iter().map(|field| field.name.clone()).collect()
    }

    pub fn next(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            let found = self.lines.advance();
            record.begin(self.lines.number());
            if !found? {
                return Ok(false);
            }
            if !self.lines.current().trim_ascii().is_empty() {
                record.keep_line(self.lines.current());
                record.fault = self.lines.text().and_then(|line| self.keys.split(line, record)).err();
                return Ok(true);
            }
        }
    }
}

impl Keys {
    fn split(&mut self, line: &str, record: &mut Record) -> Result<()> {
        const HINT: &str = "JSON Lines has one whole object on each line, with no array around them.";
        let object = Json::new(line);
        if object.kind() != JsonKind::Object {
            return Err(malformed("the line is not a JSON object").with_hint(HINT));
        }
        SqlType::Json.parse_text(line).map_err(|error| error.with_hint(HINT))?;
        for (key, value) in object.members() {
            let position = self.position(key)?;
            self.last_lines.resize(self.fields.len(), 0);
            let Field { name, sql_type } = &self.fields[position];
            if std::mem::replace(&mut self.last_lines[position], record.number) == record.number {
                return Err(malformed(format!("the object has column \"{name}\" twice")));
            }
            match (value.kind(), sql_type) {
                (JsonKind::Null, _) => {}
                (_, SqlType::Json | SqlType::Jsonb) => record.set(position, Kind::Document, value.as_str()),
                (JsonKind::Array, SqlType::Array(element)) => {
                    record.set(position, Kind::Spelled, &array_literal(value, element.sql_type())?);
                }
                (JsonKind::Array | JsonKind::Object, _) => record.set(position, Kind::Document, value.as_str()),
                (JsonKind::Number, _) => record.set(position, Kind::Number, value.as_str()),
                (JsonKind::Boolean, _) => record.set(position, Kind::Spelled, value.as_str()),
                (JsonKind::String, _) => record.set(position, Kind::String, &value.unquoted()?),
            }
        }
        Ok(())
    }

    fn position(&mut self, key: Json<'_>) -> Result<usize> {
        if let Some(position) = self.positions.get(key.as_str()) {
            return Ok(*position);
        }
        if key.as_str().len() > MAX_KEY_BYTES {
            return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("a key is longer than {MAX_KEY_BYTES} bytes")));
        }
        let name = key.unquoted()?;
        // While the keys make the columns, `a_b` and `ab` are two.
        let is_same = |at: &usize| !self.is_open || self.fields[*at].name == headings::plain(&name);
        let position = match headings::named_fields(&[&name], &self.fields)[0].filter(is_same) {
            Some(position) => position,
            None if !self.is_open => {
                return Err(malformed(format!("the key \"{name}\" is not one of the columns to copy")));
            }
            None if self.fields.len() == MAX_COLUMNS => {
                return Err(SqlState::TOO_MANY_COLUMNS.error(format!("there are more than {MAX_COLUMNS} keys")));
            }
            None => {
                self.fields.push(Field { name: headings::plain(&name), sql_type: SqlType::Text });
                self.fields.len() - 1
            }
        };
        if self.positions.len() < KNOWN_KEYS {
            self.positions.insert(key.as_str().into(), position);
        }
        Ok(position)
    }
}

/// PostgreSQL's spelling of a JSON array. That must have been parsed, which bounds its depth.
pub fn array_literal(array: Json<'_>, element: SqlType) -> Result<String> {
    let mut literal = String::new();
    push_array(array, element, &mut literal).map(|()| literal)
}

fn push_array(array: Json<'_>, element: SqlType, out: &mut String) -> Result<()> {
    let holds_documents = matches!(element, SqlType::Json | SqlType::Jsonb);
    out.push('{');
    for (index, value) in array.elements().enumerate() {
        out.extend((index > 0).then_some(','));
        match value.kind() {
            JsonKind::Null => out.push_str("NULL"),
            JsonKind::Array if !holds_documents => push_array(value, element, out)?,
            _ => {
                let text = if holds_documents { value.as_str().into() } else { value.unquoted()? };
                out.extend(["\"", &text.replace('\\', "\\\\").replace('"', "\\\""), "\""]);
            }
        }
    }
    out.push('}');
    Ok(())
}
