//! Regular expressions: PostgreSQL's flags, escapes and replacements, on the engine of the `regex` crate.
//!
//! - A newline is a character like any other, unless a flag says otherwise.

use std::ops::Range;

use datafusion::logical_expr::ScalarUDFImpl;
use tricklehouse_types::SqlType::{Boolean, Integer, Text};
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::array_build::flat;
use super::kernel::{Body, Kernel, Row};
use super::regexp_search::{Found, with_search};
use super::regexp_spelling::{respelled, similar};
use super::text::{MAX_BUILT_BYTES, too_long};
use super::{Overload, own};
use crate::meter;

const TEXTS: SqlType = SqlType::TEXT_ARRAY;

pub const OVERLOADS: &[Overload] = &[
    own("regexp_count", &[Text, Text], Integer, count),
    own("regexp_count", &[Text, Text, Integer], Integer, count),
    own("regexp_count", &[Text, Text, Integer, Text], Integer, count),
    own("regexp_instr", &[Text, Text], Integer, position),
    own("regexp_instr", &[Text, Text, Integer], Integer, position),
    own("regexp_instr", &[Text, Text, Integer, Integer], Integer, position),
    own("regexp_instr", &[Text, Text, Integer, Integer, Integer], Integer, position),
    own("regexp_instr", &[Text, Text, Integer, Integer, Integer, Text], Integer, position),
    own("regexp_instr", &[Text, Text, Integer, Integer, Integer, Text, Integer], Integer, position),
    own("regexp_like", &[Text, Text], Boolean, like),
    own("regexp_like", &[Text, Text, Text], Boolean, like),
    own("regexp_match", &[Text, Text], TEXTS, first_match),
    own("regexp_match", &[Text, Text, Text], TEXTS, first_match),
    own("regexp_replace", &[Text, Text, Text], Text, replace),
    own("regexp_replace", &[Text, Text, Text, Text], Text, replace),
    own("regexp_replace", &[Text, Text, Text, Integer], Text, replace),
    own("regexp_replace", &[Text, Text, Text, Integer, Integer], Text, replace),
    own("regexp_replace", &[Text, Text, Text, Integer, Integer, Text], Text, replace),
    own("regexp_split_to_array", &[Text, Text], TEXTS, |row| flat(Text, pieces(row)?.into_iter().map(Ok))),
    own("regexp_split_to_array", &[Text, Text, Text], TEXTS, |row| flat(Text, pieces(row)?.into_iter().map(Ok))),
    own("regexp_substr", &[Text, Text], Text, part),
    own("regexp_substr", &[Text, Text, Integer], Text, part),
    own("regexp_substr", &[Text, Text, Integer, Integer], Text, part),
    own("regexp_substr", &[Text, Text, Integer, Integer, Text], Text, part),
    own("regexp_substr", &[Text, Text, Integer, Integer, Text, Integer], Text, part),
    // What keywords call.
    own("substring_by_pattern", &[Text, Text], Text, |row| first_group(row.text(0), row.text(1))),
    own("substring_by_pattern", &[Text, Text, Text], Text, |row| {
        first_group(row.text(0), &similar(row.text(1), row.text(2))?)
    }),
    own("similar_to_escape", &[Text], Text, |row| Ok(similar(row.text(0), "\\")?.into())),
    own("similar_to_escape", &[Text, Text], Text, |row| Ok(similar(row.text(0), row.text(1))?.into())),
];

/// Respells a pattern for DataFusion's operators, which use the same engine.
pub fn pattern() -> Kernel {
    Kernel::new("regexp_pattern", vec![Text], Text, Body::Cells(|row| Ok(respelled(row.text(0), "")?.into())))
}

/// An argument that must be at least `least`, which it is if it is left out.
fn at_least(row: &Row<'_>, at: usize, name: &str, least: i64) -> Result<usize> {
    match row.int_or(at, least) {
        value if value >= least => Ok(value as usize),
        value => {
            Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("invalid value for parameter \"{name}\": {value}")))
        }
    }
}

/// The byte at which the search starts, if the text is that long.
fn start(row: &Row<'_>, at: usize) -> Result<Option<usize>> {
    let starts = row.text(0).char_indices().map(|(at, _)| at);
    Ok(starts.chain([row.text(0).len()]).nth(at_least(row, at, "start", 1)? - 1))
}

/// The flags of a function that takes no `g`.
fn flags<'a>(row: &'a Row<'_>, at: usize) -> Result<&'a str> {
    let message = || format!("{}() does not support the \"global\" option", row.kernel.name());
    if row.text(at).contains('g') { Err(SqlState::INVALID_PARAMETER_VALUE.error(message())) } else { Ok(row.text(at)) }
}

