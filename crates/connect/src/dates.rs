//! A file does not say whether its days or its months come first, so a date that could be either is refused.

use tricklehouse_types::{ArrayReader, Result, SqlState, SqlType, Value};

#[inline(always)]
pub(crate) fn refuse_ambiguous(sql_type: SqlType, text: &str) -> Result<()> {
    let year_first = || text.as_bytes().first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit));
    match sql_type {
        SqlType::Array(_) if let Some(element) = sql_type.element().filter(|element| is_date(*element)) => {
            refuse_any_element(element, text)
        }
        _ if is_date(sql_type) && !year_first() => refuse_day_and_month(text),
        _ => Ok(()),
    }
}

pub(crate) fn may_be_ambiguous(sql_type: SqlType) -> bool {
    is_date(sql_type.element().unwrap_or(sql_type))
}

fn is_date(sql_type: SqlType) -> bool {
    matches!(sql_type, SqlType::Date | SqlType::Timestamp | SqlType::TimestampTz)
}

fn refuse_any_element(element: SqlType, array: &str) -> Result<()> {
    for value in ArrayReader::of(SqlType::Text, &SqlType::TEXT_ARRAY.parse_text(array)?).elements() {
        if let Value::Text(text) = value? {
            refuse_ambiguous(element, &text)?;
        }
    }
    Ok(())
}

fn refuse_day_and_month(text: &str) -> Result<()> {
    let is_word = |part: &&str| part.bytes().all(|byte| byte.is_ascii_alphabetic());
    let mut parts = text.split(['/', '-', '.', ' ', ',']).filter(|part| !part.is_empty()).skip_while(is_word);
    let mut month = || parts.next()?.parse::<u8>().ok().filter(|number| (1..=12).contains(number));
    let (Some(first), Some(second)) = (month(), month()) else { return Ok(()) };
    // After a month's name, as in `Jan 3 04 10:00`, the two numbers are a day and a year, and no year follows.
    let is_year = |part: &str| !is_word(&part) && !part.trim_start_matches(char::is_numeric).starts_with(':');
    if first == second || !parts.next().is_some_and(is_year) {
        return Ok(());
    }
    Err(SqlState::INVALID_DATETIME_FORMAT
        .error(format!("the date \"{text}\" is ambiguous: its month could be {first} or {second}"))
        .with_hint("Write dates as YYYY-MM-DD. COPY FROM STDIN reads the month first, as PostgreSQL does."))
}
