//! Finds a name and a type for each column, from every row of every file.
//!
//! - A type is chosen only if it holds every value of its column exactly. Text holds the rest.
//! - Digits with a leading zero are a code, and make their column text. So is a column of only IP addresses, or of only
//!   a sheet's text cells.

use std::net::Ipv4Addr;

use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::numbers::Number;
use super::survey::{Family, Style, Tally, Vote, is_likely_plain};
use super::{Kind, Record, Source, Table, dates};
use crate::{CopyOptions, Field};

/// The digits that a `bigint` always holds, and that make the fastest decimal.
const SHORT_DIGITS: usize = 18;
/// A sum such as 0.1 + 0.2 leaves more digits than this in a spreadsheet or a program, and money never has them.
const FLOAT_DECIMALS: usize = 14;
/// After a plus, this many digits are a telephone number.
const PHONE_DIGITS: usize = 7;

/// For each file, for each column.
pub(crate) type Styles = Vec<Vec<Option<Style>>>;

/// The least that holds some values.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Nothing,
    Exact {
        whole: usize,
        scale: usize,
    },
    /// Only words such as `NaN` so far.
    NotFinite,
    /// Whole numbers and some such as `12E3`, which are codes unless a fraction joins them.
    Lettered,
    Other(SqlType),
}

impl Shape {
    const TEXT: Self = Self::Other(SqlType::Text);

    fn of(kind: Kind, text: &str, style: Style) -> Self {
        let is_one_of = |words: &[&str]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
        match kind {
            Kind::Document => Self::Other(SqlType::Jsonb),
            Kind::Code => Self::TEXT,
            Kind::Number if let Some(number) = Number::read(text, Style::Point) => Self::of_number(&number, text),
            Kind::Spelled if let Some(number) = Number::read(text, style) => match Self::of_number(&number, text) {
                Self::Other(SqlType::Double) if text.trim().bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                    Self::Lettered
                }
                shape => shape,
            },
            Kind::Spelled if is_one_of(&["true", "false"]) => Self::Other(SqlType::Boolean),
            _ if is_one_of(&["nan", "inf", "-inf", "infinity", "-infinity"]) => Self::NotFinite,
            _ => Self::Other(dates::type_of(text).unwrap_or(SqlType::Text)),
        }
    }

    fn of_number(number: &Number<'_>, text: &str) -> Self {
        let (whole, scale) = (number.whole_digits(), number.fraction.len());
        if number.has_leading_zero() || (text.trim_start().starts_with('+') && whole >= PHONE_DIGITS && scale == 0) {
            Self::TEXT
        } else if number.exponent.is_empty() {
            Self::Exact { whole, scale }
        } else {
            SqlType::Double.parse_text(&number.spelled()).map_or(Self::TEXT, |_| Self::Other(SqlType::Double))
        }
    }

    fn and(self, other: Self) -> Self {
        use SqlType::*;
        let is_float = |shape| {
            matches!(shape, Self::Exact { whole: ..=15, .. } | Self::NotFinite | Self::Lettered | Self::Other(Double))
        };
        match (self, other) {
            (Self::Nothing, shape) | (shape, Self::Nothing) => shape,
            (Self::Exact { whole, scale }, Self::Exact { whole: other, scale: other_scale }) => {
                Self::Exact { whole: whole.max(other), scale: scale.max(other_scale) }
            }
            _ if self == other => self,
            (Self::Lettered, Self::Exact { whole: ..=15, scale: 0 })
            | (Self::Exact { whole: ..=15, scale: 0 }, Self::Lettered) => Self::Lettered,
            _ if is_float(self) && is_float(other) => Self::Other(Double),
            (Self::Other(Jsonb), _) | (_, Self::Other(Jsonb)) => Self::Other(Jsonb),
            (Self::Other(a), Self::Other(b)) if dates::is_date(a) && dates::is_date(b) => {
                Self::Other(if a == TimestampTz || b == TimestampTz { TimestampTz } else { Timestamp })
            }
            _ => Self::TEXT,
        }
    }

    fn sql_type(self) -> SqlType {
        let most = usize::from(SqlType::MAX_PRECISION);
        match self {
            Self::Exact { whole: ..=SHORT_DIGITS, scale: 0 } => SqlType::BigInt,
            Self::Exact { whole, scale } if whole + scale <= most => {
                let precision =
                    if whole + scale <= SHORT_DIGITS && scale < FLOAT_DECIMALS { SHORT_DIGITS } else { most };
                SqlType::Decimal { precision: precision as u8, scale: scale as u8 }
            }
            Self::Other(sql_type) => sql_type,
            Self::Nothing | Self::NotFinite | Self::Lettered | Self::Exact { .. } => SqlType::Text,
        }
    }
}

/// What one file has in one column.
#[derive(Clone)]
struct Seen {
    /// If it has decimal points, and if it has decimal commas.
    shapes: [Shape; 2],
    /// Of its numbers, and of its dates.
    tallies: [Tally; 2],
    /// For each tally, the first value that could be read both ways, and its row's number.
    doubts: [Option<(String, u64)>; 2],
    /// Whether every value so far is a code, even if it reads as a number.
    is_all_codes: bool,
}

impl Seen {
    fn new() -> Self {
        let tallies = [Family::Numbers, Family::Dates].map(Tally::new);
        Self { shapes: [Shape::Nothing; 2], tallies, doubts: [None, None], is_all_codes: true }
    }

