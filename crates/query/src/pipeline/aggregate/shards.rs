//! Groups rows on several threads.
//!
//! Each thread begins with groups of its own, which are merged at the end. Once those are large, merging would double
//! the work and the memory. So the threads then share shards, and deal each batch out to them by key.

use std::sync::{Arc, OnceLock};

use futures::TryStreamExt;
use parking_lot::Mutex;
use tricklehouse_types::{Result, SqlError};

use super::groups::{Feed, Groups, Layout};
use crate::batch::Flow;
use crate::keys::Router;
use crate::pipeline::node::in_parallel;

/// The size at which a thread gives up groups of its own.
const OWN_BYTES: usize = 4 << 20;
/// Fewer groups than this are not worth dealing out, however large.
const OWN_GROUPS: usize = 1024;
/// Enough that a thread seldom finds all the shards that it needs taken.
const SHARDS_FOR_EACH_THREAD: usize = 2;
const MAX_SHARDS: usize = 64;
/// How many groups are merged in one step.
pub const MERGED_GROUPS: usize = 8192;

struct Shards {
    router: Router,
    groups: Vec<Mutex<Groups>>,
}

struct Shared {
    layout: Layout,
    threads: usize,
    shards: OnceLock<Result<Shards>>,
}

/// The groups of all the rows of `flows`, in shares that have no key in common.
pub async fn grouped(layout: Layout, flows: Vec<Flow>) -> Result<Vec<Groups>> {
    let shared = Arc::new(Shared { layout, threads: flows.len(), shards: OnceLock::new() });
    let jobs: Vec<_> = flows.into_iter().map(|flow| Arc::clone(&shared).consume(flow)).collect();
    let mut own: Vec<Groups> = in_parallel(jobs.into_iter()).await?.into_iter().flatten().collect();
    if shared.shards.get().is_none() && own.iter().map(Groups::count).sum::<usize>() < OWN_BYTES / size_of::<u64>() {
        own.sort_by_key(Groups::count);
        let mut all = own.pop().map_or_else(|| shared.layout.start(None), Ok)?;
        for other in own {
            other.into_partial()?.0.pieces(MERGED_GROUPS).try_for_each(|piece| all.add(&piece))?;
        }
        return Ok(vec![all]);
    }
    if shared.threads == 1 {
        return Ok(own);
    }
    let give_up = |own| {
        let shared = Arc::clone(&shared);
        async move { shared.give_up(own) }
    };
    in_parallel(own.into_iter().map(give_up).collect::<Vec<_>>().into_iter()).await?;
    let shards = Arc::into_inner(shared).and_then(|shared| shared.shards.into_inner());
    let shards = shards.ok_or_else(|| SqlError::internal("an aggregate's shards are still in use"))??;
    Ok(shards.groups.into_iter().map(Mutex::into_inner).collect())
}

impl Shared {
    /// Gives its own groups, if it still has them.
    async fn consume(self: Arc<Self>, mut flow: Flow) -> Result<Option<Groups>> {
        let mut own = Some(self.layout.start(None)?);
        while let Some(rows) = flow.try_next().await? {
            let rows = Feed::Rows(rows);
            match &mut own {
                Some(own) => own.add(&rows)?,
                None => self.deal(&rows)?,
            }
            if let Some(own) =
                own.take_if(|own| self.threads > 1 && own.bytes() > OWN_BYTES && own.count() > OWN_GROUPS)
            {
                self.give_up(own)?;
            }
        }
        Ok(own)
    }

    fn give_up(&self, own: Groups) -> Result<()> {
        self.shards.get_or_init(|| {
            let router = Router::new(&own.keys, (self.threads * SHARDS_FOR_EACH_THREAD).min(MAX_SHARDS));
            let groups = (0..router.shards()).map(|_| self.layout.start(Some(router)).map(Mutex::new));
            Ok(Shards { router, groups: groups.collect::<Result<_>>()? })
        });
        let (partial, _held) = own.into_partial()?;
        partial.pieces(MERGED_GROUPS).try_for_each(|piece| self.deal(&piece))
    }

    fn deal(&self, feed: &Feed) -> Result<()> {
        let shards = self.shards.wait().as_ref().map_err(Clone::clone)?;
        let hands = shards.router.deal(&self.layout.keys_of(feed)?)?.into_iter().zip(&shards.groups);
        let mut waiting: Vec<_> =
            hands.filter(|(rows, _)| rows.rows() > 0).map(|(rows, shard)| (feed.take(&rows), shard)).collect();
        while !waiting.is_empty() {
            let free = waiting.iter().enumerate().find_map(|(at, (_, shard))| Some((at, (*shard).try_lock()?)));
            let (at, mut groups) = free.unwrap_or_else(|| (0, waiting[0].1.lock()));
            groups.add(&waiting.swap_remove(at).0)?;
        }
        Ok(())
    }
}
