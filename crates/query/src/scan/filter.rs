//! One conjunct of a scan's filter, and how it narrows a block's mask.
//!
//! The commonest forms are tested where the values lie, with no array for a result. Any other is given
//! to DataFusion's evaluator.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, make_view};
use arrow::buffer::ScalarBuffer;
use arrow::compute::FilterBuilder;
use arrow::datatypes::{ArrowNativeType, DataType, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{
    BinaryExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, Literal, NotExpr,
};
use tricklehouse_types::Result;

use super::keys::Bitmap;
use super::mask::Mask;
use super::pattern::Pattern;
use crate::compiled::{batch, evaluate};
use crate::error::Translate;

type Expression = Arc<dyn PhysicalExpr>;

/// The longest text that lies whole in its view.
const INLINE_BYTES: usize = 12;
/// Past this many texts, hashing beats comparing with each.
const FEW_TEXTS: usize = 8;

#[derive(Clone)]
pub struct Filter {
    /// The source's columns that the test reads, in the order in which it takes them.
    pub columns: Vec<usize>,
    test: Test,
}

#[derive(Clone)]
enum Test {
    /// A column held as integers lies in this range.
    Within(RangeInclusive<i128>),
    /// The first of two columns held as integers is less than the second.
    Less {
        or_equal: bool,
    },
    /// An integer is one of a join's keys.
    KeyIn(Arc<Bitmap>),
    /// A text is one of some short ones, given as their views.
    OneOf(Vec<u128>),
    Like {
        pattern: Pattern,
        negated: bool,
    },
    General {
        expr: Expression,
        schema: SchemaRef,
        can_fail: bool,
    },
}

/// A filter for each of `conjuncts`, which read the columns of `schema`. Bounds on one column become one.
pub fn filters<'a>(conjuncts: impl IntoIterator<Item = &'a Expression>, schema: &Schema) -> Result<Vec<Filter>> {
    let mut filters: Vec<Filter> = Vec::new();
    for conjunct in conjuncts {
        let filter = special(conjunct, schema).map_or_else(|| general(conjunct, schema), Ok)?;
        let bounded =
            filters.iter_mut().find(|known| known.columns == filter.columns && matches!(known.test, Test::Within(_)));
        match (bounded.map(|known| &mut known.test), &filter.test) {
            (Some(Test::Within(known)), Test::Within(range)) => {
                *known = *known.start().max(range.start())..=*known.end().min(range.end());
            }
            _ => filters.push(filter),
        }
    }
    Ok(filters)
}

impl Filter {
    /// For a column of 32 or 64 bits.
    pub fn key_in(column: usize, keys: Arc<Bitmap>) -> Self {
        Self { columns: vec![column], test: Test::KeyIn(keys) }
    }

    pub fn can_fail(&self) -> bool {
        matches!(self.test, Test::General { can_fail: true, .. })
    }

    /// Roughly the work for one row, beside other filters'.
    pub fn cost(&self, schema: &Schema) -> f64 {
        let width = |at: &usize| schema.field(*at).data_type().primitive_width().unwrap_or(size_of::<u128>());
        let bytes = self.columns.iter().map(width).sum::<usize>() as f64;
        match self.test {
            Test::Within(_) | Test::Less { .. } | Test::KeyIn(_) | Test::OneOf(_) => bytes,
            Test::Like { .. } | Test::General { .. } => 8.0 * bytes,
        }
    }

