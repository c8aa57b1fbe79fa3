//! Finds and rewrites the references to columns in an expression.

use std::ops::ControlFlow;

use tricklehouse_query::identifier;
use tricklehouse_query::sqlparser::ast::{Expr, Ident, Query, Visit, VisitMut, VisitorMut, visit_expressions};

use super::Name;
use super::tree::{self, as_column};

/// Each reference, in subqueries too, with its qualifier.
pub(crate) fn references(tree: &impl Visit) -> Vec<(Option<String>, String)> {
    let mut found = Vec::new();
    let _ = visit_expressions(tree, |expr| {
        found.extend(as_column(expr).filter(|column| !found.contains(column)));
        ControlFlow::<()>::Continue(())
    });
    found
}

/// `expr` with each reference outside its subqueries for which `change` gives another.
pub(crate) fn rewritten(expr: &Expr, change: impl Fn(Option<&str>, &str) -> Option<Expr>) -> Expr {
    let mut expr = expr.clone();
    outside_subqueries(&mut expr, |expr| {
        let column = as_column(expr).filter(|_| !matches!(expr, Expr::Nested(_)));
        if let Some(changed) = column.and_then(|(table, name)| change(table.as_deref(), &name)) {
            *expr = changed;
        }
    });
    expr
}

/// Shortens `schema.table.column` to `table.column`, outside subqueries.
pub(crate) fn drop_schema(tree: &mut impl VisitMut, table: &Name) {
    outside_subqueries(tree, |expr| {
        if let Expr::CompoundIdentifier(parts) = expr
            && let [schema, name, _] = parts.as_slice()
            && (Some(identifier(schema)), identifier(name)) == (table.schema.clone(), table.name.clone())
        {
            parts.remove(0);
        }
    });
}

fn outside_subqueries(tree: &mut impl VisitMut, visit: impl FnMut(&mut Expr)) {
    struct Outside<F> {
        visit: F,
        depth: usize,
    }
    impl<F: FnMut(&mut Expr)> VisitorMut for Outside<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
            self.depth += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
            self.depth -= 1;
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
            if self.depth == 0 {
                (self.visit)(expr);
            }
            ControlFlow::Continue(())
        }
    }
    let _ = tree.visit(&mut Outside { visit, depth: 0 });
}

/// A reference without a qualifier, in quotes only if it needs them.
pub(crate) fn bare(name: &str) -> Expr {
    Expr::Identifier(if tree::spelled(name) == name { Ident::new(name) } else { tree::quoted(name) })
}
