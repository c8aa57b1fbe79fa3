//! Gives the rows of one sheet as records. An empty row has none.
//!
//! The library's reader borrows its workbook, so both live on a thread, which ends when the records are dropped.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use calamine::{Reader as _, SheetType, SheetVisible, Xlsx};
use tricklehouse_types::{Result, SqlState};

use super::{Options, cells, damaged, limits};
use crate::batch::{MAX_ROW_BYTES, too_long};
use crate::file::io_failure;
use crate::tabular::{Kind, MAX_CELLS, Record};
use crate::{Field, Watcher};

const CHUNK_BYTES: usize = 256 << 10;
/// How many rows of each sheet are looked at to choose one.
const TELLING_ROWS: usize = 32;

type Workbook = Xlsx<BufReader<File>>;

enum Message {
    Sheet(String),
    Rows(Vec<Record>),
    End,
}

pub(crate) struct Reader {
    pub sheet: String,
    messages: Receiver<Result<Message>>,
    rows: std::vec::IntoIter<Record>,
    is_finished: bool,
    watcher: Watcher,
}

impl Reader {
    /// `fields` are the columns that it should have, if those are known.
    pub fn open(mut file: File, options: &Options, fields: Option<&[Field]>, watcher: &Watcher) -> Result<Self> {
        limits::check(&file, watcher)?;
        file.rewind().map_err(damaged)?;
        let ((sender, messages), options, fields) = (sync_channel(2), options.clone(), fields.map(<[_]>::to_vec));
        let work = move || {
            let end = send_sheet(file, &options, fields.as_deref(), &sender);
            drop(sender.send(end.map(|()| Message::End)));
        };
        let thread = std::thread::Builder::new().name("copy-sheet".into());
        thread.spawn(work).map_err(|error| io_failure("start a thread", error))?;
        let (sheet, rows) = Default::default();
        let mut reader = Self { sheet, messages, rows, is_finished: false, watcher: watcher.clone() };
        reader.receive().map(|()| reader)
    }

    pub fn next(&mut self, record: &mut Record) -> Result<bool> {
        while self.rows.len() == 0 && !self.is_finished {
            self.receive()?;
        }
        Ok(self.rows.next().map(|next| *record = next).is_some())
    }

    fn receive(&mut self) -> Result<()> {
        (self.watcher)(0)?;
        // The thread is gone without a word only if the library panicked.
        match self.messages.recv().map_err(|_| damaged("its parts contradict one another"))?? {
            Message::Sheet(name) => self.sheet = name,
            Message::Rows(rows) => self.rows = rows.into_iter(),
            Message::End => self.is_finished = true,
        }
        Ok(())
    }
}

fn send_sheet(file: File, options: &Options, fields: Option<&[Field]>, to: &SyncSender<Result<Message>>) -> Result<()> {
    let mut workbook = Workbook::new(BufReader::new(file)).map_err(damaged)?;
    let sheet = match &options.sheet {
        Some(wanted) => named_sheet(&workbook, wanted)?,
        None => likeliest_sheet(&mut workbook, options, fields)?,
    };
    let send = |message| to.send(Ok(message)).is_ok();
    send(Message::Sheet(sheet.clone()));
    let (mut rows, mut bytes) = (Vec::new(), 0);
    each_row(&mut workbook, &sheet, options, |row| {
        bytes += row.bytes();
        rows.push(row);
        if bytes < CHUNK_BYTES {
            return true;
        }
        bytes = 0;
        send(Message::Rows(std::mem::take(&mut rows)))
    })?;
    send(Message::Rows(rows));
    Ok(())
}

fn named_sheet(workbook: &Workbook, wanted: &str) -> Result<String> {
    let names = workbook.sheet_names();
    let named = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
    let numbered = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    named.or_else(numbered).cloned().ok_or_else(|| {
        let error = SqlState::UNDEFINED_OBJECT.error(format!("the workbook has no sheet \"{wanted}\""));
        error.with_detail(format!("Its sheets are \"{}\".", names.join("\", \"")))
    })
}

/// The first visible sheet that names the `fields`, or else that has a table, or else that has anything.
fn likeliest_sheet(workbook: &mut Workbook, options: &Options, fields: Option<&[Field]>) -> Result<String> {
    let sheets = workbook.sheets_metadata().iter();
    let sheets = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut best = None;
    for name in sheets.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let (mut rows, mut wide_rows, mut names_all) = (0, 0, false);
        each_row(workbook, &name, options, |row| {
            names_all |= fields.is_some_and(|fields| row.names(fields) == fields.len());
            wide_rows += usize::from(row.filled().count() > 1);
            rows += 1;
            rows < TELLING_ROWS
        })?;
        let merit = (names_all, !names_all && wide_rows > 1, rows > 0);
        if best.as_ref().is_none_or(|(best, _)| merit > *best) {
            best = Some((merit, name));
        }
    }
    best.map(|(_, name)| name).ok_or_else(|| damaged("it has no visible sheet"))
}

/// Gives the rows to `take` for as long as it says `true`.
fn each_row(
    workbook: &mut Workbook,
    sheet: &str,
    options: &Options,
    mut take: impl FnMut(Record) -> bool,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut row = Record::default();
    let mut give = |row: Record| row.filled().next().is_none() || take(row);
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
        let Some((kind, text)) = cells::spell(cell.get_value(), reader.styles().get(style)) else { continue };
        let (number, position) = (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize);
        if number < row.number || position >= MAX_CELLS {
            return Err(damaged("a cell is out of its place"));
        }
        if number != row.number && !give(std::mem::take(&mut row)) {
            return Ok(());
        }
        if row.bytes() + text.len() >= MAX_ROW_BYTES {
            return Err(too_long("row"));
        }
        row.number = number;
        row.set(position, if options.null.as_deref() == Some(&text) { Kind::Null } else { kind }, &text);
    }
    give(row);
    Ok(())
}
