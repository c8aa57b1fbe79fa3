//! One column of a key, as a lane of integers: its own, or the numbers that its values were interned under.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;
use tricklehouse_store::{Cell, Cells, Codes, Integers, Interner, Vector, map};
use tricklehouse_types::Result;

use super::integers;

pub struct KeyColumn {
    data_type: DataType,
    interner: Option<Interner>,
    /// The last large dictionary, such as a column of a join's table. Once it has come twice: each entry's number plus
    /// one, or 0 if no row has had it yet.
    remembered: Option<(ArrayRef, Vec<u32>)>,
}

impl KeyColumn {
    pub fn new(data_type: DataType) -> Self {
        Self { interner: (!Integers::always_holds(&data_type)).then(Interner::default), data_type, remembered: None }
    }

    pub fn is_interned(&self) -> bool {
        self.interner.is_some()
    }

    pub fn bytes(&self) -> usize {
        let remembered = self.remembered.as_ref().map_or(0, |(_, numbers)| size_of_val(numbers.as_slice()));
        remembered + self.interner.as_ref().map_or(0, Interner::bytes)
    }

    pub fn add(&mut self, key: &Vector) -> Result<Integers> {
        let Some(interner) = &mut self.interner else { return integers(key) };
        if let Vector::Coded { dictionary, codes } = key
            && dictionary.len() > FEW_ENTRIES
        {
            match &mut self.remembered {
                Some((known, numbers)) if Arc::ptr_eq(known, dictionary) => {
                    numbers.resize(dictionary.len(), 0);
                    let mut unknown = Vec::new();
                    codes.for_each(|entry| unknown.extend((numbers[entry] == 0).then_some(entry as u32)));
                    let added = by_row(dictionary, Some(&unknown.clone().into()), |cells| interner.add_all(cells))?;
                    unknown
                        .iter()
                        .zip(added.values().iter())
                        .for_each(|(entry, number)| numbers[*entry as usize] = *number as u32 + 1);
                    let lane = map(&codes.look_up(numbers), |number| i64::from(number) - 1);
                    return Ok(Integers::new(DataType::Int64, lane.into(), key.validity()?));
                }
                other => *other = Some((Arc::clone(dictionary), Vec::new())),
            }
        }
        numbered(key, |cells| interner.add_all(cells))
    }

    /// A value that was never added gets a number that none has.
    pub fn find(&self, key: &Vector) -> Result<Integers> {
        match &self.interner {
            Some(interner) => numbered(key, |cells| interner.find_all(cells)),
            None => integers(key),
        }
    }

    pub fn into_vector(self, mut lane: Vec<i64>, nulls: Option<NullBuffer>) -> Result<Vector> {
        let Some(interner) = self.interner else {
            return Ok(Vector::Integers(Integers::new(self.data_type, lane.into(), nulls)));
        };
        let null = interner.count();
        if let Some(valid) = &nulls {
            (!valid.inner()).set_indices().for_each(|row| lane[row] = null as i64);
        }
        let codes = Codes::narrowest(&lane, null as u64, |number| number);
        Ok(Vector::Coded { dictionary: interner.into_array(&self.data_type, nulls.is_some())?, codes })
    }
}

/// A dictionary of up to so many entries is quicker to intern again than to remember.
const FEW_ENTRIES: usize = 64;

/// The `number` of each row's value.
pub fn numbered(key: &Vector, number: impl FnOnce(&[Cell<'_>]) -> Vec<u32>) -> Result<Integers> {
    match key {
        Vector::Coded { dictionary, codes } if dictionary.len() <= codes.rows() => {
            let entries = by_row(dictionary, None, number)?;
            let is_same =
                entries.nulls.is_none() && entries.values().iter().zip(0..).all(|(number, code)| *number == code);
            Ok(if is_same { Integers { codes: codes.clone(), ..entries } } else { entries.narrowed().take(codes) })
        }
        Vector::Coded { dictionary, codes } => by_row(dictionary, Some(codes), number),
        _ => by_row(&key.to_arrow()?, None, number),
    }
}

/// The `number` of each entry of `array` that `codes` name, or of each in turn.
fn by_row(array: &ArrayRef, codes: Option<&Codes>, number: impl FnOnce(&[Cell<'_>]) -> Vec<u32>) -> Result<Integers> {
    let (cells, nulls) = (Cells::of(array)?, array.nulls().filter(|nulls| nulls.null_count() > 0));
    let entries = codes.map_or_else(|| (0..array.len() as i64).collect(), |codes| codes.widened(0));
    let Some(nulls) = nulls else {
        let numbers = number(&entries.iter().map(|entry| cells.get(*entry as usize)).collect::<Vec<_>>());
        return Ok(Integers::new(DataType::Int64, map(&numbers, i64::from).into(), None));
    };
    let valid =
        NullBuffer::from(BooleanBuffer::collect_bool(entries.len(), |row| nulls.is_valid(entries[row] as usize)));
    let numbers = number(&valid.valid_indices().map(|row| cells.get(entries[row] as usize)).collect::<Vec<_>>());
    let mut lane = vec![0; entries.len()];
    valid.valid_indices().zip(numbers).for_each(|(row, number)| lane[row] = number.into());
    Ok(Integers::new(DataType::Int64, lane.into(), Some(valid)))
}
