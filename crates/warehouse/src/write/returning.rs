//! `RETURNING`: a select list over each written row, and over the rows of `FROM` or `USING` that it was joined to.
//!
//! What it reads of the joined tables is added to the statement's query as extra outputs, and read from there.

use std::ops::ControlFlow;
use std::sync::Arc;

use tricklehouse_query::sqlparser::ast::{Expr, SelectItem, SelectItemQualifiedWildcardKind, visit_expressions_mut};
use tricklehouse_query::{Input, column_name, identifier};
use tricklehouse_store::TableDef;
use tricklehouse_types::{Result, SqlType};

use crate::ResultColumn;
use crate::formula::{self, Formula};
use crate::planner::Planner;
use crate::syntax::{Action, Write, tree};

/// What the extra outputs are called. No SQL text can spell it.
const JOINED: &str = "\0joined";

pub(super) struct Returning {
    /// Over the table's columns, and then the extra outputs.
    pub formula: Formula,
    pub columns: Arc<[ResultColumn]>,
    pub extra_outputs: Vec<SelectItem>,
}

impl Returning {
    pub fn new(planner: &mut Planner<'_>, write: &Write, def: &TableDef) -> Result<Option<Self>> {
        if write.returning.is_empty() {
            return Ok(None);
        }
        let own = formula::input(&write.alias, def);
        let mut joined =
            Joined { write, outputs: Vec::new(), input: Input { qualifier: JOINED.into(), columns: Vec::new() } };
        let mut items = Vec::new();
        for item in &write.returning {
            match &write.action {
                Action::Modify(modify) if !modify.joined.is_empty() => {
                    items.extend(joined.restate(planner, item, def)?)
                }
                _ => items.push(item.clone()),
            }
        }
        let (formula, columns) = Formula::select_list(planner, &[own, joined.input], &items)?;
        Ok(Some(Self { formula, columns, extra_outputs: joined.outputs }))
    }
}

struct Joined<'a> {
    write: &'a Write,
    outputs: Vec<SelectItem>,
    input: Input,
}

impl Joined<'_> {
    /// One item of `RETURNING`, as items that read only the table and the extra outputs.
    fn restate(&mut self, planner: &mut Planner<'_>, item: &SelectItem, def: &TableDef) -> Result<Vec<SelectItem>> {
        let alias = &self.write.alias;
        let (mut expr, name) = match item {
            SelectItem::UnnamedExpr(expr) => (expr.clone(), column_name(expr)),
            SelectItem::ExprWithAlias { expr, alias } => (expr.clone(), identifier(alias)),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _)
                if tree::is_named(table, alias) =>
            {
                return Ok(vec![item.clone()]);
            }
            wildcard => {
                // A bare `*` starts with the table's columns and its row id as they were, not as they are written.
                let own = if matches!(wildcard, SelectItem::Wildcard(_)) { def.columns().count() + 1 } else { 0 };
                let written =
                    def.columns().take(own).map(|column| (tree::column(alias, &column.name), column.name.clone()));
                let others = self.add(planner, wildcard.clone(), def)?.into_iter().skip(own);
                return Ok(written.chain(others).map(|(expr, name)| tree::aliased(expr, &name)).collect());
            }
        };
        let failure = visit_expressions_mut(&mut expr, |expr| {
            let is_own = |(table, name): &(Option<String>, String)| {
                table.as_ref().map_or(def.column_named(name).is_some(), |it| it == alias)
            };
            match tree::as_column(expr).filter(|_| !matches!(expr, Expr::Nested(_))) {
                Some(column) if !is_own(&column) => match self.add(planner, SelectItem::UnnamedExpr(expr.clone()), def)
                {
                    Ok(mut added) => *expr = added.remove(0).0,
                    Err(error) => return ControlFlow::Break(error),
                },
                // Only to refuse a name that a joined table has too.
                Some((None, _))
                    if let Err(error) = self.describe(planner, SelectItem::UnnamedExpr(expr.clone()), def) =>
                {
                    return ControlFlow::Break(error);
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        failure.break_value().map_or(Ok(vec![tree::aliased(expr, &name)]), Err)
    }

    /// Makes `item` an extra output. Gives a reference to each of its columns, with that column's own name.
    fn add(&mut self, planner: &mut Planner<'_>, item: SelectItem, def: &TableDef) -> Result<Vec<(Expr, String)>> {
        let mut added = Vec::new();
        for (name, sql_type) in self.describe(planner, item.clone(), def)? {
            let number = format!("{JOINED}{}", self.input.columns.len());
            added.push((tree::column(JOINED, &number), name));
            self.input.columns.push((number, sql_type));
        }
        self.outputs.push(item);
        Ok(added)
    }

    fn describe(&self, planner: &mut Planner<'_>, item: SelectItem, def: &TableDef) -> Result<Vec<(String, SqlType)>> {
        planner.describe(&super::modify::select(self.write, def, vec![item]), &[])
    }
}
