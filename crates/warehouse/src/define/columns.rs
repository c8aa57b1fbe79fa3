//! The checks on a column, which `CREATE TABLE` and `ALTER TABLE` share.

use tricklehouse_query::sqlparser::ast::Expr;
use tricklehouse_store::{Column, ColumnId, Identity, TableDef};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::Definer;
use crate::catalog::ROW_ID;
use crate::formula::{Formula, assignment};
use crate::planner::target;
use crate::syntax::{ColumnSpec, IdentitySpec, tree};

/// PostgreSQL's limit. Dropped columns count, as they do there.
const MAX_COLUMNS: usize = 1600;

impl Definer<'_> {
    pub(super) fn add_column(&self, def: &mut TableDef, spec: &ColumnSpec) -> Result<ColumnId> {
        check_name_is_free(def, &spec.name)?;
        if def.columns_ever() >= MAX_COLUMNS {
            return Err(SqlState::TOO_MANY_COLUMNS.error(format!("tables can have at most {MAX_COLUMNS} columns")));
        }
        let column = def.add_column(&spec.name, spec.sql_type);
        column.not_null = spec.not_null;
        self.set_default(column, spec.default.as_ref())?;
        spec.identity.iter().try_for_each(|identity| self.set_identity(column, identity))?;
        Ok(column.id)
    }

    pub(super) fn set_identity(&self, column: &mut Column, spec: &IdentitySpec) -> Result<()> {
        let IdentitySpec { is_always, start, increment } = *spec;
        if increment == 0 {
            return Err(SqlState::INVALID_PARAMETER_VALUE.error("INCREMENT must not be zero"));
        }
        let (counter, start) = (self.context.shared.store.create_counter(), start.unwrap_or(increment.signum()));
        column.identity = Some(Identity { counter, start, first: start, increment, is_always });
        check_identity_type(column)
    }

    /// A new counter, so that a rollback goes back to the old one.
    pub(super) fn restart(&self, column: &mut Column, with: Option<i64>) {
        if let Some(identity) = &mut column.identity {
            (identity.counter, identity.first) =
                (self.context.shared.store.create_counter(), with.unwrap_or(identity.start));
        }
    }

    pub(super) fn set_default(&self, column: &mut Column, default: Option<&Expr>) -> Result<()> {
        if default.is_some_and(|default| !tree::parameters_in(default).is_empty()) {
            return Err(SqlError::unsupported("a parameter in a default"));
        }
        let pin = |default| self.context.pin_expression(self.transaction, &[], default, target(column));
        default.map(pin).transpose().map(|pinned| column.default = pinned).map_err(|error| match error.state() {
            SqlState::UNDEFINED_COLUMN => SqlError::unsupported("a column reference in a default"),
            _ => error,
        })
    }

    pub(super) fn default_of(&self, column: &Column) -> Result<Formula> {
        Formula::new(&mut self.context.planner(self.transaction), &[], vec![assignment(column, None)?])
    }
}

pub(super) fn check_name_is_free(def: &TableDef, name: &str) -> Result<()> {
    if name == ROW_ID {
        return Err(
            SqlState::DUPLICATE_COLUMN.error(format!("column name \"{name}\" conflicts with a system column name"))
        );
    }
    match def.column_named(name) {
        Some(_) => {
            Err(SqlState::DUPLICATE_COLUMN
                .error(format!("column \"{name}\" of relation \"{}\" already exists", def.name)))
        }
        None => Ok(()),
    }
}

pub(super) fn check_identity_type(column: &Column) -> Result<()> {
    match column.sql_type {
        SqlType::SmallInt | SqlType::Integer | SqlType::BigInt => Ok(()),
        _ if column.identity.is_none() => Ok(()),
        _ => Err(SqlState::INVALID_PARAMETER_VALUE.error("identity column type must be smallint, integer, or bigint")),
    }
}
