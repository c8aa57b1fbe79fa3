//! Parses each line's cells straight into the columns of a batch, and gives every error its place.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tricklehouse_types::{Result, SqlError, Value, utf8};

use super::cells::Cells;
use super::layout::{Layout, Role};
use super::lines::Lines;
use super::{Dialect, malformed};
use crate::batch::{Batch, Origin, Rows, batches};
use crate::{Batches, Field, dates};

const END_MARKER: &[u8] = b"\\.";
/// As many as a spreadsheet has columns.
const MAX_HEADINGS: usize = 16_384;

pub(crate) fn read(
    input: Box<dyn Read + Send>,
    origin: Origin,
    fields: Vec<Field>,
    dialect: &Dialect,
) -> Result<Batches> {
    let is_file = origin.path.is_some();
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(dialect.encoding)
        .bom_sniffing(is_file)
        .bom_override(is_file)
        .strip_bom(is_file)
        .utf8_passthru(true)
        .build(input);
    let reader = Reader {
        lines: Lines::new(Box::new(decoded), dialect.quoting, is_file),
        cells: Cells::default(),
        layout: Layout::new(&fields, is_file),
        force_null: dialect.force_null.among(&fields, "FORCE_NULL")?,
        force_not_null: dialect.force_not_null.among(&fields, "FORCE_NOT_NULL")?,
        dialect: dialect.clone(),
        fields: fields.clone(),
        is_file,
        origin,
    };
    batches(reader, fields)
}

struct Reader {
    lines: Lines,
    cells: Cells,
    layout: Layout,
    dialect: Dialect,
    fields: Vec<Field>,
    force_null: Vec<bool>,
    force_not_null: Vec<bool>,
    is_file: bool,
    origin: Origin,
}

impl Rows for Reader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.has_room() && self.advance().map_err(|error| self.locate(error, None))? {
            let line = utf8(self.lines.current()).map_err(|error| {
                self.locate(
                    error.with_hint("If the data is not UTF-8, give an option such as ENCODING 'WIN1252'."),
                    None,
                )
            })?;
            let limit = if self.layout.is_settled() { self.layout.width() + 1 } else { MAX_HEADINGS };
            self.cells.split(line, &self.dialect, limit).map_err(|error| self.locate(error, Some(line)))?;
            // With one column a blank line is a row, and is how NULL is written.
            if self.is_file && self.cells.len() == 1 && self.fields.len() > 1 && line.trim().is_empty() {
                continue;
            }
            if !self.layout.is_settled() {
                let cells = self.cells.texts(line);
                let role = cells.and_then(|cells| self.layout.classify(line, &cells, &self.fields, &self.dialect));
                if role.map_err(|error| self.locate(error, Some(line)))? == Role::Header {
                    continue;
                }
            }
            self.push_row(line, batch)?;
        }
        Ok(())
    }
}

impl Reader {
    /// Moves to the next line; `false` at the end of the data.
    fn advance(&mut self) -> Result<bool> {
        let found = self.lines.advance()?;
        match (found && self.lines.current() == END_MARKER, self.is_file, self.dialect.quoting) {
            (false, ..) | (true, true, Some(_)) => return Ok(found),
            (true, false, _) => self.lines.drain()?,
            (true, true, None) => {
                while self.lines.advance()? {
                    if !self.lines.current().is_empty() {
                        return Err(malformed("the file has data after its end-of-copy marker"));
                    }
                }
            }
        }
        Ok(false)
    }

    fn push_row(&self, line: &str, batch: &mut Batch) -> Result<()> {
        let is_filled = |position: &usize| *position < self.cells.len() && self.cells.text(line, *position) != Ok("");
        if self.cells.len() > self.layout.width() || self.layout.spare.iter().any(is_filled) {
            return Err(self.locate(malformed("extra data after last expected column"), Some(line)));
        }
        for (index, (field, column)) in self.fields.iter().zip(&mut batch.columns).enumerate() {
            let position = self.layout.positions[index];
            if position >= self.cells.len() {
                return Err(self.locate(malformed(format!("missing data for column \"{}\"", field.name)), Some(line)));
            }
            let text = self.cells.text(line, position).map_err(|error| self.locate(error, Some(line)))?;
            let is_null = match self.cells.is_null(position) {
                true => !self.force_not_null[index],
                false => self.force_null[index] && text == self.dialect.null,
            };
            let value = if is_null { Ok(Value::Null) } else { self.parse(field, text) };
            column.push(&value.map_err(|error| self.locate_cell(error, field, text))?)?;
        }
        batch.end_row(line.len());
        Ok(())
    }

    #[inline]
    fn parse<'a>(&self, field: &Field, text: &'a str) -> Result<Value<'a>> {
        if self.is_file {
            dates::refuse_ambiguous(field.sql_type, text)?;
        }
        field.sql_type.parse_text(text)
    }

    #[cold]
    fn locate(&self, error: SqlError, line: Option<&str>) -> SqlError {
        self.origin.locate(error, &format!("line {}", self.lines.number()), line)
    }

    #[cold]
    fn locate_cell(&self, error: SqlError, field: &Field, text: &str) -> SqlError {
        self.origin.locate(error, &format!("line {}, column {}", self.lines.number(), field.name), Some(text))
    }
}
