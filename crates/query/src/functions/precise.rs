//! Roots, powers, logarithms and variances of `numeric`, with the digits that PostgreSQL gives.
//!
//! - Work is done in binary fixed point, with far more places than a result can have.
//! - A result has 16 significant digits or a few more, and no fewer places than its arguments, up to the 38th.

use num_bigint::{BigInt, Sign};
use tricklehouse_types::SqlType::{Boolean, Integer, Numeric};
use tricklehouse_types::{Result, SqlType, Value};

use super::decimal::out_of_range;
use super::kernel::{Body, Kernel, Row};
use super::math::{check_power, positive, root};
use super::{Overload, own};
use crate::error::division_by_zero;

const BITS: usize = 384;
const DIGITS: i32 = 16;

/// They come after those of `double precision`, which integers go to.
pub const OVERLOADS: &[Overload] = &[
    own("sqrt", &[Numeric], Numeric, |row| {
        let (value, near) = argument(row, 0);
        root(near)?;
        rounded(row, (value << BITS).sqrt(), DIGITS - 2 * weight(near).div_euclid(4) - 1)
    }),
    own("exp", &[Numeric], Numeric, |row| power_of_e(row, argument(row, 0).0, false)),
    own("ln", &[Numeric], Numeric, |row| {
        let result = logarithm(row, 0)?;
        rounded(row, result, DIGITS - logarithm_weight(argument(row, 0).1))
    }),
    own("log", &[Numeric], Numeric, |row| in_base(row, ln(&(one() * 10), 10.0), 10.0, 0)),
    own("log", &[Numeric, Numeric], Numeric, |row| in_base(row, logarithm(row, 0)?, argument(row, 0).1, 1)),
    own("power", &[Numeric, Numeric], Numeric, power),
    own("factorial", &[SqlType::BigInt], Numeric, |row| match row.int(0) {
        count @ 0..=34 => rounded(row, (1..=count).fold(one(), |product, factor| product * factor), 0),
        _ => Err(out_of_range(Numeric)),
    }),
    own("width_bucket", &[Numeric, Numeric, Numeric, Integer], Integer, |row| {
        let [value, low, high] = [0, 1, 2].map(|at| digits(row, at));
        let is_before = low != high && (value < low) == (low < high) && value != low;
        let share =
            (low != high).then(|| i64::try_from((value - &low) * row.int(3) / (high - low)).unwrap_or(i64::MAX));
        super::math::bucket(share.map(|share| if is_before { -1 } else { share }), row.int(3))
    }),
];

/// Gives a variance from the count, the sum and the sum of squares. Two more arguments say whether it is of a sample,
/// and whether its root is wanted.
pub fn spread() -> Kernel {
    let body = Body::Cells(|row| {
        let (count, sum) = (row.int(0), digits(row, 1));
        let pairs = BigInt::from(count) * (count - i64::from(row.flag_or(3, false)));
        if pairs.sign() != Sign::Plus {
            return Ok(Value::Null);
        }
        let excess = ((digits(row, 2) * unit() * count - &sum * &sum).max(BigInt::ZERO) << BITS) / (unit() * unit());
        // PostgreSQL estimates a quotient by its first digits in base 10,000.
        let [(above, first), (below, divisor_first)] = [near(&excess), near(&(&pairs << BITS))].map(|value| {
            let groups = weight(value).div_euclid(4);
            (groups, (value / 1e4_f64.powi(groups) + 1e-9) as i64)
        });
        let places = (DIGITS - 4 * (above - below - i32::from(first <= divisor_first))).max(0);
        let variance = excess / pairs;
        rounded(row, if row.flag_or(4, false) { (variance << BITS).sqrt() } else { variance }, places)
    });
    Kernel::new("spread", vec![SqlType::BigInt, Numeric, Numeric, Boolean, Boolean], Numeric, body)
}

fn one() -> BigInt {
    BigInt::from(1) << BITS
}

fn unit() -> BigInt {
    BigInt::from(10).pow(SqlType::NUMERIC_SCALE.into())
}

fn digits(row: &Row<'_>, at: usize) -> BigInt {
    BigInt::from_signed_bytes_le(&row.exact(at).digits.to_le_bytes())
}

