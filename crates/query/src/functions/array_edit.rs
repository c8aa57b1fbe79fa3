//! Changed copies of arrays of any element type, and the places of a value in one.
//!
//! - Values are compared by their [keys](super::order), so a NULL finds a NULL.
//! - A result keeps the lower bound of the array that it was made of.

use std::collections::HashSet;

use tricklehouse_types::SqlType::Integer;
use tricklehouse_types::{ArrayBuilder, ArrayReader, Dimension, Result, SqlError, SqlState, SqlType, Value};

use super::array_build::{array_of, flat};
use super::kernel::{Body, CellFunction, Kernel, Row};
use super::order::key_of;
use crate::meter;

/// What an argument is.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Array,
    Element,
    Count,
    Counts,
}

pub struct Signature {
    name: &'static str,
    pub takes: &'static [Takes],
    gives: Takes,
    function: CellFunction,
}

impl Signature {
    pub fn find(name: &str, arguments: usize) -> Option<Self> {
        use Takes::*;
        let all: [(_, &[_], _, CellFunction); 12] = [
            ("array_append", &[Array, Element], Array, |row| extended(row, 0, 1)),
            ("array_prepend", &[Element, Array], Array, |row| extended(row, 1, 0)),
            ("array_cat", &[Array, Array], Array, concatenated),
            ("array_remove", &[Array, Element], Array, removed),
            ("array_replace", &[Array, Element, Element], Array, replaced),
            ("array_position", &[Array, Element], Count, position),
            ("array_positions", &[Array, Element], Counts, positions),
            ("array_position", &[Array, Element, Count], Count, position),
            ("array_fill", &[Element, Counts], Array, filled),
            ("trim_array", &[Array, Count], Array, trimmed),
            ("array_sort", &[Array], Array, sorted),
            ("array_reverse", &[Array], Array, reversed),
        ];
        let (name, takes, gives, function) =
            all.into_iter().find(|found| (found.0, found.1.len()) == (name, arguments))?;
        Some(Self { name, takes, gives, function })
    }

    pub fn kernel(&self, element: SqlType) -> Kernel {
        let sql_type = |takes: &Takes| match takes {
            Takes::Array => array_of(element),
            Takes::Element => element,
            Takes::Count => Integer,
            Takes::Counts => array_of(Integer),
        };
        let arguments = self.takes.iter().map(sql_type).collect();
        Kernel::new(self.name, arguments, sql_type(&self.gives), Body::CellsWithNulls(self.function))
    }
}

/// Keeps the first of each set of equal elements.
pub fn distinct(of: SqlType) -> Kernel {
    let body = Body::Cells(|row| {
        let (array, mut seen, mut kept) = (row.array(0), HashSet::new(), Vec::new());
        for value in array.elements() {
            let value = value?;
            kept.extend(seen.insert(key_of(&value, array.element)?).then_some(value));
        }
        like(array, kept)
    });
    Kernel::new("array_distinct", vec![of], of, body)
}

fn lower(array: ArrayReader<'_>) -> i32 {
    array.dimensions().next().map_or(1, |first| first.lower)
}

fn like(array: ArrayReader<'_>, values: Vec<Value<'_>>) -> Result<Value<'static>> {
    let mut built = ArrayBuilder::new(array.element);
    values.iter().for_each(|value| built.push(value));
    built.finish(&[Dimension { lower: lower(array), ..Dimension::of_length(values.len()) }])
}

fn listed<'a>(array: ArrayReader<'a>) -> Result<Vec<Value<'a>>> {
    match array.dimensions().len() {
        ..=1 => array.elements().collect(),
        _ => Err(SqlError::unsupported("this function of a multidimensional array")),
    }
}

