//! The options of `COPY`, checked once. An option that would not be honoured is an error, never ignored.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use crate::delimited::{Columns, Dialect, Header, Quoting};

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
pub struct CopyOptions(pub(crate) Format);

#[derive(Clone, Debug)]
pub(crate) enum Format {
    Delimited(Dialect),
    Binary,
    Parquet,
    Arrow,
}

const GENERAL: [&str; 3] = ["format", "freeze", "on_conflict"];
const DELIMITED: [&str; 4] = ["delimiter", "null", "header", "encoding"];
const CSV_ONLY: [&str; 5] = ["quote", "escape", "force_null", "force_not_null", "force_quote"];
/// PostgreSQL has these and we do not.
const UNSUPPORTED: [&str; 5] = ["default", "on_error", "reject_limit", "log_verbosity", "oids"];

const UNSUPPORTED_FORMATS: [&str; 8] = ["xlsx", "xls", "ods", "json", "jsonl", "ndjson", "avro", "orc"];
const COMPRESSIONS: [&str; 5] = ["gz", "zip", "zst", "bz2", "xz"];

impl CopyOptions {
    /// Checks `options`, whose names are in lower case. `path` is `None` for STDIN and STDOUT.
    pub fn parse(options: &[(String, Option<OptionValue>)], direction: Direction, path: Option<&Path>) -> Result<Self> {
        let given = Given(options);
        given.check_names()?;
        // FREEZE asks for rows that need no vacuum, and no row here does.
        given.boolean("freeze")?;
        let implied = path.map(|path| implied_format(path, direction)).transpose()?.unwrap_or("text");
        let format = match given.text("format")?.map(str::to_lowercase).as_deref().unwrap_or(implied) {
            "text" => Format::Delimited(given.dialect(direction, b'\t', false)?),
            "csv" => Format::Delimited(given.dialect(direction, b',', true)?),
            "tsv" => Format::Delimited(given.dialect(direction, b'\t', true)?),
            "binary" => {
                if let Some(name) = ["delimiter", "null"].into_iter().find(|name| given.get(name).is_some()) {
                    let message = format!("cannot specify {} in BINARY mode", name.to_uppercase());
                    return Err(SqlState::SYNTAX_ERROR.error(message));
                }
                given.refuse(DELIMITED.iter().chain(&CSV_ONLY), "does not apply to the binary format")?;
                Format::Binary
            }
            "parquet" if path.is_none() => return Err(parquet_needs_a_file()),
            "parquet" => {
                given.refuse(DELIMITED.iter().chain(&CSV_ONLY), "does not apply to Parquet")?;
                Format::Parquet
            }
            "arrow" if direction == Direction::To => return Err(SqlError::unsupported("COPY TO in Arrow's format")),
            "arrow" => {
                given.refuse(DELIMITED.iter().chain(&CSV_ONLY), "does not apply to Arrow")?;
                Format::Arrow
            }
            format if UNSUPPORTED_FORMATS.contains(&format) => {
                return Err(SqlError::unsupported(format!("COPY format \"{format}\"")).with_hint(FORMAT_HINT));
            }
            format => return Err(invalid(format!("COPY format \"{format}\" not recognized")).with_hint(FORMAT_HINT)),
        };
        Ok(Self(format))
    }

    /// Whether the protocol calls its data binary.
    pub fn is_binary(&self) -> bool {
        matches!(self.0, Format::Binary)
    }

    pub(crate) fn dialect(&self) -> Result<&Dialect> {
        match &self.0 {
            Format::Delimited(dialect) => Ok(dialect),
            _ => Err(parquet_needs_a_file()),
        }
    }
}

const FORMAT_HINT: &str = "The formats are text, csv, tsv, binary, parquet and arrow.";

fn parquet_needs_a_file() -> SqlError {
    SqlError::unsupported("Parquet through STDIN or STDOUT").with_hint("Name a file on the server.")
}

fn invalid(message: impl Into<String>) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(message)
}

fn implied_format(path: &Path, direction: Direction) -> Result<&'static str> {
    let name = path.to_string_lossy();
    if name.contains("://") {
        return Err(SqlError::unsupported("COPY with a URL").with_hint("Name a file on the server."));
    }
    if direction == Direction::From && name.contains(['*', '?']) && !path.exists() {
        return Err(
            SqlError::unsupported(format!("the glob pattern \"{name}\"")).with_hint("Copy each file by its name.")
        );
    }
    let is_extension = |known: &&str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known));
    if let Some(compression) = COMPRESSIONS.into_iter().find(is_extension) {
        return Err(SqlError::unsupported(format!("COPY with a compressed file (.{compression})")));
    }
    Ok(["csv", "tsv", "parquet", "arrow"].into_iter().chain(UNSUPPORTED_FORMATS).find(is_extension).unwrap_or("text"))
}

struct Given<'a>(&'a [(String, Option<OptionValue>)]);

