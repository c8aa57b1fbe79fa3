//! Numbers the distinct keys of rows, from 0, in the order in which they come. Joins and aggregates both stand on it.
//!
//! ```text
//! key columns ─► a lane of integers for each, and one more for its NULLs ─► Table ─► a number for each row
//! ```
//!
//! Text and other wide values are interned on the way, once for each entry of a dictionary.

mod column;
mod route;
mod set;
mod table;

use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use tricklehouse_store::{Cells, Integers, Vector};
use tricklehouse_types::{Result, SqlError};

use self::column::KeyColumn;
pub use self::route::Router;
pub use self::set::KeySet;
use self::table::Table;

/// In place of the number of a key that is not there.
pub const MISSING: u32 = u32::MAX;

pub struct Keys {
    columns: Vec<KeyColumn>,
    /// The column of each lane of NULLs, and what stands in for them in that column's own lane.
    null_lanes: Vec<(usize, i64)>,
    table: Table,
}

impl Keys {
    /// Whether equal values of this type have equal bytes.
    pub fn can_hold(data_type: &DataType) -> bool {
        Integers::always_holds(data_type) || (Cells::can_read(data_type) && !data_type.is_floating())
    }

    pub fn new(types: impl IntoIterator<Item = DataType>) -> Self {
        let columns: Vec<_> = types.into_iter().map(KeyColumn::new).collect();
        Self { table: Table::new(columns.len()), null_lanes: Vec::new(), columns }
    }

    /// For the keys that `router` deals to one shard.
    pub fn of_shard(mut self, router: Router) -> Self {
        if !router.is_interned {
            self.table.skip_runs(router.column, router.bits);
        }
        self
    }

    pub fn count(&self) -> usize {
        self.table.count()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.columns.iter().map(KeyColumn::bytes).sum::<usize>()
    }

    /// The number of each row's key. NULL is a value like any other.
    pub fn add(&mut self, keys: &[Vector], rows: usize) -> Result<Vec<u32>> {
        let mut lanes = Vec::with_capacity(keys.len());
        for (at, (column, key)) in self.columns.iter_mut().zip(keys).enumerate() {
            let lane = column.add(key)?;
            if lane.nulls.is_some() && !self.null_lanes.iter().any(|(known, _)| *known == at) {
                self.null_lanes.push((at, self.table.lane(at).first().copied().unwrap_or(lane.least)));
                self.table.add_lane();
            }
            lanes.push(lane);
        }
        self.table.add(&self.with_null_lanes(lanes), rows)
    }

    /// The number of each row's key, or [`MISSING`].
    pub fn find(&self, keys: &[Vector], rows: usize, nulls_match: bool) -> Result<Vec<u32>> {
        let lanes = self.columns.iter().zip(keys).map(|(column, key)| column.find(key)).collect::<Result<Vec<_>>>()?;
        let can_match = |at: usize| nulls_match && self.null_lanes.iter().any(|(known, _)| *known == at);
        let lost = lanes.iter().enumerate().filter(|(at, _)| !can_match(*at));
        let valid = lost.fold(None, |valid, (_, lane)| NullBuffer::union(valid.as_ref(), lane.nulls.as_ref()));
        Ok(missing_where_null(self.table.find(&self.with_null_lanes(lanes), rows), valid.as_ref()))
    }

    fn with_null_lanes(&self, mut lanes: Vec<Integers>) -> Vec<Integers> {
        for (at, filler) in &self.null_lanes {
            let mut flags = vec![0_u8; lanes[*at].rows()];
            if let Some(valid) = lanes[*at].nulls.take() {
                let mut values = lanes[*at].values().to_vec();
                (!valid.inner()).set_indices().for_each(|row| (values[row], flags[row]) = (*filler, 1));
                lanes[*at] = Integers::new(DataType::Int64, values.into(), None);
            }
            let (data_type, codes) = (DataType::Boolean, flags.into());
            lanes.push(Integers { data_type, base: 0, codes, least: 0, greatest: 1, nulls: None });
        }
        lanes
    }

    /// The key columns that are `wanted`, by their positions, with a row for each number.
    pub fn into_columns(self, wanted: impl Fn(usize) -> bool) -> Result<Vec<(usize, Vector)>> {
        let mut lanes = self.table.into_lanes();
        let mut nulls = vec![None; self.columns.len()];
        for ((at, _), flags) in self.null_lanes.iter().zip(lanes.split_off(self.columns.len())) {
            nulls[*at] = Some(flags.iter().map(|flag| *flag == 0).collect::<NullBuffer>());
        }
        let columns = self.columns.into_iter().zip(lanes).zip(nulls).enumerate().filter(|(at, _)| wanted(*at));
        columns.map(|(at, ((column, lane), nulls))| Ok((at, column.into_vector(lane, nulls)?))).collect()
    }
}

pub fn integers(key: &Vector) -> Result<Integers> {
    key.to_integers()?.ok_or_else(|| SqlError::internal("a value does not fit its type"))
}

pub fn missing_where_null(mut numbers: Vec<u32>, valid: Option<&NullBuffer>) -> Vec<u32> {
    if let Some(valid) = valid {
        (!valid.inner()).set_indices().for_each(|row| numbers[row] = MISSING);
    }
    numbers
}
