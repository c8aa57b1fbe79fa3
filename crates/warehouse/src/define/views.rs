//! Views, and what they ask of changes to the tables that they read.
//!
//! A view is its query's text, and a *binding* for each name in it. Bindings follow renames, and hide columns that
//! were added later, and constants such as `'today'` are spelled out, so the text goes on meaning what it did.

use std::sync::Arc;

use tricklehouse_store::{Kind, TableDef, TableId, TableName, ViewDef};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Definer;
use crate::catalog;
use crate::names::{self, Actor, TEMPORARY};
use crate::planner::Context;
use crate::syntax::{ColumnSpec, CreateView, tree};

impl Definer<'_> {
    pub(super) fn create_view(&mut self, create: &CreateView) -> Result<()> {
        if !tree::parameters_in(&create.query).is_empty() {
            return Err(SqlState::UNDEFINED_PARAMETER.error("a view cannot have a parameter"));
        }
        let (outputs, bindings, query) = self.context.pin_query(self.transaction, &create.text)?;
        if create.columns.len() > outputs.len() {
            return Err(SqlState::SYNTAX_ERROR.error("CREATE VIEW specifies more column names than columns"));
        }
        let is_temporary = create.is_temporary || bindings.iter().any(|it| it.table.schema.starts_with(TEMPORARY));
        let name = self.context.user.new_name(self.transaction, &create.view, is_temporary)?;
        let replaced = self.transaction.table_id(&name).filter(|_| create.or_replace);
        let mut def = replaced.map_or_else(|| self.new_def(name.clone()), |id| self.to_change(id))?;
        if replaced.is_some() && def.kind == Kind::Table {
            return Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{name}\" is not a view")));
        }
        if replaced.is_some() && bindings.iter().any(|binding| self.reads(&binding.table, &name)) {
            return Err(SqlState::INVALID_OBJECT_DEFINITION.error(format!("view \"{name}\" would read itself")));
        }
        let unfit = |message: String| Err(SqlState::INVALID_TABLE_DEFINITION.error(message));
        let old: Vec<_> = def.columns().map(|column| (column.name.clone(), column.sql_type, column.id)).collect();
        if outputs.len() < old.len() {
            return unfit("cannot drop columns from view".into());
        }
        for (at, (own_name, sql_type)) in outputs.into_iter().enumerate() {
            let name = create.columns.get(at).cloned().unwrap_or(own_name);
            match old.get(at) {
                Some((old, ..)) if *old != name => {
                    return unfit(format!("cannot change name of view column \"{old}\" to \"{name}\""));
                }
                Some((_, old, _)) if old.oid() != sql_type.oid() => {
                    return unfit(format!(
                        "cannot change data type of view column \"{name}\" from {old} to {sql_type}"
                    ));
                }
                Some((.., id)) => def.column_mut(*id).sql_type = sql_type,
                None => drop(self.add_column(&mut def, &ColumnSpec::plain(name, sql_type))?),
            }
        }
        def.kind = Kind::View(ViewDef { query, bindings });
        def.rights.origin = def.rights.origin.or(replaced);
        replaced.into_iter().try_for_each(|id| self.transaction.drop_table(id))?;
        Ok(self.transaction.create_table(def).map(drop)?)
    }

    /// Whether `relation` is `read`, or a view that reads it, however indirectly.
    fn reads(&self, relation: &TableName, read: &TableName) -> bool {
        let mut found = vec![read.clone()];
        for at in 0.. {
            let Some(next) = found.get(at) else { break };
            let readers: Vec<_> = self.readers(next).into_iter().map(|(_, def)| def.name.clone()).collect();
            readers.into_iter().for_each(|reader| found.extend((!found.contains(&reader)).then_some(reader)));
        }
        found.contains(relation)
    }

    /// The views that name this table or view.
    pub(super) fn readers(&self, table: &TableName) -> Vec<(TableId, Arc<TableDef>)> {
        let mut views = names::relations(self.transaction);
        views.retain(
            |(_, def)| matches!(&def.kind, Kind::View(view) if view.bindings.iter().any(|it| it.table == *table)),
        );
        views
    }

    /// Has views and foreign keys follow a change of a table's name, or of a column's. A column may also be gone.
    pub(super) fn follow(
        &mut self,
        from: &TableName,
        to: &TableName,
        column: Option<(&str, Option<&str>)>,
    ) -> Result<()> {
        let renamed = |name: &mut String| match column.filter(|(old, _)| old == name) {
            Some((_, new)) => new.map(|new| *name = new.to_owned()).is_some(),
            None => true,
        };
        for (id, before) in names::relations(self.transaction) {
            let mut def = TableDef::clone(&before);
            if let Kind::View(view) = &mut def.kind {
                for binding in view.bindings.iter_mut().filter(|binding| binding.table == *from) {
                    binding.table = to.clone();
                    binding.columns.retain_mut(|(_, now)| renamed(now));
                }
            }
            def.foreign_keys.retain_mut(|key| {
                let is_concerned = key.parent == *from;
                if is_concerned {
                    key.parent = to.clone();
                }
                !is_concerned || key.parent_columns.iter_mut().all(renamed)
            });
            if def != *before {
                self.transaction.alter_table(id, def)?;
            }
        }
        Ok(())
    }

    /// The views on a table that no longer give the columns that they did, now that it has changed.
    pub(super) fn broken_readers(&self, table: &TableName) -> Vec<(TableId, Arc<TableDef>)> {
        let mut views = self.readers(table);
        // Whoever's they are, and whatever their owners may read by now.
        let context = Context {
            user: &Arc::new(Actor { is_unchecked: true, ..Actor::clone(self.context.user) }),
            ..*self.context
        };
        views.retain(|(_, view)| {
            let name = catalog::exactly(&view.name);
            let outputs = context.planner(self.transaction).describe(&tree::select_all(&name), &[]);
            !outputs.is_ok_and(|outputs| outputs.iter().map(|it| it.1).eq(view.columns().map(|it| it.sql_type)))
        });
        views
    }

    pub(super) fn check_readers(&self, table: &TableName) -> Result<()> {
        match self.broken_readers(table).first() {
            Some((_, view)) => {
                Err(SqlError::unsupported(format!("changing a column of \"{table}\" that a view reads"))
                    .with_detail(format!("View {} depends on it.", view.name)))
            }
            None => Ok(()),
        }
    }
}
