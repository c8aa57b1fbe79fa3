//! The tables of `pg_catalog` about the server as a whole.

use tricklehouse_query::KEYWORDS;

use super::DATABASE;
use super::access::{FIRST_ROLE, role_oid};
use super::directory::CATALOG_NAMESPACE;
use super::table::*;
use crate::syntax::is_reserved;

pub(super) const HEAP: u32 = 2;
pub(super) const BTREE: u32 = 403;
pub(super) const DATABASE_OID: u32 = 5;
pub(super) const TABLESPACE: u32 = 1663;
pub(super) const DEFAULT_COLLATION: u32 = 100;
pub(super) const COLLATIONS: [(u32, &str); 3] = [(DEFAULT_COLLATION, "default"), (950, "C"), (951, "POSIX")];
pub(super) const INTERNAL_LANGUAGE: u32 = 12;
/// PostgreSQL's number for the one encoding that we have.
pub(super) const UTF8: i64 = 6;

pub(super) const TABLES: &[Table] = &[
    table!(1262 pg_database, for name in |d| [DATABASE], {
        oid: Oid = DATABASE_OID, datname: Text = name, datdba: Oid = role_oid(d.database().rights.owner),
        encoding: Int4 = UTF8, datlocprovider: Letter = "c", datistemplate: Bool = false, datallowconn: Bool = true,
        dathasloginevt: Bool = false, datconnlimit: Int4 = -1, datfrozenxid: Oid = 0, datminmxid: Oid = 0,
        dattablespace: Oid = TABLESPACE, datcollate: Text = "C", datctype: Text = "C", datlocale: Text = NULL,
        daticulocale: Text = NULL, daticurules: Text = NULL, datcollversion: Text = NULL,
        datacl: TEXTS = d.acl(&d.database()),
    }),
    table!(1213 pg_tablespace, for name in |d| ["pg_default"], {
        oid: Oid = TABLESPACE, spcname: Text = name, spcowner: Oid = FIRST_ROLE, spcacl: TEXTS = NULL,
        spcoptions: TEXTS = NULL,
    }),
    table!(2601 pg_am, for (oid, name, kind) in |d| [(HEAP, "heap", "t"), (BTREE, "btree", "i")], {
        oid: Oid = oid, amname: Text = name, amhandler: PROC = super::types::no_procedure(), amtype: Letter = kind,
    }),
    table!(2612 pg_language, for name in |d| ["internal"], {
        oid: Oid = INTERNAL_LANGUAGE, lanname: Text = name, lanowner: Oid = FIRST_ROLE, lanispl: Bool = false,
        lanpltrusted: Bool = false, lanplcallfoid: Oid = 0, laninline: Oid = 0, lanvalidator: Oid = 0,
        lanacl: TEXTS = NULL,
    }),
    table!(3456 pg_collation, for (oid, name) in |d| COLLATIONS, {
        oid: Oid = oid, collname: Text = name, collnamespace: Oid = CATALOG_NAMESPACE, collowner: Oid = FIRST_ROLE,
        collprovider: Letter = if *oid == DEFAULT_COLLATION { "d" } else { "c" }, collisdeterministic: Bool = true,
        collencoding: Int4 = -1, collcollate: Text = (*oid != DEFAULT_COLLATION).then_some(name),
        collctype: Text = (*oid != DEFAULT_COLLATION).then_some(name), colllocale: Text = NULL,
        colliculocale: Text = NULL, collicurules: Text = NULL, collversion: Text = NULL,
    }),
    table!(12010 pg_settings, for (name, value, about) in |d| d.actor.settings.all(), {
        name: Text = name, setting: Text = value, unit: Text = NULL, category: Text = NULL, short_desc: Text = about,
        extra_desc: Text = NULL, context: Text = NULL, vartype: Text = NULL, source: Text = NULL, min_val: Text = NULL,
        max_val: Text = NULL, enumvals: TEXTS = NULL, boot_val: Text = NULL, reset_val: Text = NULL,
        sourcefile: Text = NULL, sourceline: Int4 = NULL, pending_restart: Bool = false,
    }),
];

pub(super) const FUNCTIONS: &[Table] = &[table!(1686 pg_get_keywords, for word in |d| KEYWORDS.split(' '), {
    word: Text = word, catcode: Letter = if is_reserved(word) { "R" } else { "C" },
    catdesc: Text = if is_reserved(word) { "reserved" } else { "unreserved (cannot be function or type name)" },
})];
