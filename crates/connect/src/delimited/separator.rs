//! Finds what separates a file's cells, by splitting its first lines with each usual separator.
//!
//! - A separator that the options state is never changed. If the file plainly has another, the error names it.
//! - In a tie, the format's own separator wins.

use std::io::{Cursor, Read};

use tricklehouse_types::Result;

use super::{Dialect, Opening, Reader, malformed, presumed};
use crate::Field;
use crate::file::io_failure;
use crate::options::Header;
use crate::tabular::{MAX_CELLS, Record, head};

const SAMPLE_BYTES: usize = 64 << 10;
/// A `\N` that settles the format may come late.
const PRESUMED_SAMPLE_BYTES: usize = 1 << 20;
const USUAL: [(u8, &str, &str); 4] =
    [(b',', "commas", "','"), (b';', "semicolons", "';'"), (b'\t', "tabs", "E'\\t'"), (b'|', "vertical bars", "'|'")];

pub(super) fn is_usual(byte: u8) -> bool {
    USUAL.iter().any(|(usual, ..)| *usual == byte)
}

/// Opens the UTF-8 of a file. `fields` are the columns that it should have, if those are known, and `has_mark` says
/// that it began with a byte order mark.
pub(crate) fn open_file(
    mut input: Box<dyn Read + Send>,
    dialect: &Dialect,
    fields: Option<&[Field]>,
    header: Header,
    has_mark: bool,
) -> Result<Reader> {
    let mut start = Vec::new();
    let most = if dialect.is_presumed { PRESUMED_SAMPLE_BYTES } else { SAMPLE_BYTES };
    let read = (&mut input).take(most as u64).read_to_end(&mut start);
    read.map_err(|error| io_failure("read the data of COPY", error))?;
    let dialect = &match fields {
        Some(fields) if dialect.is_presumed => presumed::settle(&start, dialect, fields, header, has_mark)?,
        _ => dialect.clone(),
    };
    // Excel's way to state it.
    let stated = match start[..] {
        [b's', b'e', b'p', b'=', byte, b'\r' | b'\n', ..] if dialect.quoting.is_some() && byte.is_ascii() => Some(byte),
        _ => None,
    };
    let dialect = match stated {
        Some(delimiter) if !dialect.is_delimiter_stated => Dialect { delimiter, ..dialect.clone() },
        _ => choose(&start, dialect, fields)?,
    };
    dialect.check()?;
    let opening = Opening::After(dialect.delimiter);
    let mut reader = Reader::new(Box::new(Cursor::new(start).chain(input)), dialect, opening);
    if stated.is_some() {
        reader.next(&mut Record::default(), 0)?;
    }
    Ok(reader)
}

/// The separator, and the number of the line, at which the first full row names all `fields`.
pub(super) fn headings(start: &[u8], dialect: &Dialect, fields: &[Field]) -> Option<(u8, u64)> {
    let trial = Trial::new(start, choose(start, dialect, Some(fields)).ok()?);
    let row = trial.rows.iter().find(|row| row.filled().count() >= fields.len())?;
    (row.names(fields) == fields.len()).then_some((trial.dialect.delimiter, row.number))
}

fn choose(start: &[u8], dialect: &Dialect, fields: Option<&[Field]>) -> Result<Dialect> {
    let start = &start[..start.len().min(SAMPLE_BYTES)];
    let own = Trial::new(start, dialect.clone());
    let others =
        USUAL.into_iter().filter(|(delimiter, ..)| *delimiter != dialect.delimiter && start.contains(delimiter));
    let others = others.map(|usual| (Trial::new(start, Dialect { delimiter: usual.0, ..dialect.clone() }), usual));
    let others = others.filter(|(trial, _)| trial.is_table() && fields.is_none_or(|fields| fields.len() > 1));
    let best = others.max_by_key(|(trial, _)| (trial.merit(fields), trial.width));
    match best.filter(|(trial, _)| trial.merit(fields) > own.merit(fields)) {
        Some((trial, _)) if !dialect.is_delimiter_stated && dialect.quoting.is_some() => Ok(trial.into_dialect()),
        Some((_, (_, name, literal))) if fields.is_some_and(|fields| own.width < fields.len()) => {
            let format = if dialect.quoting.is_none() { "FORMAT csv, " } else { "" };
            let message =
                format!("the file seems to be separated by {name}, not by {:?}", char::from(dialect.delimiter));
            Err(malformed(message).with_hint(format!("Copy it WITH ({format}DELIMITER {literal}).")))
        }
        _ => Ok(own.into_dialect()),
    }
}

