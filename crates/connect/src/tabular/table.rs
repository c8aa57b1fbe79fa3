//! A format's records without their titles, headings and empty rows, and with the place of every error.

use std::collections::VecDeque;

use tricklehouse_types::{Result, SqlError};

use super::layout::{Columns, Layout};
use super::{MAX_CELLS, Record, head};
use crate::batch::{Origin, malformed};
use crate::options::{CopyOptions, Header};
use crate::{delimited, json, xlsx};

pub(crate) enum Source {
    Delimited(Box<delimited::Reader>),
    Json(Box<json::Reader>),
    Sheet(xlsx::Reader),
}

impl Source {
    /// Reads at most `cells` of the next record; `false` at the end. Nothing can be read after an error.
    fn next(&mut self, record: &mut Record, cells: usize) -> Result<bool> {
        match self {
            Self::Delimited(reader) => reader.next(record, cells),
            Self::Json(reader) => reader.next(record),
            Self::Sheet(reader) => reader.next(record),
        }
    }
}

pub(crate) struct Table {
    pub(super) source: Source,
    pub(super) origin: Origin,
    pub(super) layout: Layout,
    /// The rows that were read to find the layout, and then any failure that ended them.
    waiting: VecDeque<Result<Record>>,
}

impl Table {
    pub fn open(source: Source, origin: Origin, columns: Columns<'_>, options: &CopyOptions) -> Result<Self> {
        let layout = Layout::in_order(columns.fields().map_or(0, <[_]>::len));
        let mut table = Self { source, origin, layout, waiting: VecDeque::new() };
        match (&table.source, &table.origin.path) {
            (Source::Json(_), _) => {}
            (_, Some(_)) => table.find_layout(columns, options)?,
            (_, None) => table.skip_header(columns, options.header)?,
        }
        Ok(table)
    }

    fn skip_header(&mut self, columns: Columns<'_>, header: Header) -> Result<()> {
        let mut first = Record::default();
        if matches!(header, Header::Present | Header::Match) && self.read(&mut first, MAX_CELLS)? {
            let checked = match (first.fault.take(), columns.fields()) {
                (Some(fault), _) => Err(fault),
                (None, Some(fields)) if header == Header::Match => super::layout::expect_exactly(&first, fields),
                _ => Ok(()),
            };
            checked.map_err(|error| self.locate_row(error, &first))?;
        }
        Ok(())
    }

    fn find_layout(&mut self, columns: Columns<'_>, options: &CopyOptions) -> Result<()> {
        let first = options.header_row.unwrap_or(0);
        let (rows, failure) = head(|record| {
            while self.source.next(record, MAX_CELLS)? {
                if record.number >= first {
                    return Ok(true);
                }
            }
            Ok(false)
        });
        let failure = failure.map(|(error, number)| self.origin.locate(error, &self.place(number), None));
        if let (Some(failure), []) = (&failure, &rows[..]) {
            return Err(failure.clone());
        }
        if first > 0 && !rows.first().is_some_and(|row| row.number == first && !row.is_blank) {
            let error = malformed(format!("HEADER_ROW is {first}, and no headings are there"));
            return Err(self.origin.locate(error, &self.place(first), None));
        }
        let dialect = if let Source::Delimited(reader) = &self.source { Some(reader.dialect()) } else { None };
        let found = Layout::find(&rows, columns, options, dialect);
        let data;
        (self.layout, data) = found.map_err(|(error, at)| self.locate_row(error, &rows[at]))?;
        self.waiting = rows.into_iter().skip(data).map(Ok).chain(failure.map(Err)).collect();
        Ok(())
    }

    /// The next row of data; `false` at the end.
    pub(super) fn next(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            if let Some(waiting) = self.waiting.pop_front() {
                *record = waiting?;
            } else if !self.read(record, self.layout.width + 1)? {
                return Ok(false);
            }
            // With one column a blank line is a row, and is how NULL is written.
            if !record.is_blank || self.layout.width == 1 {
                return Ok(true);
            }
        }
    }

    fn read(&mut self, record: &mut Record, cells: usize) -> Result<bool> {
        self.source.next(record, cells).map_err(|error| self.origin.locate(error, &self.place(record.number), None))
    }

    pub(super) fn has_waiting_rows(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether a row leaves out the empty cells at its end.
    pub(super) fn is_sparse(&self) -> bool {
        !matches!(self.source, Source::Delimited(_))
    }

    /// Whether `1.234` is likely to be thousands: semicolons are what spreadsheets save where commas are decimal.
    pub(super) fn has_semicolons(&self) -> bool {
        matches!(&self.source, Source::Delimited(reader) if reader.dialect().delimiter == b';')
    }

    /// Fails if the row could not be cut into cells, or has something that no column would take.
    pub(super) fn check(&self, record: &Record) -> Result<()> {
        let is_filled = |position: usize| !record.cell(position).1.trim().is_empty();
        let is_too_long = match self.source {
            Source::Delimited(_) => record.len() > self.layout.width,
            Source::Json(_) => false,
            Source::Sheet(_) => (self.layout.width..record.len()).any(is_filled),
        };
        match &record.fault {
            Some(fault) => Err(fault.clone()),
            None if is_too_long || self.layout.spare.iter().copied().any(is_filled) => {
                Err(malformed("extra data after last expected column"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn place(&self, number: u64) -> String {
        match &self.source {
            Source::Sheet(reader) => format!("sheet \"{}\", row {number}", reader.sheet),
            _ => format!("line {number}"),
        }
    }

    #[cold]
    pub(super) fn locate_row(&self, error: SqlError, record: &Record) -> SqlError {
        self.origin.locate(error, &self.place(record.number), Some(&record.shown()))
    }

    #[cold]
    pub(super) fn locate_cell(&self, error: SqlError, number: u64, column: &str, text: &str) -> SqlError {
        self.origin.locate(error, &format!("{}, column {column}", self.place(number)), Some(text))
    }
}
