//! Makes one vector of runs of rows from many.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder};
use arrow::compute::interleave;

use super::{Integers, Vector};
use crate::{Result, each_width};

/// Some rows of one piece.
pub(crate) type Run = (usize, Range<usize>);

impl Vector {
    /// `runs`, of which there is at least one, end to end. Each of `pieces` should be in some run.
    pub(crate) fn gather(pieces: &[&Self], runs: &[Run]) -> Result<Self> {
        if let [(piece, rows)] = runs
            && rows.len() == pieces[*piece].rows()
        {
            return Ok(pieces[*piece].clone());
        }
        let count = runs.iter().map(|(_, rows)| rows.len()).sum();
        if let Some(pieces) = pieces.iter().map(|piece| piece.to_integers()).collect::<Result<Option<Vec<_>>>>()? {
            return Ok(Self::Integers(Integers::gather(&pieces, runs, count)));
        }
        let values = |piece: &&Self| match piece {
            Self::Coded { dictionary, .. } => Ok(Arc::clone(dictionary)),
            _ => piece.to_arrow(),
        };
        let values: Vec<ArrayRef> = pieces.iter().map(values).collect::<Result<_>>()?;
        let mut places = Vec::with_capacity(count);
        for (piece, rows) in runs.iter().cloned() {
            match pieces[piece] {
                Self::Coded { codes, .. } => {
                    each_width!(codes, codes => places.extend(codes[rows].iter().map(|code| (piece, *code as usize))))
                }
                _ => places.extend(rows.map(|row| (piece, row))),
            }
        }
        Ok(Self::Arrow(interleave(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)?))
    }
}

impl Integers {
    /// `runs` have `count` rows.
    pub(super) fn gather(pieces: &[Self], runs: &[Run], count: usize) -> Self {
        let (mut values, mut nulls) = (Vec::with_capacity(count), NullBufferBuilder::new(count));
        for (piece, rows) in runs.iter().cloned() {
            let Self { base, codes, nulls: valid, .. } = &pieces[piece];
            match valid {
                Some(valid) => rows.clone().for_each(|row| nulls.append(valid.is_valid(row))),
                None => nulls.append_n_non_nulls(rows.len()),
            }
            each_width!(codes, codes => values.extend(codes[rows].iter().map(|code| base.wrapping_add((*code).into()))));
        }
        Self::new(pieces[0].data_type.clone(), values.into(), nulls.finish())
    }
}
