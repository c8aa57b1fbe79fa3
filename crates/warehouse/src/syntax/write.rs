//! The statements that write rows: `INSERT`, `UPDATE`, `DELETE`, `MERGE` and `COPY`.

use tricklehouse_connect::{Direction, OptionValue};
use tricklehouse_query::sqlparser::ast::helpers::attached_token::AttachedToken;
use tricklehouse_query::sqlparser::ast::{Expr, Query, SelectItem, TableWithJoins, With};
use tricklehouse_query::sqlparser::parser::Parser;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::{Merge, Name, Words, columns};

pub(crate) struct Write {
    pub with: Option<With>,
    pub table: Name,
    /// What the statement calls the table: its alias, or else its own name.
    pub alias: String,
    pub action: Action,
    pub returning: Vec<SelectItem>,
}

impl Write {
    /// Expressions that are computed without a query know the table only by its alias.
    fn drop_schema(&mut self) {
        let drop_in = |assignments: &mut Vec<(String, Expr)>| {
            assignments.iter_mut().for_each(|(_, value)| columns::drop_schema(value, &self.table))
        };
        match &mut self.action {
            Action::Modify(modify) => {
                modify.assignments.iter_mut().for_each(drop_in);
                columns::drop_schema(&mut modify.filter, &self.table);
            }
            Action::Insert(Insert {
                on_conflict: Some(ConflictClause { action: ConflictAction::Update { assignments, filter }, .. }),
                ..
            }) => {
                drop_in(assignments);
                columns::drop_schema(filter, &self.table);
            }
            _ => {}
        }
        columns::drop_schema(&mut self.returning, &self.table);
    }
}

pub(crate) enum Action {
    Insert(Insert),
    Modify(Box<Modify>),
    Merge(Box<Merge>),
}

pub(crate) struct Insert {
    pub columns: Vec<String>,
    /// `OVERRIDING SYSTEM VALUE`.
    pub overrides: bool,
    /// `None` is `DEFAULT VALUES`.
    pub source: Option<Box<Query>>,
    pub on_conflict: Option<ConflictClause>,
}

pub(crate) struct ConflictClause {
    pub target: Option<ConflictTarget>,
    pub action: ConflictAction,
}

pub(crate) enum ConflictTarget {
    Columns(Vec<String>),
    Constraint(String),
}

pub(crate) enum ConflictAction {
    Nothing,
    Update { assignments: Vec<(String, Expr)>, filter: Option<Box<Expr>> },
}

/// An `UPDATE` or a `DELETE`.
pub(crate) struct Modify {
    /// `None` for a `DELETE`.
    pub assignments: Option<Vec<(String, Expr)>>,
    /// `FROM` or `USING`.
    pub joined: Vec<TableWithJoins>,
    pub filter: Option<Expr>,
}

pub(crate) struct Copy {
    pub source: CopySource,
    pub direction: Direction,
    /// `None` is `STDIN` or `STDOUT`.
    pub path: Option<String>,
    /// What a client has sent, in place of `STDIN`. No SQL can say this.
    pub upload: Option<std::sync::Arc<crate::upload::Received>>,
    pub options: Vec<(String, Option<OptionValue>)>,
}

impl Copy {
    pub fn file(&self) -> Option<&std::path::Path> {
        self.upload.as_ref().map(|upload| &*upload.path).or(self.path.as_ref().map(AsRef::as_ref))
    }
}

pub(crate) enum CopySource {
    Table { table: Name, columns: Vec<String> },
    Query(Box<Query>),
}

