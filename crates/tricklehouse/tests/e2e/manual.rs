//! Runs the SQL examples of the manual, each page in order on a warehouse of its own.
//!
//! - A statement ends with a semicolon at the end of a line, or before a comment there.
//! - A comment `-- gives: …` has the result, with cells joined by blanks and rows by commas. `-- fails: …` has a state.
//! - A block that begins with `-- on the source` runs on PostgreSQL's side of a mirror.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::rig::pair::{Pair, url_of};
use crate::rig::postgres::Postgres;
use crate::rig::program::{Served, serve};
use crate::rig::session::Session;

/// Those that need more than an empty warehouse.
const WITH_A_SOURCE: [&str; 2] = ["sources.md", "postgres.md"];
const WITH_FILES: &str = "files.md";

fn blocks(page: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page)).unwrap();
    text.split("```sql\n").skip(1).map(|rest| rest.split_once("```").unwrap().0.into()).collect()
}

fn run(block: &str, session: &Session) {
    let mut statement = String::new();
    for line in block.lines() {
        let (code, comment) = line.split_once("-- ").unwrap_or((line, ""));
        statement += code;
        statement.push('\n');
        if !code.trim_end().ends_with(';') {
            continue;
        }
        match comment.split_once(": ") {
            Some(("gives", rows)) => session.expect(&statement, rows),
            Some(("fails", state)) => drop(session.fails(&statement, state)),
            _ => drop(session.run(&statement)),
        }
        statement.clear();
    }
    assert_eq!(statement.trim(), "", "a statement has no end");
}

#[test]
fn every_example_runs() {
    let pages = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let pages = pages.map(|entry| entry.unwrap().file_name().into_string().unwrap()).chain(["../README.md".into()]);
    for page in pages.filter(|page| page != WITH_FILES && !WITH_A_SOURCE.contains(&page.as_str())) {
        let blocks = blocks(&page);
        if !blocks.is_empty() {
            let served = Served::start();
            let session = Session::open(&served.url());
            blocks.iter().for_each(|block| run(block, &session));
        }
    }
}

#[test]
fn the_examples_with_files_run() {
    let (served, folder) = (Served::start(), TempDir::new().unwrap());
    let session = Session::open(&served.url());
    let in_folder = |sql: &str| sql.replace("'/data/", &format!("'{}/", folder.path().display()));
    fs::create_dir(folder.path().join("2026")).unwrap();
    fs::write(folder.path().join("extract.csv"), "day\n3/4/2026\n").unwrap();
    session.script(&in_folder(
        "CREATE TABLE sales (id int PRIMARY KEY, amount numeric(12,2));
         COPY (SELECT 1 AS id, -2.5 AS amount) TO '/data/sales.xlsx' (SHEET 'March');
         COPY (SELECT 1 AS id, -3.5 AS amount) TO '/data/2026/01.csv.gz'",
    ));
    blocks(WITH_FILES).iter().for_each(|block| run(&in_folder(block), &session));
    session.expect("SELECT * FROM extract", "2026-04-03");
    assert!(fs::read_to_string(folder.path().join("refunds.jsonl")).unwrap().contains("-3.50"));
}

#[test]
fn the_examples_with_a_source_run() {
    for page in WITH_A_SOURCE {
        let postgres = Postgres::listening("");
        let url = url_of(postgres.address());
        let with_secret = move |data: &Path| {
            let mut command = serve(data);
            command.env("TRICKLEHOUSE_SECRET_SHOP_URL", &url);
            command
        };
        let schema = "CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE staff (id int PRIMARY KEY, password text);
            CREATE PUBLICATION to_warehouse FOR TABLE orders";
        let pair = Pair::prepare_with(postgres, with_secret, schema);
        pair.admin.script("CREATE DATABASE shop; CREATE ROLE app_owner");
        for block in blocks(page) {
            run(&block, if block.starts_with("-- on the source") { &pair.admin } else { &pair.mirror });
        }
        pair.wait();
    }
}
