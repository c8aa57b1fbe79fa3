//! A scalar function of our own, with its argument and result types already chosen.
//!
//! - Two kernels with the same name, types and time zone are the same function.
//! - A column of one row stands for a constant, whatever the length of the others.
//! - A NaN that a cell function gives becomes the positive one.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::{Result as DataFusionResult, ScalarValue};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use tricklehouse_types::{ArrayReader, ColumnBuilder, ColumnReader, Json, Result, SqlError, SqlType, Value, Zone};

use super::decimal::Exact;
use super::float::one_nan;
use crate::error::raise;
use crate::scope::{Function, FunctionBody};

pub type CellFunction = fn(&Row<'_>) -> Result<Value<'static>>;

/// The values of the rows that one call makes, row after row.
pub type Cells = Box<dyn Iterator<Item = Result<Value<'static>>> + Send>;

/// How a kernel computes.
#[derive(Clone, Copy, Debug)]
pub enum Body {
    /// A row at a time. A row with a NULL gives NULL without a call.
    Cells(CellFunction),
    /// A row at a time, NULLs and all.
    CellsWithNulls(CellFunction),
    /// A column at a time, for the hot paths. NULL in gives NULL out here too.
    Columns(fn(&Kernel, &[ArrayRef]) -> Result<ArrayRef>),
    ColumnsWithNulls(fn(&Kernel, &[ArrayRef]) -> Result<ArrayRef>),
    /// Any number of rows for each. Such a kernel is run by [`Expand`](crate::expand::Expand), and is no expression.
    Rows(fn(&Row<'_>) -> Result<Cells>),
}

#[derive(Debug)]
pub struct Kernel {
    name: &'static str,
    pub arguments: Vec<SqlType>,
    pub result: SqlType,
    pub zone: Zone,
    body: Body,
    signature: Signature,
    /// What the body of one of the catalog's functions calls.
    catalog: Option<OfCatalog>,
}

struct OfCatalog(Arc<FunctionBody>);

impl std::fmt::Debug for OfCatalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("OfCatalog")
    }
}

/// The arguments of one call. The analyzer chose their types, so each accessor finds its own kind.
pub struct Row<'a> {
    pub kernel: &'a Kernel,
    pub cells: &'a [Value<'a>],
}

impl Row<'_> {
    pub fn int(&self, at: usize) -> i64 {
        if let Some(Value::Int(value)) = self.cells.get(at) { *value } else { 0 }
    }

    /// Whether the argument is an infinite date or timestamp.
    pub fn is_infinite(&self, at: usize) -> bool {
        self.kernel.arguments[at].is_infinite(self.int(at))
    }

    /// The zone in which the argument is seen. Only a `timestamptz` has one.
    pub fn zone(&self, at: usize) -> Zone {
        if self.kernel.arguments[at] == SqlType::TimestampTz { self.kernel.zone } else { Zone::UTC }
    }

    /// The argument as a client sees it.
    pub fn shown(&self, at: usize) -> String {
        self.kernel.arguments[at].display_in(&self.cells[at], self.kernel.zone)
    }

    /// An argument that may be left out.
    pub fn flag_or(&self, at: usize, default: bool) -> bool {
        self.cells.get(at).map_or(default, |flag| *flag == Value::Boolean(true))
    }

    /// An argument that may be left out.
    pub fn int_or(&self, at: usize, default: i64) -> i64 {
        if at < self.cells.len() { self.int(at) } else { default }
    }

    pub fn is_null(&self, at: usize) -> bool {
        self.cells.get(at).is_none_or(Value::is_null)
    }

    pub fn float(&self, at: usize) -> f64 {
        if let Some(Value::Float(value)) = self.cells.get(at) { *value } else { 0.0 }
    }

    pub fn text(&self, at: usize) -> &str {
        if let Some(Value::Text(text)) = self.cells.get(at) { text } else { "" }
    }

    pub fn bytes(&self, at: usize) -> &[u8] {
        if let Some(Value::Bytes(bytes)) = self.cells.get(at) { bytes } else { &[] }
    }

    pub fn interval(&self, at: usize) -> IntervalMonthDayNano {
        if let Some(Value::Interval(value)) = self.cells.get(at) { *value } else { IntervalMonthDayNano::ZERO }
    }

    pub fn json(&self, at: usize) -> Json<'_> {
        Json::new(self.text(at))
    }

    /// A NULL reads as an empty array.
    pub fn array(&self, at: usize) -> ArrayReader<'_> {
        ArrayReader::new(self.kernel.arguments[at].element().unwrap_or(SqlType::Text), self.bytes(at))
    }

    pub fn exact(&self, at: usize) -> Exact {
        Exact::of(&self.cells[at], self.kernel.arguments[at])
    }
}

