//! Expressions on arrays. Their functions and operators take any element type, so they have no overloads.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Operator};
use datafusion::sql::sqlparser::ast;
use tricklehouse_types::{ArrayBuilder, ArrayReader, Result, SqlState, SqlType};

use super::Analyzer;
use super::coerce::{common_kind, operand_type};
use super::typed::{Kind, Typed, unlimited};
use crate::functions::array_build::{self, array_of};
use crate::functions::array_edit::{Signature, Takes};
use crate::functions::cast::Coercion;
use crate::functions::kernel::Kernel;
use crate::functions::{array_read, array_search};

impl Analyzer<'_> {
    /// `ARRAY[…]`. Right under a cast, each item is cast to `element` by itself.
    #[recursive::recursive]
    pub(super) fn array(&mut self, items: &[ast::Expr], element: Option<SqlType>) -> Result<Typed> {
        let mut values = Vec::new();
        for item in items {
            values.push(match item {
                ast::Expr::Array(inner) => self.array(&inner.elem, element)?,
                _ => self.expression(item)?,
            });
        }
        let (values, item) = match element {
            None if values.is_empty() => {
                return Err(SqlState::INDETERMINATE_DATATYPE
                    .error("cannot determine type of empty array")
                    .with_hint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."));
            }
            Some(element) if values.is_empty() => {
                return Ok(Typed::constant(ArrayBuilder::new(element).finish_flat()?, array_of(element)));
            }
            Some(element) => {
                let nested = values.iter().any(|value| value.kind.element().is_some());
                let item = if nested { array_of(element) } else { element };
                let cast = values.into_iter().map(|value| self.coerce(value, item, Coercion::Explicit));
                (cast.collect::<Result<_>>()?, item)
            }
            None => {
                self.unify("ARRAY", values).map(|(values, kind)| (values, kind.scalar().unwrap_or(SqlType::Text)))?
            }
        };
        super::refuse([(item.is_vector(), &format!("an array of {item}"))])?;
        Ok(Typed::call(array_build::of_items(item, values.len()), values))
    }

    /// `None` unless `name` takes these arguments, of which the first is an array of type `of`.
    pub(super) fn array_function(&mut self, name: &str, of: SqlType, arguments: Vec<Typed>) -> Result<Option<Typed>> {
        let Some(kernel) = array_read::function(name, of, arguments.len() - 1) else { return Ok(None) };
        let taken = arguments.into_iter().zip(&kernel.arguments);
        let taken = taken.map(|(argument, to)| self.try_coerce(argument, *to, Coercion::Implicit));
        Ok(taken.collect::<Result<Option<_>>>()?.map(|arguments| Typed::call(kernel.in_zone(self.zone), arguments)))
    }

    /// `None` unless the arrays and elements among `arguments` have a type in common.
    pub(super) fn edited_array(&mut self, signature: &Signature, arguments: Vec<Typed>) -> Result<Option<Typed>> {
        let mut elements = Vec::new();
        for (argument, takes) in
            arguments.iter().zip(signature.takes).filter(|(argument, _)| !argument.kind.is_untyped())
        {
            match (takes, argument.kind.element()) {
                (Takes::Array, Some(element)) => elements.push(Typed::new(Expr::default(), element)),
                (Takes::Element, None) => elements.push(argument.clone()),
                (Takes::Array | Takes::Element, _) => return Ok(None),
                _ => {}
            }
        }
        // A quoted constant may be longer than the elements beside it.
        elements.extend(arguments.iter().filter(|argument| argument.kind.is_untyped()).cloned());
        let Ok(Kind::Scalar(element)) = common_kind("", &elements) else { return Ok(None) };
        self.apply(signature.kernel(element), arguments).map(Some)
    }

    /// `left @> right` or `left && right`, by `test`. `None` unless they are arrays of one type.
    pub(super) fn array_test(
        &mut self,
        left: Typed,
        test: fn(SqlType) -> Kernel,
        right: Typed,
    ) -> Result<Option<Typed>> {
        let Some(of @ SqlType::Array(_)) = operand_type([&left, &right]) else { return Ok(None) };
        let operands = vec![self.coerce(left, of, Coercion::Implicit)?, self.coerce(right, of, Coercion::Implicit)?];
        Ok(Some(Typed::call(test(of), operands)))
    }

    /// Whether `value` compares so with any element of `array`.
    pub(super) fn any_element(&mut self, value: Typed, operator: Operator, array: Typed) -> Result<Expr> {
        let array = match array.kind.is_untyped() {
            true => {
                let element = value.kind.scalar().map_or(SqlType::Text, unlimited);
                self.coerce_kind(array, Kind::Scalar(array_of(element)))?
            }
            false => array,
        };
        let element = array
            .kind
            .element()
            .ok_or_else(|| SqlState::WRONG_OBJECT_TYPE.error("op ANY/ALL (array) requires array on right side"))?;
        // A known array is a list, which becomes a set, and by which a scan can prune.
        if let Some(ScalarValue::BinaryView(Some(held))) = array.expr.as_literal()
            && operator == Operator::Eq
            && !value.kind.is_untyped()
            && !value.expr.is_volatile()
        {
            let rows = ArrayReader::new(element, held).elements().map(|item| Ok(vec![Typed::constant(item?, element)]));
            return self.compare_with_any(vec![value], operator, rows.collect::<Result<_>>()?);
        }
        let stand_in = Typed::new(Expr::Column(self.fresh("element")), element);
        let is_padded = matches!(value.kind, Kind::Scalar(SqlType::Char(_))) && matches!(element, SqlType::Varchar(_));
        super::refuse([(is_padded, "comparing a char(n) with the elements of a varchar array")])?;
        let [value, _] = self.comparable(value, operator, stand_in)?;
        let common = value.kind.scalar().unwrap_or(element);
        let array = self.coerce(array, array_of(common), Coercion::Implicit)?;
        Ok(array_search::any(operator, common).call(vec![value.expr, array]))
    }
}
