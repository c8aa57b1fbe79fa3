//! Runs the probe side's flows past a join's table.
//!
//! - No step gives more than a batch of pairs, however often a key repeats.
//! - Rows without a partner go out in batches of their own, so a column is either all padding or none.
//! - The build side's lone rows are known only at the end, and the flow that ends last gives them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use arrow::array::new_null_array;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use futures::{StreamExt, stream};
use tricklehouse_store::{Codes, Vector};
use tricklehouse_types::Result;

use super::table::Table;
use super::{Join, Kind, Lone};
use crate::batch::{Batch, Flow, Slot, paced, positions, truths};
use crate::keys::MISSING;
use crate::term::Term;

/// So many partners of one row are simply all tried.
const FEW_PARTNERS: usize = 16;

/// Columns that are given as NULLs.
type Padding = Vec<(Slot, DataType)>;

pub struct Probe {
    table: Table,
    kind: Kind,
    keys: Vec<Slot>,
    filters: Vec<Term>,
    wanted: Vec<Slot>,
    /// In place of the build side, and of the probe side.
    padding: [Padding; 2],
    batch_rows: usize,
    /// For each row of the build side, if its lone rows are given.
    matched: Vec<AtomicBool>,
    running: AtomicUsize,
}

/// One batch of the probe side, on its way.
struct Passage {
    probe: Arc<Probe>,
    rows: Batch,
    numbers: Vec<u32>,
    /// The next row to pair, and how many of its partners it has had.
    next: (usize, usize),
    /// Where only a partner's existence matters, a row that has one is not paired again. So the probe side's rows try
    /// a few partners each, and those that are left then twice as many: these.
    round: Range<usize>,
    has_later_round: bool,
    /// And for a key of the build side that has many rows, these have no partner yet.
    unmatched: HashMap<u32, Vec<u32>>,
    /// If the probe side's lone rows are still to be given.
    matched: Option<Vec<bool>>,
}

/// Positions in the build side and in a batch of the probe side.
struct Pairs {
    build: Codes,
    /// `None` for each of the batch's rows in turn.
    probe: Option<Codes>,
}

impl Probe {
    pub fn new(join: &Join, table: Table, wanted: Vec<Slot>, padding: [Padding; 2], batch_rows: usize) -> Self {
        let marked_rows = if join.kind.build.is_some() { table.rows.rows } else { 0 };
        Self {
            matched: (0..marked_rows).map(|_| AtomicBool::new(false)).collect(),
            table,
            kind: join.kind,
            keys: join.keys.iter().map(|(_, key)| *key).collect(),
            filters: join.filters.clone(),
            wanted,
            padding,
            batch_rows,
            running: AtomicUsize::new(0),
        }
    }

    pub fn flows(mut self, mut flows: Vec<Flow>) -> Vec<Flow> {
        if flows.is_empty() {
            flows.push(stream::empty().boxed());
        }
        self.running = AtomicUsize::new(flows.len());
        let shared = Arc::new(self);
        let joined = |flow: Flow| {
            let (probe, ending) = (Arc::clone(&shared), Arc::clone(&shared));
            let steps = flow.flat_map(move |rows| {
                let (passage, failure) = match rows.and_then(|rows| Passage::new(&probe, rows)) {
                    Ok(passage) => (Some(passage), None),
                    Err(error) => (None, Some(Err(error))),
                };
                stream::iter(passage.into_iter().flatten().chain(failure))
            });
            paced(steps.chain(stream::once(async move { stream::iter(ending.end_flow()) }).flatten()))
        };
        flows.into_iter().map(joined).collect()
    }

    fn end_flow(self: Arc<Self>) -> impl Iterator<Item = Result<Batch>> {
        let marked_rows = if self.running.fetch_sub(1, AcqRel) == 1 { self.matched.len() } else { 0 };
        (0..marked_rows).step_by(self.batch_rows).map(move |first| {
            let matched = &self.matched[first..marked_rows.min(first + self.batch_rows)];
            let wanted = self.kind.build == Some(Lone::Matched);
            let lone = BooleanBuffer::collect_bool(matched.len(), |row| matched[row].load(Relaxed) == wanted);
            Ok(self.alone(&self.table.rows.slice(first, matched.len()), &lone, &self.padding[1]))
        })
    }

    fn alone(&self, rows: &Batch, lone: &BooleanBuffer, padding: &Padding) -> Batch {
        let mut rows = rows.select(&self.wanted, &positions(lone));
        let nulls = |(slot, data_type): &(Slot, DataType)| (*slot, Vector::Arrow(new_null_array(data_type, rows.rows)));
        let nulls: Vec<_> = padding.iter().map(nulls).collect();
        rows.columns.extend(nulls);
        rows
    }

    /// Reading first keeps the threads from taking a cache line from one another to write what it already says.
    #[inline]
    fn mark(&self, row: u32) {
        let matched = &self.matched[row as usize];
        if !matched.load(Relaxed) {
            matched.store(true, Relaxed);
        }
    }
}

