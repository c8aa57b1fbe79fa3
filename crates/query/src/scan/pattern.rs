//! `LIKE` patterns whose only wildcard is `%`, matched by substring search. Arrow would use a regular
//! expression for any with more than one piece.

use memchr::memmem::Finder;

#[derive(Clone)]
pub struct Pattern {
    prefix: String,
    middle: Vec<Finder<'static>>,
    suffix: String,
}

impl Pattern {
    /// `None` for a pattern with `_` or an escape, or without `%`.
    pub fn new(pattern: &str) -> Option<Self> {
        let (prefix, rest) = pattern.split_once('%').filter(|_| !pattern.contains(['_', '\\']))?;
        let (middle, suffix) = rest.rsplit_once('%').unwrap_or(("", rest));
        let middle = middle.split('%').filter(|piece| !piece.is_empty()).map(|piece| Finder::new(piece).into_owned());
        Some(Self { prefix: prefix.to_owned(), middle: middle.collect(), suffix: suffix.to_owned() })
    }

    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        let mut rest = Some(text.as_bytes());
        // Comparing with an empty affix would still call memcmp for each row.
        if !self.prefix.is_empty() {
            rest = rest.and_then(|rest| rest.strip_prefix(self.prefix.as_bytes()));
        }
        if !self.suffix.is_empty() {
            rest = rest.and_then(|rest| rest.strip_suffix(self.suffix.as_bytes()));
        }
        let mut pieces = self.middle.iter();
        rest.and_then(|rest| {
            pieces.try_fold(rest, |rest, piece| Some(&rest[piece.find(rest)? + piece.needle().len()..]))
        })
        .is_some()
    }
}
