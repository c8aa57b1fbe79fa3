//! `real` and `double precision`. A float prints as the fewest digits that parse back to it.

use super::{TEN_TO, integer};
use crate::text::{invalid_syntax, trim};
use crate::{Result, SqlState, SqlType};

pub(crate) fn parse(sql_type: SqlType, text: &str) -> Result<f64> {
    let number = trim(text);
    let parsed = if sql_type == SqlType::Real { number.parse::<f32>().map(f64::from) } else { number.parse() };
    let value = parsed.map_err(|_| invalid_syntax(sql_type, text))?;
    let mut mantissa = number.bytes().take_while(|byte| !byte.eq_ignore_ascii_case(&b'e'));
    if (value == 0.0 || value.is_infinite()) && mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
        return Err(
            SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(format!("\"{number}\" is out of range for type {sql_type}"))
        );
    }
    Ok(value)
}

/// The nearest `real`.
pub(crate) fn narrow(value: f64) -> Result<f64> {
    let narrowed = f64::from(value as f32);
    let fault = match narrowed {
        _ if narrowed.is_infinite() && value.is_finite() => "overflow",
        0.0 if value != 0.0 => "underflow",
        _ => return Ok(narrowed),
    };
    Err(SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(format!("value out of range: {fault}")))
}

pub(crate) fn format(sql_type: SqlType, value: f64, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    let (value, real) = (value.abs(), sql_type == SqlType::Real);
    let single = value as f32;
    let (below, above, plain_digits) = match real {
        true => (single.next_down().into(), single.next_up().into(), f32::DIGITS),
        false => (value.next_down(), value.next_up(), f64::DIGITS),
    };
    match value {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        0.0 => out.push(b'0'),
        _ if value - below > 1.0 && above < 1e38 => {
            let roundest = roundest_between(below as u128, value as u128, above as u128);
            lay_out(itoa::Buffer::new().format(roundest), plain_digits, out);
        }
        _ if real => lay_out(ryu::Buffer::new().format_finite(single), plain_digits, out),
        _ => lay_out(ryu::Buffer::new().format_finite(value), plain_digits, out),
    }
}

/// The roundest integer that is nearer to `value` than to its neighbours. For large floats `ryu` may pick one
/// exactly halfway, which PostgreSQL never does: it prints 1e23 as 9.999999999999999e+22.
fn roundest_between(below: u128, value: u128, above: u128) -> u128 {
    let nearer = |candidate: &u128| (below + value + 1..value + above).contains(&(2 * candidate));
    let rounded = TEN_TO.iter().map(|unit| unit.unsigned_abs()).map_while(|unit| {
        let down = value - value % unit;
        [down, down + unit].into_iter().filter(nearer).min_by_key(|near| (near.abs_diff(value), near / unit % 2))
    });
    rounded.last().unwrap_or(value)
}

/// Respells a positive number as `%g` would: plainly from 0.0001 to `plain_digits` digits, else as `1.5e+20`.
fn lay_out(number: &str, plain_digits: u32, out: &mut Vec<u8>) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    let leading_zeros = all().take_while(|digit| *digit == b'0').count();
    let trailing_zeros = all().rev().take_while(|digit| *digit == b'0').count();
    let exponent = exponent.parse().unwrap_or(0) + whole.len() as i32 - leading_zeros as i32 - 1;

    let start = out.len();
    let plain = (-4..plain_digits as i32).contains(&exponent);
    if plain && exponent < 0 {
        out.resize(start + exponent.unsigned_abs() as usize, b'0');
    }
    out.extend(all().take(whole.len() + fraction.len() - trailing_zeros).skip(leading_zeros));
    let point = start + 1 + if plain { exponent.max(0) as usize } else { 0 };
    if out.len() > point {
        out.insert(point, b'.');
    } else {
        out.resize(point, b'0');
    }
    if !plain {
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        integer::format_padded(exponent.unsigned_abs().into(), 2, out);
    }
}
