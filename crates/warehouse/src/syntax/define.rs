//! The statements that make, change, empty, restore and drop tables and the like.

use tricklehouse_query::sqlparser::ast::{Expr, Query};
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError, SqlType};

use super::{
    ColumnSpec, Comment, Constraint, CreateIndex, CreateView, GrantStatement, IdentitySpec, Like, Name, Object,
    RoleName, RoleStatement, TableOption, TokenAction, Words,
};

pub(crate) enum Define {
    Create(CreateTable),
    CreateView(CreateView),
    CreateIndex(CreateIndex),
    CreateSchema {
        /// Its owner's, if there is none.
        name: Option<String>,
        if_not_exists: bool,
        owner: Option<RoleName>,
    },
    /// Of a table or a view.
    Alter {
        object: Object,
        table: Name,
        if_exists: bool,
        alterations: Vec<Alteration>,
    },
    Drop {
        object: Object,
        names: Vec<Name>,
        if_exists: bool,
        cascade: bool,
    },
    Comment(Comment),
    Role(RoleStatement),
    Grant(GrantStatement),
    Token(String, TokenAction),
    Truncate {
        tables: Vec<Name>,
        restarts_identity: bool,
    },
    Restore {
        table: Name,
        commit: Box<Expr>,
    },
}

pub(crate) struct CreateTable {
    pub table: Name,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnSpec>,
    pub likes: Vec<Like>,
    pub is_temporary: bool,
    pub constraints: Vec<Constraint>,
    pub options: Vec<TableOption>,
    /// With `AS`: the query, new names for its first columns, and whether its rows are wanted.
    pub source: Option<(Box<Query>, Vec<String>, bool)>,
}

pub(crate) enum Alteration {
    AddColumn { column: ColumnSpec, if_not_exists: bool },
    DropColumn { column: String, if_exists: bool, cascade: bool },
    RenameColumn { column: String, to: String },
    RenameConstraint { name: String, to: String },
    RenameTable(String),
    SetSchema(String),
    SetDefault { column: String, default: Option<Expr> },
    SetNotNull { column: String, not_null: bool },
    SetType { column: String, sql_type: SqlType, using: Option<Expr> },
    AddIdentity { column: String, identity: IdentitySpec },
    SetGenerated { column: String, is_always: bool },
    Restart { column: String, with: Option<i64> },
    DropIdentity { column: String, if_exists: bool },
    AddConstraint(Constraint),
    DropConstraint { name: String, if_exists: bool },
    SetOptions(Vec<TableOption>),
    ResetOptions(Vec<String>),
}

impl Words {
    pub(super) fn define(&mut self) -> Result<Option<Define>> {
        for rule in [Self::role_statement, Self::grant, Self::token_statement] {
            if let Some(define) = rule(self)? {
                return Ok(Some(define));
            }
        }
        Ok(Some(match () {
            () if self.is_next("create") => return self.attempt(Self::create),
            () if self.is_next("alter table") || self.is_next("alter view") => {
                self.expect("alter")?;
                let (object, if_exists) = (self.object().unwrap_or(Object::Table), self.eat("if exists"));
                let (table, alterations) = (self.only_name()?, self.list(Self::alterations)?);
                Define::Alter { object, table, if_exists, alterations: alterations.into_iter().flatten().collect() }
            }
            () if self.is_next("drop") => return self.attempt(Self::drop),
            () if self.eat("comment on") => self.comment()?,
            () if self.eat("truncate") => {
                self.skip_one_of(&["table"]);
                let (tables, restarts_identity) = (self.list(Self::only_name)?, self.eat("restart identity"));
                self.skip_one_of(&["continue identity"]);
                // No foreign key is enforced, so none is followed.
                self.cascades();
                Define::Truncate { tables, restarts_identity }
            }
            () if self.eat("restore table") => {
                let table = self.name()?;
                self.expect("to commit")?;
                Define::Restore { table, commit: Box::new(self.expression()?) }
            }
            () => return Ok(None),
        }))
    }

    /// No table inherits from another, so `ONLY` always holds.
    pub(super) fn only_name(&mut self) -> Result<Name> {
        self.skip_one_of(&["only"]);
        self.name()
    }

    pub(super) fn cascades(&mut self) -> bool {
        !self.eat("restrict") && self.eat("cascade")
    }

    fn create(&mut self) -> Result<Option<Define>> {
        self.expect("create")?;
        let or_replace = self.eat("or replace");
        let spellings = ["temp", "temporary", "local temp", "local temporary", "global temp", "global temporary"];
        let is_temporary = spellings.iter().any(|word| self.eat(word));
        Ok(Some(match () {
            // Every table is logged, which only promises more.
            () if self.eat("table") || self.eat("unlogged table") => {
                Define::Create(self.create_table(or_replace, is_temporary)?)
            }
            () if self.eat("view") => self.create_view(or_replace, is_temporary)?,
            () if or_replace || is_temporary => return Ok(None),
            () if self.eat("index") => self.create_index(false)?,
            () if self.eat("unique index") => self.create_index(true)?,
            () if self.eat("schema") => self.create_schema()?,
            () => return Ok(None),
        }))
    }

    fn drop(&mut self) -> Result<Option<Define>> {
        self.expect("drop")?;
        let Some(object) = self.object() else { return Ok(None) };
        if object == Object::Index {
            self.skip_one_of(&["concurrently"]);
        }
        let name =
            |words: &mut Self| if object == Object::Schema { Name::of(vec![words.label()?]) } else { words.name() };
        Ok(Some(Define::Drop {
            object,
            if_exists: self.eat("if exists"),
            names: self.list(name)?,
            cascade: self.cascades(),
        }))
    }

