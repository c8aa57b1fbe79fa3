//! Numbers distinct tuples of integers. A *lane* is one position of the tuples.
//!
//! While the lanes' ranges multiply to few cells, a tuple is an index into an array. Otherwise it is hashed. The
//! choice is made again whenever a range is outgrown or the count has doubled, so rebuilding costs a constant factor.

use arrow::datatypes::DataType;
use tricklehouse_store::{Codes, GROUP, HASH_SEED, Integers, Numbers, each_width, map, prefetch, vectorized};
use tricklehouse_types::{Result, SqlState};

use super::MISSING;
use super::route::RUN_BITS;

/// An array may always have this many cells, and otherwise [`CELLS_FOR_EACH_KEY`].
const FEW_CELLS: u128 = 1 << 18;
const CELLS_FOR_EACH_KEY: u128 = 16;
const MAX_CELLS: u128 = 1 << 31;
/// How many stored tuples are indexed anew at a time.
const REBUILT_KEYS: usize = 8192;

pub struct Table {
    lanes: Vec<Lane>,
    count: usize,
    index: Index,
}

#[derive(Default)]
struct Lane {
    values: Vec<i64>,
    /// Only one run of values in 2 to the power of this is ever offered.
    skipped_bits: u32,
    /// Of all that was offered, without the runs that are skipped.
    bounds: Option<(i64, i64)>,
    /// What an array has room for: the bounds, and half as much again on a side that has grown.
    room: Option<(i64, i64)>,
}

enum Index {
    /// A number plus one in each cell, or 0.
    Direct(Vec<u32>),
    /// With the count at which an array is considered again.
    Hashed(Numbers, usize),
}

impl Lane {
    /// Whether there was room.
    fn admit(&mut self, offered: &Integers) -> bool {
        // The offered bounds may lie in runs that are skipped.
        let within_run = if self.skipped_bits > 0 { (1 << RUN_BITS) - 1 } else { 0 };
        let [low, high] = [offered.least & !within_run, offered.greatest | within_run]
            .map(|bound| closed_up(bound, self.skipped_bits));
        let (least, greatest) = self.bounds.unwrap_or((low, high));
        let (least, greatest) = *self.bounds.insert((least.min(low), greatest.max(high)));
        let (low, high) = self.room.unwrap_or((least, greatest));
        let span = greatest.abs_diff(least) / 2;
        let low = if least < low { least.saturating_sub_unsigned(span) } else { low };
        let high = if greatest > high { greatest.saturating_add_unsigned(span) } else { high };
        self.room.replace((low, high)) == Some((low, high))
    }

    /// The least value that has a cell, and how many do. One more cell stands for all other values, and stays empty.
    fn cells(&self) -> (i64, u128) {
        self.room.map_or((0, 0), |(low, high)| (low, u128::from(high.abs_diff(low)) + 1))
    }
}

impl Table {
    pub fn new(lanes: usize) -> Self {
        Self { lanes: (0..lanes).map(|_| Lane::default()).collect(), count: 0, index: Index::Direct(vec![0]) }
    }

    pub fn skip_runs(&mut self, lane: usize, bits: u32) {
        self.lanes[lane].skipped_bits = bits;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        let index = match &self.index {
            Index::Direct(cells) => size_of_val(cells.as_slice()),
            Index::Hashed(numbers, _) => numbers.bytes(),
        };
        index + self.lanes.iter().map(|lane| lane.values.capacity() * size_of::<i64>()).sum::<usize>()
    }

    pub fn lane(&self, at: usize) -> &[i64] {
        &self.lanes[at].values
    }

    pub fn into_lanes(self) -> Vec<Vec<i64>> {
        self.lanes.into_iter().map(|lane| lane.values).collect()
    }

    /// A last lane, which is 0 in the tuples so far. The next [`Table::add`] rebuilds the index for it.
    pub fn add_lane(&mut self) {
        self.lanes.push(Lane { values: vec![0; self.count], bounds: Some((0, 0)), ..Lane::default() });
        self.index = Index::Hashed(Numbers::with_capacity(0), 0);
    }

    pub fn add(&mut self, tuples: &[Integers], rows: usize) -> Result<Vec<u32>> {
        if self.count + rows >= MISSING as usize {
            return Err(SqlState::OUT_OF_MEMORY.error("out of memory").with_detail("A table of keys is full."));
        }
        let has_room = self.lanes.iter_mut().zip(tuples).fold(true, |all, (lane, offered)| all & lane.admit(offered));
        match self.index {
            Index::Direct(_) if has_room => {}
            Index::Hashed(_, review_at) if self.count < review_at => {}
            _ => self.rebuild(rows),
        }
        let Self { lanes, count, index } = self;
        Ok(match index {
            Index::Direct(cells) => {
                let (mut numbers, mut fresh) = (places(lanes, tuples, rows), Vec::new());
                let is_far = cells.len() > FEW_CELLS as usize;
                for row in 0..rows {
                    if is_far && let Some(ahead) = numbers.get(row + GROUP / 2) {
                        prefetch(&cells[*ahead as usize]);
                    }
                    let cell = &mut cells[numbers[row] as usize];
                    if *cell == 0 {
                        fresh.push(row as u32);
                        *cell = (*count + fresh.len()) as u32;
                    }
                    numbers[row] = *cell - 1;
                }
                if !fresh.is_empty() {
                    *count += fresh.len();
                    let fresh = Codes::from(fresh);
                    lanes
                        .iter_mut()
                        .zip(tuples)
                        .for_each(|(lane, new)| lane.values.extend(new.take(&fresh).values().iter()));
                }
                numbers
            }
            Index::Hashed(known, _) => {
                let values: Vec<_> = tuples.iter().map(Integers::values).collect();
                let mut numbers = hashes(tuples, rows);
                for (group, first) in numbers.chunks_mut(GROUP).zip((0..).step_by(GROUP)) {
                    expect(known, lanes, group);
                    for (row, number) in (first..).zip(group) {
                        let is_new;
                        (*number, is_new) = known.add(*number, |number| is_at(lanes, number, &values, row));
                        if is_new {
                            lanes.iter_mut().zip(&values).for_each(|(lane, new)| lane.values.push(new[row]));
                        }
                    }
                }
                *count = known.count();
                numbers
            }
        })
    }

