//! What no client can bring about on purpose. The rest of a session is tested through the server.

use tricklehouse_types::SqlState;

use crate::{Options, Warehouse, names};

#[tokio::test(flavor = "multi_thread")]
async fn lock_timeout_fails_a_commit_only_while_another_has_its_tables_turn() {
    let folder = tempfile::TempDir::new().unwrap();
    let warehouse = Warehouse::open(folder.path(), Options::default()).unwrap();
    let mut session = warehouse.session("admin");
    session.query("CREATE TABLE t (n int PRIMARY KEY); SET lock_timeout = 1", &[]).await.unwrap();

    let turn = session.shared.turns.take(names::user_tables(&session.shared.store.begin())).await;
    let refused = session.query("INSERT INTO t VALUES (1)", &[]).await.unwrap_err();
    assert_eq!(refused.state(), SqlState::LOCK_NOT_AVAILABLE);
    drop(turn);
    // It would be a duplicate, had the first been committed.
    session.query("INSERT INTO t VALUES (1)", &[]).await.unwrap();
}
