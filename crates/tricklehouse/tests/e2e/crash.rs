//! Stopping the server under load. Loss of power, which `kill -9` does not imitate, is tested in `store`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures::future::join_all;
use rustix::process::Signal;

use crate::rig::driver::run;
use crate::rig::process::Run;
use crate::rig::program::{Served, on_folder};

const SCHEMA: &str = "
    CREATE TABLE orders (id int PRIMARY KEY, paid boolean) WITH (pack_rows = 60);
    CREATE TABLE lines (order_id int, line int, PRIMARY KEY (order_id, line)) WITH (pack_rows = 100);
    CREATE TABLE counter (id int PRIMARY KEY, orders bigint) WITH (additive = orders)";

#[derive(Default)]
struct Orders {
    last_id: Cell<i32>,
    acknowledged: RefCell<BTreeSet<i32>>,
}

impl Orders {
    /// Writes from eight clients until the server is gone, and sends it `signal` after `commits` of them.
    async fn write_until(&self, served: &mut Served, commits: usize, signal: Signal) {
        let goal = self.acknowledged.borrow().len() + commits;
        let clients = join_all((0..8).map(|_| served.connect())).await;
        join_all(clients.iter().map(async |client| {
            loop {
                let id = self.last_id.replace(self.last_id.get() + 1);
                let transaction = format!(
                    "BEGIN; INSERT INTO orders VALUES ({id}, false); INSERT INTO lines VALUES ({id}, 1), ({id}, 2);
                     UPDATE orders SET paid = true WHERE id = {id}; INSERT INTO counter VALUES (1, 1); COMMIT"
                );
                if let Err(error) = client.batch_execute(&transaction).await {
                    assert!(error.code().is_none_or(|state| state.code() == "57P01"), "{error:?}");
                    return;
                }
                let mut acknowledged = self.acknowledged.borrow_mut();
                acknowledged.insert(id);
                if acknowledged.len() == goal {
                    served.process.signal(signal);
                }
            }
        }))
        .await;
        assert!(self.acknowledged.borrow().len() >= goal, "the server stopped by itself");
        served.process.finish();
    }
}

/// The orders in the warehouse, each of which must be whole.
async fn whole_orders(served: &Served) -> BTreeSet<i32> {
    let client = served.connect().await;
    let ids =
        async |sql| -> BTreeSet<i32> { client.query(sql, &[]).await.unwrap().iter().map(|row| row.get(0)).collect() };
    let orders = ids("SELECT id FROM orders WHERE paid").await;
    assert_eq!(orders, ids("SELECT order_id FROM lines GROUP BY 1 HAVING count(*) = 2").await);
    let counts = "SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM lines), orders FROM counter";
    assert_eq!(run(&client, counts).await, format!("{0} {1} {0}", orders.len(), 2 * orders.len()));
    orders
}

#[tokio::test]
async fn kill_9_under_load_loses_nothing_acknowledged_and_shows_no_half_transaction() {
    let (mut served, orders) = (Served::start(), Orders::default());
    run(&served.connect().await, SCHEMA).await;
    for commits in [5, 70, 130, 200] {
        orders.write_until(&mut served, commits, Signal::KILL).await;
        served.start_again();
        let found = whole_orders(&served).await;
        assert!(orders.acknowledged.borrow().is_subset(&found));
    }
    served.stop(Signal::KILL);
    on_folder("verify", served.data()).run().succeeded();
}

#[tokio::test]
async fn sigterm_under_load_answers_every_commit_that_it_keeps() {
    let (mut served, orders) = (Served::start(), Orders::default());
    run(&served.connect().await, SCHEMA).await;
    orders.write_until(&mut served, 100, Signal::TERM).await;
    served.start_again();
    let found = whole_orders(&served).await;
    assert_eq!(found, *orders.acknowledged.borrow());
}
