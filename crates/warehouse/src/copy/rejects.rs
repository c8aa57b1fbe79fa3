//! Keeps the rows that a load leaves out under `ON_ERROR reject`, in `system.rejects`.
//!
//! - They are written in the load's own transaction, so they are there exactly when its other rows are.
//! - A load has a `source_id` of its own, which is negative, as no source's is.

use tricklehouse_connect::Reject;
use tricklehouse_store::{RoleId, Timestamp, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use crate::source::REJECTS;

pub(super) struct Rejects {
    table: String,
    user: (String, RoleId),
    began: Timestamp,
    limit: Option<u64>,
    pub count: u64,
    first: Option<SqlError>,
}

impl Rejects {
    pub fn new(table: String, user: (String, RoleId), began: Timestamp, limit: Option<u64>) -> Self {
        Self { table, user, began, limit, count: 0, first: None }
    }

    pub fn keep(&mut self, transaction: &mut Transaction, rejects: Vec<Reject>) -> Result<()> {
        if rejects.is_empty() {
            return Ok(());
        }
        REJECTS.create_if_missing(transaction)?;
        for Reject { path, place, column, row, error } in rejects {
            self.count += 1;
            if let Some(limit) = self.limit.filter(|limit| self.count > *limit) {
                return Err(error.map_message(|why| format!("more than REJECT_LIMIT ({limit}) rows are bad: {why}")));
            }
            // Text cannot hold a zero byte, and that may be just what is wrong with the row.
            let text = |text: &str| Value::from(text.replace('\0', "\\0"));
            let record = [
                path.map_or("STDIN".into(), |path| text(&path.to_string_lossy())),
                Value::Int(-self.began.0),
                Value::Int(self.count as i64),
                text(&self.table),
                column.into(),
                text(&place),
                text(&row),
                error.state().code().into(),
                text(error.message()),
                Value::Int(self.began.0),
                text(&self.user.0),
                Value::Int(self.user.1.number()),
                Value::Boolean(false),
            ];
            REJECTS.put(transaction, &record)?;
            self.first.get_or_insert(error);
        }
        Ok(transaction.bound_memory()?)
    }

    pub fn warning(self) -> Option<SqlError> {
        let rows = if self.count == 1 { "1 row was".into() } else { format!("{} rows were", self.count) };
        self.first.map(|first| {
            SqlState::WARNING
                .error(format!("{rows} rejected"))
                .with_detail(format!("The first: {}", first.message().replace('\0', "\\0")))
                .with_hint(format!("SELECT * FROM system.rejects WHERE source_id = {}", -self.began.0))
                .with_context(first.context().unwrap_or_default())
        })
    }
}
