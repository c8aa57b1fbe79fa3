//! Turns a parsed query into a DataFusion plan by PostgreSQL's rules for names and types.
//!
//! DataFusion's own SQL planner and type coercion are not used: every operand is typed and cast here.
//! `price * (1 - $1)` on a `numeric(12,2)` becomes `multiply(price, subtract(1, $1))`, where `$1` has
//! become a `numeric` and each function is the kernel for exactly those types.
//!
//! - Syntax is matched against what is honoured, so anything else is refused and nothing is ignored.
//! - Every column of the plan has a name of its own, so DataFusion never resolves one of the user's.
//! - The type of a result never depends on the value of a parameter.

mod aggregate;
mod array;
mod call;
mod catalog;
mod coerce;
mod collect;
mod compare;
mod conditional;
mod correlation;
mod expansion;
mod expression;
mod first_known;
mod from;
mod grouping;
mod guard;
mod hidden;
mod join;
mod limit;
mod literal;
mod moment;
mod namespace;
mod operator;
mod order;
mod pattern;
mod query;
mod record;
mod row;
mod sample;
mod select;
mod session;
mod set;
mod subquery;
mod subscript;
mod typed;
mod view;
mod window;

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, TableReference};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlError, SqlType, Value, Zone};

pub use self::collect::with_order;
pub use self::correlation::{
    defeats_datafusion, has_correlation, has_subquery, is_correlated, is_volatile, outer_reads,
};
use self::namespace::{Clause, Entry, Level, Relation};
use self::query::Cte;
use self::typed::{Kind, Typed};
pub use self::window::with_row_numbers;
use crate::error::Translate;
use crate::scope::{Catalog, Input, Scope, Target};
use crate::syntax::depth::too_complex;
use crate::syntax::names::column_name;

/// How many nodes a statement may repeat. Nested `BETWEEN`s or `WITH` queries double at each level.
const MAX_COPIED_NODES: usize = 200_000;

/// What stands in for a parameter.
#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    /// NULL, since the statement is only described.
    Absent,
    Values(&'a [Value<'a>]),
    /// The column that [`parameter_column`] names.
    Columns,
}

pub fn parameter_column(index: usize) -> Column {
    Column::new_unqualified(format!("${}", index + 1))
}

/// What was analyzed, and what was learned on the way.
pub struct Analysis<T> {
    pub result: T,
    pub columns: Vec<(String, SqlType)>,
    pub parameters: Vec<SqlType>,
    /// Whether a value of the scope, such as `now()`, became a constant.
    pub reads_scope: bool,
}

/// A query's rows. The columns are still expressions over the plan, so a constant may still get its type.
struct Rows {
    plan: LogicalPlan,
    columns: Vec<(String, Typed)>,
}

struct Analyzer<'a> {
    scope: &'a Scope,
    /// Resolves the names of tables: the scope's, or that of the view being read.
    catalog: Arc<dyn Catalog>,
    /// How many views are being read, one inside another.
    view_depth: usize,
    zone: Zone,
    /// When the statement was planned, once something has asked.
    planned_micros: Option<i64>,
    arguments: Arguments<'a>,
    parameters: Vec<Option<SqlType>>,
    level: Level,
    /// The queries around this one, outermost first.
    outer: Vec<Level>,
    ctes: Vec<Cte>,
    qualifiers: HashSet<String>,
    scanned_names: HashSet<String>,
    names_given: usize,
    copied_nodes: usize,
    hidden: Vec<Arc<hidden::Hidden>>,
    reads_scope: bool,
}

pub fn query(
    scope: &Scope,
    query: &ast::Query,
    declared: Vec<Option<SqlType>>,
    arguments: Arguments<'_>,
    targets: &[Option<Target>],
) -> Result<Analysis<LogicalPlan>> {
    analyze(scope, declared, arguments, |analyzer| {
        let Rows { plan, columns } = analyzer.query(query, targets)?;
        let (mut outputs, mut types) = (Vec::new(), Vec::new());
        for (at, (name, value)) in columns.into_iter().enumerate() {
            let (expr, sql_type) = analyzer.output(value, targets.get(at).and_then(Option::as_ref))?;
            outputs.push(expr.alias(analyzer.fresh(&name).name));
            types.push((name, sql_type));
        }
        let plan = projection(plan, outputs)?;
        subquery::check_depth(&plan, 0).translate().map(|_| (plan, types))
    })
}

