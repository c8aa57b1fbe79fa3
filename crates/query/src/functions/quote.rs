//! Text for a reader or a parser: `format`, the `quote_` functions, and a row's text.

use tricklehouse_types::SqlType::{Boolean, Numeric, Text};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::decimal::Rounding;
use super::kernel::{Body, Kernel, Row};
use super::text::{MAX_BUILT_BYTES, too_long};
use super::{Overload, own};

pub const OVERLOADS: &[Overload] = &[
    own("quote_ident", &[Text], Text, |row| Ok(identifier(row.text(0)).into())),
    own("parse_ident", &[Text], SqlType::TEXT_ARRAY, name_parts),
    own("parse_ident", &[Text, Boolean], SqlType::TEXT_ARRAY, name_parts),
    own("pg_size_pretty", &[Numeric], Text, pretty_size),
];

/// The keywords that cannot be every kind of name.
pub const KEYWORDS: &str = "\
    all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case \
    cast char character check coalesce collate collation column concurrently constraint create cross current_catalog \
    current_date current_role current_schema current_time current_timestamp current_user dec decimal default \
    deferrable desc distinct do else end except exists extract false fetch float for foreign freeze from full grant \
    greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join \
    json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar json_serialize \
    json_table json_value lateral leading least left like limit localtime localtimestamp merge_action national \
    natural nchar none normalize not notnull null nullif numeric offset on only or order out outer overlaps overlay \
    placing position precision primary real references returning right row select session_user setof similar \
    smallint some substring symmetric system_user table tablesample then time timestamp to trailing treat trim true \
    union unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat \
    xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable";

/// A name as PostgreSQL writes it.
pub fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !KEYWORDS.split(' ').any(|keyword| keyword == name);
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// Unless a second argument is false, nothing may follow the name.
fn name_parts(row: &Row<'_>) -> Result<Value<'static>> {
    let (mut rest, is_letter) = (row.text(0), |it: char| it.is_ascii_alphabetic() || it == '_' || !it.is_ascii());
    let parts = take_parts(&mut rest, |at, it| is_letter(it) || (at > 0 && (it.is_ascii_digit() || it == '$')));
    let parts = parts.filter(|_| rest.is_empty() || !row.flag_or(1, true));
    let parts = parts.ok_or_else(|| invalid(format!("string is not a valid identifier: \"{}\"", row.text(0))))?;
    SqlType::TEXT_ARRAY.array_value(parts.into_iter().map(|part| Ok(part.into())))
}

/// The parts of a name such as `shop."Orders"`, as a function that takes a table's name reads it.
pub fn split_name(mut text: &str) -> Option<Vec<String>> {
    take_parts(&mut text, |_, letter| letter != '.' && !letter.is_ascii_whitespace()).filter(|_| text.is_empty())
}

/// `fits` says whether a letter may stand at some place of a part that has no quotes.
fn take_parts(rest: &mut &str, fits: impl Fn(usize, char) -> bool) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    while parts.is_empty() || take(rest, '.') {
        *rest = rest.trim_ascii_start();
        let mut pieces = Vec::new();
        while take(rest, '"') {
            let (piece, after) = rest.split_once('"')?;
            pieces.push(piece.to_owned());
            *rest = after;
        }
        if pieces.is_empty() {
            let end = rest.char_indices().find(|(at, letter)| !fits(*at, *letter)).map_or(rest.len(), |(at, _)| at);
            pieces.push(rest[..end].to_ascii_lowercase());
            *rest = &rest[end..];
        }
        parts.push(Some(pieces.join("\"")).filter(|part| !part.is_empty())?);
        *rest = rest.trim_ascii_start();
    }
    Some(parts)
}

fn quoted(text: Option<String>) -> String {
    let Some(text) = text else { return "NULL".to_owned() };
    format!("{}'{}'", if text.contains('\\') { "E" } else { "" }, text.replace('\\', "\\\\").replace('\'', "''"))
}

fn shown(row: &Row<'_>, at: usize) -> Option<String> {
    (!row.is_null(at)).then(|| row.shown(at))
}

