//! The tables of the schema `system` that are about access. None has a password or a token in it.

use std::sync::Arc;

use tricklehouse_query::TableProvider;
use tricklehouse_store::{Grant, Kind, TableDef};
use tricklehouse_types::SqlType::{self, Boolean, Text, TimestampTz};
use tricklehouse_types::{Result, Value};

use super::authority::described;
use super::{Authority, Today, database_entry, tokens};
use crate::names::{PUBLIC, TEMPORARY, schema_entry};
use crate::system::{Row, of_rows};

const ROLES: &[(&str, SqlType)] = &[
    ("name", Text),
    ("superuser", Boolean),
    ("login", Boolean),
    ("create_role", Boolean),
    ("inherit", Boolean),
    ("valid_until", TimestampTz),
    ("member_of", Text),
];

const GRANTS: &[(&str, SqlType)] = &[
    ("kind", Text),
    ("name", Text),
    ("column_name", Text),
    ("grantee", Text),
    ("privilege", Text),
    ("grantable", Boolean),
    ("grantor", Text),
    ("is_default", Boolean),
];

const TOKENS: &[(&str, SqlType)] = &[("name", Text), ("role", Text), ("expires", TimestampTz)];

pub(crate) fn system_table(authority: &Authority<'_>, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
    let (today, mut rows) = (&authority.today, Vec::<Row>::new());
    let columns = match name {
        "roles" => {
            for role in today.roles() {
                let def = &role.def;
                let groups = def.groups.iter().map(|group| today.role_name(*group)).collect::<Vec<_>>().join(", ");
                let switches = [def.is_superuser, def.can_log_in, def.creates_roles, def.inherits].map(Value::Boolean);
                let rest = [def.valid_until.map(|it| it.0).into(), Some(groups).filter(|it| !it.is_empty()).into()];
                rows.push([&[role.name.into()], &switches[..], &rest].concat());
            }
            ROLES
        }
        "grants" => {
            let unrecorded =
                [database_entry(), schema_entry(PUBLIC)].into_iter().filter(|it| today.named(it).is_none());
            let all = unrecorded.map(|name| today.entry(name)).chain(today.all().map(|(_, def)| Arc::clone(def)));
            for def in all.filter(|def| !def.name.schema.starts_with(TEMPORARY)) {
                if authority.on_entry(Arc::clone(&def)).is_concerned() {
                    rows.extend(grant_rows(today, &def));
                }
            }
            GRANTS
        }
        "tokens" => {
            for (_, def) in today.all() {
                if let Kind::Token(token) = &def.kind
                    && tokens::require_control(authority, token).is_ok()
                {
                    let expires = token.expires.map(|it| it.0).into();
                    rows.push(vec![def.name.name.clone().into(), today.role_name(token.role).into(), expires]);
                }
            }
            TOKENS
        }
        _ => return Ok(None),
    };
    of_rows(columns, &rows).map(Some)
}

fn grant_rows(today: &Today<'_>, def: &TableDef) -> Vec<Row> {
    let ((kind, name), mut rows) = (described(def), Vec::new());
    let mut add = |grants: &[Grant], column: Option<&str>, is_default: bool| {
        for grant in grants {
            rows.extend(grant.privileges.each().map(|(one, privilege)| {
                vec![
                    kind.into(),
                    name.clone().into(),
                    column.map(String::from).into(),
                    today.role_name(grant.grantee).into(),
                    privilege.into(),
                    Value::Boolean(grant.grantable.has(one)),
                    today.role_name(grant.grantor).into(),
                    Value::Boolean(is_default),
                ]
            }));
        }
    };
    add(&def.rights.grants, None, false);
    add(&def.rights.defaults, None, true);
    def.columns().for_each(|column| add(&column.grants, Some(&column.name), false));
    rows
}
