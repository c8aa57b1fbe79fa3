//! What a table is made of: columns and constraints.

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_query::sqlparser::dialect::{Dialect, Precedence};
use tricklehouse_query::sqlparser::parser::Parser;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_query::{Grammar, sql_type};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::{Name, Words};

pub(crate) struct ColumnSpec {
    pub name: String,
    pub sql_type: SqlType,
    pub not_null: bool,
    pub default: Option<Expr>,
    pub identity: Option<IdentitySpec>,
}

impl ColumnSpec {
    pub fn plain(name: String, sql_type: SqlType) -> Self {
        Self { name, sql_type, not_null: false, default: None, identity: None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct IdentitySpec {
    pub is_always: bool,
    pub start: Option<i64>,
    pub increment: i64,
}

pub(crate) struct Constraint {
    pub name: Option<String>,
    /// Empty for a check.
    pub columns: Vec<String>,
    pub rule: Rule,
}

pub(crate) enum Rule {
    PrimaryKey,
    Unique,
    Check(Box<Expr>),
    /// The parent and its columns, or none for its key.
    ForeignKey(Name, Vec<String>),
}

/// `LIKE`, among a table's columns.
pub(crate) struct Like {
    pub table: Name,
    /// How many columns are written out before it.
    pub place: usize,
    /// Some of [`LIKE_PARTS`].
    pub included: Vec<&'static str>,
}

/// No table has any of the last four.
const LIKE_PARTS: [&str; 9] =
    ["comments", "constraints", "defaults", "identity", "indexes", "compression", "generated", "statistics", "storage"];

const SERIALS: [(&str, SqlType); 6] = [
    ("smallserial", SqlType::SmallInt),
    ("serial2", SqlType::SmallInt),
    ("serial", SqlType::Integer),
    ("serial4", SqlType::Integer),
    ("bigserial", SqlType::BigInt),
    ("serial8", SqlType::BigInt),
];

impl Words {
    pub(super) fn table_constraint(&mut self) -> Result<Option<Constraint>> {
        let name = self.constraint_name()?;
        self.refuse(&["exclude using", "primary key using", "unique using"])?;
        match self.constraint(name.clone(), None)? {
            None if name.is_some() => Err(self.unexpected()),
            found => Ok(found),
        }
    }

    pub(super) fn like(&mut self, place: usize) -> Result<Like> {
        let mut like = Like { table: self.name()?, place, included: Vec::new() };
        while let Some(verb) = ["including", "excluding"].into_iter().find(|verb| self.eat(verb)) {
            let parts = match LIKE_PARTS.into_iter().find(|part| self.eat(part)) {
                Some(part) => vec![part],
                None => self.expect("all").map(|()| LIKE_PARTS.to_vec())?,
            };
            like.included.retain(|part| !parts.contains(part));
            like.included.extend(parts.into_iter().filter(|_| verb == "including"));
        }
        Ok(like)
    }

    fn constraint_name(&mut self) -> Result<Option<String>> {
        self.eat("constraint").then(|| self.label()).transpose()
    }

    /// `column` is the one that it follows, if it does not list its own.
    fn constraint(&mut self, name: Option<String>, column: Option<&str>) -> Result<Option<Constraint>> {
        let listed =
            |words: &mut Self| column.map_or_else(|| words.bracketed(Self::label), |only| Ok(vec![only.into()]));
        let (columns, rule) = match () {
            () if self.eat("primary key") => (listed(self)?, Rule::PrimaryKey),
            () if self.eat("unique") => {
                self.skip_one_of(&["nulls distinct"]);
                self.refuse(&["nulls not distinct"])?;
                (listed(self)?, Rule::Unique)
            }
            () if self.eat("check") => {
                self.expect_token(&Token::LParen)?;
                let condition = self.expression()?;
                self.expect_token(&Token::RParen)?;
                (Vec::new(), Rule::Check(Box::new(condition)))
            }
            () if if column.is_some() { self.is_next("references") } else { self.eat("foreign key") } => {
                (listed(self)?, self.references()?)
            }
            () => return Ok(None),
        };
        self.skip_one_of(&["not deferrable"]);
        self.skip_one_of(&["initially immediate"]);
        self.refuse(&[
            "include",
            "with",
            "using index",
            "deferrable",
            "initially",
            "not valid",
            "not enforced",
            "no inherit",
        ])?;
        Ok(Some(Constraint { name, columns, rule }))
    }

    fn references(&mut self) -> Result<Rule> {
        self.expect("references")?;
        let parent = self.name()?;
        let columns = self.optionally_bracketed(Self::label)?;
        if !self.eat("not enforced") {
            let hint = "Add NOT ENFORCED after its REFERENCES, to record it for tools. Nothing then checks it.";
            return Err(SqlError::unsupported("an enforced FOREIGN KEY").with_hint(hint));
        }
        Ok(Rule::ForeignKey(parent, columns))
    }

    /// All text has the one collation, so naming that changes nothing.
    pub(super) fn collation(&mut self) -> Result<()> {
        if !self.eat("collate") {
            return Ok(());
        }
        tricklehouse_query::check_collation(&self.dotted()?.pop().unwrap_or_default())
    }

    pub(super) fn column(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnSpec> {
        let name = self.label()?;
        let serial = SERIALS.into_iter().find(|(word, _)| self.eat(word));
        let sql_type = serial.map_or_else(|| self.column_type(), |(_, sql_type)| Ok(sql_type))?;
        let mut identity = serial.map(|_| IdentitySpec { is_always: false, start: None, increment: 1 });
        let (mut not_null, mut default) = (serial.map(|_| true), None);
        let repeated = |what: &str| SqlState::SYNTAX_ERROR.error(format!("{what} for column \"{name}\""));
        loop {
            let label = self.constraint_name()?;
            self.collation()?;
            self.refuse(&["compression", "storage"])?;
            if self.is_next("not null") || self.is_next("null") {
                let wanted = self.eat("not");
                self.expect("null")?;
                if not_null.replace(wanted) == Some(!wanted) {
                    return Err(repeated("conflicting NULL and NOT NULL declarations"));
                }
            } else if self.is_next("default") || self.is_next("generated") {
                if default.is_some() || identity.is_some() {
                    return Err(repeated("multiple default values specified"));
                } else if self.eat("default") {
                    default = Some(self.default_expression()?);
                } else {
                    identity = Some(self.identity()?);
                }
            } else if let Some(constraint) = self.constraint(label.clone(), Some(&name))? {
                constraints.push(constraint);
            } else if label.is_some() {
                return Err(self.unexpected());
            } else if identity.is_some() && not_null == Some(false) {
                return Err(repeated("conflicting NULL and NOT NULL declarations"));
            } else {
                let not_null = not_null == Some(true) || identity.is_some();
                return Ok(ColumnSpec { name, sql_type, not_null, default, identity });
            }
        }
    }

    /// Whether it is `GENERATED ALWAYS`.
    pub(super) fn generated(&mut self) -> Result<bool> {
        self.expect("generated")?;
        Ok(self.eat("always") || self.expect("by default").map(|()| false)?)
    }

    pub(super) fn identity(&mut self) -> Result<IdentitySpec> {
        let mut identity = IdentitySpec { is_always: self.generated()?, start: None, increment: 1 };
        self.expect("as")?;
        if !self.eat("identity") {
            return Err(SqlError::unsupported("a generated column"));
        }
        if self.eat_token(&Token::LParen) {
            while !self.eat_token(&Token::RParen) {
                match () {
                    () if self.eat("start with") || self.eat("start") => identity.start = Some(self.integer()?),
                    () if self.eat("increment by") || self.eat("increment") => identity.increment = self.integer()?,
                    () if ["no minvalue", "no maxvalue", "no cycle"].iter().any(|usual| self.eat(usual)) => {}
                    // How many numbers may be set aside, where none is.
                    () if self.eat("cache") => drop(self.integer()?),
                    () => {
                        self.refuse(&["minvalue", "maxvalue", "cycle", "sequence name"])?;
                        return Err(self.unexpected());
                    }
                }
            }
        }
        Ok(identity)
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        let sign = if self.eat_token(&Token::Minus) { "-" } else { "" };
        let number =
            if let Token::Number(digits, _) = self.peek() { format!("{sign}{digits}").parse().ok() } else { None };
        number.ok_or_else(|| self.unexpected()).and_then(|number| self.word().map(|_| number))
    }

    /// Stops before `NOT NULL`, which `sqlparser` would take for a test of the value.
    fn default_expression(&mut self) -> Result<Expr> {
        self.tree(|parser| parser.parse_subexpr(Grammar.prec_value(Precedence::Is)))
    }

    pub(super) fn column_type(&mut self) -> Result<SqlType> {
        match self.sql_type()? {
            named if named == named.storable() => Ok(named),
            named => Err(SqlError::unsupported(format!("a column of type {named}"))
                .with_hint(format!("Use {}.", named.storable()))),
        }
    }

    pub(super) fn sql_type(&mut self) -> Result<SqlType> {
        let named = sql_type(&self.read(Parser::parse_data_type)?)?;
        Ok(if self.eat("array") { named.array().unwrap_or(named) } else { named })
    }
}
