//! Scalar expressions that are analyzed once and evaluated many times, with no optimizer and no threads.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, SchemaRef};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue, TableReference};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use tricklehouse_types::{ColumnBuilder, Result, SqlError, SqlState, SqlType, Value};

use crate::analyze::{Analysis, parameter_column};
use crate::error::{Translate, contained};
use crate::scope::Input;

/// Expressions over some input columns and parameters.
pub struct Compiled {
    /// The inputs' columns, then the parameters that are read.
    schema: SchemaRef,
    read_parameters: Vec<usize>,
    expressions: Vec<Arc<dyn PhysicalExpr>>,
    parameters: Vec<SqlType>,
    columns: Vec<(String, SqlType)>,
    reusable: bool,
    volatile: bool,
}

impl Compiled {
    pub(crate) fn new(inputs: &[Input], analysis: Analysis<Vec<Expr>>) -> Result<Self> {
        let Analysis { result, columns, parameters, reads_scope } = analysis;
        let field = |name: &str, sql_type: SqlType| Arc::new(Field::new(name, sql_type.arrow(), true));
        let mut fields = Vec::new();
        for Input { qualifier, columns } in inputs {
            let table = TableReference::bare(qualifier.as_str());
            fields.extend(columns.iter().map(|(name, sql_type)| (Some(table.clone()), field(name, *sql_type))));
        }
        let read: std::collections::HashSet<_> = result.iter().flat_map(Expr::column_refs).collect();
        let read_parameters: Vec<_> =
            (0..parameters.len()).filter(|at| read.contains(&parameter_column(*at))).collect();
        fields.extend(read_parameters.iter().map(|at| (None, field(&parameter_column(*at).name, parameters[*at]))));
        let schema = DFSchema::new_with_metadata(fields, Default::default()).translate()?;
        let expressions = result.iter().map(|expr| physical(expr, &schema)).collect::<Result<_>>()?;
        let schema = Arc::clone(schema.inner());
        let volatile = result.iter().any(Expr::is_volatile);
        Ok(Self { schema, read_parameters, expressions, parameters, columns, reusable: !reads_scope, volatile })
    }

    pub fn parameters(&self) -> &[SqlType] {
        &self.parameters
    }

    pub fn columns(&self) -> &[(String, SqlType)] {
        &self.columns
    }

    /// Whether it holds in other scopes too: not if it took `now()` or the like from its own.
    pub fn is_reusable(&self) -> bool {
        self.reusable
    }

    /// Whether it may give another value each time, as `random()` does.
    pub fn is_volatile(&self) -> bool {
        self.volatile
    }

    /// A column of `rows` values for each expression. `inputs` are all the inputs' columns, in order.
    pub fn evaluate(&self, inputs: &[ArrayRef], rows: usize, parameters: &[Value<'_>]) -> Result<Vec<ArrayRef>> {
        let mut columns = inputs.to_vec();
        for at in &self.read_parameters {
            let missing = || SqlState::UNDEFINED_PARAMETER.error(format!("there is no parameter ${}", at + 1));
            columns.push(ColumnBuilder::repeat(self.parameters[*at], parameters.get(*at).ok_or_else(missing)?, rows)?);
        }
        let batch = batch(Arc::clone(&self.schema), columns, rows)?;
        contained(|| self.expressions.iter().map(|expr| evaluate(expr, &batch)).collect())
    }
}

pub(crate) fn physical(expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, schema, &ExecutionProps::new(), &Default::default()).translate()
}

pub(crate) fn evaluate(expr: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(batch).and_then(|value| value.into_array(batch.num_rows())).translate()
}

/// A batch that may have no columns.
pub(crate) fn batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).map_err(SqlError::internal)
}

/// The value of an expression that stands in `place`, where only a constant may.
pub(crate) fn evaluate_constant(place: &str, expr: &Expr) -> Result<ScalarValue> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    let reads =
        |expr: &Expr| Ok(matches!(expr, Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::ScalarSubquery(_)));
    if expr.exists(reads).translate()? {
        return Err(SqlError::unsupported(format!("a column or a subquery in {place}")));
    }
    let schema = DFSchema::empty();
    let value = evaluate(&physical(expr, &schema)?, &batch(Arc::clone(schema.inner()), Vec::new(), 1)?)?;
    ScalarValue::try_from_array(&value, 0).translate()
}
