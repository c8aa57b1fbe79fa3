//! What a scan expects to give, so that joins are put in a good order and build on their smaller side.
//!
//! It comes from running the filters on a sample. Only a count that no filter touches is called exact.

use std::sync::Arc;

use tricklehouse_store::{Integers, Vector};
use tricklehouse_types::Result;

use super::filter::Filter;
use super::mask::Mask;
use super::sieve::Sieve;
use super::source::{Block, Selected, Source};
use crate::keys::Keys;

const UNIQUE_ROWS: usize = 2048;
const SAMPLED_BLOCKS: usize = 8;
/// Of a sampled block, one run of 64 rows in this many is given to filters that are not cheap.
const SAMPLE_STRIDE: usize = 16;
/// The share of rows that a filter is taken to pass if it could not be tried.
const UNTRIED_SHARE: f64 = 0.25;

/// The rows of `parts`, if each knows its own count.
pub fn visible_rows(parts: &[Arc<Selected>]) -> Option<usize> {
    parts.iter().map(|selected| selected.part.visible_rows()).sum()
}

/// The share of the rows of `blocks` that pass `filters`.
pub fn share(source: &Source, blocks: &[Block], filters: &[Filter]) -> Result<f64> {
    let (mut sampled, mut passed) = (0, 0);
    let stride = if filters.iter().all(Filter::is_cheap) { 1 } else { (2 * blocks.len()).min(SAMPLE_STRIDE) };
    // A step in rows, so that a table's many small chunks do not stand for its few large segments.
    let step = blocks.iter().map(Block::rows).sum::<usize>().div_ceil(SAMPLED_BLOCKS).max(1);
    let mut rows_before = step / 2;
    for block in blocks.iter().filter(|_| !filters.is_empty()) {
        let crosses = (rows_before + block.rows()) / step > rows_before / step;
        rows_before += block.rows();
        let visible =
            if crosses { Mask::visible(block.selected.part.visible(block.index)?, block.rows()) } else { None };
        let Some(mut rows) = visible else { continue };
        rows.thin(stride);
        sampled += rows.count();
        // The scan reports a failure if it comes to that row.
        let Ok(left) = Sieve::new(filters, []).apply(&mut rows, |column| source.read(block, column)) else {
            return Ok(UNTRIED_SHARE);
        };
        passed += left;
    }
    // Half a row stands for those that the sample missed.
    let missed = if sampled == rows_before - step / 2 && sampled > 0 { 0.0 } else { 0.5 };
    Ok((passed as f64 + missed) / (sampled as f64 + missed))
}

/// A guess at a column's distinct values: the width of its zone maps' range, or the size of a block's dictionary.
pub fn distinct_values(source: &Source, parts: &[Arc<Selected>], column: usize) -> Result<Option<usize>> {
    if !Integers::always_holds(source.schema.field(column).data_type()) {
        return Ok(match sample(source, parts, column)? {
            Some(Vector::Coded { dictionary, .. }) => Some(dictionary.len()),
            _ => None,
        });
    }
    let mut zones = Vec::new();
    for selected in parts {
        zones.extend(source.integer_zones(&selected.part, column)?.into_iter().flatten().flatten());
    }
    let bounds = zones.iter().map(|zone| *zone.start()).min().zip(zones.iter().map(|zone| *zone.end()).max());
    Ok(bounds.map(|(least, greatest)| (greatest.abs_diff(least) as usize).saturating_add(1)))
}

/// Whether no value repeats among a column's first few.
pub fn seems_unique(source: &Source, parts: &[Arc<Selected>], column: usize) -> Result<bool> {
    let Some(block) = sample(source, parts, column)?.filter(|it| Keys::can_hold(it.data_type())) else {
        return Ok(false);
    };
    let (rows, mut seen) = (block.rows().min(UNIQUE_ROWS), Keys::new([block.data_type().clone()]));
    seen.add(&[block.slice(0, rows)], rows)?;
    Ok(seen.count() == rows)
}

fn sample(source: &Source, parts: &[Arc<Selected>], column: usize) -> Result<Option<Vector>> {
    let largest = parts.iter().max_by_key(|selected| selected.part.rows());
    largest.map(|selected| source.read(&Block { selected: Arc::clone(selected), index: 0 }, column)).transpose()
}
