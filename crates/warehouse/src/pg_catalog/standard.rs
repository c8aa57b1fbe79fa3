//! The views of `information_schema` about definitions. Each shows only what the user has some privilege on.

use tricklehouse_store::{Column, ColumnId};
use tricklehouse_types::{Result, SqlType};

use super::definitions::{check_columns, default_of, view_query};
use super::links::read_by;
use super::objects::{Constraint, Relation, bounds};
use super::relations::attributes;
use super::table::*;
use super::types::{format_type, type_name};
use super::{DATABASE, Directory, PG_CATALOG};

pub(super) const TABLES: &[Table] = &[
    table!(13001 information_schema_catalog_name, for name in |d| [DATABASE], { catalog_name: Text = name }),
    table!(13002 schemata, for it in |d| d.schemas.iter().filter(|it| d.sees_schema(it)), {
        catalog_name: Text = DATABASE, schema_name: Text = it.name,
        schema_owner: Text = d.role_name(d.governing_schema(it).rights.owner),
        default_character_set_catalog: Text = NULL, default_character_set_schema: Text = NULL,
        default_character_set_name: Text = NULL, sql_path: Text = NULL,
    }),
    table!(13003 tables, for it in |d| seen(d), {
        table_catalog: Text = DATABASE, table_schema: Text = it.schema(), table_name: Text = it.name,
        table_type: Text = table_type(it),
        self_referencing_column_name: Text = NULL, reference_generation: Text = NULL,
        user_defined_type_catalog: Text = NULL, user_defined_type_schema: Text = NULL,
        user_defined_type_name: Text = NULL, is_insertable_into: Text = yes_or_no(is_writable(d, it)),
        is_typed: Text = "NO", commit_action: Text = NULL,
    }),
    table!(13004 columns, for (of, place, it) in |d| seen_columns(d), {
        table_catalog: Text = DATABASE, table_schema: Text = of.schema(), table_name: Text = of.name,
        column_name: Text = it.name, ordinal_position: Int4 = place, column_default: Text = default_of(it),
        is_nullable: Text = yes_or_no(!it.not_null),
        data_type: Text = data_type(it.sql_type),
        character_maximum_length: Int4 = length(it.sql_type),
        character_octet_length: Int4 = octets(it.sql_type),
        numeric_precision: Int4 = digits(it.sql_type).0, numeric_precision_radix: Int4 = digits(it.sql_type).1,
        numeric_scale: Int4 = digits(it.sql_type).2, datetime_precision: Int4 = second_places(it.sql_type),
        interval_type: Text = NULL, interval_precision: Int4 = NULL, character_set_catalog: Text = NULL,
        character_set_schema: Text = NULL, character_set_name: Text = NULL, collation_catalog: Text = NULL,
        collation_schema: Text = NULL, collation_name: Text = NULL, domain_catalog: Text = NULL,
        domain_schema: Text = NULL, domain_name: Text = NULL, udt_catalog: Text = DATABASE,
        udt_schema: Text = PG_CATALOG, udt_name: Text = type_name(it.sql_type), scope_catalog: Text = NULL,
        scope_schema: Text = NULL, scope_name: Text = NULL, maximum_cardinality: Int4 = NULL,
        dtd_identifier: Text = place.to_string(), is_self_referencing: Text = "NO",
        is_identity: Text = yes_or_no(it.identity.is_some()),
        identity_generation: Text = it.identity.map(|own| if own.is_always { "ALWAYS" } else { "BY DEFAULT" }),
        identity_start: Text = it.identity.map(|identity| identity.start.to_string()),
        identity_increment: Text = it.identity.map(|identity| identity.increment.to_string()),
        identity_maximum: Text = it.identity.map(|identity| bounds(it.sql_type, &identity).1.to_string()),
        identity_minimum: Text = it.identity.map(|identity| bounds(it.sql_type, &identity).0.to_string()),
        identity_cycle: Text = "NO", is_generated: Text = "NEVER", generation_expression: Text = NULL,
        is_updatable: Text = yes_or_no(is_writable(d, of)),
    }),
    table!(13005 views, for it in |d| seen(d).filter(|it| it.is_view()), {
        table_catalog: Text = DATABASE, table_schema: Text = it.schema(), table_name: Text = it.name,
        view_definition: Text = view_query(it)?.filter(|_| d.owns(it)), check_option: Text = "NONE",
        is_updatable: Text = "NO", is_insertable_into: Text = "NO", is_trigger_updatable: Text = "NO",
        is_trigger_deletable: Text = "NO", is_trigger_insertable_into: Text = "NO",
    }),
    table!(13006 view_table_usage, for (view, it) in |d| readings(d), {
        view_catalog: Text = DATABASE, view_schema: Text = view.schema(), view_name: Text = view.name,
        table_catalog: Text = DATABASE, table_schema: Text = it.schema(), table_name: Text = it.name,
    }),
    table!(13007 table_constraints, for (of, it) in |d| constraints(d), {
        constraint_catalog: Text = DATABASE, constraint_schema: Text = of.schema(), constraint_name: Text = it.name,
        table_catalog: Text = DATABASE, table_schema: Text = of.schema(), table_name: Text = of.name,
        constraint_type: Text = it.kind().1, is_deferrable: Text = "NO", initially_deferred: Text = "NO",
        enforced: Text = yes_or_no(it.parent().is_none()), nulls_distinct: Text = (it.kind().0 == "u").then_some("YES"),
    }),
    table!(13008 key_column_usage, for (of, it, place, column) in |d| key_columns(d), {
        constraint_catalog: Text = DATABASE, constraint_schema: Text = of.schema(), constraint_name: Text = it.name,
        table_catalog: Text = DATABASE, table_schema: Text = of.schema(), table_name: Text = of.name,
        column_name: Text = column.name, ordinal_position: Int4 = place + 1,
        position_in_unique_constraint: Int4 = place_in_parent(d, it, *place),
    }),
    table!(13009 constraint_column_usage, for (of, it, column) in |d| used_columns(d)?, {
        table_catalog: Text = DATABASE, table_schema: Text = of.schema(), table_name: Text = of.name,
        column_name: Text = of.def.column(*column).name, constraint_catalog: Text = DATABASE,
        constraint_schema: Text = d.table(it.table).schema(), constraint_name: Text = it.name,
    }),
    table!(13010 referential_constraints, for (of, it) in |d| constraints(d).filter(|(_, it)| it.parent().is_some()), {
        constraint_catalog: Text = DATABASE, constraint_schema: Text = of.schema(), constraint_name: Text = it.name,
        unique_constraint_catalog: Text = referred(d, it).map(|_| DATABASE),
        unique_constraint_schema: Text = referred(d, it).map(Relation::schema),
        unique_constraint_name: Text = referred(d, it).map(|key| &key.name), match_option: Text = "NONE",
        update_rule: Text = "NO ACTION", delete_rule: Text = "NO ACTION",
    }),
    table!(13011 check_constraints, for (of, it) in |d| constraints(d).filter(|(_, it)| it.condition().is_some()), {
        constraint_catalog: Text = DATABASE, constraint_schema: Text = of.schema(), constraint_name: Text = it.name,
        check_clause: Text = it.condition().map(|condition| format!("({condition})")),
    }),
];

