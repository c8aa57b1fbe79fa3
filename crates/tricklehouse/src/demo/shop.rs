//! The simulated shop: its tables, and tills that ring up orders and now and then correct one.
//!
//! - An order, its lines and its store's running total change in one transaction.
//! - A till counts a transaction in its [`Ledger`] only after the commit was acknowledged.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use rand::random_range;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;
use tricklehouse_types::{Result, SqlState};
use tricklehouse_warehouse::{Prepared, Session, Statement, Then};

/// The packing limits are tiny, so that rows can be watched moving through the stages.
pub const SCHEMA: &str = "
    CREATE TABLE stores (id int PRIMARY KEY, name text NOT NULL);
    INSERT INTO stores VALUES (1, 'High Street'), (2, 'Harbour'), (3, 'Station'), (4, 'Old Town'), (5, 'Airport');
    CREATE TABLE orders (id bigint PRIMARY KEY, store int NOT NULL, placed_at timestamptz NOT NULL DEFAULT now(),
                         total numeric(12,2) NOT NULL)
        WITH (cluster_by = placed_at, pack_rows = 2000);
    CREATE TABLE order_lines (order_id bigint, line int, product text NOT NULL, quantity int NOT NULL,
                              amount numeric(12,2) NOT NULL, PRIMARY KEY (order_id, line))
        WITH (pack_rows = 4000);
    CREATE TABLE takings (store int PRIMARY KEY, revenue numeric(14,2) NOT NULL)
        WITH (additive = revenue, pack_rows = 2000)";

const STORES: i64 = 5;
const PRODUCTS: [(&str, i64); 8] = [
    ("bread", 285),
    ("coffee", 749),
    ("apples", 199),
    ("cheese", 560),
    ("olive oil", 1125),
    ("rice", 230),
    ("chocolate", 315),
    ("soap", 149),
];
const TIME_BETWEEN_TRANSACTIONS: Duration = Duration::from_millis(10);
const CORRECTED_SHARE: f64 = 0.15;
const REMEMBERED_ORDERS: usize = 5000;

/// What the tills have written, counted outside the warehouse.
#[derive(Default)]
pub struct Ledger {
    last_order_id: AtomicI64,
    pub orders: AtomicI64,
    pub lines: AtomicI64,
    pub corrections: AtomicI64,
    pub cents: AtomicI64,
}

impl Ledger {
    pub fn transactions(&self) -> i64 {
        self.orders.load(Relaxed) + self.corrections.load(Relaxed)
    }
}

pub struct Cents(pub i64);

impl Display for Cents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}.{:02}", if self.0 < 0 { "-" } else { "" }, self.0.abs() / 100, self.0.abs() % 100)
    }
}

/// As much of an order as a correction needs.
struct Receipt {
    order_id: i64,
    store: i64,
    last_line: i64,
    last_line_cents: i64,
    total_cents: i64,
}

pub struct Till {
    session: Session,
    ledger: Arc<Ledger>,
    receipts: VecDeque<Receipt>,
    insert_order: Arc<Prepared>,
    insert_line: Arc<Prepared>,
    update_order: Arc<Prepared>,
    delete_line: Arc<Prepared>,
    add_takings: Arc<Prepared>,
}

impl Till {
    pub async fn open(mut session: Session, ledger: Arc<Ledger>) -> Result<Self> {
        let mut prepare = async |sql| session.prepare(Statement::parse(sql)?.remove(0), &[]).await;
        Ok(Self {
            insert_order: prepare("INSERT INTO orders (id, store, total) VALUES ($1, $2, $3)").await?,
            insert_line: prepare("INSERT INTO order_lines VALUES ($1, $2, $3, $4, $5)").await?,
            update_order: prepare("UPDATE orders SET total = $2 WHERE id = $1").await?,
            delete_line: prepare("DELETE FROM order_lines WHERE order_id = $1 AND line = $2").await?,
            add_takings: prepare("INSERT INTO takings VALUES ($1, $2)").await?,
            receipts: VecDeque::new(),
            session,
            ledger,
        })
    }

    /// Stops between transactions, never inside one, so that the ledger stays exact.
    pub async fn run(mut self, closing: CancellationToken) -> Result<()> {
        let mut pace = tokio::time::interval(TIME_BETWEEN_TRANSACTIONS);
        pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while closing.run_until_cancelled(pace.tick()).await.is_some() {
            let returned = rand::random_bool(CORRECTED_SHARE)
                .then(|| self.receipts.swap_remove_back(random_range(0..=self.receipts.len())));
            let result = match returned.flatten() {
                Some(receipt) => self.take_back(receipt).await,
                None => self.sell().await,
            };
            match result {
                // A visitor with psql wrote the same row first.
                Err(error) if error.state() == SqlState::SERIALIZATION_FAILURE => self.session.fail(),
                result => result?,
            }
        }
        Ok(())
    }

    async fn sell(&mut self) -> Result<()> {
        let order_id = self.ledger.last_order_id.fetch_add(1, Relaxed) + 1;
        // The lower of two draws, so that the stores are not all equally busy.
        let store = random_range(1..=STORES).min(random_range(1..=STORES));
        let last_line = random_range(1..=5);
        let (mut last_line_cents, mut total_cents) = (0, 0);
        for line in 1..=last_line {
            let ((product, price), quantity) = (PRODUCTS[random_range(0..PRODUCTS.len())], random_range(1..=4));
            last_line_cents = price * quantity;
            total_cents += last_line_cents;
            let amount = Cents(last_line_cents);
            write(&mut self.session, &self.insert_line, &[&order_id, &line, &product, &quantity, &amount]).await?;
        }
        write(&mut self.session, &self.insert_order, &[&order_id, &store, &Cents(total_cents)]).await?;
        self.commit(store, last_line, total_cents).await?;
        self.ledger.orders.fetch_add(1, Relaxed);
        if last_line > 1 {
            self.receipts.truncate(REMEMBERED_ORDERS);
            self.receipts.push_front(Receipt { order_id, store, last_line, last_line_cents, total_cents });
        }
        Ok(())
    }

    /// A customer brings back the last item of an earlier order, which may have been packed since.
    async fn take_back(&mut self, receipt: Receipt) -> Result<()> {
        let Receipt { order_id, store, last_line, last_line_cents, total_cents } = receipt;
        write(&mut self.session, &self.delete_line, &[&order_id, &last_line]).await?;
        write(&mut self.session, &self.update_order, &[&order_id, &Cents(total_cents - last_line_cents)]).await?;
        self.commit(store, -1, -last_line_cents).await?;
        self.ledger.corrections.fetch_add(1, Relaxed);
        Ok(())
    }

    async fn commit(&mut self, store: i64, lines: i64, cents: i64) -> Result<()> {
        write(&mut self.session, &self.add_takings, &[&store, &Cents(cents)]).await?;
        self.session.sync().await?;
        self.ledger.lines.fetch_add(lines, Relaxed);
        self.ledger.cents.fetch_add(cents, Relaxed);
        Ok(())
    }
}

/// Adds a statement to the session's transaction, with its parameters as a client would spell them.
async fn write(session: &mut Session, statement: &Prepared, parameters: &[&(dyn Display + Sync)]) -> Result<()> {
    let values = (statement.parameters().iter().zip(parameters))
        .map(|(sql_type, parameter)| Ok(sql_type.parse_text(&parameter.to_string())?.into_owned()))
        .collect::<Result<Vec<_>>>()?;
    session.run(statement, &values, Then::More).await.map(drop)
}
