//! The `tricklehouse` binary, and a server of it on a folder of its own.

use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, ExitStatus};

use rustix::process::Signal;
use tempfile::TempDir;
use tokio_postgres::Client;

use super::driver;
use super::process::Running;
use super::raw::Raw;

pub const PASSWORD: &str = "open-sesame";

/// The program, untouched by the settings of whoever runs the tests.
pub fn tricklehouse(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tricklehouse"));
    command.env_clear().env("TRICKLEHOUSE_LOG", "error").env("TRICKLEHOUSE_HTTP_ADDR", "127.0.0.1:0").arg(subcommand);
    command
}

pub fn on_folder(subcommand: &str, data: &Path) -> Command {
    let mut command = tricklehouse(subcommand);
    command.arg("--data").arg(data);
    command
}

pub fn serve(data: &Path) -> Command {
    let mut command = on_folder("serve", data);
    command.args(["--sql-addr", "127.0.0.1:0"]).env("TRICKLEHOUSE_PASSWORD", PASSWORD);
    command
}

pub struct Served {
    // Declared first, so that it has ended before its folder is removed.
    pub process: Running,
    pub address: SocketAddr,
    /// Such as `http://127.0.0.1:8544`.
    pub http: String,
    folder: TempDir,
}

impl Served {
    pub fn start() -> Self {
        Self::start_with(serve)
    }

    pub fn start_with(command: impl FnOnce(&Path) -> Command) -> Self {
        let folder = TempDir::new().unwrap();
        let (process, address, http) = launch(command(folder.path()));
        Self { process, address, http, folder }
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.process.signal(signal);
        self.process.finish().0
    }

    /// Starts a new server on the folder of one that has stopped.
    pub fn start_again(&mut self) {
        self.start_again_with(serve);
    }

    pub fn start_again_with(&mut self, command: impl FnOnce(&Path) -> Command) {
        (self.process, self.address, self.http) = launch(command(self.data()));
    }

    pub fn data(&self) -> &Path {
        self.folder.path()
    }

    pub fn url(&self) -> String {
        format!("postgres://admin:{PASSWORD}@{}/main", self.address)
    }

    pub async fn connect(&self) -> Client {
        driver::connect(&self.url()).await.unwrap()
    }

    pub fn raw(&self) -> Raw {
        Raw::logged_in(self.address)
    }
}

fn launch(mut command: Command) -> (Running, SocketAddr, String) {
    let mut process = Running::start(&mut command);
    let address = process.read_past("listening on postgres://admin@").trim_end_matches("/main").parse().unwrap();
    let http = process.read_past("listening on ");
    (process, address, http)
}
