//! Finds a regular expression's matches as PostgreSQL does.
//!
//! - Of the matches that start first, the longest is taken: `Mr|Mrs` finds all of "Mrs".
//! - A pattern with a lazy quantifier takes the one that its branches and quantifiers prefer, as in Perl.

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::meta::{BuildError, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::regexp_spelling::respelled;

/// How many compiled patterns a thread keeps.
const KEPT_PATTERNS: usize = 16;

thread_local! {
    /// Each with its pattern and its flags, oldest first.
    static COMPILED: RefCell<Vec<(String, String, Search)>> = const { RefCell::new(Vec::new()) };
}

pub struct Search {
    preferred: Regex,
    /// Goes on past a match while there may be a longer one.
    longest: Option<Regex>,
}

pub struct Found<'a> {
    text: &'a str,
    pub range: Range<usize>,
    groups: Captures,
}

pub fn with_search<T>(pattern: &str, flags: &str, work: impl FnOnce(&Search) -> Result<T>) -> Result<T> {
    COMPILED.with_borrow_mut(|compiled| {
        if let Some((.., search)) = compiled.iter().find(|known| known.0 == pattern && known.1 == flags) {
            return work(search);
        }
        let search = Search::new(&respelled(pattern, flags)?)?;
        let result = work(&search);
        if compiled.len() == KEPT_PATTERNS {
            compiled.remove(0);
        }
        compiled.push((pattern.to_owned(), flags.to_owned(), search));
        result
    })
}

impl Search {
    fn new(pattern: &str) -> Result<Self> {
        let build = |kind| Regex::builder().configure(Regex::config().match_kind(kind)).build(pattern).map_err(invalid);
        let preferred = build(MatchKind::LeftmostFirst)?;
        Ok(Self { preferred, longest: (!is_lazy(pattern)).then(|| build(MatchKind::All)).transpose()? })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.preferred.is_match(text)
    }

    /// The matches from the byte `from` on, among which may be an empty one right after another.
    pub fn matches<'a>(&self, text: &'a str, mut from: Option<usize>) -> impl Iterator<Item = Found<'a>> {
        std::iter::from_fn(move || {
            let found = self.first(text, from?)?;
            let end = found.range.end;
            from = match found.range.is_empty() {
                true => text[end..].chars().next().map(|next| end + next.len_utf8()),
                false => Some(end),
            };
            Some(found)
        })
    }

    fn first<'a>(&self, text: &'a str, from: usize) -> Option<Found<'a>> {
        let mut input = Input::new(text).range(from..);
        if self.longest.is_some() {
            input.set_start(self.preferred.search(&input)?.start());
            input.set_anchored(Anchored::Yes);
        }
        let regex = self.longest.as_ref().unwrap_or(&self.preferred);
        let mut groups = regex.create_captures();
        regex.search_captures(&input, &mut groups);
        Some(Found { text, range: groups.get_match()?.range(), groups })
    }
}

impl<'a> Found<'a> {
    /// Not counting group 0, which is the whole match.
    pub fn group_count(&self) -> usize {
        self.groups.group_len() - 1
    }

    pub fn group_range(&self, group: usize) -> Option<Range<usize>> {
        self.groups.get_group(group).map(|span| span.range())
    }

    pub fn group(&self, group: usize) -> Option<&'a str> {
        self.group_range(group).map(|range| &self.text[range])
    }
}

fn is_lazy(pattern: &str) -> bool {
    let (mut letters, mut follows_quantifier) = (pattern.chars(), false);
    while let Some(letter) = letters.next() {
        if letter == '?' && follows_quantifier {
            return true;
        }
        follows_quantifier = matches!(letter, '*' | '+' | '?' | '}');
        if letter == '\\' {
            letters.next();
        }
    }
    pattern.contains("(?U")
}

fn invalid(error: BuildError) -> SqlError {
    let error = error.syntax_error().map_or_else(|| "it is too large".to_owned(), ToString::to_string);
    let cause = error.rsplit_once("error: ").map_or(error.as_str(), |(_, cause)| cause);
    SqlState::INVALID_REGULAR_EXPRESSION.error(format!("invalid regular expression: {cause}"))
}
