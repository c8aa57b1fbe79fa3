//! A view in `FROM`, which is read as a subquery.
//!
//! - Its query sees its own catalog, and no `WITH` query, column or parameter of the statement around it.

use std::mem::{replace, take};

use tricklehouse_types::{Result, SqlState};

use super::Analyzer;
use super::namespace::Relation;
use crate::scope::View;
use crate::syntax::depth::make_shallow;

const MAX_VIEW_DEPTH: usize = 100;

/// What a view counts as among a statement's copied nodes: views that each read the last one twice double too.
const NODES_PER_VIEW: usize = 20;

impl Analyzer<'_> {
    pub(super) fn view(&mut self, name: &str, View { mut query, columns, catalog }: View) -> Result<Relation> {
        if self.view_depth == MAX_VIEW_DEPTH {
            let message = format!("view \"{name}\" is nested in more than {MAX_VIEW_DEPTH} others");
            return Err(SqlState::STATEMENT_TOO_COMPLEX.error(message));
        }
        self.count_copied(NODES_PER_VIEW)?;
        make_shallow(&mut query)?;
        let around =
            (replace(&mut self.catalog, catalog), take(&mut self.ctes), take(&mut self.level), take(&mut self.outer));
        self.view_depth += 1;
        let rows = self.query(&query, &[]);
        self.view_depth -= 1;
        (self.catalog, self.ctes, self.level, self.outer) = around;
        let mut relation = self.relation(rows?)?;
        relation.entries.iter_mut().zip(columns).for_each(|(entry, name)| entry.name = name);
        Ok(relation)
    }
}
