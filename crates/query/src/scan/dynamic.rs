//! Filters that arrive while a query runs: the keys that a join has built on, or the worst row of a top-n.
//!
//! The operator above tests every row again, so these only save work. One that drops too few rows to
//! pay for itself, or that fails, is skipped.

use std::sync::Arc;

use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use tricklehouse_types::Result;

use super::filter::{Filter, filters, renumbered};
use super::keys::KeySet;
use super::mask::Mask;
use super::prune::Pruner;
use super::source::{Block, Selected, Source};
use crate::error::Translate;

/// A filter that keeps more than this share of a block's rows is rested.
const WORTHWHILE_SHARE: f64 = 0.5;
/// For so many blocks. Rows are clustered, so it may do better further on.
const REST_BLOCKS: usize = 16;

/// A dynamic filter, and for a join's, the key sets that some of the scan's outputs must be in.
#[derive(Clone)]
pub struct Offer {
    pub filter: Arc<dyn PhysicalExpr>,
    pub keys: Vec<(usize, Arc<KeySet>)>,
}

/// One partition's view of an offer.
pub struct Dynamic {
    offer: Offer,
    generation: Option<u64>,
    /// Each conjunct, and how many more blocks it sits out.
    filters: Vec<(Filter, usize)>,
    conjuncts: Vec<Arc<dyn PhysicalExpr>>,
    /// The part in hand, and which of its blocks were candidates when it was begun.
    candidates: Option<(Arc<Selected>, Vec<bool>)>,
}

impl Dynamic {
    pub fn new(offer: Offer) -> Self {
        Self { offer, generation: None, filters: Vec::new(), conjuncts: Vec::new(), candidates: None }
    }

    /// Takes up the filter's latest form, which reads the scan's `outputs`.
    pub fn refresh(&mut self, source: &Source, outputs: &[usize]) -> Result<()> {
        let generation = Some(self.offer.filter.snapshot_generation());
        let Some(shared) =
            self.offer.filter.downcast_ref::<DynamicFilterPhysicalExpr>().filter(|_| self.generation != generation)
        else {
            return Ok(());
        };
        let current = renumbered(&shared.current().translate()?, |output| outputs[output])?;
        self.conjuncts = split_conjunction(&current).into_iter().cloned().collect();
        let bitmap =
            |(output, keys): &(usize, Arc<KeySet>)| Some(Filter::key_in(outputs[*output], Arc::clone(keys.bitmap()?)));
        let mut tests: Vec<_> = self.offer.keys.iter().filter_map(bitmap).collect();
        // The bitmap of a join's only key says all that its filter could.
        if tests.is_empty() || shared.children().len() > 1 {
            tests.extend(filters(&self.conjuncts, &source.schema)?);
        }
        self.filters = tests.into_iter().map(|filter| (filter, 0)).collect();
        self.generation = generation;
        Ok(())
    }

    /// Whether the zone maps leave `block` a chance. A filter only ever narrows, so an old verdict holds.
    pub fn admits(&mut self, source: &Source, block: &Block) -> Result<bool> {
        let part = &block.selected.part;
        // Building a pruner costs more than reading one block.
        if part.blocks() == 1 {
            return Ok(true);
        }
        if !self.candidates.as_ref().is_some_and(|(selected, _)| Arc::ptr_eq(selected, &block.selected)) {
            let candidates = Pruner::new(&self.conjuncts, source).map(|pruner| pruner.candidates(source, part));
            self.candidates = Some((Arc::clone(&block.selected), candidates.transpose()?.unwrap_or_default()));
        }
        Ok(self.candidates.as_ref().and_then(|(_, candidates)| candidates.get(block.index)) != Some(&false))
    }

    pub fn apply(&mut self, source: &Source, block: &Block, mask: &mut Mask) -> Result<()> {
        for (filter, resting) in &mut self.filters {
            let before = mask.count();
            if before == 0 || *resting > 0 {
                *resting = resting.saturating_sub(1);
                continue;
            }
            let columns =
                filter.columns.iter().map(|column| source.read(block, *column)).collect::<Result<Vec<_>>>()?;
            if filter.apply(&columns, mask).is_err() || mask.count() as f64 > before as f64 * WORTHWHILE_SHARE {
                *resting = REST_BLOCKS;
            }
        }
        Ok(())
    }
}
