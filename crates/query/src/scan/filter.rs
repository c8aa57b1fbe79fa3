//! One conjunct of a scan's filter, and how it narrows a block's mask.
//!
//! The commonest forms are tested on the codes, where they lie. So is any test of one column that has few values.
//! The rest are evaluated for the rows that are left.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, LikeExpr, Literal};
use tricklehouse_store::{Integers, Vector, each_width};
use tricklehouse_types::{Result, SqlError};

use super::mask::Mask;
use super::pattern::Pattern;
use crate::batch::{Batch, Slot, truths};
use crate::keys::{KeySet, integers};
use crate::term::{Expression, Term, can_fail, integer_constant};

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
    Less { or_equal: bool },
    /// An integer may be one of a join's keys.
    KeyIn(Arc<KeySet>),
    General {
        term: Term,
        /// The same test, and whether it is negated, for text that has no dictionary.
        pattern: Option<(Arc<Pattern>, bool)>,
        can_fail: bool,
    },
}

/// A filter for each of `conjuncts`, which read the columns of `schema`. Bounds on one column become one.
pub fn filters<'a>(conjuncts: impl IntoIterator<Item = &'a Expression>, schema: &Schema) -> Result<Vec<Filter>> {
    let mut filters: Vec<Filter> = Vec::new();
    for conjunct in conjuncts {
        let filter = comparison(conjunct, schema).map_or_else(|| general(conjunct, schema), Ok)?;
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
    /// For a column that is always held as integers.
    pub fn key_in(column: usize, keys: Arc<KeySet>) -> Self {
        Self { columns: vec![column], test: Test::KeyIn(keys) }
    }

    pub fn can_fail(&self) -> bool {
        matches!(self.test, Test::General { can_fail: true, .. })
    }

    /// Whether it is too quick to be worth sparing.
    pub fn is_cheap(&self) -> bool {
        matches!(self.test, Test::Within(_) | Test::Less { .. })
    }

    /// Clears the rows that do not pass. `columns` are whole blocks of [`Filter::columns`].
    pub fn apply(&self, columns: &[Vector], mask: &mut Mask) -> Result<()> {
        let mut valid = |at: usize| {
            let column = integers(&columns[at])?;
            column.nulls.iter().for_each(|valid| mask.intersect(valid.inner()));
            Ok::<_, SqlError>(column)
        };
        match &self.test {
            Test::Within(range) => within(&valid(0)?, range, mask),
            Test::Less { or_equal } => less(&valid(0)?, &valid(1)?, *or_equal, mask),
            Test::KeyIn(keys) => key_in(&valid(0)?, keys, mask),
            Test::General { term, pattern, .. } => match (columns, pattern) {
                ([Vector::Arrow(texts)], Some((pattern, negated))) if pattern.can_match(texts.as_string_view()) => {
                    pattern.retain(texts.as_string_view(), *negated, mask)
                }
                _ => return self.evaluate(term, columns, mask),
            },
        }
        Ok(())
    }

    fn evaluate(&self, term: &Term, columns: &[Vector], mask: &mut Mask) -> Result<()> {
        let wanted = mask.count();
        if let Some((results, codes)) = columns.first().and_then(|column| term.for_each_value(column, wanted)) {
            mask.retain_codes(&codes, &truths(&Vector::Arrow(results))?);
            return Ok(());
        }
        let slots: Vec<_> = self.columns.iter().copied().map(Slot).collect();
        let all = Batch { rows: mask.rows(), columns: slots.iter().copied().zip(columns.iter().cloned()).collect() };
        if wanted == all.rows || (!self.can_fail() && wanted > all.rows / 2) {
            mask.intersect(&truths(&term.evaluate(&all)?)?);
        } else {
            let passed = truths(&term.evaluate(&all.take(&slots, &mask.positions()))?)?;
            let mut passed = passed.iter();
            mask.retain(|_| passed.next() == Some(true));
        }
        Ok(())
    }
}

fn within(column: &Integers, range: &RangeInclusive<i128>, mask: &mut Mask) {
    let (low, high) = (*range.start().max(&column.least.into()), *range.end().min(&column.greatest.into()));
    match u64::try_from(high.saturating_sub(low)) {
        Ok(span) if span == column.span() => {}
        Ok(span) => mask.retain_between(&column.codes, (low as i64).wrapping_sub(column.base), span),
        Err(_) => mask.clear(),
    }
}

fn less(left: &Integers, right: &Integers, or_equal: bool, mask: &mut Mask) {
    let (left_base, right_base) = (left.base, right.base);
    each_width!(&left.codes, left => each_width!(&right.codes, right => mask.retain_pairs(left, right, move |left, right| {
        let (left, right) = (left_base.wrapping_add(left.into()), right_base.wrapping_add(right.into()));
        (left < right) | (or_equal & (left == right))
    })));
}

fn key_in(column: &Integers, keys: &KeySet, mask: &mut Mask) {
    if !keys.may_have_any(column.least..=column.greatest) {
        mask.clear();
    } else if !keys.surely_has_all(column.least..=column.greatest) {
        let (base, may_have) = (column.base, keys.test());
        mask.retain_looked_up(&column.codes, move |code| may_have(base.wrapping_add(code)));
    }
}

fn column(expr: &Expression) -> Option<usize> {
    expr.downcast_ref::<Column>().map(Column::index)
}

fn comparison(expr: &Expression, schema: &Schema) -> Option<Filter> {
    let comparison = expr.downcast_ref::<BinaryExpr>()?;
    let left = column(comparison.left()).filter(|left| Integers::always_holds(schema.field(*left).data_type()))?;
    let operator = *comparison.op();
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
    let bound = integer_constant(comparison.right())?;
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

fn general(expr: &Expression, schema: &Schema) -> Result<Filter> {
    let term = Term::new(expr, schema, &(0..schema.fields().len()).map(Slot).collect::<Vec<_>>())?;
    let mut columns: Vec<_> = term.slots().into_iter().map(|slot| slot.0).collect();
    columns.sort_unstable();
    columns.dedup();
    let pattern = pattern(expr);
    let can_fail = pattern.is_none() && can_fail(expr)?;
    Ok(Filter { columns, test: Test::General { term, pattern, can_fail } })
}

fn pattern(expr: &Expression) -> Option<(Arc<Pattern>, bool)> {
    let like = expr.downcast_ref::<LikeExpr>().filter(|like| like.expr().is::<Column>())?;
    let ScalarValue::Utf8View(Some(pattern)) = like.pattern().downcast_ref::<Literal>()?.value() else { return None };
    Some((Arc::new(Pattern::new(pattern, like.case_insensitive())?), like.negated()))
}
