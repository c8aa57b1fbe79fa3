//! Spells rows as JSON Lines. What JSON has no type for, `NaN` included, is a string of its text form.

use tricklehouse_types::{ArrayReader, Dimension, Result, SqlError, SqlType, Value, Zone};

use crate::{Field, headings};

pub(crate) struct Writer {
    /// Each with its quotes and its colon.
    keys: Vec<String>,
    zone: Zone,
}

impl Writer {
    pub fn new(fields: &[Field], zone: Zone) -> Result<Self> {
        headings::refuse_repeats(fields, "a JSON object")?;
        Ok(Self {
            keys: fields.iter().map(|field| format!("{}:", serde_json::Value::from(&*field.name))).collect(),
            zone,
        })
    }

    pub fn push_row<'a>(&self, cells: impl Iterator<Item = (SqlType, Value<'a>)>, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        for (index, (key, (sql_type, value))) in self.keys.iter().zip(cells).enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(key.as_bytes());
            push_value(sql_type, &value, self.zone, out)?;
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

fn push_value(sql_type: SqlType, value: &Value<'_>, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
    match (sql_type, value) {
        (_, Value::Null) => out.extend_from_slice(b"null"),
        (_, Value::Boolean(value)) => out.extend_from_slice(if *value { b"true" } else { b"false" }),
        // In a valid document, a line break can only be white space.
        (SqlType::Json | SqlType::Jsonb, Value::Text(text)) => {
            out.extend(text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
        }
        (SqlType::Array(element), _) => {
            let array = ArrayReader::of(element.sql_type(), value);
            push_array(element.sql_type(), &array.dimensions().collect::<Vec<_>>(), &mut array.elements(), zone, out)?;
        }
        _ if sql_type.is_number() && !matches!(value, Value::Float(float) if !float.is_finite()) => {
            sql_type.format_text(value, out);
        }
        _ => serde_json::to_writer(out, &sql_type.display_in(value, zone)).map_err(SqlError::internal)?,
    }
    Ok(())
}

fn push_array<'a>(
    element: SqlType,
    dimensions: &[Dimension],
    values: &mut impl Iterator<Item = Result<Value<'a>>>,
    zone: Zone,
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'[');
    for index in 0..dimensions.first().map_or(0, |outer| outer.length) {
        out.extend((index > 0).then_some(b','));
        match &dimensions[1..] {
            [] => push_value(element, &values.next().unwrap_or(Ok(Value::Null))?, zone, out)?,
            inner => push_array(element, inner, values, zone, out)?,
        }
    }
    out.push(b']');
    Ok(())
}
