//! Runs a recursive subquery for every value of a domain at once.
//!
//! Each row of each round carries the values that it was made for. The recursive term reads only those rows of the last
//! round that have the outer row's values, and so is rewritten like any other correlated query.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, RecursiveQuery, TableScan};
use tricklehouse_types::Result;

use super::domain::{Domain, matching};
use super::push::Pushed;
use super::{Flattener, columns};
use crate::analyze::{filter, projection};
use crate::error::{Translate, raise};

impl Flattener {
    pub(super) fn recursion(&mut self, query: &RecursiveQuery, domain: &Domain) -> Result<Pushed> {
        let names: Vec<_> = domain.columns.iter().map(|_| self.fresh()).collect();
        let step = query.recursive_term.as_ref().clone().transform_up_with_subqueries(|node| match &node {
            LogicalPlan::TableScan(scan) if scan.table_name.table() == query.name => {
                let rows = last_round(scan, &names, domain).and_then(|rows| projection(rows, columns(&node)));
                rows.map(Transformed::yes).map_err(raise)
            }
            _ => Ok(Transformed::no(node)),
        });
        let start = self.push_as(&query.static_term, domain, &names)?;
        let step = self.push_as(&step.data().translate()?, domain, &names)?;
        let rounds = RecursiveQuery::try_new(query.name.clone(), Arc::new(start), Arc::new(step), query.is_distinct);
        Ok((LogicalPlan::RecursiveQuery(rounds.translate()?), names.into_iter().map(Expr::Column).collect()))
    }
}

/// The rows of the last round whose columns `names` have the outer row's values.
fn last_round(scan: &TableScan, names: &[Column], domain: &Domain) -> Result<LogicalPlan> {
    let added = names.iter().zip(&domain.types).map(|(name, of)| Arc::new(Field::new(&name.name, of.clone(), true)));
    let schema = Schema::new(scan.source.schema().fields().iter().cloned().chain(added).collect::<Vec<_>>());
    let table = provider_as_source(Arc::new(CteWorkTable::new(scan.table_name.table(), Arc::new(schema))));
    let rows = LogicalPlanBuilder::scan(scan.table_name.clone(), table, None).and_then(LogicalPlanBuilder::build);
    let rows = rows.translate()?;
    let carried = columns(&rows).split_off(scan.source.schema().fields().len());
    matching(&carried, &domain.outer_references(), domain).into_iter().try_fold(rows, filter)
}
