//! Constraints and indexes, and the names that they get if none is given.

use tricklehouse_store::{Check, ColumnId, ForeignKey, Index, Privileges, TableDef, TableId, TableName};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Definer;
use crate::access::Need;
use crate::syntax::{Constraint, CreateIndex, Name, Rule, columns, tree};
use crate::warehouse::blocking_if;
use crate::write::{Rules, check_unique};
use crate::{catalog, formula, names};

impl Definer<'_> {
    /// Changes only the definition.
    pub(super) fn add_constraint(&self, def: &mut TableDef, constraint: &Constraint) -> Result<()> {
        let name =
            |def: &TableDef, columns: &[String], suffix| self.constraint_name(def, &constraint.name, columns, suffix);
        match &constraint.rule {
            Rule::PrimaryKey if !def.key.is_empty() => {
                let message = format!("multiple primary keys for table \"{}\" are not allowed", def.name);
                return Err(SqlState::INVALID_TABLE_DEFINITION.error(message));
            }
            Rule::PrimaryKey => {
                // Named now, so that it keeps its name when the table is renamed.
                def.key_name = Some(name(def, &[], "pkey")?);
                def.key = comparable(def, &constraint.columns, "a primary key")?;
                def.key.clone().into_iter().for_each(|id| def.column_mut(id).not_null = true);
            }
            Rule::Unique => {
                let (name, columns) =
                    (name(def, &constraint.columns, "key")?, comparable(def, &constraint.columns, "UNIQUE")?);
                def.indexes.push(Index { name, columns, is_unique: true, is_constraint: true });
            }
            Rule::Check(condition) => {
                if tree::has_subquery(condition) || !tree::parameters_in(condition).is_empty() {
                    return Err(SqlError::unsupported("a subquery or a parameter in a check constraint"));
                }
                // Without the table's name, which may change.
                let condition = columns::rewritten(condition, |table, name| {
                    (table == Some(&def.name.name)).then(|| columns::bare(name))
                });
                let mut read: Vec<_> = columns::references(&condition).into_iter().map(|(_, name)| name).collect();
                read.truncate(usize::from(read.len() == 1));
                let input = formula::input(&def.name.name, def);
                let condition = self.context.pin_expression(self.transaction, &[input], &condition, None)?;
                def.checks.push(Check { name: name(def, &read, "check")?, condition });
                def.checks.sort_by(|a, b| a.name.cmp(&b.name));
                Rules::new(&mut self.context.planner(self.transaction), def)?;
            }
            Rule::ForeignKey(parent, parent_columns) => {
                let name = name(def, &constraint.columns, "fkey")?;
                let key = self.foreign_key(def, name, &constraint.columns, (parent, parent_columns))?;
                def.foreign_keys.push(key);
            }
        }
        Ok(())
    }

    pub(super) fn rename_constraint(&self, def: &mut TableDef, name: &str, to: &str) -> Result<()> {
        if !def.key.is_empty() {
            def.key_name = Some(def.key_constraint());
        }
        let suffix = if index_names(def).any(|known| known == name) { "key" } else { "check" };
        let (to, missing) = (self.constraint_name(def, &Some(to.to_owned()), &[], suffix), missing(def, name));
        let uniques = def.indexes.iter_mut().filter(|it| it.is_constraint).map(|it| &mut it.name);
        let others =
            def.checks.iter_mut().map(|it| &mut it.name).chain(def.foreign_keys.iter_mut().map(|it| &mut it.name));
        let renamed =
            def.key_name.iter_mut().chain(uniques).chain(others).find(|known| *known == name).ok_or(missing)?;
        *renamed = to?;
        def.checks.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    fn foreign_key(
        &self,
        def: &TableDef,
        name: String,
        columns: &[String],
        (parent, named): (&Name, &[String]),
    ) -> Result<ForeignKey> {
        let is_itself = parent.name == def.name.name && parent.schema.as_ref().is_none_or(|it| *it == def.name.schema);
        let parent = if is_itself {
            def
        } else {
            self.transaction.def(self.context.user.resolve_table(
                self.transaction,
                parent,
                Need::SomeColumn(Privileges::REFERENCES),
            )?)?
        };
        let parent_columns = match named {
            [] => parent.key.iter().map(|id| parent.column(*id).name.clone()).collect(),
            named => named.to_vec(),
        };
        let ids: Vec<_> = catalog::columns(parent, &parent_columns)?.iter().map(|column| column.id).collect();
        let mut uniques = parent.unique_indexes().map(|index| &index.columns).chain([&parent.key]);
        if ids.is_empty() || !uniques.any(|unique| catalog::are_same_columns(unique, &ids)) {
            let message = format!("there is no unique constraint matching given keys for table \"{}\"", parent.name);
            return Err(SqlState::INVALID_FOREIGN_KEY.error(message));
        }
        if parent_columns.len() != columns.len() {
            let message = "number of referencing and referenced columns for foreign key disagree";
            return Err(SqlState::INVALID_FOREIGN_KEY.error(message));
        }
        let columns = catalog::columns(def, columns)?.iter().map(|column| column.id).collect();
        Ok(ForeignKey { name, columns, parent: parent.name.clone(), parent_columns })
    }

    /// Gives a table a definition that may have new rules, which its rows must pass.
    pub(super) fn tighten(&mut self, table: TableId, def: TableDef) -> Result<()> {
        let before = self.transaction.table(table)?;
        self.transaction.alter_table(table, def)?;
        let view = self.transaction.table(table)?;
        self.check_rows(table, view.def(), Some(before.def()))
    }

    /// Tests all of a table's rows by the rules that it did not have `before`.
    pub(super) fn check_rows(&self, table: TableId, def: &TableDef, before: Option<&TableDef>) -> Result<()> {
        let checks: Vec<_> =
            def.checks.iter().filter(|it| before.is_none_or(|old| !old.checks.contains(it))).cloned().collect();
        let indexes: Vec<_> =
            def.unique_indexes().filter(|it| before.is_none_or(|old| !old.indexes.contains(it))).collect();
        if checks.is_empty() && indexes.is_empty() {
            return Ok(());
        }
        let (view, rules) =
            (self.transaction.table(table)?, Rules::of(&mut self.context.planner(self.transaction), def, &checks)?);
        blocking_if(true, || {
            let rows = view.live_blocks()?;
            rules.check(def, &rows, self.context)?;
            indexes.iter().try_for_each(|index| check_unique(&view, index, &rows))
        })
    }

    pub(super) fn create_index(&mut self, create: &CreateIndex) -> Result<()> {
        let table = self.context.user.resolve_table(self.transaction, &create.table, Need::Ownership)?;
        let mut def = self.to_change(table)?;
        if create.is_unique {
            names::check_not_mirrored(self.transaction, &def.name)?;
        }
        let name = match self.constraint_name(&def, &create.name, &create.columns, "idx") {
            Ok(name) => name,
            Err(taken) => return self.skip(create.if_not_exists, taken),
        };
        let columns = comparable(&def, &create.columns, "an index")?;
        def.indexes.push(Index { name, columns, is_unique: create.is_unique, is_constraint: false });
        self.tighten(table, def)
    }

    /// Returns whether there was one.
    pub(super) fn drop_index(&mut self, name: &Name) -> Result<bool> {
        let mut places = self.context.user.places(name).into_iter();
        let Some(table) = places.find_map(|schema| self.indexed_table(&TableName::new(schema, &name.name))) else {
            return Ok(false);
        };
        let mut def = self.to_change(table)?;
        if def.indexes.extract_if(.., |index| index.name == name.name && !index.is_constraint).count() == 0 {
            let message = format!("cannot drop index {name} because a constraint on table {} requires it", def.name);
            return Err(SqlState::DEPENDENT_OBJECTS_STILL_EXIST.error(message).with_hint("Drop the constraint."));
        }
        Ok(self.transaction.alter_table(table, def).map(|()| true)?)
    }

    /// The table that has an index, or a key, of this name.
    pub(super) fn indexed_table(&self, index: &TableName) -> Option<TableId> {
        let has_it =
            |def: &TableDef| def.name.schema == index.schema && index_names(def).any(|name| *name == index.name);
        names::relations(self.transaction).into_iter().find(|(_, def)| has_it(def)).map(|(id, _)| id)
    }

    /// `given` if it is free, or else a free name after PostgreSQL's pattern.
    pub(super) fn constraint_name(
        &self,
        def: &TableDef,
        given: &Option<String>,
        columns: &[String],
        suffix: &str,
    ) -> Result<String> {
        let is_index = !matches!(suffix, "check" | "fkey");
        let is_in_table = |name: &String| constraint_names(def).any(|known| known == name);
        let is_in_schema = |name: &String| {
            let (name, itself) = (TableName::new(&def.name.schema, name), self.transaction.table_id(&def.name));
            self.transaction.table_id(&name).is_some() || self.indexed_table(&name).is_some_and(|it| Some(it) != itself)
        };
        let is_taken = |name: &String| is_in_table(name) || (is_index && is_in_schema(name));
        match given {
            Some(name) if !is_taken(name) => Ok(name.clone()),
            Some(name) if is_index => {
                Err(SqlState::DUPLICATE_TABLE.error(format!("relation \"{name}\" already exists")))
            }
            Some(name) => {
                let message = format!("constraint \"{name}\" for relation \"{}\" already exists", def.name);
                Err(SqlState::DUPLICATE_OBJECT.error(message))
            }
            None => {
                let stem = [std::slice::from_ref(&def.name.name), columns, &[suffix.to_owned()]].concat().join("_");
                let mut numbered =
                    std::iter::once(stem.clone()).chain((1..).map(|number: u32| format!("{stem}{number}")));
                Ok(numbered.find(|name| !is_taken(name)).unwrap_or_default())
            }
        }
    }
}

