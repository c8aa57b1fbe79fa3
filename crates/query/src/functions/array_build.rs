//! Makes arrays: of values, or of arrays with the same bounds, which adds a dimension.

use arrow::array::{ArrayRef, AsArray};
use tricklehouse_types::{
    ArrayBuilder, ArrayReader, ColumnBuilder, ColumnReader, Dimension, Result, SqlState, SqlType, Value,
};

use super::kernel::{Body, Kernel};

/// The type of an array whose items, which may be arrays themselves, are of type `item`.
pub fn array_of(item: SqlType) -> SqlType {
    item.array().unwrap_or(item)
}

/// The array of one dimension that has these elements.
pub fn flat<'a>(element: SqlType, values: impl IntoIterator<Item = Result<Value<'a>>>) -> Result<Value<'static>> {
    let mut array = ArrayBuilder::new(element);
    values.into_iter().try_for_each(|value| value.map(|value| array.push(&value)))?;
    array.finish_flat()
}

/// `ARRAY[…]` of `count` items, at least one.
pub fn of_items(item: SqlType, count: usize) -> Kernel {
    let body = Body::CellsWithNulls(|row| gather(row.kernel.arguments[0], row.cells));
    Kernel::new("array", vec![item; count], array_of(item), body)
}

/// The array for the Arrow list that DataFusion's `array_agg` gives.
pub fn of_list(item: SqlType) -> Kernel {
    Kernel::new("array_of_list", vec![item], array_of(item), Body::Columns(from_lists))
}

fn from_lists(kernel: &Kernel, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let (lists, item) = (columns[0].as_list::<i32>(), kernel.arguments[0]);
    let (values, mut arrays) =
        (ColumnReader::new(lists.values())?, ColumnBuilder::new(kernel.result, columns[0].len()));
    for (row, ends) in lists.offsets().windows(2).enumerate() {
        let items: Vec<_> = (ends[0]..ends[1]).map(|at| values.get(at as usize)).collect();
        if columns[0].is_null(row) || items.is_empty() {
            arrays.push(&Value::Null)?;
            continue;
        }
        if let Some(element) = item.element() {
            if items.iter().any(Value::is_null) {
                return Err(SqlState::NULL_VALUE_NOT_ALLOWED.error("cannot accumulate null arrays"));
            }
            if ArrayReader::of(element, &items[0]).cardinality() == 0 {
                return Err(SqlState::ARRAY_SUBSCRIPT_ERROR.error("cannot accumulate empty arrays"));
            }
        }
        arrays.push(&gather(item, &items)?)?;
    }
    Ok(arrays.finish())
}

fn gather(item: SqlType, items: &[Value<'_>]) -> Result<Value<'static>> {
    let mut array = ArrayBuilder::new(item.element().unwrap_or(item));
    let (Some(element), Some(first)) = (item.element(), items.first()) else {
        items.iter().for_each(|value| array.push(value));
        return array.finish_flat();
    };
    let inner = ArrayReader::of(element, first).dimensions();
    for part in items.iter().map(|part| ArrayReader::of(element, part)) {
        if !part.dimensions().eq(inner.clone()) {
            return Err(SqlState::ARRAY_SUBSCRIPT_ERROR
                .error("multidimensional arrays must have array expressions with matching dimensions"));
        }
        part.elements().try_for_each(|value| value.map(|value| array.push(&value)))?;
    }
    let outer = Dimension::of_length(if inner.len() == 0 { 0 } else { items.len() });
    array.finish(&[outer].into_iter().chain(inner).collect::<Vec<_>>())
}
