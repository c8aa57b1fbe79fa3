//! `SHOW CREATE TABLE` and `SHOW CREATE VIEW`: the statements that make the same again.

use tricklehouse_store::{Column, ColumnId, Identity, Kind, PackLimits, TableDef, TableName};
use tricklehouse_types::SqlType;

use crate::names::{PUBLIC, TEMPORARY};
use crate::syntax::tree::{literal, spelled};
use crate::units::{format_size, interval};

pub(crate) fn create_statement(def: &TableDef) -> String {
    let (name, all) = (full_name(&def.name), def.columns().map(|column| column.id).collect::<Vec<_>>());
    let (object, first) = match &def.kind {
        Kind::View(view) => ("VIEW", format!("CREATE VIEW {name} ({}) AS {}", names(def, &all), view.query)),
        _ => ("TABLE", create_table(def)),
    };
    let mut statements = vec![first];
    for index in def.indexes.iter().filter(|index| !index.is_constraint) {
        let unique = if index.is_unique { "UNIQUE " } else { "" };
        statements.push(format!(
            "CREATE {unique}INDEX {} ON {name} ({})",
            spelled(&index.name),
            names(def, &index.columns)
        ));
    }
    let of_columns = def.columns().map(|column| (format!("COLUMN {name}.{}", spelled(&column.name)), &column.comment));
    for (object, comment) in [(format!("{object} {name}"), &def.comment)].into_iter().chain(of_columns) {
        statements.extend(comment.iter().map(|comment| format!("COMMENT ON {object} IS {}", literal(comment))));
    }
    statements.join(";\n")
}

fn names(def: &TableDef, ids: &[ColumnId]) -> String {
    ids.iter().map(|id| spelled(&def.column(*id).name)).collect::<Vec<_>>().join(", ")
}

fn full_name(name: &TableName) -> String {
    match name.schema.as_str() {
        PUBLIC => spelled(&name.name),
        schema if schema.starts_with(TEMPORARY) => format!("{TEMPORARY}.{}", spelled(&name.name)),
        schema => format!("{}.{}", spelled(schema), spelled(&name.name)),
    }
}

fn create_table(def: &TableDef) -> String {
    let names = |ids: &[ColumnId]| names(def, ids);
    let mut lines: Vec<String> = def.columns().map(column_line).collect();
    if !def.key.is_empty() {
        lines.push(format!("CONSTRAINT {} PRIMARY KEY ({})", spelled(&def.key_constraint()), names(&def.key)));
    }
    for index in def.indexes.iter().filter(|index| index.is_constraint) {
        lines.push(format!("CONSTRAINT {} UNIQUE ({})", spelled(&index.name), names(&index.columns)));
    }
    lines.extend(
        def.checks.iter().map(|check| format!("CONSTRAINT {} CHECK ({})", spelled(&check.name), check.condition)),
    );
    for key in &def.foreign_keys {
        let theirs = key.parent_columns.iter().map(|name| spelled(name)).collect::<Vec<_>>().join(", ");
        let (name, parent) = (spelled(&key.name), full_name(&key.parent));
        lines.push(format!(
            "CONSTRAINT {name} FOREIGN KEY ({}) REFERENCES {parent} ({theirs}) NOT ENFORCED",
            names(&key.columns)
        ));
    }
    let options =
        table_options(def).iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ");
    let with = if options.is_empty() { options } else { format!(" WITH ({options})") };
    format!("CREATE TABLE {} (\n  {}\n){with}", full_name(&def.name), lines.join(",\n  "))
}

/// The options that do not have their usual values, as SQL writes them.
pub(crate) fn table_options(def: &TableDef) -> Vec<(&'static str, String)> {
    let (pack, usual) = (def.pack, PackLimits::default());
    let list = |ids: &[ColumnId]| (!ids.is_empty()).then(|| format!("({})", names(def, ids)));
    let options = [
        ("cluster_by", list(&def.cluster_by)),
        ("additive", list(&def.additive)),
        ("pack_rows", (pack.rows != usual.rows).then(|| pack.rows.to_string())),
        ("pack_bytes", (pack.bytes != usual.bytes).then(|| literal(&format_size(pack.bytes)))),
        ("pack_after", (pack.after != usual.after).then(|| literal(&SqlType::Interval.display(&interval(pack.after))))),
    ];
    options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn column_line(column: &Column) -> String {
    let not_null = if column.not_null { " NOT NULL" } else { "" };
    let default = column.default.as_ref().map(|default| format!(" DEFAULT {default}")).unwrap_or_default();
    let identity = column.identity.map_or_else(String::new, |Identity { start, increment, is_always, .. }| {
        let when = if is_always { "ALWAYS" } else { "BY DEFAULT" };
        format!(" GENERATED {when} AS IDENTITY (START WITH {start} INCREMENT BY {increment})")
    });
    format!("{} {}{not_null}{default}{identity}", spelled(&column.name), column.sql_type)
}
