//! `GET /metrics`, in Prometheus's text format.
//!
//! Every number and label is the result of a query in the user's own session, so it shows nothing that SQL would not.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tricklehouse_types::{ColumnReader, Result, SqlState, SqlType};
use tricklehouse_warehouse::Session;

use super::Site;
use super::login::User;
use super::problem::Problem;

/// The metrics that one query gives.
struct Group {
    from: &'static str,
    /// The name and the expression of each.
    labels: &'static [(&'static str, &'static str)],
    /// The name, the expression and the meaning of each. A name that ends in `_total` is a counter's.
    metrics: &'static [(&'static str, &'static str, &'static str)],
}

const GROUPS: [Group; 4] = [
    Group {
        from: "system.activity",
        labels: &[],
        metrics: &[
            ("start_time_seconds", "extract(epoch FROM started_at)", "When the server started"),
            ("commits_total", "last_commit", "Commits since the warehouse was created"),
            ("connections", "sessions", "SQL connections, and HTTP requests that are running"),
            ("statements_total", "statements", "Statements begun since the start"),
            ("memory_budget_bytes", "memory_budget_bytes", "The memory budget"),
            ("memory_reserved_bytes", "memory_reserved_bytes", "What recent rows, transactions and queries hold"),
            ("memory_resident_bytes", "memory_resident_bytes", "The resident size of the process"),
        ],
    },
    Group {
        from: "system.tables",
        labels: &[("schema", "schema"), ("table", "name")],
        metrics: &[
            ("table_rows", "rows", "Live rows"),
            ("table_recent_rows", "recent_rows", "Live rows that are not packed yet"),
            ("table_dead_rows", "dead_rows", "Deleted rows that are still stored"),
            ("table_parts", "parts", "Chunks and segments"),
            ("table_bytes", "bytes", "The size of the chunks and segments"),
        ],
    },
    Group {
        from: "system.sources",
        labels: &[("source", "name")],
        metrics: &[
            ("source_lag_seconds", "extract(epoch FROM lag)", "How far the mirror is behind"),
            ("source_retained_log_bytes", "retained_log_bytes", "The log that the source keeps for us"),
            ("source_rejects", "rejects", "Rows that could not be mirrored"),
        ],
    },
    Group {
        from: "system.sources, (VALUES ('copying'), ('streaming'), ('retrying'), ('paused'), ('failed')) s(possible)",
        labels: &[("source", "name"), ("state", "possible")],
        metrics: &[("source_state", "(state = possible)::int", "1 for the state that the source is in, else 0")],
    },
];

/// It does not count against the limit on connections, so that a server that is full can be seen to be.
pub(super) async fn answer(
    State(site): State<Arc<Site>>,
    Extension(user): Extension<User>,
) -> Result<Response, Problem> {
    let (mut session, mut text) = (user.session(&site), String::new());
    for group in &GROUPS {
        match group.rows(&mut session).await {
            Err(error) if error.state() == SqlState::INSUFFICIENT_PRIVILEGE => {}
            rows => group.write(&rows?, &mut text),
        }
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

impl Group {
    /// Each has the labels and then the metrics, as text.
    async fn rows(&self, session: &mut Session) -> Result<Vec<Vec<Option<String>>>> {
        let expressions = self.labels.iter().map(|label| label.1).chain(self.metrics.iter().map(|metric| metric.1));
        let list: Vec<_> = expressions.map(|expression| format!("({expression})::text")).collect();
        let mut rows = Vec::new();
        for batch in session.query(&format!("SELECT {} FROM {}", list.join(", "), self.from), &[]).await? {
            let readers = ColumnReader::all(batch.columns())?;
            for row in 0..batch.num_rows() {
                let values = readers.iter().map(|reader| reader.get(row));
                rows.push(values.map(|value| (!value.is_null()).then(|| SqlType::Text.display(&value))).collect());
            }
        }
        Ok(rows)
    }

    fn write(&self, rows: &[Vec<Option<String>>], text: &mut String) {
        for (place, (name, _, meaning)) in (self.labels.len()..).zip(self.metrics) {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            *text += &format!("# HELP tricklehouse_{name} {meaning}.\n# TYPE tricklehouse_{name} {kind}\n");
            for (row, value) in rows.iter().filter_map(|row| Some((row, row[place].as_ref()?))) {
                *text += &format!("tricklehouse_{name}{} {value}\n", self.labels_of(row));
            }
        }
    }

    fn labels_of(&self, row: &[Option<String>]) -> String {
        let pairs = self.labels.iter().zip(row).map(|((name, _), value)| {
            let value = value.as_deref().unwrap_or_default();
            format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
        });
        if self.labels.is_empty() { String::new() } else { format!("{{{}}}", pairs.collect::<Vec<_>>().join(",")) }
    }
}
