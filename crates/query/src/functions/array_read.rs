//! Reads an array of any element type: its bounds, an element, a slice, or its elements as text.

use tricklehouse_types::SqlType::{Integer, Text};
use tricklehouse_types::{ArrayBuilder, Dimension, Result, SqlType, Value};

use super::kernel::{Body, Kernel, Row};

/// The function `name`, if it takes an array of type `of` and `more` other arguments.
pub fn function(name: &str, of: SqlType, more: usize) -> Option<Kernel> {
    use Body::{Cells, CellsWithNulls};
    let (name, others, result, body): (_, &[SqlType], _, _) = match (name, more) {
        ("array_length", 1) => ("array_length", &[Integer], Integer, Cells(|row| bound(row, |it| it.length.into()))),
        ("array_lower", 1) => ("array_lower", &[Integer], Integer, Cells(|row| bound(row, |it| it.lower.into()))),
        ("array_upper", 1) => ("array_upper", &[Integer], Integer, Cells(|row| bound(row, Dimension::upper))),
        ("array_ndims", 0) => ("array_ndims", &[], Integer, Cells(depth)),
        ("array_dims", 0) => ("array_dims", &[], Text, Cells(bounds)),
        ("cardinality", 0) => {
            ("cardinality", &[], Integer, Cells(|row| Ok(Value::Int(row.array(0).cardinality() as i64))))
        }
        ("array_to_string", 1) => ("array_to_string", &[Text], Text, Cells(joined)),
        ("array_to_string", 2) => ("array_to_string", &[Text, Text], Text, CellsWithNulls(joined)),
        _ => return None,
    };
    Some(Kernel::new(name, [&[of], others].concat(), result, body))
}

/// `array[i]…`, with `count` subscripts.
pub fn element(of: SqlType, count: usize) -> Kernel {
    Kernel::new("subscript", with_integers(of, count), of.element().unwrap_or(of), Body::Cells(subscripted))
}

/// `array[lower:upper]…`, with `count` bounds in all.
pub fn slice(of: SqlType, count: usize) -> Kernel {
    Kernel::new(
        "slice",
        with_integers(of, count),
        of.element().and_then(SqlType::array).unwrap_or(of),
        Body::Cells(sliced),
    )
}

fn with_integers(of: SqlType, count: usize) -> Vec<SqlType> {
    [of].into_iter().chain(std::iter::repeat_n(Integer, count)).collect()
}

fn bound(row: &Row<'_>, read: fn(Dimension) -> i64) -> Result<Value<'static>> {
    Ok(usize::try_from(row.int(1) - 1).ok().and_then(|at| row.array(0).dimensions().nth(at)).map(read).into())
}

fn bounds(row: &Row<'_>) -> Result<Value<'static>> {
    Ok(row
        .array(0)
        .dimensions()
        .map(|it| format!("[{}:{}]", it.lower, it.upper()))
        .reduce(|all, next| all + &next)
        .into())
}

fn depth(row: &Row<'_>) -> Result<Value<'static>> {
    Ok(Some(row.array(0).dimensions().len() as i64).filter(|depth| *depth > 0).into())
}

/// NULL elements are left out, unless a third argument says how to show them.
fn joined(row: &Row<'_>) -> Result<Value<'static>> {
    if row.cells[..2].iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    let (array, shows_null) = (row.array(0), row.cells.get(2).is_some_and(|shown| !shown.is_null()));
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for value in array.elements() {
        let before = texts.len();
        match value? {
            Value::Null => texts.extend(shows_null.then(|| row.text(2).to_owned())),
            value => texts.push(array.element.display_in(&value, row.kernel.zone)),
        }
        bytes += texts.get(before).map_or(0, |text| text.len() + row.text(1).len());
        super::text::check_built(bytes)?;
    }
    Ok(texts.join(row.text(1)).into())
}

/// NULL unless each dimension has one subscript, within its bounds.
fn subscripted(row: &Row<'_>) -> Result<Value<'static>> {
    let array = row.array(0);
    let place = array.dimensions().zip(1..).try_fold(0, |place, (dimension, at)| {
        let (offset, length) = (row.int(at) - i64::from(dimension.lower), i64::from(dimension.length));
        (0..length).contains(&offset).then(|| place * length + offset)
    });
    match place.filter(|_| array.dimensions().len() + 1 == row.cells.len()) {
        Some(place) => array.get(place as usize).map(Value::into_owned),
        None => Ok(Value::Null),
    }
}

/// Bounds are cut to the array's own, a dimension without any is whole, and the result's begin at 1.
fn sliced(row: &Row<'_>) -> Result<Value<'static>> {
    let (array, given) = (row.array(0), row.cells.len() / 2);
    let mut slice = ArrayBuilder::new(array.element);
    if given > array.dimensions().len() {
        return slice.finish_flat();
    }
    // For each dimension, its length and the offsets that are kept.
    let kept = array.dimensions().enumerate().map(|(at, dimension)| {
        let (lower, length) = (i64::from(dimension.lower), i64::from(dimension.length));
        let offset = |bound: i64| (bound - lower).clamp(0, length) as usize;
        let (first, last) =
            if at < given { (row.int(2 * at + 1), row.int(2 * at + 2)) } else { (lower, dimension.upper()) };
        (length as usize, offset(first)..offset(last + 1))
    });
    let kept: Vec<_> = kept.collect();
    for (place, value) in array.elements().enumerate() {
        let outward = |place, (length, offsets): &(usize, std::ops::Range<usize>)| {
            offsets.contains(&(place % length)).then(|| place / length)
        };
        if kept.iter().try_rfold(place, outward).is_some() {
            slice.push(&value?);
        }
    }
    slice.finish(&kept.iter().map(|(_, offsets)| Dimension::of_length(offsets.len())).collect::<Vec<_>>())
}
