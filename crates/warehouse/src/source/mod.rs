//! Sources, apart from what is particular to one type of them, which is in `tricklehouse_connect`.
//!
//! A source is a row of a hidden table. Statements only change that row, so they commit and roll back like any other,
//! and the supervisor then makes what runs match what is committed.
//!
//! | module | job |
//! |---|---|
//! | `statements`, `options`, `url`, `definition` | SQL becomes a source's definition |
//! | `control` | the hidden tables |
//! | `supervisor`, `runner` | a thread for each source, which tries again after every failure |
//! | `mirror` | a connector's tables and changes become ours, in microbatches |
//! | `system` | what users see of all that |

mod control;
mod definition;
mod mirror;
mod options;
mod runner;
mod statements;
mod supervisor;
mod system;
mod url;

use tricklehouse_store::Transaction;
use tricklehouse_types::{Result, SqlError, SqlState};

pub(crate) use control::{Control, REJECTS};
use definition::Definition;
use mirror::Stored;
pub(crate) use supervisor::Sources;
pub(crate) use system::system_table;

use crate::syntax::Name;
use crate::syntax::tree::spelled;
use crate::warehouse::Shared;

pub(crate) fn exists(transaction: &Transaction, name: &str) -> Result<bool> {
    Ok(Definition::find(transaction, name)?.is_some())
}

/// What was defined at an earlier commit is not kept, so then there are none.
pub(crate) fn names(transaction: &Transaction) -> Result<Vec<String>> {
    let all = if transaction.snapshot().is_past() { Vec::new() } else { Definition::all(transaction)? };
    Ok(all.into_iter().filter(|source| source.dropped_at.is_none()).map(|source| source.name).collect())
}

pub(crate) fn create_statement(shared: &Shared, transaction: &Transaction, name: &str) -> Result<String> {
    Ok(Definition::get(&control::present(shared, transaction), name)?.create_statement())
}

/// Says why a source has no table of this name, if there is more to say than `missing` does.
pub(crate) fn explain_absence(transaction: &Transaction, name: &Name, missing: SqlError) -> SqlError {
    let source = name.schema.as_ref().filter(|_| !transaction.snapshot().is_past());
    let Some(Ok(Some(source))) = source.map(|source| Definition::find(transaction, source)) else { return missing };
    let Ok(stored) = Stored::read(transaction, source.id) else { return missing };
    let wait = format!("WAIT FOR SOURCE {} returns when all its tables are here.", spelled(&source.name));
    match stored.tables.iter().find(|table| table.name == name.name).and_then(|table| table.skipped.as_ref()) {
        Some(why) => missing.with_detail(format!("The table is skipped, because {why}")),
        None if stored.choices.is_none() => {
            missing.with_detail("The source's first copy has not finished.").with_hint(wait)
        }
        None => missing,
    }
}

/// Returns once all that the source has committed by now is visible.
pub(crate) async fn wait(shared: &Shared, name: &str) -> Result<()> {
    let id = Definition::get(&shared.store.begin(), name)?.id;
    let live = shared.sources.live(id);
    let (mut standing, request) = (live.progress.standing(), live.progress.request());
    loop {
        let now = standing.borrow_and_update().clone();
        if now.served_request >= request {
            return Ok(());
        }
        let source = Definition::find(&shared.store.begin(), name)?.filter(|source| source.id == id);
        let source = source.ok_or_else(|| definition::no_such_source(name))?;
        if source.options.paused {
            let paused = SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE.error(format!("source \"{name}\" is paused"));
            let paused = source.held_for.into_iter().fold(paused, SqlError::with_detail);
            return Err(paused.with_hint(format!("ALTER SOURCE {} SET (paused = false) resumes it.", spelled(name))));
        }
        shared.sources.check_running()?;
        if let Some(error) = now.error.filter(|error| !error.state().is_transient() && now.failed_request >= request) {
            return Err(error.map_message(|message| format!("source \"{name}\" has failed: {message}")));
        }
        standing.changed().await.map_err(SqlError::internal)?;
    }
}
