//! Reads each option's value, whichever format it is for.

use encoding_rs::{Encoding, UTF_8};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::{CSV_ONLY, Direction, Header, OptionValue, invalid};
use crate::delimited::{Columns, Dialect, Quoting};

pub(super) struct Given<'a>(pub &'a [(String, Option<OptionValue>)]);

impl Given<'_> {
    pub fn check_names(&self, known: &[&str]) -> Result<()> {
        for (position, (name, _)) in self.0.iter().enumerate() {
            if !known.contains(&name.as_str()) {
                let nearest = known.iter().min_by_key(|known| strsim::osa_distance(known, name)).unwrap_or(&"");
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

    /// What one of the words in `choices` stands for, in any letter case.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        chosen.map(|(_, value)| Some(*value)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!("'{word}'")).collect();
            invalid(format!("{} is {}, not '{text}'", name.to_uppercase(), words.join(" or ")))
        })
    }

    pub fn positive(&self, name: &str) -> Result<Option<u64>> {
        let refusal = |text| invalid(format!("{} is a number from 1, not '{text}'", name.to_uppercase()));
        let parse = |text: &str| text.parse().ok().filter(|number| *number > 0).ok_or_else(|| refusal(text.to_owned()));
        self.text(name)?.map(parse).transpose()
    }

    pub fn dialect(&self, direction: Direction, delimiter: u8, is_csv: bool) -> Result<Dialect> {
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
            is_delimiter_stated: self.get("delimiter").is_some(),
            is_presumed: false,
            is_padded: false,
            quoting,
            null: self.text("null")?.unwrap_or(if is_csv { "" } else { "\\N" }).into(),
            encoding: self.encoding(direction)?,
            force_null: self.columns("force_null")?,
            force_not_null: self.columns("force_not_null")?,
            force_quote: self.columns("force_quote")?,
        };
        dialect.check()?;
        Ok(dialect)
    }

    pub fn header(&self, direction: Direction) -> Result<Header> {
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
    pub fn encoding(&self, direction: Direction) -> Result<Option<&'static Encoding>> {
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

    pub fn get(&self, name: &str) -> Option<&Option<OptionValue>> {
        self.0.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    pub fn refuse<'n>(&self, names: impl IntoIterator<Item = &'n &'n str>, reason: &str) -> Result<()> {
        match names.into_iter().find(|name| self.get(name).is_some()) {
            Some(name) => Err(SqlState::FEATURE_NOT_SUPPORTED.error(format!("COPY {} {reason}", name.to_uppercase()))),
            None => Ok(()),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<&str>> {
        match self.get(name) {
            None => Ok(None),
            Some(Some(OptionValue::Text(text))) => Ok(Some(text)),
            Some(_) => Err(SqlState::SYNTAX_ERROR.error(format!("{name} requires a parameter"))),
        }
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>> {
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
