//! Tells a title from the headings under it, by the shape of the rows alone.
//!
//! - Rows as wide as the table are a title only if they are set off from it, and the next row plainly heads it.

use tricklehouse_types::Result;

use super::layout::{Head, Refusal};
use super::{Record, dates, numbers};
use crate::batch::malformed;

/// The most rows of a title that is as wide as its table.
const WIDE_TITLE_ROWS: usize = 8;

impl Head<'_> {
    /// The first row that has the table's shape.
    pub fn under_title(&self) -> usize {
        let filled = |at: &usize| self.rows[*at].filled().count();
        let fullest = (self.first..self.rows.len()).rev().max_by_key(filled).unwrap_or(self.first);
        (self.first..fullest).find(|at| !self.is_title(*at, fullest, filled(&fullest))).unwrap_or(fullest)
    }

    /// Whether row `at` is too narrow to be part of a table of `width` that has the row `below`.
    pub fn is_title(&self, at: usize, below: usize, width: usize) -> bool {
        let (row, filled) = (&self.rows[at], self.rows[at].filled().count());
        // A data frame's index has no heading.
        let lacks_only_the_first = filled > 0 && row.filled().eq(1..width) && self.rows[below].filled().eq(0..width);
        let is_short = !self.is_sparse && row.len() < width && at > self.first;
        let is_narrow = 2 * filled <= width || is_label(row) || is_short || self.is_apart(at, below);
        let is_caption = || !has_figures(row) && (self.heads_figures(below) || self.is_sentence(at, below));
        filled < width && (is_narrow || is_caption()) && !lacks_only_the_first
    }

    /// Whether an empty row lies between the two. A sheet has no records for those.
    pub fn is_apart(&self, above: usize, below: usize) -> bool {
        let numbers = self.rows[below].number.saturating_sub(self.rows[above].number);
        self.rows[above..below].iter().any(|row| row.is_blank) || (self.is_sparse && numbers > (below - above) as u64)
    }

    /// The row of headings, if those from `top` are a title such as `Prepared by | Ann`, and otherwise `top`.
    pub fn under_wide_title(&self, top: usize) -> Result<usize, Refusal> {
        let width = self.rows[top].filled().count();
        let used: Vec<_> = (top..self.rows.len()).filter(|at| !self.rows[*at].is_blank).collect();
        let is_set_off = |three: &[usize]| {
            let is_labelled = is_label(&self.rows[three[0]]) && !is_label(&self.rows[three[1]]);
            self.is_apart(three[0], three[1]) || is_labelled || (three[0] == top && self.is_sentence(top, three[1]))
        };
        let Some(&[last, at, next]) = used.windows(3).take(WIDE_TITLE_ROWS).find(|three| is_set_off(three)) else {
            return Ok(top);
        };
        let (row, title) = (&self.rows[at], || self.rows[top..at].iter().filter(|row| !row.is_blank));
        if width < 2 || row.filled().count() < width || has_figures(row) || self.is_apart(at, next) {
            return Ok(top);
        }
        let is_one_line = last == top && !has_figures(&self.rows[top]);
        let is_all_labels = title().all(is_label);
        match (self.heads_figures(at), self.is_apart(last, at)) {
            (true, _) if is_one_line || is_all_labels => Ok(at),
            (false, true) if is_all_labels => Ok(at),
            (true, true) => Err(self.two_headings(top, at)),
            (false, true) if is_one_line => Err(self.two_headings(top, at)),
            _ => Ok(top),
        }
    }

    fn two_headings(&self, top: usize, at: usize) -> Refusal {
        let [first, second] = [top, at].map(|at| self.rows[at].number);
        let error = malformed("this row could be data, or the headings under a title");
        (error.with_hint(format!("Give the option HEADER_ROW {first} or HEADER_ROW {second}.")), at)
    }

    /// Whether it has only words, over rows as wide as itself in which some column has only figures.
    fn heads_figures(&self, at: usize) -> bool {
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        let has_only_figures = |position| {
            let mut texts = below.iter().map(|row| row.cell(position).1).filter(|text| !text.trim().is_empty());
            texts.next().is_some_and(is_figure) && texts.all(is_figure)
        };
        let width = row.filled().count();
        !has_figures(row) && below.iter().any(|row| row.filled().count() >= width) && row.filled().any(has_only_figures)
    }

    /// Whether its separators are punctuation, as in `Sales, January`: spaces follow them, unlike in row `below`.
    fn is_sentence(&self, at: usize, below: usize) -> bool {
        let spaced = |row: &Record| row.texts().iter().skip(1).filter(|text| text.starts_with(' ')).count();
        let (row, below) = (&self.rows[at], &self.rows[below]);
        row.len() > 1 && spaced(row) == row.len() - 1 && spaced(below) == 0 && !has_figures(below)
    }
}

/// Such as `By: | Ann`, but not `Name: | City:`.
fn is_label(row: &Record) -> bool {
    let has_colon = |position| row.cell(position).1.trim_end().ends_with(':');
    has_colon(0) && (row.filled().count() == 1 || !row.filled().all(has_colon))
}

/// Whether it has a number or a date, as headings seldom do.
pub(super) fn has_figures(row: &Record) -> bool {
    row.texts().into_iter().any(is_figure)
}

fn is_figure(text: &str) -> bool {
    numbers::is_number(text) || dates::type_of(text).is_some()
}
