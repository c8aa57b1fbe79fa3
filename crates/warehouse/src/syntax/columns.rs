//! Finds and rewrites the references to columns in an expression.

use std::ops::ControlFlow;

use tricklehouse_query::sqlparser::ast::{Expr, Ident, Query, Visit, VisitMut, VisitorMut, visit_expressions};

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
    struct Rewriter<F> {
        change: F,
        depth: usize,
    }
    impl<F: Fn(Option<&str>, &str) -> Option<Expr>> VisitorMut for Rewriter<F> {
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
            let column = as_column(expr).filter(|_| self.depth == 0 && !matches!(expr, Expr::Nested(_)));
            if let Some(changed) = column.and_then(|(table, name)| (self.change)(table.as_deref(), &name)) {
                *expr = changed;
            }
            ControlFlow::Continue(())
        }
    }
    let mut expr = expr.clone();
    let _ = VisitMut::visit(&mut expr, &mut Rewriter { change, depth: 0 });
    expr
}

/// A reference without a qualifier, in quotes only if it needs them.
pub(crate) fn bare(name: &str) -> Expr {
    Expr::Identifier(if tree::spelled(name) == name { Ident::new(name) } else { tree::quoted(name) })
}
