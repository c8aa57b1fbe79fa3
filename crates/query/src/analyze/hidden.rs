//! Columns that the reader may not see. They keep their names and places, so that `*` and a bare name mean the same to
//! everyone.
//!
//! - A hidden column is a NULL in the plan, so nothing can give its values away. Using it fails the statement.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tricklehouse_types::{Result, SqlError, SqlType, Value};

use super::namespace::Relation;
use super::typed::Typed;
use super::{Analyzer, extend};

pub struct Hidden {
    is_used: AtomicBool,
    refusal: SqlError,
}

impl Hidden {
    pub fn note_use(&self) {
        self.is_used.store(true, Relaxed);
    }
}

impl Analyzer<'_> {
    /// `columns` are named, each with the error for using it.
    pub(super) fn hide(&mut self, mut relation: Relation, columns: Vec<(String, SqlError)>) -> Result<Relation> {
        let mut nulls = Vec::new();
        for (name, refusal) in columns {
            let hidden = Arc::new(Hidden { is_used: AtomicBool::new(false), refusal });
            for entry in relation.entries.iter_mut().filter(|entry| entry.name == name) {
                (entry.column, entry.hidden) = (self.fresh(&name), Some(Arc::clone(&hidden)));
                let null = Typed::constant(Value::Null, entry.kind.scalar().unwrap_or(SqlType::Text));
                nulls.push(null.expr.alias(&entry.column.name));
            }
            self.hidden.push(hidden);
        }
        Ok(Relation { plan: extend(relation.plan, nulls)?, ..relation })
    }

    pub(super) fn check_none_hidden_is_used(&self) -> Result<()> {
        self.hidden.iter().find(|hidden| hidden.is_used.load(Relaxed)).map_or(Ok(()), |used| Err(used.refusal.clone()))
    }
}