fn index_names(def: &TableDef) -> impl Iterator<Item = &String> {
    def.key_name.iter().chain(def.indexes.iter().map(|index| &index.name))
}

fn constraint_names(def: &TableDef) -> impl Iterator<Item = &String> {
    index_names(def).chain(def.checks.iter().map(|it| &it.name)).chain(def.foreign_keys.iter().map(|it| &it.name))
}

pub(super) fn missing(def: &TableDef, name: &str) -> SqlError {
    SqlState::UNDEFINED_OBJECT.error(format!("constraint \"{name}\" of relation \"{}\" does not exist", def.name))
}

/// Any but the key. Returns whether there was one.
pub(super) fn drop_constraint(def: &mut TableDef, name: &str) -> bool {
    let before = constraint_names(def).count();
    def.indexes.retain(|index| !index.is_constraint || index.name != name);
    def.checks.retain(|check| check.name != name);
    def.foreign_keys.retain(|key| key.name != name);
    constraint_names(def).count() < before
}

/// Columns whose equal values have equal bytes.
fn comparable(def: &TableDef, names: &[String], what: &str) -> Result<Vec<ColumnId>> {
    let columns = catalog::columns(def, names)?;
    check_comparable(def, columns.iter().map(|column| column.id), what)?;
    Ok(columns.iter().map(|column| column.id).collect())
}

pub(super) fn check_comparable(def: &TableDef, ids: impl Iterator<Item = ColumnId>, what: &str) -> Result<()> {
    let unlike = ids.map(|id| def.column(id).sql_type).find(|sql_type| sql_type.has_unlike_equals());
    unlike.map_or(Ok(()), |sql_type| Err(SqlError::unsupported(format!("{what} of type {sql_type}"))))
}

/// Has the checks follow a column's new name. Those that read a column which is gone go too.
pub(super) fn follow_in_checks(def: &mut TableDef, old: &str, new: Option<&str>) -> Result<()> {
    for mut check in std::mem::take(&mut def.checks) {
        let condition = tree::expression(&check.condition)?;
        if columns::references(&condition).iter().any(|(_, name)| name == old) {
            let Some(new) = new else { continue };
            check.condition =
                tree::text(&columns::rewritten(&condition, |_, name| (name == old).then(|| columns::bare(new))))?;
        }
        def.checks.push(check);
    }
    Ok(())
}
