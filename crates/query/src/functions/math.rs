//! Functions of numbers. One that is given a value outside its domain fails, as PostgreSQL's does.

use tricklehouse_types::SqlType::{BigInt, Double, Integer, Numeric, Real, SmallInt};
use tricklehouse_types::{Result, SqlState, SqlType, Value};

use super::decimal::{Exact, Rounding, Shape, out_of_range};
use super::kernel::{Body, CellFunction, Kernel, Row};
use super::{Overload, own, stock};

pub const OVERLOADS: &[Overload] = &[
    own("abs", &[Double], Double, |row| Ok(Value::Float(row.float(0).abs()))),
    own("abs", &[Real], Real, |row| Ok(Value::Float(row.float(0).abs()))),
    own("abs", &[SmallInt], SmallInt, magnitude),
    own("abs", &[Integer], Integer, magnitude),
    own("abs", &[BigInt], BigInt, magnitude),
    own("negate", &[Double], Double, |row| Ok(Value::Float(-row.float(0)))),
    own("negate", &[Real], Real, |row| Ok(Value::Float(-row.float(0)))),
    own("negate", &[SmallInt], SmallInt, negated),
    own("negate", &[Integer], Integer, negated),
    own("negate", &[BigInt], BigInt, negated),
    own("round", &[Double], Double, |row| Ok(Value::Float(row.float(0).round_ties_even()))),
    own("round", &[Numeric, Integer], Numeric, |row| rounded(row, Rounding::Nearest)),
    own("trunc", &[Double], Double, |row| Ok(Value::Float(row.float(0).trunc()))),
    own("trunc", &[Numeric, Integer], Numeric, |row| rounded(row, Rounding::TowardZero)),
    own("ceil", &[Double], Double, |row| Ok(Value::Float(row.float(0).ceil()))),
    own("floor", &[Double], Double, |row| Ok(Value::Float(row.float(0).floor()))),
    own("sign", &[Double], Double, |row| {
        Ok(Value::Float(f64::from(i8::from(row.float(0) > 0.0) - i8::from(row.float(0) < 0.0))))
    }),
    own("div", &[Numeric, Numeric], Numeric, |row| row.exact(0).whole_quotient(row.exact(1))?.value(Numeric)),
    own("sqrt", &[Double], Double, |row| root(row.float(0)).map(Value::Float)),
    own("exp", &[Double], Double, |row| in_range(row, row.float(0).exp())),
    own("ln", &[Double], Double, |row| Ok(Value::Float(positive(row.float(0))?.ln()))),
    own("log", &[Double], Double, |row| Ok(Value::Float(positive(row.float(0))?.log10()))),
    own("power", &[Double, Double], Double, power),
    own("asin", &[Double], Double, |row| in_domain(row, row.float(0).asin())),
    own("acos", &[Double], Double, |row| in_domain(row, row.float(0).acos())),
    own("sin", &[Double], Double, |row| in_domain(row, row.float(0).sin())),
    own("cos", &[Double], Double, |row| in_domain(row, row.float(0).cos())),
    own("tan", &[Double], Double, |row| in_domain(row, row.float(0).tan())),
    stock("atan", &[Double], Double),
    stock("atan2", &[Double, Double], Double),
    stock("cbrt", &[Double], Double),
    stock("degrees", &[Double], Double),
    stock("radians", &[Double], Double),
    stock("pi", &[], Double),
    stock("random", &[], Double),
    own("cot", &[Double], Double, |row| in_domain(row, row.float(0).tan().recip())),
    own("sinh", &[Double], Double, |row| Ok(Value::Float(row.float(0).sinh()))),
    own("cosh", &[Double], Double, |row| Ok(Value::Float(row.float(0).cosh()))),
    own("tanh", &[Double], Double, |row| Ok(Value::Float(row.float(0).tanh()))),
    own("min_scale", &[Numeric], Integer, |row| {
        Ok(Value::Int(row.shown(0).split_once('.').map_or(0, |(_, places)| places.len() as i64)))
    }),
    own("trim_scale", &[Numeric], Numeric, |row| Ok(row.cells[0].clone().into_owned())),
    own("width_bucket", &[Double, Double, Double, Integer], Integer, |row| {
        let share = (row.float(0) - row.float(1)) / (row.float(2) - row.float(1));
        let is_valid = !row.float(0).is_nan() && row.float(1).is_finite() && row.float(2).is_finite();
        bucket(
            (is_valid && row.float(1) != row.float(2)).then(|| (share * row.int(3) as f64).floor() as i64),
            row.int(3),
        )
    }),
    own("bitwise_not", &[SmallInt], SmallInt, |row| Ok(Value::Int(!row.int(0)))),
    own("bitwise_not", &[Integer], Integer, |row| Ok(Value::Int(!row.int(0)))),
    own("bitwise_not", &[BigInt], BigInt, |row| Ok(Value::Int(!row.int(0)))),
    stock("gcd", &[BigInt, BigInt], BigInt),
    stock("lcm", &[BigInt, BigInt], BigInt),
];

