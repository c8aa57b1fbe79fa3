//! Spells rows as JSON Lines. What JSON has no type for, `NaN` included, is a string of its text form.

use tricklehouse_types::{ArrayReader, Dimension, Result, SqlError, SqlType, Value, Zone};

use crate::{Field, headings};

pub(crate) struct Writer {
    /// Each with its quotes and its colon.
    keys: Vec<String>,
    spelling: JsonSpelling,
}

impl Writer {
    pub fn new(fields: &[Field], zone: Zone) -> Result<Self> {
        headings::refuse_repeats(fields, "a JSON object")?;
        Ok(Self {
            keys: fields.iter().map(|field| format!("{}:", serde_json::Value::from(&*field.name))).collect(),
            spelling: JsonSpelling { zone, quotes_exact_numbers: false },
        })
    }

    pub fn push_row<'a>(&self, cells: impl Iterator<Item = (SqlType, Value<'a>)>, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        for (index, (key, (sql_type, value))) in self.keys.iter().zip(cells).enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(key.as_bytes());
            self.spelling.push(sql_type, &value, out)?;
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

/// How values are written as JSON.
#[derive(Clone, Copy)]
pub struct JsonSpelling {
    pub zone: Zone,
    /// For readers that take every number as a float: a decimal is a string, and so is an integer that a float may
    /// not hold.
    pub quotes_exact_numbers: bool,
}

impl JsonSpelling {
    pub fn push(self, sql_type: SqlType, value: &Value<'_>, out: &mut Vec<u8>) -> Result<()> {
        match (sql_type, value) {
            (_, Value::Null) => out.extend_from_slice(b"null"),
            (_, Value::Boolean(value)) => out.extend_from_slice(if *value { b"true" } else { b"false" }),
            // In a valid document, a line break can only be white space.
            (SqlType::Json | SqlType::Jsonb, Value::Text(text)) => {
                out.extend(text.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
            }
            (SqlType::Array(element), _) => {
                let array = ArrayReader::of(element.sql_type(), value);
                let dimensions: Vec<_> = array.dimensions().collect();
                self.push_array(element.sql_type(), &dimensions, &mut array.elements(), out)?;
            }
            _ if sql_type.is_number() && self.is_bare(value) => sql_type.format_text(value, out),
            (SqlType::Text, Value::Text(text)) => serde_json::to_writer(out, &**text).map_err(SqlError::internal)?,
            _ => serde_json::to_writer(out, &sql_type.display_in(value, self.zone)).map_err(SqlError::internal)?,
        }
        Ok(())
    }

    fn is_bare(self, number: &Value<'_>) -> bool {
        match number {
            Value::Float(float) => float.is_finite(),
            Value::Int(integer) if integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => true,
            _ => !self.quotes_exact_numbers,
        }
    }

    fn push_array<'a>(
        self,
        element: SqlType,
        dimensions: &[Dimension],
        values: &mut impl Iterator<Item = Result<Value<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.push(b'[');
        for index in 0..dimensions.first().map_or(0, |outer| outer.length) {
            out.extend((index > 0).then_some(b','));
            match &dimensions[1..] {
                [] => self.push(element, &values.next().unwrap_or(Ok(Value::Null))?, out)?,
                inner => self.push_array(element, inner, values, out)?,
            }
        }
        out.push(b']');
        Ok(())
    }
}
