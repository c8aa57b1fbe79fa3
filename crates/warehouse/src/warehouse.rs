//! An open data folder: the store, the query engine, and the sources.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use tricklehouse_query::{Engine, memory_pool};
use tricklehouse_store::{CommitId, LocalDisk, Store, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::activity::Activity;
use crate::source::Sources;
use crate::turns::Turns;
use crate::units::format_size;
use crate::{Session, Verification};

/// Below this the process itself leaves too little for data.
const MIN_MEMORY_BYTES: usize = 64 << 20;
pub(crate) const SPILL_FOLDER: &str = "query-spill";

/// How a warehouse runs. Both can change from one start to the next.
#[derive(Clone, Debug)]
pub struct Options {
    /// The one budget for stages, caches, indexes and queries. 4 GB by default, and at least 64 MB.
    pub memory_bytes: usize,
    /// How far back `as_of`, `changes` and `RESTORE TABLE` reach. `None` keeps what was last given, at first 7 days.
    pub time_travel: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { memory_bytes: 4 << 30, time_travel: None }
    }
}

impl Options {
    fn for_store(&self) -> tricklehouse_store::Options {
        tricklehouse_store::Options::new(self.memory_bytes, self.time_travel)
    }
}

/// A handle to an open warehouse. Clones share it, and it closes when the last clone and session are dropped.
#[derive(Clone)]
pub struct Warehouse(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    /// First, so that they have stopped when the store is dropped.
    pub sources: Sources,
    pub store: Arc<Store>,
    pub engine: Engine,
    pub turns: Turns,
    pub activity: Activity,
    pub folder: PathBuf,
    /// How many commits sessions have begun.
    pub commits: AtomicU64,
    /// How many have been opened.
    pub sessions: AtomicU64,
}

impl Warehouse {
    /// Opens the warehouse in `folder`, creating both if need be, recovers every acknowledged commit, and starts its
    /// sources. Blocks.
    ///
    /// Fails with 55006 if another process has it open, and with XX001 if its log or checkpoint is damaged.
    pub fn open(folder: impl AsRef<Path>, options: Options) -> Result<Self> {
        if options.memory_bytes < MIN_MEMORY_BYTES {
            let (given, least) = (format_size(options.memory_bytes as u64), format_size(MIN_MEMORY_BYTES as u64));
            let message = format!("a memory budget of {given} is too small: the least is {least}");
            return Err(SqlState::INVALID_PARAMETER_VALUE.error(message));
        }
        let store = Arc::new(Store::open(Arc::new(LocalDisk::create(folder.as_ref())?), options.for_store())?);
        let failed =
            |error| SqlState::IO_ERROR.error(format!("could not prepare \"{}\": {error}", folder.as_ref().display()));
        let folder = folder.as_ref().canonicalize().map_err(failed)?;
        let spill = folder.join(SPILL_FOLDER);
        if spill.exists() {
            std::fs::remove_dir_all(&spill).map_err(failed)?;
        }
        let mut leftovers = store.begin();
        if crate::names::drop_temporary(&mut leftovers, |_| true)? {
            store.commit(leftovers)?;
        }
        let engine = Engine::new(memory_pool(Arc::clone(store.memory())), &spill)?;
        Ok(Self(Arc::new(Shared {
            sources: Sources::start(&store)?,
            activity: Activity::new(store.now(), options.memory_bytes),
            store,
            engine,
            turns: Turns::default(),
            folder,
            commits: AtomicU64::new(0),
            sessions: AtomicU64::new(0),
        })))
    }

    /// A new session with the rights of the role `user`, such as [`ADMIN`](crate::ADMIN). Whoever can open the folder
    /// needs no password.
    pub fn session(&self, user: &str) -> Session {
        Session::new(Arc::clone(&self.0), user)
    }

    /// The runtime on which queries run.
    pub fn query_threads(&self) -> tokio::runtime::Handle {
        self.0.engine.threads().clone()
    }

    /// Frees the space of the [`UploadKey`](crate::UploadKey)s that are older than `window`. Blocks.
    pub fn forget_upload_keys(&self, window: Duration) -> Result<()> {
        crate::upload::forget_keys(&self.0.store, window)
    }

    /// Finishes the commits in flight, writes a checkpoint and lets go of the folder. Later writes get 57P01. Blocks.
    pub fn close(&self) -> Result<()> {
        self.0.sources.stop();
        Ok(self.0.store.close()?)
    }

    /// Checks every checksum and invariant of a folder that is not open, and changes nothing. Blocks.
    ///
    /// For an open one, run the statement `VERIFY`.
    pub fn verify(folder: impl AsRef<Path>) -> Result<Verification> {
        let options = Options { memory_bytes: 512 << 20, ..Options::default() };
        Ok(Store::verify_closed(Arc::new(LocalDisk::open(folder.as_ref())?), options.for_store()))
    }
}

impl Shared {
    /// A transaction that reads the warehouse as it was at `commit`.
    pub fn begin_as_of(&self, commit: CommitId) -> Result<Transaction> {
        let snapshot = self.store.snapshot();
        self.store.check_readable(&snapshot, commit)?;
        Ok(self.store.begin_at(Arc::new(snapshot.as_of(commit))))
    }

    /// Returns once the transaction is durable and visible, and has had its effect on sources. Gives any warnings.
    /// `is_alone` says that nobody else seems to be writing.
    pub async fn commit(&self, transaction: Transaction, is_alone: bool) -> Result<Vec<SqlError>> {
        let (reply, outcome) = tokio::sync::oneshot::channel();
        // From the commit loop, so that sources follow even if this future is dropped.
        let supervisor = self.sources.concerned_by(&transaction);
        let committed = move |result, spent| drop(reply.send((result, supervisor.map(|it| it.reconcile()), spent)));
        blocking_if(transaction.is_large(), || match is_alone {
            true => self.store.submit_alone(transaction, committed),
            false => self.store.submit(transaction, committed),
        });
        let unknown = |_| SqlState::TRANSACTION_RESOLUTION_UNKNOWN.error("the commit loop ended without an answer");
        let (result, reconciled, spent) = outcome.await.map_err(unknown)?;
        drop(spent);
        result?;
        Ok(match reconciled {
            Some(reconciled) => Box::pin(reconciled.warnings()).await,
            None => Vec::new(),
        })
    }
}

/// Runs work that takes long if `slow`, without holding up the other tasks of this thread.
pub(crate) fn blocking_if<T>(slow: bool, work: impl FnOnce() -> T) -> T {
    use tokio::runtime::{Handle, RuntimeFlavor};
    let has_other_threads = || Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread);
    if slow && has_other_threads() { tokio::task::block_in_place(work) } else { work() }
}
