//! Gives a value the type that its place asks for, and finds the type that several values share.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use tricklehouse_types::{ColumnReader, Result, SqlState, SqlType, Value, Zone};

use super::Analyzer;
use super::typed::{Kind, Typed, unlimited};
use crate::compiled::evaluate_constant;
use crate::error::Translate;
use crate::functions::cast::{Coercion, is_integer, is_text, rank};
use crate::functions::stock::arrow_cast;
use crate::scope::Target;

impl Analyzer<'_> {
    /// `value` as a `to`, or `None` if `coercion` has no such cast.
    pub(super) fn try_coerce(&mut self, value: Typed, to: SqlType, coercion: Coercion) -> Result<Option<Expr>> {
        if let SqlType::Reg(registry) = to.element().unwrap_or(to)
            && value.kind.scalar().is_none_or(|from| from != to && coercion.allows(from, to))
        {
            return self.registered(value, registry, to).map(Some);
        }
        let from = match value.kind {
            Kind::Scalar(from) => from,
            Kind::Untyped => {
                let constant = match value.expr.as_literal() {
                    Some(ScalarValue::Utf8View(Some(text))) => {
                        if let Some(moment) = self.named_moment(text, to)? {
                            let moment = self.coerce(moment, to, Coercion::Explicit)?;
                            let array = evaluate_constant("a date", &moment)?.to_array().translate()?;
                            if let Some(span) = value.span {
                                self.catalog.note_moment(span, &ColumnReader::new(&array)?.get(0), to);
                            }
                            return Ok(Some(moment));
                        }
                        let constant = coercion.convert(text.as_str().into(), SqlType::Text, to, self.zone)?;
                        if let Some(span) = value.span.filter(|_| to.element().unwrap_or(to) == SqlType::TimestampTz) {
                            self.catalog.note_moment(span, &constant, to);
                        }
                        constant
                    }
                    _ => Value::Null,
                };
                return Ok(Some(Typed::constant(constant, to).expr));
            }
            Kind::Parameter(index) => {
                let inferred = if coercion == Coercion::Assignment { to } else { unlimited(to) };
                self.parameters[index].get_or_insert(inferred);
                let value = self.parameter(index)?;
                return self.try_coerce(value, to, coercion);
            }
        };
        Ok(coercion.allows(from, to).then(|| cast(value.expr, from, to, coercion, self.zone)))
    }

    pub(super) fn coerce(&mut self, value: Typed, to: SqlType, coercion: Coercion) -> Result<Expr> {
        let (from, wanted) = (value.kind, Kind::Scalar(to));
        let refusal = || SqlState::CANNOT_COERCE.error(format!("cannot cast type {from} to {wanted}"));
        self.try_coerce(value, to, coercion)?.ok_or_else(refusal)
    }

    /// `value` as the argument of a clause or a keyword that takes a `to`.
    pub(super) fn argument_of(&mut self, construct: &str, value: Typed, to: SqlType) -> Result<Expr> {
        let from = value.kind;
        self.try_coerce(value, to, Coercion::Assignment)?.ok_or_else(|| {
            SqlState::DATATYPE_MISMATCH.error(format!("argument of {construct} must be type {to}, not type {from}"))
        })
    }

    /// `value` with a type. Where nothing asks for one, that is text.
    pub(super) fn settle(&mut self, value: Typed) -> Result<Typed> {
        match value.kind.is_untyped() {
            true => self.coerce_kind(value, Kind::Scalar(SqlType::Text)),
            false => Ok(value),
        }
    }

    /// `value` as it leaves the query: for `target`, or else for a client.
    pub(super) fn output(&mut self, value: Typed, target: Option<&Target>) -> Result<(Expr, SqlType)> {
        let (from, to) =
            (value.kind, target.map(|target| target.sql_type).or(value.kind.scalar()).unwrap_or(SqlType::Text));
        let expr = self.try_coerce(value, to, Coercion::Assignment)?.ok_or_else(|| {
            let (column, wanted) = (target.map_or("", |target| &target.column), Kind::Scalar(to));
            SqlState::DATATYPE_MISMATCH
                .error(format!("column \"{column}\" is of type {wanted} but expression is of type {from}"))
                .with_hint("You will need to rewrite or cast the expression.")
        })?;
        Ok((expr, to))
    }

    /// `value` as the kind that [`common_kind`] found for it and others.
    pub(super) fn coerce_kind(&mut self, value: Typed, kind: Kind) -> Result<Typed> {
        let expr = match kind {
            _ if value.kind == kind => value.expr,
            Kind::Scalar(to) => self.coerce(value, to, Coercion::Implicit)?,
            _ => return Err(SqlState::CANNOT_COERCE.error(format!("cannot cast type {} to {kind}", value.kind))),
        };
        Ok(Typed::of_kind(expr, kind))
    }

    /// `values` in the one type that `construct`, such as CASE, gives them.
    pub(super) fn unify(&mut self, construct: &str, values: Vec<Typed>) -> Result<(Vec<Expr>, Kind)> {
        let kind = common_kind(construct, &values)?;
        let exprs = values.into_iter().map(|value| Ok(self.coerce_kind(value, kind)?.expr));
        Ok((exprs.collect::<Result<_>>()?, kind))
    }
}

