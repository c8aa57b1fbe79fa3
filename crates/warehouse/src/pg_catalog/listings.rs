//! The views of `pg_catalog` that list relations by name. A count that we do not keep is NULL.

use super::definitions::{index_statement, view_query};
use super::table::*;

macro_rules! statistics {
    ($oid:literal $name:ident) => {
        table!($oid $name, for it in |d| d.tables().filter(|it| it.is_table() && it.id.is_some()), {
            relid: Oid = it.oid, schemaname: Text = it.schema(), relname: Text = it.name, seq_scan: Int8 = NULL,
            seq_tup_read: Int8 = NULL, idx_scan: Int8 = NULL, idx_tup_fetch: Int8 = NULL, n_tup_ins: Int8 = NULL,
            n_tup_upd: Int8 = NULL, n_tup_del: Int8 = NULL, n_live_tup: Int8 = d.live_rows(it)?,
            n_dead_tup: Int8 = d.rows(it)?.map(|rows| rows.all_parts().iter().map(|it| it.info().dead_rows).sum::<usize>()),
            last_vacuum: TimestampTz = NULL, last_autovacuum: TimestampTz = NULL, last_analyze: TimestampTz = NULL,
            last_autoanalyze: TimestampTz = NULL,
        })
    };
}

pub(super) const TABLES: &[Table] = &[
    table!(12000 pg_tables, for it in |d| d.tables().filter(|it| it.is_table()), {
        schemaname: Text = it.schema(), tablename: Text = it.name, tableowner: Text = d.owner(it).name,
        tablespace: Text = NULL, hasindexes: Bool = it.has_indexes(), hasrules: Bool = false,
        hastriggers: Bool = d.linked.contains(&it.oid), rowsecurity: Bool = false,
    }),
    table!(12001 pg_views, for it in |d| d.tables().filter(|it| it.is_view()), {
        schemaname: Text = it.schema(), viewname: Text = it.name, viewowner: Text = d.owner(it).name,
        definition: Text = view_query(it)?,
    }),
    table!(12002 pg_indexes, for it in |d| d.relations.values().filter(|it| it.index().is_some()), {
        schemaname: Text = it.schema(), tablename: Text = it.def.name.name, indexname: Text = it.name,
        tablespace: Text = NULL, indexdef: Text = index_statement(d, it, false),
    }),
    statistics!(12003 pg_stat_user_tables),
    statistics!(12004 pg_stat_all_tables),
];
