//! `to_char` of a number, and `to_number`.
//!
//! - Unless the template places the sign, it stands right before the first digit, and is a blank if positive.
//! - A number with too many digits for its template is all `#`.

use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::{cased, ordinal, roman, take_literal, take_pattern};
use crate::functions::decimal::Rounding;
use crate::functions::kernel::Row;

const PATTERNS: [&str; 17] =
    ["9", "0", ".", ",", "D", "G", "FM", "SG", "S", "MI", "PL", "PR", "L", "TH", "RN", "V", "EEEE"];

/// The width of a Roman numeral.
const ROMAN_WIDTH: usize = 15;

struct Template<'a> {
    /// Each is one of [`PATTERNS`] and how it was written, or else a literal.
    items: Vec<Result<(&'static str, &'a str), String>>,
    /// The digits' patterns before the point, and after it.
    whole: Vec<&'static str>,
    fraction: Vec<&'static str>,
    /// The digits after `V`, by which the point is moved.
    shift: usize,
}

impl<'a> Template<'a> {
    fn new(mut rest: &'a str) -> Result<Self> {
        let mut template = Self { items: Vec::new(), whole: Vec::new(), fraction: Vec::new(), shift: 0 };
        let (mut has_point, mut shifts) = (false, false);
        while !rest.is_empty() {
            let found = PATTERNS.into_iter().find_map(|pattern| Some((pattern, take_pattern(&mut rest, pattern)?)));
            match found {
                Some((digit @ ("9" | "0"), _)) if has_point => template.fraction.push(digit),
                Some((digit @ ("9" | "0"), _)) => {
                    template.whole.push(digit);
                    template.shift += usize::from(shifts);
                }
                Some(("." | "D", _)) if has_point => {
                    return Err(SqlState::SYNTAX_ERROR.error("multiple decimal points"));
                }
                Some(("." | "D", _)) => has_point = true,
                Some(("V", _)) => shifts = true,
                _ => {}
            }
            template.items.push(found.ok_or_else(|| take_literal(&mut rest)));
        }
        match has_point && shifts {
            true => Err(SqlState::SYNTAX_ERROR.error("cannot use \"V\" and decimal point together")),
            false => Ok(template),
        }
    }

    fn patterns(&self) -> impl Iterator<Item = &'static str> {
        self.items.iter().flatten().map(|(pattern, _)| *pattern)
    }

    fn has(&self, pattern: &str) -> bool {
        self.patterns().any(|known| known == pattern)
    }

    /// What each digit's pattern and the point show, in order. `None` is a blank.
    fn cells(&self, whole: &str, fraction: &str) -> Vec<Option<char>> {
        let point = (self.has(".") || self.has("D")).then_some('.');
        let whole = whole.trim_start_matches('0');
        if whole.len().max(1) > self.whole.len() || whole.contains('#') {
            let hashes = |count| std::iter::repeat_n('#', count);
            return hashes(self.whole.len()).chain(point).chain(hashes(self.fraction.len())).map(Some).collect();
        }
        let forced = self.fraction.iter().rposition(|digit| *digit == "0").map_or(0, |last| last + 1);
        let kept = if self.has("FM") { fraction.trim_end_matches('0').len().max(forced) } else { fraction.len() };
        let zeros = self.whole.iter().position(|digit| *digit == "0").map_or(0, |first| self.whole.len() - first);
        // A lone zero is shown only if no digit follows it.
        let whole = format!("{whole:0>0$}", zeros.max(usize::from(kept == 0)).min(self.whole.len()));
        let blanks = std::iter::repeat_n(None, self.whole.len() - whole.len());
        blanks.chain(whole.chars().chain(point).chain(fraction[..kept].chars()).map(Some)).collect()
    }

    fn write(&self, is_negative: bool, whole: &str, fraction: &str) -> String {
        let (blank, cells) = (if self.has("FM") { "" } else { " " }, self.cells(whole, fraction));
        let signed = |negative, positive| if is_negative { negative } else { positive };
        let is_digit = |pattern: &&str| matches!(*pattern, "9" | "0");
        let digits_after_sign = self.patterns().skip_while(|it| *it != "S").take_while(|it| !matches!(*it, "." | "D"));
        let leads = digits_after_sign.filter(is_digit).count() > 0
            || (self.whole.is_empty() && self.patterns().next() == Some("S"));
        let (opening, closing) = match () {
            () if self.has("S") && leads => (signed("-", "+"), ""),
            () if self.has("S") => ("", signed("-", "+")),
            () if self.has("PR") => (signed("<", blank), signed(">", blank)),
            () if self.has("MI") || self.has("SG") => ("", ""),
            () => (signed("-", blank), ""),
        };
        let (first, mut at, mut text) = (cells.iter().position(Option::is_some), 0, String::new());
        for item in &self.items {
            match item {
                Ok(("9" | "0" | "." | "D", _)) => {
                    text += if Some(at) == first { opening } else { "" };
                    match cells.get(at) {
                        Some(Some(cell)) => text.push(*cell),
                        Some(None) => text += blank,
                        None => {}
                    }
                    at += 1;
                    text += if at == cells.len() { closing } else { "" };
                }
                Ok(("," | "G", _)) => text += if first.is_some_and(|first| first < at) { "," } else { blank },
                Ok(("MI", _)) => text += signed("-", blank),
                Ok(("PL", _)) => text += signed(blank, "+"),
                Ok(("SG", _)) => text += signed("-", "+"),
                Ok(("L", _)) => text.push(' '),
                Ok(("TH", case)) if !is_negative && !cells.iter().any(|cell| matches!(cell, Some('.' | '#'))) => {
                    text += &cased(ordinal(whole), case);
                }
                Ok(("RN", case)) => {
                    let number = whole.parse().ok().filter(|number| !is_negative && (1..4000).contains(number));
                    let numeral = number.map_or("#".repeat(ROMAN_WIDTH), |number| cased(&roman(number), case));
                    text += &format!("{numeral:>0$}", ROMAN_WIDTH * blank.len());
                }
                Ok(_) => {}
                Err(literal) => text += literal,
            }
        }
        text
    }
}

