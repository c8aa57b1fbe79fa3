//! Decides how a column spells its numbers or dates, by reading ahead in a second copy of the file's rows.
//!
//! - Only a value whose reading depends on it begins a survey, so a clean file is read once.
//! - The column's own values decide, by their majority. If none does, the file's other columns do, if they agree.

use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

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

    pub fn hint(self) -> &'static str {
        match self {
            Self::Numbers => "Give the option DECIMAL '.' or DECIMAL ','.",
            Self::Dates => "Give the option DATE_ORDER 'DMY' or DATE_ORDER 'MDY'.",
        }
    }

    pub fn ambiguous(self, column: &str, text: &str) -> SqlError {
        let (state, doubt) = match self {
            Self::Numbers => (SqlState::INVALID_TEXT_REPRESENTATION, "could have decimals or thousands"),
            Self::Dates => (SqlState::INVALID_DATETIME_FORMAT, "could have the day or the month first"),
        };
        let message = format!("column \"{column}\" is ambiguous: \"{text}\" {doubt}, and no other value tells which");
        state.error(message).with_hint(self.hint())
    }
}

/// The votes of one column.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub family: Family,
    votes: [u64; 2],
}

impl Tally {
    pub fn new(family: Family) -> Self {
        Self { family, votes: [0; 2] }
    }

    pub fn count(&mut self, vote: Vote) {
        if let Vote::For(style) = vote {
            self.votes[usize::from(style != self.family.styles()[0])] += 1;
        }
    }

    pub fn is_mixed(&self) -> bool {
        !self.votes.contains(&0)
    }

    pub fn majority(&self) -> Option<Style> {
        (self.votes != [0; 2]).then(|| self.family.styles()[usize::from(self.votes[1] > self.votes[0])])
    }

    /// Its own majority, or else the one that all of the `file`'s columns of its family have.
    pub fn style<'a>(&self, file: impl Iterator<Item = &'a Self>) -> Option<Style> {
        let mut styles = file.filter(|other| other.family == self.family).filter_map(Self::majority);
        self.majority().or_else(|| styles.next().filter(|first| styles.all(|style| style == *first)))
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
            && asked.votes.iter().sum::<u64>() < ENOUGH_VOTES
        {
            if !table.next(&mut record)? {
                self.table = None;
            } else if table.check(&record).is_ok() {
                for (tally, position) in self.tallies.iter_mut().zip(&table.layout.positions) {
                    let (kind, text) = record.cell(*position);
                    tally.iter_mut().for_each(|tally| tally.count(tally.family.vote(kind, text)));
                }
            }
            self.rows += 1;
        }
        Ok(self.tallies[column].and_then(|asked| asked.style(self.tallies.iter().flatten())))
    }
}
