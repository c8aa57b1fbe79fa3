//! The hash join: one side is gathered into a table that all threads share, and the other flows past it.

mod probe;
mod table;

use std::fmt;
use std::sync::Arc;

use datafusion::common::JoinType;
use futures::TryStreamExt;
use tricklehouse_types::Result;

use self::probe::Probe;
use self::table::Table;
use super::node::{Hint, Node, Run, in_parallel};
use crate::batch::{Batch, Flow, Slot};
use crate::error::Translate;
use crate::term::Term;

pub struct Join {
    pub build: Node,
    pub probe: Node,
    pub kind: Kind,
    /// Of the build side, and of the probe side.
    pub keys: Vec<(Slot, Slot)>,
    pub nulls_match: bool,
    /// What a pair must pass besides.
    pub filters: Vec<Term>,
}

/// Which rows a join gives.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub pairs: bool,
    pub build: Option<Lone>,
    pub probe: Option<Lone>,
}

/// The rows of one side that are given once each, without a partner.
#[derive(Clone, Copy, PartialEq)]
pub enum Lone {
    Matched,
    Unmatched,
}

impl Kind {
    pub const INNER: Self = Self { pairs: true, build: None, probe: None };

    /// With the left side for the build side.
    pub fn of(join_type: JoinType) -> Option<Self> {
        use Lone::*;
        let (pairs, build, probe) = match join_type {
            JoinType::Inner => (true, None, None),
            JoinType::Left => (true, Some(Unmatched), None),
            JoinType::Right => (true, None, Some(Unmatched)),
            JoinType::Full => (true, Some(Unmatched), Some(Unmatched)),
            JoinType::LeftSemi => (false, Some(Matched), None),
            JoinType::RightSemi => (false, None, Some(Matched)),
            JoinType::LeftAnti => (false, Some(Unmatched), None),
            JoinType::RightAnti => (false, None, Some(Unmatched)),
            JoinType::LeftMark | JoinType::RightMark => return None,
        };
        Some(Self { pairs, build, probe })
    }

    /// Whether the build side's rows, and the probe side's, are given when they match nothing.
    fn keeps_unmatched(self) -> (bool, bool) {
        (self.build == Some(Lone::Unmatched), self.probe == Some(Lone::Unmatched))
    }
}

/// The build side is called the left, and is shown first.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = match (self.build, self.probe) {
            (None, None) => return f.write_str("inner"),
            (Some(_), Some(_)) => return f.write_str("full"),
            (Some(_), None) => "left",
            (None, Some(_)) => "right",
        };
        match self.build.or(self.probe) {
            _ if self.pairs => f.write_str(side),
            Some(Lone::Matched) => write!(f, "{side} semi"),
            _ => write!(f, "{side} anti"),
        }
    }
}

impl Join {
    pub fn swapped(self) -> Self {
        Self {
            build: self.probe,
            probe: self.build,
            kind: Kind { build: self.kind.probe, probe: self.kind.build, ..self.kind },
            keys: self.keys.into_iter().map(|(build, probe)| (probe, build)).collect(),
            ..self
        }
    }

    pub async fn open(&self, run: &Run, wanted: Vec<Slot>, hints: Vec<Hint>) -> Result<Vec<Flow>> {
        let (build_keys, probe_keys): (Vec<_>, Vec<_>) = self.keys.iter().copied().unzip();
        let tested: Vec<_> = self.filters.iter().flat_map(Term::slots).collect();
        let (keeps_build, keeps_probe) = self.kind.keeps_unmatched();
        let (build_hints, mut probe_hints) = self.pass_down(hints);

        let held = [&wanted[..], &tested, &build_keys].concat();
        let flows = self.build.open(run, &held, &build_hints).await?;
        let reservation = Arc::new(run.reservation("A join's table"));
        let gather = |flow| gather(flow, held.clone(), Arc::clone(&reservation));
        let jobs: Vec<_> = flows.into_iter().map(gather).collect();
        let batches = in_parallel(jobs.into_iter()).await?.concat();
        if batches.is_empty() && !keeps_probe {
            return Ok(Vec::new());
        }
        let table = Table::new(batches, &build_keys, self.nulls_match, reservation)?;
        if !keeps_probe && !self.nulls_match {
            probe_hints.extend(table.key_sets().map(|(at, keys)| (probe_keys[at], keys)));
        }

        let flows = self.probe.open(run, &[&wanted[..], &tested, &probe_keys].concat(), &probe_hints).await?;
        let padding = |side: &Node, is_padded: bool| -> Vec<Slot> {
            wanted.iter().copied().filter(|slot| is_padded && self.kind.pairs && side.has(*slot)).collect()
        };
        let padding = [padding(&self.build, keeps_probe), padding(&self.probe, keeps_build)];
        let probe = Probe::new(self, table, wanted, padding.map(|slots| run.typed(&slots)), run.batch_rows());
        Ok(probe.flows(flows))
    }

    /// The hints for the build side, and for the probe side.
    ///
    /// A side whose rows are padded with NULLs for want of a partner takes none, and nor does one whose absence keeps
    /// a row. Otherwise a hint on a key holds for the other side's key too.
    fn pass_down(&self, hints: Vec<Hint>) -> (Vec<Hint>, Vec<Hint>) {
        let (keeps_build, keeps_probe) = self.kind.keeps_unmatched();
        let mut all = hints.clone();
        for (slot, keys) in hints.iter().filter(|_| !keeps_build && !keeps_probe) {
            let pairs = self.keys.iter().flat_map(|(build, probe)| [(build, probe), (probe, build)]);
            all.extend(pairs.filter(|(own, _)| *own == slot).map(|(_, other)| (*other, Arc::clone(keys))));
        }
        let unless = |is_barred: bool| if is_barred { Vec::new() } else { all.clone() };
        (unless(keeps_probe), unless(keeps_build))
    }
}

async fn gather(mut flow: Flow, held: Vec<Slot>, reservation: Arc<table::Reservation>) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    while let Some(mut rows) = flow.try_next().await? {
        rows.columns.retain(|(slot, _)| held.contains(slot));
        let rows = rows.detached()?;
        reservation.try_grow(rows.bytes()).translate()?;
        batches.push(rows);
    }
    Ok(batches)
}