fn seen(d: &Directory) -> impl Iterator<Item = &Relation> {
    d.tables().filter(|table| d.sees(table))
}

fn seen_columns(d: &Directory) -> impl Iterator<Item = (&Relation, usize, &Column)> {
    attributes(seen(d)).filter(|(of, _, column)| d.sees_column(of, column))
}

fn table_type(relation: &Relation) -> &'static str {
    match () {
        () if relation.is_temporary() => "LOCAL TEMPORARY",
        () if relation.is_view() => "VIEW",
        () => "BASE TABLE",
    }
}

fn data_type(of: SqlType) -> Option<String> {
    if of.element().is_some() { Some("ARRAY".into()) } else { format_type(of.oid(), None) }
}

fn is_writable(d: &Directory, relation: &Relation) -> bool {
    relation.is_table() && relation.id.is_some() && !d.sources.iter().any(|name| name == relation.schema())
}

fn readings(d: &Directory) -> impl Iterator<Item = (&Relation, &Relation)> {
    d.tables().flat_map(|view| read_by(d, view).into_iter().map(move |table| (view, table))).filter(|it| d.owns(it.1))
}

fn constraints(d: &Directory) -> impl Iterator<Item = (&Relation, &Constraint)> {
    d.constraints.values().map(|it| (d.table(it.table), it)).filter(|(table, _)| d.sees(table))
}

