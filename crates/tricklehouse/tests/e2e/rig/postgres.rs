//! PostgreSQL's own programs, and a private server as the oracle. If they are missing, the test fails.

use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use super::process::{Run, Running};
use super::raw::Raw;

/// `psql`, `pgbench` or another, untouched by the settings of whoever runs the tests.
pub fn program(name: &str) -> Command {
    let configured = || {
        let output = Command::new("pg_config").arg("--bindir").output().ok()?;
        Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim()))
    };
    let packaged = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let folders: Vec<_> = match env::var_os("PG_BIN") {
        Some(folder) => vec![folder.into()],
        None => configured().into_iter().chain(packaged.map(|version| version.unwrap().path().join("bin"))).collect(),
    };
    let path = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let mut command = Command::new(path.unwrap_or_else(|| panic!("no {name}: install PostgreSQL or set PG_BIN")));
    command.env_clear().env("PGCLIENTENCODING", "UTF8");
    command
}

pub fn psql(url: &str) -> Command {
    let mut command = program("psql");
    command.args([url, "--no-psqlrc", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]);
    command
}

/// Listens only on a socket in its own folder.
pub struct Postgres {
    process: Running,
    folder: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        // PostgreSQL refuses to run as root.
        let id = |flag| Command::new("id").args([flag, "postgres"]).run().succeeded().trim().parse::<u32>().unwrap();
        let account = geteuid().is_root().then(|| (id("-u"), id("-g")));
        let command = |name| {
            let mut command = program(name);
            command.current_dir(folder.path()).args(["-D", "data"]);
            if let Some((user, group)) = account {
                command.uid(user).gid(group);
            }
            command
        };
        std::os::unix::fs::chown(folder.path(), account.map(|(user, _)| user), None).unwrap();
        command("initdb")
            .args(["-U", "admin", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"])
            .run()
            .succeeded();

        let mut server = command("postgres");
        server.args(["-F", "--listen_addresses=", "--timezone=UTC", "-k"]).arg(folder.path());
        let mut process = Running::start(server.stderr(Stdio::piped()));
        let mut log = BufReader::new(process.child.stderr.take().unwrap()).lines().map_while(Result::ok);
        assert!(log.any(|line| line.contains("ready to accept connections")), "PostgreSQL did not start");
        // Or the server would block on its log.
        std::thread::spawn(move || log.count());
        Self { process, folder }
    }

    /// Creates a database, and returns how to connect to it.
    pub fn database(&self, name: &str) -> String {
        let url = |name| format!("host={} user=admin dbname={name}", self.folder.path().display());
        psql(&url("postgres")).args(["-c", &format!("CREATE DATABASE \"{name}\"")]).run().succeeded();
        url(name)
    }

    /// A connection to a new database.
    pub fn raw(&self, database: &str) -> Raw {
        self.database(database);
        let mut raw = Raw::over(UnixStream::connect(self.folder.path().join(".s.PGSQL.5432")).unwrap());
        assert_eq!(raw.log_in(&[("user", "admin"), ("database", database)], ""), "ready I");
        raw
    }
}

impl Drop for Postgres {
    /// SIGKILL would orphan its children and leak its shared memory.
    fn drop(&mut self) {
        self.process.signal(Signal::QUIT);
        self.process.finish();
    }
}