/// The functions whose result's type follows from that of a decimal `argument`. `places` is the second
/// argument of `round` and `trunc`, if it is a constant; the kernel takes it too.
pub fn of_decimal(name: &str, argument: Shape, places: Option<i64>) -> Option<Kernel> {
    // Rounding may carry into one more digit.
    let scale = places.unwrap_or(0).clamp(0, SqlType::NUMERIC_SCALE.into()) as u8;
    let cut = match (Shape { whole: argument.whole + 1, scale }).result_type() {
        // The point of round(x, 16) is to show 16 places, which a bare numeric would not.
        Numeric if scale <= 20 => SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale },
        sql_type => sql_type,
    };
    let same = argument.sure_type();
    let (name, result, function): (_, _, CellFunction) = match (name, places) {
        ("round", _) => ("round", cut, |row| rounded(row, Rounding::Nearest)),
        ("trunc", _) => ("trunc", cut, |row| rounded(row, Rounding::TowardZero)),
        ("ceil", None) => ("ceil", cut, |row| rounded(row, Rounding::Up)),
        ("floor", None) => ("floor", cut, |row| rounded(row, Rounding::Down)),
        ("abs", None) => ("abs", same, magnitude),
        ("negate", None) => ("negate", same, negated),
        ("sign", None) => ("sign", SqlType::Decimal { precision: 1, scale: 0 }, |row| {
            Ok(Value::Decimal(row.exact(0).digits.signum().as_i128()))
        }),
        _ => return None,
    };
    let arguments = [same].into_iter().chain(places.map(|_| Integer)).collect();
    Some(Kernel::new(name, arguments, result, Body::Cells(function)))
}

fn rounded(row: &Row<'_>, rounding: Rounding) -> Result<Value<'static>> {
    row.exact(0).round(row.int(1), rounding).value(row.kernel.result)
}

fn magnitude(row: &Row<'_>) -> Result<Value<'static>> {
    let Exact { digits, scale, .. } = row.exact(0);
    Exact::new(digits.wrapping_abs(), scale).value(row.kernel.result)
}

fn negated(row: &Row<'_>) -> Result<Value<'static>> {
    let Exact { digits, scale, .. } = row.exact(0);
    Exact::new(digits.wrapping_neg(), scale).value(row.kernel.result)
}

/// The bucket of a value that is past so many whole buckets, or `None` if the bounds make no range.
pub fn bucket(passed: Option<i64>, buckets: i64) -> Result<Value<'static>> {
    let refusal = match passed {
        _ if buckets <= 0 => "count must be greater than zero",
        None => "the bounds must be finite and differ, and the operand must be a number",
        Some(passed) => return Exact::new((passed.clamp(-1, buckets) + 1).into(), 0).value(Integer),
    };
    Err(SqlState::INVALID_ARGUMENT_FOR_WIDTH_BUCKET.error(refusal))
}

pub fn root(value: f64) -> Result<f64> {
    match value {
        ..0.0 => Err(SqlState::INVALID_ARGUMENT_FOR_POWER.error("cannot take square root of a negative number")),
        _ => Ok(value.sqrt()),
    }
}

fn power(row: &Row<'_>) -> Result<Value<'static>> {
    check_power(row.float(0), row.float(1))?;
    in_range(row, row.float(0).powf(row.float(1)))
}

pub fn check_power(base: f64, exponent: f64) -> Result<()> {
    let refusal = if base == 0.0 && exponent < 0.0 {
        "zero raised to a negative power is undefined"
    } else if base < 0.0 && exponent.is_finite() && exponent.fract() != 0.0 {
        "a negative number raised to a non-integer power yields a complex result"
    } else {
        return Ok(());
    };
    Err(SqlState::INVALID_ARGUMENT_FOR_POWER.error(refusal))
}

pub fn positive(value: f64) -> Result<f64> {
    match value {
        0.0 => Err(SqlState::INVALID_ARGUMENT_FOR_LOGARITHM.error("cannot take logarithm of zero")),
        ..0.0 => Err(SqlState::INVALID_ARGUMENT_FOR_LOGARITHM.error("cannot take logarithm of a negative number")),
        _ => Ok(value),
    }
}

fn in_range(row: &Row<'_>, result: f64) -> Result<Value<'static>> {
    let overflowed = result.is_infinite() && row.float(0).is_finite() && row.float(1).is_finite();
    if overflowed { Err(out_of_range(Double)) } else { Ok(Value::Float(result)) }
}

fn in_domain(row: &Row<'_>, result: f64) -> Result<Value<'static>> {
    match result.is_nan() && !row.float(0).is_nan() {
        true => Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error("input is out of range")),
        false => Ok(Value::Float(result)),
    }
}
