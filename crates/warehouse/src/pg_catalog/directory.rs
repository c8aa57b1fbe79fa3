//! The objects of one snapshot as one session sees them, with their OIDs.
//!
//! No OID is stored. Each follows from what is, so it is the same in every session and after a restart:
//!
//! | object | OID |
//! |---|---|
//! | a table, a view or a role | [`FIRST_TABLE`] plus its id, so it outlives a rename |
//! | a view's rule | [`SPAN`] plus the view's |
//! | any other | a hash of its table's OID and its own name, or the next free one if an older table's object has that |
//!
//! - All are below 2<sup>31</sup>, since clients read them as signed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use tricklehouse_store::{ColumnId, Kind, RoleId, Snapshot, TableDef, TableId, TableName, TableView, Transaction};
use tricklehouse_types::Result;

use super::access::open_to_all;
use super::objects::{ColumnDefault, Constraint, Index, Relation, Rule, Schema, Shape, number};
use super::table::FIRST_VIEW;
use super::{INFORMATION_SCHEMA, PG_CATALOG, all_tables, search_path};
use crate::access::Role;
use crate::catalog::{Tables, are_same_columns};
use crate::names::{self, Actor, PUBLIC, TEMPORARY};
use crate::source;

const FIRST_TABLE: u32 = 16_384;
const SPAN: u32 = 1 << 29;

pub(super) const CATALOG_NAMESPACE: u32 = 11;
const FIXED_SCHEMAS: [(&str, u32); 3] = [(PG_CATALOG, CATALOG_NAMESPACE), (PUBLIC, 2200), (INFORMATION_SCHEMA, 13_000)];

static OWN_TABLES: LazyLock<Vec<(u32, Arc<TableDef>)>> = LazyLock::new(|| {
    let defined = all_tables().map(|(schema, table)| {
        let mut def = TableDef::new(TableName::new(schema, table.name));
        table.columns.iter().for_each(|(name, sql_type)| _ = def.add_column(*name, *sql_type));
        open_to_all(&mut def);
        (table.oid, Arc::new(def))
    });
    defined.collect()
});

pub(super) struct Directory {
    pub transaction: Transaction,
    pub actor: Arc<Actor>,
    /// The latest commit, which has the grants that govern.
    pub latest: Arc<Snapshot>,
    pub user: RoleId,
    pub roles: Vec<Role>,
    /// The schemas that mirror a source.
    pub sources: Vec<String>,
    pub schemas: Vec<Schema>,
    pub relations: BTreeMap<u32, Relation>,
    pub constraints: BTreeMap<u32, Constraint>,
    pub defaults: Vec<ColumnDefault>,
    /// The tables at either end of a foreign key.
    pub linked: HashSet<u32>,
    /// The sequence of each identity column, by its table.
    pub sequences: HashMap<(u32, ColumnId), u32>,
    pub path: Vec<String>,
    by_name: HashMap<TableName, u32>,
    taken: HashSet<u32>,
}

/// An OID above those of tables and rules.
pub(super) fn hashed(parent: u32, kind: &str, name: &str) -> u32 {
    2 * SPAN
        + xxhash_rust::xxh3::xxh3_64(format!("{parent} {kind} {name}").as_bytes()) as u32 % (2 * SPAN - FIRST_TABLE)
}

pub(super) fn table_oid(id: TableId) -> u32 {
    FIRST_TABLE + (id.number() % u64::from(SPAN - 2 * FIRST_TABLE)) as u32
}

pub(super) fn rule_oid(view: u32) -> u32 {
    view + SPAN
}

impl Directory {
    pub fn new(tables: &Tables) -> Result<Self> {
        let (transaction, actor, path) = (tables.transaction.clone(), Arc::clone(&tables.actor), search_path(tables));
        let mut found = names::relations(&transaction);
        found.retain(|(_, def)| !def.name.schema.starts_with(TEMPORARY) || *def.name.schema == *actor.temporary_schema);
        found.sort_by_key(|(id, _)| *id);
        let authority = actor.authority(&transaction)?;
        let (user, roles, latest) = (authority.role, authority.today.roles(), authority.today.latest);
        let sources = source::names(&transaction)?;
        let (schemas, relations, constraints, defaults, linked, sequences, by_name, taken) = Default::default();
        let mut all = Self {
            transaction,
            actor,
            latest,
            user,
            roles,
            sources,
            schemas,
            relations,
            constraints,
            defaults,
            linked,
            sequences,
            path,
            by_name,
            taken,
        };
        all.add_schemas();
        OWN_TABLES.iter().for_each(|(oid, def)| all.add_table(*oid, None, def));
        for (id, def) in &found {
            let oid = all.free(table_oid(*id));
            all.add_table(oid, Some(*id), def);
        }
        // Each step looks up what the one before has added.
        for step in [Self::add_indexes, Self::add_rules] {
            found.iter().for_each(|(id, def)| step(&mut all, *id, def));
        }
        Ok(all)
    }

    fn free(&mut self, mut oid: u32) -> u32 {
        while !self.taken.insert(oid) {
            oid += 1;
        }
        oid
    }

    fn add_schemas(&mut self) {
        let defs = self.transaction.table_ids().into_iter().filter_map(|id| self.transaction.def(id).ok());
        let made: Vec<_> = defs.filter(|def| def.kind == Kind::Schema).map(|def| def.name.schema.clone()).collect();
        let fixed = FIXED_SCHEMAS.map(|(name, _)| name.to_owned());
        for name in fixed.into_iter().chain(made).chain(self.sources.clone()) {
            self.add_schema(&name);
        }
    }

