//! The functions that look into the catalog. As in PostgreSQL, an OID that nothing has gives NULL.

use tricklehouse_query::quote_identifier;
use tricklehouse_types::{Registry, Result, SqlState, SqlType, Value};

use super::access::role_oid;
use super::definitions::{constraint_clause, index_statement, view_query};
use super::directory::rule_oid;
use super::function::*;
use super::naming::{full_name, invalid_name, parts_of};
use super::server::{DATABASE_OID, TABLESPACE, UTF8};
use super::table::{Bool, Int4, Int8, NULL, Oid, Text};
use super::types::{PROCEDURES, Procedure, find_type, format_type, type_in};
use super::{DATABASE, Directory, PG_CATALOG};
use crate::catalog;

const FLAG_OR_WIDTH: Takes = &[None, Some(Bool), Some(Int4)];

macro_rules! casts {
    ($name:literal, $registry:ident) => {
        function($name, &[NAME_OR_OID], SqlType::Reg(Registry::$registry), |d, a| registered(d, a, Registry::$registry))
    };
    (to $name:literal, $registry:ident) => {
        function($name, &[TEXT], SqlType::Reg(Registry::$registry), |d, a| {
            if_any(registered(d, a, Registry::$registry))
        })
    };
}

pub(super) const ALL: &[Declared] = &[
    casts!("regclass", Class),
    casts!("regtype", Type),
    casts!("regproc", Proc),
    casts!("regnamespace", Namespace),
    casts!("regrole", Role),
    casts!(to "to_regclass", Class),
    casts!(to "to_regtype", Type),
    casts!(to "to_regproc", Proc),
    casts!(to "to_regnamespace", Namespace),
    casts!(to "to_regrole", Role),
    function("format_type", &[OID, INTEGER], Text, type_text).taking_nulls(),
    function("pg_table_is_visible", &[OID], Bool, |d, a| truth(a.relation(0, d)?.map(|it| d.is_visible(it)))),
    function("pg_type_is_visible", &[OID], Bool, |_, a| truth(find_type(a.oid(0)).map(|_| true))),
    function("pg_function_is_visible", &[OID], Bool, |_, a| truth(procedure(a).map(|_| true))),
    function("pg_collation_is_visible", &[OID], Bool, |_, a| {
        truth(super::server::COLLATIONS.iter().find(|it| it.0 == a.oid(0)).map(|_| true))
    }),
    function("pg_my_temp_schema", &[], Oid, |d, _| Ok(Value::Int(temporary_schema(d).into()))),
    function("pg_is_other_temp_schema", &[OID], Bool, |_, _| truth(Some(false))),
    function("obj_description", &[OID, MAYBE_TEXT], Text, description),
    function("col_description", &[OID, INTEGER], Text, |d, a| {
        let table = a.relation(0, d)?.filter(|it| it.has_rows());
        Ok(table.and_then(|it| it.column(a.int(1)?)?.comment.clone()).into())
    }),
    // The catalog holds an expression as its text.
    function("pg_get_expr", &[TEXT, OID, MAYBE_FLAG], Text, |_, a| Ok(a.text(0).map(String::from).into())),
    function("pg_get_constraintdef", &[OID, MAYBE_FLAG], Text, |d, a| {
        Ok(d.constraints.get(&a.oid(0)).map(|it| constraint_clause(d, it, a.flag(1))).into())
    }),
    function("pg_get_indexdef", &[OID, MAYBE_INTEGER, MAYBE_FLAG], Text, index_text),
    function("pg_get_viewdef", &[NAME_OR_OID, FLAG_OR_WIDTH], Text, |d, a| {
        Ok(a.relation(0, d)?.map(view_query).transpose()?.flatten().into())
    }),
    function("pg_get_ruledef", &[OID, MAYBE_FLAG], Text, rule_text),
    function("pg_get_serial_sequence", &[TEXT, TEXT], Text, serial_sequence),
    function("pg_get_function_result", &[OID], Text, |_, a| {
        Ok(procedure(a).and_then(|it| format_type(it.result, None)).into())
    }),
    function("pg_get_function_arguments", &[OID], Text, procedure_arguments),
    function("pg_get_function_identity_arguments", &[OID], Text, procedure_arguments),
    function("pg_relation_size", &[NAME_OR_OID], Int8, size),
    function("pg_table_size", &[NAME_OR_OID], Int8, size),
    function("pg_total_relation_size", &[NAME_OR_OID], Int8, size),
    function("pg_indexes_size", &[NAME_OR_OID], Int8, |d, a| Ok(a.relation(0, d)?.map(|_| 0).into())),
    function("pg_database_size", &[NAME_OR_OID], Int8, |d, a| whole_size(d, database(a, 0)? == DATABASE_OID)),
    function("pg_tablespace_size", &[OID], Int8, |d, a| whole_size(d, a.oid(0) == TABLESPACE)),
    function("pg_tablespace_location", &[OID], Text, |_, a| Ok((a.oid(0) == TABLESPACE).then_some("").into())),
    function("pg_relation_is_publishable", &[NAME_OR_OID], Bool, |d, a| truth(a.relation(0, d)?.map(|_| false))),
    function("pg_encoding_to_char", &[INTEGER], Text, |_, a| {
        Ok(if a.int(0) == Some(UTF8) { "UTF8" } else { "" }.into())
    }),
    function("pg_char_to_encoding", &[TEXT], Int4, |_, a| {
        let is_ours = a.text(0).is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case("utf8"));
        Ok(Value::Int(if is_ours { UTF8 } else { -1 }))
    }),
    function("current_setting", &[TEXT, MAYBE_FLAG], Text, |d, a| {
        match d.actor.settings.show(a.text(0).unwrap_or_default()) {
            Err(_) if a.flag(1) => Ok(NULL),
            shown => Ok(shown?.1.into()),
        }
    }),
    function("getdatabaseencoding", &[], Text, |_, _| Ok("UTF8".into())),
    function("pg_is_in_recovery", &[], Bool, |_, _| truth(Some(false))),
    // These ask about kinds of objects, or for counts, that do not exist here.
    function("shobj_description", &[OID, TEXT], Text, |_, _| Ok(NULL)),
    function("pg_get_triggerdef", &[OID, MAYBE_FLAG], Text, |_, _| Ok(NULL)),
    function("pg_get_partkeydef", &[OID], Text, |_, _| Ok(NULL)),
    function("pg_get_partition_constraintdef", &[OID], Text, |_, _| Ok(NULL)),
    function("pg_get_statisticsobjdef_columns", &[OID], Text, |_, _| Ok(NULL)),
    function("pg_statistics_obj_is_visible", &[OID], Bool, |_, _| Ok(NULL)),
    function("pg_conversion_is_visible", &[OID], Bool, |_, _| Ok(NULL)),
    function("pg_get_function_sqlbody", &[OID], Text, |_, _| Ok(NULL)),
    function("pg_stat_get_numscans", &[OID], Int8, |_, _| Ok(NULL)),
];

