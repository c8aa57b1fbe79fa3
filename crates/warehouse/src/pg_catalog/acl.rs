//! Grants in PostgreSQL's spelling: `analyst=r*w/admin` is `SELECT` with the option to pass it on, and `UPDATE`.

use tricklehouse_store::{Column, Grant, Privileges, RoleId, TableDef};
use tricklehouse_types::{ArrayReader, Result, SqlError, SqlState, SqlType, Value};

use super::Directory;
use super::access::role_oid;
use super::directory::hashed;
use super::function::*;
use super::objects::Relation;
use super::table::*;
use crate::access::{database_entry, privileges_of, unrecorded};

/// In the order of [`Privileges::each`].
const LETTERS: &str = "arwdDxtmUCTc";

pub(super) const TABLES: &[Table] =
    &[table!(826 pg_default_acl, for (creator, namespace, kind, grants) in |d| defaults(d), {
        oid: Oid = hashed(*namespace, kind, &role_oid(*creator).to_string()), defaclrole: Oid = role_oid(*creator),
        defaclnamespace: Oid = namespace, defaclobjtype: Letter = kind, defaclacl: TEXTS = d.items(grants),
    })];

pub(super) const FUNCTIONS: &[Declared] = &[
    function("aclexplode", &[&[Some(TEXTS)]], TEXTS, exploded),
    function("acldefault", &[&[Some(Letter)], OID], TEXTS, |d, a| {
        let all = match a.text(0).unwrap_or_default() {
            "r" => Privileges::OF_TABLE,
            "n" => Privileges::OF_SCHEMA,
            "c" => Privileges::NONE,
            other => return Err(SqlError::unsupported(format!("acldefault for the kind \"{other}\""))),
        };
        let grants = d.role(a.oid(1)).map(|owner| own_grant(owner.id, all));
        Ok(d.items(grants.as_slice()).value(TEXTS)?.into_owned())
    }),
];

fn lettered() -> impl Iterator<Item = ((Privileges, &'static str), char)> {
    (Privileges::OF_TABLE | Privileges::OF_SCHEMA | Privileges::OF_DATABASE).each().zip(LETTERS.chars())
}

fn own_grant(owner: RoleId, privileges: Privileges) -> Grant {
    Grant { grantor: owner, grantee: owner, privileges, grantable: Privileges::NONE }
}

/// Those on the whole of an object, the owner's first.
pub(super) fn grants(def: &TableDef) -> Vec<Grant> {
    [&[own_grant(def.rights.owner, privileges_of(def) - def.rights.owner_lacks)], &def.rights.grants[..]].concat()
}

/// For each creator, schema or 0, and kind of object: what a new one is given.
fn defaults(d: &Directory) -> Vec<(RoleId, u32, &'static str, Vec<Grant>)> {
    let (mut all, places) = (Vec::new(), d.schemas.iter().map(|schema| (schema.oid, d.governing_schema(schema))));
    for (namespace, place) in places.chain([(0, d.database())]) {
        let mut listed = place.rights.defaults.clone();
        listed.sort_by_key(|grant| grant.grantor);
        for of_creator in listed.chunk_by(|a, b| a.grantor == b.grantor) {
            for (kind, mask) in [("r", Privileges::OF_TABLE), ("n", Privileges::OF_SCHEMA)] {
                let masked = of_creator.iter().map(|it| Grant { privileges: it.privileges & mask, ..*it });
                let mut grants: Vec<_> = masked.filter(|grant| !grant.privileges.is_empty()).collect();
                if let Some(creator) = grants.first().map(|grant| grant.grantor) {
                    grants.extend((namespace == 0).then(|| own_grant(creator, mask)));
                    grants.sort_by_key(|grant| role_oid(grant.grantee));
                    all.push((creator, namespace, kind, grants));
                }
            }
        }
    }
    all
}

/// The cells of each privilege in a list, which the query engine makes rows of.
fn exploded(d: &Directory, a: &Arguments<'_>) -> Result<Value<'static>> {
    let roles = d.roles.iter().map(|role| role.id).chain([RoleId::PUBLIC]);
    let (roles, mut cells): (Vec<_>, Vec<String>) =
        (roles.map(|id| (role_oid(id), d.grantee(id))).collect(), Vec::new());
    for item in ArrayReader::of(Text, a.value(0)).elements() {
        let item = SqlType::Text.display(&item?);
        let grantee = roles.iter().find_map(|(oid, name)| Some((oid, item.strip_prefix(name)?.strip_prefix('=')?)));
        let parsed = grantee.and_then(|(grantee, rest)| {
            let (letters, grantor) = rest.split_once('/')?;
            Some((roles.iter().find(|(_, name)| name == grantor)?.0, grantee, letters))
        });
        let invalid = || SqlState::INVALID_TEXT_REPRESENTATION.error(format!("invalid aclitem: \"{item}\""));
        let (grantor, grantee, letters) = parsed.ok_or_else(invalid)?;
        for ((_, name), letter) in lettered().filter(|(_, letter)| letters.contains(*letter)) {
            let is_grantable = letters.contains(&format!("{letter}*"));
            cells.extend([grantor.to_string(), grantee.to_string(), name.into(), is_grantable.to_string()]);
        }
    }
    Ok(cells.value(TEXTS)?.into_owned())
}

impl Directory {
    fn grantee(&self, role: RoleId) -> String {
        match self.role_name(role) {
            _ if role == RoleId::PUBLIC => String::new(),
            name if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => name,
            name => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    fn items(&self, grants: &[Grant]) -> Vec<String> {
        let item = |grant: &Grant| {
            let held = lettered().filter(|((one, _), _)| grant.privileges.has(*one));
            let letters = held.flat_map(|((one, _), letter)| [Some(letter), grant.grantable.has(one).then_some('*')]);
            format!(
                "{}={}/{}",
                self.grantee(grant.grantee),
                String::from_iter(letters.flatten()),
                self.grantee(grant.grantor)
            )
        };
        grants.iter().filter(|grant| !grant.privileges.is_empty()).map(item).collect()
    }

    /// `None` while it has what a new object of its kind has in PostgreSQL.
    pub fn acl(&self, def: &TableDef) -> Option<Vec<String>> {
        let usual = if def.name == database_entry() { unrecorded(database_entry()).rights.grants } else { Vec::new() };
        (def.rights.grants != usual || !def.rights.owner_lacks.is_empty()).then(|| self.items(&grants(def)))
    }

    pub fn column_acl(&self, relation: &Relation, column: &Column) -> Option<Vec<String>> {
        Some(self.items(&self.governing(relation).column(column.id).grants))
            .filter(|it| relation.has_rows() && !it.is_empty())
    }
}
