//! What a scan expects to give, so that joins build on their smaller side, and which filter to run first.
//!
//! Both come from running the filters on a sample. Only a count that no filter touches is called exact.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::common::stats::Precision;
use tricklehouse_types::Result;

use super::filter::{Filter, integer};
use super::mask::Mask;
use super::source::{Block, Selected, Source};

const SAMPLED_BLOCKS: usize = 8;
/// One run of 64 rows in this many is sampled.
const SAMPLE_STRIDE: usize = 16;
/// The share of rows that a filter is taken to pass if it could not be tried.
const UNTRIED_SHARE: f64 = 0.25;

/// The rows of `parts`, if each knows its own count.
pub fn visible_rows(parts: &[Arc<Selected>]) -> Option<usize> {
    parts.iter().map(|selected| selected.part.visible_rows()).sum()
}

/// Puts first the filters that drop the most rows for their cost, and gives the share of rows that pass all.
/// Those that can fail stay last and in their order, behind whatever guards them.
pub fn sample(source: &Source, blocks: &[Block], filters: &mut Vec<Filter>) -> Result<f64> {
    filters.sort_by_key(Filter::can_fail);
    let (mut sampled, mut passed_all, mut passed) = (0, 0, vec![0; filters.len()]);
    // A step in rows, so that a table's many small chunks do not stand for its few large segments.
    let step = blocks.iter().map(Block::rows).sum::<usize>().div_ceil(SAMPLED_BLOCKS).max(1);
    let mut rows_before = step / 2;
    for block in blocks.iter().filter(|_| !filters.is_empty()) {
        let crosses = (rows_before + block.rows()) / step > rows_before / step;
        rows_before += block.rows();
        let visible =
            if crosses { Mask::visible(block.selected.part.visible(block.index)?, block.rows()) } else { None };
        let Some(mut rows) = visible else { continue };
        rows.thin(SAMPLE_STRIDE);
        let mut survivors = rows.clone();
        for (filter, passed) in filters.iter().zip(&mut passed) {
            let columns =
                filter.columns.iter().map(|column| source.read(block, *column)).collect::<Result<Vec<_>>>()?;
            let mut own = if filter.can_fail() { survivors.clone() } else { rows.clone() };
            // The scan reports the failure if it comes to that row.
            if filter.apply(&columns, &mut own).is_err() {
                return Ok(UNTRIED_SHARE);
            }
            *passed += own.count();
            survivors.intersect(own.to_array().values());
        }
        sampled += rows.count();
        passed_all += survivors.count();
    }
    // Half a row stands for those that the sample missed.
    let share = |passed: usize| (passed as f64 + 0.5) / (sampled as f64 + 0.5);
    let rank = |filter: &Filter, passed| match filter.can_fail() {
        true => f64::INFINITY,
        false => filter.cost(&source.schema) / (1.0 - share(passed)).max(f64::EPSILON),
    };
    let mut ranked: Vec<_> =
        filters.drain(..).zip(passed).map(|(filter, passed)| (rank(&filter, passed), filter)).collect();
    ranked.sort_by(|(left, _), (right, _)| left.total_cmp(right));
    filters.extend(ranked.into_iter().map(|(_, filter)| filter));
    Ok(share(passed_all))
}

/// A bound on the distinct values of an integer column: the width of its zone maps' range.
pub fn distinct_values(source: &Source, parts: &[Arc<Selected>], column: usize) -> Result<Precision<usize>> {
    let (mut least, mut greatest) = (i128::MAX, i128::MIN);
    for selected in parts.iter().filter(|_| source.schema.field(column).data_type().is_integer()) {
        let Some(zones) = source.zones(&selected.part, column)? else { continue };
        for block in 0..zones.nulls.len() {
            let bound = |bounds| ScalarValue::try_from_array(bounds, block).ok().as_ref().and_then(integer);
            least = least.min(bound(&zones.least).unwrap_or(least));
            greatest = greatest.max(bound(&zones.greatest).unwrap_or(greatest));
        }
    }
    let width =
        greatest.checked_sub(least).and_then(|width| usize::try_from(width + 1).ok()).filter(|width| *width > 0);
    Ok(width.map_or(Precision::Absent, Precision::Inexact))
}
