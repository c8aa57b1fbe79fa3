//! An open data folder, with its two threads: the commit loop and the background work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::commit::{Queue, Record, Reply, State};
use crate::environment::Environment;
use crate::maintain::Maintenance;
use crate::{
    CommitId, CounterId, Disk, Error, Memory, Options, PendingRewrite, Result, Snapshot, TableId, Timestamp,
    Transaction, Verification, recovery,
};

/// How often the background thread looks for work that only time makes due.
const TICK: Duration = Duration::from_millis(250);
/// A large transaction that is still far behind after this many catch-ups does the rest on the commit loop.
const CATCH_UPS: u8 = 8;
/// A thread that serves others can spare this long.
const QUICK_COMMIT: Duration = Duration::from_millis(1);
/// Beside a busy thread, it still gets a quarter of a core.
#[cfg(target_os = "linux")]
const BACKGROUND_NICENESS: i32 = 5;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Store {
    shared: Arc<Shared>,
    /// `None` once closed.
    threads: Mutex<Option<Threads>>,
}

struct Shared {
    state: Arc<State>,
    queue: Queue,
    maintenance: Mutex<Maintenance>,
    /// The size of the log after the last commit.
    log_bytes: AtomicU64,
    /// Whether the last commit was [quick](QUICK_COMMIT).
    was_quick: AtomicBool,
    /// Wakes the background thread. That ends when this is taken away.
    prompt: Mutex<Option<mpsc::SyncSender<()>>>,
}

struct Threads {
    commit: JoinHandle<()>,
    background: Option<JoinHandle<()>>,
}

impl Store {
    /// Recovers the warehouse on `disk`, or creates an empty one.
    pub fn open(disk: Arc<dyn Disk>, options: Options) -> Result<Self> {
        let env = Environment::new(disk, options);
        recovery::create_if_new(&env)?;
        let recovered = recovery::read(&env)?;
        let log = recovered.resume(&env)?;
        let state = Arc::new(State::new(Arc::clone(&env), recovered.snapshot, log));
        if let Some(window) = env.options.time_travel.filter(|window| *window != state.snapshot().window) {
            state.committer().publish(&Record::Window(window))?;
        }
        let maintenance = Mutex::new(Maintenance::new(Arc::clone(&state), recovered.checkpoint_log));
        let (prompt, prompts) = mpsc::sync_channel(1);
        let (queue, log_bytes, prompt) = (Queue::default(), AtomicU64::new(0), Mutex::new(Some(prompt)));
        let shared =
            Arc::new(Shared { state, queue, maintenance, log_bytes, was_quick: AtomicBool::new(false), prompt });

        let background =
            env.options.background_work.then(|| spawn("maintain", &shared, move |it| it.maintain(&prompts)));
        let background = background.transpose()?;
        let commit = spawn("commit", &shared, Shared::commit_loop).inspect_err(|_| *shared.prompt.lock() = None)?;
        Ok(Self { shared, threads: Mutex::new(Some(Threads { commit, background })) })
    }

    /// Checks a folder that no store has open.
    pub fn verify_closed(disk: Arc<dyn Disk>, options: Options) -> Verification {
        Verification::of_closed(&Environment::new(disk, options))
    }

