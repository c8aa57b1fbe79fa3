//! Reads the cells of one column as values of its type.
//!
//! - A cell that [`Column::is_plain`] accepts and PostgreSQL can parse has just the value that PostgreSQL gives it.
//! - A column's style is settled before the first value that depends on it, and never changes.

use std::ops::Range;

use tricklehouse_types::{ArrayReader, CheckedText, ColumnBuilder, Result, SqlError, SqlState, SqlType, Value, Zone};

use super::Kind;
use super::dates::{self, Numbered};
use super::numbers::Number;
use super::survey::{Family, Style, Survey, Vote, is_likely_plain};
use crate::Field;

pub(super) struct Column {
    pub field: Field,
    pub is_required: bool,
    /// The NULL string, if it is NULL even in quotes.
    pub force_null: Option<String>,
    pub force_not_null: bool,
    /// Whether people's spellings are read, and not only PostgreSQL's.
    pub is_lenient: bool,
    pub style: Option<Style>,
    pub zone: Zone,
}

impl Column {
    /// Whether its cells must be shown to [`Column::is_plain`] before they are parsed in bulk.
    pub fn needs_a_look(&self) -> bool {
        let sql_type = self.field.sql_type;
        let has_decimals = sql_type.is_number() && !self.is_integer() && self.style != Some(Style::Point);
        self.is_lenient && (has_decimals || dates::is_date(sql_type.element().unwrap_or(sql_type)))
    }

    #[inline]
    pub fn is_plain(&self, text: &str) -> bool {
        match self.field.sql_type {
            SqlType::Array(_) => false,
            sql_type if dates::is_date(sql_type) => Numbered::read(text).is_none(),
            _ => !text.bytes().any(|byte| byte == b'.'),
        }
    }

    /// Appends plain cells, which are ranges of `text`.
    #[inline]
    pub fn parse_all(
        &self,
        text: CheckedText<'_>,
        mut cells: impl Iterator<Item = Option<Range<usize>>>,
        to: &mut ColumnBuilder,
    ) -> Result<()> {
        let sql_type = self.field.sql_type;
        if self.zone == Zone::UTC || sql_type.element().unwrap_or(sql_type) != SqlType::TimestampTz {
            return to.parse_all(text, cells);
        }
        let parse = |cell| sql_type.parse_text_in(&text.as_str()[cell], self.zone);
        cells.try_for_each(|cell| to.push(&cell.map_or(Ok(Value::Null), parse)?))
    }

    /// Settles the style if this cell needs that. It is the column at `index` of the survey.
    pub fn settle(&mut self, cell: (Kind, &str), survey: &mut Survey, index: usize, semicolons: bool) -> Result<()> {
        let Some(family) = Family::of(self.field.sql_type).filter(|_| self.is_lenient && self.style.is_none()) else {
            return Ok(());
        };
        let vote = family.vote(cell.0, cell.1);
        self.style = match if family.is_in_doubt(vote, cell.1) { Vote::Either } else { vote } {
            Vote::Neither => None,
            Vote::For(Style::Point) => Some(Style::Point),
            Vote::For(style) => survey.style_of(index, false)?.or(Some(style)),
            Vote::Either => {
                let is_plain = family == Family::Numbers && is_likely_plain(cell.1, self.is_integer(), semicolons);
                let style = survey.style_of(index, is_plain && !self.is_integer())?;
                let style = style.or(is_plain.then_some(Style::Point));
                Some(style.ok_or_else(|| family.ambiguous(&self.field.name, cell.1))?)
            }
        };
        Ok(())
    }