    fn add(&mut self, (kind, text): (Kind, &str), number: u64, is_sheet: bool, options: &CopyOptions) {
        let is_settled = self.shapes == [Shape::TEXT; 2] && kind != Kind::Document;
        if is_settled || matches!(kind, Kind::Null | Kind::Failure) || text.trim().is_empty() {
            return;
        }
        let is_text_cell = is_sheet && kind == Kind::String;
        self.is_all_codes = self.is_all_codes && (is_text_cell || text.trim().parse::<Ipv4Addr>().is_ok());
        let kind = if is_text_cell { Kind::Spelled } else { kind };
        let votes = self.tallies.map(|tally| tally.family.vote(kind, text));
        for ((tally, doubt), vote) in self.tallies.iter_mut().zip(&mut self.doubts).zip(votes) {
            tally.count(vote, text);
            if doubt.is_none() && tally.family.is_in_doubt(vote, text) {
                *doubt = Some((text.into(), number));
            }
        }
        let respelled = options.date_order.zip(dates::Numbered::read(text)).filter(|_| votes[0] == Vote::Neither);
        let respelled = respelled.filter(|(style, _)| *style == Style::YearFirst).map(|(style, it)| it.spelled(style));
        let point = Shape::of(kind, respelled.as_deref().unwrap_or(text), Style::Point);
        let comma = if votes[0] == Vote::Neither { point } else { Shape::of(kind, text, Style::Comma) };
        self.shapes = [self.shapes[0].and(point), self.shapes[1].and(comma)];
    }

    /// The place of the tally that matters, if all its values are numbers or all are dates.
    fn family(&self) -> Option<usize> {
        let family = self.shapes.iter().find_map(|shape| Family::of(shape.sql_type()))?;
        self.tallies.iter().position(|tally| tally.family == family && !tally.is_mixed())
    }
}

struct Found {
    name: String,
    has_heading: bool,
    shape: Shape,
    /// One for each file so far, or fewer.
    styles: Vec<Option<Style>>,
    /// It matters only if the column does not end up as text.
    ambiguity: Option<SqlError>,
}

#[derive(Default)]
pub(crate) struct Inference {
    columns: Vec<Found>,
    files: usize,
}

impl Inference {
    pub fn add(&mut self, mut table: Table, options: &CopyOptions) -> Result<()> {
        let (mut record, mut seen) = (Record::default(), Vec::new());
        let is_sheet = matches!(table.source, Source::Sheet(_));
        while table.next(&mut record)? {
            table.check(&record).map_err(|error| table.locate_row(error, &record))?;
            seen.resize_with(seen.len().max(record.len()), Seen::new);
            for (position, column) in seen.iter_mut().enumerate() {
                column.add(record.cell(position), record.number, is_sheet, options);
            }
        }
        let names = match &table.source {
            Source::Json(reader) => reader.names().iter().map(|name| (name.clone(), true)).collect(),
            _ => std::mem::take(&mut table.layout.names),
        };
        seen.resize_with(names.len(), Seen::new);
        for column in seen.iter_mut().filter(|column| column.is_all_codes && options.decimal.is_none()) {
            column.shapes = column.shapes.map(|shape| if shape.sql_type().is_number() { Shape::TEXT } else { shape });
        }
        let tallies: Vec<_> = seen.iter().filter_map(|column| Some(column.tallies[column.family()?])).collect();
        for ((name, has_heading), column) in names.into_iter().zip(&seen) {
            let (mut shape, mut style, mut ambiguity) = (column.shapes[0], None, None);
            if let Some(at) = column.family() {
                let (tally, doubt) = (column.tallies[at], column.doubts[at].as_ref());
                style = [options.decimal, options.date_order][at].or_else(|| tally.style(tallies.iter()));
                let is_plain =
                    |text| tally.family == Family::Numbers && is_likely_plain(text, false, table.has_semicolons());
                match doubt.filter(|_| style.is_none()) {
                    Some((text, _)) if is_plain(text) => style = Some(Style::Point),
                    Some((text, number)) => {
                        ambiguity = Some(table.locate_cell(tally.family.ambiguous(&name, text), *number, &name, text));
                    }
                    None => {}
                }
                shape = column.shapes[usize::from(style == Some(Style::Comma))];
            } else if Family::of(shape.sql_type()).is_some() {
                shape = Shape::TEXT;
            }
            self.merge(Found { name, has_heading, shape, styles: vec![style], ambiguity });
        }
        self.files += 1;
        Ok(())
    }

    fn merge(&mut self, mut new: Found) {
        let styles = std::mem::take(&mut new.styles);
        let at = self.columns.iter().position(|known| known.name == new.name).unwrap_or(self.columns.len());
        match self.columns.get_mut(at) {
            Some(known) => {
                known.shape = known.shape.and(new.shape);
                known.ambiguity = known.ambiguity.take().or(new.ambiguity);
            }
            None => self.columns.push(new),
        }
        self.columns[at].styles.resize(self.files, None);
        self.columns[at].styles.extend(styles);
    }

    /// The columns, and for each file their styles. A column with neither a heading nor a value is left out.
    pub fn finish(mut self, all_text: bool) -> Result<(Vec<Field>, Styles)> {
        self.columns.retain(|column| column.has_heading || column.shape != Shape::Nothing);
        if self.columns.len() > crate::MAX_COLUMNS {
            return Err(SqlState::TOO_MANY_COLUMNS.error(format!("there are more than {} columns", crate::MAX_COLUMNS)));
        }
        let field = |column: &Found| match (
            if all_text { SqlType::Text } else { column.shape.sql_type() },
            &column.ambiguity,
        ) {
            (sql_type, Some(ambiguity)) if Family::of(sql_type).is_some() => Err(ambiguity.clone()),
            (sql_type, _) => Ok(Field { name: column.name.clone(), sql_type }),
        };
        let styles = |file| self.columns.iter().map(|column| column.styles.get(file).copied().flatten()).collect();
        Ok((self.columns.iter().map(field).collect::<Result<_>>()?, (0..self.files).map(styles).collect()))
    }
}
