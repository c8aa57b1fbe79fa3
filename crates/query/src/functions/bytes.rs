//! Parts of a `bytea`, and its encodings as text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tricklehouse_types::SqlType::{Bytea, Integer, Text};
use tricklehouse_types::{Result, SqlError, SqlState, Value, utf8};

use super::kernel::Row;
use super::{Overload, own};

/// The bytes that fill a line of base64.
const LINE_BYTES: usize = 57;

pub const OVERLOADS: &[Overload] = &[
    own("encode", &[Bytea, Text], Text, encode),
    own("decode", &[Text, Text], Bytea, decode),
    own("convert_from", &[Bytea, Text], Text, |row| Ok(in_utf8(row).and(utf8(row.bytes(0)))?.to_owned().into())),
    own("convert_to", &[Text, Text], Bytea, |row| {
        in_utf8(row).map(|()| Value::Bytes(row.text(0).as_bytes().to_vec().into()))
    }),
    own("substr", &[Bytea, Integer], Bytea, some_bytes),
    own("substr", &[Bytea, Integer, Integer], Bytea, some_bytes),
    own("get_byte", &[Bytea, Integer], Integer, |row| {
        let byte = usize::try_from(row.int(1)).ok().and_then(|at| row.bytes(0).get(at));
        byte.map(|byte| Value::Int((*byte).into()))
            .ok_or_else(|| SqlState::ARRAY_SUBSCRIPT_ERROR.error(format!("index {} out of valid range", row.int(1))))
    }),
];

fn encode(row: &Row<'_>) -> Result<Value<'static>> {
    let line = |bytes: &[u8]| BASE64_STANDARD.encode(bytes) + if bytes.len() == LINE_BYTES { "\n" } else { "" };
    let escaped = |byte: &u8| match byte {
        0 | 128.. => format!("\\{byte:03o}"),
        b'\\' => r"\\".to_owned(),
        _ => char::from(*byte).into(),
    };
    Ok(Value::from(match row.text(1).to_ascii_lowercase().as_str() {
        "hex" => row.shown(0).split_off(2),
        "base64" => row.bytes(0).chunks(LINE_BYTES).map(line).collect(),
        "escape" => row.bytes(0).iter().map(escaped).collect::<String>(),
        _ => return Err(unknown_encoding(row)),
    }))
}

fn decode(row: &Row<'_>) -> Result<Value<'static>> {
    let text = row.text(0);
    match row.text(1).to_ascii_lowercase().as_str() {
        "hex" => Bytea.parse_text(&format!("\\x{text}")).map(Value::into_owned),
        "base64" => match BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()) {
            Ok(bytes) => Ok(Value::Bytes(bytes.into())),
            Err(error) => Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("invalid base64: {error}"))),
        },
        "escape" if text.starts_with("\\x") => {
            Err(SqlState::INVALID_TEXT_REPRESENTATION.error("invalid input syntax for type bytea"))
        }
        "escape" => Bytea.parse_text(text).map(Value::into_owned),
        _ => Err(unknown_encoding(row)),
    }
}

fn unknown_encoding(row: &Row<'_>) -> SqlError {
    SqlState::INVALID_PARAMETER_VALUE.error(format!("unrecognized encoding: \"{}\"", row.text(1)))
}

fn some_bytes(row: &Row<'_>) -> Result<Value<'static>> {
    let (bytes, first, count) = (row.bytes(0), row.int(1) - 1, row.int_or(2, u32::MAX.into()));
    if count < 0 {
        return Err(SqlState::SUBSTRING_ERROR.error("negative substring length not allowed"));
    }
    let [from, to] = [first, first + count].map(|at| at.clamp(0, bytes.len() as i64) as usize);
    Ok(Value::Bytes(bytes[from..to].to_vec().into()))
}

fn in_utf8(row: &Row<'_>) -> Result<()> {
    match row.text(1).replace('-', "").eq_ignore_ascii_case("utf8") {
        true => Ok(()),
        false => Err(SqlError::unsupported(format!("the encoding {}", row.text(1)))),
    }
}
