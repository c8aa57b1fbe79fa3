//! Finds the distinct values of a block of text or bytes, and gives up early if they hardly repeat.

use arrow::array::{Array, ArrayRef};

use super::{Cells, Interner};
use crate::Result;

/// If so many values have come with hardly a repeat, the rest are not looked at.
const TRIAL_ENTRIES: usize = 384;
/// The last value of each of so many kinds is remembered, which spares a column of few values any hashing.
const GLANCES: usize = 256;

pub(crate) struct Dictionary {
    /// The first row of each distinct value. NULL counts as one.
    pub entries: Vec<u32>,
    pub codes: Vec<u16>,
}

impl Dictionary {
    /// `None` if it would pass either limit.
    pub fn of(array: &ArrayRef, max_entries: usize, max_bytes: usize) -> Result<Option<Self>> {
        let (cells, mut seen, nulls) = (Cells::of(array)?, Interner::default(), array.nulls());
        let null_row = nulls.and_then(|valid| valid.iter().position(|valid| !valid));
        let (mut entries, mut codes) = (Vec::from_iter(null_row.map(|row| row as u32)), vec![0; array.len()]);
        let (first_code, mut bytes, mut recent) = (entries.len() as u32, 0, [None; GLANCES]);
        for (row, code) in codes.iter_mut().enumerate() {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                continue;
            }
            let cell = cells.get(row);
            let recent = &mut recent[usize::from(cell.glance())];
            if let Some((_, known)) = recent.filter(|(last, _)| cell.is(*last)) {
                *code = known;
                continue;
            }
            let number = (first_code + seen.add(cell)) as usize;
            if number == entries.len() {
                bytes += cell.length() + size_of::<u32>();
                let hardly_repeats = number >= TRIAL_ENTRIES && number * 50 > row * 49;
                if hardly_repeats || bytes > max_bytes || number > max_entries.min(u16::MAX as usize - 1) {
                    return Ok(None);
                }
                entries.push(row as u32);
            }
            (*code, *recent) = (number as u16, Some((cell, number as u16)));
        }
        Ok((!entries.is_empty()).then_some(Self { entries, codes }))
    }
}
