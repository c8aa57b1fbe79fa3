//! Constants and parameters.

use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{self, DateTimeField};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::typed::{Kind, Typed};
use super::{Analyzer, Arguments, parameter_column};
use crate::functions::decimal::Shape;
use crate::functions::time::{MICROS_PER_HOUR, MICROS_PER_MINUTE, Span};

/// The protocol counts parameters in 16 bits.
const MAX_PARAMETERS: usize = u16::MAX as usize;

/// The most digits with which a double is ever written.
const DOUBLE_DIGITS: usize = 17;

impl Analyzer<'_> {
    pub(super) fn literal(&mut self, ast::ValueWithSpan { value, span }: &ast::ValueWithSpan) -> Result<Typed> {
        match value {
            ast::Value::Number(text, _) => number(text),
            ast::Value::Boolean(value) => Ok(Typed::constant(Value::Boolean(*value), SqlType::Boolean)),
            ast::Value::Null => Ok(Typed::untyped(None)),
            ast::Value::Placeholder(name) => match name.strip_prefix('$').and_then(|number| number.parse().ok()) {
                Some(number @ 1..=MAX_PARAMETERS) if self.view_depth == 0 => self.parameter(number - 1),
                _ => Err(SqlState::UNDEFINED_PARAMETER.error(format!("there is no parameter {name}"))),
            },
            _ => Ok(Typed { span: Some(*span), ..Typed::untyped(Some(string(value)?.to_owned())) }),
        }
    }

    pub(super) fn parameter(&mut self, index: usize) -> Result<Typed> {
        if index >= self.parameters.len() && !matches!(self.arguments, Arguments::Values(_)) {
            self.parameters.resize(index + 1, None);
        }
        let missing = || SqlState::UNDEFINED_PARAMETER.error(format!("there is no parameter ${}", index + 1));
        let Some(sql_type) = *self.parameters.get(index).ok_or_else(missing)? else {
            return Ok(Typed { kind: Kind::Parameter(index), ..Typed::untyped(None) });
        };
        let value = match self.arguments {
            Arguments::Absent => Typed::constant(Value::Null, sql_type),
            Arguments::Values(values) => Typed::constant(values.get(index).ok_or_else(missing)?.borrowed(), sql_type),
            Arguments::Columns => Typed::new(Expr::Column(parameter_column(index)), sql_type),
        };
        // A client can give only the OID.
        match sql_type.element().unwrap_or(sql_type) {
            SqlType::Reg(registry) => Ok(Typed::new(self.registered(value, registry, sql_type)?, sql_type)),
            _ => Ok(value),
        }
    }
}

fn string(value: &ast::Value) -> Result<&str> {
    use ast::Value::*;
    match value {
        SingleQuotedString(text)
        | EscapedStringLiteral(text)
        | UnicodeStringLiteral(text)
        | NationalStringLiteral(text) => tricklehouse_types::utf8(text.as_bytes()),
        DollarQuotedString(quoted) => Ok(&quoted.value),
        _ => Err(SqlError::unsupported(format!("the constant {value}"))),
    }
}

/// An `integer` if it fits, else a `bigint`, else a decimal with the digits that were written.
pub fn number(text: &str) -> Result<Typed> {
    let text = text.replace('_', "");
    let (value, sql_type) = match text.parse::<i64>() {
        Ok(value) if i32::try_from(value).is_ok() => (Value::Int(value), SqlType::Integer),
        Ok(value) => (Value::Int(value), SqlType::BigInt),
        Err(_) => {
            let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
            let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
            let exponent = i64::from(exponent.parse().unwrap_or(i32::MAX));
            let count = |digits: i64| digits.clamp(0, 100) as u8;
            let whole = count(whole.trim_start_matches(['-', '0']).len() as i64 + exponent);
            let sql_type = Shape { whole, scale: count(fraction.len() as i64 - exponent) }.sure_type();
            match sql_type.parse_text(&text) {
                // Such as 1e300, which no numeric of ours holds, and a double does with all of its digits.
                Err(_) if exponent != 0 && mantissa.bytes().filter(u8::is_ascii_digit).count() <= DOUBLE_DIGITS => {
                    (SqlType::Double.parse_text(&text)?.into_owned(), SqlType::Double)
                }
                value => (value?.into_owned(), sql_type),
            }
        }
    };
    Ok(Typed { written: true, ..Typed::constant(value, sql_type) })
}

/// `interval '1 day'`, or `interval '1' day`.
pub fn interval(interval: &ast::Interval) -> Result<Typed> {
    use DateTimeField::{Day, Hour, Minute, Month, Second, Year};
    let refusal =
        || SqlError::unsupported(format!("the constant {interval}")).with_hint("Write it as interval '1 day'.");
    let ast::Expr::Value(value) = interval.value.as_ref() else { return Err(refusal()) };
    let text = string(value)?;
    let text = match (&interval.leading_field, &interval.last_field, interval.fractional_seconds_precision) {
        (None, None, None) => text.to_owned(),
        // A precision beside a whole number, as in `day (3)`, changes nothing.
        (Some(unit @ (Year | Month | Day | Hour | Minute | Second)), None, None)
            if text.trim().parse::<i64>().is_ok() =>
        {
            format!("{text} {unit}")
        }
        (Some(Second), None, None) if text.trim().parse::<f64>().is_ok() => text.to_owned(),
        // The text says what its fields are, so the last one only cuts it short. `MINUTE TO SECOND` would not.
        (Some(Year | Day | Hour), Some(last), None) if text.trim_start_matches('-').contains([':', '-']) => {
            let Value::Interval(whole) = SqlType::Interval.parse_text(text)? else { return Err(refusal()) };
            let step = match last {
                Month => None,
                Hour => Some(MICROS_PER_HOUR),
                Minute => Some(MICROS_PER_MINUTE),
                _ => Some(1),
            };
            let Span { months, days, micros } = whole.into();
            let cut = step.map_or(Span::new(months, 0, 0), |step| Span::new(months, days, micros / step * step));
            return Ok(Typed::constant(cut.value()?, SqlType::Interval));
        }
        _ => return Err(refusal()),
    };
    Ok(Typed::constant(SqlType::Interval.parse_text(&text)?, SqlType::Interval))
}
