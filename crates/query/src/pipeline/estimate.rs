//! What is known of each slot, and how many rows an operator is expected to give.
//!
//! A join's keys are taken to be drawn from one domain, the smaller of the two columns', as a foreign key's are.
//! Domains are those of whole tables: a filter on one side then thins the join by the same share.

use std::cell::OnceCell;
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema};
use tricklehouse_types::Result;

use super::join::{Kind, Lone};
use super::node::Columns;
use crate::batch::Slot;
use crate::scan::Scan;

/// The share of rows that a test is taken to pass, where it could not be tried on a sample.
pub const TEST_SHARE: f64 = 0.3;

#[derive(Default)]
pub struct Slots(Vec<About>);

struct About {
    name: String,
    data_type: DataType,
    /// The first slot of those that were made together, and how many rows they had.
    origin: (Slot, f64),
    scan: Option<(Arc<Scan>, usize)>,
    distinct: OnceCell<f64>,
    seems_unique: OnceCell<bool>,
    /// The key of its table, if it is one of the other columns.
    fixed_by: Option<Vec<Slot>>,
}

impl Slots {
    /// A slot for each of these columns, of so many `rows`.
    pub fn add<'a>(&mut self, columns: impl IntoIterator<Item = (&'a str, DataType)>, rows: f64) -> Vec<Slot> {
        let first = self.0.len();
        for (name, data_type) in columns {
            let (name, origin) = (name.to_owned(), (Slot(first), rows));
            self.0.push(About {
                name,
                data_type,
                origin,
                scan: None,
                distinct: OnceCell::new(),
                seems_unique: OnceCell::new(),
                fixed_by: None,
            });
        }
        (first..self.0.len()).map(Slot).collect()
    }

    pub fn add_all(&mut self, schema: &Schema, rows: f64) -> Vec<Slot> {
        self.add(schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().clone())), rows)
    }

    pub fn add_scan(&mut self, scan: &Arc<Scan>, schema: &Schema) -> Vec<Slot> {
        let slots = self.add_all(schema, scan.table_rows() as f64);
        let key = scan.key().map(|key| key.into_iter().map(|output| slots[output]).collect::<Vec<_>>());
        for (output, slot) in slots.iter().enumerate() {
            self.0[slot.0].scan = Some((Arc::clone(scan), output));
            self.0[slot.0].fixed_by = key.clone().filter(|key| !key.contains(slot));
        }
        slots
    }

    /// Whether rows that agree in all of `slots` must agree in this one.
    pub fn is_fixed_by(&self, slot: Slot, slots: &[Slot]) -> bool {
        self.0[slot.0].fixed_by.as_ref().is_some_and(|key| key.iter().all(|part| slots.contains(part)))
    }

    /// `slot` has values of the same kind as `other`, and no more of them.
    pub fn derive(&mut self, slot: Slot, other: Slot) {
        self.0[slot.0].scan = self.0[other.0].scan.clone();
    }

    pub fn into_columns(self) -> Columns {
        self.0.into_iter().map(|about| (about.name, about.data_type)).collect()
    }

    fn distinct(&self, slot: Slot) -> Result<f64> {
        let about = &self.0[slot.0];
        if let Some(known) = about.distinct.get() {
            return Ok(*known);
        }
        let counted = about.scan.as_ref().map(|(scan, output)| scan.distinct_values(*output)).transpose()?;
        Ok(*about.distinct.get_or_init(|| counted.map_or(about.origin.1, |count| count as f64).max(1.0)))
    }

    pub fn groups(&self, keys: &[Slot], rows: f64) -> Result<f64> {
        Ok(keys.iter().map(|key| self.distinct(*key)).product::<Result<f64>>()?.min(rows))
    }

    /// How many different keys two inputs could have. Each of `keys` has the slots of either side that are equal.
    pub fn domain(&self, keys: &[[&[Slot]; 2]]) -> Result<f64> {
        let least = |equal: &[&[Slot]; 2]| {
            equal.iter().copied().flatten().try_fold(f64::INFINITY, |least, slot| Ok(self.distinct(*slot)?.min(least)))
        };
        let independent = keys.iter().map(least).product::<Result<f64>>()?;
        // Columns that both sides have in one table each go together, as those of a composite key do.
        let table_rows = |side: usize| {
            let origins = keys.first()?[side].iter().map(|slot| self.0[slot.0].origin);
            let has_all = |(table, _): &(Slot, f64)| {
                keys.iter().all(|equal| equal[side].iter().any(|slot| self.0[slot.0].origin.0 == *table))
            };
            origins.filter(has_all).map(|(_, rows)| rows).reduce(f64::min)
        };
        let together = table_rows(0).zip(table_rows(1)).filter(|_| keys.len() > 1).map(|(left, right)| left.min(right));
        let mut domain = together.map_or(independent, |together| together.min(independent)).max(1.0);
        // A row has at most one partner in a column that does not repeat, however few of its values are referred to.
        for slot in keys.iter().flatten().copied().flatten() {
            let Some((scan, output)) = &self.0[slot.0].scan else { continue };
            let values = self.distinct(*slot)?.min(scan.expected_rows() as f64);
            if values > domain && self.seems_unique(*slot, scan, *output)? {
                domain = values;
            }
        }
        Ok(domain)
    }

    fn seems_unique(&self, slot: Slot, scan: &Scan, output: usize) -> Result<bool> {
        let known = &self.0[slot.0].seems_unique;
        known.get().copied().map_or_else(|| scan.seems_unique(output).map(|found| *known.get_or_init(|| found)), Ok)
    }
}

/// The rows of a join that has so many `tests` besides its keys.
pub fn join_rows(kind: Kind, [build, probe]: [f64; 2], domain: f64, tests: usize) -> f64 {
    let pairs = build * probe / domain * TEST_SHARE.powi(tests.min(2) as i32);
    let lone = |kept: Option<Lone>, rows: f64| match kept {
        None => 0.0,
        Some(Lone::Matched) => pairs.min(rows),
        Some(Lone::Unmatched) => (rows - pairs).max(if kind.pairs { 0.0 } else { rows * TEST_SHARE }),
    };
    (if kind.pairs { pairs } else { 0.0 }) + lone(kind.build, build) + lone(kind.probe, probe)
}