/// Expressions over the columns of `inputs`, each known by its input's qualifier and its own name.
pub fn expressions(
    scope: &Scope,
    inputs: &[Input],
    expressions: &[(ast::Expr, Option<Target>)],
    declared: Vec<Option<SqlType>>,
) -> Result<Analysis<Vec<Expr>>> {
    analyze(scope, declared, Arguments::Columns, |analyzer| {
        analyzer.level.clause = Clause::STANDALONE;
        for Input { qualifier, columns } in inputs {
            analyzer.level.entries.extend(columns.iter().map(|(name, sql_type)| {
                let column = Column::new(Some(TableReference::bare(qualifier.as_str())), name);
                Entry {
                    schema: Some(crate::DEFAULT_SCHEMA.into()),
                    table: Some(qualifier.as_str().into()),
                    ..Entry::new(name, column, Kind::Scalar(*sql_type))
                }
            }));
        }
        let output = |(expr, target): &(ast::Expr, Option<Target>)| {
            let value = analyzer.expression(expr)?;
            let (value, sql_type) = analyzer.output(value, target.as_ref())?;
            Ok((value, (column_name(expr), sql_type)))
        };
        expressions.iter().map(output).collect()
    })
}

/// Runs `work` until every parameter's type was known from the start, as it will be when they are bound.
fn analyze<T>(
    scope: &Scope,
    mut declared: Vec<Option<SqlType>>,
    arguments: Arguments<'_>,
    work: impl Fn(&mut Analyzer<'_>) -> Result<(T, Vec<(String, SqlType)>)>,
) -> Result<Analysis<T>> {
    loop {
        let mut analyzer = Analyzer {
            scope,
            catalog: Arc::clone(&scope.catalog),
            view_depth: 0,
            zone: scope.catalog.zone(),
            planned_micros: None,
            arguments,
            parameters: declared.clone(),
            level: Level::default(),
            outer: Vec::new(),
            ctes: Vec::new(),
            qualifiers: HashSet::new(),
            scanned_names: HashSet::new(),
            names_given: 0,
            copied_nodes: 0,
            hidden: Vec::new(),
            reads_scope: false,
        };
        let analyzed = work(&mut analyzer);
        let (result, columns) = analyzer.check_none_hidden_is_used().and(analyzed)?;
        let parameters: Vec<_> = analyzer.parameters.iter().map(|found| found.unwrap_or(SqlType::Text)).collect();
        if analyzer.parameters == declared {
            return Ok(Analysis { result, columns, parameters, reads_scope: analyzer.reads_scope });
        }
        declared = parameters.into_iter().map(Some).collect();
    }
}

impl Analyzer<'_> {
    /// A column whose name no other has.
    fn fresh(&mut self, name: &str) -> Column {
        self.names_given += 1;
        Column::new_unqualified(format!("{name}#{}", self.names_given))
    }

    /// Computes the columns of `rows`, so that they can be read by name. One without a type becomes text.
    fn relation(&mut self, rows: Rows) -> Result<Relation> {
        let (mut exprs, mut entries) = (Vec::new(), Vec::new());
        for (name, value) in rows.columns {
            let (Typed { expr, kind, .. }, column) = (self.settle(value)?, self.fresh(&name));
            exprs.push(expr.alias(&column.name));
            entries.push(Entry::new(&name, column, kind));
        }
        Ok(Relation { plan: projection(rows.plan, exprs)?, entries })
    }

    /// A second use of `value`.
    fn copy(&mut self, value: &Typed) -> Result<Typed> {
        value.expr.apply(|_| self.count_copied_node()).translate()?;
        Ok(value.clone())
    }

    /// A second use of `plan`.
    fn copy_plan(&mut self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        plan.apply_with_subqueries(|_| self.count_copied_node()).translate()?;
        Ok(plan.clone())
    }

    fn count_copied_node(&mut self) -> datafusion::common::Result<TreeNodeRecursion> {
        self.count_copied(1).map(|()| TreeNodeRecursion::Continue).map_err(crate::error::raise)
    }

    fn count_copied(&mut self, nodes: usize) -> Result<()> {
        self.copied_nodes += nodes;
        if self.copied_nodes > MAX_COPIED_NODES { Err(too_complex()) } else { Ok(()) }
    }
}

pub fn projection(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection).translate()
}

/// `input` with more columns.
fn extend(input: LogicalPlan, added: Vec<Expr>) -> Result<LogicalPlan> {
    if added.is_empty() {
        return Ok(input);
    }
    let kept = input.schema().columns().into_iter().map(Expr::Column);
    projection(input, kept.chain(added).collect())
}

pub fn filter(input: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
    datafusion::logical_expr::Filter::try_new(condition, Arc::new(input)).map(LogicalPlan::Filter).translate()
}

/// Refuses, by its name, the first of these clauses that is present.
fn refuse<const N: usize>(clauses: [(bool, &str); N]) -> Result<()> {
    clauses.iter().find(|(present, _)| *present).map_or(Ok(()), |(_, name)| Err(SqlError::unsupported(name)))
}
