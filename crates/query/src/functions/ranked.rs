//! Picks values by their order: `mode` and the percentiles of a group's values, which come as an array, and the
//! greatest or least of values that Arrow cannot order.
//!
//! - NULLs are left out, and no values give NULL.

use tricklehouse_types::SqlType::{Boolean, Double};
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::array_build::array_of;
use super::kernel::{Body, CellFunction, Kernel, Row};
use super::order::key_of;
use super::time::Span;

/// The arguments are the array, whether the order descends, and a percentile's fraction or array of them.
pub fn summary(name: &str, element: SqlType, fraction: Option<SqlType>) -> Kernel {
    let (name, function): (_, CellFunction) = match name {
        "mode" => ("mode", mode),
        "percentile_disc" => ("percentile_disc", |row| percentiles(row, discrete)),
        _ => ("percentile_cont", |row| percentiles(row, continuous)),
    };
    let result = if fraction.is_some_and(|of| of != Double) { array_of(element) } else { element };
    Kernel::new(name, [array_of(element), Boolean].into_iter().chain(fraction).collect(), result, Body::Cells(function))
}

pub fn extreme(greatest: bool, of: SqlType, count: usize) -> Kernel {
    fn pick(row: &Row<'_>, greatest: bool) -> Result<Value<'static>> {
        let values = sorted(row.cells.iter().map(|cell| Ok(cell.borrowed())), row.kernel.result, greatest)?;
        Ok(values.into_iter().next().map_or(Value::Null, |(_, value)| value.into_owned()))
    }
    match greatest {
        true => Kernel::new("greatest", vec![of; count], of, Body::CellsWithNulls(|row| pick(row, true))),
        false => Kernel::new("least", vec![of; count], of, Body::CellsWithNulls(|row| pick(row, false))),
    }
}

type Keyed<'a> = (Vec<u8>, Value<'a>);

fn sorted<'a>(
    values: impl Iterator<Item = Result<Value<'a>>>,
    of: SqlType,
    descending: bool,
) -> Result<Vec<Keyed<'a>>> {
    let known = values.filter(|value| !matches!(value, Ok(Value::Null)));
    let mut keyed =
        known.map(|value| value.and_then(|value| Ok((key_of(&value, of)?, value)))).collect::<Result<Vec<_>>>()?;
    keyed.sort_by(|(left, _), (right, _)| if descending { right.cmp(left) } else { left.cmp(right) });
    Ok(keyed)
}

fn group<'a>(row: &'a Row<'_>) -> Result<Vec<Keyed<'a>>> {
    sorted(row.array(0).elements(), row.array(0).element, row.flag_or(1, false))
}

/// Of values that are equally frequent, the first.
fn mode(row: &Row<'_>) -> Result<Value<'static>> {
    let values = group(row)?;
    let longest = values.chunk_by(|left, right| left.0 == right.0).rev().max_by_key(|run| run.len());
    Ok(longest.map_or(Value::Null, |run| run[0].1.clone().into_owned()))
}

fn percentiles<'a>(row: &'a Row<'_>, pick: fn(&[Keyed<'_>], f64) -> Result<Value<'static>>) -> Result<Value<'static>> {
    let values = group(row)?;
    let at =
        |fraction: Value<'a>| -> Result<Value<'a>> {
            match fraction {
                Value::Float(fraction @ 0.0..=1.0) => pick(&values, fraction),
                Value::Float(other) => Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE
                    .error(format!("percentile value {other} is not between 0 and 1"))),
                _ => Ok(Value::Null),
            }
        };
    match row.kernel.arguments[2] {
        _ if values.is_empty() => Ok(Value::Null),
        Double => at(row.cells[2].borrowed()).map(Value::into_owned),
        _ => row.array(2).map(row.array(0).element, at),
    }
}

fn discrete(values: &[Keyed<'_>], fraction: f64) -> Result<Value<'static>> {
    Ok(values[((fraction * values.len() as f64).ceil() as usize).max(1) - 1].1.clone().into_owned())
}

fn continuous(values: &[Keyed<'_>], fraction: f64) -> Result<Value<'static>> {
    let place = fraction * (values.len() - 1) as f64;
    match (&values[place as usize].1, &values[place.ceil() as usize].1) {
        (Value::Float(before), Value::Float(after)) if place.fract() > 0.0 => {
            Ok(Value::Float(before + place.fract() * (after - before)))
        }
        (Value::Interval(before), Value::Interval(after)) => {
            let (before, after) = (Span::from(*before), Span::from(*after));
            before.plus(after.plus(before.negated()).scaled(|part| part * place.fract())?).value()
        }
        (exact, _) => Ok(exact.clone().into_owned()),
    }
}
