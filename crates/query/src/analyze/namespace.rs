//! The columns that a name can mean, in this query and in those around it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchemaRef};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{Result, SqlError, SqlState};

use super::Analyzer;
use super::expansion::SetCall;
use super::hidden::Hidden;
use super::typed::{Kind, Typed};
use crate::error::Translate;
use crate::syntax::names::identifier;

/// A column of the `FROM` clause.
#[derive(Clone)]
pub struct Entry {
    /// Of a stored table that goes by its own name.
    pub schema: Option<Arc<str>>,
    pub table: Option<Arc<str>>,
    pub name: String,
    pub column: Column,
    pub kind: Kind,
    /// `USING` gave this column's bare name to another, so it is reached only through its table.
    pub merged: bool,
    /// It is the one column of a function's rows, so its table's name means it too.
    pub is_whole: bool,
    /// An outer join may give it a row of NULLs.
    pub padded: bool,
    /// The primary key of its table. Grouping by that fixes this column too.
    pub key: Option<Arc<[Column]>>,
    pub hidden: Option<Arc<Hidden>>,
}

impl Entry {
    pub fn new(name: &str, column: Column, kind: Kind) -> Self {
        Self {
            schema: None,
            table: None,
            name: name.to_owned(),
            column,
            kind,
            merged: false,
            is_whole: false,
            padded: false,
            key: None,
            hidden: None,
        }
    }

    pub fn value(&self) -> Typed {
        self.hidden.iter().for_each(|hidden| hidden.note_use());
        Typed::of_kind(Expr::Column(self.column.clone()), self.kind)
    }

    /// Whether `table.*`, or without a table `*`, includes this column.
    pub fn is_in(&self, table: Option<Qualifier<'_>>) -> bool {
        table.map_or(!self.merged, |Qualifier { schema, table }| {
            self.table.as_deref() == Some(table) && (schema.is_none() || self.schema.as_deref() == schema)
        })
    }

    /// Whether the two are of tables that no name tells apart.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let in_two_schemas = self.schema.as_ref().zip(other.schema.as_ref()).is_some_and(|(a, b)| a != b);
        self.table.is_some() && self.table == other.table && !in_two_schemas
    }
}

/// What stands before a column's name.
#[derive(Clone, Copy)]
pub struct Qualifier<'a> {
    schema: Option<&'a str>,
    pub table: &'a str,
}

impl<'a> Qualifier<'a> {
    /// `None` for no parts.
    pub fn of(parts: &'a [String]) -> Option<Self> {
        let (table, before) = parts.split_last()?;
        Some(Self { schema: before.last().map(String::as_str), table })
    }
}

/// Rows whose columns can be named.
#[derive(Clone)]
pub struct Relation {
    pub plan: LogicalPlan,
    pub entries: Vec<Entry>,
}

impl Relation {
    pub fn rows(self) -> super::Rows {
        let columns = self.entries.iter().map(|entry| (entry.name.clone(), entry.value())).collect();
        super::Rows { plan: self.plan, columns }
    }
}

/// The part of a query that is being analyzed, and what may stand in it.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Clause {
    pub name: &'static str,
    pub takes_aggregates: bool,
    pub takes_windows: bool,
    pub takes_sets: bool,
    /// Only in a filter can DataFusion turn `EXISTS` and `IN` into joins.
    pub is_filter: bool,
}

impl Clause {
    pub const SELECT: Self =
        Self { takes_aggregates: true, takes_windows: true, takes_sets: true, ..Self::plain("SELECT") };
    pub const WHERE: Self = Self { is_filter: true, ..Self::plain("WHERE") };
    pub const HAVING: Self = Self { takes_aggregates: true, is_filter: true, ..Self::plain("HAVING") };
    pub const GROUP_BY: Self = Self { takes_sets: true, ..Self::plain("GROUP BY") };
    pub const WINDOW: Self = Self { takes_aggregates: true, ..Self::plain("a window function's call") };
    /// A compiled expression, which has no query around it.
    pub const STANDALONE: Self = Self::plain("this expression");

    pub const fn plain(name: &'static str) -> Self {
        Self { name, takes_aggregates: false, takes_windows: false, takes_sets: false, is_filter: false }
    }
}

/// An aggregate or a window function, and the column that stands for it in the expression around it.
pub struct Computed {
    pub call: Expr,
    pub column: Column,
    pub data_type: DataType,
}

