//! The items of a `FROM` clause: tables, functions and subqueries.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Column, DFSchema, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, TableFactor};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::{given_types, plain_arguments, undefined_function};
use super::namespace::{Clause, Entry, Relation};
use super::typed::Kind;
use super::{Analyzer, refuse};
use crate::compiled::evaluate_constant;
use crate::error::Translate;
use crate::functions::series;
use crate::syntax::names::{built_in, identifier, parts};
use crate::table::Table;

/// One row of no columns.
pub fn single_row() -> LogicalPlan {
    LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) })
}

/// `relation` under an alias, which hides the names of the tables in it.
pub fn rename(mut relation: Relation, alias: &ast::TableAlias) -> Result<Relation> {
    let table: Arc<str> = identifier(&alias.name).into();
    refuse([(
        alias.at.is_some() || alias.columns.iter().any(|column| column.data_type.is_some()),
        "a type or AT in an alias",
    )])?;
    relation.entries.retain(|entry| !entry.merged);
    let (available, given) = (relation.entries.len(), alias.columns.len());
    if given > available {
        let message = format!("table \"{table}\" has {available} columns available but {given} columns specified");
        return Err(SqlState::INVALID_COLUMN_REFERENCE.error(message));
    }
    for entry in relation.entries.iter_mut().filter(|entry| entry.table.as_ref() != Some(&table)) {
        entry.schema = None;
    }
    for (entry, column) in relation.entries.iter_mut().zip(&alias.columns) {
        entry.name = identifier(&column.name);
    }
    Ok(known_as(relation, &table))
}

fn known_as(mut relation: Relation, table: &str) -> Relation {
    let table: Arc<str> = table.into();
    relation.entries.iter_mut().for_each(|entry| entry.table = Some(Arc::clone(&table)));
    relation
}

