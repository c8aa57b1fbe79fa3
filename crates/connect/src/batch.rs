//! Gathers the rows of any format into batches of a bounded size.

use std::path::PathBuf;

use arrow::array::{Array, ArrayRef};
use tricklehouse_types::{ColumnBuilder, ColumnReader, Result, SqlError, SqlState};

use crate::{Batches, Field, Parsed, Reject};

pub(crate) const MAX_ROWS: usize = 8192;
pub(crate) const MAX_BYTES: usize = 4 << 20;
pub(crate) const MAX_ROW_BYTES: usize = 64 << 20;
/// What a cell typically takes besides its text.
const CELL_BYTES: usize = 16;
/// What a reject takes besides its row.
const REJECT_BYTES: usize = 2048;

/// A format's reader.
pub(crate) trait Rows: Send + 'static {
    /// Pushes rows until `batch` has no room or the input ends.
    fn fill(&mut self, batch: &mut Batch) -> Result<()>;
}

pub(crate) struct Batch {
    pub columns: Vec<ColumnBuilder>,
    pub rows: usize,
    rejects: Vec<Reject>,
    bytes: usize,
}

impl Batch {
    pub fn new(fields: &[Field]) -> Self {
        let capacity = MAX_ROWS.min(MAX_BYTES / (CELL_BYTES * fields.len().max(1)) + 1);
        Self {
            columns: fields.iter().map(|field| ColumnBuilder::new(field.sql_type, capacity)).collect(),
            rows: 0,
            rejects: Vec::new(),
            bytes: 0,
        }
    }

    pub fn has_room(&self) -> bool {
        self.rows < MAX_ROWS && self.bytes < MAX_BYTES
    }

    /// Counts rows, once each column has their cells.
    pub fn end_rows(&mut self, rows: usize, text_bytes: usize) {
        self.rows += rows;
        self.bytes += text_bytes + CELL_BYTES * self.columns.len() * rows;
    }

    /// Takes back the cells that were pushed after the last rows were counted.
    pub fn drop_unended_rows(&mut self) -> Result<()> {
        for column in &mut self.columns {
            let pushed = column.finish();
            let cells = ColumnReader::new(&pushed)?;
            (0..self.rows).try_for_each(|row| column.push(&cells.get(row)))?;
        }
        Ok(())
    }

    pub fn reject(&mut self, reject: Reject) {
        self.bytes += reject.row.len() + REJECT_BYTES;
        self.rejects.push(reject);
    }

    pub fn finish(mut self) -> Vec<ArrayRef> {
        let mut columns: Vec<_> = self.columns.iter_mut().map(ColumnBuilder::finish).collect();
        columns.iter_mut().for_each(Array::shrink_to_fit);
        columns
    }
}

pub(crate) fn batches(rows: impl Rows, fields: Vec<Field>) -> Result<Batches> {
    if fields.is_empty() {
        return Err(SqlError::unsupported("COPY without any column"));
    }
    let mut unfinished = Some(rows);
    Ok(Box::new(std::iter::from_fn(move || {
        let mut batch = Batch::new(&fields);
        let filled = unfinished.as_mut()?.fill(&mut batch);
        if filled.is_err() || batch.has_room() {
            unfinished = None;
        }
        let rejects = std::mem::take(&mut batch.rejects);
        let is_empty = batch.rows == 0 && rejects.is_empty();
        filled.map(|()| (!is_empty).then(|| Parsed { columns: batch.finish(), rejects })).transpose()
    })))
}

#[cold]
pub(crate) fn malformed(message: impl Into<String>) -> SqlError {
    SqlState::BAD_COPY_FILE_FORMAT.error(message)
}

#[cold]
pub(crate) fn too_long(what: &str) -> SqlError {
    SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("a {what} is longer than the limit of {} MB", MAX_ROW_BYTES >> 20))
}

/// Where rows come from and go, for the context of an error.
pub(crate) struct Origin {
    pub label: String,
    pub path: Option<PathBuf>,
}

impl Origin {
    /// Adds PostgreSQL's context, such as `COPY t, line 3, column amount: "x"`, and the file on a line below.
    #[cold]
    pub fn locate(&self, error: SqlError, place: &str, shown: Option<&str>) -> SqlError {
        const MAX_SHOWN_BYTES: usize = 100;
        let mut context = format!("{}, {place}", self.label);
        if let Some(text) = shown {
            let (start, rest) = text.split_at(text.floor_char_boundary(MAX_SHOWN_BYTES));
            context += &format!(": \"{}{}\"", start.replace('\0', "\\0"), if rest.is_empty() { "" } else { "..." });
        }
        if let Some(path) = &self.path {
            context += &format!("\nin file \"{}\"", path.display());
        }
        error.with_context(context)
    }
}
