//! `EXPLAIN`: a query's plan comes from the query engine, and the paths that skip it say so.

use std::time::Instant;

use tricklehouse_store::Transaction;
use tricklehouse_types::{Result, SqlError, SqlType, Value};

use crate::lookup::KeySelect;
use crate::planner::Context;
use crate::syntax::Command;
use crate::write::WritePlan;
use crate::{Outcome, ResultColumn, Rows, Tag};

pub(crate) const COLUMNS: &[(&str, SqlType)] = &[("QUERY PLAN", SqlType::Text)];

/// With `analyze` the statement is run, and a write takes effect.
pub(crate) async fn explain(
    explained: &Command,
    (analyze, verbose): (bool, bool),
    transaction: &mut Transaction,
    context: &Context<'_>,
) -> Result<Rows> {
    let measured =
        |rows: usize, started: Instant| format!("Rows: {rows}, in {:.3} ms", started.elapsed().as_secs_f64() * 1e3);
    let mut lines = Vec::new();
    match explained {
        Command::Query(query) => {
            let past = transaction.snapshot().is_past();
            match KeySelect::plan(&mut context.planner(transaction), query).filter(|_| !past) {
                Some(lookup) => {
                    lines.push(format!("Key lookup on {}", lookup.def.name));
                    if analyze {
                        let started = Instant::now();
                        lines.push(measured(count(lookup.run(transaction, context)?).await?, started));
                    }
                }
                None => {
                    let plan = context.query(transaction, (**query).clone(), &[])?;
                    lines = context.canceller.guard(plan.explain(analyze, verbose)).await??;
                }
            }
        }
        Command::Write(write) => {
            let plan = WritePlan::new(&mut context.planner(transaction), write)?;
            lines.push(format!("{} on {}", plan.command(), plan.def.name));
            match plan.feed() {
                Some(feed) => {
                    let source =
                        context.query(transaction, feed.query.clone(), &feed.targets)?.explain(false, verbose).await?;
                    lines.extend(source.iter().map(|line| format!("  {line}")));
                }
                None => lines.push(if plan.command() == "INSERT" { "  Values" } else { "  Key lookup" }.into()),
            }
            if analyze {
                let started = Instant::now();
                let rows = match plan.run(transaction, context).await? {
                    Outcome::Rows(returned) => count(returned).await?,
                    Outcome::Done(Tag { rows: Some(rows), .. }) => rows as usize,
                    _ => 0,
                };
                lines.push(measured(rows, started));
            }
        }
        _ => return Err(SqlError::internal("only queries and writes can be explained")),
    }
    let rows: Vec<_> = lines.into_iter().map(|line| vec![Value::from(line)]).collect();
    Rows::of_values(Tag::of("EXPLAIN"), ResultColumn::all(COLUMNS), &rows)
}

async fn count(mut rows: Rows) -> Result<usize> {
    let mut count = 0;
    while let Some(batch) = rows.next().await? {
        count += batch.num_rows();
    }
    Ok(count)
}