    pub fn parse<'a>(&self, kind: Kind, text: &'a str) -> Result<Value<'a>> {
        let sql_type = self.field.sql_type;
        let holds_blanks = || sql_type.widens_to(SqlType::Text) || sql_type == SqlType::Bytea;
        let is_null = match kind {
            Kind::Null => !self.force_not_null,
            _ if self.force_null.as_deref() == Some(text) => true,
            _ => self.is_lenient && !holds_blanks() && text.trim().is_empty(),
        };
        match kind {
            _ if is_null && self.is_required => Err(SqlState::NOT_NULL_VIOLATION
                .error(format!("null value in column \"{}\" violates not-null constraint", self.field.name))),
            _ if is_null => Ok(Value::Null),
            Kind::Failure => Err(SqlState::DATA_EXCEPTION
                .error(format!("the cell holds the spreadsheet error {text}"))
                .with_hint(format!("Correct its formula, or give the option NULL '{text}'."))),
            Kind::Code if sql_type.is_number() => {
                self.number(&text.replace(|letter: char| !letter.is_ascii_digit(), ""), Style::Point)
            }
            Kind::Number if self.is_integer() => self.number(text, Style::Point),
            Kind::Spelled | Kind::String if self.is_lenient => self.spelled(text),
            _ => sql_type.parse_text_in(text, self.zone),
        }
    }

    fn spelled<'a>(&self, text: &'a str) -> Result<Value<'a>> {
        let sql_type = self.field.sql_type;
        match (Family::of(sql_type), sql_type.element()) {
            (Some(Family::Numbers), _) => self.number(text, self.style.unwrap_or(Style::Point)),
            (Some(Family::Dates), _) => self.date(sql_type, text),
            (None, Some(element)) if dates::is_date(element) => {
                let texts = SqlType::TEXT_ARRAY.parse_text(text)?;
                ArrayReader::of(SqlType::Text, &texts).map(element, |value| match value {
                    Value::Text(text) => self.date(element, &text),
                    other => Ok(other),
                })
            }
            _ => sql_type.parse_text_in(text, self.zone),
        }
    }

    fn number(&self, text: &str, style: Style) -> Result<Value<'static>> {
        let parse = |text: &str| self.field.sql_type.parse_text(text).map(Value::into_owned);
        match (Number::read(text, style), style) {
            (Some(number), _) => parse(&number.spelled()),
            (None, _) if Family::Numbers.vote(Kind::Spelled, text) == Vote::Neither => parse(text),
            (None, Style::Comma) => Err(self.unlike(Family::Numbers, text, "decimal commas")),
            (None, _) => Err(self.unlike(Family::Numbers, text, "decimal points")),
        }
    }

    fn date(&self, sql_type: SqlType, text: &str) -> Result<Value<'static>> {
        let parse = |text: &str| sql_type.parse_text_in(text, self.zone).map(Value::into_owned);
        let Some(date) = Numbered::read(text) else {
            let is_serial = || Number::read(text, Style::Point).is_some_and(|number| number.whole_digits() == 5);
            let hint = "If it is a spreadsheet's count of days, format the column as dates there.";
            return parse(text).map_err(|error| if is_serial() { error.with_hint(hint) } else { error });
        };
        match (self.style, date.vote()) {
            (None, vote) if Family::Dates.is_in_doubt(vote, text) => {
                Err(Family::Dates.ambiguous(&self.field.name, text))
            }
            (None, _) => parse(text),
            (Some(Style::DayFirst), Vote::For(Style::MonthFirst)) => {
                Err(self.unlike(Family::Dates, text, "the day first"))
            }
            (Some(Style::MonthFirst), Vote::For(Style::DayFirst)) => {
                Err(self.unlike(Family::Dates, text, "the month first"))
            }
            (Some(style), _) => {
                let spelled = date.spelled(style);
                parse(&spelled).map_err(|error| error.map_message(|message| message.replace(&spelled, text)))
            }
        }
    }

    #[cold]
    fn unlike(&self, family: Family, text: &str, habit: &str) -> SqlError {
        let (state, option) = match family {
            Family::Numbers => (SqlState::INVALID_TEXT_REPRESENTATION, "DECIMAL"),
            Family::Dates => (SqlState::DATETIME_FIELD_OVERFLOW, "DATE_ORDER"),
        };
        state
            .error(format!("\"{text}\" is unlike the rest of column \"{}\", which has {habit}", self.field.name))
            .with_hint(format!("Correct the value, or give the column's spelling with the option {option}."))
    }

    fn is_integer(&self) -> bool {
        self.field.sql_type.widens_to(SqlType::BigInt)
    }
}
