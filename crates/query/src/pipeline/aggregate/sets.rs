//! `ROLLUP`, `CUBE` and `GROUPING SETS`: the rows are grouped once by all the keys, and each set merges those groups.

use std::sync::Arc;

use arrow::array::{UInt64Array, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use tricklehouse_store::{Codes, Vector};
use tricklehouse_types::Result;

use super::Finished;
use super::groups::{Groups, Layout};
use super::shards::MERGED_GROUPS;
use crate::batch::Slot;
use crate::error::Translate;
use crate::pipeline::node::in_parallel;

#[derive(Clone)]
pub struct Sets {
    /// Each key's slot in the input, its own, and its type. It is NULL in some sets, so no hint passes.
    pub keys: Vec<(Slot, Slot, DataType)>,
    /// For each set, the keys that it leaves out. No set comes twice.
    pub absent: Vec<Vec<bool>>,
    /// Those flags as the bits of a number, as DataFusion's `grouping` reads them.
    pub id: (Slot, DataType),
}

impl Sets {
    pub async fn roll_up(&self, layout: &Layout, finest: Vec<Groups>) -> Result<Vec<Finished>> {
        let partials = in_parallel(finest.into_iter().map(|groups| async { groups.into_partial() })).await?;
        let is_empty = partials.iter().all(|(partial, _)| partial.rows().rows == 0);
        let (sets, partials) = (Arc::new(self.clone()), Arc::new(partials));
        let roll_up = |set: usize| {
            let (sets, partials, mut layout) = (Arc::clone(&sets), Arc::clone(&partials), layout.clone());
            let present: Vec<_> =
                self.keys.iter().zip(&self.absent[set]).filter(|(_, absent)| !**absent).map(|(key, _)| key.0).collect();
            layout.keys.retain(|(slot, _)| present.contains(slot));
            layout.is_grouped = !(is_empty && present.is_empty());
            async move {
                let mut groups = layout.start(None)?;
                for (partial, _) in partials.iter() {
                    for piece in partial.pieces(MERGED_GROUPS) {
                        groups.add(&piece)?;
                        tokio::task::yield_now().await;
                    }
                }
                sets.labelled(set, groups.finish(&present)?)
            }
        };
        in_parallel((0..self.absent.len()).map(roll_up).collect::<Vec<_>>().into_iter()).await
    }

    fn labelled(&self, set: usize, (mut rows, reservation): Finished) -> Result<Finished> {
        let first = Codes::from(vec![0_u8; rows.rows]);
        let id = self.absent[set].iter().fold(0, |id, absent| id << 1 | u64::from(*absent));
        let mut added =
            vec![(self.id.0, Vector::Arrow(cast(&UInt64Array::from(vec![id]), &self.id.1).translate()?).take(&first))];
        for ((input, own, data_type), absent) in self.keys.iter().zip(&self.absent[set]) {
            let nulls = || Vector::Arrow(new_null_array(data_type, 1)).take(&first);
            added.push((*own, if *absent { nulls() } else { rows.column(*input)?.clone() }));
        }
        rows.columns.extend(added);
        Ok((rows, reservation))
    }
}
