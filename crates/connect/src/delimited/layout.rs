//! Decides from the first lines which of them is a header, and which cell belongs to which column.
//!
//! All that is inferred about a file is inferred here; a stream is taken at its options' word. Where a
//! file seems to contradict its options, this names the option to give and does not change it.

use tricklehouse_types::Result;

use super::{Dialect, Header, malformed};
use crate::{Field, headings};

/// How many lines are watched for a header that comes after a title.
const WATCHED_LINES: usize = 16;
const USUAL_DELIMITERS: [(char, &str, &str); 4] =
    [(',', "commas", "','"), (';', "semicolons", "';'"), ('\t', "tabs", "E'\\t'"), ('|', "vertical bars", "'|'")];

#[derive(PartialEq)]
pub(super) enum Role {
    Header,
    Data,
}

pub(super) struct Layout {
    /// For each field, the position of its cell.
    pub positions: Vec<usize>,
    /// The positions under an empty heading, as spreadsheets leave them. Their cells must be empty too.
    pub spare: Vec<usize>,
    is_file: bool,
    lines_seen: usize,
    is_settled: bool,
}

impl Layout {
    pub fn new(fields: &[Field], is_file: bool) -> Self {
        Self { positions: (0..fields.len()).collect(), spare: Vec::new(), is_file, lines_seen: 0, is_settled: false }
    }

    /// The cells of a whole row.
    pub fn width(&self) -> usize {
        self.positions.len() + self.spare.len()
    }

    /// Whether every further line is data, and need not be shown to [`Layout::classify`].
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub fn classify(&mut self, line: &str, cells: &[&str], fields: &[Field], dialect: &Dialect) -> Result<Role> {
        self.lines_seen += 1;
        let is_first = self.lines_seen == 1;
        if is_first && self.is_file && cells.len() < fields.len() {
            refuse_other_delimiter(line, fields, dialect)?;
        }
        let named = headings::named_fields(cells, fields);
        let named_count = (0..fields.len()).filter(|field| named.contains(&Some(*field))).count();
        let names_all = named_count == fields.len();
        let out_of_place =
            named.iter().enumerate().any(|(position, field)| field.is_some_and(|field| field != position));
        let may_guess = self.is_file && dialect.quoting.is_some();

        self.is_settled = !may_guess || dialect.header == Header::Absent || self.lines_seen == WATCHED_LINES;
        match dialect.header {
            _ if !is_first && names_all && fields.len() > 1 => {
                Err(malformed("the column names are not on the first line").with_hint("Remove the lines above them."))
            }
            _ if !is_first => Ok(Role::Data),
            Header::Match => self.expect_exactly(cells, fields),
            Header::Present if self.is_file && (names_all || out_of_place) => self.arrange_by_name(cells, fields),
            Header::Present => Ok(Role::Header),
            Header::Unstated if may_guess && names_all => self.arrange_by_name(cells, fields),
            Header::Unstated if may_guess && named_count > 0 && 2 * named_count >= cells.len() => {
                Err(malformed("the first line names some of the columns, so it could be a header or data")
                    .with_hint("Give the option HEADER true or HEADER false."))
            }
            Header::Unstated | Header::Absent => Ok(Role::Data),
        }
    }

    fn arrange_by_name(&mut self, cells: &[&str], fields: &[Field]) -> Result<Role> {
        self.positions = headings::positions(cells, fields, |heading| heading.trim().is_empty())?;
        self.spare = (0..cells.len()).filter(|position| !self.positions.contains(position)).collect();
        self.is_settled = true;
        Ok(Role::Header)
    }

    fn expect_exactly(&mut self, cells: &[&str], fields: &[Field]) -> Result<Role> {
        self.is_settled = true;
        if cells.len() != fields.len() {
            let (got, expected) = (cells.len(), fields.len());
            return Err(malformed(format!("wrong number of fields in header line: got {got}, expected {expected}")));
        }
        match (1..).zip(cells.iter().zip(fields)).find(|(_, (cell, field))| **cell != field.name) {
            Some((number, (cell, Field { name, .. }))) => Err(malformed(format!(
                "column name mismatch in header line field {number}: got \"{cell}\", expected \"{name}\""
            ))),
            None => Ok(Role::Header),
        }
    }
}

fn refuse_other_delimiter(line: &str, fields: &[Field], dialect: &Dialect) -> Result<()> {
    let fits =
        |delimiter: char| line.matches(delimiter).count() + 1 >= fields.len() || line == format!("sep={delimiter}");
    let others = USUAL_DELIMITERS.into_iter().filter(|(delimiter, ..)| *delimiter != char::from(dialect.delimiter));
    match others
        .filter(|(delimiter, ..)| fits(*delimiter))
        .max_by_key(|(delimiter, ..)| line.matches(*delimiter).count())
    {
        Some((_, name, literal)) => {
            let format = if dialect.quoting.is_none() { "FORMAT csv, " } else { "" };
            Err(malformed(format!(
                "the file seems to be separated by {name}, not by {:?}",
                char::from(dialect.delimiter)
            ))
            .with_hint(format!("Copy it WITH ({format}DELIMITER {literal}).")))
        }
        None => Ok(()),
    }
}
