//! Arrays. One is held as its binary form in PostgreSQL, in big-endian words of 32 bits:
//!
//! ```text
//! dimensions | has a NULL | element's OID | (length, lower bound)… | (size or -1, element's binary form)…
//! ```
//!
//! - Only [`ArrayBuilder`] writes that form, so the same bounds and elements are always the same bytes.
//! - An array without elements has no dimensions.
//! - Elements are in row-major order, and are never arrays themselves.

pub(crate) mod binary;
pub(crate) mod text;

use serde::{Deserialize, Serialize};

use crate::{Result, SqlError, SqlState, SqlType, Value};

const MAX_DIMENSIONS: usize = 6;
const HEADER_BYTES: usize = 12;
const DIMENSION_BYTES: usize = 8;
const NULL_SIZE: i32 = -1;
/// In the place of an element's modifier, it marks the array as an `int2vector` or an `oidvector`.
const VECTOR: i32 = -2;

/// The type of an array's elements, as PostgreSQL's catalog names it: a `SqlType` cannot hold another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Element {
    oid: u32,
    type_modifier: i32,
}

impl Element {
    pub fn sql_type(self) -> SqlType {
        SqlType::from_catalog(self.oid, self.type_modifier).unwrap_or(SqlType::Text)
    }
}

impl SqlType {
    /// `text[]`.
    pub const TEXT_ARRAY: Self = Self::Array(Element { oid: 25, type_modifier: -1 });
    pub const INT2_ARRAY: Self = Self::Array(Element { oid: 21, type_modifier: -1 });
    pub const OID_ARRAY: Self = Self::Array(Element { oid: 26, type_modifier: -1 });
    pub const LETTER_ARRAY: Self = Self::Array(Element { oid: 18, type_modifier: -1 });
    pub const INT2_VECTOR: Self = Self::Array(Element { oid: 21, type_modifier: VECTOR });
    pub const OID_VECTOR: Self = Self::Array(Element { oid: 26, type_modifier: VECTOR });

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Array(Element { type_modifier: VECTOR, .. }))
    }

    /// The type of arrays of this type; `None` if it is an array already.
    pub fn array(self) -> Option<Self> {
        let element = Element { oid: self.oid(), type_modifier: self.type_modifier() };
        (!matches!(self, Self::Array(_))).then_some(Self::Array(element))
    }

    /// The type of this type's elements, if it is an array.
    pub fn element(self) -> Option<Self> {
        if let Self::Array(element) = self { Some(element.sql_type()) } else { None }
    }
}

/// The subscripts of one dimension: `length` of them, from `lower`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Dimension {
    pub length: i32,
    pub lower: i32,
}

impl Dimension {
    /// Subscripts from 1.
    pub fn of_length(length: usize) -> Self {
        Self { length: length.try_into().unwrap_or(i32::MAX), lower: 1 }
    }

    pub fn upper(self) -> i64 {
        i64::from(self.lower) + i64::from(self.length) - 1
    }
}

/// Reads an array as it is held.
#[derive(Clone, Copy)]
pub struct ArrayReader<'a> {
    pub element: SqlType,
    dimensions: &'a [[u8; DIMENSION_BYTES]],
    cells: &'a [u8],
}

impl<'a> ArrayReader<'a> {
    /// A NULL reads as an empty array.
    pub fn of(element: SqlType, array: &'a Value<'_>) -> Self {
        Self::new(element, if let Value::Bytes(held) = array { held } else { &[] })
    }

    /// Bytes that are not an array's read as an empty one, or as elements that fail.
    pub fn new(element: SqlType, held: &'a [u8]) -> Self {
        let count = held.first_chunk().map_or(0, |count| u32::from_be_bytes(*count) as usize);
        let body = held.get(HEADER_BYTES..).and_then(|body| body.split_at_checked(count * DIMENSION_BYTES));
        let (dimensions, cells) = body.unwrap_or_default();
        Self { element, dimensions: dimensions.as_chunks().0, cells }
    }