impl Passage {
    fn new(probe: &Arc<Probe>, rows: Batch) -> Result<Self> {
        let keys = probe.keys.iter().map(|key| rows.column(*key).cloned()).collect::<Result<Vec<_>>>()?;
        let numbers = probe.table.find(&keys, rows.rows)?;
        let matched = probe.kind.probe.map(|_| vec![false; rows.rows]);
        let round = 0..if !probe.kind.pairs && matched.is_some() { FEW_PARTNERS } else { usize::MAX };
        let (has_later_round, unmatched) = Default::default();
        let mut passage =
            Self { probe: Arc::clone(probe), rows, numbers, next: (0, 0), round, has_later_round, unmatched, matched };
        if !probe.kind.pairs && probe.filters.is_empty() {
            passage.match_by_key();
        }
        Ok(passage)
    }

    /// Where only a partner's existence matters, all the rows of a key fare alike, and no pair is made.
    fn match_by_key(&mut self) {
        self.next.0 = self.rows.rows;
        if let Some(matched) = &mut self.matched {
            matched.iter_mut().zip(&self.numbers).for_each(|(matched, number)| *matched = *number != MISSING);
            return;
        }
        for number in self.numbers.iter().filter(|number| **number != MISSING) {
            let partners = self.probe.table.rows_of(*number);
            if !self.probe.matched[partners[0] as usize].load(Relaxed) {
                partners.iter().for_each(|row| self.probe.mark(*row));
            }
        }
    }

    fn next_pairs(&mut self) -> Pairs {
        let (table, kind) = (&self.probe.table, self.probe.kind);
        if let Some(only) = table.only_rows() {
            self.next.0 = self.rows.rows;
            let found = BooleanBuffer::collect_bool(self.numbers.len(), |row| self.numbers[row] != MISSING);
            let probe = (found.count_set_bits() < found.len()).then(|| positions(&found));
            let numbers = probe.as_ref().map(|rows| rows.look_up(&self.numbers));
            let numbers = Codes::from(numbers.unwrap_or_else(|| std::mem::take(&mut self.numbers)));
            return Pairs { build: numbers.look_up(only).into(), probe };
        }
        let (mut build, mut probe) = (Vec::new(), Vec::new());
        while let Some(number) = self.numbers.get(self.next.0).filter(|_| build.len() < self.probe.batch_rows) {
            let (row, done) = self.next;
            let is_settled = !kind.pairs && self.matched.as_ref().is_some_and(|matched| matched[row]);
            let mut partners = if *number == MISSING || is_settled { &[] } else { table.rows_of(*number) };
            if !kind.pairs && kind.build.is_some() && partners.len() > FEW_PARTNERS {
                let unmatched = self.unmatched.entry(*number).or_insert_with(|| partners.to_vec());
                if done == 0 {
                    unmatched.retain(|row| !self.probe.matched[*row as usize].load(Relaxed));
                }
                partners = unmatched;
            }
            self.has_later_round |= partners.len() > self.round.end;
            let partners =
                partners[..partners.len().min(self.round.end)].get(self.round.start + done..).unwrap_or_default();
            let taken = partners.len().min(self.probe.batch_rows - build.len());
            for partner in &partners[..taken] {
                build.push(*partner);
                probe.push(row as u32);
            }
            self.next = if taken == partners.len() { (row + 1, 0) } else { (row, done + taken) };
        }
        Pairs { build: build.into(), probe: Some(probe.into()) }
    }

    fn columns(&self, pairs: &Pairs, wanted: &[Slot]) -> Batch {
        let mut joined = self.probe.table.rows.take(wanted, &pairs.build);
        match &pairs.probe {
            Some(rows) => joined.columns.extend(self.rows.take(wanted, rows).columns),
            None => joined.columns.extend(self.rows.columns.iter().filter(|(slot, _)| wanted.contains(slot)).cloned()),
        }
        joined
    }

    fn pair(&mut self) -> Result<Batch> {
        let mut pairs = self.next_pairs();
        for filter in &self.probe.filters {
            if pairs.build.rows() > 0 {
                let passed = positions(&truths(&filter.evaluate(&self.columns(&pairs, &filter.slots()))?)?);
                let build = pairs.build.take(&passed);
                pairs = Pairs { build, probe: Some(pairs.probe.map(|rows| rows.take(&passed)).unwrap_or(passed)) };
            }
        }
        if self.probe.kind.build.is_some() {
            pairs.build.for_each(|row| self.probe.mark(row as u32));
        }
        match (&mut self.matched, &pairs.probe) {
            (Some(matched), Some(rows)) => rows.for_each(|row| matched[row] = true),
            (Some(matched), None) => matched.fill(true),
            (None, _) => {}
        }
        Ok(if self.probe.kind.pairs { self.columns(&pairs, &self.probe.wanted) } else { Batch::default() })
    }
}

impl Iterator for Passage {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.next.0 == self.rows.rows && std::mem::take(&mut self.has_later_round) {
            (self.next, self.round) = ((0, 0), self.round.end..2 * self.round.end);
        }
        if self.next.0 < self.rows.rows {
            return Some(self.pair());
        }
        let (matched, wanted) = (self.matched.take()?, self.probe.kind.probe == Some(Lone::Matched));
        let lone = BooleanBuffer::collect_bool(matched.len(), |row| matched[row] == wanted);
        Some(Ok(self.probe.alone(&self.rows, &lone, &self.probe.padding[0])))
    }
}
