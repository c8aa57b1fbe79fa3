//! `tricklehouse demo`.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use crate::rig::postgres::psql;
use crate::rig::process::{Run, Running};
use crate::rig::program::tricklehouse;

const ALL_MATCH: &str = "Every total matches what the simulation wrote.";

#[test]
fn the_printed_url_works_and_ctrl_c_leaves_nothing_behind() {
    let temporary = tempfile::tempdir().unwrap();
    let mut demo = Running::start(tricklehouse("demo").env("TMPDIR", temporary.path()));
    let url = format!("postgres://{}", demo.read_past("psql postgres://"));
    demo.read_past("High Street");
    demo.read_past("packed_rows");
    let balanced = "SELECT count(*) > 0, sum(total) = (SELECT sum(amount) FROM order_lines) FROM orders";
    assert_eq!(psql(&url).args(["-c", balanced]).run().succeeded(), "t|t\n");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 1);

    demo.signal(Signal::INT);
    let (status, printed) = demo.finish();
    assert!(status.success() && printed.contains(ALL_MATCH), "{status}: {printed}");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn seconds_ends_it_with_a_checked_summary() {
    let printed = tricklehouse("demo").args(["--seconds", "2"]).run().succeeded();
    assert!(printed.trim_end().ends_with(ALL_MATCH), "{printed}");
}

#[test]
fn the_summary_notices_an_order_that_the_simulation_did_not_write() {
    let mut demo = Running::start(tricklehouse("demo").stderr(Stdio::null()));
    let url = format!("postgres://{}", demo.read_past("psql postgres://"));
    psql(&url).args(["-c", "INSERT INTO orders (id, store, total) VALUES (-1, 1, 5)"]).run().succeeded();
    demo.signal(Signal::TERM);
    let (status, printed) = demo.finish();
    assert!(status.code() == Some(1) && !printed.contains(ALL_MATCH), "{status}: {printed}");
}
