//! A server with its HTTP clients, and a SQL session that sees what they did.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::program::{PASSWORD, Served, serve};
use crate::rig::raw::HUNG;
use crate::rig::session::Session;

pub const CSV: &str = "Content-Type: text/csv";
pub const JSON: &str = "Content-Type: application/json";
/// `admin:open-sesame`
pub const BASIC: &str = "Authorization: Basic YWRtaW46b3Blbi1zZXNhbWU=";

pub struct Site {
    pub sql: Session,
    pub served: Served,
}

fn serve_with(data: &Path, flags: &[&str]) -> Command {
    let mut command = serve(data);
    command.args(flags);
    command
}

impl Site {
    pub fn start(flags: &[&str], schema: &str) -> Self {
        let served = Served::start_with(|data| serve_with(data, flags));
        let sql = Session::open(&served.url());
        sql.script(schema);
        Self { sql, served }
    }

    pub fn crash_and_start(&mut self, flags: &[&str]) {
        self.served.stop(Signal::KILL);
        self.served.start_again_with(|data| serve_with(data, flags));
        self.sql = Session::open(&self.served.url());
    }

    /// As `admin`, unless `arguments` name someone else.
    pub fn post(&self, path: &str, arguments: &[&str], body: impl AsRef<[u8]>) -> Reply {
        let admin = ["-u", &format!("admin:{PASSWORD}")];
        curl(&format!("{}{path}", self.served.http), &[&admin, arguments].concat(), Some(body.as_ref()))
    }

    pub fn get(&self, path: &str, arguments: &[&str]) -> Reply {
        curl(&format!("{}{path}", self.served.http), arguments, None)
    }

    pub fn query(&self, sql: &str, arguments: &[&str]) -> Reply {
        self.post("/v1/sql", &[&["-H", JSON], arguments].concat(), json!({ "sql": sql }).to_string())
    }

    pub fn csv(&self, table: &str, arguments: &[&str], body: impl AsRef<[u8]>) -> Reply {
        self.post(&format!("/v1/tables/{table}"), &[&["-H", CSV], arguments].concat(), body)
    }

    pub fn connect(&self) -> Socket {
        let stream = TcpStream::connect(self.served.http.split_once("//").unwrap().1).unwrap();
        stream.set_read_timeout(Some(HUNG)).unwrap();
        Socket(BufReader::new(stream))
    }

    /// Sends the head of a `POST` by `admin`.
    pub fn begin(&self, path: &str, headers: &[&str]) -> Socket {
        self.begin_as(BASIC, path, headers)
    }

    pub fn begin_as(&self, login: &str, path: &str, headers: &[&str]) -> Socket {
        let mut socket = self.connect();
        socket.send(&format!("POST {path} HTTP/1.1\r\nHost: test\r\n{login}\r\n{}\r\n\r\n", headers.join("\r\n")));
        socket
    }

    pub fn begin_query(&self, sql: &str) -> Socket {
        let body = json!({ "sql": sql }).to_string();
        let mut socket = self.begin("/v1/sql", &[JSON, &format!("Content-Length: {}", body.len())]);
        socket.send(&body);
        socket
    }

    pub fn until_running(&self, requests: usize) {
        self.sql.until("SELECT sessions - 1 FROM system.activity", &requests.to_string());
    }
}

pub fn curl(url: &str, arguments: &[&str], body: Option<&[u8]>) -> Reply {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("curl"));
    command.current_dir(folder.path()).args([
        "-q",
        "-sSg",
        "--noproxy",
        "*",
        "-D",
        "head",
        "-w",
        "%{stderr}%{http_code}",
    ]);
    if let Some(body) = body {
        std::fs::write(folder.path().join("body"), body).unwrap();
        command.args(["--data-binary", "@body"]);
    }
    let output = command.args(arguments).arg(url).output().unwrap();
    Reply {
        status: String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse().unwrap(),
        head: std::fs::read_to_string(folder.path().join("head")).unwrap_or_default().to_lowercase(),
        body: output.stdout,
        is_whole: output.status.success(),
    }
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
    pub is_whole: bool,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn succeeded(&self) -> String {
        assert_eq!((self.status, self.is_whole), (200, true), "{}", self.text());
        self.text()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.succeeded()).unwrap()
    }

    /// Gives the error.
    #[track_caller]
    pub fn failed(&self, status: u16, state: &str) -> Value {
        let error = serde_json::from_slice::<Value>(&self.body).unwrap_or_default()["error"].take();
        assert_eq!((self.status, error["sqlstate"].as_str()), (status, Some(state)), "{}", self.text());
        error
    }
}

pub struct Socket(pub BufReader<TcpStream>);

impl Socket {
    pub fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    /// The next answer, without its body unless that has a stated length.
    pub fn reply(&mut self) -> Reply {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(self.0.read_line(&mut head).unwrap() > 0, "closed after {head:?}");
        }
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.0.read_exact(&mut body).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body, is_whole: length.is_some() }
    }

    /// Waits for the server to close it.
    pub fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }
}
