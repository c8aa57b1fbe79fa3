//! The row of a function that gives several columns, as one output of a subquery: `(sub.pair).key`.
//!
//! No type holds a row. The output is its text, and the subquery also gives each field as a *hidden* column, whose
//! name no SQL text can spell.

use std::borrow::Cow;

use datafusion::sql::sqlparser::ast::{self, AccessExpr, Expr, Ident, SelectItem, SetExpr};

use super::Analyzer;
use super::typed::Typed;
use crate::functions::sets;
use crate::syntax::names::{built_in, column_name, identifier};

pub fn is_hidden(column: &str) -> bool {
    column.contains('\0')
}

fn hidden(output: &str, field: &str) -> Ident {
    Ident::with_quote('"', format!("{output}\0{field}"))
}

/// `query` with the hidden columns after its own.
pub fn with_fields(query: &ast::Query) -> Cow<'_, ast::Query> {
    let SetExpr::Select(select) = &*query.body else { return Cow::Borrowed(query) };
    let mut added = Vec::new();
    for item in &select.projection {
        let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else { continue };
        let Expr::Function(call) = expr else { continue };
        for field in built_in(&call.name).map_or(&[][..], |name| sets::fields(&name)) {
            let output =
                if let SelectItem::ExprWithAlias { alias, .. } = item { identifier(alias) } else { column_name(expr) };
            let root = Box::new(Expr::Nested(Box::new(expr.clone())));
            let access_chain = vec![AccessExpr::Dot(Expr::Identifier(Ident::new(*field)))];
            let expr = Expr::CompoundFieldAccess { root, access_chain };
            added.push(SelectItem::ExprWithAlias { expr, alias: hidden(&output, field) });
        }
    }
    let mut query = Cow::Borrowed(query);
    if !added.is_empty()
        && let SetExpr::Select(select) = &mut *query.to_mut().body
    {
        select.projection.extend(added);
    }
    query
}

impl Analyzer<'_> {
    /// `(row).field`, if `row` is a column that has such a field.
    pub(super) fn hidden_field(&mut self, row: &Expr, field: &str) -> Option<Typed> {
        let (output, table) = match row {
            Expr::Identifier(output) => (output, &[][..]),
            Expr::CompoundIdentifier(parts) => parts.split_last()?,
            _ => return None,
        };
        self.column(&[table, &[hidden(&identifier(output), field)]].concat()).ok()
    }
}
