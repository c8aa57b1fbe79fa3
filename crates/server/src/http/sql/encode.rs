//! A result as JSON, CSV or Arrow. Every call leaves `out` at the end of a row or a message.

use std::io::Write;

use arrow::array::RecordBatch;
use serde_json::{Value, json};
use tricklehouse_connect::{ArrowEncoder, CopyOptions, Direction, Field, JsonSpelling, OptionValue, RowEncoder};
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlType, Zone};
use tricklehouse_warehouse::{ResultColumn, Tag};

use crate::http::{media, problem};

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Csv,
    Arrow,
}

impl Format {
    pub const OFFERS: [(&str, Self); 3] =
        [(media::JSON, Self::Json), (media::CSV, Self::Csv), (media::ARROW, Self::Arrow)];

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => media::JSON,
            Self::Csv => "text/csv; charset=utf-8; header=present",
            Self::Arrow => media::ARROW,
        }
    }

    /// A last line that has the error, after bytes that the format cannot end with. The connection is cut as well,
    /// but a pipe or a proxy does not pass that on.
    pub fn broken_end(self, error: &SqlError) -> Vec<u8> {
        let message = error.message().replace(['\r', '\n'], " ").replace('"', "'");
        let line = format!("\nERROR {}: {message}\n", error.state().code());
        let opening = match self {
            Self::Json => Vec::new(),
            Self::Csv => b"\"".into(),
            // A message that is longer than what follows.
            Self::Arrow => [[0xff; 4], (line.len() as u32 + 8).next_multiple_of(8).to_le_bytes()].concat(),
        };
        [opening, line.into_bytes()].concat()
    }
}

pub(super) enum Encoder {
    Json {
        types: Vec<SqlType>,
        spelling: JsonSpelling,
        has_rows: bool,
    },
    Csv(Box<RowEncoder>),
    Arrow(Box<ArrowEncoder>),
    /// Only JSON has something to say of a statement that gives no rows.
    Silent,
}

impl Encoder {
    pub fn new(format: Format, columns: Option<&[ResultColumn]>, zone: Zone, out: &mut Vec<u8>) -> Result<Self> {
        let field = |column: &ResultColumn| Field { name: column.name.clone(), sql_type: column.sql_type };
        let fields: Vec<_> = columns.into_iter().flatten().map(field).collect();
        Ok(match format {
            Format::Json => {
                let described = fields.iter().map(|it| json!({ "name": it.name, "type": it.sql_type.to_string() }));
                write!(out, "{{\"columns\":{},\"rows\":[", Value::from_iter(described)).map_err(SqlError::internal)?;
                let types = fields.iter().map(|field| field.sql_type).collect();
                Self::Json { types, spelling: JsonSpelling { zone, quotes_exact_numbers: true }, has_rows: false }
            }
            _ if columns.is_none() => Self::Silent,
            Format::Csv => {
                let options = [("format".into(), Some(OptionValue::Text("csv".into()))), ("header".into(), None)];
                let options = CopyOptions::parse(&options, Direction::To, None)?.in_zone(zone);
                Self::Csv(Box::new(RowEncoder::new(fields, &options)?))
            }
            Format::Arrow => Self::Arrow(Box::new(ArrowEncoder::new(&fields)?)),
        })
    }

    pub fn push(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Json { types, spelling, has_rows } => {
                let readers = ColumnReader::all(batch.columns())?;
                for row in 0..batch.num_rows() {
                    out.extend_from_slice(if std::mem::replace(has_rows, true) { b",[" } else { b"[" });
                    for (index, (sql_type, reader)) in types.iter().zip(&readers).enumerate() {
                        if index > 0 {
                            out.push(b',');
                        }
                        spelling.push(*sql_type, &reader.get(row), out)?;
                    }
                    out.push(b']');
                }
            }
            Self::Csv(encoder) => out.append(&mut encoder.encode_joined(batch.columns(), |_| {})?),
            Self::Arrow(encoder) => encoder.encode(batch, out)?,
            Self::Silent => {}
        }
        Ok(())
    }

    pub fn finish(self, tag: Tag, notices: &[SqlError], out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Json { .. } => {
                let (command, count) = (json!(tag.command), json!(tag.rows));
                let notices = Value::from_iter(notices.iter().map(problem::fields));
                writeln!(out, "],\"command\":{command},\"row_count\":{count},\"notices\":{notices}}}")
                    .map_err(SqlError::internal)?;
            }
            Self::Csv(mut encoder) => out.extend_from_slice(&encoder.finish()),
            Self::Arrow(encoder) => encoder.finish(out)?,
            Self::Silent => {}
        }
        Ok(())
    }
}
