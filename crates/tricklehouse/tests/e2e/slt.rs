//! Runs the `.slt` files of `tests/slt`, each in an empty database.
//!
//! - `postgres/` runs on PostgreSQL too, which proves its expected results. A bare `numeric`, such as a quotient,
//!   is shown here without trailing zeros, so those files cast or compare it instead of printing it.
//! - `warehouse/` holds the statements that PostgreSQL does not have.

use std::fs;
use std::path::{Path, PathBuf};

use sqllogictest::{AsyncDB, DBOutput, DefaultColumnType, Runner};
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::rig::driver;
use crate::rig::postgres::Postgres;
use crate::rig::program::Served;

struct Database(Client);

/// `tokio-postgres` displays every error of the server as "db error".
#[derive(Debug)]
struct Failure(tokio_postgres::Error);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.as_db_error() {
            Some(error) => write!(f, "{} {error}", error.code().code()),
            None => self.0.fmt(f),
        }
    }
}

impl std::error::Error for Failure {}

#[async_trait::async_trait]
impl AsyncDB for Database {
    type Error = Failure;
    type ColumnType = DefaultColumnType;

    async fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Failure> {
        let messages = self.0.simple_query(sql).await.map_err(Failure)?;
        Ok(match messages.first() {
            Some(SimpleQueryMessage::CommandComplete(rows)) => DBOutput::StatementComplete(*rows),
            _ => DBOutput::Rows { types: Vec::new(), rows: driver::cells(&messages) },
        })
    }

    async fn shutdown(&mut self) {}

    fn error_sql_state(failure: &Failure) -> Option<String> {
        failure.0.code().map(|state| state.code().into())
    }
}

fn files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/slt").join(folder);
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    files.sort();
    files
}

/// Every record that fails, not only the first.
async fn failures(url: &str, file: &Path) -> Vec<String> {
    let mut runner = Runner::new(|| async { driver::connect(url).await.map(Database).map_err(Failure) });
    let mut failures = Vec::new();
    for record in sqllogictest::parse_file(file).unwrap() {
        failures.extend(runner.run_async(record).await.err().map(|error| error.display(false).to_string()));
    }
    failures
}

#[track_caller]
fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{}\n{} records failed", failures.join("\n"), failures.len());
}

async fn run_on_tricklehouse(folder: &str) {
    let mut all = Vec::new();
    for file in files(folder) {
        let served = Served::start();
        all.extend(failures(&served.url(), &file).await);
    }
    assert_none(&all);
}

#[tokio::test]
async fn postgresql_gives_the_results_that_the_postgres_files_expect() {
    let postgres = Postgres::start();
    let mut all = Vec::new();
    for file in files("postgres") {
        all.extend(failures(&postgres.database(file.file_stem().unwrap().to_str().unwrap()), &file).await);
    }
    assert_none(&all);
}

#[tokio::test]
async fn we_give_the_results_that_postgresql_gives() {
    run_on_tricklehouse("postgres").await;
}

#[tokio::test]
async fn our_own_statements_do_what_they_promise() {
    run_on_tricklehouse("warehouse").await;
}