fn key_columns(d: &Directory) -> impl Iterator<Item = (&Relation, &Constraint, usize, &Column)> {
    let all = constraints(d)
        .flat_map(|(of, it)| it.columns.iter().enumerate().map(move |(place, id)| (of, it, place, of.def.column(*id))));
    all.filter(|(of, _, _, column)| d.sees_column(of, column))
}

/// A foreign key uses the columns that it refers to.
fn used_columns(d: &Directory) -> Result<Vec<(&Relation, &Constraint, ColumnId)>> {
    let mut all = Vec::new();
    for (own, it) in constraints(d) {
        let (of, columns) = match it.parent() {
            Some((parent, columns)) => (d.table(parent), columns.to_vec()),
            None => (own, check_columns(d, it)?),
        };
        all.extend(columns.into_iter().filter(|id| d.sees_column(of, of.def.column(*id))).map(|id| (of, it, id)));
    }
    Ok(all)
}

/// Where the column that a foreign key refers to at `place` stands in the parent's key.
fn place_in_parent(d: &Directory, key: &Constraint, place: usize) -> Option<usize> {
    let column = key.parent()?.1.get(place)?;
    d.relations.get(&key.index)?.columns().into_iter().find(|(_, it)| it.id == *column).map(|(place, _)| place)
}

/// The index that a foreign key refers to, if it is a constraint's, and so has that constraint's name.
fn referred<'a>(d: &'a Directory, key: &Constraint) -> Option<&'a Relation> {
    d.relations.get(&key.index).filter(|it| it.index().is_some_and(|index| index.constraint.is_some()))
}

fn length(of: SqlType) -> Option<u32> {
    if let SqlType::Varchar(Some(length)) | SqlType::Char(length) = of { Some(length) } else { None }
}

fn octets(of: SqlType) -> Option<u32> {
    const UNLIMITED: u32 = 1 << 30;
    length(of).map(|letters| 4 * letters).or(matches!(of, Text | SqlType::Varchar(None)).then_some(UNLIMITED))
}

/// A number's precision, the base in which that counts, and its scale.
fn digits(of: SqlType) -> (Option<i32>, Option<i32>, Option<i32>) {
    match of {
        Int2 | Int4 | Int8 => (Some(8 * i32::from(of.type_length())), Some(2), Some(0)),
        Real => (Some(f32::MANTISSA_DIGITS as i32), Some(2), None),
        SqlType::Double => (Some(f64::MANTISSA_DIGITS as i32), Some(2), None),
        SqlType::Decimal { precision, scale } => (Some(precision.into()), Some(10), Some(scale.into())),
        SqlType::Numeric => (None, Some(10), None),
        _ => (None, None, None),
    }
}

fn second_places(of: SqlType) -> Option<i32> {
    match of {
        SqlType::Date => Some(0),
        SqlType::Time | SqlType::Timestamp | TimestampTz | SqlType::Interval => Some(6),
        _ => None,
    }
}
