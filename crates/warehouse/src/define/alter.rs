//! `ALTER TABLE`. Most changes touch only the definition.
//!
//! A change of key, a change of type that is not a widening, and a new column whose default differs from row to row
//! rebuild the table: a new one takes its name and a copy of its rows. Time travel still reads the old one.

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_store::{Column, ColumnId, Selection, TableDef, TableId, TableName};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::{Definer, columns, constraints, objects, options};
use crate::formula::assignment;
use crate::planner::target;
use crate::syntax::{Alteration, Name, Object, Rule, tree};
use crate::warehouse::blocking_if;
use crate::write::{Feed, Rules};
use crate::{catalog, names};

/// What the rows need so that they fit a changed definition.
enum Rows {
    Fit,
    MustHaveNoNull(ColumnId),
    /// A copy, in which an identity column is numbered.
    Number(ColumnId),
    /// A copy, in which one column may be computed anew.
    Rebuild(Option<(ColumnId, Box<Expr>)>),
}

impl Definer<'_> {
    pub(super) async fn alter(&mut self, mut table: TableId, object: Object, alterations: &[Alteration]) -> Result<()> {
        for alteration in alterations {
            let mut def = self.to_change(table)?;
            let name = def.name.clone();
            self.check_may_alter(&def, object, alteration)?;
            let rows = self.change(&mut def, alteration)?;
            options::check_additive(&def)?;
            let new_name = def.name.clone();
            match rows {
                Rows::Fit if matches!(alteration, Alteration::AddConstraint(_)) => self.tighten(table, def)?,
                Rows::Fit => self.transaction.alter_table(table, def)?,
                Rows::MustHaveNoNull(column) => {
                    blocking_if(true, || self.check_no_null(table, &def, column))?;
                    self.transaction.alter_table(table, def)?;
                }
                Rows::Rebuild(computed) => table = self.rebuild(table, &def, computed).await?,
                Rows::Number(column) => table = self.number(table, &def, column).await?,
            }
            self.tell_dependents(&name, &new_name, alteration)?;
        }
        Ok(())
    }

    fn check_may_alter(&self, def: &TableDef, object: Object, alteration: &Alteration) -> Result<()> {
        let renames = matches!(
            alteration,
            Alteration::RenameTable(_) | Alteration::RenameColumn { .. } | Alteration::SetSchema(_)
        );
        if object == Object::View {
            objects::check_kind(def, object)?;
        }
        if !renames {
            names::check_is_table(def)?;
        }
        if options::is_storage_only(alteration) {
            Ok(())
        } else {
            names::check_not_mirrored(self.transaction, &def.name)
        }
    }

    fn tell_dependents(&mut self, name: &TableName, new_name: &TableName, alteration: &Alteration) -> Result<()> {
        match alteration {
            Alteration::RenameTable(_) | Alteration::SetSchema(_) => self.follow(name, new_name, None),
            Alteration::RenameColumn { column, to } => self.follow(name, name, Some((column, Some(to)))),
            Alteration::SetType { .. } => self.check_readers(name),
            Alteration::DropColumn { column, cascade, .. } => {
                self.follow(name, name, Some((column, None)))?;
                let broken = self.broken_readers(name);
                for (_, view) in &broken {
                    self.cascade_to(
                        &format!("view {}", view.name),
                        &format!("column {column} of table {name}"),
                        *cascade,
                    )?;
                }
                self.drop_relations(broken.into_iter().collect(), *cascade)
            }
            _ => Ok(()),
        }
    }

    fn change(&mut self, def: &mut TableDef, alteration: &Alteration) -> Result<Rows> {
        let id_of = |def: &TableDef, name: &str| catalog::column(def, name).map(|column| column.id);
        match alteration {
            Alteration::AddColumn { column, if_not_exists } => {
                if let Err(taken) = columns::check_name_is_free(def, &column.name) {
                    return self.skip(*if_not_exists, taken).map(|()| Rows::Fit);
                }
                let id = self.add_column(def, column)?;
                let column = def.column_mut(id);
                if column.identity.is_some() {
                    return Ok(Rows::Number(id));
                }
                let default = self.default_of(column)?;
                if default.is_volatile() {
                    return Ok(Rows::Rebuild(Some((id, Box::new(assignment(column, None)?.0)))));
                }
                let missing = default.row(&[], self.context)?.remove(0);
                column.set_missing(&missing);
                if column.not_null && missing.is_null() {
                    return Ok(Rows::MustHaveNoNull(id));
                }
            }
            Alteration::DropColumn { column, if_exists, .. } => {
                let id = match id_of(def, column) {
                    Ok(id) => id,
                    Err(missing) => return self.skip(*if_exists, missing).map(|()| Rows::Fit),
                };
                if def.columns().count() == 1 {
                    return Err(SqlError::unsupported("a table without columns"));
                }
                def.drop_column(id);
                constraints::follow_in_checks(def, column, None)?;
                if def.key.contains(&id) {
                    return Ok(drop_key(def));
                }
            }
            Alteration::RenameColumn { column, to } => {
                let id = id_of(def, column)?;
                columns::check_name_is_free(def, to)?;
                def.column_mut(id).name.clone_from(to);
                constraints::follow_in_checks(def, column, Some(to))?;
            }
            Alteration::RenameTable(to) => {
                if def.name.name == *to {
                    return Err(SqlState::DUPLICATE_TABLE.error(format!("relation \"{to}\" already exists")));
                }
                def.name = self.new_def(TableName::new(&def.name.schema, to))?.name;
            }
            Alteration::SetSchema(schema) => {
                let moved = Name { schema: Some(schema.clone()), name: def.name.name.clone() };
                let moved = self.new_def(self.context.user.new_name(self.transaction, &moved, false)?)?;
                if def.forgets_history || moved.forgets_history {
                    return Err(SqlError::unsupported("moving a table into or out of a temporary schema"));
                }
                def.name = moved.name;
            }
            Alteration::AddIdentity { column, identity } => {
                let column = def.column_mut(id_of(def, column)?);
                if !column.not_null || column.identity.is_some() || column.default.is_some() {
                    let message = format!(
                        "column \"{}\" must be NOT NULL and have no default before it can be an identity",
                        column.name
                    );
                    return Err(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE.error(message));
                }
                self.set_identity(column, identity)?;
            }
            Alteration::SetGenerated { column, is_always } => {
                identity_column(def, column)?.identity.iter_mut().for_each(|identity| identity.is_always = *is_always)
            }
            Alteration::Restart { column, with } => self.restart(identity_column(def, column)?, *with),
            Alteration::DropIdentity { column, if_exists } => {
                match id_of(def, column).map(|_| identity_column(def, column))? {
                    Ok(column) => column.identity = None,
                    Err(error) => self.skip(*if_exists, error)?,
                }
            }
            Alteration::SetDefault { column, default } => {
                let column = def.column_mut(id_of(def, column)?);
                // That is how a serial column loses its numbering.
                if column.identity.take().is_some_and(|identity| identity.is_always) {
                    return Err(
                        SqlState::SYNTAX_ERROR.error(format!("column \"{}\" is an identity column", column.name))
                    );
                }
                self.set_default(column, default.as_ref())?
            }
            Alteration::SetNotNull { column, not_null } => {
                let id = id_of(def, column)?;
                if !not_null && def.key.contains(&id) {
                    return Err(
                        SqlState::INVALID_TABLE_DEFINITION.error(format!("column \"{column}\" is in a primary key"))
                    );
                }
                if !std::mem::replace(&mut def.column_mut(id).not_null, *not_null) && *not_null {
                    return Ok(Rows::MustHaveNoNull(id));
                }
            }
            Alteration::SetType { column, sql_type, using } => {
                let id = id_of(def, column)?;
                let widens = std::mem::replace(&mut def.column_mut(id).sql_type, *sql_type).widens_to(*sql_type);
                let indexed = def.key.iter().chain(def.indexes.iter().flat_map(|index| &index.columns));
                constraints::check_comparable(def, indexed.copied(), "a key or an index")?;
                Rules::new(&mut self.context.planner(self.transaction), def)?;
                let column = def.column(id);
                columns::check_identity_type(column)?;
                self.default_of(column)?;
                if using.is_some() || !widens {
                    return Ok(Rows::Rebuild(using.clone().map(|using| (column.id, Box::new(using)))));
                }
            }
            Alteration::AddConstraint(constraint) => {
                self.add_constraint(def, constraint)?;
                if matches!(constraint.rule, Rule::PrimaryKey) {
                    return Ok(Rows::Rebuild(None));
                }
            }
            Alteration::DropConstraint { name, if_exists } => {
                if !def.key.is_empty() && def.key_constraint() == *name {
                    return Ok(drop_key(def));
                }
                if constraints::drop_constraint(def, name) {
                    return Ok(Rows::Fit);
                }
                self.skip(*if_exists, constraints::missing(def, name))?;
            }
            Alteration::RenameConstraint { name, to } => self.rename_constraint(def, name, to)?,
            Alteration::SetOptions(options) => self.set_options(def, options)?,
            Alteration::ResetOptions(names) => names.iter().try_for_each(|name| options::reset_option(def, name))?,
        }
        Ok(Rows::Fit)
    }

    fn check_no_null(&self, table: TableId, def: &TableDef, column: ColumnId) -> Result<()> {
        let column = def.column(column);
        for part in self.transaction.table(table)?.parts(Selection::Live) {
            for block in 0..part.blocks() {
                self.context.canceller.check()?;
                let array = part.column(block, column)?;
                if array.null_count() > 0
                    && part.visible(block)?.offsets(array.len()).into_iter().any(|row| array.is_null(row))
                {
                    let message =
                        format!("column \"{}\" of relation \"{}\" contains null values", column.name, def.name);
                    return Err(SqlState::NOT_NULL_VIOLATION.error(message));
                }
            }
        }
        Ok(())
    }

    async fn number(&mut self, table: TableId, def: &TableDef, column: ColumnId) -> Result<TableId> {
        let identity = def.column(column).identity.ok_or_else(|| SqlError::internal("a column has no identity"))?;
        self.context.shared.store.draw(identity.counter, self.transaction.table(table)?.count(Selection::Live)? as u64);
        let numbers = format!("({}) + ({}) * (row_number() OVER () - 1)", identity.first, identity.increment);
        self.rebuild(table, def, Some((column, Box::new(tree::expression(&numbers)?)))).await
    }

    async fn rebuild(
        &mut self,
        table: TableId,
        def: &TableDef,
        computed: Option<(ColumnId, Box<Expr>)>,
    ) -> Result<TableId> {
        let name = catalog::exactly(&def.name);
        let value = |column: &Column| match &computed {
            Some((id, expr)) if *id == column.id => Expr::clone(expr),
            _ => tree::column(&name.name, &column.name),
        };
        let feed = Feed {
            query: tree::select_from(def.columns().map(value), &name),
            targets: def.columns().map(target).collect(),
        };
        Ok(self.replace(Some(table), def.for_rebuild(), Some(&feed)).await?.0)
    }
}

fn drop_key(def: &mut TableDef) -> Rows {
    (def.key, def.key_name) = Default::default();
    Rows::Rebuild(None)
}

fn identity_column<'a>(def: &'a mut TableDef, name: &str) -> Result<&'a mut Column> {
    let column = def.column_mut(catalog::column(def, name)?.id);
    let plain =
        || SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE.error(format!("column \"{name}\" is not an identity column"));
    Some(column).filter(|column| column.identity.is_some()).ok_or_else(plain)
}
