//! A cursor over a statement's tokens, with PostgreSQL's wording for what it does not expect.

use std::fmt;

use tricklehouse_query::sqlparser::ast::{Expr, Query, VisitMut};
use tricklehouse_query::sqlparser::parser::{Parser, ParserError};
use tricklehouse_query::sqlparser::tokenizer::{Token, Tokenizer};
use tricklehouse_query::{Grammar, MAX_DEPTH, Patience, check_size, identifier, make_shallow, spell_out};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::tree::offset;

/// Of all the statements that are sent together. Their tokens and trees take hundreds of times the text's size.
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_TOKENS: usize = 2_000_000;

/// PostgreSQL's words that cannot be a name unless they are quoted.
const RESERVED: &str = "all analyse analyze and any array as asc asymmetric both case cast check collate column \
    constraint create current_catalog current_date current_role current_time current_timestamp current_user default \
    deferrable desc distinct do else end except false fetch for foreign from grant group having in initially \
    intersect into lateral leading limit localtime localtimestamp not null offset on only or order placing primary \
    references returning select session_user some symmetric table then to trailing true union unique user using \
    variadic when where window with";

/// Clauses of PostgreSQL's queries that `sqlparser` takes for bad syntax.
const UNREADABLE: &[&str] = &[
    "GROUP BY DISTINCT",
    "ROWS FROM",
    "VARIADIC",
    "IS JSON",
    "IS NOT JSON",
    "AT LOCAL",
    "CYCLE",
    "SEARCH DEPTH FIRST",
    "SEARCH BREADTH FIRST",
    "USING <",
    "USING >",
    "EXCLUDE CURRENT ROW",
    "EXCLUDE GROUP",
    "EXCLUDE TIES",
    "EXCLUDE NO OTHERS",
];

/// A table's name as it was written, folded.
#[derive(Clone)]
pub(crate) struct Name {
    pub schema: Option<String>,
    pub name: String,
}

impl Name {
    pub fn of(mut parts: Vec<String>) -> Result<Self> {
        match (parts.pop(), parts.pop(), parts.as_slice()) {
            (Some(name), schema, []) => Ok(Self { schema, name }),
            (Some(name), schema, [database]) if database == "main" => Ok(Self { schema, name }),
            _ => Err(SqlError::unsupported("a reference to another database")),
        }
    }

    /// Reads the name in a string argument, such as `'public."Sales"'`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut words = Words::new(text)?;
        let name = words.name()?;
        if words.is_at(&Token::EOF) { Ok(name) } else { Err(words.unexpected()) }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}

pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved.eq_ignore_ascii_case(word))
}