fn count(row: &Row<'_>) -> Result<Value<'static>> {
    with_search(row.text(1), flags(row, 3)?, |search| {
        Ok(Value::Int(search.matches(row.text(0), start(row, 2)?).count() as i64))
    })
}

fn like(row: &Row<'_>) -> Result<Value<'static>> {
    with_search(row.text(1), flags(row, 2)?, |search| Ok(Value::Boolean(search.is_match(row.text(0)))))
}

/// The match that the third and fourth arguments choose, or the group of it that follows the flags.
fn chosen(row: &Row<'_>, flags_at: usize) -> Result<Option<Range<usize>>> {
    let (from, nth, group) = (start(row, 2)?, at_least(row, 3, "n", 1)?, at_least(row, flags_at + 1, "subexpr", 0)?);
    with_search(row.text(1), flags(row, flags_at)?, |search| {
        let found = search.matches(row.text(0), from).nth(nth - 1);
        Ok(found.and_then(|found| found.group_range(if (group, found.group_count()) == (1, 0) { 0 } else { group })))
    })
}

fn part(row: &Row<'_>) -> Result<Value<'static>> {
    Ok(chosen(row, 4)?.map(|found| row.text(0)[found].to_owned()).into())
}

fn position(row: &Row<'_>) -> Result<Value<'static>> {
    let wants_end = at_least(row, 4, "endoption", 0)? > 0;
    let byte = chosen(row, 5)?.map(|found| if wants_end { found.end } else { found.start });
    Ok(Value::Int(byte.map_or(0, |byte| row.text(0)[..byte].chars().count() as i64 + 1)))
}

/// The groups of a match, or the whole of it if the pattern has none.
fn groups<'a>(found: &Found<'a>) -> impl Iterator<Item = Value<'a>> {
    (found.group_count().min(1)..=found.group_count()).map(|group| found.group(group).into())
}

fn first_group(text: &str, pattern: &str) -> Result<Value<'static>> {
    with_search(pattern, "", |search| {
        Ok(search
            .matches(text, Some(0))
            .next()
            .and_then(|found| groups(&found).next())
            .map_or(Value::Null, Value::into_owned))
    })
}

fn first_match(row: &Row<'_>) -> Result<Value<'static>> {
    flags(row, 2)?;
    Ok(match_arrays(row)?.pop().unwrap_or(Value::Null))
}

/// An array of the groups of the first match, or with the flag `g` of each.
pub fn match_arrays(row: &Row<'_>) -> Result<Vec<Value<'static>>> {
    with_search(row.text(1), row.text(2), |search| {
        let found = search.matches(row.text(0), Some(0)).take(if row.text(2).contains('g') { usize::MAX } else { 1 });
        meter::collect(found.map(|found| flat(Text, groups(&found).map(Ok))), row.kernel.name())
    })
}

/// The text between the matches. An empty match counts only between two characters that no match has taken.
pub fn pieces(row: &Row<'_>) -> Result<Vec<Value<'static>>> {
    with_search(row.text(1), flags(row, 2)?, |search| {
        let (text, mut copied) = (row.text(0), 0);
        let found = search.matches(text, Some(0)).map(|found| found.range);
        let ends = found.filter(|found| found.start < text.len()).map(Some).chain([None]);
        let pieces = ends.filter_map(|found| match found {
            Some(found) => (found.end > copied).then(|| &text[std::mem::replace(&mut copied, found.end)..found.start]),
            None => Some(&text[copied..]),
        });
        meter::collect(pieces.map(|piece| Ok(piece.to_owned().into())), row.kernel.name())
    })
}

/// The flags come last. Before them may come where to start, and which match to replace, 0 being all.
fn replace(row: &Row<'_>) -> Result<Value<'static>> {
    let (text, is_placed) = (row.text(0), row.kernel.arguments.get(3) == Some(&Integer));
    let (from, flags) = if is_placed { (start(row, 3)?, row.text(5)) } else { (Some(0), row.text(3)) };
    let nth = if row.cells.len() > 4 { at_least(row, 4, "n", 0)? } else { usize::from(!flags.contains('g')) };
    with_search(row.text(1), flags, |search| {
        let (mut result, mut copied) = (String::new(), 0);
        for found in search.matches(text, from).skip(nth.saturating_sub(1)).take(if nth == 0 { usize::MAX } else { 1 })
        {
            result.push_str(&text[copied..found.range.start]);
            expand(row.text(2), &found, &mut result)?;
            copied = found.range.end;
        }
        Ok((result + &text[copied..]).into())
    })
}

/// Only `\1` to `\9`, `\&` and `\\` are special in a replacement.
fn expand(replacement: &str, found: &Found<'_>, result: &mut String) -> Result<()> {
    let mut letters = replacement.chars().peekable();
    while let Some(letter) = letters.next() {
        match letters.next_if(|next| letter == '\\' && matches!(next, '1'..='9' | '&' | '\\')) {
            None | Some('\\') => result.push(letter),
            Some(group) => result.extend(found.group(group.to_digit(10).unwrap_or(0) as usize)),
        }
        if result.len() as i64 > MAX_BUILT_BYTES {
            return Err(too_long());
        }
    }
    Ok(())
}