pub fn literal(row: &Row<'_>) -> Result<Value<'static>> {
    let is_flag = row.kernel.arguments[0] == Boolean && !row.is_null(0);
    Ok(quoted(if is_flag { Some(row.flag_or(0, false).to_string()) } else { shown(row, 0) }).into())
}

/// Each specifier is `%[position$][-][width]type`, where the width may be an argument too: `*` or `*position$`.
pub fn format(row: &Row<'_>) -> Result<Value<'static>> {
    if row.is_null(0) {
        return Ok(Value::Null);
    }
    let (mut rest, mut text, mut last) = (row.text(0), String::new(), 0);
    let mut argument = |position: Option<usize>| {
        last = position.unwrap_or(last + 1);
        match last {
            0 => Err(invalid("format specifies argument 0, but arguments are numbered from 1")),
            at if at < row.cells.len() => Ok(shown(row, at)),
            _ => Err(invalid("too few arguments for format()")),
        }
    };
    while let Some((plain, specifier)) = rest.split_once('%') {
        (text, rest) = (text + plain, specifier);
        if take(&mut rest, '%') {
            text.push('%');
            continue;
        }
        let (position, is_left) = (take_position(&mut rest), take(&mut rest, '-'));
        let width = match take(&mut rest, '*') {
            true => argument(take_position(&mut rest))?.map_or(Ok(0), |width| width.parse::<i64>()),
            false => Ok(take_number(&mut rest).unwrap_or(0) as i64),
        };
        let width = width.map_err(|_| SqlState::INVALID_TEXT_REPRESENTATION.error("a width must be an integer"))?;
        let mut letters = rest.chars();
        let value = match letters.next() {
            Some('s') => argument(position)?.unwrap_or_default(),
            Some('L') => quoted(argument(position)?),
            Some('I') => identifier(&argument(position)?.ok_or_else(|| {
                SqlState::NULL_VALUE_NOT_ALLOWED.error("null values cannot be formatted as an SQL identifier")
            })?),
            Some(other) => return Err(invalid(format!("unrecognized format() type specifier \"{other}\""))),
            None => return Err(invalid("unterminated format() type specifier")),
        };
        let blanks = (width.unsigned_abs() as usize).saturating_sub(value.chars().count());
        if blanks.saturating_add(text.len() + value.len()) > MAX_BUILT_BYTES as usize {
            return Err(too_long());
        }
        text += &if is_left || width < 0 { value + &" ".repeat(blanks) } else { " ".repeat(blanks) + &value };
        rest = letters.as_str();
    }
    Ok((text + rest).into())
}

fn take(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).inspect(|after| *rest = after).is_some()
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    digits.parse::<u32>().ok().inspect(|_| *rest = after).map(|number| number as usize)
}

fn take_position(rest: &mut &str) -> Option<usize> {
    let mut after = *rest;
    take_number(&mut after).filter(|_| take(&mut after, '$')).inspect(|_| *rest = after)
}

fn invalid(message: impl Into<String>) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(message)
}

/// Gives the text of a row whose fields are of these types: `(1,"a b",)`.
pub fn row_text(fields: Vec<SqlType>) -> Kernel {
    let body = Body::CellsWithNulls(|row| {
        let field = |at| match shown(row, at) {
            Some(text)
                if text.is_empty() || text.contains(|it: char| it.is_ascii_whitespace() || "\"\\(),".contains(it)) =>
            {
                format!("\"{}\"", text.replace('"', "\"\"").replace('\\', "\\\\"))
            }
            text => text.unwrap_or_default(),
        };
        Ok(format!("({})", (0..row.cells.len()).map(field).collect::<Vec<_>>().join(",")).into())
    });
    Kernel::new("row_text", fields, Text, body)
}

/// In the first unit that needs fewer than 10,240 of itself.
fn pretty_size(row: &Row<'_>) -> Result<Value<'static>> {
    const LIMIT: i128 = 10 << 10;
    let whole = row.exact(0).round(0, Rounding::TowardZero).value(SqlType::Decimal { precision: 38, scale: 0 })?;
    let Value::Decimal(bytes) = whole else { return Ok(Value::Null) };
    if bytes.abs() < LIMIT {
        return Ok(format!("{} bytes", row.shown(0)).into());
    }
    let sizes = ["kB", "MB", "GB", "TB", "PB"].into_iter().zip(1..);
    let mut sizes = sizes.map(|(unit, power)| (((bytes.abs() >> (10 * power - 1)) + 1) / 2, unit));
    let found = sizes.find(|(count, unit)| *count < LIMIT || *unit == "PB");
    Ok(found.map(|(count, unit)| format!("{} {unit}", count * bytes.signum())).into())
}
