//! The tables of `pg_catalog` about schemas, relations, and what belongs to a relation.

use tricklehouse_store::{Column, Identity, Selection};
use tricklehouse_types::Result;

use super::Directory;
use super::access::role_oid;
use super::definitions::{check_columns, default_of, options};
use super::objects::{Relation, Shape, bounds, number, numbers};
use super::server::{BTREE, HEAP};
use super::table::*;
use super::types::{alignment, collation, is_by_value, operator_class, storage};

const PAGE_BYTES: i64 = 8192;

pub(super) const TABLES: &[Table] = &[
    table!(2615 pg_namespace, for it in |d| d.schemas.iter(), {
        oid: Oid = it.oid, nspname: Text = it.name, nspowner: Oid = role_oid(d.governing_schema(it).rights.owner),
        nspacl: TEXTS = d.acl(&d.governing_schema(it)),
    }),
    table!(1259 pg_class, for it in |d| d.relations.values(), {
        oid: Oid = it.oid, relname: Text = it.name, relnamespace: Oid = it.namespace, reltype: Oid = 0,
        reloftype: Oid = 0, relowner: Oid = role_oid(d.owner(it)),
        relam: Oid = match it.shape { Shape::Table => HEAP, Shape::Index(_) => BTREE, _ => 0 },
        relfilenode: Oid = if it.is_view() { 0 } else { it.oid }, reltablespace: Oid = 0,
        relpages: Int4 = d.bytes(it)?.map_or(0, |bytes| (bytes + PAGE_BYTES - 1) / PAGE_BYTES),
        reltuples: Real = d.live_rows(d.table(it.table))?.map_or(-1.0, |rows| rows as f64),
        relallvisible: Int4 = 0, relallfrozen: Int4 = 0, reltoastrelid: Oid = 0, relhasindex: Bool = it.has_indexes(),
        relisshared: Bool = false, relpersistence: Letter = if it.is_temporary() { "t" } else { "p" },
        relkind: Letter = match it.shape {
            Shape::Table => "r", Shape::View => "v", Shape::Index(_) => "i", Shape::Sequence(..) => "S",
        },
        relnatts: Int2 = if it.has_rows() { it.def.columns_ever() } else { it.columns().len() },
        relchecks: Int2 = if it.is_table() { it.def.checks.len() } else { 0 }, relhasrules: Bool = it.is_view(),
        // psql looks for foreign keys only where this is set.
        relhastriggers: Bool = d.linked.contains(&it.oid),
        relhassubclass: Bool = false, relrowsecurity: Bool = false, relforcerowsecurity: Bool = false,
        relispopulated: Bool = true, relreplident: Letter = if it.is_table() && it.id.is_some() { "d" } else { "n" },
        relispartition: Bool = false, relrewrite: Oid = 0, relfrozenxid: Oid = 0, relminmxid: Oid = 0,
        relacl: TEXTS = d.acl(&d.governing(it)).filter(|_| it.has_rows()),
        reloptions: TEXTS = options(it), relpartbound: Text = NULL,
    }),
    table!(1249 pg_attribute, for (of, attnum, it) in |d| attributes(d.relations.values()), {
        attrelid: Oid = of.oid, attname: Text = it.name, atttypid: Oid = it.sql_type.oid(),
        attlen: Int2 = it.sql_type.type_length(), attnum: Int2 = attnum, atttypmod: Int4 = it.sql_type.type_modifier(),
        attndims: Int2 = i32::from(it.sql_type.element().is_some()), attbyval: Bool = is_by_value(it.sql_type),
        attalign: Letter = alignment(it.sql_type), attstorage: Letter = storage(it.sql_type),
        attcompression: Letter = "", attnotnull: Bool = of.is_table() && it.not_null,
        atthasdef: Bool = of.is_table() && it.default.is_some() && it.identity.is_none(), atthasmissing: Bool = false,
        attidentity: Letter = match it.identity.filter(|_| of.is_table()) {
            Some(identity) => if identity.is_always { "a" } else { "d" },
            None => "",
        },
        attgenerated: Letter = "", attisdropped: Bool = false, attislocal: Bool = true, attinhcount: Int2 = 0,
        attcollation: Oid = collation(it.sql_type), attstattarget: Int2 = NULL, attacl: TEXTS = d.column_acl(of, it),
        attoptions: TEXTS = NULL, attfdwoptions: TEXTS = NULL, attmissingval: TEXTS = NULL,
    }),
    table!(2604 pg_attrdef, for it in |d| d.defaults.iter(), {
        oid: Oid = it.oid, adrelid: Oid = it.table, adnum: Int2 = number(it.column),
        adbin: Text = default_of(d.table(it.table).def.column(it.column)),
    }),
    table!(2610 pg_index, for (it, index) in |d| d.relations.values().filter_map(|it| Some((it, it.index()?))), {
        indexrelid: Oid = it.oid, indrelid: Oid = it.table, indnatts: Int2 = index.columns.len(),
        indnkeyatts: Int2 = index.columns.len(), indisunique: Bool = index.is_unique, indnullsnotdistinct: Bool = false,
        indisprimary: Bool = index.is_primary, indisexclusion: Bool = false, indimmediate: Bool = true,
        indisclustered: Bool = false, indisvalid: Bool = true, indcheckxmin: Bool = false, indisready: Bool = true,
        indislive: Bool = true, indisreplident: Bool = false, indkey: INT2_VECTOR = numbers(&index.columns),
        indcollation: OID_VECTOR = Vec::from_iter(it.columns().iter().map(|(_, key)| collation(key.sql_type))),
        indclass: OID_VECTOR = Vec::from_iter(it.columns().iter().map(|(_, key)| operator_class(key.sql_type))),
        indoption: INT2_VECTOR = vec![0; index.columns.len()], indexprs: Text = NULL, indpred: Text = NULL,
    }),
    table!(2606 pg_constraint, for it in |d| d.constraints.values(), {
        oid: Oid = it.oid, conname: Text = it.name, connamespace: Oid = d.table(it.table).namespace,
        contype: Letter = it.kind().0, condeferrable: Bool = false, condeferred: Bool = false,
        conenforced: Bool = it.parent().is_none(), convalidated: Bool = it.parent().is_none(), conrelid: Oid = it.table,
        contypid: Oid = 0, conindid: Oid = it.index, conparentid: Oid = 0,
        confrelid: Oid = it.parent().map_or(0, |(parent, _)| parent),
        confupdtype: Letter = it.parent().map_or(" ", |_| "a"), confdeltype: Letter = it.parent().map_or(" ", |_| "a"),
        confmatchtype: Letter = it.parent().map_or(" ", |_| "s"), conislocal: Bool = true, coninhcount: Int2 = 0,
        connoinherit: Bool = it.condition().is_none(), conperiod: Bool = false,
        conkey: INT2S = Some(numbers(&check_columns(d, it)?)).filter(|columns| !columns.is_empty()),
        confkey: INT2S = it.parent().map(|(_, columns)| numbers(columns)), conpfeqop: OIDS = NULL,
        conppeqop: OIDS = NULL, conffeqop: OIDS = NULL, confdelsetcols: INT2S = NULL, conexclop: OIDS = NULL,
        conbin: Text = it.condition().map(|condition| format!("({condition})")),
    }),
    table!(2224 pg_sequence, for (sequence, (column, it)) in |d| sequences(d), {
        seqrelid: Oid = sequence.oid, seqtypid: Oid = column.sql_type.oid(), seqstart: Int8 = it.start,
        seqincrement: Int8 = it.increment, seqmax: Int8 = bounds(column.sql_type, it).1,
        seqmin: Int8 = bounds(column.sql_type, it).0, seqcache: Int8 = 1, seqcycle: Bool = false,
    }),
];

pub(super) fn sequences(d: &Directory) -> impl Iterator<Item = (&Relation, (&Column, &Identity))> {
    d.relations.values().filter_map(|it| Some((it, it.sequence()?)))
}

/// Each column of each, with its `attnum`.
pub(super) fn attributes<'a>(
    relations: impl Iterator<Item = &'a Relation>,
) -> impl Iterator<Item = (&'a Relation, usize, &'a Column)> {
    relations.flat_map(|of| of.columns().into_iter().map(move |(attnum, column)| (of, attnum, column)))
}

impl Directory {
    /// `None` where there are no [rows](Self::rows) to count.
    pub fn live_rows(&self, relation: &Relation) -> Result<Option<usize>> {
        Ok(self.rows(relation)?.map(|rows| rows.count(Selection::Live)).transpose()?)
    }

    /// A table's indexes lie in its own files, and count with it. `None` if the user may not know.
    pub fn bytes(&self, relation: &Relation) -> Result<Option<i64>> {
        let parts = self.rows(relation)?.map(|rows| rows.all_parts()).unwrap_or_default();
        Ok(self.sees(relation).then(|| parts.iter().map(|part| part.info().bytes as i64).sum()))
    }
}
