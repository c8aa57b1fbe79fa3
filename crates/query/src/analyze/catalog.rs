//! Calls of the [`Catalog`](crate::Catalog)'s own functions, and the casts to `regclass` and its like, which are such.
//!
//! - Each marks the statement as holding for this scope alone.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use tricklehouse_types::{ArrayReader, Registry, Result, SqlError, SqlType};

use super::Analyzer;
use super::call::given_types;
use super::typed::{Kind, Typed};
use crate::compiled::evaluate_constant;
use crate::functions::array_build::array_of;
use crate::functions::cast::{Coercion, is_text};
use crate::functions::casts_needed;
use crate::functions::kernel::Kernel;
use crate::scope::Function;

impl Analyzer<'_> {
    /// Of the catalog's functions that take `arguments`, the one with the fewest casts; of several such, the first.
    pub(super) fn catalog_function(&mut self, name: &str, arguments: &[Typed]) -> Result<Option<Kernel>> {
        let (all, given) = (self.catalog.functions(name)?, given_types(arguments));
        let fitting =
            all.into_iter().filter_map(|function| Some((casts_needed(&given, &function.arguments)?, function)));
        let best = fitting.min_by_key(|(casts, _)| *casts);
        self.reads_scope |= best.is_some();
        Ok(best.map(|(_, function)| Kernel::of_catalog(function)))
    }

    /// A name or an OID as a `to`, which is the type of `registry` or an array of it.
    pub(super) fn registered(&mut self, value: Typed, registry: Registry, to: SqlType) -> Result<Expr> {
        let is_name = value.kind.element().or(value.kind.scalar()).is_none_or(is_text);
        let (given, is_written) = (if is_name { SqlType::Text } else { SqlType::Oid }, value.kind == Kind::Untyped);
        let function = self.catalog.functions(registry.type_name())?.into_iter().find(|it| it.arguments == [given]);
        let function = function.ok_or_else(|| SqlError::unsupported(format!("type {to}")))?;
        let function = if to.element().is_some() { for_each_element(function) } else { function };
        let value = self.coerce(value, function.arguments[0], Coercion::Explicit)?;
        self.reads_scope = true;
        let call = Kernel::of_catalog(function).call(vec![value]);
        // A name that is written out must exist, even if no row comes to it.
        if is_written { Ok(Expr::Literal(evaluate_constant("a cast", &call)?, None)) } else { Ok(call) }
    }
}

fn for_each_element(function: Function) -> Function {
    let Function { arguments, result, body, .. } = function;
    let given = arguments[0];
    let body = Arc::new(move |cells: &[tricklehouse_types::Value<'_>]| {
        ArrayReader::of(given, &cells[0]).map(result, |element| body(&[element]))
    });
    Function { arguments: vec![array_of(given)], result: array_of(result), body, ..function }
}
