//! The tokens that dates, times and intervals are spelled with.

use super::{MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::number::small;

/// Why a spelling was refused. The caller knows the type and the whole text, and words the error.
pub(super) enum Fault {
    Syntax,
    FieldOverflow,
    OffsetOverflow,
    UnknownZone(String),
}

/// The text that is not read yet.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a str);

impl<'a> Scanner<'a> {
    pub fn peek(&self) -> Option<u8> {
        self.0.bytes().next()
    }

    /// Skips `byte`, in either case, if it is next.
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek().is_some_and(|next| next.eq_ignore_ascii_case(&byte));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    /// Reads ASCII characters while they are `wanted`.
    pub fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take_while(|byte| byte.is_ascii() && wanted(*byte)).count());
        taken
    }

    pub fn digits(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_digit())
    }

    pub fn word(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_alphabetic())
    }

    /// Skips white space and commas, and shows what follows.
    pub fn next_token(&mut self) -> Option<u8> {
        self.take(|byte| byte.is_ascii_whitespace() || byte == b',');
        self.peek()
    }

    /// -1 after a minus; 1 after a plus or no sign.
    pub fn sign(&mut self) -> i64 {
        if self.eat(b'-') {
            return -1;
        }
        self.eat(b'+');
        1
    }

    pub fn number(&mut self) -> Result<i64, Fault> {
        number(self.digits())
    }

    /// A point and its digits; 0 if no point is next.
    pub fn fraction(&mut self) -> f64 {
        let start = self.0;
        if !self.eat(b'.') {
            return 0.0;
        }
        start[..=self.digits().len()].parse().unwrap_or(0.0)
    }

    /// Whether digits and a colon are next.
    pub fn at_clock(mut self) -> bool {
        !self.digits().is_empty() && self.eat(b':')
    }

    /// `h:m`, `h:m:s[.f]` or `m:s.f`.
    pub fn clock(&mut self) -> Result<Clock, Fault> {
        let first = self.number()?;
        self.eat(b':');
        let second = self.number()?;
        let (hours, minutes, seconds) = match self.peek() {
            Some(b'.') => (0, first, second),
            _ if self.eat(b':') => (first, second, self.number()?),
            _ => (first, second, 0),
        };
        Clock::new(hours, minutes, seconds, self.fraction())
    }
}

pub(super) fn number(digits: &str) -> Result<i64, Fault> {
    small(digits.as_bytes()).ok_or(if digits.is_empty() { Fault::Syntax } else { Fault::FieldOverflow })
}

/// A reading of a clock that has any number of hours.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub hours: i64,
    micros_past_hour: i64,
}

impl Clock {
    /// A leap second runs on into the next minute.
    pub fn new(hours: i64, minutes: i64, seconds: i64, fraction: f64) -> Result<Self, Fault> {
        if minutes > 59 || seconds > 60 {
            return Err(Fault::FieldOverflow);
        }
        let micros = (fraction * MICROS_PER_SECOND as f64).round_ties_even() as i64;
        Ok(Self { hours, micros_past_hour: minutes * MICROS_PER_MINUTE + seconds * MICROS_PER_SECOND + micros })
    }

    pub fn micros(self) -> i128 {
        i128::from(self.hours) * i128::from(MICROS_PER_HOUR) + i128::from(self.micros_past_hour)
    }
}
