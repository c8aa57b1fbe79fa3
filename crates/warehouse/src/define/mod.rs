//! `CREATE`, `ALTER`, `DROP`, `COMMENT`, `TRUNCATE` and `RESTORE TABLE`. All are ordinary parts of a transaction.

mod alter;
mod columns;
mod constraints;
mod derived;
mod like;
mod objects;
mod options;
mod restore;
mod show;
mod views;

use std::sync::Arc;

use arrow::array::RecordBatch;
use tricklehouse_query::sqlparser::ast::Query;
use tricklehouse_store::{OnConflict, Privileges, TableDef, TableId, TableName, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

pub(crate) use objects::check_kind;
pub(crate) use options::{check_distinct, invalid, unknown_option};
pub(crate) use show::{create_statement, table_options};

use crate::access::{Authority, Need};
use crate::planner::{Context, target};
use crate::syntax::{CreateTable, Define, Name, Object, Rule};
use crate::write::Feed;
use crate::{Outcome, Tag, names};

/// One statement's hold on its transaction and its session.
pub(crate) struct Definer<'a> {
    pub transaction: &'a mut Transaction,
    pub context: &'a Context<'a>,
    pub notices: &'a mut Vec<SqlError>,
}

impl Definer<'_> {
    pub async fn run(&mut self, define: &Define) -> Result<Outcome> {
        Ok(Outcome::Done(Tag::of(match define {
            Define::Create(create) => return self.create(create).await.map(Outcome::Done),
            Define::Role(statement) => self.role_statement(statement)?,
            Define::Grant(statement) => self.grant(statement)?,
            Define::Token(name, action) => return self.token(name, action),
            Define::CreateView(create) => self.create_view(create).map(|()| "CREATE VIEW")?,
            Define::CreateIndex(create) => self.create_index(create).map(|()| "CREATE INDEX")?,
            Define::CreateSchema { name, if_not_exists, owner } => {
                self.create_schema(name.as_deref(), owner.as_ref(), *if_not_exists).map(|()| "CREATE SCHEMA")?
            }
            Define::Alter { object, table, if_exists, alterations } => {
                match self.context.user.find(self.transaction, table)? {
                    Some(id) => self.alter(id, *object, alterations).await?,
                    None => self.skip(*if_exists, names::no_such_table(table))?,
                }
                object.altered()
            }
            Define::Drop { object, names, if_exists, cascade } => {
                self.drop_objects(*object, names, *if_exists, *cascade)?;
                match object {
                    Object::Table => "DROP TABLE",
                    Object::View => "DROP VIEW",
                    Object::Index => "DROP INDEX",
                    Object::Schema => "DROP SCHEMA",
                }
            }
            Define::Comment(comment) => self.comment(comment).map(|()| "COMMENT")?,
            Define::Truncate { tables, restarts_identity } => tables
                .iter()
                .try_for_each(|table| self.truncate(table, *restarts_identity))
                .map(|()| "TRUNCATE TABLE")?,
            Define::Restore { table, commit } => {
                self.restore(table, commit)?;
                "RESTORE TABLE"
            }
        })))
    }

    pub fn authority(&self) -> Result<Authority<'_>> {
        self.context.user.authority(self.transaction)
    }

    /// Under `IF EXISTS` or `IF NOT EXISTS`, the error is only a notice.
    pub fn skip(&mut self, allowed: bool, error: SqlError) -> Result<()> {
        if !allowed {
            return Err(error);
        }
        let exists = [
            SqlState::DUPLICATE_TABLE,
            SqlState::DUPLICATE_COLUMN,
            SqlState::DUPLICATE_OBJECT,
            SqlState::DUPLICATE_SCHEMA,
        ]
        .contains(&error.state());
        let state = if exists { error.state() } else { SqlState::SUCCESSFUL_COMPLETION };
        self.notices.push(state.error(format!("{}, skipping", error.message())));
        Ok(())
    }

    /// The definition of something that this statement creates.
    fn new_def(&self, name: TableName) -> Result<TableDef> {
        if self.indexed_table(&name).is_some() {
            return Err(SqlState::DUPLICATE_TABLE.error(format!("relation \"{name}\" already exists")));
        }
        let authority = self.authority()?;
        authority.on_schema(&name.schema).require(Need::Whole(Privileges::CREATE))?;
        let mut def = TableDef::new(name);
        def.rights = authority.today.new_rights(&def.name, authority.role);
        def.forgets_history = def.name.schema.starts_with(names::TEMPORARY);
        Ok(def)
    }

    /// A copy of the definition of something that this statement changes or drops, as only its owner may.
    pub fn to_change(&self, id: TableId) -> Result<TableDef> {
        self.authority()?.on(id)?.require(Need::Ownership)?;
        Ok(TableDef::clone(self.transaction.def(id)?))
    }

    fn truncate(&mut self, name: &Name, restarts_identity: bool) -> Result<()> {
        let table = self.context.user.resolve_table(self.transaction, name, Need::Whole(Privileges::TRUNCATE))?;
        names::check_not_mirrored(self.transaction, &self.transaction.def(table)?.name)?;
        if restarts_identity {
            let mut def = self.to_change(table)?;
            let ids: Vec<_> = def.columns().map(|column| column.id).collect();
            ids.into_iter().for_each(|id| self.restart(def.column_mut(id), None));
            self.transaction.alter_table(table, def)?;
        }
        Ok(self.transaction.truncate(table)?)
    }

    async fn create(&mut self, create: &CreateTable) -> Result<Tag> {
        let mut def =
            self.new_def(self.context.user.new_name(self.transaction, &create.table, create.is_temporary)?)?;
        let replaced = self.transaction.table_id(&def.name);
        if replaced.is_some() && !create.or_replace {
            let exists = SqlState::DUPLICATE_TABLE.error(format!("relation \"{}\" already exists", def.name));
            return self.skip(create.if_not_exists, exists).map(|()| Tag::of("CREATE TABLE"));
        }
        if let Some(old) = replaced {
            names::check_is_table(&self.to_change(old)?)?;
        }
        if let Some((query, names, _)) = &create.source {
            self.add_query_columns(&mut def, query, names)?;
        }
        for place in 0..=create.columns.len() {
            let mut likes = create.likes.iter().filter(|like| like.place == place);
            likes.try_for_each(|like| self.add_like(&mut def, like))?;
            create.columns.get(place).map(|column| self.add_column(&mut def, column)).transpose()?;
        }
        // A foreign key may point at the table's own key.
        let (pointers, others): (Vec<_>, Vec<_>) =
            create.constraints.iter().partition(|it| matches!(it.rule, Rule::ForeignKey(..)));
        others.into_iter().chain(pointers).try_for_each(|constraint| self.add_constraint(&mut def, constraint))?;
        self.set_options(&mut def, &create.options)?;
        def.rebuilt = replaced.is_some();

        let feed = create.source.as_ref().filter(|(_, _, with_data)| *with_data);
        let feed =
            feed.map(|(query, ..)| Feed { query: Query::clone(query), targets: def.columns().map(target).collect() });
        let name = def.name.clone();
        let rows = self.replace(replaced, def, feed.as_ref()).await?.1;
        if replaced.is_some() {
            self.check_readers(&name)?;
        }
        Ok(match (&create.source, feed) {
            (_, Some(_)) => Tag::counted("SELECT", rows),
            (Some(_), None) => Tag::of("CREATE TABLE AS"),
            (None, None) => Tag::of("CREATE TABLE"),
        })
    }

    /// Creates a table in the place of `old`, and fills it from `feed`, which still reads the old one.
    async fn replace(
        &mut self,
        old: Option<TableId>,
        mut def: TableDef,
        feed: Option<&Feed>,
    ) -> Result<(TableId, usize)> {
        let source = feed.map(|feed| feed.start(self.transaction, self.context)).transpose()?;
        if let Some(old) = old {
            def.keep_rights(old, self.transaction.def(old)?);
            // Rows that others commit meanwhile would go with the old table.
            self.transaction.require_unchanged(old)?;
            self.transaction.drop_table(old)?;
        }
        let (table, mut rows) = (self.transaction.create_table(def)?, 0);
        if let Some(source) = source {
            let insert = |batch: &RecordBatch| {
                rows += self.transaction.insert(table, batch.columns(), batch.num_rows(), &OnConflict::Refuse)?;
                Ok(())
            };
            Feed::drain(source, insert).await?;
        }
        let def = Arc::clone(self.transaction.def(table)?);
        self.check_rows(table, &def, None)?;
        Ok((table, rows))
    }
}
