//! When each commit happened. The commits are the rows of a table like any other, so there is one way to be durable.
//!
//! Within each of its parts, both the numbers and the times are in order.

use arrow::array::{Array, ArrayRef, Int64Array, TimestampMicrosecondArray};
use arrow::buffer::ScalarBuffer;
use tricklehouse_types::{SqlType, Value};

use super::{Part, Selection, TableView};
use crate::codec::row::Row;
use crate::commit::CommitRecord;
use crate::{ColumnId, CommitId, Error, Result, TableDef, TableName, Timestamp};

const NUMBER: ColumnId = ColumnId(0);
const TIME: ColumnId = ColumnId(1);

#[derive(Clone)]
pub struct Timeline {
    view: TableView,
}

/// One block of the timeline.
struct Stretch {
    numbers: ScalarBuffer<i64>,
    times: ScalarBuffer<i64>,
}

impl Timeline {
    pub(crate) fn new(view: TableView) -> Self {
        Self { view }
    }

    pub(crate) fn definition() -> TableDef {
        let mut def = TableDef::new(TableName::new("system", "commits"));
        def.add_column("commit", SqlType::BigInt);
        def.add_column("committed_at", SqlType::TimestampTz);
        for count in ["transactions", "rows_written", "rows_deleted"] {
            def.add_column(count, SqlType::BigInt);
        }
        def.cluster_by = vec![NUMBER];
        def
    }

    pub(crate) fn row(commit: &CommitRecord) -> Row {
        let changes = commit.transactions.iter().flatten();
        let (written, deleted) =
            changes.map(|change| change.row_counts()).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        let values = [commit.id.0, commit.at.0, commit.transactions.len() as i64, written as i64, deleted as i64];
        Row::encode(&[], values.into_iter().map(Value::Int), &mut Vec::with_capacity(48))
    }

    /// The table itself: `commit`, `committed_at`, `transactions`, `rows_written` and `rows_deleted`.
    pub fn table(&self) -> &TableView {
        &self.view
    }

    /// The last commit made by `time`; 0 if none of those on record was.
    pub fn commit_at(&self, time: Timestamp) -> Result<CommitId> {
        let mut parts = self.view.parts(Selection::Live);
        parts.sort_by_key(|part| std::cmp::Reverse(part.written_range().1));
        let mut best = CommitId(0);
        for part in &parts {
            if part.written_range().1 <= best {
                break;
            }
            if let Some(stretch) = self.stretch_up_to(part, TIME, time.0)? {
                let count = stretch.times.partition_point(|at| *at <= time.0);
                best = best.max(CommitId(stretch.numbers[count - 1]));
            }
        }
        Ok(best)
    }

    /// The time of each of `commits`.
    pub fn times(&self, commits: &Int64Array) -> Result<TimestampMicrosecondArray> {
        // In order, so that each stretch is read once.
        let mut order: Vec<usize> = (0..commits.len()).collect();
        order.sort_unstable_by_key(|index| commits.value(*index));
        let parts = self.view.parts(Selection::Live);
        let mut times = vec![0; commits.len()];
        let mut stretch: Option<Stretch> = None;
        for index in order {
            let commit = CommitId(commits.value(index));
            let time_in = |stretch: &Stretch| Some(stretch.times[stretch.numbers.binary_search(&commit.0).ok()?]);
            let mut candidates =
                parts.iter().filter(|part| (part.written_range().0..=part.written_range().1).contains(&commit));
            times[index] = loop {
                if let Some(time) = stretch.as_ref().and_then(time_in) {
                    break time;
                }
                let part = candidates.next().ok_or_else(|| Error::internal(format!("commit {commit} has no time")))?;
                stretch = self.stretch_up_to(part, NUMBER, commit.0)?;
            };
        }
        Ok(TimestampMicrosecondArray::from(times).with_data_type(SqlType::TimestampTz.arrow()))
    }

    /// The last block of `part` in which `column` starts at or before `bound`.
    fn stretch_up_to(&self, part: &Part, column: ColumnId, bound: i64) -> Result<Option<Stretch>> {
        let def = self.view.def();
        let read = |block, id| Ok::<_, Error>(integers(&part.column(block, def.column(id))?));
        let starts = match part.zones(def.column(column))? {
            Some(zones) => integers(&zones.least).to_vec(),
            None => (0..part.blocks()).map(|block| Ok(read(block, column)?[0])).collect::<Result<_>>()?,
        };
        let Some(block) = starts.partition_point(|start| *start <= bound).checked_sub(1) else { return Ok(None) };
        Ok(Some(Stretch { numbers: read(block, NUMBER)?, times: read(block, TIME)? }))
    }
}

/// The values of a bigint or timestamp column.
fn integers(array: &ArrayRef) -> ScalarBuffer<i64> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), array.len())
}
