//! The table function `read_file`: the rows of files, under the names and types that the files are found to have.
//!
//! - The files are read through once while the query is planned, and again by each scan. Neither holds them in memory.
//! - Its named arguments are the options of `COPY`.

use std::path::Path;
use std::sync::Arc;

use futures::StreamExt;
use tokio::sync::mpsc;
use tricklehouse_connect::{CopyOptions, Described, Files, OptionValue, Watcher};
use tricklehouse_query::{ColumnStream, NamedArgument, ScalarValue, TableProvider, streamed_table};
use tricklehouse_types::{Result, SqlError, SqlState, Zone};

use crate::Canceller;
use crate::copy::{Progress, spawn};
use crate::session::parse_switch;
use crate::warehouse::blocking_if;

const NAME: &str = "read_file";
const QUEUED_BATCHES: usize = 2;

pub(crate) fn table(
    arguments: &[ScalarValue],
    named: &[NamedArgument],
    zone: Zone,
    canceller: &Canceller,
) -> Result<Arc<dyn TableProvider>> {
    let path = match arguments {
        [path] if let Some(Some(path)) = path.try_as_str() => Path::new(path),
        [path] if path.is_null() => {
            let error = SqlState::INVALID_PARAMETER_VALUE.error("the path of read_file cannot be NULL or a parameter");
            return Err(
                error.with_hint("The file gives the statement its columns, so write the path in the statement.")
            );
        }
        _ => {
            return Err(
                SqlState::UNDEFINED_FUNCTION.error("read_file is called as read_file('path', option => value, …)")
            );
        }
    };
    let mut options = named.iter().map(option).collect::<Result<Vec<_>>>()?;
    let all_text = match options.iter().position(|(name, _)| name == "all_text").map(|at| options.remove(at).1) {
        None => false,
        Some(Some(OptionValue::Text(switch))) => parse_switch(&switch)?,
        Some(_) => return Err(SqlState::SYNTAX_ERROR.error("all_text requires a Boolean value")),
    };
    let (options, canceller) = (CopyOptions::parse_alone(&options, path)?.in_zone(zone), canceller.clone());
    let checker = canceller.clone();
    let watcher: Watcher = Arc::new(move |_| checker.check());
    let files = Arc::new(blocking_if(true, || Files::find(path, &options)?.describe(NAME, all_text, &watcher))?);
    let columns: Vec<_> = files.fields().iter().map(|field| (field.name.as_str(), field.sql_type)).collect();
    let scanned = Arc::clone(&files);
    streamed_table(&columns, move || scan(Arc::clone(&scanned), &canceller))
}

fn option(NamedArgument { name, values }: &NamedArgument) -> Result<(String, Option<OptionValue>)> {
    if values.iter().any(ScalarValue::is_null) {
        return Err(SqlState::INVALID_PARAMETER_VALUE.error(format!("the option {name} cannot be NULL or a parameter")));
    }
    let texts: Vec<_> = values.iter().map(ToString::to_string).collect();
    let value = match (name.starts_with("force_"), &texts[..]) {
        (true, [all]) if all == "*" => OptionValue::All,
        (false, [text]) => OptionValue::Text(text.clone()),
        _ => OptionValue::Columns(texts),
    };
    Ok((name.clone(), Some(value)))
}

/// Reads on a thread, which ends when the stream is dropped. A parser that panics gives an error, and not an end.
fn scan(files: Arc<Described>, canceller: &Canceller) -> Result<ColumnStream> {
    let ((sender, mut receiver), progress) = (mpsc::channel(QUEUED_BATCHES), Progress::new(files.bytes()));
    canceller.follow(&progress);
    spawn("read-file", move || {
        let weak = sender.downgrade();
        let watcher = progress.watcher(move || weak.upgrade().is_none_or(|sender| sender.is_closed()));
        let send_all = std::panic::AssertUnwindSafe(|| {
            let mut batches = files.read(watcher).inspect(|parsed| progress.count(parsed));
            batches.all(|parsed| sender.blocking_send(parsed.map(|parsed| parsed.columns)).is_ok())
        });
        if std::panic::catch_unwind(send_all).is_err() {
            drop(sender.blocking_send(Err(SqlError::internal("the parser panicked"))));
        }
    })?;
    Ok(futures::stream::poll_fn(move |context| receiver.poll_recv(context)).boxed())
}