impl Given<'_> {
    fn check_names(&self) -> Result<()> {
        let known = || GENERAL.into_iter().chain(DELIMITED).chain(CSV_ONLY);
        self.refuse(UNSUPPORTED.iter().chain(&["on_conflict"]), "is not supported here")?;
        for (position, (name, _)) in self.0.iter().enumerate() {
            if !known().any(|known| known == name) {
                let nearest = known().min_by_key(|known| strsim::osa_distance(known, name)).unwrap_or_default();
                return Err(SqlState::SYNTAX_ERROR
                    .error(format!("option \"{name}\" not recognized; the nearest known option is \"{nearest}\"")));
            }
            if self.0[..position].iter().any(|(earlier, _)| earlier == name) {
                let detail = format!("The option \"{name}\" is given twice.");
                return Err(SqlState::SYNTAX_ERROR.error("conflicting or redundant options").with_detail(detail));
            }
        }
        Ok(())
    }

    fn dialect(&self, direction: Direction, delimiter: u8, is_csv: bool) -> Result<Dialect> {
        match direction {
            Direction::From => self.refuse(&["force_quote"], "is available only for COPY TO")?,
            Direction::To => self.refuse(&["force_null", "force_not_null"], "is available only for COPY FROM")?,
        }
        let quoting = if is_csv {
            let quote = self.byte("quote")?.unwrap_or(b'"');
            Some(Quoting { quote, escape: self.byte("escape")?.unwrap_or(quote) })
        } else {
            self.refuse(&CSV_ONLY, "is available only in CSV mode")?;
            None
        };
        let dialect = Dialect {
            delimiter: self.byte("delimiter")?.unwrap_or(delimiter),
            quoting,
            null: self.text("null")?.unwrap_or(if is_csv { "" } else { "\\N" }).into(),
            header: self.header(direction)?,
            encoding: self.encoding(direction)?,
            force_null: self.columns("force_null")?,
            force_not_null: self.columns("force_not_null")?,
            force_quote: self.columns("force_quote")?,
        };
        dialect.check()?;
        Ok(dialect)
    }

    fn header(&self, direction: Direction) -> Result<Header> {
        if let Some(Some(OptionValue::Text(word))) = self.get("header")
            && word.eq_ignore_ascii_case("match")
        {
            let misplaced = || SqlState::FEATURE_NOT_SUPPORTED.error("cannot use \"match\" with HEADER in COPY TO");
            return if direction == Direction::From { Ok(Header::Match) } else { Err(misplaced()) };
        }
        Ok(match self.boolean("header").map_err(|error| error.with_hint("HEADER takes true, false or match."))? {
            None => Header::Unstated,
            Some(true) => Header::Present,
            Some(false) => Header::Absent,
        })
    }

    /// `None` is UTF-8. Takes PostgreSQL's names (`WIN1252`, `LATIN9`) and the web's (`windows-1252`).
    fn encoding(&self, direction: Direction) -> Result<Option<&'static Encoding>> {
        let Some(name) = self.text("encoding")? else { return Ok(None) };
        let lower = name.to_lowercase();
        let respellings =
            [("win", "windows-"), ("iso_8859_", "iso-8859-"), ("latin", "l"), ("utf16", "utf-16"), ("_", "-")];
        let labels = respellings.iter().map(|(theirs, web)| lower.replace(theirs, web));
        match labels.chain([lower.clone()]).find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
            None => Err(invalid(format!("encoding \"{name}\" not recognized"))),
            Some(encoding) if encoding == UTF_8 => Ok(None),
            Some(_) if direction == Direction::To => {
                Err(SqlError::unsupported(format!("COPY TO in encoding \"{name}\"")))
            }
            encoding => Ok(encoding),
        }
    }

    fn get(&self, name: &str) -> Option<&Option<OptionValue>> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    fn refuse<'n>(&self, names: impl IntoIterator<Item = &'n &'n str>, reason: &str) -> Result<()> {
        match names.into_iter().find(|name| self.get(name).is_some()) {
            Some(name) => Err(SqlState::FEATURE_NOT_SUPPORTED.error(format!("COPY {} {reason}", name.to_uppercase()))),
            None => Ok(()),
        }
    }

    fn text(&self, name: &str) -> Result<Option<&str>> {
        match self.get(name) {
            None => Ok(None),
            Some(Some(OptionValue::Text(text))) => Ok(Some(text)),
            Some(_) => Err(SqlState::SYNTAX_ERROR.error(format!("{name} requires a parameter"))),
        }
    }

    fn boolean(&self, name: &str) -> Result<Option<bool>> {
        if self.get(name) == Some(&None) {
            return Ok(Some(true));
        }
        let value = self.text(name)?.map(|text| SqlType::Boolean.parse_text(text)).transpose();
        let value = value.map_err(|_| SqlState::SYNTAX_ERROR.error(format!("{name} requires a Boolean value")))?;
        Ok(value.map(|value| value == Value::Boolean(true)))
    }

    fn byte(&self, name: &str) -> Result<Option<u8>> {
        let refusal =
            || SqlState::FEATURE_NOT_SUPPORTED.error(format!("COPY {name} must be a single one-byte character"));
        match self.text(name)?.map(str::as_bytes) {
            None => Ok(None),
            Some([b'\r' | b'\n']) => Err(invalid(format!("COPY {name} cannot be newline or carriage return"))),
            Some([byte]) => Ok(Some(*byte)),
            Some(b"\\t") => Err(refusal().with_hint("A tab is E'\\t'.")),
            Some(_) => Err(refusal()),
        }
    }

    fn columns(&self, name: &str) -> Result<Columns> {
        match self.get(name) {
            None => Ok(Columns::Named(Vec::new())),
            Some(Some(OptionValue::Columns(names))) => Ok(Columns::Named(names.clone())),
            Some(Some(OptionValue::All)) => Ok(Columns::All),
            Some(_) => Err(invalid(format!("argument to option \"{name}\" must be a list of column names"))),
        }
    }
}
