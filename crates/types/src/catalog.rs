//! The types of PostgreSQL's catalog. Queries compute with them, and no table stores one.
//!
//! - A `regclass` and its like is held as its OID in ten digits and then its name. So it sorts and compares by the
//!   OID, and can be shown by one who has no catalog at hand.
//! - An `int2vector` or an `oidvector` is an array whose subscripts begin at 0, with a text form of its own.

use serde::{Deserialize, Serialize};

use crate::text::{invalid_syntax, trim};
use crate::{ArrayBuilder, ArrayReader, Dimension, Result, SqlError, SqlState, SqlType, Value};

const OID_DIGITS: usize = 10;

/// What a [`SqlType::Reg`] names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Registry {
    Class,
    Type,
    Proc,
    Namespace,
    Role,
}

impl Registry {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Class => "regclass",
            Self::Type => "regtype",
            Self::Proc => "regproc",
            Self::Namespace => "regnamespace",
            Self::Role => "regrole",
        }
    }

    /// The value for an object. Without a name, it is shown as its number.
    pub fn value(oid: u32, name: Option<&str>) -> Value<'static> {
        match name {
            Some(name) => format!("{oid:0OID_DIGITS$}{name}").into(),
            None if oid == 0 => Self::value(oid, Some("-")),
            None => Self::value(oid, Some(&oid.to_string())),
        }
    }

    /// The OID and the name in a value.
    pub fn split(held: &str) -> (u32, &str) {
        let (digits, name) = held.split_at_checked(OID_DIGITS).unwrap_or_default();
        (digits.parse().unwrap_or(0), name)
    }
}

impl SqlType {
    /// Whether a value is the OID of something.
    pub fn is_oid(self) -> bool {
        matches!(self, Self::Oid | Self::Reg(_))
    }

    /// The type of a table's column that takes values of this one.
    pub fn storable(self) -> Self {
        match self {
            Self::Oid => Self::BigInt,
            Self::Letter | Self::Reg(_) => Self::Text,
            Self::Array(element) => element.sql_type().storable().array().unwrap_or(self),
            _ => self,
        }
    }

    /// The array of this type that has these elements.
    pub fn array_value<'a>(self, elements: impl IntoIterator<Item = Result<Value<'a>>>) -> Result<Value<'static>> {
        let (mut array, mut length) = (ArrayBuilder::new(self.element().unwrap_or(self)), 0);
        for element in elements {
            array.push(&element?);
            length += 1;
        }
        array.finish(&[Dimension { length, lower: i32::from(!self.is_vector()) }])
    }
}

/// A negative number counts down from the top, as it does in PostgreSQL.
pub(crate) fn parse_oid(text: &str) -> Result<u32> {
    match trim(text).parse::<i128>() {
        Ok(number) if (i32::MIN.into()..=u32::MAX.into()).contains(&number) => Ok(number as u32),
        Ok(_) => {
            Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(format!("value \"{text}\" is out of range for type oid")))
        }
        Err(_) => Err(invalid_syntax(SqlType::Oid, text)),
    }
}

pub(crate) fn parse_letter(text: &str) -> Result<&str> {
    let first = text.get(..text.len().min(1));
    first.ok_or_else(|| SqlError::unsupported("a \"char\" that is not ASCII")).and_then(crate::string::refuse_nul)
}

pub(crate) fn parse_vector(of: SqlType, element: SqlType, text: &str) -> Result<Value<'static>> {
    of.array_value(text.split_ascii_whitespace().map(|number| element.parse_text(number)))
}

pub(crate) fn format_vector(vector: ArrayReader<'_>, out: &mut Vec<u8>) {
    for (at, number) in vector.elements().flatten().enumerate() {
        out.extend((at > 0).then_some(b' '));
        vector.element.format_text(&number, out);
    }
}

/// An array holds such elements with their names, which its binary form lacks.
pub(crate) fn format_reg_array(array: ArrayReader<'_>, out: &mut Vec<u8>) {
    const ELEMENT_TYPE: std::ops::Range<usize> = 8..12;
    let oid = |held| Ok(if let Value::Text(held) = held { Value::Int(Registry::split(&held).0.into()) } else { held });
    if let Ok(Value::Bytes(mut bytes)) = array.map(SqlType::Oid, oid) {
        bytes.to_mut()[ELEMENT_TYPE].copy_from_slice(&array.element.oid().to_be_bytes());
        out.extend_from_slice(&bytes);
    }
}
