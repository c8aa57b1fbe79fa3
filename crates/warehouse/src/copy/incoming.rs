//! Carries the data of a `COPY … FROM` to its parser, and the parser's batches to its transaction.
//!
//! A load runs on two threads of its own, one that parses and one that writes, with a queue before each. A small
//! one would take longer to start them than to run, so it is gathered, and run by its session when the data ends.

use std::io::{self, Read};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use tokio::sync::{mpsc as async_mpsc, oneshot};
use tricklehouse_connect::{Batches, Parsed};
use tricklehouse_store::{Memory, Reservation, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::warehouse::blocking_if;
use crate::{Canceller, Tag, Then};

/// The client's data waits for the parser in at most this many pieces of this size.
const QUEUED_PIECES: usize = 16;
const PIECE_BYTES: usize = 128 << 10;
/// A load of no more than this is small, and one of more than that makes way for other sessions.
const SMALL_BYTES: usize = 256 << 10;
pub(super) const SLOW_BYTES: usize = 32 << 10;
/// Batches wait for the writer in places of this size. With many, the parser goes on while a segment is written.
const PLACE_BYTES: usize = 3 << 20;
const PLACES: (usize, usize) = (2, 64);
/// Data is not gathered for longer, so that a slow client hears of a bad row soon.
const GATHERING: Duration = Duration::from_millis(20);

type Parse = Box<dyn FnOnce(Box<dyn Read + Send>) -> Result<Batches> + Send>;
type Write = Box<dyn FnOnce(&mut dyn Iterator<Item = Result<Parsed>>) -> Result<Loaded> + Send>;

pub(crate) struct Loaded {
    /// It has the rows.
    pub transaction: Transaction,
    pub tag: Tag,
    pub warning: Option<SqlError>,
}

/// The two halves of a load that has not begun.
pub(super) struct Load {
    /// Whether its session may run it, if that gathers all the client's data.
    pub may_be_small: bool,
    pub is_binary: bool,
    /// Its files are read only for as long as this is kept.
    pub wanted: Arc<()>,
    pub memory: Arc<Memory>,
    /// It is given the client's data.
    pub parse: Parse,
    pub write: Write,
}

/// A load on its threads.
struct Running {
    /// `None` marks the proper end of the data.
    input: async_mpsc::Sender<Option<Bytes>>,
    loaded: oneshot::Receiver<Result<Loaded>>,
    _wanted: Arc<()>,
}

/// A `COPY … FROM STDIN` that is waiting for data. Dropping it abandons the load.
pub struct CopyIn {
    /// It has neither once it has failed.
    waiting: Option<Load>,
    running: Option<Running>,
    gathered: BytesMut,
    gathered_since: Instant,
    column_count: usize,
    is_binary: bool,
    canceller: Canceller,
    pub(crate) then: Then,
    /// Which of its session's statements it is.
    pub(crate) statement: u64,
}

impl CopyIn {
    pub(super) fn new(load: Load, column_count: usize, canceller: Canceller, then: Then) -> Self {
        let is_binary = load.is_binary;
        let (waiting, gathered, gathered_since) = (Some(load), BytesMut::new(), Instant::now());
        Self {
            waiting,
            running: None,
            gathered,
            gathered_since,
            column_count,
            is_binary,
            canceller,
            then,
            statement: 0,
        }
    }

    pub fn column_count(&self) -> usize {
        self.column_count
    }

    pub fn is_binary(&self) -> bool {
        self.is_binary
    }

    /// Takes the next piece of the data, which may be cut anywhere. Waits while the load is behind.
    pub async fn send(&mut self, data: Bytes) -> Result<()> {
        self.canceller.check()?;
        let enough = if self.waiting.is_some() { SMALL_BYTES } else { PIECE_BYTES / 2 };
        if self.gathered.is_empty() {
            self.gathered_since = Instant::now();
        }
        if self.gathered.len() + data.len() < enough && self.gathered_since.elapsed() < GATHERING {
            self.gathered.extend_from_slice(&data);
            return Ok(());
        }
        self.pass_on(data).await
    }

    /// Waits for the end of the load.
    pub(crate) async fn finish(mut self) -> Result<Loaded> {
        if let Some(Load { parse, write, wanted: _wanted, .. }) = self.waiting.take_if(|load| load.may_be_small) {
            self.canceller.check()?;
            let is_slow = self.gathered.len() > SLOW_BYTES;
            return blocking_if(is_slow, || write(&mut parse(Box::new(self.gathered.reader()))?));
        }
        self.pass_on(Bytes::new()).await?;
        // If nobody is listening the load has failed, and its outcome says why.
        let _ = self.running()?.input.send(None).await;
        self.outcome().await
    }

    /// Gives the threads what has been gathered, and then `more`.
    async fn pass_on(&mut self, more: Bytes) -> Result<()> {
        let input = self.running()?.input.clone();
        for mut data in [std::mem::take(&mut self.gathered).freeze(), more] {
            while !data.is_empty() {
                let piece = data.split_to(data.len().min(PIECE_BYTES));
                if self.canceller.guard(input.send(Some(piece))).await?.is_err() {
                    return Err(self
                        .outcome()
                        .await
                        .err()
                        .unwrap_or_else(|| SqlError::internal("a load ended before its data")));
                }
            }
        }
        Ok(())
    }

    fn running(&mut self) -> Result<&Running> {
        if let Some(load) = self.waiting.take() {
            self.running = Some(load.start()?);
        }
        self.running.as_ref().ok_or_else(failed_already)
    }

    async fn outcome(&mut self) -> Result<Loaded> {
        let running = self.running.take().ok_or_else(failed_already)?;
        self.canceller.guard(running.loaded).await?.map_err(|_| SqlError::internal("the load panicked"))?
    }
}

fn failed_already() -> SqlError {
    SqlState::IN_FAILED_SQL_TRANSACTION.error("the COPY has failed already")
}

impl Load {
    fn start(self) -> Result<Running> {
        let ((input, messages), (done, loaded)) = (async_mpsc::channel(QUEUED_PIECES), oneshot::channel());
        let Self { parse, write, memory, wanted, .. } = self;
        let batches =
            parse_in_background(memory, || parse(Box::new(ClientData { messages, unread: Some(Bytes::new()) })))?;
        spawn("copy-write", move || {
            let outcome = write(&mut batches.take_while(|_| !done.is_closed()));
            drop(done.send(outcome));
        })?;
        Ok(Running { input, loaded, _wanted: wanted })
    }
}

struct ClientData {
    messages: async_mpsc::Receiver<Option<Bytes>>,
    /// `None` after the end.
    unread: Option<Bytes>,
}

impl Read for ClientData {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.as_ref().is_some_and(Bytes::is_empty) {
            let abandoned = || io::Error::other(SqlState::QUERY_CANCELED.error("COPY was abandoned"));
            self.unread = self.messages.blocking_recv().ok_or_else(abandoned)?;
        }
        self.unread.as_mut().map_or(Ok(0), |unread| unread.reader().read(buffer))
    }
}