    /// Clears the rows that do not pass. `columns` are whole blocks of [`Filter::columns`].
    pub fn apply(&self, columns: &[ArrayRef], mask: &mut Mask) -> Result<()> {
        if !matches!(self.test, Test::General { .. }) {
            columns.iter().filter_map(|column| column.nulls()).for_each(|valid| mask.intersect(valid.inner()));
        }
        match (&self.test, columns.first().and_then(|column| column.data_type().primitive_width())) {
            (Test::General { expr, schema, can_fail }, _) => {
                return apply_general(expr, schema, *can_fail, columns, mask);
            }
            (Test::Within(range), Some(2)) => within::<i16>(&columns[0], range, (i16::MIN, i16::MAX), mask),
            (Test::Within(range), Some(4)) => within::<i32>(&columns[0], range, (i32::MIN, i32::MAX), mask),
            (Test::Within(range), Some(8)) => within::<i64>(&columns[0], range, (i64::MIN, i64::MAX), mask),
            (Test::Within(range), _) => within::<i128>(&columns[0], range, (i128::MIN, i128::MAX), mask),
            (Test::Less { or_equal }, Some(2)) => less::<i16>(columns, *or_equal, mask),
            (Test::Less { or_equal }, Some(4)) => less::<i32>(columns, *or_equal, mask),
            (Test::Less { or_equal }, Some(8)) => less::<i64>(columns, *or_equal, mask),
            (Test::Less { or_equal }, _) => less::<i128>(columns, *or_equal, mask),
            (Test::KeyIn(keys), Some(4)) => {
                mask.retain_values(&integers::<i32>(&columns[0]), |key| keys.contains(key.into()))
            }
            (Test::KeyIn(keys), _) => mask.retain_values(&integers::<i64>(&columns[0]), |key| keys.contains(key)),
            (Test::OneOf(texts), _) => {
                let is_listed = |view| texts.iter().fold(false, |found, text| found | (*text == view));
                mask.retain_values(columns[0].as_string_view().views(), is_listed);
            }
            (Test::Like { pattern, negated }, _) => {
                let texts = columns[0].as_string_view();
                mask.retain(|row| pattern.matches(texts.value(row)) != *negated);
            }
        }
        Ok(())
    }
}