/// In fixed point, and as the nearest double.
fn argument(row: &Row<'_>, at: usize) -> (BigInt, f64) {
    let value = (digits(row, at) << BITS) / unit();
    let near = near(&value);
    (value, near)
}

fn near(value: &BigInt) -> f64 {
    let dropped = value.bits().saturating_sub(100);
    i128::try_from(value >> dropped).unwrap_or(0) as f64 * 2_f64.powi(dropped as i32 - BITS as i32)
}

/// The power of ten of the first digit.
fn weight(value: f64) -> i32 {
    if value == 0.0 { 0 } else { value.abs().log10().floor() as i32 }
}

fn logarithm_weight(value: f64) -> i32 {
    if (0.9..=1.1).contains(&value) { weight(value - 1.0) } else { value.ln().abs().log10() as i32 }
}

fn rounded(row: &Row<'_>, value: BigInt, places: i32) -> Result<Value<'static>> {
    let given =
        (0..row.cells.len()).map(|at| row.shown(at).split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32));
    let places = given.fold(places.max(0), i32::max).min(SqlType::NUMERIC_SCALE.into());
    // A little over a half, so that a result that is exactly between two is not lost to the last bit.
    let half = (one() >> 1) + (one() >> 128);
    let size = (BigInt::from(value.magnitude().clone()) * BigInt::from(10).pow(places as u32) + half) >> BITS;
    Ok(Numeric
        .parse_text(&format!("{}{size}e-{places}", if value.sign() == Sign::Minus { "-" } else { "" }))?
        .into_owned())
}

/// For an exponent below 200 in size.
fn exp(exponent: &BigInt) -> BigInt {
    const HALVINGS: usize = 20;
    let (small, mut sum, mut term) = (exponent >> HALVINGS, one(), one());
    for step in 1..32 {
        term = ((term * &small) >> BITS) / step;
        sum += &term;
    }
    (0..HALVINGS).fold(sum, |power, _| (&power * &power) >> BITS)
}

/// Each step of Halley's method trebles the digits that a double starts it with.
fn ln(value: &BigInt, near: f64) -> BigInt {
    let start = BigInt::from((near.ln() * 2_f64.powi(52)) as i64) << (BITS - 52);
    (0..2).fold(start, |guess, _| {
        let power = exp(&guess);
        guess + ((value - &power) << (BITS + 1)) / (value + power)
    })
}

fn logarithm(row: &Row<'_>, at: usize) -> Result<BigInt> {
    let (value, near) = argument(row, at);
    Ok(if value == one() { BigInt::ZERO } else { ln(&value, positive(near)?) })
}

fn in_base(row: &Row<'_>, divisor: BigInt, base: f64, at: usize) -> Result<Value<'static>> {
    let dividend = logarithm(row, at)?;
    if divisor == BigInt::ZERO {
        return Err(division_by_zero());
    }
    rounded(row, (dividend << BITS) / divisor, DIGITS - logarithm_weight(argument(row, at).1) + logarithm_weight(base))
}

fn power_of_e(row: &Row<'_>, exponent: BigInt, negates: bool) -> Result<Value<'static>> {
    let result = match near(&exponent) {
        100.0.. => return Err(out_of_range(Numeric)),
        ..-100.0 => BigInt::ZERO,
        _ => exp(&exponent),
    };
    let places = DIGITS - (near(&exponent).max(-100.0) * std::f64::consts::LOG10_E) as i32;
    rounded(row, if negates { -result } else { result }, places)
}

fn power(row: &Row<'_>) -> Result<Value<'static>> {
    let ((base, near_base), (exponent, near_exponent)) = (argument(row, 0), argument(row, 1));
    check_power(near_base, near_exponent)?;
    if near_base == 0.0 {
        return rounded(row, if near_exponent == 0.0 { one() } else { base }, 0);
    }
    let negates = near_base < 0.0 && exponent.magnitude().bit(BITS as u64);
    power_of_e(row, (ln(&base.magnitude().clone().into(), near_base.abs()) * exponent) >> BITS, negates)
}