enum Queued {
    Batch(Parsed, Reservation),
    /// One more of the places that a large batch takes.
    Place,
    Failure(SqlError),
}

/// A parser that panics gives an error, so that a load never ends early in silence.
fn parse_in_background(
    memory: Arc<Memory>,
    open: impl FnOnce() -> Result<Batches> + Send + 'static,
) -> Result<impl Iterator<Item = Result<Parsed>>> {
    let (parsed, queue) = mpsc::sync_channel((memory.query_limit_bytes() / 6 / PLACE_BYTES).clamp(PLACES.0, PLACES.1));
    spawn("copy-parse", move || {
        let parse_all = std::panic::AssertUnwindSafe(|| {
            for batch in open()? {
                let batch = batch?;
                let bytes = batch.columns.iter().map(|column| column.get_array_memory_size());
                let bytes =
                    bytes.chain(batch.rejects.iter().map(|reject| size_of_val(reject) + reject.row.len())).sum();
                let more = (0..bytes / PLACE_BYTES).map(|_| Queued::Place);
                if !std::iter::once(Queued::Batch(batch, memory.reserve(bytes)))
                    .chain(more)
                    .all(|it| parsed.send(it).is_ok())
                {
                    break;
                }
            }
            Ok(())
        });
        let end =
            std::panic::catch_unwind(parse_all).unwrap_or_else(|_| Err(SqlError::internal("the parser panicked")));
        if let Err(error) = end {
            drop(parsed.send(Queued::Failure(error)));
        }
    })?;
    Ok(queue.into_iter().filter_map(|parsed| match parsed {
        Queued::Batch(batch, _waiting) => Some(Ok(batch)),
        Queued::Place => None,
        Queued::Failure(error) => Some(Err(error)),
    }))
}

pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = std::thread::Builder::new().name(name.into()).spawn(work);
    started
        .map(drop)
        .map_err(|error| SqlState::OUT_OF_MEMORY.error(format!("could not start a thread to read rows: {error}")))
}
