//! Runs the programs of `tests/clients`, each of which checks a driver or a tool of another language.
//!
//! Each runs on PostgreSQL too, which proves what it expects. `scripts/test` installs what they need.

use std::env;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::rig::postgres::{Postgres, psql};
use crate::rig::process::Run;
use crate::rig::program::{PASSWORD, Served};

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients")
}

#[track_caller]
fn installed(name: &str) -> PathBuf {
    let home = || Path::new(&env::var_os("HOME").unwrap()).join(".cache");
    let cache = env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map_or_else(home, PathBuf::from);
    let path = cache.join("tricklehouse/clients").join(name);
    assert!(path.exists(), "no {}: scripts/test installs it", path.display());
    path
}

/// A program that is untouched by the settings of whoever runs the tests.
fn clean(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("LC_ALL", "C.UTF-8");
    command
}

fn python(module: &str) -> Command {
    let mut command = clean(installed("venv/bin/python"));
    command.current_dir(sources().join("python")).args(["-B", "-m", "unittest", module]);
    command
}

fn run_at(address: SocketAddr, command: &mut Command) {
    let url = format!("postgres://admin:{PASSWORD}@{address}/main");
    psql(&url).arg("--file").arg(sources().join("shop.sql")).run().succeeded();
    command.env("PGHOST", address.ip().to_string()).env("PGPORT", address.port().to_string());
    let finished = command.envs([("PGUSER", "admin"), ("PGPASSWORD", PASSWORD), ("PGDATABASE", "main")]).run();
    assert!(finished.status.success(), "{}\n{}", finished.stdout, finished.stderr);
}

fn passes_on_both(command: &mut Command) {
    let postgres = Postgres::listening("");
    let set_password = format!("ALTER USER admin PASSWORD '{PASSWORD}'");
    psql(&postgres.database("main")).args(["-c", &set_password]).run().succeeded();
    run_at(postgres.address(), command);
    drop(postgres);
    println!("It passes on PostgreSQL.");

    let served = Served::start();
    run_at(served.address, command);
}

#[test]
fn psycopg() {
    passes_on_both(&mut python("psycopg_tests"));
}

#[test]
fn node_postgres() {
    passes_on_both(clean("node").env("NODE_PATH", installed("node_modules")).arg(sources().join("node/pg.test.js")));
}

#[test]
fn asyncpg() {
    passes_on_both(&mut python("asyncpg_tests"));
}

#[test]
fn sqlalchemy_and_pandas() {
    passes_on_both(&mut python("sqlalchemy_tests"));
}

#[test]
fn dbt_postgres() {
    passes_on_both(&mut python("dbt_tests"));
}

#[test]
fn pgjdbc() {
    let mut java = clean("java");
    java.args(["-XX:TieredStopAtLevel=1", "--class-path"]).arg(installed("postgresql.jar"));
    passes_on_both(java.arg(sources().join("java/Jdbc.java")));
}
