//! `MERGE`: one query joins the source to the table, picks each row's clause, and computes that clause's values.
//!
//! ```text
//! row id | clause | the values of clause 0 | the values of clause 1 | …
//! ```

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Int32Type, Int64Type};
use tricklehouse_query::sqlparser::ast::BinaryOperator::{And, Eq};
use tricklehouse_query::sqlparser::ast::{Expr, SelectItem};
use tricklehouse_store::{OnConflict, RowId, TableDef, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::insert::{check_not_generated, given_columns};
use super::{Completion, Feed, Written, assigned_row};
use crate::catalog::{ROW_ID, with_row_ids};
use crate::planner::{Planner, target};
use crate::syntax::{Merge, MergeAction, When, Write, build, columns, tree};

/// A column that is added to the source, and is NULL where no row of it matched. No SQL text can spell it.
const PRESENT: &str = "\0present";

pub(super) struct MergePlan {
    pub feed: Feed,
    /// For each clause, what it does with which of the query's outputs.
    steps: Vec<(Step, Range<usize>)>,
}

enum Step {
    Nothing,
    Delete,
    Update,
    Insert(Box<Completion>),
}

impl MergePlan {
    pub fn new(planner: &mut Planner<'_>, write: &Write, merge: &Merge, def: &TableDef) -> Result<Self> {
        let (alias, row) = (&write.alias, tree::column(&write.alias, ROW_ID));
        let has = |when| merge.clauses.iter().any(|clause| clause.when == when);
        let in_source = if has(When::OnlyInTarget) { tree::column(PRESENT, PRESENT) } else { build::number(1) };
        // A clause for the rows of one side sees only that side, so a bare name cannot be ambiguous there.
        let scoped = |when, expr: &Expr| {
            if tree::has_window(expr) {
                return Err(SqlState::WINDOWING_ERROR.error("window functions are not allowed in MERGE"));
            }
            let side = match when {
                When::Matched => None,
                When::OnlyInTarget => Some(alias.clone()),
                When::OnlyInSource
                    if columns::references(expr).iter().any(|(table, _)| table.as_ref() == Some(alias))
                        && !tree::has_subquery(expr) =>
                {
                    let message = format!("invalid reference to FROM-clause entry for table \"{alias}\"");
                    return Err(SqlState::UNDEFINED_TABLE.error(message));
                }
                When::OnlyInSource => build::alias_of(&merge.source),
            };
            let is_bare = |table: Option<&str>, name: &str| table.is_none() && def.column_named(name).is_some();
            Ok(columns::rewritten(expr, |table, name| {
                side.as_ref().filter(|_| is_bare(table, name)).map(|side| tree::column(side, name))
            }))
        };
        let mut choices = Vec::new();
        for (number, clause) in merge.clauses.iter().enumerate() {
            let [in_target, in_source] = [&row, &in_source].map(|side| Box::new(side.clone()));
            let applies = match clause.when {
                When::Matched => build::binary(Expr::IsNotNull(in_target), And, Expr::IsNotNull(in_source)),
                When::OnlyInSource => Expr::IsNull(in_target),
                When::OnlyInTarget => Expr::IsNull(in_source),
            };
            let chosen = match &clause.condition {
                Some(condition) => build::case(vec![(applies, scoped(clause.when, condition)?)]),
                None => applies,
            };
            choices.push((chosen, build::number(number)));
        }
        let choice = build::case(choices);

        let (mut outputs, mut steps) = (vec![(row, None), (choice.clone(), None)], Vec::new());
        for (number, clause) in merge.clauses.iter().enumerate() {
            let (step, values) = match &clause.action {
                MergeAction::Nothing => (Step::Nothing, Vec::new()),
                MergeAction::Delete if write.returning.is_empty() => (Step::Delete, Vec::new()),
                MergeAction::Delete => (Step::Delete, assigned_row(def, alias, &[])?),
                MergeAction::Update(assignments) => (Step::Update, assigned_row(def, alias, assignments)?),
                MergeAction::Insert { columns: named, overrides, values } => {
                    let given = given_columns(def, named, values.len())?.into_iter().zip(values);
                    let (given, values): (Vec<_>, Vec<_>) = given.filter(|(_, value)| !tree::is_default(value)).unzip();
                    given.iter().filter(|_| !overrides).try_for_each(|column| check_not_generated(column))?;
                    let values = values.into_iter().cloned().zip(given.iter().map(|column| target(column))).collect();
                    (Step::Insert(Box::new(Completion::new(planner, def, &given)?)), values)
                }
            };
            steps.push((step, outputs.len()..outputs.len() + values.len()));
            for (value, target) in values {
                let value = scoped(clause.when, &value)?;
                // Whatever can fail is computed only for its own rows. A constant must keep its want of a type.
                let is_plain = matches!(value, Expr::Value(_)) || tree::as_column(&value).is_some();
                let guard = || build::binary(choice.clone(), Eq, build::number(number));
                outputs.push((if is_plain { value } else { build::case(vec![(guard(), value)]) }, target));
            }
        }
        let (items, targets): (Vec<_>, Vec<_>) =
            outputs.into_iter().map(|(expr, target)| (SelectItem::UnnamedExpr(expr), target)).unzip();
        let table = tree::table(Some(&with_row_ids(&def.name.schema)), &def.name.name, alias);
        let source =
            if has(When::OnlyInTarget) { build::marked(merge.source.clone(), PRESENT) } else { merge.source.clone() };
        let from =
            build::joined(source, table.relation, merge.on.clone(), (has(When::OnlyInSource), has(When::OnlyInTarget)));
        let query = tree::select(write.with.clone(), items, vec![from], None);
        planner.infer(&query, &targets)?;
        Ok(Self { feed: Feed::new(query, targets)?, steps })
    }

    pub async fn run(&self, transaction: &mut Transaction, written: &mut Written<'_>) -> Result<()> {
        Feed::drain(self.feed.start(transaction, written.context)?, |batch| {
            (0..self.steps.len()).try_for_each(|clause| self.apply(clause, batch, transaction, written))
        })
        .await
    }

    fn apply(
        &self,
        clause: usize,
        batch: &RecordBatch,
        transaction: &mut Transaction,
        written: &mut Written<'_>,
    ) -> Result<()> {
        let (table, (step, outputs)) = (written.plan.table, &self.steps[clause]);
        let chosen = BooleanArray::from_unary(batch.column(1).as_primitive::<Int32Type>(), |it| it as usize == clause);
        let batch = filter_record_batch(batch, &chosen).map_err(SqlError::internal)?;
        let (rows, mut values): (_, Vec<ArrayRef>) = (batch.num_rows(), batch.columns()[outputs.clone()].to_vec());
        match step {
            _ if rows == 0 => return Ok(()),
            Step::Nothing => return Ok(()),
            Step::Insert(completion) => values = completion.complete(&values, rows, written.context)?,
            Step::Delete | Step::Update => {
                for row in batch.column(0).as_primitive::<Int64Type>().values() {
                    if !transaction.delete(table, RowId(*row))? {
                        let error =
                            SqlState::CARDINALITY_VIOLATION.error("MERGE command cannot affect row a second time");
                        return Err(
                            error.with_hint("Ensure that not more than one source row matches any one target row.")
                        );
                    }
                }
            }
        }
        if !matches!(step, Step::Delete) {
            transaction.insert(table, &values, rows, &OnConflict::Refuse)?;
        }
        written.add(&values, rows)
    }
}
