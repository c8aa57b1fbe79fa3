//! Functions of text and bytes. Most are DataFusion's, listed here under PostgreSQL's signatures.

use std::borrow::Cow;

use tricklehouse_types::SqlType::{BigInt, Boolean, Bytea, Integer, Text};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::array_build::flat;
use super::kernel::{Body, Kernel, Row};
use super::{Overload, lenient, own, stock};

/// The longest text that a function builds. A failed allocation would end the process.
pub const MAX_BUILT_BYTES: i64 = 256 << 20;

pub const OVERLOADS: &[Overload] = &[
    stock("ascii", &[Text], Integer),
    stock("bit_length", &[Text], Integer),
    stock("btrim", &[Text], Text),
    stock("btrim", &[Text, Text], Text),
    own("chr", &[Integer], Text, character),
    stock("initcap", &[Text], Text),
    stock("left", &[Text, Integer], Text),
    stock("length", &[Text], Integer),
    own("length", &[Bytea], Integer, |row| Ok(Value::Int(row.bytes(0).len() as i64))),
    stock("lower", &[Text], Text),
    own("lpad", &[Text, Integer], Text, |row| pad(row, " ", true)),
    own("lpad", &[Text, Integer, Text], Text, |row| pad(row, row.text(2), true)),
    stock("ltrim", &[Text], Text),
    stock("ltrim", &[Text, Text], Text),
    stock("md5", &[Text], Text),
    stock("md5", &[Bytea], Text),
    stock("octet_length", &[Text], Integer),
    own("octet_length", &[Bytea], Integer, |row| Ok(Value::Int(row.bytes(0).len() as i64))),
    stock("overlay", &[Text, Text, Integer], Text),
    stock("overlay", &[Text, Text, Integer, Integer], Text),
    own("repeat", &[Text, Integer], Text, |row| Ok(row.text(0).repeat(count(row.int(1), row.text(0).len())?).into())),
    own("replace", &[Text, Text, Text], Text, replace),
    stock("reverse", &[Text], Text),
    stock("right", &[Text, Integer], Text),
    own("rpad", &[Text, Integer], Text, |row| pad(row, " ", false)),
    own("rpad", &[Text, Integer, Text], Text, |row| pad(row, row.text(2), false)),
    stock("rtrim", &[Text], Text),
    stock("rtrim", &[Text, Text], Text),
    stock("sha224", &[Bytea], Bytea),
    stock("sha384", &[Bytea], Bytea),
    stock("sha256", &[Bytea], Bytea),
    stock("sha512", &[Bytea], Bytea),
    stock("split_part", &[Text, Text, Integer], Text),
    stock("starts_with", &[Text, Text], Boolean),
    lenient("string_to_array", &[Text, Text], SqlType::TEXT_ARRAY, to_array),
    lenient("string_to_array", &[Text, Text, Text], SqlType::TEXT_ARRAY, to_array),
    stock("strpos", &[Text, Text], Integer),
    stock("substr", &[Text, Integer], Text),
    stock("substr", &[Text, Integer, Integer], Text),
    own("to_bin", &[Integer], Text, |row| Ok(format!("{:b}", row.int(0) as i32).into())),
    own("to_bin", &[BigInt], Text, |row| Ok(format!("{:b}", row.int(0)).into())),
    own("to_oct", &[Integer], Text, |row| Ok(format!("{:o}", row.int(0) as i32).into())),
    own("to_oct", &[BigInt], Text, |row| Ok(format!("{:o}", row.int(0)).into())),
    own("to_hex", &[Integer], Text, |row| Ok(format!("{:x}", row.int(0) as i32).into())),
    own("to_hex", &[BigInt], Text, |row| Ok(format!("{:x}", row.int(0)).into())),
    stock("translate", &[Text, Text, Text], Text),
    stock("upper", &[Text], Text),
    // What operators and keywords call.
    own("bpchar", &[Text], Text, |row| Ok(row.text(0).trim_end_matches(' ').to_owned().into())),
    own("byteacat", &[Bytea, Bytea], Bytea, |row| {
        check_built(row.bytes(0).len() + row.bytes(1).len())?;
        Ok(Value::Bytes(Cow::Owned([row.bytes(0), row.bytes(1)].concat())))
    }),
    own("like_escape", &[Text, Text], Text, like_escape),
];

