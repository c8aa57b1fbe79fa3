//! SQL text becomes a [`Command`].
//!
//! `sqlparser` reads queries, expressions and types. The rest of each statement is read here, because `sqlparser`
//! takes the clauses of every dialect, and a clause that is parsed must be honoured. What no rule here reads is an
//! error, so nothing can be ignored.

pub(crate) mod build;
pub(crate) mod columns;
mod configure;
mod control;
mod define;
mod element;
mod grant;
mod merge;
mod named;
mod objects;
mod roles;
mod source;
pub(crate) mod tree;
mod words;
mod write;

use std::sync::Arc;

use tricklehouse_connect::source::hide_passwords;
use tricklehouse_query::sqlparser::ast::{Expr, Query};
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError};

pub(crate) use configure::Selected;
pub(crate) use control::{Control, SettingValue};
pub(crate) use define::{Alteration, CreateTable, Define};
pub(crate) use element::{ColumnSpec, Constraint, IdentitySpec, Like, Rule};
pub(crate) use grant::{GrantStatement, Granted, Item, Objects};
pub(crate) use merge::{Merge, MergeAction, When};
pub(crate) use named::Named;
pub(crate) use objects::{Comment, CreateIndex, CreateView, Object};
pub(crate) use roles::{RoleName, RoleOption, RoleStatement, TokenAction};
pub(crate) use source::{SourceAction, SourceStatement};
pub(crate) use words::{Name, Words, is_reserved};
pub(crate) use write::{
    Action, ConflictAction, ConflictClause, ConflictTarget, Copy, CopySource, Insert, Modify, Write,
};

/// One parsed statement. It is cheap to clone, and refers to no session or table yet.
#[derive(Clone)]
pub struct Statement(pub(crate) Arc<Command>);

pub(crate) enum Command {
    Query(Box<Query>),
    Write(Box<Write>),
    Copy(Box<Copy>),
    Define(Box<Define>),
    Source(Box<SourceStatement>),
    WaitForSource(String),
    Explain {
        analyze: bool,
        verbose: bool,
        explained: Box<Command>,
    },
    /// Every table, if none is named.
    Pack(Vec<Name>),
    /// The same, under PostgreSQL's name for tidying a table.
    Vacuum(Vec<Name>),
    /// Estimates come from the rows as they are, so it only looks for the tables.
    Analyze(Vec<Name>),
    Checkpoint,
    Verify,
    Show(String),
    ShowAll,
    /// A select list that calls `set_config`, with the name of each column.
    Configure(Vec<(String, Selected)>),
    ShowCreateTable(Name),
    ShowCreateSource(String),
    ShowCreateToken(String),
    Control(Control),
    /// About the prepared statement or the cursor of this name.
    Named(String, Named),
}

/// `name = expression`, in `WITH (…)` or `SET (…)`.
pub(crate) type TableOption = (String, Expr);

/// Statements of PostgreSQL, or of Tricklehouse to come, that are refused by name rather than as bad syntax.
const UNSUPPORTED: &str = "alter call cluster create do drop erase import listen load lock notify \
    refresh reindex table";

impl Statement {
    /// Every statement of `sql`, which may have none.
    pub fn parse(sql: &str) -> Result<Vec<Self>> {
        // A syntax error quotes what it met, which may be a URL.
        Self::parse_all(sql).map_err(|error| error.map_message(hide_passwords))
    }

    fn parse_all(sql: &str) -> Result<Vec<Self>> {
        let mut words = Words::new(sql)?;
        let mut statements = Vec::new();
        loop {
            while words.eat_token(&Token::SemiColon) {}
            if words.is_at(&Token::EOF) {
                return Ok(statements);
            }
            statements.push(Self(Arc::new(words.command()?)));
            words.expect_end()?;
        }
    }
}

impl Words {
    fn command(&mut self) -> Result<Command> {
        if let Some(write) = self.write()? {
            return Ok(Command::Write(Box::new(write)));
        }
        if let Some(control) = self.control()? {
            return Ok(Command::Control(control));
        }
        if let Some(define) = self.define()? {
            return Ok(Command::Define(Box::new(define)));
        }
        if let Some(source) = self.source()? {
            return Ok(Command::Source(Box::new(source)));
        }
        if let Some(named) = self.named()? {
            return Ok(named);
        }
        Ok(match () {
            () if self.starts_query() => configure::command(self.query()?),
            () if self.eat("copy") => Command::Copy(Box::new(self.copy()?)),
            () if self.eat("explain") => self.explain()?,
            () if self.eat("pack") => Command::Pack(self.tables_if_any()?),
            () if self.eat("vacuum analyze") || self.eat("vacuum") => Command::Vacuum(self.tables_if_any()?),
            () if self.eat("analyze") || self.eat("analyse") => Command::Analyze(self.tables_if_any()?),
            () if self.eat("checkpoint") => Command::Checkpoint,
            () if self.eat("verify") => Command::Verify,
            () if self.eat("show create table") || self.eat("show create view") => {
                Command::ShowCreateTable(self.name()?)
            }
            () if self.eat("show create source") => Command::ShowCreateSource(self.label()?),
            () if self.eat("show create token") => Command::ShowCreateToken(self.label()?),
            () if self.eat("wait for source") => Command::WaitForSource(self.label()?),
            () if self.eat("show all") => Command::ShowAll,
            () if self.eat("show") => Command::Show(self.setting_name()?),
            () if ["create", "alter", "drop"].iter().any(|verb| self.is_next(verb)) => {
                let count = if self.is_next("create or replace") { 4 } else { 2 };
                return Err(SqlError::unsupported(self.upcoming(count)));
            }
            () => return Err(self.refuse_any_of(UNSUPPORTED).err().unwrap_or_else(|| self.unexpected())),
        })
    }

    fn tables_if_any(&mut self) -> Result<Vec<Name>> {
        self.refuse(&["full", "freeze", "verbose"])?;
        let names = if self.is_at_end() || self.is_at(&Token::LParen) { Vec::new() } else { self.list(Self::name)? };
        match self.is_at(&Token::LParen) {
            true => Err(SqlError::unsupported("a list of options or columns here")),
            false => Ok(names),
        }
    }

    fn explain(&mut self) -> Result<Command> {
        let (mut analyze, mut verbose) = (false, false);
        if self.is_at(&Token::LParen) && !self.starts_query() {
            for (option, value) in self.bracketed(|words| Ok((words.identifier()?, words.optional_word()?)))? {
                let on = value.as_deref().map_or(Ok(true), crate::session::parse_switch);
                match option.as_str() {
                    "analyze" | "analyse" => analyze = on?,
                    "verbose" => verbose = on?,
                    "format" if value.as_deref() == Some("text") => {}
                    _ => return Err(SqlError::unsupported(format!("EXPLAIN option {}", option.to_uppercase()))),
                }
            }
        } else {
            analyze = self.eat("analyze") || self.eat("analyse");
            verbose = self.eat("verbose");
        }
        let explained = match self.write()? {
            Some(write) => Command::Write(Box::new(write)),
            None if self.starts_query() => Command::Query(self.query()?),
            None => return Err(SqlError::unsupported(format!("EXPLAIN {}", self.upcoming(1)))),
        };
        Ok(Command::Explain { analyze, verbose, explained: Box::new(explained) })
    }
}
