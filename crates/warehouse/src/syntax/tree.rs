//! Builds and inspects `sqlparser`'s trees. Names go in as quoted identifiers, never as text to be parsed again.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use tricklehouse_query::identifier;
use tricklehouse_query::sqlparser::ast::{
    BinaryOperator, Expr, Ident, ObjectName, Query, SelectItem, SetExpr, TableAlias, TableFactor, TableWithJoins,
    Value, Visit, VisitMut, Visitor, With, visit_expressions, visit_expressions_mut,
};
use tricklehouse_query::sqlparser::tokenizer::Location;
use tricklehouse_types::{Result, SqlError};

use super::words::is_reserved;
use super::{Name, Words};

/// A query with no clause but these three, for the rest of its many fields.
static BARE: LazyLock<Query> = LazyLock::new(|| {
    *Words::new("SELECT 1 FROM t WHERE true").and_then(|mut words| words.query()).expect("the text is a query")
});

/// The clauses of a `SELECT` that has no others.
pub(crate) struct BareSelect<'a> {
    pub items: &'a [SelectItem],
    pub table: Name,
    pub alias: String,
    pub filter: &'a Expr,
}

pub(crate) fn select(
    with: Option<With>,
    items: Vec<SelectItem>,
    from: Vec<TableWithJoins>,
    filter: Option<Expr>,
) -> Query {
    let mut query = Query { with, ..BARE.clone() };
    if let SetExpr::Select(select) = &mut *query.body {
        (select.projection, select.from, select.selection) = (items, from, filter);
    }
    query
}

/// `SELECT expressions FROM table`.
pub(crate) fn select_from(expressions: impl IntoIterator<Item = Expr>, from: &Name) -> Query {
    let items = expressions.into_iter().map(SelectItem::UnnamedExpr).collect();
    select(None, items, vec![table(from.schema.as_deref(), &from.name, &from.name)], None)
}

pub(crate) fn select_all(from: &Name) -> Query {
    let table = table(from.schema.as_deref(), &from.name, &from.name);
    select(None, vec![SelectItem::Wildcard(Default::default())], vec![table], None)
}

/// Recognises `SELECT … FROM one_table WHERE …`.
pub(crate) fn as_bare_select(query: &Query) -> Option<BareSelect<'_>> {
    let SetExpr::Select(parts) = &*query.body else { return None };
    let ([from], Some(filter)) = (parts.from.as_slice(), &parts.selection) else { return None };
    let TableFactor::Table { name, alias, .. } = &from.relation else { return None };
    let plain_from = named(name.clone(), alias.clone().filter(|alias| alias.columns.is_empty()));
    if select(None, parts.projection.clone(), vec![plain_from], Some(filter.clone())) != *query {
        return None;
    }
    let table = Name::parse(&name.to_string()).ok()?;
    let alias = alias.as_ref().map_or_else(|| table.name.clone(), |alias| identifier(&alias.name));
    Some(BareSelect { items: &parts.projection, table, alias, filter })
}

/// The rows of a query that is a `VALUES` list and nothing more.
pub(crate) fn as_values(query: &Query) -> Option<impl ExactSizeIterator<Item = &[Expr]> + Clone> {
    let SetExpr::Values(values) = &*query.body else { return None };
    let Query { with: None, order_by: None, limit_clause: None, fetch: None, for_clause: None, .. } = query else {
        return None;
    };
    let bare = query.locks.is_empty() && query.pipe_operators.is_empty() && query.settings.is_none();
    bare.then(|| values.rows.iter().map(|row| row.as_slice()))
}

pub(crate) fn table(schema: Option<&str>, name: &str, alias: &str) -> TableWithJoins {
    let name = ObjectName::from(schema.into_iter().chain([name]).map(quoted).collect::<Vec<_>>());
    named(name, Some(TableAlias { explicit: true, name: quoted(alias), columns: Vec::new(), at: None }))
}

fn named(name: ObjectName, alias: Option<TableAlias>) -> TableWithJoins {
    let (args, with_hints, version, with_ordinality, partitions, json_path, sample, index_hints) = Default::default();
    let relation = TableFactor::Table {
        name,
        alias,
        args,
        with_hints,
        version,
        with_ordinality,
        partitions,
        json_path,
        sample,
        index_hints,
    };
    TableWithJoins { relation, joins: Vec::new() }
}

pub(crate) fn column(qualifier: &str, name: &str) -> Expr {
    Expr::CompoundIdentifier(vec![quoted(qualifier), quoted(name)])
}

