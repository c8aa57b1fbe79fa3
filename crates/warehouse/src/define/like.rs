//! `CREATE TABLE … (LIKE other)`.

use tricklehouse_store::{ColumnId, Index, Privileges, TableDef};
use tricklehouse_types::Result;

use super::Definer;
use crate::access::Need;
use crate::syntax::{ColumnSpec, Constraint, Like, Rule, tree};

impl Definer<'_> {
    pub(super) fn add_like(&self, def: &mut TableDef, like: &Like) -> Result<()> {
        let model = self.context.user.resolve(self.transaction, &like.table, Need::Whole(Privileges::SELECT))?;
        let model = self.transaction.def(model)?;
        let has = |part| like.included.contains(&part);
        for theirs in model.columns() {
            let id = self.add_column(def, &ColumnSpec::plain(theirs.name.clone(), theirs.sql_type.storable()))?;
            let column = def.column_mut(id);
            column.not_null = theirs.not_null;
            column.default = theirs.default.clone().filter(|_| has("defaults"));
            column.comment = theirs.comment.clone().filter(|_| has("comments"));
            column.identity = theirs.identity.filter(|_| has("identity"));
            self.restart(column, None);
        }
        let names = |ids: &[ColumnId]| ids.iter().map(|id| model.column(*id).name.clone()).collect::<Vec<_>>();
        for check in model.checks.iter().filter(|_| has("constraints")) {
            let rule = Rule::Check(Box::new(tree::expression(&check.condition)?));
            self.add_constraint(def, &Constraint { name: Some(check.name.clone()), columns: Vec::new(), rule })?;
        }
        if has("indexes") && !model.key.is_empty() {
            self.add_constraint(def, &Constraint { name: None, columns: names(&model.key), rule: Rule::PrimaryKey })?;
        }
        for index in model.indexes.iter().filter(|_| has("indexes")) {
            let named = names(&index.columns);
            let name = self.constraint_name(def, &None, &named, if index.is_constraint { "key" } else { "idx" })?;
            let columns = crate::catalog::columns(def, &named)?.iter().map(|column| column.id).collect();
            def.indexes.push(Index { name, columns, ..*index });
        }
        Ok(())
    }
}
