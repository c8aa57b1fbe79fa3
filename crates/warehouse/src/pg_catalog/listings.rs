//! The views of `pg_catalog` that list relations by name. A count that we do not keep is NULL.

use tricklehouse_store::TableView;
use tricklehouse_types::{Registry, SqlType};

use super::definitions::{index_statement, view_query};
use super::objects::bounds;
use super::relations::sequences;
use super::table::*;

const TYPE: SqlType = SqlType::Reg(Registry::Type);

macro_rules! statistics {
    ($oid:literal $name:ident) => {
        table!($oid $name, for it in |d| d.tables().filter(|it| it.is_table() && it.id.is_some()), {
            relid: Oid = it.oid, schemaname: Text = it.schema(), relname: Text = it.name, seq_scan: Int8 = NULL,
            seq_tup_read: Int8 = NULL, idx_scan: Int8 = NULL, idx_tup_fetch: Int8 = NULL, n_tup_ins: Int8 = NULL,
            n_tup_upd: Int8 = NULL, n_tup_del: Int8 = NULL, n_live_tup: Int8 = d.live_rows(it)?,
            n_dead_tup: Int8 = d.rows(it)?.map(|rows| dead_rows(&rows)),
            last_vacuum: TimestampTz = NULL, last_autovacuum: TimestampTz = NULL, last_analyze: TimestampTz = NULL,
            last_autoanalyze: TimestampTz = NULL,
        })
    };
}

pub(super) const TABLES: &[Table] = &[
    table!(12000 pg_tables, for it in |d| d.tables().filter(|it| it.is_table()), {
        schemaname: Text = it.schema(), tablename: Text = it.name, tableowner: Text = d.role_name(d.owner(it)),
        tablespace: Text = NULL, hasindexes: Bool = it.has_indexes(), hasrules: Bool = false,
        hastriggers: Bool = d.linked.contains(&it.oid), rowsecurity: Bool = false,
    }),
    table!(12001 pg_views, for it in |d| d.tables().filter(|it| it.is_view()), {
        schemaname: Text = it.schema(), viewname: Text = it.name, viewowner: Text = d.role_name(d.owner(it)),
        definition: Text = view_query(it)?,
    }),
    table!(12002 pg_indexes, for it in |d| d.relations.values().filter(|it| it.index().is_some()), {
        schemaname: Text = it.schema(), tablename: Text = it.def.name.name, indexname: Text = it.name,
        tablespace: Text = NULL, indexdef: Text = index_statement(d, it, false),
    }),
    table!(12005 pg_sequences, for (it, (column, counter)) in |d| sequences(d), {
        schemaname: Text = it.schema(), sequencename: Text = it.name, sequenceowner: Text = d.role_name(d.owner(it)),
        data_type: TYPE = Registry::value(column.sql_type.oid(), Some(&column.sql_type.to_string())),
        start_value: Int8 = counter.start, min_value: Int8 = bounds(column.sql_type, counter).0,
        max_value: Int8 = bounds(column.sql_type, counter).1, increment_by: Int8 = counter.increment,
        cycle: Bool = false, cache_size: Int8 = 1, last_value: Int8 = NULL,
    }),
    statistics!(12003 pg_stat_user_tables),
    statistics!(12004 pg_stat_all_tables),
];

fn dead_rows(table: &TableView) -> usize {
    table.all_parts().iter().map(|part| part.info().dead_rows).sum()
}