impl Words {
    pub(super) fn write(&mut self) -> Result<Option<Write>> {
        self.attempt(|words| {
            let with = words.with()?;
            let Some(verb) = ["insert", "update", "delete", "merge"].into_iter().find(|verb| words.eat(verb)) else {
                return Ok(None);
            };
            if verb != "update" {
                words.expect(if verb == "delete" { "from" } else { "into" })?;
            }
            let table = words.only_name()?;
            let bare_alias = verb != "insert" && words.is_at_label() && !words.is_next("set");
            let alias = if words.eat("as") || bare_alias { words.label()? } else { table.name.clone() };
            let action = match verb {
                "insert" => Action::Insert(words.insert()?),
                "merge" => Action::Merge(words.merge()?),
                "update" => {
                    let assignments = words.assignments()?;
                    Action::Modify(words.modify(Some(assignments), "from")?)
                }
                _ => Action::Modify(words.modify(None, "using")?),
            };
            let returns = words.eat("returning");
            let returning =
                if returns { words.list(|words| words.tree(Parser::parse_select_item))? } else { Vec::new() };
            let mut write = Write { with, table, alias, action, returning };
            if write.table.schema.is_some() && write.alias == write.table.name {
                write.drop_schema();
            }
            Ok(Some(write))
        })
    }

    fn with(&mut self) -> Result<Option<With>> {
        if !self.eat("with") {
            return Ok(None);
        }
        let recursive = self.eat("recursive");
        let cte_tables = self.list(|words| words.tree(Parser::parse_cte))?;
        Ok(Some(With { with_token: AttachedToken::empty(), recursive, cte_tables }))
    }

    fn insert(&mut self) -> Result<Insert> {
        let names_columns = self.is_at(&Token::LParen) && !self.starts_query();
        let columns = if names_columns { self.bracketed(Self::label)? } else { Vec::new() };
        let overrides = self.overriding()?;
        let source = if columns.is_empty() && self.eat("default values") { None } else { Some(self.query()?) };
        let on_conflict = self.eat("on conflict").then(|| self.on_conflict()).transpose()?;
        Ok(Insert { columns, overrides, source, on_conflict })
    }

    pub(super) fn overriding(&mut self) -> Result<bool> {
        self.refuse(&["overriding user value"]).map(|()| self.eat("overriding system value"))
    }

    fn on_conflict(&mut self) -> Result<ConflictClause> {
        let target = match () {
            () if self.eat("on constraint") => Some(ConflictTarget::Constraint(self.label()?)),
            () if self.is_at(&Token::LParen) => Some(ConflictTarget::Columns(self.bracketed(Self::label)?)),
            () => None,
        };
        if self.is_next("where") {
            return Err(SqlError::unsupported("WHERE on the target of ON CONFLICT"));
        }
        self.expect("do")?;
        if self.eat("nothing") {
            return Ok(ConflictClause { target, action: ConflictAction::Nothing });
        }
        self.expect("update")?;
        if target.is_none() {
            let message = "ON CONFLICT DO UPDATE requires inference specification or constraint name";
            return Err(SqlState::SYNTAX_ERROR.error(message).with_hint("For example, ON CONFLICT (column_name)."));
        }
        let assignments = self.assignments()?;
        Ok(ConflictClause {
            target,
            action: ConflictAction::Update { assignments, filter: self.filter()?.map(Box::new) },
        })
    }

    fn modify(&mut self, assignments: Option<Vec<(String, Expr)>>, joiner: &str) -> Result<Box<Modify>> {
        let joins = self.eat(joiner);
        let joined = if joins { self.list(|words| words.tree(Parser::parse_table_and_joins))? } else { Vec::new() };
        Ok(Box::new(Modify { assignments, joined, filter: self.filter()? }))
    }

    fn filter(&mut self) -> Result<Option<Expr>> {
        self.refuse(&["where current of"])?;
        self.eat("where").then(|| self.expression()).transpose()
    }

    pub(super) fn assignments(&mut self) -> Result<Vec<(String, Expr)>> {
        self.expect("set")?;
        Ok(self.list(Self::assignment)?.into_iter().flatten().collect())
    }

