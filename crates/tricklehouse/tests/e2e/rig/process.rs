//! Child processes that cannot outlive their test.

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// A process that is still running, with its standard output piped.
pub struct Running {
    pub child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Reads through `marker`, and gives what came before it.
    pub fn read_until(&mut self, marker: &str) -> String {
        let mut read = Vec::new();
        let mut bytes = (&mut self.stdout).bytes();
        while !read.ends_with(marker.as_bytes()) {
            let Some(byte) = bytes.next() else { panic!("no {marker:?} in {}", read.escape_ascii()) };
            read.push(byte.unwrap());
        }
        String::from_utf8_lossy(&read[..read.len() - marker.len()]).into()
    }

    /// Reads through the line that holds `marker`, and gives the rest of that line.
    pub fn read_past(&mut self, marker: &str) -> String {
        self.read_until(marker);
        self.read_until("\n")
    }

    pub fn write(&mut self, input: &str) {
        self.child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end, and gives the output that had not been read.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        let mut rest = String::new();
        self.stdout.read_to_string(&mut rest).unwrap();
        (self.child.wait().unwrap(), rest)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A process that has run to its end.
#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Standard output, of a process that must have succeeded.
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert!(self.status.success(), "{self:#?}");
        self.stdout
    }

    /// Standard output, of a process that must have exited with an error and said `complaint`.
    #[track_caller]
    pub fn failed_with(self, complaint: &str) -> String {
        assert!(matches!(self.status.code(), Some(1..=3)), "{self:#?}");
        assert!(self.stderr.contains(complaint), "no {complaint:?} in {self:#?}");
        self.stdout
    }
}

pub trait Run {
    fn feed(&mut self, input: &str) -> Finished;

    fn run(&mut self) -> Finished {
        self.feed("")
    }
}

impl Run for Command {
    fn feed(&mut self, input: &str) -> Finished {
        let mut child = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A process that fails may rightly stop reading.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
