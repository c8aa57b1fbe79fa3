//! The keys by which arrays and `jsonb` sort, since neither sorts as it is held.
//!
//! - Keys compare byte by byte as PostgreSQL compares their values, so equal values have the same key.
//! - No key is a prefix of another, so the keys of parts can follow one another.

use tricklehouse_store::push_key;
use tricklehouse_types::{ArrayReader, Json, JsonKind, Result, SqlState, SqlType, Value};

use super::kernel::{Body, Kernel};

/// Sorts before any element, so an array comes before those that go on from it.
const END: u8 = 0;

pub fn has_key(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Json | SqlType::Jsonb | SqlType::Array(_))
}

pub fn key(of: SqlType) -> Kernel {
    let body = Body::Cells(|row| Ok(Value::Bytes(key_of(&row.cells[0], row.kernel.arguments[0])?.into())));
    Kernel::new("order_key", vec![of], SqlType::Bytea, body)
}

/// Gives the key of a row whose fields are of these types.
pub fn row_key(fields: Vec<SqlType>) -> Kernel {
    let body = Body::CellsWithNulls(|row| {
        let mut key = Vec::new();
        row.cells.iter().zip(&row.kernel.arguments).try_for_each(|(field, of)| push(field, *of, &mut key))?;
        Ok(Value::Bytes(key.into()))
    });
    Kernel::new("row_key", fields, SqlType::Bytea, body)
}

/// The key of a value of any type. NULL's is the greatest.
pub fn key_of(value: &Value<'_>, sql_type: SqlType) -> Result<Vec<u8>> {
    let mut key = Vec::new();
    push(value, sql_type, &mut key).map(|()| key)
}

pub fn push(value: &Value<'_>, sql_type: SqlType, out: &mut Vec<u8>) -> Result<()> {
    match (sql_type, value) {
        (SqlType::Json, _) => {
            return Err(SqlState::UNDEFINED_FUNCTION
                .error("could not identify an equality or ordering operator for type json")
                .with_hint("Cast it to jsonb."));
        }
        (SqlType::Jsonb, Value::Text(held)) => {
            let document = Json::new(held);
            // A whole document that is an empty array sorts below even null.
            out.push(if document.as_str() == "[]" { END + 1 } else { END + 2 });
            push_json(document, out)?;
        }
        (SqlType::Array(element), Value::Bytes(held)) => {
            let array = ArrayReader::new(element.sql_type(), held);
            array.elements().try_for_each(|value| push(&value?, array.element, out))?;
            out.extend([END, array.dimensions().len() as u8]);
            let (lengths, lowers) = (array.dimensions().map(|it| it.length), array.dimensions().map(|it| it.lower));
            lengths.chain(lowers).for_each(|bound| push_key(out, &Value::Int(bound.into())));
        }
        _ => push_key(out, value),
    }
    Ok(())
}

/// Kinds sort first, then containers by their size, and only then by what is in them.
#[recursive::recursive]
pub fn push_json(json: Json<'_>, out: &mut Vec<u8>) -> Result<()> {
    out.push(json.kind() as u8);
    match json.kind() {
        JsonKind::Null => {}
        JsonKind::String | JsonKind::Boolean => push_key(out, &Value::Text(json.unquoted()?)),
        JsonKind::Number => push_number(json.as_str(), out),
        JsonKind::Array | JsonKind::Object => {
            let (start, mut count) = (out.len(), 0_u32);
            out.extend(count.to_be_bytes());
            for part in json.elements().chain(json.members().flat_map(<[_; 2]>::from)) {
                push_json(part, out)?;
                count += 1;
            }
            out[start..start + 4].copy_from_slice(&count.to_be_bytes());
        }
    }
    Ok(())
}

/// The sign, the length before the point, and the digits without trailing zeros: all inverted if it is negative.
fn push_number(printed: &str, out: &mut Vec<u8>) {
    let size = printed.trim_start_matches('-');
    let (negative, (whole, fraction)) = (size.len() < printed.len(), size.split_once('.').unwrap_or((size, "")));
    out.push(u8::from(!negative));
    let digits = whole.bytes().chain(fraction.trim_end_matches('0').bytes());
    let bytes = (whole.len() as u32).to_be_bytes().into_iter().chain(digits).chain([END]);
    out.extend(bytes.map(|byte| if negative { !byte } else { byte }));
}