/// The parser, and its text.
pub(crate) struct Words(Parser<'static>, String, Patience);

impl Words {
    pub fn new(sql: &str) -> Result<Self> {
        // Names that the warehouse makes up have one, so that none can be spelled.
        if sql.contains('\0') {
            return Err(SqlState::CHARACTER_NOT_IN_REPERTOIRE.error("a statement cannot hold a zero byte"));
        }
        let too_long = |what: String| {
            let hint = "Send large values as parameters, and many rows by COPY.";
            Err(SqlState::PROGRAM_LIMIT_EXCEEDED
                .error(format!("the SQL text is over the limit of {what}"))
                .with_hint(hint))
        };
        if sql.len() > MAX_TEXT_BYTES {
            return too_long(format!("{} MB", MAX_TEXT_BYTES >> 20));
        }
        let tokens = Tokenizer::new(&Grammar, sql).tokenize_with_location().map_err(|error| translate(error.into()))?;
        if tokens.len() > MAX_TOKENS
            && tokens.iter().filter(|it| !matches!(it.token, Token::Whitespace(_))).count() > MAX_TOKENS
        {
            return too_long(format!("{MAX_TOKENS} words and signs"));
        }
        check_size(&tokens)?;
        let patience = Patience::for_tokens(tokens.len());
        Ok(Self(
            Parser::new(&Grammar).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(spell_out(tokens)),
            sql.into(),
            patience,
        ))
    }

    /// Lets `sqlparser` read something.
    pub fn read<T>(&mut self, rule: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
        self.2.spend(|| rule(&mut self.0)).map_err(|error| self.unreadable_clause().unwrap_or_else(|| translate(error)))
    }

    /// The same, for a tree that may hold expressions.
    pub fn tree<T: VisitMut>(
        &mut self,
        rule: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>,
    ) -> Result<T> {
        let mut tree = self.read(rule)?;
        make_shallow(&mut tree)?;
        Ok(tree)
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.tree(Parser::parse_expr)
    }

    pub fn query(&mut self) -> Result<Box<Query>> {
        self.tree(Parser::parse_query)
    }

    pub fn starts_query(&self) -> bool {
        let brackets =
            (0..).take_while(|ahead| self.0.peek_nth_token_ref(*ahead).token == Token::LParen).take(64).count();
        ["select", "values", "with"].iter().any(|word| self.is_word(brackets, word)) || brackets == 64
    }

    /// Runs `attempt`, and goes back to the start if it finds nothing.
    pub fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Result<Option<T>>) -> Result<Option<T>> {
        // Forth and back, which skips any blanks: going back later can stop only on a token.
        self.0.advance_token();
        self.0.prev_token();
        let start = self.0.index();
        let found = attempt(self)?;
        while found.is_none() && self.0.index() > start {
            self.0.prev_token();
        }
        Ok(found)
    }

    /// Whether the words of `phrase` come next, in any letter case and unquoted.
    pub fn is_next(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(ahead, word)| self.is_word(ahead, word))
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = self.is_next(phrase);
        if found {
            phrase.split(' ').for_each(|_| self.0.advance_token());
        }
        found
    }

    /// Skips words that mean nothing here in PostgreSQL either, such as `WORK` after `BEGIN`.
    pub fn skip_one_of(&mut self, noise: &[&str]) {
        noise.iter().any(|word| self.eat(word));
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|word| if self.eat(word) { Ok(()) } else { Err(self.unexpected()) })
    }

    pub fn peek(&self) -> &Token {
        &self.0.peek_token_ref().token
    }

    pub fn is_at(&self, token: &Token) -> bool {
        self.peek() == token
    }

    pub fn eat_token(&mut self, token: &Token) -> bool {
        self.0.consume_token(token)
    }

    pub fn expect_token(&mut self, token: &Token) -> Result<()> {
        if self.eat_token(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn is_at_end(&self) -> bool {
        matches!(self.peek(), Token::EOF | Token::SemiColon)
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Any word, reserved or not.
    pub fn identifier(&mut self) -> Result<String> {
        match self.peek() {
            Token::Word(word) if !word.value.is_empty() => Ok(identifier(&self.read(Parser::parse_identifier)?)),
            _ => Err(self.unexpected()),
        }
    }

    pub fn is_at_label(&self) -> bool {
        matches!(self.peek(), Token::Word(word) if word.quote_style.is_some() || !is_reserved(&word.value))
    }

    /// The name of a table or a column.
    pub fn label(&mut self) -> Result<String> {
        if self.is_at_label() { self.identifier() } else { Err(self.unexpected()) }
    }

    pub fn name(&mut self) -> Result<Name> {
        Name::of(self.dotted()?)
    }

    pub fn dotted(&mut self) -> Result<Vec<String>> {
        let mut parts = vec![self.label()?];
        while self.eat_token(&Token::Period) {
            parts.push(self.identifier()?);
        }
        Ok(parts)
    }

    pub fn string(&mut self) -> Result<String> {
        let text = match self.peek() {
            Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => text.clone(),
            Token::DollarQuotedString(quoted) => quoted.value.clone(),
            _ => return Err(self.unexpected()),
        };
        self.0.advance_token();
        if text.contains('\0') {
            Err(SqlState::CHARACTER_NOT_IN_REPERTOIRE.error("text cannot hold a zero byte"))
        } else {
            Ok(text)
        }
    }

    /// What `rule` reads, and its text as it was written.
    pub fn with_text<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, String)> {
        let start = self.0.peek_token_ref().span.start;
        let read = rule(self)?;
        let is_written = |index: &usize| !matches!(self.0.token_at(*index).token, Token::Whitespace(_) | Token::EOF);
        let end = (0..self.0.index()).rfind(is_written).map_or(start, |last| self.0.token_at(last).span.end);
        Ok((read, self.1[offset(&self.1, start)..offset(&self.1, end)].to_owned()))
    }

    /// A word, a string or a number, as text, if one comes next.
    pub fn optional_word(&mut self) -> Result<Option<String>> {
        Ok(Some(match self.peek() {
            Token::Word(_) => self.identifier()?,
            Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) | Token::Number(text, _) => {
                let text = text.clone();
                self.0.advance_token();
                text
            }
            _ => return Ok(None),
        }))
    }

    pub fn word(&mut self) -> Result<String> {
        self.optional_word()?.ok_or_else(|| self.unexpected())
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Empty if no bracket opens here.
    pub fn optionally_bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.is_at(&Token::LParen) { self.bracketed(item) } else { Ok(Vec::new()) }
    }

    pub fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_token(&Token::LParen)?;
        let items = self.list(item)?;
        self.expect_token(&Token::RParen).map(|()| items)
    }

    /// Fails with 0A000 if the next word is one of `words`, which are separated by blanks.
    pub fn refuse_any_of(&self, words: &str) -> Result<()> {
        match words.split_whitespace().any(|word| self.is_next(word)) {
            true => Err(SqlError::unsupported(self.upcoming(1))),
            false => Ok(()),
        }
    }

    /// Fails with 0A000 if one of `phrases` comes next.
    pub fn refuse(&self, phrases: &[&str]) -> Result<()> {
        let found = phrases.iter().find(|phrase| self.is_next(phrase));
        found.map_or(Ok(()), |phrase| Err(SqlError::unsupported(phrase.to_uppercase())))
    }

    /// The next `count` tokens, in capitals, for a message.
    pub fn upcoming(&self, count: usize) -> String {
        let tokens =
            (0..count).map(|ahead| &self.0.peek_nth_token_ref(ahead).token).filter(|token| **token != Token::EOF);
        tokens.map(|token| token.to_string().to_uppercase()).collect::<Vec<_>>().join(" ")
    }

    pub fn unexpected(&self) -> SqlError {
        if let Some(refusal) = self.unreadable_clause() {
            return refusal;
        }
        let found = self.0.peek_token_ref();
        match &found.token {
            Token::EOF => SqlState::SYNTAX_ERROR.error("syntax error at end of input"),
            token => {
                let place = format!("line {}, column {}", found.span.start.line, found.span.start.column);
                SqlState::SYNTAX_ERROR.error(format!("syntax error at or near \"{token}\"")).with_context(place)
            }
        }
    }

    /// Names the valid clause, if any, at which reading has just stopped.
    fn unreadable_clause(&self) -> Option<SqlError> {
        const REACH: usize = 12;
        let near =
            (self.0.index().saturating_sub(REACH)..self.0.index() + REACH).map(|index| &self.0.token_at(index).token);
        let words = near.filter(|token| !matches!(token, Token::Whitespace(_))).map(|token| format!("{token} "));
        let text = format!(" {}", words.collect::<String>().to_uppercase());
        UNREADABLE.iter().find(|clause| text.contains(&format!(" {clause} "))).map(SqlError::unsupported)
    }

    fn is_word(&self, ahead: usize, wanted: &str) -> bool {
        let token = &self.0.peek_nth_token_ref(ahead).token;
        matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
    }
}

fn translate(error: ParserError) -> SqlError {
    match error {
        ParserError::RecursionLimitExceeded => {
            SqlState::STATEMENT_TOO_COMPLEX.error("the statement is nested too deeply")
        }
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
            SqlState::SYNTAX_ERROR.error(format!("syntax error: {message}"))
        }
    }
}