fn integers<T: ArrowNativeType>(column: &ArrayRef) -> ScalarBuffer<T> {
    let data = column.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn within<T>(column: &ArrayRef, range: &RangeInclusive<i128>, (least, greatest): (T, T), mask: &mut Mask)
where
    T: ArrowNativeType + Into<i128> + TryFrom<i128>,
{
    let low = T::try_from(*range.start().max(&least.into()));
    let high = T::try_from(*range.end().min(&greatest.into()));
    match (low, high) {
        (Ok(low), Ok(high)) => mask.retain_values(&integers::<T>(column), |value| (low <= value) & (value <= high)),
        _ => mask.retain(|_| false),
    }
}

fn less<T: ArrowNativeType>(columns: &[ArrayRef], or_equal: bool, mask: &mut Mask) {
    let (left, right) = (integers::<T>(&columns[0]), integers::<T>(&columns[1]));
    match or_equal {
        true => mask.retain_pairs(&left, &right, |left, right| left <= right),
        false => mask.retain_pairs(&left, &right, |left, right| left < right),
    }
}

fn apply_general(
    expr: &Expression,
    schema: &SchemaRef,
    can_fail: bool,
    columns: &[ArrayRef],
    mask: &mut Mask,
) -> Result<()> {
    let (wanted, rows) = (mask.count(), mask.rows());
    let in_place = wanted == rows || (!can_fail && wanted > rows / 2);
    let input = match in_place {
        true => batch(Arc::clone(schema), columns.to_vec(), rows)?,
        false => batch(Arc::clone(schema), gather(columns, mask)?, wanted)?,
    };
    let result = evaluate(expr, &input)?;
    let result = result.as_boolean();
    let passed = result.nulls().map_or_else(|| result.values().clone(), |valid| result.values() & valid.inner());
    if in_place {
        mask.intersect(&passed);
    } else {
        let mut passed = passed.iter();
        mask.retain(|_| passed.next() == Some(true));
    }
    Ok(())
}

/// The wanted rows of each column.
pub fn gather(columns: &[ArrayRef], mask: &Mask) -> Result<Vec<ArrayRef>> {
    let builder = FilterBuilder::new(&mask.to_array());
    let wanted = if columns.len() > 1 { builder.optimize().build() } else { builder.build() };
    columns.iter().map(|column| wanted.filter(column).translate()).collect()
}

fn column(expr: &Expression) -> Option<usize> {
    expr.downcast_ref::<Column>().map(Column::index)
}

fn constant(expr: &Expression) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

fn special(expr: &Expression, schema: &Schema) -> Option<Filter> {
    if let Some(like) = expr.downcast_ref::<LikeExpr>().filter(|like| !like.case_insensitive()) {
        let ScalarValue::Utf8View(Some(pattern)) = constant(like.pattern())? else { return None };
        let test = Test::Like { pattern: Pattern::new(pattern)?, negated: like.negated() };
        return Some(Filter { columns: vec![column(like.expr())?], test });
    }
    if let Some((column, texts)) = short_texts(expr) {
        return Some(Filter { columns: vec![column], test: Test::OneOf(texts) });
    }
    let comparison = expr.downcast_ref::<BinaryExpr>()?;
    let (left, operator) = (column(comparison.left())?, *comparison.op());
    use DataType::{Date32, Decimal128, Int16, Int32, Int64, Time64, Timestamp};
    if !matches!(
        schema.field(left).data_type(),
        Int16 | Int32 | Int64 | Date32 | Time64(_) | Timestamp(..) | Decimal128(..)
    ) {
        return None;
    }
    if let Some(right) = column(comparison.right()) {
        let columns = match operator {
            Operator::Lt | Operator::LtEq => vec![left, right],
            Operator::Gt | Operator::GtEq => vec![right, left],
            _ => return None,
        };
        return Some(Filter {
            columns,
            test: Test::Less { or_equal: matches!(operator, Operator::LtEq | Operator::GtEq) },
        });
    }
    let bound = integer(constant(comparison.right())?)?;
    let range = match operator {
        Operator::Eq => bound..=bound,
        Operator::Lt => i128::MIN..=bound - 1,
        Operator::LtEq => i128::MIN..=bound,
        Operator::Gt => bound + 1..=i128::MAX,
        Operator::GtEq => bound..=i128::MAX,
        _ => return None,
    };
    Some(Filter { columns: vec![left], test: Test::Within(range) })
}

/// A value of a type that is held as an integer.
pub fn integer(value: &ScalarValue) -> Option<i128> {
    use ScalarValue::*;
    match *value {
        Int16(value) => value.map(i128::from),
        Int32(value) | Date32(value) => value.map(i128::from),
        Int64(value) | Time64Microsecond(value) | TimestampMicrosecond(value, _) => value.map(i128::from),
        Decimal128(value, ..) => value,
        _ => None,
    }
}

/// The column and the views of `column = 'a' OR column IN ('b', 'c')`, if the texts are few and short.
fn short_texts(expr: &Expression) -> Option<(usize, Vec<u128>)> {
    let view = |text: &Expression| match constant(text)? {
        ScalarValue::Utf8View(Some(text)) if text.len() <= INLINE_BYTES => Some(make_view(text.as_bytes(), 0, 0)),
        _ => None,
    };
    let (column, texts) = match (expr.downcast_ref::<InListExpr>(), expr.downcast_ref::<BinaryExpr>()) {
        (Some(list), _) if !list.negated() => {
            (column(list.expr())?, list.list().iter().map(view).collect::<Option<_>>()?)
        }
        (_, Some(test)) if *test.op() == Operator::Eq => (column(test.left())?, vec![view(test.right())?]),
        (_, Some(test)) if *test.op() == Operator::Or => {
            let ((column, left), (other, right)) = (short_texts(test.left())?, short_texts(test.right())?);
            (Some(column).filter(|column| *column == other)?, [left, right].concat())
        }
        _ => return None,
    };
    (1..=FEW_TEXTS).contains(&texts.len()).then_some((column, texts))
}

fn general(expr: &Expression, schema: &Schema) -> Result<Filter> {
    let mut columns = Vec::new();
    let expr = renumbered(expr, |index| {
        columns.iter().position(|known| *known == index).unwrap_or_else(|| {
            columns.push(index);
            columns.len() - 1
        })
    })?;
    // A dead row may hold a NULL that its column no longer allows.
    let fields = columns.iter().map(|at| schema.field(*at).clone().with_nullable(true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let can_fail = expr.exists(|node| Ok(!is_total(node))).translate()?;
    Ok(Filter { columns, test: Test::General { expr, schema, can_fail } })
}

/// `expr` reading each of its columns from another position.
pub fn renumbered(expr: &Expression, mut position: impl FnMut(usize) -> usize) -> Result<Expression> {
    let moved = Arc::clone(expr).transform_up(|node| {
        Ok(match node.downcast_ref::<Column>() {
            Some(column) => Transformed::yes(Arc::new(Column::new(column.name(), position(column.index()))) as _),
            None => Transformed::no(node),
        })
    });
    Ok(moved.translate()?.data)
}

/// Whether this node has a value whatever its children's are.
fn is_total(node: &Expression) -> bool {
    use Operator::*;
    match node.downcast_ref::<BinaryExpr>().map(BinaryExpr::op) {
        Some(operator) => {
            matches!(operator, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom)
        }
        None => {
            node.is::<Column>()
                || node.is::<Literal>()
                || node.is::<InListExpr>()
                || node.is::<NotExpr>()
                || node.is::<IsNullExpr>()
                || node.is::<IsNotNullExpr>()
        }
    }
}
