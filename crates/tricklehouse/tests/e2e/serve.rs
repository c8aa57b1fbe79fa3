//! Starting and stopping the server.

use rustix::process::Signal;

use crate::rig::driver::run;
use crate::rig::process::Run;
use crate::rig::program::{PASSWORD, Served, on_folder, serve, tricklehouse};
use crate::rig::raw::ENDLESS_ROWS;

#[test]
fn a_stop_signal_tells_every_client_keeps_commits_and_exits_with_zero() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut served = Served::start();
        let (mut idle, mut writing, mut copying, mut reading) =
            (served.raw(), served.raw(), served.raw(), served.raw());
        idle.query("CREATE TABLE t (id int); INSERT INTO t VALUES (1)");
        writing.query("BEGIN; INSERT INTO t VALUES (2)");
        assert_eq!(copying.query("COPY t FROM STDIN"), "copy in 1");
        reading.start_query("SELECT n FROM generate_series(1, 1000000000000) s(n) WHERE n < 30000").reply();

        served.process.signal(signal);
        for raw in [&mut reading, &mut idle, &mut writing, &mut copying] {
            assert_eq!(raw.replies_after_rows(), "FATAL 57P01; closed");
        }
        assert_eq!(served.process.finish().0.code(), Some(0));
        served.start_again();
        assert_eq!(served.raw().query("SELECT * FROM t"), "columns id:23; row 1; SELECT 1; ready I");
    }
}

#[test]
fn a_client_that_stops_reading_cannot_hold_back_a_shutdown() {
    let mut served = Served::start();
    let mut stalled = served.raw();
    stalled.start_query(ENDLESS_ROWS).reply();
    assert_eq!(served.stop(Signal::TERM).code(), Some(0));
}

#[tokio::test]
async fn a_second_server_cannot_take_the_folder_and_leaves_the_first_alone() {
    let served = Served::start();
    serve(served.data()).run().failed_with("55006");
    assert_eq!(run(&served.connect().await, "SELECT 1").await, "1");
    on_folder("sql", served.data()).args(["-c", "SELECT 1"]).run().succeeded();
}

#[test]
fn a_port_that_is_taken_is_named() {
    let (served, folder) = (Served::start(), tempfile::tempdir().unwrap());
    let address = served.address.to_string();
    on_folder("serve", folder.path()).args(["--sql-addr", &address]).run().failed_with(&address);
}

#[tokio::test]
async fn every_flag_can_come_from_the_environment() {
    let served = Served::start_with(|data| {
        let mut command = tricklehouse("serve");
        command.env("TRICKLEHOUSE_DATA", data).envs([
            ("TRICKLEHOUSE_SQL_ADDR", "localhost:0"),
            ("TRICKLEHOUSE_MEMORY", "256MB"),
            ("TRICKLEHOUSE_TIME_TRAVEL", "1 hour"),
            ("TRICKLEHOUSE_MAX_CONNECTIONS", "1"),
            ("TRICKLEHOUSE_ALLOW_UNENCRYPTED", "0"),
            ("TRICKLEHOUSE_PASSWORD", PASSWORD),
        ]);
        command
    });
    let _only = served.connect().await;
    on_folder("sql", served.data()).args(["-c", "SELECT 1"]).run().failed_with("53300");
}

#[test]
fn bad_flags_are_refused_before_a_folder_is_made() {
    let parent = tempfile::tempdir().unwrap();
    let data = parent.path().join("data");
    serve(&data).args(["--memory", "plenty"]).run().failed_with("--memory");
    serve(&data).env("TRICKLEHOUSE_TIME_TRAVEL", "ages").run().failed_with("--time-travel");
    on_folder("serve", &data).args(["--sql-addr", "5544"]).run().failed_with("--sql-addr");
    on_folder("serve", &data).args(["--sql-addr", "0.0.0.0:0"]).run().failed_with("--allow-unencrypted");
    assert!(!data.exists());
}

#[test]
fn an_empty_password_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    serve(folder.path()).env("TRICKLEHOUSE_PASSWORD", "").run().failed_with("TRICKLEHOUSE_PASSWORD is empty");
}
