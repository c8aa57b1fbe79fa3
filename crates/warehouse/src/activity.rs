//! `system.activity`: one row about the running process. It is always the present, and names no user or table.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tricklehouse_query::TableProvider;
use tricklehouse_store::Timestamp;
use tricklehouse_types::SqlType::{self, BigInt, TimestampTz};
use tricklehouse_types::{Result, Value};

use crate::system::of_rows;
use crate::warehouse::Shared;

const COLUMNS: &[(&str, SqlType)] = &[
    ("started_at", TimestampTz),
    ("last_commit", BigInt),
    ("sessions", BigInt),
    ("statements", BigInt),
    ("memory_budget_bytes", BigInt),
    ("memory_reserved_bytes", BigInt),
    ("memory_resident_bytes", BigInt),
];

pub(crate) struct Activity {
    started_at: Timestamp,
    budget_bytes: usize,
    /// Each open session holds a clone.
    pub presence: Arc<()>,
    pub statements: AtomicU64,
}

impl Activity {
    pub fn new(started_at: Timestamp, budget_bytes: usize) -> Self {
        Self { started_at, budget_bytes, presence: Arc::default(), statements: AtomicU64::new(0) }
    }
}

pub(crate) fn table(Shared { activity, store, .. }: &Shared) -> Result<Arc<dyn TableProvider>> {
    let row = vec![
        Value::Int(activity.started_at.0),
        store.snapshot().commit().0.into(),
        Value::Int(Arc::strong_count(&activity.presence) as i64 - 1),
        Value::Int(activity.statements.load(Relaxed) as i64),
        Value::Int(activity.budget_bytes as i64),
        Value::Int(store.memory().reserved_bytes() as i64),
        resident_bytes().into(),
    ];
    of_rows(COLUMNS, &[row])
}

fn resident_bytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kilobytes.trim().parse::<i64>().ok()? << 10)
}
