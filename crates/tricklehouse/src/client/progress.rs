//! One line of a terminal's standard error that says how far a load is, and is gone before anything else is printed.

use std::io::{self, IsTerminal, Write};

/// Back to the line's start, and clear it.
const CLEAR: &str = "\r\x1b[K";

#[derive(Default)]
pub struct ProgressLine {
    is_shown: bool,
}

impl ProgressLine {
    pub fn is_wanted() -> bool {
        io::stderr().is_terminal()
    }

    pub fn show(&mut self, text: &str) {
        self.is_shown = Self::is_wanted();
        let _ = if self.is_shown { write!(io::stderr(), "{CLEAR}{text}") } else { writeln!(io::stderr(), "{text}") };
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            let _ = write!(io::stderr(), "{CLEAR}");
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.clear();
    }
}
