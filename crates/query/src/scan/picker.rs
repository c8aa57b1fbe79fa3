//! Picks a block's wanted rows from each of its columns.
//!
//! Where few are unwanted, as after some deletes, and order does not matter, a column is copied whole and its holes
//! are filled from its end.

use std::cell::OnceCell;

use tricklehouse_store::{Codes, Vector};

use super::mask::Mask;

/// Filling pays if at most one row in this many is unwanted.
const FEW_HOLES: usize = 12;
/// A small table's floats are added in their order, which gives PostgreSQL's last digit.
const ORDERED_ROWS: usize = 512;

pub struct Picker<'a> {
    mask: &'a Mask,
    rows: usize,
    fills_holes: bool,
    moves: OnceCell<Vec<(u32, u32)>>,
    positions: OnceCell<Codes>,
}

impl<'a> Picker<'a> {
    /// `mask` wants so many `rows`.
    pub fn new(mask: &'a Mask, rows: usize, keeps_order: bool) -> Self {
        let fills_holes = !keeps_order && rows >= ORDERED_ROWS && (mask.rows() - rows) * FEW_HOLES <= rows;
        Self { mask, rows, fills_holes, moves: OnceCell::new(), positions: OnceCell::new() }
    }

    pub fn pick(&self, column: Vector) -> Vector {
        if self.rows == self.mask.rows() {
            return column;
        }
        if !self.fills_holes {
            return column.take(self.positions.get_or_init(|| self.mask.positions()));
        }
        let moves = self.moves.get_or_init(|| self.mask.moves(self.rows));
        let positions = || Codes::from((0..self.mask.rows() as u32).collect::<Vec<_>>()).patched(self.rows, moves);
        column.patched(self.rows, moves).unwrap_or_else(|| column.take(self.positions.get_or_init(positions)))
    }
}