    /// `a = x`, or `(a, b) = (x, y)`.
    fn assignment(&mut self) -> Result<Vec<(String, Expr)>> {
        let several = self.is_at(&Token::LParen);
        let columns = if several { self.bracketed(Self::label)? } else { vec![self.label()?] };
        if self.is_at(&Token::Period) {
            let message = format!("column \"{}\" does not exist", columns[0]);
            return Err(SqlState::UNDEFINED_COLUMN.error(message).with_hint("In SET, leave out the table's name."));
        }
        if self.is_at(&Token::LBracket) {
            return Err(SqlError::unsupported("assigning to a subscript"));
        }
        self.expect_token(&Token::Eq)?;
        if several && self.starts_query() {
            return Err(SqlError::unsupported("assigning several columns from one subquery"));
        }
        if several {
            self.skip_one_of(&["row"]);
        }
        let values = if several { self.bracketed(Self::expression)? } else { vec![self.expression()?] };
        if columns.len() != values.len() {
            return Err(SqlState::SYNTAX_ERROR.error("number of columns does not match number of values"));
        }
        Ok(columns.into_iter().zip(values).collect())
    }

    pub(super) fn copy(&mut self) -> Result<Copy> {
        self.refuse(&["binary"])?;
        let source = if self.eat_token(&Token::LParen) {
            self.refuse_any_of("insert update delete subscribe")?;
            let query = self.query()?;
            self.expect_token(&Token::RParen)?;
            CopySource::Query(query)
        } else {
            let table = self.name()?;
            let columns = if self.is_at(&Token::LParen) { self.bracketed(Self::label)? } else { Vec::new() };
            CopySource::Table { table, columns }
        };
        let reads = matches!(source, CopySource::Table { .. }) && self.eat("from");
        let direction = if reads { Direction::From } else { self.expect("to").map(|()| Direction::To)? };
        self.refuse(&["program"])?;
        let path = match self.peek() {
            Token::SingleQuotedString(_) | Token::EscapedStringLiteral(_) => Some(self.word()?),
            _ => self.expect(if reads { "stdin" } else { "stdout" }).map(|()| None)?,
        };
        self.skip_one_of(&["with"]);
        let options =
            if self.is_at(&Token::LParen) { self.bracketed(Self::copy_option)? } else { self.bare_copy_options()? };
        if self.is_next("where") {
            return Err(SqlError::unsupported("COPY … WHERE"));
        }
        Ok(Copy { source, direction, path, upload: None, options })
    }

    fn copy_option(&mut self) -> Result<(String, Option<OptionValue>)> {
        let name = self.identifier()?;
        let value = match self.peek() {
            Token::Mul => self.expect_token(&Token::Mul).map(|()| Some(OptionValue::All))?,
            Token::LParen => Some(OptionValue::Columns(self.bracketed(Self::label)?)),
            _ => self.optional_word()?.map(OptionValue::Text),
        };
        Ok((name, value))
    }

    /// The spelling without brackets, which `\copy … csv header` sends.
    fn bare_copy_options(&mut self) -> Result<Vec<(String, Option<OptionValue>)>> {
        let mut options = Vec::new();
        while !self.is_at_end() && !self.is_next("where") {
            let forced = ["force quote", "force not null", "force null"].into_iter().find(|phrase| self.eat(phrase));
            let valued = ["delimiter", "null", "quote", "escape", "encoding"].iter().any(|word| self.is_next(word));
            options.push(match forced {
                Some(phrase) => {
                    let all = self.eat_token(&Token::Mul);
                    let columns = if all { OptionValue::All } else { OptionValue::Columns(self.list(Self::label)?) };
                    (phrase.replace(' ', "_"), Some(columns))
                }
                None if valued => {
                    let name = self.identifier()?;
                    self.skip_one_of(&["as"]);
                    (name, Some(OptionValue::Text(self.word()?)))
                }
                None if self.is_next("csv") || self.is_next("binary") => {
                    ("format".into(), Some(OptionValue::Text(self.word()?)))
                }
                None if self.is_next("header") || self.is_next("freeze") => (self.identifier()?, None),
                None => return Err(self.unexpected()),
            });
        }
        Ok(options)
    }
}