pub(crate) fn aliased(expr: Expr, name: &str) -> SelectItem {
    SelectItem::ExprWithAlias { expr, alias: quoted(name) }
}

pub(crate) fn is_named(table: &ObjectName, name: &str) -> bool {
    matches!(table.0.as_slice(), [only] if only.as_ident().is_some_and(|only| identifier(only) == name))
}

/// The qualifier and the name of a reference to a column.
pub(crate) fn as_column(expr: &Expr) -> Option<(Option<String>, String)> {
    match expr {
        Expr::Nested(inner) => as_column(inner),
        Expr::Identifier(name) if name.quote_style.is_some() || !is_reserved(&name.value) => {
            Some((None, identifier(name)))
        }
        Expr::CompoundIdentifier(parts) if let [table, name] = parts.as_slice() => {
            Some((Some(identifier(table)), identifier(name)))
        }
        _ => None,
    }
}

pub(crate) fn null() -> Expr {
    Expr::value(Value::Null)
}

pub(crate) fn is_default(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"))
}

/// `$1` is 0.
pub(crate) fn as_parameter(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Value(value) if let Value::Placeholder(name) = &value.value => {
            name.strip_prefix('$')?.parse::<u16>().ok().and_then(|number| usize::from(number).checked_sub(1))
        }
        _ => None,
    }
}

pub(crate) fn parameters_in(tree: &impl Visit) -> Vec<usize> {
    let mut found = Vec::new();
    let _ = visit_expressions(tree, |expr| {
        found.extend(as_parameter(expr));
        ControlFlow::<()>::Continue(())
    });
    found
}

pub(crate) fn has_subquery(tree: &impl Visit) -> bool {
    let stop_at_subquery = |expr: &Expr| match expr {
        Expr::Subquery(_) | Expr::Exists { .. } | Expr::InSubquery { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(tree, stop_at_subquery).is_break()
}

/// Whether it calls a window function outside its subqueries.
pub(crate) fn has_window(expr: &Expr) -> bool {
    struct Search {
        depth: usize,
    }
    impl Visitor for Search {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            match expr {
                Expr::Function(call) if call.over.is_some() && self.depth == 0 => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            }
        }
    }
    expr.visit(&mut Search { depth: 0 }).is_break()
}

/// The operands of a chain of `AND`.
pub(crate) fn conjuncts(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Nested(inner) => conjuncts(inner),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => [conjuncts(left), conjuncts(right)].concat(),
        other => vec![other],
    }
}

/// Reads an expression that was stored as text.
pub(crate) fn expression(text: &str) -> Result<Expr> {
    let mut words = Words::new(text)?;
    let expression = words.expression()?;
    words.expect_end().map(|()| expression)
}

/// The same for a query.
pub(crate) fn query(text: &str) -> Result<Query> {
    let mut words = Words::new(text)?;
    let query = words.query()?;
    words.expect_end().map(|()| *query)
}

/// Of a place in `text`, in bytes.
pub(crate) fn offset(text: &str, place: Location) -> usize {
    let line: usize = text.split_inclusive('\n').take(place.line as usize - 1).map(str::len).sum();
    line + text[line..].chars().take(place.column as usize - 1).map(char::len_utf8).sum::<usize>()
}

/// A name as it must be written in SQL.
pub(crate) fn spelled(name: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    let plain = name.chars().all(is_plain) && !name.starts_with(|letter: char| letter.is_ascii_digit());
    if plain && !is_reserved(name) { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// A string as it must be written in SQL.
pub(crate) fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(super) fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

/// An expression as text to store. It is read back first, because `sqlparser` does not print every string faithfully.
pub(crate) fn text(expr: &Expr) -> Result<String> {
    let escaped = escaped(expr.clone());
    let text = escaped.to_string();
    match expression(&text) {
        Ok(read) if read == escaped => Ok(text),
        _ => Err(SqlError::unsupported(format!("storing the expression {text}"))),
    }
}

/// `tree` with its strings in a form that is printed faithfully.
pub(crate) fn escaped<T: VisitMut>(mut tree: T) -> T {
    let _ = visit_expressions_mut(&mut tree, |expr| {
        if let Expr::Value(literal) = expr
            && let Value::SingleQuotedString(text) = &literal.value
            && text.contains('\'')
        {
            literal.value = Value::EscapedStringLiteral(text.clone());
        }
        ControlFlow::<()>::Continue(())
    });
    tree
}
