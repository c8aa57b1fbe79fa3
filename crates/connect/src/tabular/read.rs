//! Parses a table's rows into the columns of a batch: many lines at once while they are plain, and else one by one.
//!
//! - A row is in the batch whole, or is a reject, or ends the read.
//! - A doubt about a whole column is never a reject.

use tricklehouse_types::{CheckedText, Result, SqlError, Value};

use super::column::Column;
use super::survey::{Reopen, Style, Survey};
use super::{Record, Source, Table, dates};
use crate::batch::{Batch, MAX_ROWS, Rows, batches, malformed};
use crate::options::Format;
use crate::{Batches, CopyOptions, Reject, Target};

/// `styles` has those that are known already, for as many columns as it has.
pub(crate) fn read(
    table: Table,
    target: &Target,
    options: &CopyOptions,
    styles: &[Option<Style>],
    reopen: Option<Reopen>,
) -> Result<Batches> {
    let (fields, is_file) = (&target.fields, table.origin.path.is_some());
    let (force_null, force_not_null, null) = match &options.format {
        Format::Delimited(dialect) => (
            dialect.force_null.among(fields, "FORCE_NULL")?,
            dialect.force_not_null.among(fields, "FORCE_NOT_NULL")?,
            dialect.null.clone(),
        ),
        _ => (vec![false; fields.len()], vec![false; fields.len()], String::new()),
    };
    let columns = fields.iter().enumerate().map(|(index, field)| {
        let is_date = dates::is_date(field.sql_type.element().unwrap_or(field.sql_type));
        Column {
            field: field.clone(),
            // The error for a stream stays the store's, which has PostgreSQL's words.
            is_required: (is_file || options.keeps_rejects) && target.required.contains(&index),
            force_null: force_null[index].then(|| null.clone()),
            force_not_null: force_not_null[index],
            is_lenient: is_file,
            zone: options.zone,
            style: if is_date { options.date_order } else { options.decimal }.or(styles.get(index).copied().flatten()),
        }
    });
    let reader = Reader {
        columns: columns.collect(),
        survey: Survey::new(fields.iter().map(|field| field.sql_type), reopen),
        record: Record::default(),
        keeps_rejects: options.keeps_rejects,
        rows_one_by_one: if force_null.contains(&true) || force_not_null.contains(&true) { usize::MAX } else { 0 },
        table,
    };
    batches(reader, fields.clone())
}

struct Reader {
    table: Table,
    columns: Vec<Column>,
    survey: Survey,
    record: Record,
    keeps_rejects: bool,
    /// How many rows to take singly before plain lines are tried again.
    rows_one_by_one: usize,
}

impl Rows for Reader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while batch.has_room() && (self.take_plain_lines(batch)? || self.take_row(batch)?) {}
        Ok(())
    }
}

impl Reader {
    /// Takes the lines that come next a column at a time, if they are plain and all their values are.
    fn take_plain_lines(&mut self, batch: &mut Batch) -> Result<bool> {
        let is_due = self.rows_one_by_one == 0 && !self.table.has_waiting_rows();
        let (Source::Delimited(reader), layout, true) = (&mut self.table.source, &self.table.layout, is_due) else {
            return Ok(false);
        };
        let Some((bytes, lines)) = reader.plain_lines(layout.width, MAX_ROWS - batch.rows) else { return Ok(false) };
        let columns = || self.columns.iter().zip(layout.positions.iter().copied());
        let is_plain = |text: &CheckedText<'_>| {
            let are_plain = |(column, at): (&Column, usize)| {
                !(column.is_required && lines.has_nulls && lines.column(at).any(|cell| cell.is_none()))
                    && (!column.needs_a_look()
                        || lines.column(at).flatten().all(|cell| column.is_plain(&text.as_str()[cell])))
            };
            let are_empty = |at: &usize| lines.column(*at).flatten().all(|cell| cell.is_empty());
            columns().all(are_plain) && layout.spare.iter().all(are_empty)
        };
        let parse = |text| {
            let mut builders = batch.columns.iter_mut().zip(columns());
            builders.all(|(builder, (column, at))| column.parse_all(text, lines.column(at), builder).is_ok())
        };
        let parsed = CheckedText::new(bytes).ok().filter(is_plain).map(parse);
        if parsed == Some(true) {
            batch.end_rows(lines.count, lines.bytes);
            reader.skip_plain_lines();
            return Ok(true);
        }
        if parsed.is_some() {
            batch.drop_unended_rows()?;
        }
        self.rows_one_by_one = MAX_ROWS;
        Ok(false)
    }

    /// `false` at the end of the data.
    fn take_row(&mut self, batch: &mut Batch) -> Result<bool> {
        if !self.table.next(&mut self.record)? {
            return Ok(false);
        }
        self.rows_one_by_one = self.rows_one_by_one.saturating_sub(1);
        let shape = self.table.check(&self.record);
        if shape.is_ok() {
            self.settle_styles()?;
        }
        match shape.map_err(|error| (error, None)).and_then(|()| self.values()) {
            Ok(values) => {
                batch.columns.iter_mut().zip(&values).try_for_each(|(column, value)| column.push(value))?;
                batch.end_rows(1, values.iter().map(Value::outside_bytes).sum());
            }
            Err((error, index)) if self.keeps_rejects => batch.reject(self.reject(error, index)),
            Err((error, index)) => return Err(self.locate(error, index)),
        }
        Ok(true)
    }

    fn settle_styles(&mut self) -> Result<()> {
        let semicolons = self.table.has_semicolons();
        for index in 0..self.columns.len() {
            let cell = self.record.cell(self.table.layout.positions[index]);
            // A failure of the survey has its own place.
            self.columns[index]
                .settle(cell, &mut self.survey, index, semicolons)
                .map_err(|error| if error.context().is_some() { error } else { self.locate(error, Some(index)) })?;
        }
        Ok(())
    }

    /// An error comes with its column, if it has one.
    fn values(&self) -> Result<Vec<Value<'_>>, (SqlError, Option<usize>)> {
        let mut values = Vec::with_capacity(self.columns.len());
        for (index, (column, position)) in self.columns.iter().zip(&self.table.layout.positions).enumerate() {
            if *position >= self.record.len() && !self.table.is_sparse() {
                return Err((malformed(format!("missing data for column \"{}\"", column.field.name)), None));
            }
            let (kind, text) = self.record.cell(*position);
            values.push(column.parse(kind, text).map_err(|error| (error, Some(index)))?);
        }
        Ok(values)
    }

    #[cold]
    fn locate(&self, error: SqlError, index: Option<usize>) -> SqlError {
        let Some(index) = index else { return self.table.locate_row(error, &self.record) };
        let (_, text) = self.record.cell(self.table.layout.positions[index]);
        self.table.locate_cell(error, self.record.number, &self.columns[index].field.name, text)
    }

    #[cold]
    fn reject(&self, error: SqlError, index: Option<usize>) -> Reject {
        const MESSAGE_BYTES: usize = 1000;
        let error = error.map_message(|message| message[..message.floor_char_boundary(MESSAGE_BYTES)].into());
        Reject {
            path: self.table.origin.path.clone(),
            place: self.table.place(self.record.number),
            column: index.map(|index| self.columns[index].field.name.clone()),
            row: self.record.shown(),
            error: self.locate(error, index),
        }
    }
}
