//! The options of `COPY`, checked once. An option that would not be honoured is an error, never ignored.

mod given;
#[cfg(test)]
mod tests;

use std::path::Path;

use encoding_rs::Encoding;
use tricklehouse_types::{Result, SqlError, SqlState, Zone};

use crate::delimited::Dialect;
use crate::tabular::Style;
use crate::xlsx;
use given::Given;

/// What follows an option's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptionValue {
    /// A string, a word or a number.
    Text(String),
    /// `(a, b)`
    Columns(Vec<String>),
    /// `*`
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    From,
    To,
}

/// A format and its settings.
#[derive(Clone, Debug)]
pub struct CopyOptions {
    pub(crate) format: Format,
    pub(crate) header: Header,
    /// The number of the line or row that has the headings.
    pub(crate) header_row: Option<u64>,
    pub(crate) decimal: Option<Style>,
    pub(crate) date_order: Option<Style>,
    pub(crate) zone: Zone,
    /// Whether a bad row is a [`Reject`](crate::Reject), and not an error.
    pub keeps_rejects: bool,
    /// How many rejects the caller is to allow.
    pub reject_limit: Option<u64>,
}

#[derive(Clone, Debug)]
pub(crate) enum Format {
    Delimited(Dialect),
    Json(Option<&'static Encoding>),
    Xlsx(xlsx::Options),
    Binary,
    Parquet,
    Arrow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Header {
    Unstated,
    Absent,
    Present,
    /// Present, and exactly the names of the columns in their order.
    Match,
}

const GENERAL: [&str; 4] = ["format", "freeze", "on_conflict", "on_error"];
const CSV_ONLY: [&str; 5] = ["quote", "escape", "force_null", "force_not_null", "force_quote"];
const DELIMITED: [&str; 5] = ["delimiter", "null", "header", "header_row", "encoding"];
const SHEET: [&str; 4] = ["sheet", "null", "header", "header_row"];
/// For the formats whose values are spelled.
const SPELLED: [&str; 3] = ["decimal", "date_order", "reject_limit"];
/// PostgreSQL has these and we do not. The last is the caller's.
const UNSUPPORTED: [&str; 4] = ["default", "log_verbosity", "oids", "on_conflict"];

const EXTENSIONS: [&str; 9] = ["csv", "tsv", "jsonl", "ndjson", "json", "xlsx", "xlsm", "parquet", "arrow"];
const UNSUPPORTED_FORMATS: [&str; 5] = ["xls", "xlsb", "ods", "avro", "orc"];
const UNSUPPORTED_COMPRESSIONS: [&str; 4] = ["zip", "zst", "bz2", "xz"];
const FORMAT_HINT: &str = "The formats are text, csv, tsv, jsonl, xlsx, binary, parquet and arrow.";

impl CopyOptions {
    /// Checks `options`, whose names are in lower case. `path` is `None` for STDIN and STDOUT.
    pub fn parse(options: &[(String, Option<OptionValue>)], direction: Direction, path: Option<&Path>) -> Result<Self> {
        Self::with_default(&Given(options), direction, path, "text")
    }

    /// For files that are read without a table. Unless its name or its options say otherwise, a file is CSV.
    pub fn parse_alone(options: &[(String, Option<OptionValue>)], path: &Path) -> Result<Self> {
        let given = Given(options);
        given.refuse(&["freeze", "on_error", "reject_limit"], "needs a table to copy into")?;
        match Self::with_default(&given, Direction::From, Some(path), "csv")? {
            Self { header: Header::Match, .. } => Err(SqlError::unsupported("HEADER match without a table")),
            options => Ok(options),
        }
    }

    fn with_default(given: &Given<'_>, direction: Direction, path: Option<&Path>, default: &str) -> Result<Self> {
        let known = [&GENERAL[..], &CSV_ONLY, &DELIMITED, &SHEET, &SPELLED].concat();
        given.refuse(&UNSUPPORTED, "is not supported here")?;
        given.check_names(&known)?;
        // FREEZE asks for rows that need no vacuum, and no row here does.
        given.boolean("freeze")?;
        if direction == Direction::To {
            given.refuse(SPELLED.iter().chain(&["header_row", "on_error"]), "is available only for COPY FROM")?;
        }
        let implied = path.map(implied_format).transpose()?.flatten();
        let name = match (given.text("format")?.or(implied), path) {
            (None, Some(path)) if direction == Direction::From && is_pattern(path) && default == "text" => {
                let error = invalid(format!("the pattern \"{}\" does not tell the format", path.display()));
                return Err(error.with_hint("End it with an extension, or give the option FORMAT."));
            }
            (name, _) => name.unwrap_or(default).to_lowercase(),
        };
        let (mut format, own) = format(given, &name, direction)?;
        if let Format::Delimited(dialect) = &mut format {
            dialect.is_presumed = name == "text" && given.get("format").is_none();
        }
        let is_own = |name: &&&str| GENERAL.contains(name) || own.contains(name);
        given.refuse(known.iter().filter(|name| !is_own(name)), &format!("does not apply to the format {name}"))?;
        match (&format, path) {
            (Format::Parquet | Format::Xlsx(_), None) => {
                let error = SqlError::unsupported(format!("the format {name} through STDIN or STDOUT"));
                return Err(error.with_hint("Name a file on the server."));
            }
            (Format::Parquet | Format::Xlsx(_), Some(path)) if is_gzip(path) => {
                return Err(SqlError::unsupported(format!("the format {name} inside gzip")));
            }
            (_, None) => given.refuse(&["header_row", "decimal", "date_order"], "is available only for a file")?,
            _ => {}
        }
        let (header_row, reject_limit) = (given.positive("header_row")?, given.positive("reject_limit")?);
        let header = match (given.header(direction)?, header_row) {
            (Header::Absent, Some(_)) => return Err(invalid("HEADER_ROW contradicts HEADER false")),
            (Header::Unstated, Some(_)) => Header::Present,
            (header, _) => header,
        };
        let keeps_rejects = keeps_rejects(given)?;
        if keeps_rejects && !own.contains(&"reject_limit") {
            return Err(SqlError::unsupported(format!("ON_ERROR reject in the format {name}")));
        }
        if reject_limit.is_some() && !keeps_rejects {
            return Err(invalid("COPY REJECT_LIMIT requires ON_ERROR to be set to REJECT"));
        }
        let decimal = given.choice("decimal", &[(".", Style::Point), (",", Style::Comma)])?;
        let orders = [("DMY", Style::DayFirst), ("MDY", Style::MonthFirst), ("YMD", Style::YearFirst)];
        let date_order = given.choice("date_order", &orders)?;
        Ok(Self { format, header, header_row, decimal, date_order, zone: Zone::UTC, keeps_rejects, reject_limit })
    }

    /// The zone in which a `timestamptz` is spelled. It is UTC otherwise.
    pub fn in_zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// Whether a file's row of NULLs looks like an empty row, which readers skip.
    pub fn writes_null_as_nothing(&self) -> bool {
        match &self.format {
            Format::Delimited(dialect) => dialect.null.is_empty(),
            Format::Xlsx(options) => options.null.is_none(),
            _ => false,
        }
    }

    /// Whether it is lines of text, so that a few bytes hold only a few rows.
    pub fn is_text(&self) -> bool {
        matches!(self.format, Format::Delimited(_) | Format::Json(_))
    }

    /// Whether the protocol calls its data binary.
    pub fn is_binary(&self) -> bool {
        matches!(self.format, Format::Binary)
    }
}

/// The format, and the options that it takes besides the general ones.
fn format(given: &Given<'_>, name: &str, direction: Direction) -> Result<(Format, Vec<&'static str>)> {
    let delimited = |delimiter, is_csv| {
        Ok((
            Format::Delimited(given.dialect(direction, delimiter, is_csv)?),
            [&DELIMITED[..], &CSV_ONLY, &SPELLED].concat(),
        ))
    };
    match name {
        "text" => delimited(b'\t', false),
        "csv" => delimited(b',', true),
        "tsv" => delimited(b'\t', true),
        "jsonl" | "ndjson" | "json" => {
            Ok((Format::Json(given.encoding(direction)?), [&SPELLED[..], &["encoding"]].concat()))
        }
        "xlsm" if direction == Direction::To => Err(SqlError::unsupported("COPY TO a workbook with macros")),
        "xlsx" | "xlsm" => {
            let (sheet, null) = (given.text("sheet")?.map(Into::into), given.text("null")?.map(Into::into));
            Ok((Format::Xlsx(xlsx::Options { sheet, null }), [&SHEET[..], &SPELLED].concat()))
        }
        "binary" => match ["delimiter", "null"].into_iter().find(|name| given.get(name).is_some()) {
            Some(name) => {
                Err(SqlState::SYNTAX_ERROR.error(format!("cannot specify {} in BINARY mode", name.to_uppercase())))
            }
            None => Ok((Format::Binary, Vec::new())),
        },
        "parquet" => Ok((Format::Parquet, Vec::new())),
        "arrow" if direction == Direction::To => Err(SqlError::unsupported("COPY TO in Arrow's format")),
        "arrow" => Ok((Format::Arrow, Vec::new())),
        _ if UNSUPPORTED_FORMATS.contains(&name) => {
            Err(SqlError::unsupported(format!("COPY format \"{name}\"")).with_hint(FORMAT_HINT))
        }
        _ => Err(invalid(format!("COPY format \"{name}\" not recognized")).with_hint(FORMAT_HINT)),
    }
}

fn keeps_rejects(given: &Given<'_>) -> Result<bool> {
    if given.text("on_error")?.is_some_and(|word| word.eq_ignore_ascii_case("ignore")) {
        let hint = "ON_ERROR reject goes on too, and keeps the bad rows in system.rejects.";
        return Err(SqlError::unsupported("ON_ERROR ignore").with_hint(hint));
    }
    Ok(given.choice("on_error", &[("stop", false), ("reject", true)])?.unwrap_or(false))
}

fn invalid(message: impl Into<String>) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(message)
}

fn has_extension(path: &Path, known: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known))
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    has_extension(path, "gz")
}

pub(crate) fn is_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[']) && !path.exists()
}

fn implied_format(path: &Path) -> Result<Option<&'static str>> {
    if path.to_string_lossy().contains("://") {
        return Err(SqlError::unsupported("COPY with a URL").with_hint("Name a file on the server."));
    }
    if let Some(compression) = UNSUPPORTED_COMPRESSIONS.into_iter().find(|known| has_extension(path, known)) {
        let error = SqlError::unsupported(format!("COPY with a compressed file (.{compression})"));
        return Err(error.with_hint("Use gzip."));
    }
    let inner = if is_gzip(path) { path.with_extension("") } else { path.into() };
    Ok(EXTENSIONS.into_iter().chain(UNSUPPORTED_FORMATS).find(|known| has_extension(&inner, known)))
}
