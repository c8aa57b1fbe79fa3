//! `ALTER TABLE`. Most changes touch only the definition.
//!
//! A change of key, a change of type that is not a widening, and a new column whose default differs from row to row
//! rebuild the table: a new one takes its name and a copy of its rows. Time travel still reads the old one.

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_store::{Column, ColumnId, Selection, TableDef, TableId};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::{Definer, columns, options};
use crate::catalog;
use crate::formula::assignment;
use crate::planner::target;
use crate::syntax::{Alteration, Name, tree};
use crate::warehouse::blocking_if;
use crate::write::Feed;

/// What the rows need so that they fit a changed definition.
enum Rows {
    Fit,
    MustHaveNoNull(ColumnId),
    /// A copy, in which one column may be computed anew.
    Rebuild(Option<(ColumnId, Box<Expr>)>),
}

impl Definer<'_> {
    pub(super) async fn alter(&mut self, mut table: TableId, alterations: &[Alteration]) -> Result<()> {
        for alteration in alterations {
            let mut def = TableDef::clone(self.transaction.def(table)?);
            let rows = self.change(&mut def, alteration)?;
            options::check_additive(&def)?;
            match rows {
                Rows::Fit => self.transaction.alter_table(table, def)?,
                Rows::MustHaveNoNull(column) => {
                    blocking_if(true, || self.check_no_null(table, &def, column))?;
                    self.transaction.alter_table(table, def)?;
                }
                Rows::Rebuild(computed) => table = self.rebuild(table, &def, computed).await?,
            }
        }
        Ok(())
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
            Alteration::DropColumn { column, if_exists } => {
                let id = match id_of(def, column) {
                    Ok(id) => id,
                    Err(missing) => return self.skip(*if_exists, missing).map(|()| Rows::Fit),
                };
                if def.columns().count() == 1 {
                    return Err(SqlError::unsupported("a table without columns"));
                }
                def.drop_column(id);
                if def.key.contains(&id) {
                    return Ok(drop_key(def));
                }
            }
            Alteration::RenameColumn { column, to } => {
                let id = id_of(def, column)?;
                columns::check_name_is_free(def, to)?;
                def.column_mut(id).name.clone_from(to);
            }
            Alteration::RenameTable(to) => {
                if def.name.name == *to {
                    return Err(SqlState::DUPLICATE_TABLE.error(format!("relation \"{to}\" already exists")));
                }
                def.name.name.clone_from(to);
            }
            Alteration::SetDefault { column, default } => {
                self.set_default(def.column_mut(id_of(def, column)?), default.as_ref())?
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
                let column = def.column_mut(id_of(def, column)?);
                let widens = std::mem::replace(&mut column.sql_type, *sql_type).widens_to(*sql_type);
                self.default_of(column)?;
                if using.is_some() || !widens {
                    return Ok(Rows::Rebuild(using.clone().map(|using| (column.id, Box::new(using)))));
                }
            }
            Alteration::AddKey(key) => return columns::set_key(def, key).map(|()| Rows::Rebuild(None)),
            Alteration::DropConstraint { name, if_exists } => {
                if !def.key.is_empty() && def.key_constraint() == *name {
                    return Ok(drop_key(def));
                }
                let message = format!("constraint \"{name}\" of relation \"{}\" does not exist", def.name);
                self.skip(*if_exists, SqlState::UNDEFINED_OBJECT.error(message))?;
            }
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

    async fn rebuild(
        &mut self,
        table: TableId,
        def: &TableDef,
        computed: Option<(ColumnId, Box<Expr>)>,
    ) -> Result<TableId> {
        let name = Name { schema: Some(def.name.schema.clone()), name: def.name.name.clone() };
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