    /// The latest commit. Never waits.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.shared.state.snapshot()
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.shared.state.env.memory
    }

    pub fn now(&self) -> Timestamp {
        self.shared.state.env.options.clock.now()
    }

    pub fn create_counter(&self) -> CounterId {
        self.shared.state.env.counters.create()
    }

    /// Takes `count` numbers from a counter for good, and returns how many had been taken before.
    pub fn draw(&self, counter: CounterId, count: u64) -> u64 {
        self.shared.state.env.counters.draw(counter, count)
    }

    /// The oldest commit of `snapshot` that time travel may read now.
    pub fn oldest_readable(&self, snapshot: &Snapshot) -> Result<CommitId> {
        snapshot.window_start(self.now())
    }

    /// Fails if `commit` has left the time-travel window.
    pub fn check_readable(&self, snapshot: &Snapshot, commit: CommitId) -> Result<()> {
        let oldest = self.oldest_readable(snapshot)?;
        if commit < oldest { Err(Error::Expired { oldest }) } else { Ok(()) }
    }

    /// A transaction on the latest commit.
    pub fn begin(&self) -> Transaction {
        self.begin_at(self.snapshot())
    }

    /// A transaction on `snapshot`. On a view of the past it can only read.
    pub fn begin_at(&self, snapshot: Arc<Snapshot>) -> Transaction {
        Transaction::new(Arc::clone(&self.shared.state.env), snapshot)
    }

    /// Hands a transaction to the commit loop, which calls `reply` once it is durable and visible, or has failed,
    /// with what is left of it to drop. Blocks only if [`Transaction::is_large`].
    pub fn submit(
        &self,
        mut transaction: Transaction,
        reply: impl FnOnce(Result<CommitId>, Transaction) + Send + 'static,
    ) {
        transaction.patience = CATCH_UPS;
        self.shared.submit(transaction, Box::new(reply));
    }

    /// As [`Store::submit`], for what seems to be the only writer. While commits are quick and the commit loop is idle,
    /// this thread does its work, which takes less time than waking it and being woken.
    pub fn submit_alone(
        &self,
        transaction: Transaction,
        reply: impl FnOnce(Result<CommitId>, Transaction) + Send + 'static,
    ) {
        let shared = &self.shared;
        let is_quick = shared.was_quick.load(Relaxed) && !transaction.is_large() && !shared.is_overdue();
        match is_quick.then(|| shared.queue.lead_if_idle()).flatten() {
            Some(_lead) => shared.commit_group(vec![transaction], vec![Box::new(reply)]),
            None => self.submit(transaction, reply),
        }
    }

    /// Commits and waits. If the commit loop is idle, this thread does its work, which saves waking both.
    pub fn commit(&self, transaction: Transaction) -> Result<CommitId> {
        let (sender, outcome) = mpsc::channel();
        let reply = move |outcome, _| drop(sender.send(outcome));
        match (!transaction.is_large()).then(|| self.shared.queue.lead_if_idle()).flatten() {
            Some(_lead) => self.shared.commit_group(vec![transaction], vec![Box::new(reply)]),
            None => self.submit(transaction, reply),
        }
        outcome.recv().unwrap_or_else(|_| Err(Error::internal("the commit loop ended")))
    }

    /// Commits transactions as one group on this thread, as the commit loop does with those that arrive together.
    pub fn commit_together(&self, mut transactions: Vec<Transaction>) -> Vec<Result<CommitId>> {
        let prepared: Vec<_> = transactions.iter_mut().map(|transaction| self.shared.prepare(transaction)).collect();
        let mut ready: Vec<_> =
            transactions.into_iter().zip(&prepared).filter(|(_, it)| it.is_ok()).map(|(ready, _)| ready).collect();
        let mut outcomes = self.shared.state.committer().commit(&mut ready).into_iter().flatten();
        prepared.into_iter().filter_map(|it| it.map_or_else(|error| Some(Err(error)), |()| outcomes.next())).collect()
    }

    /// Moves all that the table's real-time partition holds now to its static partition. Commits go on meanwhile.
    pub fn pack(&self, table: TableId) -> Result<()> {
        while let Some(pending) = self.begin_pack(table)? {
            if pending.publish()? {
                break;
            }
        }
        Ok(())
    }

    /// The first half of one step of [`Store::pack`].
    pub fn begin_pack(&self, table: TableId) -> Result<Option<PendingRewrite<'_>>> {
        Maintenance::begin_pack(self.shared.maintenance.lock(), table)
    }

    /// The first half of the pack or merge that is due next, if any is.
    pub fn begin_due_rewrite(&self) -> Result<Option<PendingRewrite<'_>>> {
        Maintenance::begin_next(self.shared.maintenance.lock())
    }

    /// Does one step of the background work on this thread. Returns false if none was due.
    pub fn maintain(&self) -> Result<bool> {
        self.shared.maintenance.lock().step()
    }

    pub fn checkpoint(&self) -> Result<()> {
        self.shared.maintenance.lock().checkpoint()
    }

    /// Checks the open folder, while commits go on.
    pub fn verify(&self) -> Verification {
        let (state, mut report) = (&self.shared.state, Verification::default());
        let maintenance = self.shared.maintenance.lock();
        let (log, end) = state.committer().log_position();
        report.check_logs(maintenance.checkpoint_log()..=log, end, &state.env);
        drop(maintenance);
        report.check_tables(&state.snapshot());
        report
    }

    /// Finishes the waiting commits, writes a checkpoint and lets go of the folder. An error loses nothing: the log
    /// still has every commit.
    pub fn close(&self) -> Result<()> {
        let mut threads = self.threads.lock();
        let Some(Threads { commit, background }) = threads.take() else { return Ok(()) };
        self.shared.queue.close();
        for thread in [commit].into_iter().chain(background) {
            // A thread that panicked has stopped the store and said so.
            let _ = thread.join();
        }
        let (env, mut maintenance) = (&self.shared.state.env, self.shared.maintenance.lock());
        let closed = maintenance.checkpoint().and_then(|()| maintenance.tidy());
        env.stop(Error::Closed);
        env.folder.release();
        closed
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!(%error, "no checkpoint was written at shutdown; the next start replays the log");
        }
    }
}

