//! Subscripts: `tags[1]`, `grid[1:2][2:]` and `document['key']`.

use datafusion::sql::sqlparser::ast::{self, AccessExpr, Subscript};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value};

use super::Analyzer;
use super::typed::Typed;
use crate::functions::array_build;
use crate::functions::array_read;
use crate::functions::cast::{Coercion, is_text};
use crate::syntax::names::identifier;

impl Analyzer<'_> {
    pub(super) fn subscripted(&mut self, root: &ast::Expr, chain: &[AccessExpr]) -> Result<Typed> {
        if let (ast::Expr::Nested(row), [AccessExpr::Dot(ast::Expr::Identifier(field))]) = (root, chain) {
            return self.field(row, &identifier(field));
        }
        // The parser takes the `.tags` of `t.tags[1]` for a step like any other.
        let (mut name, mut subscripts) = (Vec::new(), Vec::new());
        if let ast::Expr::Identifier(first) = root {
            name.push(first.clone());
        }
        for step in chain {
            match step {
                AccessExpr::Subscript(subscript) => subscripts.push(subscript),
                AccessExpr::Dot(ast::Expr::Identifier(part)) if !name.is_empty() && subscripts.is_empty() => {
                    name.push(part.clone());
                }
                AccessExpr::Dot(_) => return Err(SqlError::unsupported("a field of a value")),
            }
        }
        let value = if name.is_empty() { self.expression(root)? } else { self.column(&name)? };
        match value.kind.scalar() {
            Some(of @ SqlType::Array(_)) => self.array_part(value, of, &subscripts),
            Some(SqlType::Jsonb) => self.document_part(value, &subscripts),
            _ => Err(SqlState::DATATYPE_MISMATCH
                .error(format!("cannot subscript type {} because it does not support subscripting", value.kind))),
        }
    }

    /// If one subscript is a slice they all are, and a lone `[n]` is `[1:n]`.
    fn array_part(&mut self, array: Typed, of: SqlType, subscripts: &[&Subscript]) -> Result<Typed> {
        let is_slice = subscripts.iter().any(|subscript| matches!(subscript, Subscript::Slice { .. }));
        let mut arguments = vec![array.expr];
        for subscript in subscripts {
            let bounds = match subscript {
                Subscript::Index { index } if is_slice => vec![Err(1), Ok(index)],
                Subscript::Index { index } => vec![Ok(index)],
                Subscript::Slice { lower_bound, upper_bound, stride: None } => {
                    vec![lower_bound.as_ref().ok_or(i32::MIN), upper_bound.as_ref().ok_or(i32::MAX)]
                }
                Subscript::Slice { .. } => return Err(SqlState::SYNTAX_ERROR.error("a slice has only two bounds")),
            };
            for bound in bounds {
                let bound = match bound {
                    Ok(written) => self.expression(written)?,
                    Err(implied) => Typed::constant(Value::Int(implied.into()), SqlType::Integer),
                };
                arguments.push(self.argument_of("a subscript", bound, SqlType::Integer)?);
            }
        }
        let kernel = if is_slice { array_read::slice } else { array_read::element };
        Ok(Typed::call(kernel(of, arguments.len() - 1), arguments))
    }

    /// The subscripts are a path.
    fn document_part(&mut self, document: Typed, subscripts: &[&Subscript]) -> Result<Typed> {
        let mut steps = Vec::new();
        for subscript in subscripts {
            let Subscript::Index { index } = subscript else {
                return Err(SqlState::DATATYPE_MISMATCH.error("jsonb subscript does not support slices"));
            };
            let step = self.expression(index)?;
            if step.kind.scalar().is_some_and(|of| !is_text(of) && !Coercion::Implicit.allows(of, SqlType::Integer)) {
                return Err(SqlState::DATATYPE_MISMATCH.error(format!("subscript type {} is not supported", step.kind)));
            }
            steps.push(self.coerce(step, SqlType::Text, Coercion::Explicit)?);
        }
        let path = Typed::call(array_build::of_items(SqlType::Text, steps.len()), steps);
        self.call("#>", vec![document, path])
    }
}
