//! Reads tables as they are in one exported snapshot, in binary, over several connections.
//!
//! - A large table is cut into pieces by page. A table is locked, against DDL only, just while a piece of it is read.
//! - `TRUNCATE` and most `ALTER TABLE` show through a snapshot. So each piece checks, once it has its lock, that its
//!   table is still what the catalog said. Small tables go first, because they are the ones that get replaced.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Buf;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use super::catalog::{Column, Leaf, Table, begin};
use super::client::{Address, COPY_HEADER_BYTES, Client, malformed};
use super::quoted;
use super::upstream::Snapshot;
use crate::Field;
use crate::batch::Batch;
use crate::source::{Cell, Copied, Mirror};

const MAX_CONNECTIONS: usize = 4;
const PIECE_PAGES: u64 = 8192;

/// One table to copy.
pub(super) struct Job<'a> {
    pub place: usize,
    pub table: &'a Table,
    pub columns: &'a [u32],
    /// `None` for the whole table.
    pub leaves: Option<&'a [u32]>,
}

/// What all the pieces of a table share.
struct Target {
    place: usize,
    oid: u32,
    sql_name: String,
    columns: Vec<Column>,
    filter: Option<String>,
}

struct Piece {
    target: Arc<Target>,
    leaf: Leaf,
    first_page: u64,
    /// `None` reaches to the end.
    end_page: Option<u64>,
}

/// Rows of a table, or `None` at the end of one of its pieces.
type Arrival = (usize, Option<Copied>);