fn extended(row: &Row<'_>, array_at: usize, value_at: usize) -> Result<Value<'static>> {
    let array = row.array(array_at);
    let refusal = |_| SqlState::DATA_EXCEPTION.error("argument must be empty or one-dimensional array");
    let mut values = listed(array).map_err(refusal)?;
    values.insert(if value_at == 0 { 0 } else { values.len() }, row.cells[value_at].borrowed());
    like(array, values)
}

/// An array of one dimension fewer than the other becomes one item of it.
fn concatenated(row: &Row<'_>) -> Result<Value<'static>> {
    let sides = [row.array(0), row.array(1)];
    if let Some(empty) =
        [0, 1].into_iter().find(|at| row.is_null(*at)).or(sides.iter().position(|side| side.cardinality() == 0))
    {
        return Ok(row.cells[1 - empty].clone().into_owned());
    }
    let [left, right] = sides.map(|side| side.dimensions().collect::<Vec<_>>());
    let (mut whole, items) = match () {
        () if left[1..] == right[1..] => (left, right[0].length),
        () if left[1..] == right => (left, 1),
        () if left == right[1..] => (right, 1),
        () => return Err(SqlState::ARRAY_SUBSCRIPT_ERROR.error("cannot concatenate incompatible arrays")),
    };
    whole[0].length += items;
    let mut built = ArrayBuilder::new(sides[0].element);
    sides.into_iter().flat_map(ArrayReader::elements).try_for_each(|value| value.map(|value| built.push(&value)))?;
    built.finish(&whole)
}

/// Each element of the first argument, and whether it is the second.
fn compared<'a>(row: &'a Row<'_>, values: Vec<Value<'a>>) -> Result<Vec<(Value<'a>, bool)>> {
    let element = row.array(0).element;
    let sought = key_of(&row.cells[1], element)?;
    values.into_iter().map(|value| key_of(&value, element).map(|key| (value, key == sought))).collect()
}

fn removed(row: &Row<'_>) -> Result<Value<'static>> {
    let kept = compared(row, listed(row.array(0))?)?.into_iter().filter(|(_, found)| !found).map(|(value, _)| value);
    if row.is_null(0) { Ok(Value::Null) } else { like(row.array(0), kept.collect()) }
}

fn replaced(row: &Row<'_>) -> Result<Value<'static>> {
    let (array, mut made_bytes) = (row.array(0), 0);
    let mut built = ArrayBuilder::new(array.element);
    for (value, found) in compared(row, array.elements().collect::<Result<_>>()?)? {
        made_bytes += row.cells[2].outside_bytes() * usize::from(found);
        meter::check(made_bytes, "array_replace")?;
        built.push(if found { &row.cells[2] } else { &value });
    }
    if row.is_null(0) { Ok(Value::Null) } else { built.finish(&array.dimensions().collect::<Vec<_>>()) }
}

fn subscripts(row: &Row<'_>) -> Result<impl Iterator<Item = i64>> {
    let places = compared(row, listed(row.array(0))?)?.into_iter().zip(i64::from(lower(row.array(0)))..);
    Ok(places.filter(|((_, found), _)| *found).map(|(_, place)| place))
}

fn position(row: &Row<'_>) -> Result<Value<'static>> {
    Ok(subscripts(row)?.find(|place| *place >= row.int_or(2, i64::MIN)).into())
}

fn positions(row: &Row<'_>) -> Result<Value<'static>> {
    if row.is_null(0) { Ok(Value::Null) } else { flat(Integer, subscripts(row)?.map(|place| Ok(place.into()))) }
}

fn filled(row: &Row<'_>) -> Result<Value<'static>> {
    const MAX_ELEMENTS: usize = (1 << 27) - 1;
    let length = |length: Result<Value<'_>>| match length? {
        Value::Int(length) => Ok(usize::try_from(length).unwrap_or(usize::MAX)),
        _ => Err(SqlState::NULL_VALUE_NOT_ALLOWED.error("dimension values cannot be null")),
    };
    let lengths = row.array(1).elements().map(length).collect::<Result<Vec<_>>>()?;
    let count = lengths.iter().copied().reduce(usize::saturating_mul).unwrap_or(0);
    let bytes = count.saturating_mul(row.cells[0].outside_bytes() + 8);
    if count > MAX_ELEMENTS || bytes > 1 << 30 {
        return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error("array size exceeds the maximum allowed"));
    }
    meter::check(bytes, "array_fill")?;
    let mut built = ArrayBuilder::new(row.kernel.arguments[0]);
    (0..count).for_each(|_| built.push(&row.cells[0]));
    built.finish(&lengths.into_iter().map(Dimension::of_length).collect::<Vec<_>>())
}

fn trimmed(row: &Row<'_>) -> Result<Value<'static>> {
    let values = listed(row.array(0))?;
    match usize::try_from(row.int(1)).ok().and_then(|count| values.len().checked_sub(count)) {
        _ if row.is_null(0) || row.is_null(1) => Ok(Value::Null),
        Some(kept) => flat(row.array(0).element, values.into_iter().take(kept).map(Ok)),
        None => Err(SqlState::ARRAY_SUBSCRIPT_ERROR
            .error(format!("number of elements to trim must be between 0 and {}", values.len()))),
    }
}

fn reversed(row: &Row<'_>) -> Result<Value<'static>> {
    if row.is_null(0) { Ok(Value::Null) } else { like(row.array(0), listed(row.array(0))?.into_iter().rev().collect()) }
}

fn sorted(row: &Row<'_>) -> Result<Value<'static>> {
    let array = row.array(0);
    let keyed = listed(array)?.into_iter().map(|value| Ok((key_of(&value, array.element)?, value)));
    let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
    keyed.sort_by(|left, right| left.0.cmp(&right.0));
    if row.is_null(0) { Ok(Value::Null) } else { like(array, keyed.into_iter().map(|(_, value)| value).collect()) }
}
