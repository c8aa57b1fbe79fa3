//! Decides from a file's first rows which of them has the headings, and which cell belongs to which column.
//!
//! - Rows are passed over as a title only if they are above headings, and do not look like data.
//! - Where a file seems to contradict its options, this names the option to give and does not change it.

use std::collections::HashSet;

use tricklehouse_types::{Result, SqlError, SqlType};

use super::Record;
use super::titles::has_figures;
use crate::batch::malformed;
use crate::delimited::Dialect;
use crate::options::{CopyOptions, Header};
use crate::{Field, headings};

/// The name of a single column may well be one of its values, so it is looked for in only so many rows.
const LONE_HEADING_ROWS: usize = 4;

/// The columns that a file is read for.
#[derive(Clone, Copy)]
pub(crate) enum Columns<'a> {
    /// A table's, which the file may or may not name.
    Given(&'a [Field]),
    /// Whichever it has.
    Unknown,
    /// Those that it was found to have.
    Found(&'a [Field]),
}

impl<'a> Columns<'a> {
    pub fn fields(self) -> Option<&'a [Field]> {
        match self {
            Self::Given(fields) | Self::Found(fields) => Some(fields),
            Self::Unknown => None,
        }
    }
}

pub(super) struct Layout {
    /// For each field, the position of its cell.
    pub positions: Vec<usize>,
    /// The positions under an empty heading, as spreadsheets leave them. Their cells must be empty too.
    pub spare: Vec<usize>,
    /// The cells of a whole row.
    pub width: usize,
    /// For unknown columns: each one's name, and whether the file gave it.
    pub names: Vec<(String, bool)>,
}

/// With the index of the row that it is about.
pub(super) type Refusal = (SqlError, usize);

impl Layout {
    pub fn in_order(width: usize) -> Self {
        Self::of((0..width).collect(), width)
    }

    fn of(positions: Vec<usize>, width: usize) -> Self {
        let taken: HashSet<_> = positions.iter().copied().collect();
        Self { spare: (0..width).filter(|at| !taken.contains(at)).collect(), positions, width, names: Vec::new() }
    }

    /// The layout of the file that begins with `rows`, and the index of its first row of data. A sheet has no
    /// `dialect`.
    pub fn find(
        rows: &[Record],
        columns: Columns<'_>,
        options: &CopyOptions,
        dialect: Option<&Dialect>,
    ) -> Result<(Self, usize), Refusal> {
        let Some(first) = rows.iter().position(|row| !row.is_blank) else {
            return Ok((Self::in_order(columns.fields().map_or(0, <[_]>::len)), 0));
        };
        let is_text_format = dialect.is_some_and(|dialect| dialect.quoting.is_none());
        let (is_presumed, is_sparse) = (dialect.is_some_and(|dialect| dialect.is_presumed), dialect.is_none());
        let may_have_title = !is_text_format && options.header_row.is_none();
        let head = Head { rows, first, header: options.header, is_text_format, is_presumed, may_have_title, is_sparse };
        let at = match columns {
            Columns::Given(fields) => head.headings_of(fields)?,
            _ => head.any_headings()?,
        };
        let (headings, data) = (at.map(|at| &rows[at]), at.map_or(0, |at| at + 1));
        let layout = match (columns, headings.and_then(|row| row.fault.clone())) {
            (_, Some(fault)) => Err(fault),
            (Columns::Given(fields), None) => head.arrange(headings, &rows[data..], fields),
            (_, None) => head.name(headings, &rows[data..], columns.fields()),
        };
        layout.map(|layout| (layout, data)).map_err(|error| (error, at.unwrap_or(first)))
    }
}

pub(super) struct Head<'a> {
    pub rows: &'a [Record],
    /// The first that is not blank.
    pub first: usize,
    header: Header,
    is_text_format: bool,
    is_presumed: bool,
    may_have_title: bool,
    pub is_sparse: bool,
}

