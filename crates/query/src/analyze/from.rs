//! The items of a `FROM` clause: tables, functions and subqueries.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Column, DFSchema, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, TableFactor};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::call::plain_arguments;
use super::namespace::{Clause, Entry, Relation};
use super::record::{is_hidden, with_fields};
use super::typed::{Kind, Typed};
use super::{Analyzer, Rows, refuse};
use crate::compiled::evaluate_constant;
use crate::error::Translate;
use crate::functions::{sets, usual_name};
use crate::scope::NamedArgument;
use crate::syntax::names::{built_in, identifier, parts};
use crate::table::Table;

const IN_FROM: &str = "a function in FROM";
const NAMED: &str = "a named argument of this function";

/// A name, the arguments before the named ones, and those.
type FunctionCall<'t> = (String, Vec<&'t ast::Expr>, Vec<NamedArgument>);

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
    let (available, given) =
        (relation.entries.iter().filter(|entry| !is_hidden(&entry.name)).count(), alias.columns.len());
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
                    (sample.is_some() && args.is_some(), "TABLESAMPLE after a function"),
                    (*with_ordinality && args.is_none(), "WITH ORDINALITY after a table"),
                    (version.is_some(), "a version after a table's name"),
                    (
                        foreign || args.as_ref().is_some_and(|args| args.settings.is_some()),
                        "an option after a table's name",
                    ),
                ])?;
                match args {
                    Some(args) => {
                        let call = self.function_call(name, &args.args)?;
                        return self.table_function(call, *with_ordinality, alias.as_ref(), before);
                    }
                    None => {
                        let table = self.table(name, alias.as_ref())?;
                        (sample.iter().try_fold(table, |table, sample| self.sampled(table, sample))?, alias)
                    }
                }
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                let call = self.function_call(name, args)?;
                return self.table_function(call, *with_ordinality, alias.as_ref(), before);
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality, .. } => {
                let call = ("unnest".to_owned(), array_exprs.iter().collect(), Vec::new());
                return self.table_function(call, *with_ordinality, alias.as_ref(), before);
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                let visible = if *lateral { before.to_vec() } else { Vec::new() };
                let rows = self.seeing(visible, |this| this.query(&with_fields(subquery), &[]))?;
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
                relation = self.hide(relation, self.catalog.hidden_columns(schema, table)?)?;
                let schema: Arc<str> = self.catalog.schema_of(schema, table).into();
                relation.entries.iter_mut().for_each(|entry| entry.schema = Some(Arc::clone(&schema)));
                relation
            }
        };
        Ok(known_as(relation, table))
    }

    /// A function is lateral without being told.
    fn table_function(
        &mut self,
        (name, arguments, named): FunctionCall<'_>,
        numbers: bool,
        alias: Option<&ast::TableAlias>,
        before: &[Entry],
    ) -> Result<Relation> {
        let analyzed = |this: &mut Self| this.within(Clause::plain(IN_FROM), |this| this.expressions(arguments));
        let arguments = self.seeing(before.to_vec(), |this| this.nested(analyzed))?;
        let label = alias.map_or(name.clone(), |alias| identifier(&alias.name));
        let is_set = sets::exists(&name);
        refuse([(numbers && (!is_set || sets::gives_records(&name)), "WITH ORDINALITY after this function")])?;
        refuse([(is_set && !named.is_empty(), NAMED)])?;
        let relation = if is_set {
            self.set_relation(&name, arguments, &label, numbers)
        } else {
            self.other_function(&name, arguments, &named, &label)
        }?;
        if is_set && sets::gives_records(&name) {
            return Ok(known_as(self.records(relation, alias)?, &label));
        }
        alias.into_iter().try_fold(known_as(relation, &name), rename)
    }

    /// One of the catalog's, or else a function that gives one value.
    fn other_function(
        &mut self,
        name: &str,
        arguments: Vec<Typed>,
        named: &[NamedArgument],
        label: &str,
    ) -> Result<Relation> {
        let given =
            arguments.iter().map(|argument| evaluate_constant(IN_FROM, &argument.expr)).collect::<Result<Vec<_>>>();
        let provider = given.as_ref().map_or(Ok(None), |given| self.catalog.table_function(name, given, named))?;
        let Some(provider) = provider else {
            refuse([(!named.is_empty(), NAMED)])?;
            let value = self.call(usual_name(name), arguments).map_err(|error| given.err().unwrap_or(error))?;
            let mut relation = self.relation(Rows { plan: single_row(), columns: vec![(label.to_owned(), value)] })?;
            relation.entries[0].is_whole = true;
            return Ok(relation);
        };
        for (at, argument) in arguments.into_iter().enumerate() {
            // The catalog's functions take a table's name, and then commits.
            if at > 0 && matches!(argument.kind, Kind::Parameter(_)) {
                self.coerce_kind(argument, Kind::Scalar(SqlType::BigInt))?;
            }
        }
        self.scan(name, provider)
    }

    fn function_call<'t>(
        &mut self,
        function: &ast::ObjectName,
        all: &'t [ast::FunctionArg],
    ) -> Result<FunctionCall<'t>> {
        let (mut plain, mut named) = (all, Vec::new());
        while let [before @ .., ast::FunctionArg::Named { name, arg: ast::FunctionArgExpr::Expr(value), .. }] = plain {
            let name = identifier(name);
            let values = if let ast::Expr::Tuple(list) = value { list.iter().collect() } else { vec![value] };
            let values = self.within(Clause::plain(IN_FROM), |this| this.expressions(values))?;
            let values = values.iter().map(|value| evaluate_constant(IN_FROM, &value.expr)).collect::<Result<_>>()?;
            named.insert(0, NamedArgument { name, values });
            plain = before;
        }
        Ok((built_in(function)?, plain_arguments(plain)?, named))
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
