//! An error or a notice as the user reads it, whether a server sent it or this process raised it.

use std::fmt;

use anyhow::Result;
use postgres_protocol::message::backend::ErrorFields;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tricklehouse_types::{SqlError, SqlState};

#[derive(Debug, Default)]
pub struct Report {
    severity: String,
    code: String,
    /// The message, and under it any detail, hint and context.
    text: String,
}

impl Report {
    pub(super) fn read(mut fields: ErrorFields<'_>) -> Result<Self> {
        let mut report = Self::default();
        let mut extras = String::new();
        while let Some(field) = fields.next()? {
            let value = String::from_utf8_lossy(field.value_bytes()).into_owned();
            match field.type_() {
                b'S' => report.severity = value,
                b'C' => report.code = value,
                b'M' => report.text = value,
                b'D' => extras += &format!("\nDETAIL:  {value}"),
                b'H' => extras += &format!("\nHINT:  {value}"),
                b'W' => extras += &format!("\nCONTEXT:  {value}"),
                _ => {}
            }
        }
        report.text += &extras;
        Ok(report)
    }

    pub fn is(&self, state: SqlState) -> bool {
        self.code == state.code()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the connection ends with it.
    pub fn is_fatal(&self) -> bool {
        self.severity != "ERROR"
    }
}

impl From<&SqlError> for Report {
    fn from(error: &SqlError) -> Self {
        Self { severity: "ERROR".into(), code: error.state().code().into(), text: error.to_string() }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:  {}: {}", self.severity, self.code, self.text)
    }
}

impl std::error::Error for Report {}
