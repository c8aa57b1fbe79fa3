//! Runs one statement or backslash command and prints what comes back, for scripts and the shell alike.
//!
//! - In CSV and JSON, and for COPY TO STDOUT, standard output holds the data alone.

use std::io::{self, BufRead, BufWriter, Stdout, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use tricklehouse_types::SqlState;

use super::format::{Format, Printer};
use crate::client::{Client, ProgressLine, Reply};

const PROGRESS_PERIOD: Duration = Duration::from_millis(500);
const LIST_TABLES: &str = "SELECT \"schema\", name, \"rows\", primary_key FROM system.tables ORDER BY 1, 2";
const HELP: &str = "\
End a statement with a semicolon. Ctrl-C cancels it.
  \\dt               list the tables
  \\timing [on|off]  show how long each statement takes
  \\q                quit
";

/// Where the data of COPY FROM STDIN ends.
#[derive(Clone, Copy, PartialEq)]
pub enum CopyEnd {
    EndOfInput,
    /// At a line `\.`, because statements come from standard input too.
    Marker,
}

pub struct Runner {
    pub client: Client,
    format: Format,
    copy_end: CopyEnd,
    out: BufWriter<Stdout>,
    timing: bool,
    /// How many lines of standard input COPY has taken from the script.
    pub copied_lines: usize,
}

impl Runner {
    pub fn new(client: Client, format: Format, copy_end: CopyEnd) -> Self {
        let out = BufWriter::with_capacity(64 << 10, io::stdout());
        Self { client, format, copy_end, out, timing: false, copied_lines: 0 }
    }

    pub async fn statement(&mut self, sql: &str) -> Result<()> {
        let start = Instant::now();
        let result = self.print_replies(sql).await;
        self.out.flush()?;
        if self.timing {
            crate::print_aside(format_args!("Time: {:.3} ms", start.elapsed().as_secs_f64() * 1000.0));
        }
        result
    }

    /// Runs a line that begins with a backslash.
    pub async fn command(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let line = line.trim().trim_end_matches(';');
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["\\q" | "\\quit"] => return Ok(ControlFlow::Break(())),
            ["\\dt" | "\\d"] => self.statement(LIST_TABLES).await?,
            ["\\timing"] => self.set_timing(!self.timing),
            ["\\timing", state @ ("on" | "off")] => self.set_timing(state == "on"),
            ["\\?"] => io::stdout().write_all(HELP.as_bytes())?,
            _ => {
                let error = SqlState::SYNTAX_ERROR.error(format!("unknown command {line}"));
                return Err(error.with_hint("\\? lists the commands.").into());
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn set_timing(&mut self, timing: bool) {
        self.timing = timing;
        crate::print_aside(if timing { "Timing is on." } else { "Timing is off." });
    }

    async fn print_replies(&mut self, sql: &str) -> Result<()> {
        self.client.send(sql).await?;
        let mut printer = None;
        let mut wants_tag = self.format == Format::Table;
        while let Some(reply) = self.client.next().await? {
            match (reply, &mut printer) {
                (Reply::Columns(columns), _) => printer = Some(Printer::new(self.format, columns)),
                (Reply::Row(row), Some(printer)) => printer.row(&row, &mut self.out)?,
                (Reply::Row(_), None) => anyhow::bail!("the server sent a row before its columns"),
                (Reply::CopyIn, _) => {
                    let failure = self.send_input().await.err().map(|error| error.to_string());
                    self.client.end_copy(failure.as_deref()).await?;
                }
                (Reply::CopyOut, _) => wants_tag = false,
                (Reply::CopyData(data), _) => self.out.write_all(&data)?,
                (Reply::Complete(tag), _) => match printer.take() {
                    Some(printer) => printer.finish(&mut self.out)?,
                    None if wants_tag => writeln!(self.out, "{tag}")?,
                    None => {}
                },
            }
        }
        Ok(())
    }

    async fn send_input(&mut self) -> Result<()> {
        let mut input = io::stdin().lock();
        if self.copy_end == CopyEnd::EndOfInput {
            let is_watched = ProgressLine::is_wanted() && !io::IsTerminal::is_terminal(&input);
            let (mut progress, mut shown_at, mut sent) = (ProgressLine::default(), Instant::now(), 0);
            while !self.client.copy_has_failed() {
                let data = input.fill_buf()?;
                let length = data.len();
                if length == 0 {
                    break;
                }
                self.client.copy_data(data).await?;
                input.consume(length);
                sent += length;
                if is_watched && shown_at.elapsed() >= PROGRESS_PERIOD {
                    progress.show(&format!("{:.1} MB sent", sent as f64 / 1e6));
                    shown_at = Instant::now();
                }
            }
            return Ok(());
        }
        if io::IsTerminal::is_terminal(&input) {
            crate::print_aside("Type the rows, then \\. on a line of its own.");
        }
        // Read to the marker even after a failure, or the rest of the data would be run as SQL.
        let mut line = Vec::new();
        while input.read_until(b'\n', &mut line)? > 0 {
            self.copied_lines += 1;
            if matches!(&line[..], b"\\." | b"\\.\n" | b"\\.\r\n") {
                break;
            }
            self.client.copy_data(&line).await?;
            line.clear();
        }
        Ok(())
    }
}