/// One `SELECT`.
#[derive(Default)]
pub struct Level {
    pub entries: Vec<Entry>,
    /// The schema of the `FROM` clause, once that is whole.
    pub schema: Option<DFSchemaRef>,
    pub clause: Clause,
    pub has_group_by: bool,
    pub aggregates: Vec<Computed>,
    pub windows: Vec<Computed>,
    pub set_calls: Vec<SetCall>,
    /// Named expressions to compute before the aggregates.
    pub hoisted: Vec<Expr>,
    /// The order in which a subquery in `FROM` gives its rows.
    pub input_order: Vec<SortExpr>,
    /// The `array_agg` that is being analyzed goes straight into a document, so it may gather rows as `json`.
    pub wants_json: bool,
    pub named_windows: Vec<ast::NamedWindowDefinition>,
}

impl Level {
    pub fn entry(&self, column: &Column) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.column == *column)
    }

    /// Whether the clause being analyzed sees groups, and not rows.
    pub fn reads_groups(&self) -> bool {
        self.has_group_by && self.clause.takes_aggregates
    }

    /// `value`, an expression of this level, as a subquery sees it.
    pub fn seen_from_inside(&self, value: Typed) -> Result<Typed> {
        let expr = value.expr.transform_up(|expr| {
            let Expr::Column(column) = expr else { return Ok(Transformed::no(expr)) };
            let computed = || self.aggregates.iter().chain(&self.windows).find(|computed| computed.column == column);
            let data_type = self.entry(&column).map(|entry| entry.kind.arrow());
            let data_type = data_type.or_else(|| Some(computed()?.data_type.clone())).unwrap_or(DataType::Null);
            Ok(Transformed::yes(Expr::OuterReferenceColumn(Arc::new(Field::new("", data_type, true)), column)))
        });
        Ok(Typed { expr: expr.translate()?.data, ..value })
    }
}

/// The one column among `entries` that this name means.
pub fn find<'a>(entries: &'a [Entry], table: Option<Qualifier<'_>>, name: &str) -> Result<Option<&'a Entry>> {
    let mut matching = entries.iter().filter(|entry| entry.name == name && entry.is_in(table));
    match (matching.next(), matching.next()) {
        (entry, None) => Ok(entry),
        _ => Err(SqlState::AMBIGUOUS_COLUMN.error(format!("column reference \"{name}\" is ambiguous"))),
    }
}

pub fn missing_table(Qualifier { schema, table }: Qualifier<'_>) -> SqlError {
    let table = schema.map_or(table.to_owned(), |schema| format!("{schema}.{table}"));
    SqlState::UNDEFINED_TABLE.error(format!("missing FROM-clause entry for table \"{table}\""))
}

impl Analyzer<'_> {
    /// Runs `work` as a query inside the current one.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.outer.push(std::mem::take(&mut self.level));
        let result = work(self);
        self.level = self.outer.pop().unwrap_or_default();
        result
    }

    pub(super) fn within<T>(&mut self, clause: Clause, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let around = std::mem::replace(&mut self.level.clause, clause);
        let result = work(self);
        self.level.clause = around;
        result
    }

    /// The column `name`, `table.name` or `schema.table.name`, from the nearest query that has it.
    pub(super) fn column(&mut self, parts: &[ast::Ident]) -> Result<Typed> {
        let mut parts: Vec<_> = parts.iter().map(identifier).collect();
        let (name, table) = (parts.pop().unwrap_or_default(), Qualifier::of(&parts));
        let mut table_exists = false;
        for (distance, level) in std::iter::once(&self.level).chain(self.outer.iter().rev()).enumerate() {
            let is_whole = |entry: &&Entry| entry.is_whole && table.is_none() && entry.table.as_deref() == Some(&name);
            if let Some(entry) = find(&level.entries, table, &name)?.or_else(|| level.entries.iter().find(is_whole)) {
                return if distance == 0 { Ok(entry.value()) } else { level.seen_from_inside(entry.value()) };
            }
            table_exists = table.is_some() && level.entries.iter().any(|entry| entry.is_in(table));
            if table_exists {
                break;
            }
        }
        let names_table = |level: &Level| level.entries.iter().any(|entry| entry.table.as_deref() == Some(&name));
        Err(match table {
            None if names_table(&self.level) || self.outer.iter().any(names_table) => {
                SqlError::unsupported(format!("the whole row \"{name}\" as a value")).with_hint("Name its columns.")
            }
            Some(table) if !table_exists => missing_table(table),
            _ if ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"].contains(&name.as_str()) => {
                SqlError::unsupported(format!("the system column {name}"))
            }
            Some(Qualifier { table, .. }) => {
                SqlState::UNDEFINED_COLUMN.error(format!("column {table}.{name} does not exist"))
            }
            None => SqlState::UNDEFINED_COLUMN.error(format!("column \"{name}\" does not exist")),
        })
    }
}
