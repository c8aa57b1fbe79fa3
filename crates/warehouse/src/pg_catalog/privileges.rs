//! Who holds which privilege: the `has_…_privilege` functions, and the views of `information_schema`.

use tricklehouse_store::{Column, Grant, Privileges, RoleId, TableDef};
use tricklehouse_types::{Result, Value};

use super::access::{MAYBE_ROLE, any_listed};
use super::acl::grants;
use super::function::*;
use super::functions::database;
use super::objects::Relation;
use super::server::DATABASE_OID;
use super::table::*;
use super::{DATABASE, Directory};
use crate::access::{Authority, add_grant};
use crate::catalog;

const ON_OBJECT: &[Takes] = &[MAYBE_ROLE, NAME_OR_OID, TEXT];

pub(super) const FUNCTIONS: &[Declared] = &[
    function("has_table_privilege", ON_OBJECT, Bool, |d, a| {
        let Some((asked, table)) = d.asked(a)?.zip(a.relation(1, d)?) else { return truth(None) };
        holds(a.text(2), Privileges::OF_TABLE, d.permit(&asked, table).held, (&asked, &d.governing(table), &[]))
    }),
    function("has_any_column_privilege", ON_OBJECT, Bool, |d, a| {
        let Some((asked, table)) = d.asked(a)?.zip(a.relation(1, d)?) else { return truth(None) };
        let (def, held) = (d.governing(table), d.permit(&asked, table).on_some_column());
        holds(a.text(2), Privileges::OF_COLUMN, held, (&asked, &def, &def.columns().collect::<Vec<_>>()))
    }),
    function("has_column_privilege", &[MAYBE_ROLE, NAME_OR_OID, &[Some(Text), Some(Int4)], TEXT], Bool, |d, a| {
        let Some((asked, table)) = d.asked(a)?.zip(a.relation(1, d)?) else { return truth(None) };
        let named = a.text(2).map(|name| catalog::column(&table.def, name)).transpose()?;
        let Some(column) = named.or_else(|| table.column(a.int(2)?)) else { return truth(None) };
        let (def, held) = (d.governing(table), d.permit(&asked, table).on_column(column.id));
        holds(a.text(3), Privileges::OF_COLUMN, held, (&asked, &def, &[def.column(column.id)]))
    }),
    function("has_schema_privilege", ON_OBJECT, Bool, |d, a| {
        let schema = d.schema(a.identified(1, |name| Ok(d.schema_named(name)?.oid))?);
        let Some((asked, schema)) = d.asked(a)?.zip(schema) else { return truth(None) };
        let held = d.schema_permit(&asked, schema).held;
        holds(a.text(2), Privileges::OF_SCHEMA, held, (&asked, &d.governing_schema(schema), &[]))
    }),
    function("has_database_privilege", ON_OBJECT, Bool, |d, a| {
        let (Some(asked), DATABASE_OID) = (d.asked(a)?, database(a, 1)?) else { return truth(None) };
        holds(a.text(2), Privileges::OF_DATABASE, asked.on_database().held, (&asked, &d.database(), &[]))
    }),
];

/// Whether any in `list`, which may name those that are `possible`, is `held`. An option on one of `columns` counts.
fn holds(
    list: Option<&str>,
    possible: Privileges,
    held: Privileges,
    (asked, def, columns): (&Authority<'_>, &TableDef, &[&Column]),
) -> Result<Value<'static>> {
    any_listed(list, |name, with_option| {
        let wanted =
            Privileges::named(if name == "TEMP" { "TEMPORARY" } else { name }).filter(|it| possible.has(*it))?;
        let mut places = columns.iter().copied().map(Some).chain([None]);
        Some(if with_option { places.any(|it| asked.grantor(def, it, wanted).1.has(wanted)) } else { held.has(wanted) })
    })
}

/// One privilege that one role has from another.
struct Held<'a> {
    table: &'a Relation,
    column: Option<&'a Column>,
    grant: Grant,
    name: &'static str,
    is_grantable: bool,
}

macro_rules! of_tables {
    ($oid:literal $name:ident, $with_public:literal) => {
        table!($oid $name, for it in |d| held(d, false, $with_public), {
            grantor: Text = d.role_name(it.grant.grantor), grantee: Text = d.role_name(it.grant.grantee),
            table_catalog: Text = DATABASE, table_schema: Text = it.table.schema(), table_name: Text = it.table.name,
            privilege_type: Text = it.name, is_grantable: Text = yes_or_no(it.is_grantable),
            with_hierarchy: Text = yes_or_no(it.name == "SELECT"),
        })
    };
}

macro_rules! of_columns {
    ($oid:literal $name:ident, $with_public:literal) => {
        table!($oid $name, for it in |d| held(d, true, $with_public), {
            grantor: Text = d.role_name(it.grant.grantor), grantee: Text = d.role_name(it.grant.grantee),
            table_catalog: Text = DATABASE, table_schema: Text = it.table.schema(), table_name: Text = it.table.name,
            column_name: Text = it.column.map(|column| &column.name), privilege_type: Text = it.name,
            is_grantable: Text = yes_or_no(it.is_grantable),
        })
    };
}

pub(super) const STANDARD_TABLES: &[Table] = &[
    of_tables!(13022 table_privileges, true),
    of_tables!(13023 role_table_grants, false),
    of_columns!(13024 column_privileges, true),
    of_columns!(13025 role_column_grants, false),
];

/// Those that the user has given or been given, on tables or else on each of their columns.
fn held(d: &Directory, by_column: bool, with_public: bool) -> Vec<Held<'_>> {
    let mut all = Vec::new();
    for table in d.tables() {
        let def = d.governing(table);
        let (places, standard) = match by_column {
            true => (table.def.columns().map(Some).collect(), Privileges::OF_COLUMN),
            false => (vec![None], Privileges::OF_TABLE - Privileges::MAINTAIN),
        };
        for column in places {
            let mut listed = grants(&def);
            for own in column.iter().flat_map(|column| &def.column(column.id).grants) {
                add_grant(&mut listed, *own);
            }
            listed.retain(|it| {
                (with_public && it.grantee == RoleId::PUBLIC) || d.is_enabled(it.grantee) || d.is_enabled(it.grantor)
            });
            for grant in listed {
                let owns = Authority::of(d.today(), grant.grantee).has_privileges_of(def.rights.owner);
                let each = (grant.privileges & standard).each();
                all.extend(each.map(|(one, name)| Held {
                    table,
                    column,
                    grant,
                    name,
                    is_grantable: owns || grant.grantable.has(one),
                }));
            }
        }
    }
    all
}
