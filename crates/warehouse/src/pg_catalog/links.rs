//! The tables of `pg_catalog` that point at objects of several kinds: comments and dependencies, and views' rules.

use tricklehouse_store::Kind;

use super::Directory;
use super::definitions::view_query;
use super::directory::rule_oid;
use super::objects::{Relation, Shape, number};
use super::relations::attributes;
use super::table::*;

pub(super) const PG_CLASS: u32 = 1259;
pub(super) const PG_NAMESPACE: u32 = 2615;
const PG_ATTRDEF: u32 = 2604;
const PG_CONSTRAINT: u32 = 2606;
const PG_REWRITE: u32 = 2618;

/// The OID of a table of the catalog, that of a row in it, and a column's number or 0.
type Address = (u32, u32, usize);

pub(super) const TABLES: &[Table] = &[
    table!(2609 pg_description, for (of, comment) in |d| comments(d), {
        objoid: Oid = of.1, classoid: Oid = of.0, objsubid: Int4 = of.2, description: Text = comment,
    }),
    table!(2618 pg_rewrite, for it in |d| d.tables().filter(|it| it.is_view() && it.id.is_some()), {
        oid: Oid = rule_oid(it.oid), rulename: Text = "_RETURN", ev_class: Oid = it.oid, ev_type: Letter = "1",
        ev_enabled: Letter = "O", is_instead: Bool = true, ev_qual: Text = "<>", ev_action: Text = view_query(it)?,
    }),
    table!(2608 pg_depend, for (it, on, kind) in |d| dependencies(d), {
        classid: Oid = it.0, objid: Oid = it.1, objsubid: Int4 = it.2, refclassid: Oid = on.0, refobjid: Oid = on.1,
        refobjsubid: Int4 = on.2, deptype: Letter = kind,
    }),
];

fn comments(d: &Directory) -> impl Iterator<Item = (Address, &str)> {
    let of_schemas =
        d.schemas.iter().map(|it| ((PG_NAMESPACE, it.oid, 0), it.def.as_ref().and_then(|def| def.comment.as_deref())));
    let of_tables = d.tables().map(|it| ((PG_CLASS, it.oid, 0), it.comment()));
    let of_columns = attributes(d.tables()).map(|(of, attnum, it)| ((PG_CLASS, of.oid, attnum), it.comment.as_deref()));
    of_schemas.chain(of_tables).chain(of_columns).filter_map(|(address, comment)| Some((address, comment?)))
}

/// The user's tables and views that a view reads, each once.
pub(super) fn read_by<'a>(d: &'a Directory, view: &Relation) -> Vec<&'a Relation> {
    let Kind::View(view) = &view.def.kind else { return Vec::new() };
    let mut read: Vec<_> = view.bindings.iter().filter_map(|binding| d.named(&binding.table)).collect();
    read.sort_by_key(|table| table.oid);
    read.dedup_by_key(|table| table.oid);
    read
}

/// What depends on what, and how: `n`ormally, `a`utomatically, or as an `i`nternal part.
fn dependencies(d: &Directory) -> Vec<(Address, Address, &'static str)> {
    let (mut all, column) = (Vec::new(), |table, id| (PG_CLASS, table, number(id)));
    for relation in d.relations.values().filter(|relation| relation.id.is_some()) {
        let it = (PG_CLASS, relation.oid, 0);
        all.extend(relation.index().is_none().then_some((it, (PG_NAMESPACE, relation.namespace, 0), "n")));
        match &relation.shape {
            Shape::Table => {}
            Shape::View => {
                let rule = (PG_REWRITE, rule_oid(relation.oid), 0);
                all.push((rule, it, "i"));
                all.extend(read_by(d, relation).iter().map(|table| (rule, (PG_CLASS, table.oid, 0), "n")));
            }
            Shape::Index(index) => match index.constraint {
                Some(constraint) => all.push((it, (PG_CONSTRAINT, constraint, 0), "i")),
                None => all.extend(index.columns.iter().map(|id| (it, column(relation.table, *id), "a"))),
            },
            Shape::Sequence(id, _) => all.push((it, column(relation.table, *id), "i")),
        }
    }
    for constraint in d.constraints.values() {
        let it = (PG_CONSTRAINT, constraint.oid, 0);
        all.extend(constraint.columns.iter().map(|id| (it, column(constraint.table, *id), "a")));
        all.extend(constraint.condition().map(|_| (it, (PG_CLASS, constraint.table, 0), "a")));
        if let Some((parent, columns)) = constraint.parent() {
            all.extend(columns.iter().map(|id| (it, column(parent, *id), "n")));
            all.push((it, (PG_CLASS, constraint.index, 0), "n"));
        }
    }
    all.extend(d.defaults.iter().map(|it| ((PG_ATTRDEF, it.oid, 0), column(it.table, it.column), "a")));
    all
}