    pub fn dimensions(self) -> impl ExactSizeIterator<Item = Dimension> + Clone + use<'a> {
        let words = self.dimensions.iter().map(|words| i64::from_be_bytes(*words));
        words.map(|words| Dimension { length: (words >> 32) as i32, lower: words as i32 })
    }

    /// How many elements it has, over all its dimensions.
    pub fn cardinality(self) -> usize {
        cardinality(self.dimensions())
    }

    pub fn elements(self) -> impl Iterator<Item = Result<Value<'a>>> {
        self.cells().map(move |cell| self.value(cell))
    }

    /// The element at this place in row-major order, or NULL past the end.
    pub fn get(self, place: usize) -> Result<Value<'a>> {
        self.value(self.cells().nth(place).flatten())
    }

    /// The array of the same bounds that has `convert` of each element, which is of type `to`. NULLs stay.
    pub fn map(self, to: SqlType, convert: impl Fn(Value<'a>) -> Result<Value<'a>>) -> Result<Value<'static>> {
        let mut converted = ArrayBuilder::new(to);
        for value in self.elements() {
            let value = value?;
            converted.push(&if value.is_null() { value } else { convert(value)? });
        }
        converted.finish(&self.dimensions().collect::<Vec<_>>())
    }

    fn cells(mut self) -> impl Iterator<Item = Option<&'a [u8]>> {
        std::iter::from_fn(move || take_cell(&mut self.cells))
    }

    fn value(self, cell: Option<&'a [u8]>) -> Result<Value<'a>> {
        match (self.element, cell) {
            (_, None) => Ok(Value::Null),
            // What is held has been checked, and checking a document takes a pass over it.
            (SqlType::Json | SqlType::Reg(_), Some(text)) | (SqlType::Jsonb, Some([_, text @ ..])) => {
                crate::utf8(text).map(Value::from)
            }
            (element, Some(bytes)) => element.parse_binary(bytes),
        }
    }
}

fn cardinality(dimensions: impl Iterator<Item = Dimension>) -> usize {
    dimensions.map(|dimension| dimension.length as usize).reduce(usize::saturating_mul).unwrap_or(0)
}

/// The next element's bytes, or `Some(None)` for a NULL. `None` if `cells` does not begin with a whole one.
fn take_cell<'a>(cells: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let (size, rest) = cells.split_first_chunk()?;
    *cells = rest;
    match i32::from_be_bytes(*size) {
        NULL_SIZE => Some(None),
        size => cells.split_off(..usize::try_from(size).ok()?).map(Some),
    }
}

/// Builds one array.
pub struct ArrayBuilder {
    element: SqlType,
    /// Begins with room for the header of one dimension.
    held: Vec<u8>,
    count: usize,
    has_null: bool,
}

impl ArrayBuilder {
    pub fn new(element: SqlType) -> Self {
        let mut held = Vec::with_capacity(128);
        held.resize(HEADER_BYTES + DIMENSION_BYTES, 0);
        Self { element, held, count: 0, has_null: false }
    }

    /// Appends a value of the element's type.
    pub fn push(&mut self, value: &Value<'_>) {
        self.count += 1;
        self.held.extend(NULL_SIZE.to_be_bytes());
        if value.is_null() {
            self.has_null = true;
            return;
        }
        let start = self.held.len();
        let form = if matches!(self.element, SqlType::Reg(_)) { SqlType::Text } else { self.element };
        form.format_binary(value, &mut self.held);
        let size = (self.held.len() - start) as i32;
        self.held[start - 4..start].copy_from_slice(&size.to_be_bytes());
    }

    /// The elements in one dimension, with subscripts from 1.
    pub fn finish_flat(self) -> Result<Value<'static>> {
        let dimension = Dimension::of_length(self.count);
        self.finish(&[dimension])
    }

    /// The elements in `dimensions`, which must have room for just those.
    pub fn finish(mut self, dimensions: &[Dimension]) -> Result<Value<'static>> {
        const MAX_BYTES: usize = (1 << 30) - 1;
        let too_large = |message| Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message));
        check_depth(dimensions.len())?;
        if let Some(dimension) = dimensions.iter().find(|dimension| dimension.upper() >= i32::MAX.into()) {
            return too_large(format!("array lower bound is too large: {}", dimension.lower));
        }
        if self.held.len() > MAX_BYTES {
            return too_large(format!("array size exceeds the maximum allowed ({MAX_BYTES})"));
        }
        if cardinality(dimensions.iter().copied()) != self.count {
            return Err(SqlError::internal("an array's elements do not fill its dimensions"));
        }
        let dimensions = if self.count == 0 { &[] } else { dimensions };
        if dimensions.len() != 1 {
            self.held.splice(..DIMENSION_BYTES, std::iter::repeat_n(0, dimensions.len() * DIMENSION_BYTES));
        }
        let header = [dimensions.len() as i32, self.has_null.into(), self.element.oid() as i32];
        let bounds = dimensions.iter().flat_map(|dimension| [dimension.length, dimension.lower]);
        for (room, word) in self.held.as_chunks_mut().0.iter_mut().zip(header.into_iter().chain(bounds)) {
            *room = word.to_be_bytes();
        }
        Ok(Value::Bytes(self.held.into()))
    }
}

fn check_depth(dimensions: usize) -> Result<()> {
    if dimensions > MAX_DIMENSIONS {
        return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!(
            "number of array dimensions ({dimensions}) exceeds the maximum allowed ({MAX_DIMENSIONS})"
        )));
    }
    Ok(())
}
