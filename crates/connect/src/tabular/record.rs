//! One row of a file, as the texts of its cells. A record is reused from row to row.

use std::ops::Range;

use tricklehouse_types::{Result, SqlError};

use crate::batch::MAX_BYTES;
use crate::{Field, headings};

/// As many as a spreadsheet has columns.
pub(crate) const MAX_CELLS: usize = 16_384;
const HEAD_ROWS: usize = 64;
const SHOWN_BYTES: usize = 16 << 10;

/// What the format says of a cell, beyond its text.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// Its text is the NULL string, if the format has one.
    Null,
    /// It may spell anything.
    Spelled,
    /// A JSON string, or a sheet's text. It may spell anything too, but its writer could have made it a number.
    String,
    /// With a decimal point, whatever the column's other cells have.
    Number,
    /// A whole number as its format shows it, such as `00501-1234`. Its digits are the number's.
    Code,
    /// A JSON object or array.
    Document,
    /// A formula's failure, such as `#DIV/0!`.
    Failure,
}

#[derive(Default)]
pub(crate) struct Record {
    /// Of its first line in an editor, or of its row in a sheet.
    pub number: u64,
    /// Why it has no cells, or not all of them. The next record can still be read.
    pub fault: Option<SqlError>,
    /// Whether a person would call it an empty row. No row of a stream is.
    pub is_blank: bool,
    line: String,
    texts: String,
    cells: Vec<(Kind, Range<usize>)>,
}

impl Record {
    pub fn begin(&mut self, number: u64) {
        (self.number, self.fault, self.is_blank) = (number, None, false);
        self.line.clear();
        self.texts.clear();
        self.cells.clear();
    }

    /// Keeps the start of the line that it is cut from, for errors and rejects.
    pub fn keep_line(&mut self, line: &[u8]) {
        self.line.push_str(&String::from_utf8_lossy(&line[..line.len().min(SHOWN_BYTES)]));
    }

    #[inline]
    pub fn push(&mut self, kind: Kind, text: &str) {
        self.cells.push((kind, self.texts.len()..self.texts.len() + text.len()));
        self.texts.push_str(text);
    }

    /// Any cells before `position` that it lacks become NULL.
    pub fn set(&mut self, position: usize, kind: Kind, text: &str) {
        self.cells.resize(self.cells.len().max(position + 1), (Kind::Null, 0..0));
        self.push(kind, text);
        self.cells.swap_remove(position);
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn bytes(&self) -> usize {
        self.texts.len() + size_of_val(&self.cells[..])
    }

    /// NULL past its end.
    #[inline]
    pub fn cell(&self, position: usize) -> (Kind, &str) {
        self.cells.get(position).map_or((Kind::Null, ""), |(kind, range)| (*kind, &self.texts[range.clone()]))
    }

    pub fn texts(&self) -> Vec<&str> {
        (0..self.len()).map(|position| self.cell(position).1).collect()
    }

    /// The positions of the cells that have more than blanks.
    pub fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|position| !self.cell(*position).1.trim().is_empty())
    }

    /// How many of `fields` its cells name.
    pub fn names(&self, fields: &[Field]) -> usize {
        let mut named: Vec<_> = headings::named_fields(&self.texts(), fields).into_iter().flatten().collect();
        named.sort_unstable();
        named.dedup();
        named.len()
    }

    /// The row as its file has it, or the start of a long one.
    pub fn shown(&self) -> String {
        let mut shown = if self.line.is_empty() { self.texts().join(", ") } else { self.line.clone() };
        shown.truncate(shown.floor_char_boundary(SHOWN_BYTES));
        shown
    }
}

/// The first records, from which a file's shape is told. A failure ends them, with the number at which it came.
pub(crate) fn head(mut next: impl FnMut(&mut Record) -> Result<bool>) -> (Vec<Record>, Option<(SqlError, u64)>) {
    let (mut records, mut bytes) = (Vec::new(), 0);
    while records.len() < HEAD_ROWS && bytes < MAX_BYTES {
        let mut record = Record::default();
        match next(&mut record) {
            Ok(true) => bytes += record.bytes(),
            Ok(false) => break,
            Err(error) => return (records, Some((error, record.number))),
        }
        records.push(record);
    }
    (records, None)
}