impl Head<'_> {
    /// The row that has the headings of a table's columns.
    fn headings_of(&self, fields: &[Field]) -> Result<Option<usize>, Refusal> {
        match self.header {
            Header::Absent => return Ok(None),
            Header::Unstated if self.is_text_format => {
                return Ok(
                    Some(self.first).filter(|at| self.is_presumed && self.rows[*at].names(fields) == fields.len())
                );
            }
            Header::Match => return Ok(Some(self.first)),
            Header::Present if !self.may_have_title => return Ok(Some(self.first)),
            _ => {}
        }
        let end = if fields.len() > 1 { self.rows.len() } else { self.rows.len().min(self.first + LONE_HEADING_ROWS) };
        if let Some(at) = (self.first..end).find(|at| self.rows[*at].names(fields) == fields.len()) {
            let is_all_text = fields.iter().all(|field| field.sql_type.widens_to(SqlType::Text));
            let is_caption = |above| !has_figures(&self.rows[above]) && (!is_all_text || self.is_apart(above, at));
            if (self.first..at).all(|above| self.is_title(above, at, fields.len()) || is_caption(above)) {
                return Ok(Some(at));
            }
            let number = self.rows[at].number;
            let hint = format!(
                "To leave those rows out, give the option HEADER_ROW {number}. If all are data, give HEADER false."
            );
            return Err((malformed("the column names come after rows that look like data").with_hint(hint), at));
        }
        let at = Some(self.under_title()).filter(|at| self.rows[*at].names(fields) > 0).unwrap_or(self.first);
        let (named, filled) = (self.rows[at].names(fields), self.rows[at].filled().count());
        if self.header == Header::Present || (named > 1 && named == filled) {
            return Ok(Some(at));
        }
        if named > 0 && 2 * named >= filled {
            let error = malformed("this row names some of the columns, so it could be a header or data");
            return Err((error.with_hint("Give the option HEADER true or HEADER false."), at));
        }
        Ok(None)
    }

    /// The row that has the headings, when no names are expected.
    fn any_headings(&self) -> Result<Option<usize>, Refusal> {
        let may_have_title = self.may_have_title && self.header != Header::Absent;
        let at = if may_have_title { self.under_wide_title(self.under_title())? } else { self.first };
        Ok(match self.header {
            Header::Present | Header::Match => Some(at),
            Header::Unstated if !self.is_text_format && !has_figures(&self.rows[at]) => Some(at),
            Header::Unstated | Header::Absent => None,
        })
    }

    /// Matches by name if the headings call for it, and otherwise by position.
    fn arrange(&self, headings: Option<&Record>, data: &[Record], fields: &[Field]) -> Result<Layout> {
        let Some(row) = headings else { return Ok(self.by_position(data, fields.len())) };
        if self.header == Header::Match {
            return expect_exactly(row, fields).map(|()| Layout::in_order(fields.len()));
        }
        let named = headings::named_fields(&row.texts(), fields);
        let is_out_of_place = named.iter().enumerate().any(|(at, field)| field.is_some_and(|field| field != at));
        if !is_out_of_place && row.filled().any(|at| named[at].is_none()) && row.names(fields) < fields.len() {
            return Ok(self.by_position(data, fields.len()));
        }
        let positions = headings::positions(&row.texts(), fields, |heading| heading.trim().is_empty())?;
        Ok(Layout::of(positions, self.width(data, row.len())))
    }

    /// A sheet's table may stand to the right of empty columns.
    fn by_position(&self, data: &[Record], count: usize) -> Layout {
        let left = data.iter().filter_map(|row| row.filled().next()).min().filter(|_| self.is_sparse);
        let right = data.iter().filter_map(|row| row.filled().last()).max();
        let left = left.zip(right).map_or(0, |(left, right)| left.min((right + 1).saturating_sub(count)));
        Layout::of((left..left + count).collect(), self.width(data, left + count))
    }

    /// `least`, or more if every row ends in the same empty cells, as when each has a last separator.
    fn width(&self, data: &[Record], least: usize) -> usize {
        let mut rows = data.iter().filter(|row| !row.is_blank).peekable();
        let width = rows.peek().map_or(least, |row| row.len().max(least));
        let is_alike = rows.all(|row| row.len() == width && row.filled().all(|at| at < least));
        if is_alike && !self.is_text_format { width } else { least }
    }

    /// Gives each position a name, and finds `fields` among those.
    fn name(&self, headings: Option<&Record>, data: &[Record], fields: Option<&[Field]>) -> Result<Layout> {
        let own = headings.unwrap_or(&self.rows[self.first]).len();
        let width = match self.is_sparse {
            true => data.iter().map(Record::len).fold(own, usize::max),
            false => self.width(data, own),
        };
        let heading = |at: usize| headings.map_or("", |row| row.cell(at).1.trim());
        let names = headings::column_names((0..width).map(heading));
        let Some(fields) = fields else {
            let names = names.into_iter().enumerate().map(|(at, name)| (name, !heading(at).is_empty())).collect();
            return Ok(Layout { names, ..Layout::in_order(width) });
        };
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        // One that is left over was found to be empty, and `Table::check` holds it to that.
        Ok(Layout::of(headings::positions(&names, fields, |_| true)?, width))
    }
}

pub(super) fn expect_exactly(row: &Record, fields: &[Field]) -> Result<()> {
    if row.len() != fields.len() {
        let (got, expected) = (row.len(), fields.len());
        return Err(malformed(format!("wrong number of fields in header line: got {got}, expected {expected}")));
    }
    match (1..).zip(row.texts().into_iter().zip(fields)).find(|(_, (cell, field))| *cell != field.name) {
        Some((number, (cell, Field { name, .. }))) => Err(malformed(format!(
            "column name mismatch in header line field {number}: got \"{cell}\", expected \"{name}\""
        ))),
        None => Ok(()),
    }
}