fn cast(expr: Expr, from: SqlType, to: SqlType, coercion: Coercion, zone: Zone) -> Expr {
    let widens = from.widens_to(to) && !matches!(to, SqlType::Decimal { .. });
    // DataFusion can see through its own casts, which helps it to estimate and to prune.
    if from == to || widens || (is_integer(from) && to == SqlType::Double) {
        return arrow_cast(expr, &from.arrow(), to.arrow());
    }
    coercion.kernel(from, to).in_zone(zone).call(vec![expr])
}

/// The kind that all of `values` can be given without losing anything but a float's digits.
pub fn common_kind<'a>(construct: &str, values: impl IntoIterator<Item = &'a Typed>) -> Result<Kind> {
    let (mut common, mut shape, mut open) = (None, None, false);
    for value in values {
        if value.kind.is_untyped() {
            open |= !value.is_null();
            continue;
        }
        shape = value.shape().map(|own| shape.map_or(own, |shape| own.union(shape)));
        let so_far = common.unwrap_or(value.kind);
        common = Some(wider(so_far, value.kind).ok_or_else(|| {
            SqlState::DATATYPE_MISMATCH
                .error(format!("{construct} types {so_far} and {} cannot be matched", value.kind))
        })?);
    }
    Ok(match (common, shape) {
        // A quoted constant or a parameter may be longer than any value beside it.
        (Some(Kind::Scalar(sql_type)), _) if open => Kind::Scalar(unlimited(sql_type)),
        (Some(Kind::Scalar(SqlType::Decimal { .. } | SqlType::Numeric)), Some(shape)) => {
            Kind::Scalar(shape.sure_type())
        }
        (kind, _) => kind.unwrap_or(Kind::Scalar(SqlType::Text)),
    })
}

fn wider(left: Kind, right: Kind) -> Option<Kind> {
    if left == right {
        return Some(left);
    }
    let (left, right) = (left.scalar()?, right.scalar()?);
    if let Some((left, right)) = left.element().zip(right.element()) {
        let element = wider(Kind::Scalar(left), Kind::Scalar(right))?.scalar()?;
        // Neither side's precision need hold the other's values.
        return if element.is_number() { unlimited(element) } else { element }.array().map(Kind::Scalar);
    }
    if (left.is_oid() || right.is_oid()) && [left, right].iter().all(|side| side.is_oid() || is_integer(*side)) {
        return Some(Kind::Scalar(SqlType::Oid));
    }
    let ((family, place), (right_family, right_place)) = (rank(left), rank(right));
    (family == right_family).then_some(Kind::Scalar(match (left, right) {
        (SqlType::Char(length), SqlType::Char(other)) => SqlType::Char(length.max(other)),
        (SqlType::Varchar(_), SqlType::Varchar(_)) => SqlType::Varchar(None),
        _ if is_text(left) => SqlType::Text,
        _ if place >= right_place => left,
        _ => right,
    }))
}

/// The type in which an operator takes these operands, if they have one in common.
pub fn operand_type<'a>(operands: impl IntoIterator<Item = &'a Typed> + Clone) -> Option<SqlType> {
    let common = common_kind("", operands.clone()).ok()?.scalar()?;
    let mixed = || operands.into_iter().any(|operand| operand.kind.scalar().is_some_and(|own| own != common));
    Some(if common == SqlType::Real && mixed() { SqlType::Double } else { common })
}
