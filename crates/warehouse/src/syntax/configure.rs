//! `SELECT set_config(…)`. A query changes nothing, so this one is a statement of its own.
//!
//! Only a select list with no other clause is read so. Anywhere else the function is refused.

use tricklehouse_query::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Query, SelectItem, SetExpr,
};
use tricklehouse_query::{column_name, identifier};

use super::{Command, tree};

pub(crate) enum Selected {
    /// The name, the value, and whether it is local to the transaction.
    SetConfig(Box<[Expr; 3]>),
    Value(Box<Expr>),
}

pub(super) fn command(query: Box<Query>) -> Command {
    match items(&query) {
        Some(items) => Command::Configure(items),
        None => Command::Query(query),
    }
}

fn items(query: &Query) -> Option<Vec<(String, Selected)>> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let calls_it =
        select.from.is_empty() && select.projection.iter().filter_map(named).any(|(_, it)| arguments(it).is_some());
    if !calls_it || tree::select(None, select.projection.clone(), Vec::new(), None) != *query {
        return None;
    }
    let item = |(name, expr): (String, &Expr)| {
        (name, arguments(expr).map_or_else(|| Selected::Value(Box::new(expr.clone())), Selected::SetConfig))
    };
    select.projection.iter().map(|each| named(each).map(item)).collect()
}

fn named(item: &SelectItem) -> Option<(String, &Expr)> {
    match item {
        SelectItem::UnnamedExpr(expr) => Some((column_name(expr), expr)),
        SelectItem::ExprWithAlias { expr, alias } => Some((identifier(alias), expr)),
        _ => None,
    }
}

/// Of a plain call of `set_config`.
fn arguments(expr: &Expr) -> Option<Box<[Expr; 3]>> {
    let Expr::Function(call) = expr else { return None };
    let FunctionArguments::List(list) = &call.args else { return None };
    let name = call.name.to_string();
    let is_it = ["set_config", "pg_catalog.set_config"].iter().any(|it| it.eq_ignore_ascii_case(&name));
    let plain = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) if is_it => Some(expr.clone()),
        _ => None,
    };
    let [a, b, c] = list.args.iter().map(plain).collect::<Option<Vec<_>>>()?.try_into().ok()?;
    // Any other clause, such as OVER or DISTINCT, would show in its text.
    (expr.to_string() == format!("{name}({a}, {b}, {c})")).then(|| Box::new([a, b, c]))
}
