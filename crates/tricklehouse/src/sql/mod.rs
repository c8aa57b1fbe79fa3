//! `tricklehouse sql`: finds the warehouse and the statements, and brings them together.
//!
//! - Ctrl-C cancels the running statement, on a server too. It also ends a script, but not the shell.

mod format;
mod runner;
mod script;
mod shell;
mod splitter;
pub mod table;

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::Result;
use tokio::signal::unix::Signal;
use tricklehouse_server::{Limits, Server};
use tricklehouse_warehouse::{TransactionStatus, Warehouse};

use crate::arguments::Sql;
use crate::client::{Canceller, Client, Endpoint, ProgressLine};
use crate::folder::{self, Access};
pub use format::Format;
use runner::{CopyEnd, Runner};
use script::Script;

/// What a shell reports for a program that SIGINT ended.
const INTERRUPTED: i32 = 130;

enum Input {
    Shell,
    Scripts(Vec<Script>, CopyEnd),
}

pub async fn run(arguments: Sql) -> Result<()> {
    let Sql { target, command, file, format, tuning } = arguments;
    // First, so that a mistyped file name does not leave a new warehouse behind.
    let input = match file {
        Some(path) if path != Path::new("-") => Input::Scripts(vec![Script::file(&path)?], CopyEnd::EndOfInput),
        None if !command.is_empty() => {
            Input::Scripts(command.into_iter().map(Script::text).collect(), CopyEnd::EndOfInput)
        }
        None if io::stdin().is_terminal() => Input::Shell,
        _ => Input::Scripts(vec![Script::standard_input()], CopyEnd::Marker),
    };
    crate::allocator::keep_within(tuning.options().memory_bytes);
    let access = match &target.data {
        Some(data) => folder::reach(data, || Warehouse::open(data, tuning.options())).await?,
        None => Access::Through(Client::connect(Endpoint::url(&target.url.unwrap_or_default())?).await?),
    };
    match access {
        Access::Through(client) => converse(client, input, format).await,
        Access::Direct(warehouse) => {
            let server = Server::new(warehouse, Limits::default());
            let client = Client::connect(Endpoint::InProcess(server.clone()));
            let conversed = async { converse(client.await?, input, format).await }.await;
            let closed = server.shut_down().await;
            conversed.and(closed.map_err(Into::into))
        }
    }
}

async fn converse(mut client: Client, input: Input, format: Format) -> Result<()> {
    if ProgressLine::is_wanted() {
        client.collect("SET report_progress = on").await?;
    }
    let is_shell = matches!(input, Input::Shell);
    tokio::spawn(cancel_at_interrupts(crate::signals::interrupts()?, client.canceller(), is_shell));
    let mut runner;
    match input {
        Input::Shell => {
            runner = Runner::new(client, format, CopyEnd::Marker);
            shell::run(&mut runner).await?;
        }
        Input::Scripts(scripts, copy_end) => {
            runner = Runner::new(client, format, copy_end);
            for script in scripts {
                script.run(&mut runner).await?;
            }
        }
    }
    if runner.client.status() != TransactionStatus::Idle {
        crate::print_aside("WARNING:  the transaction was never committed, so it is rolled back");
    }
    Ok(())
}

async fn cancel_at_interrupts(mut interrupts: Signal, canceller: Canceller, is_shell: bool) {
    while interrupts.recv().await.is_some() {
        if let Err(error) = canceller.cancel().await {
            crate::print_error(&error.context("cannot cancel the statement"));
        }
        if !is_shell {
            // The main thread may be blocked on its input. A warehouse needs no closing to keep its commits.
            std::process::exit(INTERRUPTED);
        }
    }
}