pub fn to_char(row: &Row<'_>) -> Result<Value<'static>> {
    let mut template = Template::new(row.text(1))?;
    let is_float = row.kernel.arguments[0] == SqlType::Double;
    let places = template.fraction.len() + template.shift;
    if places > 1000 {
        return Err(SqlError::unsupported("a template with over 1,000 decimal places"));
    }
    if template.has("EEEE") {
        return scientific(if is_float { row.float(0) } else { row.shown(0).parse().unwrap_or(f64::NAN) }, places);
    }
    let shown = match is_float {
        true if row.float(0).is_finite() => {
            // A double is sure of only so many digits.
            let sure = (f64::DIGITS as usize).saturating_sub(format!("{:.0}", row.float(0).abs()).len());
            let dropped = template.fraction.len().saturating_sub(sure);
            template.fraction.truncate(sure);
            format!("{:.1$}", row.float(0), places - dropped)
        }
        true => "#".to_owned(),
        false => {
            SqlType::Numeric.display(&row.exact(0).round(places as i64, Rounding::Nearest).value(SqlType::Numeric)?)
        }
    };
    let size = shown.trim_start_matches('-');
    let (whole, fraction) = size.split_once('.').unwrap_or((size, ""));
    let fraction = format!("{fraction:0<0$}", template.fraction.len() + template.shift);
    let (moved, fraction) = fraction.split_at(template.shift);
    Ok(template.write(size.len() < shown.len(), &format!("{whole}{moved}"), fraction).into())
}

fn scientific(value: f64, places: usize) -> Result<Value<'static>> {
    let text = format!("{:.places$e}", value.abs());
    let (digits, exponent) = text.split_once('e').ok_or_else(|| SqlError::unsupported(format!("EEEE for {value}")))?;
    let (sign, exponent) = (if value < 0.0 { '-' } else { ' ' }, exponent.parse().unwrap_or(0));
    Ok(format!("{sign}{digits}e{exponent:+03}").into())
}

/// Each pattern takes one character, or none if that is a digit and the pattern is not for one.
pub fn to_number(row: &Row<'_>) -> Result<Value<'static>> {
    let template = Template::new(row.text(1))?;
    if template.items.is_empty() {
        return Ok(Value::Null);
    }
    if let Some(pattern) = ["RN", "EEEE", "V"].into_iter().find(|pattern| template.has(pattern)) {
        return Err(SqlError::unsupported(format!("\"{pattern}\" in to_number")));
    }
    let (mut letters, mut digits, mut is_negative) = (row.text(0).chars().peekable(), String::new(), false);
    let has_point = template.has(".") || template.has("D");
    for item in &template.items {
        match item {
            Ok(("9" | "0" | "." | "D", _)) => {
                letters.next_if_eq(&' ');
                if digits.is_empty() {
                    is_negative |= letters.next_if(|sign| "+-<".contains(*sign)).is_some_and(|sign| sign != '+');
                }
                let places = digits.split_once('.').map(|(_, fraction)| fraction.len());
                match letters.next() {
                    Some(digit @ '0'..='9') if places.is_none_or(|places| places < template.fraction.len()) => {
                        digits.push(digit)
                    }
                    Some('.') if has_point && places.is_none() => digits.push('.'),
                    Some('-') => is_negative |= template.has("S") || template.has("MI"),
                    _ => {}
                }
            }
            Ok(("," | "G", _)) => _ = letters.next_if_eq(&','),
            Ok(("S" | "SG" | "MI" | "PL", _)) => {
                is_negative |= letters.next_if(|sign| "+-".contains(*sign)) == Some('-')
            }
            Ok(("L" | "TH", _)) => _ = letters.next_if(|letter| !"0123456789.,+-".contains(*letter)),
            Ok(_) => {}
            Err(literal) => literal.chars().for_each(|_| _ = letters.next()),
        }
    }
    Ok(SqlType::Numeric.parse_text(&format!("{}{digits}", if is_negative { '-' } else { ' ' }))?.into_owned())
}