/// Gives a value as a client sees it, which for a boolean is not what a cast to text gives.
pub fn shown(of: SqlType) -> Kernel {
    Kernel::new("shown", vec![of], Text, Body::Cells(|row| Ok(row.shown(0).into())))
}

/// The parts of a text between its separators, or its characters if the separator is NULL. A part that equals the
/// third argument is NULL.
pub fn pieces<'a>(row: &'a Row<'_>) -> impl Iterator<Item = Value<'a>> {
    let (text, separator) = (row.text(0), row.text(1));
    let parts: Box<dyn Iterator<Item = &str>> = match separator {
        _ if text.is_empty() || row.is_null(1) => Box::new(text.split_inclusive(|_| true)),
        "" => Box::new(std::iter::once(text)),
        _ => Box::new(text.split(separator)),
    };
    parts.map(|part| Some(part).filter(|part| row.is_null(2) || *part != row.text(2)).into())
}

fn to_array(row: &Row<'_>) -> Result<Value<'static>> {
    if row.is_null(0) { Ok(Value::Null) } else { flat(Text, pieces(row).map(Ok)) }
}

fn replace(row: &Row<'_>) -> Result<Value<'static>> {
    let (text, from, to) = (row.text(0), row.text(1), row.text(2));
    if from.is_empty() {
        return Ok(text.to_owned().into());
    }
    if text.len() * to.len() > MAX_BUILT_BYTES as usize {
        count(text.matches(from).count() as i64, to.len())?;
    }
    Ok(text.replace(from, to).into())
}

fn count(asked: i64, bytes_each: usize) -> Result<usize> {
    match asked.max(0) {
        count if count * bytes_each as i64 <= MAX_BUILT_BYTES => Ok(count as usize),
        _ => Err(too_long()),
    }
}

pub fn check_built(bytes: usize) -> Result<()> {
    count(1, bytes).map(drop)
}

pub fn too_long() -> SqlError {
    SqlState::PROGRAM_LIMIT_EXCEEDED.error("requested length too large")
}

fn character(row: &Row<'_>) -> Result<Value<'static>> {
    let code = row.int(0);
    match u32::try_from(code).map(char::from_u32) {
        Err(_) => Err(SqlState::INVALID_PARAMETER_VALUE.error("character number must be positive")),
        Ok(Some('\0')) => Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error("null character not permitted")),
        Ok(None) => {
            Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("requested character not valid for encoding: {code}")))
        }
        Ok(Some(character)) => Ok(character.to_string().into()),
    }
}

fn pad(row: &Row<'_>, fill: &str, before: bool) -> Result<Value<'static>> {
    let length = count(row.int(1), char::MAX.len_utf8())?;
    let kept: String = row.text(0).chars().take(length).collect();
    let padding: String = fill.chars().cycle().take(length - kept.chars().count()).collect();
    Ok(if before { padding + &kept } else { kept + &padding }.into())
}

/// Respells a `LIKE` pattern to have the backslash as its escape.
fn like_escape(row: &Row<'_>) -> Result<Value<'static>> {
    let mut escapes = row.text(1).chars();
    let (escape, None) = (escapes.next(), escapes.next()) else {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error("the escape string must be empty or one character"));
    };
    let (mut pattern, mut escaped) = (String::new(), false);
    for letter in row.text(0).chars() {
        match letter {
            _ if escaped => pattern.push(letter),
            _ if Some(letter) == escape => pattern.push('\\'),
            '\\' => pattern.push_str("\\\\"),
            _ => pattern.push(letter),
        }
        escaped = !escaped && Some(letter) == escape;
    }
    Ok(pattern.into())
}
