//! `real` and `double precision`. A float prints as the fewest digits that parse back to it.

use super::integer;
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
    let mut buffer = ryu::Buffer::new();
    match value.abs() {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        0.0 => out.push(b'0'),
        value if sql_type == SqlType::Real => lay_out(buffer.format_finite(value as f32), f32::DIGITS, out),
        value => lay_out(buffer.format_finite(value), f64::DIGITS, out),
    }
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
