//! Numbers as people write them: `1.234,5`, `1 234.5`, `1'234`, `12,34,567`, `(7.25)` and `7.25-`.
//!
//! A mark groups thousands only where thousands are, so that most numbers can be read in just one style.

use super::survey::{Style, Vote};

const OTHER_GROUPERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

pub(super) struct Number<'a> {
    is_negative: bool,
    /// With any marks between its thousands.
    whole: &'a str,
    pub fraction: &'a str,
    /// With its `e`.
    pub exponent: &'a str,
}

impl<'a> Number<'a> {
    /// `None` if `text` is no number in this style.
    pub fn read(text: &'a str, style: Style) -> Option<Self> {
        let (decimal, grouper) = if style == Style::Comma { (',', '.') } else { ('.', ',') };
        let text = text.trim();
        let negated = text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-'));
        let negated = negated.or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let unsigned = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
        let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
        let is_number = whole.len() + fraction.len() > 0
            && is_digits(fraction)
            && power.is_none_or(|power| !power.is_empty() && is_digits(power))
            && (is_digits(whole) || (power.is_none() && is_grouped(whole, grouper)));
        is_number.then_some(Self { is_negative: negated.is_some(), whole, fraction, exponent })
    }

    pub fn whole_digits(&self) -> usize {
        self.whole.bytes().filter(u8::is_ascii_digit).count()
    }

    pub fn has_leading_zero(&self) -> bool {
        self.whole.len() > 1 && self.whole.starts_with('0')
    }

    /// As PostgreSQL reads it. A fraction of only zeros is left out, so that `12.0` is an integer.
    pub fn spelled(&self) -> String {
        let mut text = String::from(if self.is_negative { "-0" } else { "0" });
        if !self.whole.is_empty() {
            text.pop();
        }
        text.extend(self.whole.chars().filter(char::is_ascii_digit));
        if self.fraction.bytes().any(|digit| digit != b'0') {
            text.extend([".", self.fraction]);
        }
        text + self.exponent
    }
}

pub(super) fn is_number(text: &str) -> bool {
    [Style::Point, Style::Comma].into_iter().any(|style| Number::read(text, style).is_some())
}

pub(super) fn vote(text: &str) -> Vote {
    if !text.bytes().any(|byte| byte == b'.' || byte == b',') {
        return Vote::Neither;
    }
    match (Number::read(text, Style::Point), Number::read(text, Style::Comma)) {
        (Some(_), Some(_)) => Vote::Either,
        (Some(_), None) => Vote::For(Style::Point),
        (None, Some(_)) => Vote::For(Style::Comma),
        (None, None) => Vote::Neither,
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// In threes, or as in India in twos before the last three.
fn is_grouped(whole: &str, grouper: char) -> bool {
    let mark = whole.chars().find(|letter| !letter.is_ascii_digit());
    let Some(mark) = mark.filter(|mark| *mark == grouper || OTHER_GROUPERS.contains(mark)) else { return false };
    let mut groups = whole.split(mark);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let are_all = |size: usize| (1..=size).contains(&first.len()) && groups.clone().all(|group| group.len() == size);
    whole.split(mark).all(is_digits)
        && !first.starts_with('0')
        && last.len() == 3
        && (are_all(3) || (mark == ',' && are_all(2)))
}
