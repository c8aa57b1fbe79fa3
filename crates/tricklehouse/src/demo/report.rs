//! What the demo prints: a live report, and a summary that checks the warehouse against the tills' own count.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tricklehouse_types::SqlType;

use super::shop::{Cents, Ledger};
use crate::client::{Client, Column, Table};
use crate::sql::table;

const REVENUE: &str = "
    SELECT s.name AS store, count(*) AS orders, sum(o.total) AS revenue
    FROM orders o JOIN stores s ON s.id = o.store GROUP BY s.name ORDER BY revenue DESC";
const STAGES: &str = "
    SELECT name AS \"table\", \"rows\", recent_rows, packed_rows, dead_rows, parts
    FROM system.tables WHERE name IN ('orders', 'order_lines', 'takings') ORDER BY name";

pub struct LiveReport {
    last: Instant,
    last_transactions: i64,
    /// How many lines to erase before the next report.
    lines_shown: usize,
}

impl LiveReport {
    pub fn new() -> Self {
        Self { last: Instant::now(), last_transactions: 0, lines_shown: 0 }
    }

    pub async fn print(&mut self, client: &mut Client, ledger: &Ledger) -> Result<()> {
        let (now, transactions) = (Instant::now(), ledger.transactions());
        let rate = (transactions - self.last_transactions) as f64 / (now - self.last).as_secs_f64();
        let revenue = client.collect(REVENUE).await?;
        let query_ms = now.elapsed().as_millis();
        let stages = client.collect(STAGES).await?;
        let text = format!(
            "\n{rate:.0} transactions/s, {transactions} so far; the revenue query took {query_ms} ms\n\n{}\n{}",
            table::draw(&revenue),
            table::draw(&stages),
        );
        let mut out = io::stdout().lock();
        if out.is_terminal() && self.lines_shown > 0 {
            // Only the report is redrawn: the psql line above it stays still, to be copied.
            write!(out, "\x1b[{}F\x1b[J", self.lines_shown)?;
        }
        out.write_all(text.as_bytes())?;
        *self = Self { last: now, last_transactions: transactions, lines_shown: text.lines().count() };
        Ok(())
    }
}

/// Call it once the tills have stopped. Fails if any total differs.
pub async fn print_summary(client: &mut Client, ledger: &Ledger, elapsed: Duration) -> Result<()> {
    let revenue = Cents(ledger.cents.load(Relaxed)).to_string();
    let sum = |column, table| format!("SELECT coalesce(sum({column}), 0)::numeric(20,2) FROM {table}");
    let checks = [
        ("orders", ledger.orders.load(Relaxed).to_string(), "SELECT count(*) FROM orders".into()),
        ("order lines", ledger.lines.load(Relaxed).to_string(), "SELECT count(*) FROM order_lines".into()),
        ("revenue in orders", revenue.clone(), sum("total", "orders")),
        ("revenue in order lines", revenue.clone(), sum("amount", "order_lines")),
        ("revenue in takings", revenue, sum("revenue", "takings")),
    ];
    let columns = [("total", SqlType::Text), ("written", SqlType::Numeric), ("in the warehouse", SqlType::Numeric)];
    let columns = columns.map(|(name, sql_type)| Column { name: name.into(), sql_type });
    let mut totals = Table { columns: columns.into(), rows: Vec::new() };
    let mut all_match = true;
    for (name, written, sql) in checks {
        let found = client.collect(&sql).await?.rows.concat().concat();
        all_match &= found == written;
        totals.rows.push(vec![name.into(), written, found]);
    }
    let (transactions, corrections) = (ledger.transactions(), ledger.corrections.load(Relaxed));
    let mut out = io::stdout().lock();
    let seconds = elapsed.as_secs_f64();
    writeln!(out, "\n{transactions} transactions in {seconds:.1} s, {corrections} of them corrections\n")?;
    writeln!(out, "{}", table::draw(&totals))?;
    ensure!(all_match, "the totals differ; unless you changed the shop's tables yourself, that is a fault");
    Ok(writeln!(out, "Every total matches what the simulation wrote.")?)
}
