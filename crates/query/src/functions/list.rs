//! Shows a list as PostgreSQL shows an array, since no column has an array type yet.

use std::sync::Arc;

use arrow::array::{Array, AsArray, StringViewArray};
use arrow::datatypes::DataType;
use datafusion::common::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use tricklehouse_types::{ColumnReader, SqlType};

use crate::error::raise;

/// The text of `list`, whose elements are of type `element`.
pub fn text(list: Expr, element: SqlType) -> Expr {
    ScalarUDF::new_from_impl(ListText { element, signature: Signature::any(1, Volatility::Immutable) }).call(vec![list])
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ListText {
    element: SqlType,
    signature: Signature,
}

impl ScalarUDFImpl for ListText {
    fn name(&self) -> &str {
        "array_text"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(DataType::Utf8View)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        let lists = call.args[0].to_array(call.number_rows)?;
        let lists = lists.as_list::<i32>();
        let elements = ColumnReader::new(lists.values()).map_err(raise)?;
        let shown = |at: i32| match elements.get(at as usize) {
            value if value.is_null() => "NULL".to_owned(),
            value => quoted(self.element.display(&value)),
        };
        let texts = lists.offsets().windows(2).enumerate().map(|(row, ends)| {
            lists.is_valid(row).then(|| format!("{{{}}}", (ends[0]..ends[1]).map(shown).collect::<Vec<_>>().join(",")))
        });
        Ok(ColumnarValue::Array(Arc::new(texts.collect::<StringViewArray>())))
    }
}

fn quoted(text: String) -> String {
    let special = |letter: char| letter.is_ascii_whitespace() || "{},\"\\".contains(letter);
    match text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(special) {
        true => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        false => text,
    }
}