impl Kernel {
    pub fn new(name: &'static str, arguments: Vec<SqlType>, result: SqlType, body: Body) -> Self {
        Self {
            name,
            arguments,
            result,
            zone: Zone::UTC,
            body,
            signature: Signature::variadic_any(Volatility::Immutable),
            catalog: None,
        }
    }

    pub fn of_catalog(Function { name, arguments, result, takes_nulls, body }: Function) -> Self {
        let call: CellFunction = |row| row.kernel.catalog.as_ref().map_or(Ok(Value::Null), |body| body.0(row.cells));
        let call = if takes_nulls { Body::CellsWithNulls(call) } else { Body::Cells(call) };
        Self { catalog: Some(OfCatalog(body)), ..Self::new(name, arguments, result, call) }
    }

    pub fn in_zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// A kernel without arguments that is computed anew for each batch of rows.
    pub fn volatile(self) -> Self {
        Self { signature: Signature::nullary(Volatility::Volatile), ..self }
    }

    /// The call as an expression; of constants, its value. A call that fails is left for the run, which
    /// may never reach it.
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        if self.signature.volatility == Volatility::Immutable
            && let Some(value) = self.fold(&arguments)
        {
            return Expr::Literal(value, None);
        }
        Expr::ScalarFunction(ScalarFunction::new_udf(Arc::new(ScalarUDF::new_from_impl(self)), arguments))
    }

    fn fold(&self, arguments: &[Expr]) -> Option<ScalarValue> {
        let constants = arguments.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>()?;
        let columns = constants.iter().map(|constant| constant.to_array().ok()).collect::<Option<Vec<_>>>()?;
        ScalarValue::try_from_array(&self.evaluate(&columns).ok()?, 0).ok()
    }

    fn evaluate(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        match self.body {
            Body::Columns(function) | Body::ColumnsWithNulls(function) => function(self, columns),
            Body::Cells(function) | Body::CellsWithNulls(function) => self.by_cell(columns, function),
            Body::Rows(_) => Err(SqlError::internal(format!("{} gives rows, not a value", self.name))),
        }
    }

    /// The rows for these arguments. A NULL first argument gives none.
    pub fn rows(&self, cells: &[Value<'_>]) -> Result<Cells> {
        match self.body {
            Body::Rows(function) if !cells[0].is_null() => function(&Row { kernel: self, cells }),
            _ => Ok(Box::new(std::iter::empty())),
        }
    }

    /// Calls `function` for each row. A column body falls back on this for the values that its loop cannot take.
    pub fn by_cell(&self, columns: &[ArrayRef], function: CellFunction) -> Result<ArrayRef> {
        let rows = columns.iter().map(|column| column.len()).find(|rows| *rows != 1).unwrap_or(1);
        let readers = ColumnReader::all(columns)?;
        let mut results = ColumnBuilder::new(self.result, rows);
        let (mut cells, strict) = (Vec::with_capacity(columns.len()), self.is_strict());
        let mut made_bytes = 0;
        for row in 0..rows {
            cells.clear();
            cells.extend(readers.iter().zip(columns).map(|(reader, column)| reader.get(row.min(column.len() - 1))));
            if strict && cells.iter().any(Value::is_null) {
                results.push(&Value::Null)?;
            } else {
                let result = match function(&Row { kernel: self, cells: &cells })? {
                    Value::Float(result) => Value::Float(one_nan(result)),
                    result => result,
                };
                if result.outside_bytes() > 0 {
                    made_bytes += result.outside_bytes();
                    crate::meter::check(made_bytes, self.name)?;
                }
                results.push(&result)?;
            }
        }
        Ok(results.finish())
    }

    fn identity(&self) -> (&str, &[SqlType], SqlType, Zone) {
        (self.name, &self.arguments, self.result, self.zone)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(self.result.arrow())
    }

    fn is_strict(&self) -> bool {
        !matches!(self.body, Body::CellsWithNulls(_) | Body::ColumnsWithNulls(_))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        if call.number_rows == 0 {
            // A constant that fails, such as 1/0, must not fail a query that has no row to show it in.
            return Ok(ColumnarValue::Array(arrow::array::new_empty_array(&self.result.arrow())));
        }
        let constant = call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        // To see what a test makes of a padded row, the optimizer passes NULLs that have no type.
        let columns = call.args.into_iter().enumerate().map(|(at, argument)| {
            match (argument.into_array(1)?, self.arguments.get(at)) {
                (nulls, Some(of)) if nulls.data_type().is_null() => {
                    Ok(arrow::array::new_null_array(&of.arrow(), nulls.len()))
                }
                (column, _) => Ok(column),
            }
        });
        let result = self.evaluate(&columns.collect::<DataFusionResult<Vec<_>>>()?).map_err(raise)?;
        Ok(match constant {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}
