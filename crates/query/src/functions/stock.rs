//! Fits DataFusion's own functions to our types, with a cast on the way in or out where theirs differ.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::logical_expr::type_coercion::functions::{UDFCoercionExt, fields_with_udf};
use datafusion::logical_expr::{AggregateUDF, Cast, Expr, ReturnFieldArgs, ScalarUDF, WindowUDF};
use tricklehouse_types::{Result, SqlError, SqlType};

use super::extreme;
use crate::error::Translate;

type Registry<T> = LazyLock<HashMap<String, Arc<T>>>;

macro_rules! registry {
    ($functions:expr) => {
        LazyLock::new(|| {
            let mut registry = HashMap::new();
            for function in $functions {
                for name in function.aliases().iter().map(String::as_str).chain([function.name()]) {
                    registry.insert(name.to_owned(), Arc::clone(&function));
                }
            }
            registry
        })
    };
}

static SCALARS: Registry<ScalarUDF> = registry!(datafusion::functions::all_default_functions());
static AGGREGATES: Registry<AggregateUDF> =
    registry!(datafusion::functions_aggregate::all_default_aggregate_functions());
static WINDOWS: Registry<WindowUDF> = registry!(datafusion::functions_window::all_default_window_functions());

fn find<T>(registry: &Registry<T>, name: &str) -> Result<Arc<T>> {
    registry.get(name).cloned().ok_or_else(|| SqlError::internal(format!("DataFusion has no function {name}")))
}

pub fn aggregate(name: &str) -> Result<Arc<AggregateUDF>> {
    let function = find(&AGGREGATES, name)?;
    Ok(if matches!(name, "min" | "max") { extreme::function(function) } else { function })
}

pub fn window(name: &str) -> Result<Arc<WindowUDF>> {
    find(&WINDOWS, name)
}

/// Calls the scalar function `name` with `arguments` of `types`, for a result of type `result`.
pub fn call(name: &str, arguments: Vec<Expr>, types: &[SqlType], result: SqlType) -> Result<Expr> {
    let function = find(&SCALARS, name)?;
    let (arguments, fields) = coerce(function.as_ref(), arguments, types)?;
    let constants: Vec<_> = arguments.iter().map(Expr::as_literal).collect();
    let returned =
        function.return_field_from_args(ReturnFieldArgs { arg_fields: &fields, scalar_arguments: &constants });
    let returned = returned.translate()?;
    Ok(arrow_cast(function.call(arguments), returned.data_type(), result.arrow()))
}

/// `arguments` as `function` wants them, and their fields.
pub fn coerce(
    function: &impl UDFCoercionExt,
    arguments: Vec<Expr>,
    types: &[SqlType],
) -> Result<(Vec<Expr>, Vec<FieldRef>)> {
    let given: Vec<_> = types.iter().map(|sql_type| Arc::new(Field::new("", sql_type.arrow(), true))).collect();
    let wanted = fields_with_udf(&given, function).translate()?;
    let cast = |((argument, given), wanted): ((Expr, &FieldRef), &FieldRef)| {
        arrow_cast(argument, given.data_type(), wanted.data_type().clone())
    };
    Ok((arguments.into_iter().zip(&given).zip(&wanted).map(cast).collect(), wanted))
}

/// Arrow's cast, for where it changes no value.
pub fn arrow_cast(expr: Expr, from: &DataType, to: DataType) -> Expr {
    if *from == to {
        return expr;
    }
    match expr.as_literal().and_then(|constant| constant.cast_to(&to).ok()) {
        Some(constant) => Expr::Literal(constant, None),
        None => Expr::Cast(Cast::new(Box::new(expr), to)),
    }
}
