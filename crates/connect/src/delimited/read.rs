//! Parses each line's cells straight into the columns of a batch, and gives every error its place.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tricklehouse_types::{CheckedText, Result, SqlError, Value, utf8};

use super::cells::Cells;
use super::layout::{Layout, Role};
use super::lines::Lines;
use super::plain::PlainLines;
use super::{Dialect, END_MARKER, malformed};
use crate::batch::{Batch, MAX_ROWS, Origin, Rows, batches};
use crate::{Batches, Field, dates};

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
        plain: PlainLines::default(),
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
    plain: PlainLines,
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
        while batch.has_room() && (self.take_plain_lines(batch)? || self.take_line(batch)?) {}
        Ok(())
    }
}

impl Reader {
    /// Takes the lines that come next a column at a time, if they are plain.
    fn take_plain_lines(&mut self, batch: &mut Batch) -> Result<bool> {
        let forces = self.force_null.contains(&true) || self.force_not_null.contains(&true);
        if !self.layout.is_settled() || !self.layout.spare.is_empty() || forces {
            return Ok(false);
        }
        let (unread, ending) = self.lines.unread();
        let lines = self.plain.split(unread, ending, &self.dialect, self.layout.width(), MAX_ROWS - batch.rows);
        if lines == 0 {
            return Ok(false);
        }
        if let Err(error) = self.push_columns(&unread[..self.plain.bytes], batch) {
            // Line by line finds the first error, and its place.
            (0..lines).try_for_each(|_| self.take_line(batch).map(drop))?;
            return Err(error);
        }
        self.lines.skip(lines, self.plain.bytes);
        batch.end_rows(lines, self.plain.bytes);
        Ok(true)
    }

    fn push_columns(&self, lines: &[u8], batch: &mut Batch) -> Result<()> {
        let text = CheckedText::new(lines)?;
        for ((field, column), position) in self.fields.iter().zip(&mut batch.columns).zip(&self.layout.positions) {
            if self.is_file && dates::may_be_ambiguous(field.sql_type) {
                let mut cells = self.plain.column(*position).flatten();
                cells.try_for_each(|cell| dates::refuse_ambiguous(field.sql_type, &text.as_str()[cell]))?;
            }
            column.parse_all(text, self.plain.column(*position))?;
        }
        Ok(())
    }

    /// `false` at the end of the data.
    fn take_line(&mut self, batch: &mut Batch) -> Result<bool> {
        if !self.advance().map_err(|error| self.locate(error, None))? {
            return Ok(false);
        }
        let line = utf8(self.lines.current()).map_err(|error| {
            self.locate(error.with_hint("If the data is not UTF-8, give an option such as ENCODING 'WIN1252'."), None)
        })?;
        let limit = if self.layout.is_settled() { self.layout.width() + 1 } else { MAX_HEADINGS };
        self.cells.split(line, &self.dialect, limit).map_err(|error| self.locate(error, Some(line)))?;
        // With one column a blank line is a row, and is how NULL is written.
        if self.is_file && self.cells.len() == 1 && self.fields.len() > 1 && line.trim().is_empty() {
            return Ok(true);
        }
        if !self.layout.is_settled() {
            let cells = self.cells.texts(line);
            let role = cells.and_then(|cells| self.layout.classify(line, &cells, &self.fields, &self.dialect));
            if role.map_err(|error| self.locate(error, Some(line)))? == Role::Header {
                return Ok(true);
            }
        }
        self.push_row(line, batch).map(|()| true)
    }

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
        batch.end_rows(1, line.len());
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