pub(super) async fn copy(
    address: &Address,
    snapshot: &Snapshot,
    jobs: &[Job<'_>],
    mirror: &mut dyn Mirror,
    workers: &Handle,
) -> Result<()> {
    let pieces = cut(&mut Client::connect(address).await?, jobs).await?;
    let mut unfinished: HashMap<usize, usize> = HashMap::new();
    pieces.iter().for_each(|piece| *unfinished.entry(piece.target.place).or_default() += 1);
    for job in jobs {
        mirror.begin_copy(job.place, job.leaves.is_none())?;
        if !unfinished.contains_key(&job.place) {
            mirror.end_copy(job.place)?;
        }
    }

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let connections = pieces.len().min(cores.clamp(2, MAX_CONNECTIONS));
    let (queue, (arrived, mut arrivals)) = (Arc::new(Mutex::new(pieces)), mpsc::channel(1));
    let mut readers = JoinSet::new();
    for _ in 0..connections {
        let (address, snapshot) = (address.clone(), snapshot.name.clone());
        let (queue, arrived) = (Arc::clone(&queue), arrived.clone());
        let reader = async move {
            let mut client = Client::connect(&address).await?;
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
            while let Some(piece) = next() {
                let named = |error: SqlError| error.with_context(format!("while copying {}", piece.target.sql_name));
                piece.read(&mut client, &snapshot, &arrived).await.map_err(named)?;
            }
            Ok::<_, SqlError>(())
        };
        readers.spawn_on(reader, workers);
    }
    drop(arrived);
    loop {
        tokio::select! {
            Some(ended) = readers.join_next() => ended.map_err(SqlError::internal)??,
            Some((place, copied)) = arrivals.recv() => match copied {
                Some(copied) => mirror.load(place, copied)?,
                None if *unfinished.entry(place).and_modify(|left| *left -= 1).or_default() > 0 => {}
                None => mirror.end_copy(place)?,
            },
            else => return Ok(()),
        }
    }
}

async fn cut(client: &mut Client, jobs: &[Job<'_>]) -> Result<VecDeque<Piece>> {
    let mut leaves = Vec::new();
    for Job { place, table, columns, leaves: only } in jobs {
        let columns = columns.iter().filter_map(|number| table.column(*number)).cloned().collect();
        let target =
            Target { place: *place, oid: table.oid, sql_name: table.sql_name(), columns, filter: table.filter.clone() };
        let target = Arc::new(target);
        for leaf in table.leaves.iter().filter(|leaf| only.is_none_or(|only| only.contains(&leaf.oid))) {
            let sql = format!("SELECT pg_relation_size({}) / current_setting('block_size')::int", leaf.oid);
            let mut rows = client.wait_for(&sql).await?.rows;
            let pages: Option<u64> = rows.pop().map(|mut row| row.optional()).transpose()?.flatten();
            leaves.push((pages.unwrap_or_default(), Arc::clone(&target), leaf));
        }
    }
    leaves.sort_by_key(|(pages, ..)| *pages);
    let pieces = leaves.into_iter().flat_map(|(pages, target, leaf)| {
        (0..pages.max(1)).step_by(PIECE_PAGES as usize).map(move |first_page| {
            let end_page = Some(first_page + PIECE_PAGES).filter(|end| *end < pages);
            Piece { target: Arc::clone(&target), leaf: leaf.clone(), first_page, end_page }
        })
    });
    Ok(pieces.collect())
}

impl Piece {
    async fn read(&self, client: &mut Client, snapshot: &str, arrived: &mpsc::Sender<Arrival>) -> Result<()> {
        // Left to itself, the planner may read the whole table for a piece.
        client.query(&format!("{}; SET LOCAL enable_seqscan = off", begin(Some(snapshot)))).await?;
        self.lock_and_check(client).await?;
        client.send(&self.statement()).await?;
        client.copy_begins().await?;
        let columns = &self.target.columns;
        let fields: Vec<_> =
            columns.iter().map(|it| Field { name: it.name.clone(), sql_type: it.held.sql_type }).collect();
        // Nobody listens once the copy has failed, and this task is about to be ended.
        let send = async |copied| drop(arrived.send((self.target.place, copied)).await);
        let (mut batch, mut rejected, mut header) = (Batch::new(&fields), Vec::new(), COPY_HEADER_BYTES);
        let finish = |batch: Batch, rejected| Copied { rows: batch.rows, columns: batch.finish(), rejected };
        while let Some(frames) = client.copy_data().await? {
            let mut cells = Vec::with_capacity(columns.len());
            for frame in frames.iter() {
                let row = frame.get(std::mem::take(&mut header)..).ok_or_else(|| malformed("a COPY has no header"))?;
                if read_row(row, columns, &mut cells).ok_or_else(|| malformed("a COPY has a bad row"))? {
                    push_row(&cells, row.len(), &mut batch, &mut rejected)?;
                }
                if !batch.has_room() || rejected.len() >= crate::batch::MAX_ROWS {
                    send(Some(finish(
                        std::mem::replace(&mut batch, Batch::new(&fields)),
                        std::mem::take(&mut rejected),
                    )))
                    .await;
                }
            }
        }
        client.query("COMMIT").await?;
        send(Some(finish(batch, rejected))).await;
        send(None).await;
        Ok(())
    }

    async fn lock_and_check(&self, client: &mut Client) -> Result<()> {
        let Self { target, leaf, .. } = self;
        let changed =
            || SqlState::SERIALIZATION_FAILURE.error(format!("{} was altered while it was copied", target.sql_name));
        let gone = |error: SqlError| match error.state() {
            SqlState::UNDEFINED_TABLE | SqlState::UNDEFINED_COLUMN => changed(),
            _ => error,
        };
        let names: Vec<_> = target.columns.iter().map(|column| quoted(&column.name)).collect();
        let probe = format!("SELECT {} FROM ONLY {} LIMIT 0", names.join(", "), target.sql_name);
        let origins = client.wait_for(&probe).await.map_err(gone)?.origins;
        let name = super::literal(&leaf.sql_name);
        let probe = format!("SELECT FROM ONLY {} LIMIT 0; SELECT pg_relation_filenode({name})", leaf.sql_name);
        let file = client.wait_for(&probe).await.map_err(gone)?.rows.pop().map(|mut row| row.optional()).transpose()?;
        let same_columns = origins.into_iter().eq(target.columns.iter().map(|column| (target.oid, column.number)));
        // A change of type that needs no rewrite leaves the binary form as it was.
        if same_columns && file.flatten() == Some(leaf.file) { Ok(()) } else { Err(changed()) }
    }

    fn statement(&self) -> String {
        let item = |column: &Column| match (quoted(&column.name), column.held.binary) {
            (name, true) => name,
            // A cast to text does not always give what the type's output function does, and the log has that.
            (name, false) => format!("CASE num_nulls({name}) WHEN 0 THEN concat({name}) END"),
        };
        let items: Vec<_> = self.target.columns.iter().map(item).collect();
        let conditions = [
            (self.first_page > 0).then(|| format!("ctid >= '({},0)'", self.first_page)),
            self.end_page.map(|end| format!("ctid < '({end},0)'")),
            self.target.filter.as_ref().map(|filter| format!("({filter})")),
            Some("true".into()),
        ];
        let conditions: Vec<_> = conditions.into_iter().flatten().collect();
        let query =
            format!("SELECT {} FROM ONLY {} WHERE {}", items.join(", "), self.leaf.sql_name, conditions.join(" AND "));
        format!("COPY ({query}) TO STDOUT (FORMAT binary)")
    }
}

/// Whether it is a row, and not the trailer; `None` if it is neither.
#[inline]
fn read_row<'a>(mut row: &'a [u8], columns: &[Column], cells: &mut Vec<Cell<'a>>) -> Option<bool> {
    cells.clear();
    match row.try_get_i16().ok()? {
        -1 => return Some(false),
        count if count as usize == columns.len() => {}
        _ => return None,
    }
    for Column { held, .. } in columns {
        cells.push(match usize::try_from(row.try_get_i32().ok()?) {
            Err(_) => Cell::Value(Value::Null),
            Ok(length) if held.binary => held.sql_type.parse_binary(row.split_off(..length)?).into(),
            Ok(length) => Cell::of_text(held.sql_type, row.split_off(..length)?),
        });
    }
    row.is_empty().then_some(true)
}

#[inline]
fn push_row(cells: &[Cell<'_>], bytes: usize, batch: &mut Batch, rejected: &mut Vec<Vec<Cell<'static>>>) -> Result<()> {
    if cells.iter().any(|cell| matches!(cell, Cell::Bad(_))) {
        rejected.push(cells.iter().map(Cell::owned).collect());
        return Ok(());
    }
    for (builder, cell) in batch.columns.iter_mut().zip(cells) {
        if let Cell::Value(value) = cell {
            builder.push(value)?;
        }
    }
    batch.end_rows(1, bytes);
    Ok(())
}
