//! `COALESCE` as a function, which names each operand once where a `CASE` names it twice.
//!
//! - Every operand is computed, so those after the first must be unable to fail.
//! - All operands have the result's type.

use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

pub fn first_known(operands: Vec<Expr>, result: DataType) -> Expr {
    let signature = Signature::variadic_any(Volatility::Immutable);
    ScalarUDF::new_from_impl(FirstKnown { result, signature }).call(operands)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct FirstKnown {
    result: DataType,
    signature: Signature,
}

impl ScalarUDFImpl for FirstKnown {
    fn name(&self) -> &str {
        "first_known"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut columns = call.args.into_iter().map(|operand| operand.into_array(call.number_rows));
        let mut known = columns.next().ok_or_else(|| internal_datafusion_err!("COALESCE has no operand"))??;
        for column in columns {
            if known.logical_null_count() == 0 {
                break;
            }
            known = zip(&is_not_null(&known)?, &known, &column?)?;
        }
        Ok(ColumnarValue::Array(known))
    }
}
