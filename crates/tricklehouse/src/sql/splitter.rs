//! Cuts lines of text into statements at their semicolons, without parsing them.
//!
//! - A semicolon inside quotes, dollar quotes, comments or parentheses ends nothing.
//! - Each byte is looked at once, however many lines its statement has.

pub struct Statement {
    pub sql: String,
    /// Where it begins, from 1.
    pub line: usize,
}

#[derive(Default)]
pub struct Splitter {
    /// The statement so far. Blanks and comments before its first word are left out.
    pending: Option<Statement>,
    inside: Inside,
    parentheses: usize,
}

#[derive(Default)]
enum Inside {
    #[default]
    Code,
    /// A doubled quote needs a rule only beside backslashes: elsewhere it closes the text and opens it again.
    Quotes {
        quote: u8,
        backslashes: bool,
    },
    Comment {
        depth: usize,
    },
    Dollars {
        delimiter: Vec<u8>,
    },
}

impl Splitter {
    /// Whether a new statement would begin here.
    pub fn is_between_statements(&self) -> bool {
        self.pending.is_none() && matches!(self.inside, Inside::Code)
    }

    /// Takes a line with its line break, and gives the statements that end in it.
    pub fn push(&mut self, text: &str, line: usize) -> Vec<Statement> {
        let mut statements = Vec::new();
        let (mut start, mut at) = (0, 0);
        while at < text.len() {
            let rest = &text.as_bytes()[at..];
            if matches!(self.inside, Inside::Code) {
                if rest[0] == b';' && self.parentheses == 0 {
                    self.append(&text[start..at]);
                    statements.extend(self.pending.take());
                } else if self.pending.is_none() && !is_filler(rest) {
                    self.pending = Some(Statement { sql: String::new(), line });
                    start = at;
                }
            }
            at += self.step(rest);
        }
        self.append(&text[start..]);
        statements
    }

    /// The last statement, which needs no semicolon. An unclosed comment is handed on, for the server to refuse.
    pub fn finish(&mut self, line: usize) -> Option<Statement> {
        let Self { pending, inside, .. } = std::mem::take(self);
        pending.or_else(|| matches!(inside, Inside::Comment { .. }).then(|| Statement { sql: "/*".into(), line }))
    }

    fn append(&mut self, text: &str) {
        if let Some(statement) = &mut self.pending {
            statement.sql.push_str(text);
        }
    }

    /// Moves over one token, and returns its length.
    fn step(&mut self, rest: &[u8]) -> usize {
        let (inside, length) = match (&self.inside, rest) {
            (Inside::Code, [b'-', b'-', ..]) => return rest.len(),
            (Inside::Code, [b'/', b'*', ..]) => (Inside::Comment { depth: 1 }, 2),
            (Inside::Code, [b'e' | b'E', b'\'', ..]) => (Inside::Quotes { quote: b'\'', backslashes: true }, 2),
            (Inside::Code, [quote @ (b'\'' | b'"'), ..]) => (Inside::Quotes { quote: *quote, backslashes: false }, 1),
            (Inside::Code, [b'$', tag @ ..]) => {
                let length = tag.iter().take_while(|&&byte| is_word(byte)).count();
                if tag.get(length) != Some(&b'$') || tag[0].is_ascii_digit() {
                    return 1;
                }
                (Inside::Dollars { delimiter: rest[..length + 2].to_vec() }, length + 2)
            }
            (Inside::Code, [first, ..]) if is_word(*first) => {
                return rest.iter().take_while(|&&byte| is_word(byte) || byte == b'$').count();
            }
            (Inside::Code, [b'(', ..]) => {
                self.parentheses += 1;
                return 1;
            }
            (Inside::Code, [b')', ..]) => {
                self.parentheses = self.parentheses.saturating_sub(1);
                return 1;
            }
            (Inside::Quotes { backslashes: true, .. }, [b'\\', _, ..] | [b'\'', b'\'', ..]) => return 2,
            (Inside::Quotes { quote, .. }, [first, ..]) if first == quote => (Inside::Code, 1),
            (Inside::Comment { depth }, [b'/', b'*', ..]) => (Inside::Comment { depth: depth + 1 }, 2),
            (Inside::Comment { depth: 1 }, [b'*', b'/', ..]) => (Inside::Code, 2),
            (Inside::Comment { depth }, [b'*', b'/', ..]) => (Inside::Comment { depth: depth - 1 }, 2),
            (Inside::Dollars { delimiter }, _) if rest.starts_with(delimiter) => (Inside::Code, delimiter.len()),
            _ => return 1,
        };
        self.inside = inside;
        length
    }
}

fn is_filler(rest: &[u8]) -> bool {
    rest[0].is_ascii_whitespace() || rest.starts_with(b"--") || rest.starts_with(b"/*")
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