/// A name or an OID, as a value that has both.
fn registered(d: &Directory, a: &Arguments<'_>, registry: Registry) -> Result<Value<'static>> {
    let oid = a.identified(0, |text| match registry {
        Registry::Class => Ok(d.relation_in(text)?.oid),
        Registry::Type => type_in(text),
        Registry::Proc => procedure_in(text),
        Registry::Namespace => Ok(d.schema_named(&only_part(text)?)?.oid),
        Registry::Role => Ok(role_oid(d.role_named(&only_part(text)?)?.id)),
    })?;
    let name = match registry {
        Registry::Class => d.relations.get(&oid).map(|relation| d.shortest_name(relation)),
        Registry::Type => format_type(oid, None),
        Registry::Proc => PROCEDURES.iter().find(|it| it.oid == oid).map(|it| it.name.clone()),
        Registry::Namespace => d.schema(oid).map(|schema| quote_identifier(&schema.name)),
        Registry::Role => d.role(oid).map(|role| quote_identifier(&role.name)),
    };
    Ok(Registry::value(oid, name.as_deref()))
}

/// NULL in the place of an error that says that a name means nothing.
fn if_any(found: Result<Value<'static>>) -> Result<Value<'static>> {
    use SqlState as S;
    let missing =
        [S::UNDEFINED_TABLE, S::UNDEFINED_OBJECT, S::UNDEFINED_FUNCTION, S::INVALID_SCHEMA_NAME, S::INVALID_NAME];
    found.or_else(|error| if missing.contains(&error.state()) { Ok(NULL) } else { Err(error) })
}

fn only_part(text: &str) -> Result<String> {
    <[String; 1]>::try_from(parts_of(text)?).map(|[name]| name).map_err(|_| invalid_name(text))
}

fn procedure_in(text: &str) -> Result<u32> {
    let parts = parts_of(text)?;
    let found = PROCEDURES.iter().find(|it| parts == [&it.name[..]] || parts == [PG_CATALOG, &it.name]);
    found
        .map(|it| it.oid)
        .ok_or_else(|| SqlState::UNDEFINED_FUNCTION.error(format!("function \"{text}\" does not exist")))
}

fn procedure(a: &Arguments<'_>) -> Option<&'static Procedure> {
    PROCEDURES.iter().find(|it| it.oid == a.oid(0))
}

fn procedure_arguments(_: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    Ok(procedure(a).and_then(|it| format_type(it.argument, None)).into())
}

fn type_text(_: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let unknown = |oid| if oid == 0 { "-" } else { "???" }.to_owned();
    let modifier = a.int(1).map(|modifier| modifier as i32);
    Ok(a.int(0).map(|oid| format_type(oid as u32, modifier).unwrap_or_else(|| unknown(oid))).into())
}

fn temporary_schema(d: &Directory) -> u32 {
    d.schema_named(&d.actor.temporary_schema).map_or(0, |schema| schema.oid)
}

fn description(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let is_in = |table| a.text(1).is_none_or(|given| given == table);
    let of_relation = a.relation(0, d)?.filter(|_| is_in("pg_class")).and_then(|relation| relation.comment());
    let of_schema = || d.schema(a.oid(0)).filter(|_| is_in("pg_namespace"))?.def.as_ref()?.comment.as_deref();
    Ok(of_relation.or_else(of_schema).map(String::from).into())
}

/// The whole statement, or one of its columns.
fn index_text(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let Some(index) = a.relation(0, d)?.filter(|it| it.index().is_some()) else { return Ok(NULL) };
    Ok(match a.int(1) {
        None | Some(0) => index_statement(d, index, a.flag(2)).into(),
        Some(place) => index.column(place).map(|column| quote_identifier(&column.name)).unwrap_or_default().into(),
    })
}

fn rule_text(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let Some(view) = d.tables().find(|view| rule_oid(view.oid) == a.oid(0)) else { return Ok(NULL) };
    let rule = |query| format!("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO {} DO INSTEAD {query}", full_name(view));
    Ok(view_query(view)?.map(rule).into())
}

fn serial_sequence(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let Some(table) = a.relation(0, d)? else { return Ok(NULL) };
    let column = catalog::column(&table.def, a.text(1).unwrap_or_default())?;
    Ok(d.sequences.get(&(table.oid, column.id)).map(|oid| full_name(&d.relations[oid])).into())
}

fn size(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    Ok(a.relation(0, d)?.map(|relation| d.bytes(relation)).transpose()?.flatten().into())
}

fn whole_size(d: &Directory, exists: bool) -> Result<Value<'static>> {
    Ok(exists
        .then(|| d.tables().map(|table| Ok(d.bytes(table)?.unwrap_or(0))).sum::<Result<i64>>())
        .transpose()?
        .into())
}

pub(super) fn database(a: &Arguments<'_>, at: usize) -> Result<u32> {
    a.identified(at, |name| match name {
        DATABASE => Ok(DATABASE_OID),
        _ => Err(SqlState::INVALID_CATALOG_NAME.error(format!("database \"{name}\" does not exist"))),
    })
}
