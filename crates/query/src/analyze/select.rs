//! One `SELECT`, clause by clause, in the order in which they act.

use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{self, AccessExpr, Distinct, SelectItem, SelectItemQualifiedWildcardKind};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::collect::with_order;
use super::namespace::{Clause, Qualifier, missing_table};
use super::order::{Arrangement, Duplicates};
use super::record::is_hidden;
use super::typed::Typed;
use super::{Analyzer, Rows, filter, refuse, window};
use crate::functions::cast::Coercion;
use crate::syntax::names::{column_name, identifier, parts};
use crate::syntax::spelling::ALL_FIELDS;
use crate::syntax::types::named;

/// PostgreSQL's limit, which its clients rely on.
const MAX_OUTPUTS: usize = 1664;

impl Analyzer<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, order_by: &[ast::OrderByExpr]) -> Result<Rows> {
        refuse_foreign_clauses(select)?;
        let from = self.from(&select.from)?;
        let mut plan;
        (plan, self.level.input_order) = with_order(&from.plan)?.unwrap_or((from.plan, Vec::new()));
        self.level.entries = from.entries;
        self.level.schema = Some(plan.schema().clone());
        self.level.named_windows = select.named_window.clone();
        if let Some(condition) = &select.selection {
            plan = filter(plan, self.within(Clause::WHERE, |this| this.condition("WHERE", condition))?)?;
        }

        self.level.clause = Clause::SELECT;
        self.level.has_group_by =
            !matches!(&select.group_by, ast::GroupByExpr::Expressions(keys, _) if keys.is_empty());
        let mut columns = self.select_list(select)?;
        let grouping = self.group_by(&select.group_by, &mut columns)?;
        let duplicates = match &select.distinct {
            None | Some(Distinct::All) => Duplicates::Keep,
            Some(Distinct::Distinct) => Duplicates::Drop,
            Some(Distinct::On(keys)) => Duplicates::DropBy(
                keys.iter().map(|key| self.output_key("DISTINCT ON", key, &columns)).collect::<Result<_>>()?,
            ),
        };
        let mut arrangement = Arrangement { duplicates, order: self.output_order(order_by, &columns)? };
        let having =
            select.having.as_ref().map(|having| self.within(Clause::HAVING, |this| this.condition("HAVING", having)));
        let mut having = having.transpose()?;

        let (mut windows, mut sets) =
            (std::mem::take(&mut self.level.windows), std::mem::take(&mut self.level.set_calls));
        if grouping.is_some() || having.is_some() || !self.level.aggregates.is_empty() {
            let grouping = grouping.unwrap_or_default();
            plan = self.expand(plan, grouping.take_read(&mut sets))?.0;
            let outputs = columns.iter_mut().map(|(_, value)| &mut value.expr);
            let calls = windows
                .iter_mut()
                .map(|window| &mut window.call)
                .chain(sets.iter_mut().flat_map(|set| &mut set.arguments));
            let readers: Vec<&mut Expr> = outputs.chain(arrangement.keys()).chain(calls).chain(&mut having).collect();
            plan = self.group(plan, grouping, readers)?;
        }
        if let Some(having) = having {
            plan = filter(plan, having)?;
        }
        plan = window::windows(plan, windows)?;
        // PostgreSQL sorts first where it can. So `DISTINCT ON` comes first too, and the rows made of one keep their order.
        let sorts_first = !arrangement.order.is_empty()
            && !sets.is_empty()
            && !arrangement.keys().any(|key| sets.iter().any(|set| set.is_read_by(key)));
        if let (Duplicates::DropBy(keys), true) = (&arrangement.duplicates, sorts_first) {
            plan = self.distinct_on(plan, keys, &arrangement.order)?;
            arrangement.duplicates = Duplicates::Keep;
        }
        let (plan, ordinals) = self.expand(plan, sets)?;
        if !arrangement.order.is_empty() && matches!(arrangement.duplicates, Duplicates::Keep) {
            let key = |ordinal| (Typed::new(Expr::Column(ordinal), SqlType::BigInt), ast::OrderByOptions::default());
            arrangement.order.extend(ordinals.into_iter().map(key));
        }
        self.arrange(Rows { plan, columns }, arrangement)
    }

    fn select_list(&mut self, select: &ast::Select) -> Result<Vec<(String, Typed)>> {
        let mut columns = Vec::new();
        for item in &select.projection {
            let (table, options) = match item {
                SelectItem::UnnamedExpr(ast::Expr::CompoundFieldAccess { root, access_chain })
                    if let (ast::Expr::Nested(row), [AccessExpr::Dot(ast::Expr::Identifier(field))]) =
                        (&**root, &access_chain[..])
                        && field.value == ALL_FIELDS =>
                {
                    columns.extend(self.fields(row)?);
                    continue;
                }
                SelectItem::UnnamedExpr(expr) => {
                    columns.push((column_name(expr), self.expression(expr)?));
                    continue;
                }
                // The parser takes the constant of `inet '10.0.0.1'` for an alias.
                SelectItem::ExprWithAlias { expr, alias } if alias.quote_style == Some('\'') => {
                    let ast::Expr::Identifier(name) = expr else {
                        return Err(SqlState::SYNTAX_ERROR.error(format!("syntax error at or near \"{alias}\"")));
                    };
                    let (name, constant) = (identifier(name), Typed::untyped(Some(alias.value.clone())));
                    let to = named(&name)?;
                    columns.push((name, Typed::new(self.coerce(constant, to, Coercion::Explicit)?, to)));
                    continue;
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    columns.push((identifier(alias), self.expression(expr)?));
                    continue;
                }
                SelectItem::Wildcard(_) if select.from.is_empty() => {
                    return Err(SqlState::SYNTAX_ERROR.error("SELECT * with no tables specified is not valid"));
                }
                SelectItem::Wildcard(options) => (Vec::new(), options),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                    (parts(name)?, options)
                }
                _ => return Err(SqlError::unsupported(format!("the output {item}"))),
            };
            refuse([(*options != ast::WildcardAdditionalOptions::default(), "an option after *")])?;
            let (table, before) = (Qualifier::of(&table), columns.len());
            let entries = self.level.entries.iter().filter(|entry| entry.is_in(table) && !is_hidden(&entry.name));
            columns.extend(entries.map(|entry| (entry.name.clone(), entry.value())));
            if let Some(table) = table.filter(|_| columns.len() == before) {
                return Err(missing_table(table));
            }
        }
        match columns.len() {
            ..=MAX_OUTPUTS => Ok(columns),
            _ => Err(SqlState::TOO_MANY_COLUMNS.error(format!("target lists can have at most {MAX_OUTPUTS} entries"))),
        }
    }
}

/// The parser reads the clauses of many dialects.
fn refuse_foreign_clauses(select: &ast::Select) -> Result<()> {
    refuse([
        (select.into.is_some(), "SELECT INTO"),
        (select.top.is_some(), "TOP"),
        (select.select_modifiers.is_some(), "a modifier of SELECT"),
        (select.exclude.is_some(), "EXCLUDE"),
        (!select.lateral_views.is_empty(), "LATERAL VIEW"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (!select.cluster_by.is_empty(), "CLUSTER BY"),
        (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
        (!select.sort_by.is_empty(), "SORT BY"),
        (select.qualify.is_some(), "QUALIFY"),
        (select.value_table_mode.is_some(), "SELECT AS"),
        (select.flavor != ast::SelectFlavor::Standard, "FROM before SELECT"),
    ])
}
