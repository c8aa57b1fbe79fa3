//! What a write asks of its table. A write reads its own table unchecked, since it carries over columns that its user
//! may not see, so all that it could reveal or change is settled here, from its text.
//!
//! - Any name in the statement that could mean a column of the table counts as reading that column.

use std::ops::ControlFlow;

use tricklehouse_query::identifier;
use tricklehouse_query::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, Select, SelectItem,
    SelectItemQualifiedWildcardKind, Visit, Visitor,
};
use tricklehouse_store::{Column, OnConflict, Privileges, TableDef};
use tricklehouse_types::{Result, SqlError};

use super::{Need, Permit};
use crate::catalog;
use crate::syntax::{Action, ConflictAction, ConflictTarget, MergeAction, Write};

/// All but the columns of an `INSERT`, which only its plan can count.
pub(crate) fn check_write(permit: &Permit, write: &Write, def: &TableDef) -> Result<()> {
    if permit.held == Privileges::OF_TABLE {
        return Ok(());
    }
    let mut reads = Reads { def, alias: &write.alias, found: Vec::new() };
    let assign = |reads: &mut Reads<'_>, assignments: &[(String, Expr)]| {
        assignments.iter().for_each(|(_, value)| reads.add(value));
        let assigned = assignments.iter().map(|(name, _)| catalog::column(def, name)).collect::<Result<Vec<_>>>()?;
        permit.require_on(Privileges::UPDATE, assigned)
    };
    match &write.action {
        Action::Insert(insert) => {
            permit.require(Need::SomeColumn(Privileges::INSERT))?;
            if let Some(clause) = &insert.on_conflict {
                match &clause.target {
                    Some(ConflictTarget::Columns(names)) => reads.found.extend(catalog::columns(def, names)?),
                    Some(ConflictTarget::Constraint(name)) => {
                        let index = def.indexes.iter().find(|index| index.name == *name);
                        reads.found.extend(index.map_or(&def.key, |it| &it.columns).iter().map(|id| def.column(*id)));
                    }
                    None => {}
                }
                if let ConflictAction::Update { assignments, filter } = &clause.action {
                    assign(&mut reads, assignments)?;
                    reads.add(filter);
                }
            }
        }
        Action::Modify(modify) => {
            match &modify.assignments {
                Some(assignments) => assign(&mut reads, assignments)?,
                None => permit.require(Need::Whole(Privileges::DELETE))?,
            }
            reads.add(&modify.filter);
            reads.add(&modify.joined);
        }
        Action::Merge(merge) => {
            reads.add(&merge.on);
            for clause in &merge.clauses {
                reads.add(&clause.condition);
                match &clause.action {
                    MergeAction::Nothing => permit.require(Need::SomeColumn(Privileges::SELECT))?,
                    MergeAction::Delete => permit.require(Need::Whole(Privileges::DELETE))?,
                    MergeAction::Update(assignments) => assign(&mut reads, assignments)?,
                    MergeAction::Insert { columns, values, .. } => {
                        reads.add(values);
                        permit
                            .require_on(Privileges::INSERT, crate::write::given_columns(def, columns, values.len())?)?;
                    }
                }
            }
        }
    }
    reads.add(&write.returning);
    reads.add_wildcards(&write.returning, true);
    if reads.found.is_empty() { Ok(()) } else { permit.require_on(Privileges::SELECT, reads.found) }
}

/// For a `COPY` of the columns that are `given`.
pub(crate) fn check_load(permit: &Permit, given: &[&Column], rule: &OnConflict) -> Result<()> {
    permit.require_on(Privileges::INSERT, given.iter().copied())?;
    match rule {
        OnConflict::Replace | OnConflict::Update(_) => permit.require_on(Privileges::UPDATE, given.iter().copied()),
        OnConflict::Refuse | OnConflict::Skip | OnConflict::Add => Ok(()),
    }
}

/// The detail of a broken constraint shows a row, which is only for those who may read it.
pub(crate) fn discreet(error: SqlError, reads_all: bool) -> SqlError {
    if !reads_all && error.state().code().starts_with("23") { error.without_detail() } else { error }
}

struct Reads<'a> {
    def: &'a TableDef,
    alias: &'a str,
    found: Vec<&'a Column>,
}

impl Reads<'_> {
    fn add(&mut self, tree: &impl Visit) {
        let _ = tree.visit(self);
    }

    fn add_name(&mut self, parts: &[Ident]) {
        let parts: Vec<_> = parts.iter().map(identifier).collect();
        match parts.as_slice() {
            [name] if let Some(column) = self.def.column_named(name) => self.found.push(column),
            [.., table, name] if table == self.alias || table == "excluded" => {
                self.found.extend(self.def.column_named(name))
            }
            [.., table] if table == self.alias => self.found.extend(self.def.columns()),
            _ => {}
        }
    }

    /// For `table.*`.
    fn add_row(&mut self, table: &ObjectName) {
        if table.0.last().and_then(|part| part.as_ident()).is_none_or(|name| identifier(name) == self.alias) {
            self.found.extend(self.def.columns());
        }
    }

    fn add_wildcards(&mut self, items: &[SelectItem], is_in_scope: bool) {
        for item in items {
            match item {
                SelectItem::Wildcard(_) if is_in_scope => self.found.extend(self.def.columns()),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                    self.add_row(table)
                }
                _ => {}
            }
        }
    }
}

impl Visitor for Reads<'_> {
    type Break = ();

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.add_wildcards(&select.projection, false);
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            Expr::Identifier(name) => self.add_name(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(parts) => self.add_name(parts),
            Expr::QualifiedWildcard(table, _) => self.add_row(table),
            Expr::Function(call) if let FunctionArguments::List(list) = &call.args => {
                for argument in &list.args {
                    let (FunctionArg::Unnamed(arg)
                    | FunctionArg::Named { arg, .. }
                    | FunctionArg::ExprNamed { arg, .. }) = argument;
                    if let FunctionArgExpr::QualifiedWildcard(table) = arg {
                        self.add_row(table);
                    }
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