fn spawn(name: &str, shared: &Arc<Shared>, work: impl FnOnce(&Arc<Shared>) + Send + 'static) -> Result<JoinHandle<()>> {
    let shared = Arc::clone(shared);
    let thread = std::thread::Builder::new().name(name.into()).spawn(move || work(&shared));
    thread.map_err(|error| Error::io("start thread", name.into(), error))
}

impl Shared {
    /// Does a large transaction's slow work before it can hold up the commit loop.
    fn prepare(&self, transaction: &mut Transaction) -> Result<()> {
        if transaction.is_large() {
            transaction.catch_up(&self.state.snapshot(), &self.state.moves)?;
            transaction.spill_for_commit()?;
        }
        Ok(())
    }

    fn submit(&self, mut transaction: Transaction, reply: Reply) {
        match self.prepare(&mut transaction) {
            Ok(()) => self.queue.push(transaction, reply),
            Err(error) => reply(Err(error), transaction),
        }
    }

    fn submit_again(self: &Arc<Self>, mut transaction: Transaction, reply: Reply) {
        transaction.patience -= 1;
        // Without a thread the reply is dropped, which its receiver takes for a failure.
        if let Err(error) = spawn("catch-up", self, move |shared| shared.submit(transaction, reply)) {
            tracing::error!(%error, "a transaction was dropped");
        }
    }

    fn commit_loop(self: &Arc<Self>) {
        let max_bytes = self.state.env.options.limits.logged_transaction_bytes;
        while let Some((_lead, transactions, replies)) = self.queue.next_group(max_bytes) {
            self.commit_group(transactions, replies);
        }
        *self.prompt.lock() = None;
    }

    fn is_overdue(&self) -> bool {
        Maintenance::is_overdue(&self.state, self.log_bytes.load(Relaxed))
    }

    /// The caller has the queue's lead.
    fn commit_group(self: &Arc<Self>, mut transactions: Vec<Transaction>, replies: Vec<Reply>) {
        let (before, started) = (self.state.snapshot(), Instant::now());
        let outcomes = self.guarded(|| {
            // Back-pressure: the writers wait while this thread does the work that the other has not got to.
            if self.is_overdue() {
                self.maintenance.lock().relieve()?;
            }
            let mut committer = self.state.committer();
            let outcomes = committer.commit(&mut transactions);
            self.log_bytes.store(committer.log_position().1, Relaxed);
            committer.hand_over();
            Ok(outcomes)
        });
        self.was_quick.store(started.elapsed() < QUICK_COMMIT, Relaxed);
        let outcomes = outcomes.unwrap_or_else(|error| vec![Some(Err(error)); replies.len()]);
        let changed = transactions.iter().flat_map(Transaction::changed_tables);
        let is_prompted = Maintenance::is_prompted(&before, &self.state.snapshot(), changed);
        for ((transaction, reply), outcome) in transactions.into_iter().zip(replies).zip(outcomes) {
            match outcome {
                Some(outcome) => reply(outcome, transaction),
                None => self.submit_again(transaction, reply),
            }
        }
        if is_prompted {
            // A full channel means that it has been prompted already.
            let _ = self.prompt.lock().as_ref().map(|prompt| prompt.try_send(()));
        }
    }

    fn maintain(&self, prompts: &mpsc::Receiver<()>) {
        // Otherwise a merge that wakes on a writer's core runs first, and holds that commit up for as long as it takes.
        // Only on Linux does this affect one thread alone.
        #[cfg(target_os = "linux")]
        if let Err(error) = rustix::process::nice(BACKGROUND_NICENESS) {
            tracing::debug!(%error, "background work keeps the priority of commits");
        }
        let mut wait = Duration::ZERO;
        while prompts.recv_timeout(wait) != Err(mpsc::RecvTimeoutError::Disconnected) {
            let mut maintenance = self.maintenance.lock();
            let stepped = self.guarded(|| maintenance.step());
            MutexGuard::unlock_fair(maintenance);
            wait = match stepped {
                Ok(true) => Duration::ZERO,
                Ok(false) => TICK,
                Err(_) if self.state.env.check_writable().is_err() => return,
                Err(error) => {
                    tracing::warn!(%error, "background work failed, and will be tried again");
                    std::thread::sleep(PAUSE_AFTER_FAILURE);
                    Duration::ZERO
                }
            };
        }
    }

    /// A panic may have left the log and the snapshot apart, so it stops writes like a failed sync.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            let cause = Arc::new(Error::internal("the store panicked"));
            self.state.env.stop(Error::Stopped(Arc::clone(&cause)));
            Err(Error::OutcomeUnknown(cause))
        })
    }
}
