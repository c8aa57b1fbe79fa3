//! The values of `$1`, `$2` and so on, as a program or a client gives them.
//!
//! A client's are read when the statement runs, not before. A plain `INSERT` then reads each straight as its column's
//! type, and no text is copied on the way.

use std::borrow::Cow;

use tricklehouse_types::{CheckedText, Result, SqlType, Value, Zone};

/// A parameter in one of the forms of PostgreSQL's protocol.
#[derive(Clone, Copy)]
pub enum Encoded<'a> {
    Null,
    Text(&'a [u8]),
    Binary(&'a [u8]),
}

impl<'a> Encoded<'a> {
    /// Its value, as the parameter at `index`.
    #[inline(always)]
    pub fn read(self, index: usize, sql_type: SqlType, zone: Zone) -> Result<Value<'a>> {
        let value = match self {
            Self::Null => Ok(Value::Null),
            Self::Text(bytes) => CheckedText::new(bytes).and_then(|text| sql_type.parse_text_in(text.as_str(), zone)),
            Self::Binary(bytes) => sql_type.parse_binary(bytes),
        };
        value.map_err(|error| error.with_context(format!("parameter ${}", index + 1)))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    Values(&'a [Value<'a>]),
    Encoded(&'a [Encoded<'a>]),
}

impl<'a> Given<'a> {
    pub fn values(self, types: &[SqlType], zone: Zone) -> Result<Cow<'a, [Value<'a>]>> {
        match self {
            Self::Values(values) => Ok(values.into()),
            Self::Encoded(all) => {
                all.iter().zip(types).enumerate().map(|(index, (one, of))| one.read(index, *of, zone)).collect()
            }
        }
    }
}

/// The type of a parameter that is stored in a column of type `wanted`.
pub(crate) fn without_limits(wanted: SqlType) -> SqlType {
    match wanted {
        SqlType::Decimal { .. } => SqlType::Numeric,
        SqlType::Varchar(_) => SqlType::Varchar(None),
        SqlType::Char(_) => SqlType::Text,
        other => other,
    }
}
