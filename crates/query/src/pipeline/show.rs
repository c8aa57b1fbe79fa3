//! A pipeline's nodes as lines of `EXPLAIN`.

use std::sync::atomic::Ordering::Relaxed;

use datafusion::physical_plan::ExecutionPlan;

use super::Pipeline;
use super::node::{Node, Operator};
use crate::batch::Slot;
use crate::term::Term;

pub enum Line<'a> {
    Own {
        text: String,
        expected_rows: f64,
        given_rows: usize,
    },
    /// A scan, or a plan that feeds the pipeline.
    Plan(&'a dyn ExecutionPlan),
}

impl Node {
    pub fn children(&self) -> Vec<&Self> {
        match &self.operator {
            Operator::Scan(_) | Operator::Input(_) => Vec::new(),
            Operator::Filter(input, _) | Operator::Project(input, _) => vec![input],
            Operator::Union(inputs) => inputs.iter().map(|(input, _)| input).collect(),
            Operator::Join(join) => vec![&join.build, &join.probe],
            Operator::Aggregate(aggregate) => vec![&aggregate.input],
        }
    }
}

impl Pipeline {
    /// Each with its depth.
    pub fn lines(&self) -> Vec<(usize, Line<'_>)> {
        let (mut lines, mut waiting) = (Vec::new(), vec![(0, self.root.as_ref())]);
        while let Some((depth, node)) = waiting.pop() {
            lines.push((depth, self.line(node)));
            waiting.extend(node.children().into_iter().rev().map(|child| (depth + 1, child)));
        }
        lines
    }

    fn line<'a>(&'a self, node: &'a Node) -> Line<'a> {
        let name = |slot: &Slot| self.columns[slot.0].0.clone();
        let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
        let term = |term: &Term| match term {
            Term::Column(slot) => name(slot),
            Term::Computed(computed) => computed.to_string(),
        };
        let text = match &node.operator {
            Operator::Scan(scan) => return Line::Plan(&**scan),
            Operator::Input(at) => return Line::Plan(self.inputs[*at].as_ref()),
            Operator::Filter(_, test) => format!("Filter: {}", term(test)),
            Operator::Project(_, terms) => {
                format!("Project: {}", list(&mut terms.iter().map(|(_, added)| term(added))))
            }
            Operator::Union(_) => "Union".to_owned(),
            Operator::Join(join) => {
                let keys = join.keys.iter().map(|(build, probe)| format!("{} = {}", name(build), name(probe)));
                format!("Join: {}, on=[{}]", join.kind, list(&mut keys.chain(join.filters.iter().map(term))))
            }
            Operator::Aggregate(aggregate) => {
                let calls = list(&mut aggregate.calls.iter().map(|call| name(&call.slot)));
                let sets =
                    aggregate.sets.as_ref().map_or_else(String::new, |sets| format!(", sets={}", sets.absent.len()));
                let shared = if aggregate.twins.is_some() { ", shared" } else { "" };
                format!(
                    "Aggregate: by=[{}]{sets}, calls=[{calls}]{shared}",
                    list(&mut aggregate.keys.iter().chain(&aggregate.carried).map(name))
                )
            }
        };
        Line::Own { text, expected_rows: node.expected_rows, given_rows: node.given_rows.load(Relaxed) }
    }
}