    pub fn find(&self, tuples: &[Integers], rows: usize) -> Vec<u32> {
        match &self.index {
            Index::Direct(cells) => places(&self.lanes, tuples, rows)
                .into_iter()
                .map(|place| cells[place as usize].wrapping_sub(1))
                .collect(),
            Index::Hashed(known, _) => {
                let values: Vec<_> = tuples.iter().map(Integers::values).collect();
                let mut numbers = hashes(tuples, rows);
                for (group, first) in numbers.chunks_mut(GROUP).zip((0..).step_by(GROUP)) {
                    expect(known, &self.lanes, group);
                    for (row, number) in (first..).zip(group) {
                        *number =
                            known.find(*number, |number| is_at(&self.lanes, number, &values, row)).unwrap_or(MISSING);
                    }
                }
                numbers
            }
        }
    }

    /// Chooses an index for the stored tuples and up to `more`.
    fn rebuild(&mut self, more: usize) {
        let cells = self.lanes.iter().fold(1_u128, |cells, lane| cells.saturating_mul(lane.cells().1 + 1));
        let is_direct = cells <= ((self.count + more) as u128 * CELLS_FOR_EACH_KEY).clamp(FEW_CELLS, MAX_CELLS);
        let next_review = 2 * self.count + more;
        if let Index::Hashed(known, review_at) = &mut self.index
            && !is_direct
            && known.count() == self.count
        {
            *review_at = next_review;
            return;
        }
        // The old one goes first, so that the two are never held at once.
        self.index = Index::Direct(Vec::new());
        self.index = match is_direct {
            true => Index::Direct(vec![0; cells as usize]),
            false => Index::Hashed(Numbers::with_capacity(self.count + more), next_review),
        };
        for first in (0..self.count).step_by(REBUILT_KEYS) {
            let rows = REBUILT_KEYS.min(self.count - first);
            let stored =
                |lane: &Lane| Integers::new(DataType::Int64, lane.values[first..][..rows].to_vec().into(), None);
            let (tuples, numbers): (Vec<_>, _) = (self.lanes.iter().map(stored).collect(), first as u32..);
            match &mut self.index {
                Index::Direct(cells) => {
                    let places = places(&self.lanes, &tuples, rows).into_iter();
                    places.zip(numbers).for_each(|(place, number)| cells[place as usize] = number + 1);
                }
                Index::Hashed(known, _) => {
                    for group in hashes(&tuples, rows).chunks(GROUP) {
                        expect(known, &[], group);
                        group.iter().for_each(|hash| _ = known.add(*hash, |_| false));
                    }
                }
            }
        }
    }
}

/// `value` with the runs that are skipped taken out of the numbers.
#[inline(always)]
fn closed_up(value: i64, skipped_bits: u32) -> i64 {
    (value >> (RUN_BITS + skipped_bits) << RUN_BITS) | (value & ((1 << RUN_BITS) - 1))
}

#[inline(always)]
fn expect(known: &Numbers, lanes: &[Lane], hashes: &[u32]) {
    known.expect(hashes, |number| lanes.iter().for_each(|lane| prefetch(&lane.values[number as usize])));
}

#[inline(always)]
fn is_at(lanes: &[Lane], number: u32, values: &[impl AsRef<[i64]>], row: usize) -> bool {
    lanes.iter().zip(values).all(|(lane, offered)| lane.values[number as usize] == offered.as_ref()[row])
}

/// Folds each row's value of a lane into that row's `state`.
fn fold<T: Copy>(states: &mut [T], lane: &Integers, step: impl Fn(T, i64) -> T) {
    let base = lane.base;
    each_width!(&lane.codes, codes => vectorized(
        #[inline(always)]
        || {
            for (state, code) in states.iter_mut().zip(&codes[..]) {
                *state = step(*state, base.wrapping_add((*code).into()));
            }
        },
    ));
}

/// Each tuple's cell.
fn places(lanes: &[Lane], tuples: &[Integers], rows: usize) -> Vec<u32> {
    let mut places = vec![0_u32; rows];
    for (lane, offered) in lanes.iter().zip(tuples) {
        let (low, cells) = lane.cells();
        let (cells, skipped_bits) = (cells as u32, lane.skipped_bits);
        fold(&mut places, offered, move |place, value| {
            place * (cells + 1) + (closed_up(value, skipped_bits).wrapping_sub(low) as u64).min(cells.into()) as u32
        });
    }
    places
}

fn hashes(tuples: &[Integers], rows: usize) -> Vec<u32> {
    let mut hashes = vec![*HASH_SEED; rows];
    for lane in tuples {
        fold(&mut hashes, lane, |hash, value| {
            let mixed = (hash ^ value as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            (mixed ^ (mixed >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93).rotate_left(32)
        });
    }
    map(&hashes, |hash| hash as u32)
}
