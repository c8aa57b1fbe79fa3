//! Groups and their running states, as one thread or one shard holds them.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use tricklehouse_store::{Codes, Vector};
use tricklehouse_types::Result;

use super::call::{Call, State};
use crate::batch::{Batch, Slot};
use crate::error::Translate;
use crate::keys::{Keys, Router};

/// What is needed to begin grouping.
#[derive(Clone)]
pub struct Layout {
    pub keys: Vec<(Slot, DataType)>,
    pub carried: Vec<Slot>,
    pub calls: Arc<[Call]>,
    /// Whether the calls' states are those of groups. They are for the grand total of grouping sets too.
    pub is_grouped: bool,
    pub memory: Arc<dyn MemoryPool>,
}

pub struct Groups {
    layout: Layout,
    pub keys: Keys,
    /// The carried columns of the groups, in pieces, and their bytes.
    carried: (Vec<Batch>, usize),
    states: Vec<State>,
    reservation: MemoryReservation,
}

/// What groups are made from.
#[derive(Clone)]
pub enum Feed {
    Rows(Batch),
    /// Other groups: their keys, and each call's state as columns.
    Partial(Batch, Vec<Vec<Vector>>),
}

impl Layout {
    pub fn start(&self, router: Option<Router>) -> Result<Groups> {
        let keys = Keys::new(self.keys.iter().map(|(_, data_type)| data_type.clone()));
        Ok(Groups {
            keys: if let Some(router) = router { keys.of_shard(router) } else { keys },
            carried: Default::default(),
            states: self.calls.iter().map(|call| call.start(self.is_grouped)).collect::<Result<_>>()?,
            reservation: MemoryConsumer::new("An aggregate's groups").register(&self.memory),
            layout: self.clone(),
        })
    }

    pub fn keys_of(&self, feed: &Feed) -> Result<Vec<Vector>> {
        self.keys.iter().map(|(slot, _)| feed.rows().column(*slot).cloned()).collect()
    }
}

impl Feed {
    pub fn rows(&self) -> &Batch {
        let (Self::Rows(rows) | Self::Partial(rows, _)) = self;
        rows
    }

    pub fn take(&self, rows: &Codes) -> Self {
        if rows.rows() == self.rows().rows { self.clone() } else { self.map(rows.rows(), |column| column.take(rows)) }
    }

    /// In pieces of at most so many rows.
    pub fn pieces(&self, rows: usize) -> impl Iterator<Item = Self> {
        let all = self.rows().rows;
        (0..all).step_by(rows).map(move |first| {
            let rows = rows.min(all - first);
            self.map(rows, |column| column.slice(first, rows))
        })
    }

    fn map(&self, rows: usize, change: impl Fn(&Vector) -> Vector) -> Self {
        let columns = self.rows().columns.iter().map(|(slot, column)| (*slot, change(column))).collect();
        match self {
            Self::Rows(_) => Self::Rows(Batch { rows, columns }),
            Self::Partial(_, states) => Self::Partial(
                Batch { rows, columns },
                states.iter().map(|state| state.iter().map(&change).collect()).collect(),
            ),
        }
    }
}

impl Groups {
    pub fn count(&self) -> usize {
        if self.layout.keys.is_empty() { 1 } else { self.keys.count() }
    }

    pub fn bytes(&self) -> usize {
        self.reservation.size()
    }

    pub fn add(&mut self, feed: &Feed) -> Result<()> {
        let before = self.count();
        let (groups, count) = (self.keys.add(&self.layout.keys_of(feed)?, feed.rows().rows)?, self.count());
        if count > before && !self.layout.carried.is_empty() {
            self.carry(feed.rows(), &groups, before as u32)?;
        }
        for (at, state) in self.states.iter_mut().enumerate() {
            match feed {
                Feed::Rows(rows) => self.layout.calls[at].update(state, rows, &groups, count)?,
                Feed::Partial(_, partials) => state.merge(&partials[at], &groups, count)?,
            }
        }
        let states: usize = self.states.iter().map(State::bytes).sum();
        self.reservation.try_resize(self.keys.bytes() + self.carried.1 + states).translate()
    }

    /// Keeps the first row of each group from `next` on.
    fn carry(&mut self, rows: &Batch, groups: &[u32], mut next: u32) -> Result<()> {
        let is_first = |row: &u32| {
            let is_first = groups[*row as usize] == next;
            next += u32::from(is_first);
            is_first
        };
        let firsts: Vec<u32> = (0..rows.rows as u32).filter(is_first).collect();
        let kept = rows.take(&self.layout.carried, &firsts.into()).detached()?;
        self.carried.1 += kept.bytes();
        self.carried.0.push(kept);
        Ok(())
    }

    fn take_carried(&mut self) -> Result<Vec<(Slot, Vector)>> {
        let pieces = std::mem::take(&mut self.carried.0);
        let whole = |slot: &Slot| {
            let pieces = pieces.iter().map(|piece| piece.column(*slot)).collect::<Result<Vec<_>>>()?;
            Ok((*slot, Vector::concat(&pieces)?))
        };
        self.layout.carried.iter().filter(|_| !pieces.is_empty()).map(whole).collect()
    }

    /// For other groups to take in, with the memory that it holds until then.
    pub fn into_partial(mut self) -> Result<(Feed, MemoryReservation)> {
        let (rows, carried) = (self.count(), self.take_carried()?);
        let columns = self.keys.into_columns(|_| true)?.into_iter().map(|(at, key)| (self.layout.keys[at].0, key));
        let states = self.states.into_iter().map(|state| state.into_partial(rows)).collect::<Result<_>>()?;
        Ok((Feed::Partial(Batch { rows, columns: columns.chain(carried).collect() }, states), self.reservation))
    }

    /// The results, with those keys that are `wanted`.
    pub fn finish(mut self, wanted: &[Slot]) -> Result<(Batch, MemoryReservation)> {
        let carried = self.take_carried()?;
        let (rows, Layout { keys, calls, .. }) = (self.count(), &self.layout);
        let columns = self.keys.into_columns(|at| wanted.contains(&keys[at].0))?;
        let mut columns: Vec<_> = columns.into_iter().map(|(at, key)| (keys[at].0, key)).chain(carried).collect();
        for (call, state) in calls.iter().zip(self.states) {
            columns.push((call.slot, state.finish(rows)?));
        }
        self.reservation.try_resize(columns.iter().map(|(_, column)| column.bytes()).sum()).translate()?;
        Ok((Batch { rows, columns }, self.reservation))
    }
}