/// The first lines, as one separator splits them.
struct Trial {
    dialect: Dialect,
    rows: Vec<Record>,
    /// The commonest number of cells above one, or else one.
    width: usize,
    /// Whether it is the comma, and every comma could be a number's.
    is_within_numbers: bool,
}

impl Trial {
    fn new(start: &[u8], dialect: Dialect) -> Self {
        let is_in_number = |three: &[u8]| three[1] != b',' || (three[0].is_ascii_digit() && three[2].is_ascii_digit());
        let is_within_numbers = dialect.delimiter == b',' && start.windows(3).all(is_in_number);
        let opening = Opening::AfterAny(dialect.delimiter);
        let mut reader = Reader::new(Box::new(Cursor::new(start.to_vec())), dialect.clone(), opening);
        let (rows, _) = head(|record| reader.next(record, MAX_CELLS));
        let widths = || rows.iter().filter(|row| !row.is_blank).map(Record::len).filter(|width| *width > 1);
        let width = widths().max_by_key(|width| (widths().filter(|other| other == width).count(), *width));
        Self { width: width.unwrap_or(1), dialect, rows, is_within_numbers }
    }

    fn full_rows(&self) -> impl Iterator<Item = &Record> {
        self.rows.iter().filter(|row| self.is_full(row))
    }

    fn is_full(&self, row: &Record) -> bool {
        self.width > 1 && row.len() == self.width && !row.is_blank
    }

    /// The most full rows between lines that only another separator would split. So a comma in a title does not add
    /// to the decimal commas under the headings.
    fn longest_run(&self) -> usize {
        let runs = self.rows.split(|row| row.len() == 1 && row.cell(0).1.bytes().any(is_usual));
        runs.map(|run| run.iter().filter(|row| self.is_full(row)).count()).max().unwrap_or(0)
    }

    /// Whether most lines, after any title, have the same cells. One word right above them heads a single column.
    fn is_table(&self) -> bool {
        let Some(first) = self.rows.iter().position(|row| self.width > 1 && row.len() == self.width) else {
            return false;
        };
        let (above, rest) = self.rows.split_at(first);
        let rows = if above.last().is_some_and(|row| row.is_blank) { rest } else { &self.rows };
        let is_one_column = matches!(above, [row] if !row.is_blank && !row.cell(0).1.contains(' '));
        !is_one_column && 2 * self.full_rows().count() > rows.iter().filter(|row| !row.is_blank).count()
    }

    fn merit(&self, fields: Option<&[Field]>) -> (bool, bool, bool, usize) {
        let names_all = |fields: &[Field]| self.rows.iter().any(|row| row.names(fields) == fields.len());
        let has_own_marks = self.width > 1 && !self.is_within_numbers;
        let fits = fields.is_some_and(|fields| self.width == fields.len() || self.has_last_separator(fields.len()));
        (fields.is_some_and(names_all), fits, has_own_marks, self.longest_run())
    }

    fn has_last_separator(&self, cells: usize) -> bool {
        self.width == cells + 1 && self.full_rows().all(|row| row.cell(cells).1.is_empty())
    }

    fn into_dialect(self) -> Dialect {
        let is_padded = |row: &&Record| row.texts().iter().skip(1).all(|text| text.starts_with(' '));
        // Not every row need be: a quoted cell often follows its separator at once.
        let is_padded = self.dialect.quoting.is_some()
            && self.full_rows().next().is_some_and(|row| is_padded(&row))
            && 2 * self.full_rows().filter(is_padded).count() >= self.full_rows().count();
        Dialect { is_padded, ..self.dialect }
    }
}
