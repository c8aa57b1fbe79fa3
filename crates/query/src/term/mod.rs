//! An expression, evaluated over vectors.
//!
//! Each has DataFusion's evaluator behind it, which defines its results and its errors. Two short cuts come first:
//!
//! - Exact arithmetic runs on 64 bits, unchecked, where its operands' bounds prove that nothing overflows.
//! - A function of one column with few values is computed once for each value. If that fails it is computed for
//!   each row after all, since the value may belong to no row.

mod bounded;
mod inspect;
mod tabulated;

use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use tricklehouse_store::{Codes, Integers, Vector};
use tricklehouse_types::Result;

use self::bounded::Bounded;
pub use self::inspect::{can_fail, integer_constant, nameless, renumbered};
use self::tabulated::Tabulated;
use crate::batch::{Batch, Slot};
use crate::compiled::{batch, evaluate};
use crate::error::Translate;

pub type Expression = Arc<dyn PhysicalExpr>;

/// Computing for each value pays if there are this many rows to a value.
const ROWS_FOR_EACH_VALUE: usize = 2;

#[derive(Clone)]
pub enum Term {
    Column(Slot),
    Computed(Arc<Computed>),
}

pub struct Computed {
    /// As it was planned, for `EXPLAIN`.
    shown: Expression,
    inputs: Vec<Term>,
    /// Over `inputs`, as the columns of `schema`.
    general: Expression,
    schema: SchemaRef,
    bounded: Option<Bounded>,
    is_volatile: bool,
    tabulated: Tabulated,
}

impl Term {
    /// `expr` reads the columns of `schema`, which are in `slots`.
    pub fn new(expr: &Expression, schema: &Schema, slots: &[Slot]) -> Result<Self> {
        if let Some(column) = expr.downcast_ref::<Column>() {
            return Ok(Self::Column(slots[column.index()]));
        }
        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        let bounded = Bounded::of(expr, schema);
        let general = if bounded.is_some() {
            let mut operands: Vec<_> = expr.children().into_iter().cloned().collect();
            for operand in operands.iter_mut().filter(|operand| !operand.is::<Literal>()) {
                types.push(operand.data_type(schema).translate()?);
                inputs.push(Self::new(operand, schema, slots)?);
                *operand = Arc::new(Column::new("operand", inputs.len() - 1));
            }
            Arc::clone(expr).with_new_children(operands).translate()?
        } else {
            let mut read = Vec::new();
            renumbered(expr, |index| {
                read.iter().position(|known| *known == slots[index]).unwrap_or_else(|| {
                    read.push(slots[index]);
                    types.push(schema.field(index).data_type().clone());
                    inputs.push(Self::Column(slots[index]));
                    read.len() - 1
                })
            })?
        };
        // A dead row may hold a NULL that its column no longer allows.
        let fields: Vec<_> = types.into_iter().map(|data_type| Field::new("", data_type, true)).collect();
        let (shown, schema, is_volatile) = (Arc::clone(expr), Arc::new(Schema::new(fields)), is_volatile(expr));
        Ok(Self::Computed(Arc::new(Computed {
            shown,
            inputs,
            general,
            schema,
            bounded,
            is_volatile,
            tabulated: Tabulated::default(),
        })))
    }

    /// The columns that it reads. One may come twice.
    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Column(slot) => vec![*slot],
            Self::Computed(computed) => computed.inputs.iter().flat_map(Self::slots).collect(),
        }
    }

    pub fn is_volatile(&self) -> bool {
        matches!(self, Self::Computed(computed) if computed.is_volatile)
    }

    /// The column whose integers this is, if it at most gives them a wider type.
    pub fn same_integers(&self) -> Option<Slot> {
        match self {
            Self::Column(slot) => Some(*slot),
            Self::Computed(computed) if computed.bounded.as_ref()?.only_widens => computed.inputs[0].same_integers(),
            Self::Computed(_) => None,
        }
    }

    pub fn evaluate(&self, rows: &Batch) -> Result<Vector> {
        let computed = match self {
            Self::Column(slot) => return rows.column(*slot).cloned(),
            Self::Computed(computed) => computed,
        };
        let inputs = computed.inputs.iter().map(|input| input.evaluate(rows)).collect::<Result<Vec<_>>>()?;
        if let Some(result) = computed.bounded.as_ref().map(|bounded| bounded.evaluate(&inputs)).transpose()?.flatten()
        {
            return Ok(Vector::Integers(result));
        }
        let results = match &inputs[..] {
            _ if computed.is_volatile => None,
            [Vector::Integers(input)] => computed.tabulated.look_up(input, |values| computed.for_all(values)),
            [input] => computed.for_each_value(input, rows.rows).map(|(results, codes)| narrowed(results).take(&codes)),
            _ => None,
        };
        if let Some(results) = results {
            return Ok(results);
        }
        let columns = inputs.iter().map(|input| Ok(input.to_arrow()?)).collect::<Result<_>>()?;
        computed.run(columns, rows.rows).map(Vector::Arrow)
    }

    /// For a function of just `column`, of which `rows` matter: some results, and which of them each row has.
    pub fn for_each_value(&self, column: &Vector, rows: usize) -> Option<(ArrayRef, Codes)> {
        match self {
            Self::Computed(computed) if matches!(computed.inputs[..], [Self::Column(_)]) => {
                computed.for_each_value(column, rows)
            }
            _ => None,
        }
    }
}

impl Computed {
    fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        evaluate(&self.general, &batch(Arc::clone(&self.schema), columns, rows)?)
    }

    fn for_each_value(&self, input: &Vector, rows: usize) -> Option<(ArrayRef, Codes)> {
        let most = if self.is_volatile { 0 } else { rows / ROWS_FOR_EACH_VALUE };
        let (values, codes) = match input {
            Vector::Coded { dictionary, codes } if dictionary.len() < most => (Arc::clone(dictionary), codes.clone()),
            Vector::Integers(integers) if integers.span() < most as u64 && integers.nulls.is_none() => {
                let values =
                    Integers::new(integers.data_type.clone(), (integers.least..=integers.greatest).collect(), None);
                let from_least =
                    if integers.base == integers.least { integers.clone() } else { integers.clone().narrowed() };
                (values.to_arrow().ok()?, from_least.codes)
            }
            _ => return None,
        };
        Some((self.for_all(values)?, codes))
    }

    fn for_all(&self, values: ArrayRef) -> Option<ArrayRef> {
        let count = values.len();
        self.run(vec![values], count).ok()
    }
}

/// In the form from which rows are picked most quickly.
fn narrowed(results: ArrayRef) -> Vector {
    let integers = Integers::of(&results).filter(|_| results.data_type().is_primitive());
    integers.map_or(Vector::Arrow(results), |integers| Vector::Integers(integers.narrowed()))
}

impl fmt::Display for Computed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt_sql(f)
    }
}
