//! The SQL that defines an object, in the form in which clients expect to take it apart.
//!
//! An expression or a view's query is as its author wrote it, without the casts and brackets that PostgreSQL adds.

use std::ops::ControlFlow;

use tricklehouse_query::quote_identifier;
use tricklehouse_query::sqlparser::ast::{
    self, Expr, Ident, ObjectName, TableAlias, TableAliasColumnDef, TableFactor, VisitMut, VisitorMut,
};
use tricklehouse_store::{Binding, Column, ColumnId, Kind, TableDef};
use tricklehouse_types::Result;

use super::Directory;
use super::naming::full_name;
use super::objects::{Constraint, Relation, Rule};
use super::types::format_type;
use crate::define::table_options;
use crate::syntax::{Name, columns, tree};

fn column_list(def: &TableDef, columns: &[ColumnId]) -> String {
    columns.iter().map(|id| quote_identifier(&def.column(*id).name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn index_statement(d: &Directory, relation: &Relation, is_pretty: bool) -> Option<String> {
    let (index, table) = (relation.index()?, d.table(relation.table));
    Some(format!(
        "CREATE {}INDEX {} ON {} USING btree ({})",
        if index.is_unique { "UNIQUE " } else { "" },
        quote_identifier(&relation.name),
        if is_pretty { d.shortest_name(table) } else { full_name(table) },
        column_list(&table.def, &index.columns)
    ))
}

pub(super) fn constraint_clause(d: &Directory, constraint: &Constraint, is_pretty: bool) -> String {
    let own = format!("{} ({})", constraint.kind().1, column_list(&d.table(constraint.table).def, &constraint.columns));
    match &constraint.rule {
        Rule::PrimaryKey | Rule::Unique => own,
        Rule::Check(condition) if is_pretty => format!("CHECK ({condition})"),
        Rule::Check(condition) => format!("CHECK (({condition}))"),
        Rule::ForeignKey { parent, columns } => {
            let parent = d.table(*parent);
            format!("{own} REFERENCES {}({}) NOT ENFORCED", d.shortest_name(parent), column_list(&parent.def, columns))
        }
    }
}

/// The columns of a constraint, which for a check are those that it reads.
pub(super) fn check_columns(d: &Directory, constraint: &Constraint) -> Result<Vec<ColumnId>> {
    let Some(condition) = constraint.condition() else { return Ok(constraint.columns.clone()) };
    let (read, def) = (columns::references(&tree::expression(condition)?), &d.table(constraint.table).def);
    Ok(read.iter().filter_map(|(_, name)| Some(def.column_named(name)?.id)).collect())
}

/// Clients know a default that is a string by the cast after it.
pub(super) fn default_of(column: &Column) -> Option<String> {
    let written = column.default.as_ref().filter(|_| column.identity.is_none())?;
    match &tree::expression(written) {
        Ok(Expr::Value(value))
            if let ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) = &value.value =>
        {
            Some(format!("{}::{}", tree::literal(text), format_type(column.sql_type.oid(), Some(-1))?))
        }
        _ => Some(written.clone()),
    }
}

/// A table's `reloptions`.
pub(super) fn options(relation: &Relation) -> Option<Vec<String>> {
    let all = table_options(&relation.def).into_iter().map(|(name, value)| format!("{name}={value}"));
    Some(all.collect::<Vec<_>>()).filter(|all| relation.is_table() && !all.is_empty())
}

/// As it was written, but with the present names of the tables that have been renamed since.
pub(super) fn view_query(relation: &Relation) -> Result<Option<String>> {
    let Kind::View(view) = &relation.def.kind else { return Ok(None) };
    let is_renamed = |it: &&Binding| {
        it.written_name != it.table.name
            || it.written_schema.as_ref().is_some_and(|schema| *schema != it.table.schema)
            || it.columns.iter().any(|(then, now)| then != now)
    };
    let renamed: Vec<_> = view.bindings.iter().filter(is_renamed).collect();
    if renamed.is_empty() {
        return Ok(Some(format!(" {};", view.query)));
    }
    let mut query = tree::query(&view.query)?;
    let _ = query.visit(&mut Renamer(renamed));
    Ok(Some(format!(" {};", tree::escaped(query))))
}

/// Puts a table's present name in the place of its old one, which becomes its alias, as do its columns' old names.
struct Renamer<'a>(Vec<&'a Binding>);

impl VisitorMut for Renamer<'_> {
    type Break = ();

    fn post_visit_table_factor(&mut self, item: &mut TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, alias, args: None, .. } = item
            && let Ok(written) = Name::parse(&name.to_string())
            && let Some(binding) =
                self.0.iter().find(|it| it.written_schema == written.schema && it.written_name == written.name)
        {
            let spelled = |name: &str| Ident::new(quote_identifier(name));
            *name = ObjectName::from(vec![spelled(&binding.table.schema), spelled(&binding.table.name)]);
            let alias = alias.get_or_insert(TableAlias {
                explicit: true,
                name: spelled(&written.name),
                columns: Vec::new(),
                at: None,
            });
            let count = binding.columns.iter().rposition(|(then, now)| then != now).map_or(0, |last| last + 1);
            let old = binding.columns[..count].iter().skip(alias.columns.len());
            alias.columns.extend(old.map(|(then, _)| TableAliasColumnDef { name: spelled(then), data_type: None }));
        }
        ControlFlow::Continue(())
    }
}