impl Analyzer<'_> {
    /// `before` is what a `LATERAL` item may read.
    #[recursive::recursive]
    pub(super) fn item(&mut self, item: &TableFactor, before: &[Entry]) -> Result<Relation> {
        let (relation, alias) = match item {
            TableFactor::Table {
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
            } => {
                let foreign =
                    !with_hints.is_empty() || !partitions.is_empty() || !index_hints.is_empty() || json_path.is_some();
                refuse([
                    (sample.is_some(), "TABLESAMPLE"),
                    (*with_ordinality, "WITH ORDINALITY"),
                    (version.is_some(), "a version after a table's name"),
                    (
                        foreign || args.as_ref().is_some_and(|args| args.settings.is_some()),
                        "an option after a table's name",
                    ),
                ])?;
                match args {
                    Some(args) => (self.table_function(name, &args.args, alias.as_ref(), before)?, alias),
                    None => (self.table(name, alias.as_ref())?, alias),
                }
            }
            TableFactor::Function { name, args, with_ordinality: false, alias, .. } => {
                (self.table_function(name, args, alias.as_ref(), before)?, alias)
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                let visible = if *lateral { before.to_vec() } else { Vec::new() };
                let rows = self.seeing(visible, |this| this.query(subquery, &[]))?;
                (self.relation(rows)?, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => (self.joins(table_with_joins, before)?, alias),
            _ => return Err(SqlError::unsupported(format!("{item} in FROM"))),
        };
        alias.iter().try_fold(relation, rename)
    }

    /// Runs `work` with these as the current query's columns.
    pub(super) fn seeing<T>(&mut self, entries: Vec<Entry>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let around = std::mem::replace(&mut self.level.entries, entries);
        let result = work(self);
        self.level.entries = around;
        result
    }

    fn table(&mut self, name: &ast::ObjectName, alias: Option<&ast::TableAlias>) -> Result<Relation> {
        let parts = parts(name)?;
        let (schema, table) = match parts.as_slice() {
            [table] => (None, table),
            [schema, table] => (Some(schema.as_str()), table),
            [database, schema, table] if database == "main" => (Some(schema.as_str()), table),
            _ => return Err(SqlError::unsupported(format!("the reference {name} to another database"))),
        };
        let cte = if schema.is_none() { self.read_cte(table)? } else { None };
        let relation = match cte {
            Some(Relation { plan, entries }) => {
                let rows = Relation { plan: self.copy_plan(&plan)?, entries }.rows();
                self.relation(rows)?
            }
            None => {
                let label = alias.map_or(table.clone(), |alias| identifier(&alias.name));
                let mut relation = match self.catalog.view(schema, table)? {
                    Some(view) => self.view(table, view)?,
                    None => self.scan(&label, self.catalog.table(schema, table)?)?,
                };
                let schema: Arc<str> = self.catalog.schema_of(schema).into();
                relation.entries.iter_mut().for_each(|entry| entry.schema = Some(Arc::clone(&schema)));
                relation
            }
        };
        Ok(known_as(relation, table))
    }

    fn table_function(
        &mut self,
        name: &ast::ObjectName,
        arguments: &[ast::FunctionArg],
        alias: Option<&ast::TableAlias>,
        before: &[Entry],
    ) -> Result<Relation> {
        const PLACE: &str = "a function in FROM";
        let (name, arguments) = (built_in(name)?, plain_arguments(arguments)?);
        let arguments =
            self.seeing(before.to_vec(), |this| this.within(Clause::plain(PLACE), |this| this.expressions(arguments)))?;
        let constants =
            |exprs: Vec<_>| exprs.iter().map(|expr| evaluate_constant(PLACE, expr)).collect::<Result<Vec<_>>>();
        let given = constants(arguments.iter().map(|argument| argument.expr.clone()).collect())?;
        if let Some(provider) = self.catalog.table_function(&name, &given)? {
            for (at, argument) in arguments.into_iter().enumerate() {
                // The catalog's functions take a table's name, and then commits.
                if at > 0 && matches!(argument.kind, Kind::Parameter(_)) {
                    self.coerce_kind(argument, Kind::Scalar(SqlType::BigInt))?;
                }
            }
            return Ok(known_as(self.scan(&name, provider)?, &name));
        }
        let overload = series::overload(&name, &given_types(&arguments));
        let overload =
            overload.ok_or_else(|| undefined_function(&name, arguments.iter().map(|argument| argument.kind)))?;
        let arguments = constants(self.coerce_arguments(overload, arguments)?)?;
        let mut relation = self.scan(&name, series::table(overload.result, &arguments)?)?;
        // The one column of such a function goes by the name of its table.
        if let Some(alias) = alias {
            relation.entries[0].name = identifier(&alias.name);
        }
        Ok(known_as(relation, &name))
    }

    fn scan(&mut self, label: &str, provider: Arc<dyn TableProvider>) -> Result<Relation> {
        let Table { rows, types, key } = Table::of(provider)?;
        let qualifier =
            if self.qualifiers.insert(label.to_owned()) { label.to_owned() } else { self.fresh(label).name };
        let scan = LogicalPlanBuilder::scan(TableReference::bare(qualifier), provider_as_source(rows), None);
        let plan = scan.and_then(LogicalPlanBuilder::build).translate()?;
        let columns = plan.schema().columns().into_iter().zip(types);
        let entry = |(column, sql_type): (Column, _)| Entry::new(&column.name, column.clone(), Kind::Scalar(sql_type));
        let mut relation = Relation { entries: columns.map(entry).collect(), plan };
        // DataFusion tells columns apart by name alone when it turns a subquery into a join, and when it
        // pushes a join's filter down.
        let known = self.scanned_names.len();
        self.scanned_names.extend(relation.entries.iter().map(|entry| entry.name.clone()));
        if self.scanned_names.len() < known + relation.entries.len() {
            relation = self.relation(relation.rows())?;
        }
        let key =
            (!key.is_empty()).then(|| key.iter().map(|at| relation.entries[*at].column.clone()).collect::<Arc<[_]>>());
        relation.entries.iter_mut().for_each(|entry| entry.key = key.clone());
        Ok(relation)
    }
}
