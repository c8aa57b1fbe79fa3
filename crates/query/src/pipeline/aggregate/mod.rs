//! Grouping. It reads all its input when it is opened. An aggregate without keys gives its one row even for no input.

mod call;
mod groups;
mod sets;
mod shards;
mod totals;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::execution::memory_pool::MemoryReservation;
use futures::stream;
use tokio::sync::OnceCell;
use tricklehouse_types::{Result, SqlError};

pub use self::call::Call;
use self::groups::{Groups, Layout};
pub use self::sets::Sets;
use super::node::{Hint, Node, Run, in_parallel};
use crate::batch::{Batch, Flow, Slot, flow_count, paced};

pub struct Aggregate {
    pub input: Node,
    /// Without `sets` they keep their slots, so that a hint on one goes on to the input.
    pub keys: Vec<Slot>,
    /// More keys, which the others fix. They are taken from the first row of each group.
    pub carried: Vec<Slot>,
    pub calls: Arc<[Call]>,
    pub sets: Option<Sets>,
    /// If the query has the same aggregate elsewhere: their result, and this one's slot for each of its columns.
    pub twins: Option<(Arc<Computed>, Vec<Slot>)>,
}

/// The result of whichever twin ran first, and that one's slots.
#[derive(Default)]
pub struct Computed(OnceCell<(Arc<[Finished]>, Vec<Slot>)>);

/// Rows of the result, and the memory that they hold.
type Finished = (Batch, MemoryReservation);

impl Aggregate {
    pub async fn open(&self, run: &Run, wanted: Vec<Slot>, hints: &[Hint]) -> Result<Vec<Flow>> {
        // With a hint it may read far fewer rows than its twin has to.
        let is_hinted = hints.iter().any(|(slot, _)| self.input.has(*slot));
        let Some((computed, own)) = self.twins.as_ref().filter(|(it, _)| !is_hinted || it.0.initialized()) else {
            return Ok(flows(self.compute(run, wanted, hints).await?, Vec::new(), run));
        };
        let compute = || async { Ok::<_, SqlError>((self.compute(run, own.clone(), &[]).await?, own.clone())) };
        let (finished, theirs) = computed.0.get_or_try_init(compute).await?;
        Ok(flows(Arc::clone(finished), theirs.iter().copied().zip(own.iter().copied()).collect(), run))
    }

    async fn compute(&self, run: &Run, wanted: Vec<Slot>, hints: &[Hint]) -> Result<Arc<[Finished]>> {
        let carried: Vec<_> = self.carried.iter().copied().filter(|slot| wanted.contains(slot)).collect();
        let read: Vec<_> =
            self.keys.iter().chain(&carried).copied().chain(self.calls.iter().flat_map(Call::slots)).collect();
        let layout = Layout {
            keys: run.typed(&self.keys),
            carried,
            calls: Arc::clone(&self.calls),
            is_grouped: !self.keys.is_empty(),
            memory: Arc::clone(run.task.memory_pool()),
        };
        let shares = shards::grouped(layout.clone(), self.input.open(run, &read, hints).await?).await?;
        let finish = |groups: Groups| {
            let wanted = wanted.clone();
            async move { groups.finish(&wanted) }
        };
        let finished = match &self.sets {
            Some(sets) => sets.roll_up(&layout, shares).await?,
            None => in_parallel(shares.into_iter().map(finish).collect::<Vec<_>>().into_iter()).await?,
        };
        Ok(finished.into())
    }
}

/// Unless `renamed` is empty, it has the slot that each column is given in.
fn flows(finished: Arc<[Finished]>, renamed: Vec<(Slot, Slot)>, run: &Run) -> Vec<Flow> {
    let (rows, batch_rows) = (finished.iter().map(|(rows, _)| rows.rows).sum(), run.batch_rows());
    let starts = |(at, (rows, _)): (usize, &Finished)| (0..rows.rows).step_by(batch_rows).map(move |first| (at, first));
    let starts: Vec<_> = finished.iter().enumerate().flat_map(starts).collect();
    let shared = Arc::new((finished, renamed, starts, AtomicUsize::new(0)));
    let flow = |_| {
        let shared = Arc::clone(&shared);
        paced(stream::iter(std::iter::from_fn(move || {
            let (finished, renamed, starts, next) = shared.as_ref();
            let (at, first) = *starts.get(next.fetch_add(1, Relaxed))?;
            let (all, _) = &finished[at];
            let rows = all.slice(first, batch_rows.min(all.rows - first));
            Some(if renamed.is_empty() { Ok(rows) } else { rows.renamed(renamed) })
        })))
    };
    (0..flow_count(rows, run.threads)).map(flow).collect()
}
