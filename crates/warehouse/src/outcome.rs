//! What a statement gives back.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use futures::StreamExt;
use futures::stream::{self, Fuse};
use tricklehouse_query::{Batches, Plan};
use tricklehouse_store::{Reservation, decoded_bytes};
use tricklehouse_types::{ColumnBuilder, Result, SqlError, SqlType, Value};

use crate::{Canceller, CopyIn, CopyOut};

/// The result of [`Session::run`](crate::Session::run).
pub enum Outcome {
    Done(Tag),
    Rows(Rows),
    /// `COPY … FROM STDIN` waits for its data, and then for [`Session::finish_copy`](crate::Session::finish_copy).
    CopyIn(CopyIn),
    CopyOut(CopyOut),
    /// `DEALLOCATE` or `DISCARD ALL`, for whoever keeps prepared statements by name. `None` means all of them.
    Deallocate {
        name: Option<String>,
        tag: Tag,
    },
}

/// What was done, shown as PostgreSQL's command tag: `INSERT 0 5`, `CREATE TABLE`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tag {
    pub command: &'static str,
    pub rows: Option<u64>,
}

impl Tag {
    pub(crate) fn of(command: &'static str) -> Self {
        Self { command, rows: None }
    }

    pub(crate) fn counted(command: &'static str, rows: usize) -> Self {
        Self { command, rows: Some(rows as u64) }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.command, self.rows) {
            ("INSERT", Some(rows)) => write!(f, "INSERT 0 {rows}"),
            (command, Some(rows)) => write!(f, "{command} {rows}"),
            (command, None) => f.write_str(command),
        }
    }
}

/// One column of a result. Names may repeat.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultColumn {
    pub name: String,
    pub sql_type: SqlType,
}

impl ResultColumn {
    pub(crate) fn all<N: AsRef<str>>(columns: &[(N, SqlType)]) -> Arc<[Self]> {
        columns.iter().map(|(name, sql_type)| Self { name: name.as_ref().into(), sql_type: *sql_type }).collect()
    }
}

/// A result, as a stream of batches from one snapshot. Dropping it stops the query.
pub struct Rows {
    columns: Arc<[ResultColumn]>,
    batches: Fuse<Batches>,
    /// What a limit left of the last batch.
    rest: Option<RecordBatch>,
    /// If it has a count, that is replaced by the number of rows sent.
    tag: Tag,
    /// Set while the query is still running, and so may still fail.
    running: Option<Canceller>,
    _held: Option<Reservation>,
}

impl Rows {
    pub(crate) fn streamed(plan: Plan, canceller: Canceller) -> Self {
        Self::running(Tag::counted("SELECT", 0), ResultColumn::all(plan.columns()), plan.run(), canceller)
    }

    pub(crate) fn running(tag: Tag, columns: Arc<[ResultColumn]>, batches: Batches, canceller: Canceller) -> Self {
        Self { columns, batches: batches.fuse(), rest: None, tag, running: Some(canceller), _held: None }
    }

    pub(crate) fn ready(
        tag: Tag,
        columns: Arc<[ResultColumn]>,
        batches: Vec<RecordBatch>,
        held: Option<Reservation>,
    ) -> Self {
        let batches = stream::iter(batches.into_iter().map(Ok)).boxed().fuse();
        Self { columns, batches, rest: None, tag, running: None, _held: held }
    }

    pub(crate) fn of_values(tag: Tag, columns: Arc<[ResultColumn]>, rows: &[Vec<Value<'_>>]) -> Result<Self> {
        let batch = batch_of_values(&columns, rows)?;
        Ok(Self::ready(tag, columns, vec![batch], None))
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn columns(&self) -> &[ResultColumn] {
        &self.columns
    }

    /// The next batch, in which each column has its [`SqlType::arrow`] type. After an error, call
    /// [`Session::fail`](crate::Session::fail).
    pub async fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.next_up_to(usize::MAX).await
    }

    /// The same, with at most `limit` rows. With a limit of 0 it is `None`.
    pub async fn next_up_to(&mut self, limit: usize) -> Result<Option<RecordBatch>> {
        if self.rest.is_none() && limit > 0 {
            self.rest = match &self.running {
                Some(canceller) => canceller.guard(self.batches.next()).await?.transpose()?,
                None => self.batches.next().await.transpose()?,
            };
        }
        let Some(batch) = self.rest.take_if(|_| limit > 0) else { return Ok(None) };
        self.rest = (limit < batch.num_rows()).then(|| batch.slice(limit, batch.num_rows() - limit));
        Ok(Some(if self.rest.is_some() { batch.slice(0, limit) } else { batch }))
    }

    /// As [`Rows::next`], with about as many rows as take `bytes`, and at least one if the batch has any.
    pub async fn next_within(&mut self, bytes: usize) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.next().await? else { return Ok(None) };
        let mut rows = batch.num_rows();
        while rows > 1 && batch.slice(0, rows).columns().iter().map(decoded_bytes).sum::<usize>() > bytes {
            rows /= 2;
        }
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        Ok(Some(batch.slice(0, rows)))
    }

    /// The command tag, given how many rows were sent.
    pub fn tag(&self, rows: u64) -> Tag {
        Tag { rows: self.tag.rows.map(|_| rows), ..self.tag }
    }
}

pub(crate) fn batch(columns: &[ResultColumn], arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields: Vec<_> = columns.iter().map(|column| Field::new(&column.name, column.sql_type.arrow(), true)).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options).map_err(SqlError::internal)
}

pub(crate) fn batch_of_values(columns: &[ResultColumn], rows: &[Vec<Value<'_>>]) -> Result<RecordBatch> {
    batch(columns, arrays_of_values(columns.iter().map(|column| column.sql_type), rows)?, rows.len())
}

pub(crate) fn arrays_of_values<'a>(
    types: impl Iterator<Item = SqlType>,
    rows: &[impl AsRef<[Value<'a>]>],
) -> Result<Vec<ArrayRef>> {
    let array = |(index, sql_type): (usize, SqlType)| {
        let mut builder = ColumnBuilder::new(sql_type, rows.len());
        rows.iter().try_for_each(|row| builder.push(&row.as_ref()[index]))?;
        Ok(builder.finish())
    };
    types.enumerate().map(array).collect()
}