    fn add_schema(&mut self, name: &str) -> u32 {
        if let Some(known) = self.schemas.iter().find(|schema| schema.name == name) {
            return known.oid;
        }
        let fixed = FIXED_SCHEMAS.iter().find(|(fixed, _)| *fixed == name);
        let oid = self.free(fixed.map_or_else(|| hashed(0, "schema", name), |(_, oid)| *oid));
        let entry = self.transaction.table_id(&names::schema_entry(name));
        let def = entry.and_then(|id| self.transaction.def(id).ok()).cloned();
        self.schemas.push(Schema { oid, name: name.into(), def });
        oid
    }

    fn add_table(&mut self, oid: u32, id: Option<TableId>, def: &Arc<TableDef>) {
        let is_view = if id.is_some() { def.kind != Kind::Table } else { oid >= FIRST_VIEW };
        self.add_relation((oid, &def.name.name), if is_view { Shape::View } else { Shape::Table }, (oid, id, def));
    }

    fn add_relation(&mut self, (oid, name): (u32, &str), shape: Shape, of: (u32, Option<TableId>, &Arc<TableDef>)) {
        let (table, id, def) = (of.0, of.1, Arc::clone(of.2));
        let namespace = self.add_schema(&def.name.schema);
        self.by_name.entry(TableName::new(&def.name.schema, name)).or_insert(oid);
        self.relations.insert(oid, Relation { oid, name: name.into(), namespace, shape, table, def, id });
    }

    fn add_constraint(&mut self, (table, name): (u32, &str), rule: Rule, columns: &[ColumnId], index: u32) -> u32 {
        let oid = self.free(hashed(table, "constraint", name));
        self.constraints
            .insert(oid, Constraint { oid, name: name.into(), rule, table, columns: columns.into(), index });
        oid
    }

    fn add_indexes(&mut self, id: TableId, def: &Arc<TableDef>) {
        let table = self.by_name[&def.name];
        let key = (!def.key.is_empty()).then(|| (def.key_constraint(), &def.key, true, Some(Rule::PrimaryKey)));
        let others = def.indexes.iter();
        let others =
            others.map(|it| (it.name.clone(), &it.columns, it.is_unique, it.is_constraint.then_some(Rule::Unique)));
        for (name, columns, is_unique, rule) in key.into_iter().chain(others) {
            let (oid, is_primary) = (self.free(hashed(table, "index", &name)), matches!(rule, Some(Rule::PrimaryKey)));
            let constraint = rule.map(|rule| self.add_constraint((table, &name), rule, columns, oid));
            let index = Index { columns: columns.clone(), is_unique, is_primary, constraint };
            self.add_relation((oid, &name), Shape::Index(index), (table, Some(id), def));
        }
    }

    fn add_rules(&mut self, id: TableId, def: &Arc<TableDef>) {
        let table = self.by_name[&def.name];
        for check in &def.checks {
            self.add_constraint((table, &check.name), Rule::Check(check.condition.clone()), &[], 0);
        }
        for key in &def.foreign_keys {
            let Some(parent) = self.named(&key.parent) else { continue };
            let columns = key.parent_columns.iter().filter_map(|name| Some(parent.def.column_named(name)?.id));
            let (parent, columns): (_, Vec<_>) = (parent.oid, columns.collect());
            let index = self.unique_index(parent, &columns).unwrap_or(0);
            self.add_constraint((table, &key.name), Rule::ForeignKey { parent, columns }, &key.columns, index);
            self.linked.extend([table, parent]);
        }
        for column in def.columns().filter(|column| column.identity.is_some() || column.default.is_some()) {
            let oid = self.free(hashed(table, "column", &number(column.id).to_string()));
            let Some(identity) = column.identity else {
                self.defaults.push(ColumnDefault { oid, table, column: column.id });
                continue;
            };
            let mut name = TableName::new(&def.name.schema, format!("{}_{}_seq", def.name.name, column.name));
            while self.by_name.contains_key(&name) {
                name.name.push('1');
            }
            self.sequences.insert((table, column.id), oid);
            self.add_relation((oid, &name.name), Shape::Sequence(column.id, identity), (table, Some(id), def));
        }
    }

    fn unique_index(&self, table: u32, columns: &[ColumnId]) -> Option<u32> {
        let def = &self.relations[&table].def;
        let other = || Some(def.unique_indexes().find(|index| are_same_columns(&index.columns, columns))?.name.clone());
        let name = if are_same_columns(&def.key, columns) { def.key_constraint() } else { other()? };
        self.by_name.get(&TableName::new(&def.name.schema, name)).copied()
    }

    pub fn named(&self, name: &TableName) -> Option<&Relation> {
        self.relations.get(self.by_name.get(name)?)
    }

    /// The table that a constraint, an index or a default names.
    pub fn table(&self, oid: u32) -> &Relation {
        &self.relations[&oid]
    }

    /// The tables and the views.
    pub fn tables(&self) -> impl Iterator<Item = &Relation> {
        self.relations.values().filter(|relation| relation.has_rows())
    }

    /// The rows of a stored table, for counting, if the user has some privilege on it.
    pub fn rows(&self, relation: &Relation) -> Result<Option<TableView>> {
        Ok(relation
            .id
            .filter(|_| relation.is_table() && self.sees(relation))
            .map(|id| self.transaction.table(id))
            .transpose()?)
    }
}
