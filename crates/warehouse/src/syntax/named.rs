//! The statements about what a session keeps by name: prepared statements and cursors.

use std::sync::Arc;

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError, SqlType};

use super::{Command, Statement, Words};

pub(crate) enum Named {
    Prepare(Vec<Option<SqlType>>, Statement),
    Execute(Vec<Expr>),
    /// A cursor that `is_held` outlives its transaction.
    Declare {
        query: Statement,
        is_held: bool,
    },
    /// With `MOVE` the rows are only counted.
    Fetch {
        rows: usize,
        is_move: bool,
    },
    Close,
    CloseAll,
}

impl Statement {
    /// The cursor's name and the number of rows, if it is a `MOVE`.
    pub fn as_move(&self) -> Option<(&str, usize)> {
        match &*self.0 {
            Command::Named(name, Named::Fetch { rows, is_move: true }) => Some((name, *rows)),
            _ => None,
        }
    }
}

impl Words {
    pub(super) fn named(&mut self) -> Result<Option<Command>> {
        self.refuse(&["prepare transaction"])?;
        let (name, action) = match () {
            () if self.eat("prepare") => (self.label()?, self.prepare()?),
            () if self.eat("execute") => (self.label()?, Named::Execute(self.optionally_bracketed(Self::expression)?)),
            () if self.eat("declare") => (self.label()?, self.declare()?),
            () if self.eat("fetch") => self.fetch(false)?,
            () if self.eat("move") => self.fetch(true)?,
            () if self.eat("close all") => (String::new(), Named::CloseAll),
            () if self.eat("close") => (self.label()?, Named::Close),
            () => return Ok(None),
        };
        Ok(Some(Command::Named(name, action)))
    }

    fn prepare(&mut self) -> Result<Named> {
        let types = self.optionally_bracketed(|words| words.sql_type().map(Some))?;
        self.expect("as")?;
        let command = match self.write()? {
            Some(write) => Command::Write(Box::new(write)),
            None => Command::Query(self.query()?),
        };
        Ok(Named::Prepare(types, Statement(Arc::new(command))))
    }

    /// Every cursor is insensitive: it reads the tables as they were when it was declared.
    fn declare(&mut self) -> Result<Named> {
        while ["asensitive", "insensitive", "no scroll"].iter().any(|usual| self.eat(usual)) {}
        self.refuse(&["binary", "scroll"])?;
        self.expect("cursor")?;
        let is_held = !self.eat("without hold") && self.eat("with hold");
        self.expect("for")?;
        Ok(Named::Declare { query: Statement(Arc::new(Command::Query(self.query()?))), is_held })
    }

    fn fetch(&mut self, is_move: bool) -> Result<(String, Named)> {
        self.refuse(&["prior", "first", "last", "absolute", "relative", "backward"])?;
        self.skip_one_of(&["next", "forward"]);
        let rows = match self.peek() {
            Token::Number(..) | Token::Minus => usize::try_from(self.integer()?).ok().filter(|rows| *rows > 0),
            _ => Some(if self.eat("all") { usize::MAX } else { 1 }),
        };
        let rows = rows.ok_or_else(|| SqlError::unsupported("moving a cursor by fewer rows than one"))?;
        self.skip_one_of(&["from", "in"]);
        Ok((self.label()?, Named::Fetch { rows, is_move }))
    }
}
