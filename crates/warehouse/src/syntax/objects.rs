//! The statements about views, indexes, schemas and comments.

use tricklehouse_query::sqlparser::ast::Query;
use tricklehouse_query::sqlparser::tokenizer::Token;
use tricklehouse_types::{Result, SqlError};

use super::{Define, Name, Words};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Object {
    Table,
    View,
    Index,
    Schema,
}

impl Object {
    pub fn altered(self) -> &'static str {
        match self {
            Self::Table => "ALTER TABLE",
            Self::View => "ALTER VIEW",
            Self::Index => "ALTER INDEX",
            Self::Schema => "ALTER SCHEMA",
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::View => "view",
            Self::Index => "index",
            Self::Schema => "schema",
        }
    }
}

pub(crate) struct CreateView {
    pub view: Name,
    pub or_replace: bool,
    pub is_temporary: bool,
    pub columns: Vec<String>,
    pub query: Box<Query>,
    /// The query as it was written.
    pub text: String,
}

pub(crate) struct CreateIndex {
    pub name: Option<String>,
    pub if_not_exists: bool,
    pub table: Name,
    pub columns: Vec<String>,
    pub is_unique: bool,
}

pub(crate) struct Comment {
    pub object: Option<Object>,
    pub name: Name,
    /// With it `object` is `None`: the column may be a table's or a view's.
    pub column: Option<String>,
    pub text: Option<String>,
}

impl Words {
    pub(super) fn object(&mut self) -> Option<Object> {
        [Object::Table, Object::View, Object::Index, Object::Schema].into_iter().find(|object| self.eat(object.word()))
    }

    pub(super) fn create_view(&mut self, or_replace: bool, is_temporary: bool) -> Result<Define> {
        let view = self.name()?;
        let columns = self.optionally_bracketed(Self::label)?;
        if self.is_next("with") {
            return Err(SqlError::unsupported("an option on a view"));
        }
        self.expect("as")?;
        let (query, text) = self.with_text(Self::query)?;
        self.refuse(&["with check option", "with local check option", "with cascaded check option"])?;
        Ok(Define::CreateView(CreateView { view, or_replace, is_temporary, columns, query, text }))
    }

    /// No index blocks a writer, and none has an order, so `CONCURRENTLY` and a direction change nothing.
    pub(super) fn create_index(&mut self, is_unique: bool) -> Result<Define> {
        self.skip_one_of(&["concurrently"]);
        let if_not_exists = self.eat("if not exists");
        let name = (if_not_exists || !self.is_next("on")).then(|| self.label()).transpose()?;
        self.expect("on")?;
        let table = self.only_name()?;
        if self.eat("using") && !self.eat("btree") && !self.eat("hash") {
            return Err(SqlError::unsupported(format!("an index USING {}", self.upcoming(1))));
        }
        let columns = self.bracketed(|words| {
            let column = words.label().ok();
            words.skip_one_of(&["asc", "desc"]);
            words.skip_one_of(&["nulls first", "nulls last"]);
            let column = column.filter(|_| words.is_at(&Token::Comma) || words.is_at(&Token::RParen));
            column.ok_or_else(|| SqlError::unsupported("an index on anything but plain columns"))
        })?;
        self.skip_one_of(&["nulls distinct"]);
        self.refuse(&["include", "nulls not distinct", "with", "tablespace"])?;
        if self.is_next("where") {
            return Err(SqlError::unsupported("a partial index"));
        }
        Ok(Define::CreateIndex(CreateIndex { name, if_not_exists, table, columns, is_unique }))
    }

    pub(super) fn create_schema(&mut self) -> Result<Define> {
        let if_not_exists = self.eat("if not exists");
        let name = (!self.is_next("authorization")).then(|| self.label()).transpose()?;
        let owner = self.eat("authorization").then(|| self.role_name()).transpose()?;
        self.refuse(&["create", "grant"])?;
        Ok(Define::CreateSchema { name, if_not_exists, owner })
    }

    pub(super) fn comment(&mut self) -> Result<Define> {
        let (object, name, column) = match self.object() {
            Some(Object::Index) => return Err(SqlError::unsupported("COMMENT ON INDEX")),
            Some(object) => (Some(object), self.name()?, None),
            None if self.eat("column") => {
                let mut parts = self.dotted()?;
                let column = parts.pop().filter(|_| !parts.is_empty()).ok_or_else(|| self.unexpected())?;
                (None, Name::of(parts)?, Some(column))
            }
            None => return Err(SqlError::unsupported(format!("COMMENT ON {}", self.upcoming(1)))),
        };
        self.expect("is")?;
        let text = if self.eat("null") { None } else { Some(self.string()?).filter(|text| !text.is_empty()) };
        Ok(Define::Comment(Comment { object, name, column, text }))
    }
}
