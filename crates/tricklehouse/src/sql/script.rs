//! Runs statements that nobody is typing: from `-c`, a file or a pipe.
//!
//! - Each statement runs as soon as it has been read, in its own transaction unless the script says BEGIN.
//! - The first error ends the script.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor};
use std::path::Path;

use anyhow::{Context, Result};

use super::runner::Runner;
use super::splitter::{Splitter, Statement};

pub struct Script {
    /// `None` is standard input, which stays unlocked between lines because COPY reads it too.
    reader: Option<Box<dyn BufRead>>,
    /// What errors call it.
    name: Option<String>,
}

impl Script {
    pub fn text(sql: String) -> Self {
        Self { reader: Some(Box::new(Cursor::new(sql))), name: None }
    }

    pub fn file(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { reader: Some(Box::new(BufReader::new(file))), name: Some(path.display().to_string()) })
    }

    pub fn standard_input() -> Self {
        Self { reader: None, name: Some("stdin".into()) }
    }

    pub async fn run(mut self, runner: &mut Runner) -> Result<()> {
        let mut splitter = Splitter::default();
        let mut buffer = String::new();
        for lines_read in 1.. {
            let line = lines_read + runner.copied_lines;
            buffer.clear();
            let read = match &mut self.reader {
                Some(reader) => reader.read_line(&mut buffer),
                None => io::stdin().read_line(&mut buffer),
            };
            let ended = self.at(line, read.map_err(Into::into))? == 0;
            // Some editors begin a file with a byte order mark.
            let text = if lines_read == 1 { buffer.trim_start_matches('\u{feff}') } else { &buffer };
            if splitter.is_between_statements() && text.trim_start().starts_with('\\') {
                if self.at(line, runner.command(text).await)?.is_break() {
                    break;
                }
                continue;
            }
            let statements = if ended { Vec::from_iter(splitter.finish(line)) } else { splitter.push(text, line) };
            for Statement { sql, line } in statements {
                self.at(line, runner.statement(&sql).await)?;
            }
            if ended {
                break;
            }
        }
        Ok(())
    }

    fn at<T>(&self, line: usize, result: Result<T>) -> Result<T> {
        match &self.name {
            Some(name) => result.with_context(|| format!("{name}:{line}")),
            None => result,
        }
    }
}
