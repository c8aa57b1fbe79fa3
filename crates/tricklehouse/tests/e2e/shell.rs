//! The shell of `tricklehouse sql`, on a terminal that util-linux's `script` provides.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::rig::process::Running;
use crate::rig::raw::ENDLESS_ROWS;

const PROMPT: &str = "main=> ";
const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

fn open(home: &Path) -> Running {
    let mut command = Command::new("script");
    command.args([
        "--quiet",
        "--return",
        "--command",
        "exec \"$PROGRAM\" sql --data \"$HOME/data\" --format csv",
        "/dev/null",
    ]);
    command
        .env("PROGRAM", env!("CARGO_BIN_EXE_tricklehouse"))
        .env("HOME", home)
        .env("TERM", "xterm")
        .env("SHELL", "/bin/sh");
    let mut shell = Running::start(command.stdin(Stdio::piped()));
    shell.read_until(PROMPT);
    shell
}

/// Types a line, and gives what is printed between it and `prompt`.
fn enter(shell: &mut Running, line: &str, prompt: &str) -> String {
    shell.write(&format!("{line}\r"));
    shell.read_until("\n");
    shell.read_until(prompt)
}

#[test]
fn a_statement_spans_lines_survives_errors_and_is_remembered_privately() {
    let home = tempfile::tempdir().unwrap();
    let mut shell = open(home.path());
    enter(&mut shell, "BEGIN;", "main=*> ");
    assert!(enter(&mut shell, "SELECT * FROM absent;", "main=!> ").contains("42P01"));
    enter(&mut shell, "ROLLBACK;", PROMPT);
    enter(&mut shell, "SELECT 6", "main-> ");
    assert!(enter(&mut shell, "* 7 AS n;", PROMPT).contains("n\r\n42\r\n"));
    shell.write(CTRL_D);
    assert!(shell.finish().0.success());
    let history = home.path().join(".tricklehouse_history");
    assert_eq!(history.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut shell = open(home.path());
    shell.write(&format!("{UP}\r"));
    shell.read_until("n\r\n42\r\n");
    shell.read_until(PROMPT);
    shell.write("\\q\r");
    assert!(shell.finish().0.success());
}

#[test]
fn ctrl_c_cancels_a_query_or_drops_what_was_typed_and_the_shell_goes_on() {
    let home = tempfile::tempdir().unwrap();
    let mut shell = open(home.path());
    enter(&mut shell, &format!("{ENDLESS_ROWS};"), "\n1000\r\n");
    shell.write(CTRL_C);
    assert!(shell.read_until(PROMPT).contains("57014"));
    enter(&mut shell, "SELECT 'unfinished", "main-> ");
    shell.write(CTRL_C);
    shell.read_until(PROMPT);
    assert!(enter(&mut shell, "SELECT 1 + 1 AS n;", PROMPT).contains("n\r\n2\r\n"));
    shell.write(CTRL_D);
    assert!(shell.finish().0.success());
}

#[test]
fn a_long_load_shows_its_progress() {
    use std::io::Write;
    let home = tempfile::tempdir().unwrap();
    let pipe = home.path().join("slow.csv");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut shell = open(home.path());
    enter(&mut shell, "CREATE TABLE t (id int, name text);", PROMPT);
    shell.write(&format!("COPY t FROM '{}';\r", pipe.display()));
    // The load lasts for as long as the pipe is open.
    let mut rows = std::fs::File::create(&pipe).unwrap();
    rows.write_all("1,a name\n".repeat(10_000).as_bytes()).unwrap();
    shell.read_until("8192 rows read");
    drop(rows);
    shell.read_until(PROMPT);
    assert!(enter(&mut shell, "SELECT count(*) FROM t;", PROMPT).contains("10000"));
}
