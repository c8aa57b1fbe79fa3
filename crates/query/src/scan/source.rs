//! What a scan reads: which rows of a table, and its columns with those that the warehouse adds.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Int32Array, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Schema, SchemaRef};
use tricklehouse_store::{Column, Integers, Part, Selection, TableView, Timeline, Vector, Zones};
use tricklehouse_types::{Result, SqlType};

pub enum Field {
    Stored(Column),
    RowId,
    /// The commit that made a change.
    Commit,
    CommittedAt(Timeline),
    /// -1 for a deleted row, 1 for a written one.
    Sign,
}

impl Field {
    fn column(&self) -> (&str, SqlType) {
        match self {
            Self::Stored(column) => (&column.name, column.sql_type),
            Self::RowId => ("_row", SqlType::BigInt),
            Self::Commit => ("_commit", SqlType::BigInt),
            Self::CommittedAt(_) => ("_committed_at", SqlType::TimestampTz),
            Self::Sign => ("_sign", SqlType::Integer),
        }
    }
}

pub struct Source {
    view: TableView,
    selections: Vec<Selection>,
    fields: Vec<Field>,
    pub schema: SchemaRef,
}

/// A part, under one of the source's selections.
pub struct Selected {
    pub part: Part,
    deleted: bool,
}

/// The unit of a scan's work.
#[derive(Clone)]
pub struct Block {
    pub selected: Arc<Selected>,
    pub index: usize,
}

impl Block {
    pub fn rows(&self) -> usize {
        self.selected.part.block_rows(self.index)
    }
}

impl Source {
    pub fn new(view: TableView, selections: Vec<Selection>, added: Vec<Field>) -> Self {
        let fields: Vec<_> = view.def().columns().cloned().map(Field::Stored).chain(added).collect();
        let live = is_live(&selections);
        let arrow = fields.iter().map(|field| {
            let (name, sql_type) = field.column();
            // A dead row may be older than its column's NOT NULL.
            let never_null = live && matches!(field, Field::Stored(column) if column.not_null);
            arrow::datatypes::Field::new(name, sql_type.arrow(), !never_null)
        });
        Self { schema: Arc::new(Schema::new(arrow.collect::<Vec<_>>())), view, selections, fields }
    }

    /// Equal for two sources of one statement that have the same rows and columns.
    pub fn identity(&self) -> String {
        format!("{:?}", (self.view.identity(), &self.selections, self.fields.len()))
    }

    pub fn types(&self) -> Vec<SqlType> {
        self.fields.iter().map(|field| field.column().1).collect()
    }

    /// The positions of the columns that tell the rows apart, if some do.
    pub fn key(&self) -> Vec<usize> {
        let def = self.view.def();
        def.key.iter().filter(|_| is_live(&self.selections)).map(|id| def.position(*id)).collect()
    }

    /// Indexes have only the rows that are live now.
    pub fn indexed_view(&self) -> Option<&TableView> {
        Some(&self.view).filter(|view| is_live(&self.selections) && !view.is_past())
    }

    pub fn parts(&self) -> Vec<Arc<Selected>> {
        let selected = |selection: &Selection| {
            let deleted = matches!(selection, Selection::DeletedAfter(_));
            self.view.parts(*selection).into_iter().map(move |part| Arc::new(Selected { part, deleted }))
        };
        self.selections.iter().flat_map(selected).collect()
    }

    /// A whole block of a column, with the rows that are not visible.
    pub fn read(&self, block: &Block, column: usize) -> Result<Vector> {
        let (Selected { part, deleted }, index) = (block.selected.as_ref(), block.index);
        let commits =
            || -> Result<Int64Array> { Ok(if *deleted { part.deleted(index)? } else { part.written(index)? }) };
        Ok(Vector::Arrow(match &self.fields[column] {
            Field::Stored(column) => return Ok(part.vector(index, column)?),
            Field::RowId => Arc::new(part.row_ids(index)),
            Field::Commit => Arc::new(commits()?),
            Field::CommittedAt(timeline) => {
                // The commit of a row that is not visible may have no time: it may be long past, or never come.
                let (commits, visible) = (commits()?, part.visible(index)?.offsets(block.rows()));
                let mut known = vec![commits.value(visible.first().copied().unwrap_or(0)); block.rows()];
                visible.into_iter().for_each(|row| known[row] = commits.value(row));
                Arc::new(timeline.times(&known.into())?.with_timezone("UTC"))
            }
            Field::Sign => Arc::new(Int32Array::from_value(if *deleted { -1 } else { 1 }, block.rows())),
        }))
    }

    /// The least and the greatest value of each of a part's blocks, for a column held as integers.
    pub fn integer_zones(&self, part: &Part, column: usize) -> Result<Option<Vec<Option<RangeInclusive<i64>>>>> {
        let zones = self.zones(part, column)?;
        let bounds = zones.and_then(|zones| Integers::of(&zones.least).zip(Integers::of(&zones.greatest)));
        Ok(bounds.map(|(least, greatest)| {
            let known = NullBuffer::union(least.nulls.as_ref(), greatest.nulls.as_ref());
            let (least, greatest) = (least.values(), greatest.values());
            let zone = |block| {
                known.as_ref().is_none_or(|known| known.is_valid(block)).then(|| least[block]..=greatest[block])
            };
            (0..least.len()).map(zone).collect()
        }))
    }

    pub fn zones(&self, part: &Part, column: usize) -> Result<Option<Zones>> {
        match &self.fields[column] {
            Field::Stored(column) => Ok(part.zones(column)?),
            _ => Ok(None),
        }
    }
}

fn is_live(selections: &[Selection]) -> bool {
    matches!(selections, [Selection::Live | Selection::Recent])
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = &self.view.def().name;
        match self.selections[..] {
            [Selection::Live] => write!(f, "{table}"),
            [Selection::Recent] => write!(f, "recent({table})"),
            _ => write!(f, "changes({table})"),
        }
    }
}
