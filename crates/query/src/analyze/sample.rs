//! `TABLESAMPLE`. Both methods draw each row by itself, so `SYSTEM` is as even as `BERNOULLI`, and no quicker.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::lit;
use datafusion::sql::sqlparser::ast::{TableSample, TableSampleKind, TableSampleMethod, TableSampleQuantity};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};

use super::namespace::Relation;
use super::{Analyzer, Arguments, filter};
use crate::compiled::evaluate_constant;

impl Analyzer<'_> {
    pub(super) fn sampled(&mut self, table: Relation, sample: &TableSampleKind) -> Result<Relation> {
        let (TableSampleKind::AfterTableAlias(sample) | TableSampleKind::BeforeTableAlias(sample)) = sample;
        let TableSample {
            name: Some(TableSampleMethod::Bernoulli | TableSampleMethod::System),
            quantity: Some(TableSampleQuantity { value, unit: None, .. }),
            seed: None,
            bucket: None,
            offset: None,
            ..
        } = &**sample
        else {
            return Err(SqlError::unsupported(sample));
        };
        let percent = self.seeing(Vec::new(), |this| this.nested(|this| this.expression(value)))?;
        let percent = self.argument_of("TABLESAMPLE", percent, SqlType::Double)?;
        let percent = evaluate_constant("TABLESAMPLE", &percent)?;
        let share = match percent {
            ScalarValue::Float64(Some(percent @ 0.0..=100.0)) => percent / 100.0,
            ScalarValue::Float64(None) if matches!(self.arguments, Arguments::Absent) => 0.0,
            _ => {
                let message = "sample percentage must be between 0 and 100";
                return Err(SqlState::INVALID_TABLESAMPLE_ARGUMENT.error(message));
            }
        };
        let is_drawn = self.call("random", Vec::new())?.expr.lt(lit(share));
        Ok(Relation { plan: filter(table.plan, is_drawn)?, ..table })
    }
}
