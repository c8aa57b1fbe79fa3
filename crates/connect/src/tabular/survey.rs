//! Decides how a column spells its numbers or dates, by reading ahead in a second copy of the file's rows.
//!
//! - Only a value whose reading depends on it begins a survey, so a clean file is read once.
//! - The column's own values decide, by their majority. If none does, the file's other columns do, if they agree.

use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::dates::Numbered;
use super::{Kind, Record, Table, dates, numbers};

/// A survey for a column ends when so many of its values have told their style.
const ENOUGH_VOTES: u64 = 1000;
/// `1.234` is usually just that, so a survey for it ends here. A decimal comma that comes later is a bad value.
const ROWS_FOR_A_PLAIN_NUMBER: u64 = 1 << 16;

/// A decimal mark, or the order of a date's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Style {
    Point,
    Comma,
    MonthFirst,
    DayFirst,
    /// With a year of two digits, so only an option can say it.
    YearFirst,
}

/// What one value tells of its column's style.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Vote {
    /// It reads the same in both, or in neither.
    Neither,
    /// It reads in both, as different values.
    Either,
    For(Style),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Numbers,
    Dates,
}

impl Family {
    pub fn of(sql_type: SqlType) -> Option<Self> {
        if sql_type.is_number() { Some(Self::Numbers) } else { dates::is_date(sql_type).then_some(Self::Dates) }
    }

    pub fn vote(self, kind: Kind, text: &str) -> Vote {
        match (self, kind) {
            (Self::Numbers, Kind::Spelled | Kind::String) => numbers::vote(text),
            (Self::Dates, Kind::Spelled | Kind::String) => dates::vote(text),
            _ => Vote::Neither,
        }
    }

    /// PostgreSQL's, and the other.
    pub fn styles(self) -> [Style; 2] {
        match self {
            Self::Numbers => [Style::Point, Style::Comma],
            Self::Dates => [Style::MonthFirst, Style::DayFirst],
        }
    }

    /// Whether a value with this `vote` cannot be read without its column.
    pub fn is_in_doubt(self, vote: Vote, text: &str) -> bool {
        vote == Vote::Either || (self == Self::Dates && Numbered::read(text).is_some_and(|it| it.has_year_in_doubt()))
    }

    /// What is unclear about a value, and the options that settle it.
    pub fn doubt(self, text: &str) -> (&'static str, &'static str) {
        match self {
            Self::Numbers => ("could have decimals or thousands", "DECIMAL '.' or DECIMAL ','"),
            Self::Dates if self.is_in_doubt(Vote::Neither, text) => {
                ("could have the year first or last", "DATE_ORDER 'DMY', DATE_ORDER 'MDY' or DATE_ORDER 'YMD'")
            }
            Self::Dates => ("could have the day or the month first", "DATE_ORDER 'DMY' or DATE_ORDER 'MDY'"),
        }
    }

    pub fn ambiguous(self, column: &str, text: &str) -> SqlError {
        let state = match self {
            Self::Numbers => SqlState::INVALID_TEXT_REPRESENTATION,
            Self::Dates => SqlState::INVALID_DATETIME_FORMAT,
        };
        let (doubt, options) = self.doubt(text);
        let message = format!("column \"{column}\" is ambiguous: \"{text}\" {doubt}, and no other value tells which");
        state.error(message).with_hint(format!("Give the option {options}."))
    }
}

/// The votes of one column.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub family: Family,
    votes: [u64; 2],
    /// For dates, until one rules it out. The votes settle nothing while it holds.
    may_be_year_first: bool,
}

impl Tally {
    pub fn new(family: Family) -> Self {
        Self { family, votes: [0; 2], may_be_year_first: family == Family::Dates }
    }

    /// `vote` is that of `text`.
    pub fn count(&mut self, vote: Vote, text: &str) {
        if self.may_be_year_first && vote != Vote::Neither {
            self.may_be_year_first = !Numbered::read(text).is_some_and(|date| date.has_year_last());
        }
        if let Vote::For(style) = vote {
            self.votes[usize::from(style != self.family.styles()[0])] += 1;
        }
    }

    pub fn is_mixed(&self) -> bool {
        !self.votes.contains(&0)
    }

    fn settled(&self) -> Option<Style> {
        self.majority().filter(|_| !self.may_be_year_first)
    }

    fn majority(&self) -> Option<Style> {
        (self.votes != [0; 2]).then(|| self.family.styles()[usize::from(self.votes[1] > self.votes[0])])
    }

    /// Its own majority, or else the one that all of the `file`'s columns of its family have.
    pub fn style<'a>(&self, file: impl Iterator<Item = &'a Self>) -> Option<Style> {
        let mut styles = file.filter(|other| other.family == self.family).filter_map(Self::settled);
        let fits = |style: &Style| self.majority().is_none_or(|own| own == *style);
        self.settled().or_else(|| styles.next().filter(|first| styles.all(|style| style == *first)).filter(fits))
    }
}

/// Whether a number such as `1.234` or `1,234`, when nothing else tells, can be taken to be in PostgreSQL's style.
pub(super) fn is_likely_plain(text: &str, is_integer: bool, has_semicolons: bool) -> bool {
    !has_semicolons && text.contains(if is_integer { ',' } else { '.' })
}

/// Opens the same rows again.
pub(crate) type Reopen = Box<dyn FnOnce() -> Result<Table> + Send>;

pub(super) struct Survey {
    reopen: Option<Reopen>,
    /// `None` before the first question, and at its end.
    table: Option<Table>,
    rows: u64,
    tallies: Vec<Option<Tally>>,
}

impl Survey {
    /// Without `reopen`, as for a pipe, nothing can be learnt.
    pub fn new(types: impl Iterator<Item = SqlType>, reopen: Option<Reopen>) -> Self {
        Self { reopen, table: None, rows: 0, tallies: types.map(|it| Family::of(it).map(Tally::new)).collect() }
    }

    /// Reads on from where the last question left off, as far as this one needs.
    pub fn style_of(&mut self, column: usize, is_likely_plain: bool) -> Result<Option<Style>> {
        if let Some(reopen) = self.reopen.take() {
            self.table = Some(reopen()?);
        }
        let most_rows = if is_likely_plain { ROWS_FOR_A_PLAIN_NUMBER } else { u64::MAX };
        let mut record = Record::default();
        while let (Some(table), Some(asked)) = (&mut self.table, self.tallies[column])
            && self.rows < most_rows
            && (asked.may_be_year_first || asked.votes.iter().sum::<u64>() < ENOUGH_VOTES)
        {
            if !table.next(&mut record)? {
                self.table = None;
            } else if table.check(&record).is_ok() {
                for (tally, position) in self.tallies.iter_mut().zip(&table.layout.positions) {
                    let (kind, text) = record.cell(*position);
                    tally.iter_mut().for_each(|tally| tally.count(tally.family.vote(kind, text), text));
                }
            }
            self.rows += 1;
        }
        Ok(self.tallies[column].and_then(|asked| asked.style(self.tallies.iter().flatten())))
    }
}
