//! The operator that repeats each row for the rows that some functions make of it.
//!
//! - Its columns are its input's, then each function's, then the place of the row among those made of one.
//! - The functions run side by side. One that ends early gives NULLs until the last has ended.

mod exec;

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{Column, DFSchema, DFSchemaRef, Result};
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, ScalarUDFImpl, UserDefinedLogicalNodeCore};
use tricklehouse_types::SqlType;

pub(crate) use self::exec::PlanExpansions;
use crate::functions::kernel::Kernel;

/// All of the operator but its input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Expansion {
    /// Each function, and the columns that it takes.
    pub calls: Vec<(Arc<Kernel>, Vec<Column>)>,
    /// The columns that are added.
    pub outputs: Vec<(Column, SqlType)>,
    /// Whether a row that nothing is made of stays, with NULLs.
    pub keeps_empty: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Expand {
    pub expansion: Expansion,
    pub input: LogicalPlan,
    schema: DFSchemaRef,
}

impl Expansion {
    pub fn over(self, input: LogicalPlan) -> Result<LogicalPlan> {
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(Expand::new(self, input)?) }))
    }

    pub fn ordinal(&self) -> Expr {
        self.outputs.last().map(|(column, _)| Expr::Column(column.clone())).unwrap_or_default()
    }
}

impl fmt::Display for Expansion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.calls.iter().map(|(function, _)| function.name()).collect();
        write!(f, "Expand: {}", names.join(", "))
    }
}

impl Expand {
    fn new(expansion: Expansion, input: LogicalPlan) -> Result<Self> {
        let added = expansion.outputs.iter().map(|(column, of)| Field::new(&column.name, of.arrow(), true));
        let schema = input.schema().join(&DFSchema::try_from(Schema::new(added.collect::<Vec<_>>()))?)?;
        // A key of the input is no key of the output.
        let schema = schema.with_functional_dependencies(datafusion::common::FunctionalDependencies::empty())?;
        Ok(Self { expansion, input, schema: Arc::new(schema) })
    }

    pub fn of(plan: &LogicalPlan) -> Option<&Self> {
        if let LogicalPlan::Extension(extension) = plan { extension.node.as_any().downcast_ref() } else { None }
    }
}

impl PartialOrd for Expand {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl UserDefinedLogicalNodeCore for Expand {
    fn name(&self) -> &str {
        "Expand"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.expansion.calls.iter().flat_map(|(_, arguments)| arguments).cloned().map(Expr::Column).collect()
    }

    fn prevent_predicate_push_down_columns(&self) -> HashSet<String> {
        self.expansion.outputs.iter().map(|(column, _)| column.name.clone()).collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.expansion)
    }

    /// The expressions are plain columns, which no rule changes.
    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Self::new(self.expansion.clone(), inputs.swap_remove(0))
    }

    fn necessary_children_exprs(&self, wanted: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![wanted.iter().copied().filter(|at| *at < self.input.schema().fields().len()).collect()])
    }
}
