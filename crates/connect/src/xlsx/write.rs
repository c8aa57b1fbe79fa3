//! Writes one sheet. Its rows wait in a temporary file, and are packed at the end.

use std::fs::File;
use std::io;
use std::path::Path;

use arrow::array::ArrayRef;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};
use tricklehouse_types::{ColumnReader, SqlState, SqlType, Value, Zone};

use super::Options;
use crate::Field;

const MAX_ROWS: u32 = 1 << 20;
/// The digits that a cell keeps.
const DIGITS: usize = 15;
const MICROS_PER_DAY: i64 = 86_400_000_000;
/// Excel's count of days at 1970, and the days that it counts rightly: from March 1900 to the year 9999.
const EPOCH_DAYS: f64 = 25_569.0;
const DAYS: std::ops::Range<f64> = 61.0..2_958_466.0;

pub(crate) struct Writer {
    file: File,
    workbook: Workbook,
    columns: Vec<(Field, Format)>,
    text: Format,
    null: Option<String>,
    zone: Zone,
    next_row: u32,
}

impl Writer {
    pub fn new(
        file: File,
        folder: &Path,
        fields: Vec<Field>,
        options: &Options,
        has_header: bool,
        zone: Zone,
    ) -> io::Result<Self> {
        let mut workbook = Workbook::new();
        workbook.set_tempdir(folder).map_err(cause)?;
        let sheet = workbook.add_worksheet_with_constant_memory().map_err(cause)?;
        if let Some(name) = &options.sheet {
            sheet.set_name(name).map_err(cause)?;
        }
        for (column, field) in (0..).zip(&fields) {
            let (_, width) = display(field.sql_type);
            sheet.set_column_width(column, width.max(field.name.chars().count().min(60) + 2) as f64).map_err(cause)?;
            if has_header {
                sheet.write_string_with_format(0, column, &field.name, &Format::new().set_bold()).map_err(cause)?;
            }
        }
        sheet.set_freeze_panes(has_header.into(), 0).map_err(cause)?;
        let format = |code: &str| Format::new().set_num_format(code);
        let columns = fields.into_iter().map(|field| (format(&display(field.sql_type).0), field));
        let columns = columns.map(|(format, field)| (field, format)).collect();
        Ok(Self {
            file,
            workbook,
            columns,
            text: format("@"),
            null: options.null.clone(),
            zone,
            next_row: has_header.into(),
        })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> io::Result<()> {
        let readers = ColumnReader::all(columns).map_err(io::Error::other)?;
        let sheet: &mut Worksheet = self.workbook.worksheet_from_index(0).map_err(cause)?;
        for index in 0..columns.first().map_or(0, |column| column.len()) {
            let row = self.next_row;
            if row == MAX_ROWS {
                let error = SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("a sheet holds at most {MAX_ROWS} rows"));
                return Err(io::Error::other(error.with_hint("Write CSV or Parquet.")));
            }
            for (column, ((field, format), reader)) in (0..).zip(self.columns.iter().zip(&readers)) {
                let written = match (reader.get(index), &self.null) {
                    (Value::Null, None) => continue,
                    (Value::Null, Some(null)) => sheet.write_string_with_format(row, column, null, &self.text),
                    (Value::Boolean(value), _) => sheet.write_boolean(row, column, value),
                    (value, _) => match exact_number(field.sql_type, &value, self.zone) {
                        Some(number) => sheet.write_number_with_format(row, column, number, format),
                        None => sheet.write_string_with_format(
                            row,
                            column,
                            field.sql_type.display_in(&value, self.zone),
                            &self.text,
                        ),
                    },
                };
                written.map_err(|error| {
                    let message = format!("row {}, column \"{}\" does not fit a cell: {error}", row + 1, field.name);
                    match error {
                        XlsxError::IoError(error) => error,
                        _ => io::Error::other(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message)),
                    }
                })?;
            }
            self.next_row += 1;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<File> {
        self.workbook.save_to_writer(&mut self.file).map_err(cause).map(|()| self.file)
    }
}

/// The number format of a type's cells, and the width at which they show as more than `###`.
fn display(sql_type: SqlType) -> (String, usize) {
    match sql_type {
        SqlType::Date => ("yyyy-mm-dd".into(), 12),
        SqlType::Time => ("hh:mm:ss".into(), 10),
        SqlType::Timestamp | SqlType::TimestampTz => ("yyyy-mm-dd hh:mm:ss".into(), 20),
        SqlType::Decimal { scale: scale @ 1..=15, .. } => (format!("0.{}", "0".repeat(scale.into())), 18),
        SqlType::BigInt | SqlType::Decimal { scale: 0, .. } => ("0".into(), 17),
        _ => ("General".into(), 14),
    }
}

/// The number that a cell would hold, if that gives the same value back.
fn exact_number(sql_type: SqlType, value: &Value<'_>, zone: Zone) -> Option<f64> {
    let days = |micros: i64| (micros % 1000 == 0).then_some(micros as f64 / MICROS_PER_DAY as f64);
    let date = |days: f64| Some(days + EPOCH_DAYS).filter(|days| DAYS.contains(days));
    match (sql_type, value) {
        (SqlType::Date, Value::Int(days)) => date(*days as f64),
        (SqlType::Timestamp, Value::Int(micros)) => date(days(*micros)?),
        // The clocks show some times twice.
        (SqlType::TimestampTz, Value::Int(micros)) if !sql_type.is_infinite(*micros) => {
            date(days(zone.local(*micros).ok().filter(|local| zone.instant(*local) == Ok(*micros))?)?)
        }
        (SqlType::Time, Value::Int(micros)) => days(*micros).filter(|days| *days < 1.0),
        _ if sql_type.is_number() => {
            let text = sql_type.display(value);
            let digits = if text.contains('.') { text.trim_end_matches('0') } else { &text };
            let digits = digits.bytes().filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0').count();
            let is_exact = digits <= DIGITS || matches!(value, Value::Float(_));
            text.parse().ok().filter(|number: &f64| is_exact && number.is_finite())
        }
        _ => None,
    }
}

fn cause(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(error) | XlsxError::TempFileError(_, error) => error,
        other => {
            io::Error::other(SqlState::INVALID_PARAMETER_VALUE.error(format!("could not write the sheet: {other}")))
        }
    }
}