    fn create_table(&mut self, or_replace: bool, is_temporary: bool) -> Result<CreateTable> {
        let (if_not_exists, table) = (!or_replace && self.eat("if not exists"), self.name()?);
        self.refuse(&["partition of", "of"])?;
        let (mut columns, mut likes, mut constraints) = (Vec::new(), Vec::new(), Vec::new());
        let names = self.attempt(|words| Ok(words.bracketed(Self::label).ok()))?;
        let has_columns = names.is_none() && self.is_at(&Token::LParen);
        if has_columns && self.upcoming(2) == "( )" {
            return Err(SqlError::unsupported("a table without columns"));
        }
        if has_columns {
            self.bracketed(|words| {
                match words.table_constraint()? {
                    Some(constraint) => constraints.push(constraint),
                    None if words.eat("like") => likes.push(words.like(columns.len())?),
                    None => columns.push(words.column(&mut constraints)?),
                }
                Ok(())
            })?;
        }
        self.refuse(&["inherits", "partition by", "using", "tablespace"])?;
        let options = if self.eat("with") { self.bracketed(Self::option)? } else { Vec::new() };
        if is_temporary {
            self.skip_one_of(&["on commit preserve rows"]);
        }
        self.refuse(&["tablespace", "on commit"])?;
        let mut source = None;
        if !has_columns {
            self.expect("as")?;
            source = Some((self.query()?, names.unwrap_or_default(), !self.eat("with no data")));
            self.skip_one_of(&["with data"]);
        }
        Ok(CreateTable { table, or_replace, if_not_exists, is_temporary, columns, likes, constraints, options, source })
    }

    pub(super) fn option(&mut self) -> Result<TableOption> {
        let name = self.identifier()?;
        self.expect_token(&Token::Eq)?;
        Ok((name, self.expression()?))
    }

    /// One clause of `ALTER TABLE`. A column that is added with constraints makes a change for each.
    fn alterations(&mut self) -> Result<Vec<Alteration>> {
        if !self.eat("add") {
            return Ok(vec![self.alteration()?]);
        }
        if let Some(constraint) = self.table_constraint()? {
            return Ok(vec![Alteration::AddConstraint(constraint)]);
        }
        self.skip_one_of(&["column"]);
        let (if_not_exists, mut constraints) = (self.eat("if not exists"), Vec::new());
        let added = Alteration::AddColumn { column: self.column(&mut constraints)?, if_not_exists };
        Ok([added].into_iter().chain(constraints.into_iter().map(Alteration::AddConstraint)).collect())
    }

    fn alteration(&mut self) -> Result<Alteration> {
        self.refuse(&["alter constraint"])?;
        if self.eat("drop") {
            let is_constraint = self.eat("constraint");
            self.skip_one_of(&["column"]);
            let (if_exists, name) = (self.eat("if exists"), self.label()?);
            let cascade = self.cascades();
            return Ok(match is_constraint {
                true => Alteration::DropConstraint { name, if_exists },
                false => Alteration::DropColumn { column: name, if_exists, cascade },
            });
        }
        Ok(match () {
            () if self.eat("rename to") => Alteration::RenameTable(self.label()?),
            () if self.eat("set schema") => Alteration::SetSchema(self.label()?),
            () if self.eat("rename") => {
                let is_constraint = self.eat("constraint");
                self.skip_one_of(&["column"]);
                let name = self.label()?;
                self.expect("to")?;
                match is_constraint {
                    true => Alteration::RenameConstraint { name, to: self.label()? },
                    false => Alteration::RenameColumn { column: name, to: self.label()? },
                }
            }
            () if self.eat("alter") => self.column_alteration()?,
            () if self.upcoming(2) == "SET (" && self.eat("set") => {
                Alteration::SetOptions(self.bracketed(Self::option)?)
            }
            () if self.eat("reset") => Alteration::ResetOptions(self.bracketed(Self::identifier)?),
            () => {
                const OTHERS: &str =
                    "attach cluster detach disable enable force inherit no not of owner replica set validate";
                let other = self.refuse_any_of(OTHERS).is_err();
                return Err(if other {
                    SqlError::unsupported(format!("ALTER TABLE … {}", self.upcoming(2)))
                } else {
                    self.unexpected()
                });
            }
        })
    }

    fn column_alteration(&mut self) -> Result<Alteration> {
        self.skip_one_of(&["column"]);
        let column = self.label()?;
        Ok(match () {
            () if self.eat("set default") => Alteration::SetDefault { column, default: Some(self.expression()?) },
            () if self.eat("drop default") => Alteration::SetDefault { column, default: None },
            () if self.eat("set not null") => Alteration::SetNotNull { column, not_null: true },
            () if self.eat("drop not null") => Alteration::SetNotNull { column, not_null: false },
            () if self.is_next("add generated") && self.eat("add") => {
                Alteration::AddIdentity { column, identity: self.identity()? }
            }
            () if self.is_next("set generated") && self.eat("set") => {
                Alteration::SetGenerated { column, is_always: self.generated()? }
            }
            () if self.eat("drop identity") => Alteration::DropIdentity { column, if_exists: self.eat("if exists") },
            () if self.eat("restart") => {
                let has_value = self.eat("with") || matches!(self.peek(), Token::Number(..) | Token::Minus);
                Alteration::Restart { column, with: has_value.then(|| self.integer()).transpose()? }
            }
            () if self.eat("type") || self.eat("set data type") => {
                let sql_type = self.column_type()?;
                self.collation()?;
                Alteration::SetType {
                    column,
                    sql_type,
                    using: self.eat("using").then(|| self.expression()).transpose()?,
                }
            }
            () if self.refuse_any_of("add drop reset restart set").is_err() => {
                return Err(SqlError::unsupported(format!("ALTER COLUMN … {}", self.upcoming(2))));
            }
            () => return Err(self.unexpected()),
        })
    }
}
