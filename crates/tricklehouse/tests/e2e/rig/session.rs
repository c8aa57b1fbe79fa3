//! A blocking connection that keeps its warnings, and fails the test instead of hanging.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::DbError;
use tokio_postgres::{AsyncMessage, Client, NoTls, SimpleQueryMessage};

use super::driver::cells;
use super::poll::comes_true;
use super::raw::HUNG;

pub struct Session {
    client: Client,
    runtime: Runtime,
    notices: Receiver<DbError>,
    pub patience: Duration,
}

/// An error or a warning.
#[derive(Debug, Default)]
pub struct Report {
    pub state: String,
    pub detail: String,
    pub hint: String,
    /// The message, the detail and the hint.
    pub text: String,
}

impl From<&DbError> for Report {
    fn from(error: &DbError) -> Self {
        let (detail, hint) = (error.detail().unwrap_or_default(), error.hint().unwrap_or_default());
        Self { state: error.code().code().into(), detail: detail.into(), hint: hint.into(), text: error.to_string() }
    }
}

/// A result with its rows sorted here, so that no server's collation matters.
pub struct Sorted {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

impl Session {
    pub fn open(url: &str) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, mut connection) = runtime.block_on(tokio_postgres::connect(url, NoTls)).unwrap();
        let (sender, notices) = mpsc::channel();
        runtime.spawn(async move {
            let mut messages = stream::poll_fn(|context| connection.poll_message(context));
            while let Some(Ok(message)) = messages.next().await {
                if let AsyncMessage::Notice(notice) = message {
                    let _ = sender.send(notice);
                }
            }
        });
        Self { client, runtime, notices, patience: HUNG }
    }

    /// Cells are joined by blanks and rows by commas.
    #[track_caller]
    pub fn attempt(&self, sql: &str) -> Result<String, Report> {
        Ok(cells(&self.send(sql)?).iter().map(|row| row.join(" ")).collect::<Vec<_>>().join(", "))
    }

    /// Several statements are one transaction.
    #[track_caller]
    pub fn run(&self, sql: &str) -> String {
        succeeded(sql, self.attempt(sql))
    }

    /// Sends each statement by itself. Every semicolon ends one.
    #[track_caller]
    pub fn script(&self, sql: &str) {
        for statement in sql.split(';') {
            self.run(statement);
        }
    }

    #[track_caller]
    pub fn expect(&self, sql: &str, wanted: &str) {
        assert_eq!(self.run(sql), wanted, "{sql}");
    }

    /// Repeats `sql`, which may fail meanwhile, until it gives what is wanted.
    #[track_caller]
    pub fn until(&self, sql: &str, wanted: &str) {
        let came = comes_true(self.patience, || self.attempt(sql).is_ok_and(|found| found == wanted));
        assert!(came, "{sql} never gave {wanted:?}, and now gives {:?}", self.attempt(sql));
    }

    #[track_caller]
    pub fn fails(&self, sql: &str, state: &str) -> Report {
        let report = self.error(sql);
        assert_eq!(report.state, state, "{sql}: {}", report.text);
        report
    }

    #[track_caller]
    pub fn error(&self, sql: &str) -> Report {
        let Err(report) = self.attempt(sql) else { panic!("{sql} succeeded") };
        report
    }

    /// The warnings of `sql`, which must succeed.
    #[track_caller]
    pub fn warnings(&self, sql: &str) -> Vec<String> {
        self.notices.try_iter().for_each(drop);
        self.run(sql);
        self.notices
            .try_iter()
            .filter(|notice| notice.severity() == "WARNING")
            .map(|notice| notice.to_string())
            .collect()
    }

    #[track_caller]
    pub fn sorted(&self, sql: &str) -> Sorted {
        let (mut columns, mut rows) = (Vec::new(), Vec::new());
        for message in succeeded(sql, self.send(sql)) {
            match message {
                SimpleQueryMessage::RowDescription(all) => columns.extend(all.iter().map(|one| one.name().into())),
                SimpleQueryMessage::Row(row) => {
                    rows.push((0..row.len()).map(|column| row.get(column).map(String::from)).collect());
                }
                _ => {}
            }
        }
        rows.sort();
        Sorted { columns, rows }
    }

    #[track_caller]
    fn send(&self, sql: &str) -> Result<Vec<SimpleQueryMessage>, Report> {
        let (patience, query) = (self.patience, self.client.simple_query(sql));
        match self.runtime.block_on(async { tokio::time::timeout(patience, query).await }) {
            Ok(Ok(messages)) => Ok(messages),
            Ok(Err(error)) => Err(error.as_db_error().unwrap_or_else(|| panic!("{sql}: {error:?}")).into()),
            Err(_) => panic!("{sql:.200} never returned"),
        }
    }
}

#[track_caller]
fn succeeded<T>(sql: &str, result: Result<T, Report>) -> T {
    match result {
        Ok(value) => value,
        Err(report) => panic!("{sql}: {} {}", report.state, report.text),
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.to_lowercase().contains(&word.to_lowercase()), "no {word:?} in {text:?}");
    }
}
