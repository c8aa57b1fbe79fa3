//! Which of a source's tables and columns are mirrored, and under what names. The order of fields is format.
//!
//! A column that was excluded or ignored stays so when it or its table is renamed. An excluded one also stays so
//! in a partition that is detached.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tricklehouse_connect::source::{Pattern, SourceColumn, SourceTable};
use tricklehouse_store::{ColumnId, TableId, Transaction};
use tricklehouse_types::{Result, SqlType, Value};

use crate::names::PUBLIC;
use crate::source::control::MAPPINGS;
use crate::source::definition::Definition;
use crate::source::options::Options;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::source) struct Stored {
    /// The options that `tables` were made under; `None` before the first copy.
    pub choices: Option<Choices>,
    pub tables: Vec<TableMap>,
    /// How many times the tables have changed.
    pub revision: u64,
    /// The number of the last `RECOPY` that is done.
    pub recopied: u64,
    /// The connector's.
    pub memory: Vec<u8>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::source) struct Choices {
    tables: Vec<Pattern>,
    exclude: Vec<Pattern>,
    adds_new_columns: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::source) struct TableMap {
    /// The source's.
    pub id: u64,
    pub source_name: String,
    pub name: String,
    pub skipped: Option<String>,
    /// `None` if it is skipped.
    pub table: Option<TableId>,
    pub columns: Vec<ColumnMap>,
    /// If a column is excluded, the ids of all the partitions that it has had.
    parts: BTreeSet<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::source) struct ColumnMap {
    /// The source's.
    pub id: u32,
    pub name: String,
    pub source_type: String,
    pub sql_type: SqlType,
    pub fate: Fate,
    pub column: Option<ColumnId>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::source) enum Fate {
    Mirrored,
    AsText,
    Excluded(Pattern),
    Ignored,
    LeftOut(String),
}

/// What a table was before.
#[derive(Clone, Copy)]
pub(in crate::source) struct Earlier<'a> {
    pub table: &'a TableMap,
    /// Otherwise it is another table that had the same name, and its columns are matched by name too.
    pub is_same: bool,
}

impl Stored {
    pub fn read(transaction: &Transaction, source: i64) -> Result<Self> {
        Ok(MAPPINGS.load(transaction, &[Value::Int(source)])?.unwrap_or_default())
    }

    pub fn save(&self, transaction: &mut Transaction, source: i64) -> Result<()> {
        MAPPINGS.save(transaction, &[Value::Int(source)], self)
    }

    /// Whether the first copy, or a `RECOPY`, is still to be committed.
    pub fn lacks_copies_for(&self, source: &Definition) -> bool {
        self.choices.is_none() || source.recopies.iter().any(|recopy| recopy.number > self.recopied)
    }
}

impl Choices {
    pub fn of(options: &Options) -> Self {
        Self {
            tables: options.tables.clone(),
            exclude: options.exclude.clone(),
            adds_new_columns: options.adds_new_columns,
        }
    }
}

impl Fate {
    pub fn is_mirrored(&self) -> bool {
        matches!(self, Self::Mirrored | Self::AsText)
    }
}

impl<'a> Earlier<'a> {
    pub fn column(self, id: u32, name: &str) -> Option<&'a ColumnMap> {
        self.table.columns.iter().find(|old| if self.is_same { old.id == id } else { old.name == name })
    }
}

impl TableMap {
    /// What is missing from the mirror although nobody asked for that.
    pub fn warnings(&self) -> Vec<String> {
        let left_out = |column: &ColumnMap| match &column.fate {
            Fate::LeftOut(why) => {
                Some(format!("column {}.{} is left out, because {why}", self.source_name, column.name))
            }
            _ => None,
        };
        match &self.skipped {
            Some(why) => vec![format!("table {} is skipped, because {why}", self.source_name)],
            None => self.columns.iter().filter_map(left_out).collect(),
        }
    }

    fn new(options: &Options, source: &SourceTable, earlier: Option<Earlier<'_>>, parent: Option<&Self>) -> Self {
        let column = |column: &SourceColumn| ColumnMap {
            id: column.id,
            name: column.name.clone(),
            source_type: column.source_type.clone(),
            sql_type: column.sql_type,
            fate: fate(options, source, column, earlier, parent),
            column: None,
        };
        let columns: Vec<_> = source.columns.iter().map(column).collect();
        let lost_key = columns.iter().find(|column| source.key.contains(&column.id) && !column.fate.is_mirrored());
        let skipped = source.skipped.clone().or_else(|| match lost_key {
            Some(column) => {
                Some(format!("its rows cannot be told apart without the excluded column \"{}\"", column.name))
            }
            None => {
                columns.iter().all(|column| !column.fate.is_mirrored()).then(|| "it has no column to mirror".into())
            }
        });
        let known_parts = earlier.filter(|it| it.is_same).into_iter().flat_map(|it| &it.table.parts);
        let excludes = columns.iter().any(|column| matches!(column.fate, Fate::Excluded(_)));
        let parts = source.parts.iter().chain(known_parts).copied().filter(|_| excludes).collect();
        Self {
            id: source.id,
            parts,
            source_name: source_name(source),
            name: our_name(source),
            skipped,
            table: None,
            columns,
        }
    }
}

fn fate(
    options: &Options,
    table: &SourceTable,
    column: &SourceColumn,
    earlier: Option<Earlier<'_>>,
    parent: Option<&TableMap>,
) -> Fate {
    let had = earlier.and_then(|earlier| earlier.column(column.id, &column.name)).map(|old| &old.fate);
    let inherited =
        parent.and_then(|parent| parent.columns.iter().find(|it| it.name == column.name)).map(|it| &it.fate);
    let excludes = |pattern: &&Pattern| {
        is_excluded_by(pattern, table, column)
            || [had, inherited].iter().any(|fate| matches!(fate, Some(Fate::Excluded(old)) if old == *pattern))
    };
    let is_new = earlier.is_some_and(|it| it.table.table.is_some()) && had.is_none() || had == Some(&Fate::Ignored);
    match (options.exclude.iter().find(excludes), &column.left_out) {
        (Some(pattern), _) => Fate::Excluded(pattern.clone()),
        _ if is_new && !options.adds_new_columns && !table.key.contains(&column.id) => Fate::Ignored,
        (_, Some(why)) => Fate::LeftOut(why.clone()),
        _ if column.as_text => Fate::AsText,
        _ => Fate::Mirrored,
    }
}

/// A pattern may name the table as the source does, or as we do.
pub(in crate::source) fn is_excluded_by(pattern: &Pattern, table: &SourceTable, column: &SourceColumn) -> bool {
    [our_name(table), source_name(table)].iter().any(|table| pattern.matches(&format!("{table}.{}", column.name)))
}

fn our_name(table: &SourceTable) -> String {
    table.schema.as_ref().map_or_else(|| table.name.clone(), |schema| format!("{schema}_{}", table.name))
}

pub(in crate::source) fn source_name(table: &SourceTable) -> String {
    format!("{}.{}", table.schema.as_deref().unwrap_or(PUBLIC), table.name)
}

/// What each of `tables` should be, still without our ids, and what it was.
pub(in crate::source) fn map_tables<'a>(
    options: &Options,
    before: &'a [TableMap],
    tables: &[SourceTable],
    ids_hold: bool,
) -> Vec<(TableMap, Option<Earlier<'a>>)> {
    let present: HashSet<u64> = tables.iter().map(|table| table.id).filter(|_| ids_hold).collect();
    let (stayed, gone): (Vec<_>, Vec<_>) = before.iter().partition(|old| present.contains(&old.id));
    let by_id: HashMap<_, _> = stayed.into_iter().map(|old| (old.id, old)).collect();
    let by_name: HashMap<_, _> = gone.into_iter().map(|old| (old.source_name.as_str(), old)).collect();
    let parents: HashMap<u64, &TableMap> =
        before.iter().filter(|_| ids_hold).flat_map(|old| old.parts.iter().map(move |part| (*part, old))).collect();
    let map = |source: &SourceTable| {
        let parent = source.parts.iter().find_map(|part| parents.get(part).copied()).filter(|old| old.id != source.id);
        let same = by_id.get(&source.id).map(|table| Earlier { table, is_same: true });
        let earlier =
            same.or_else(|| by_name.get(&*source_name(source)).map(|table| Earlier { table, is_same: false }));
        (TableMap::new(options, source, earlier, parent), earlier)
    };
    let mut mapped: Vec<_> = tables.iter().map(map).collect();

    // Two tables can come to one name, as a.b_c and a_b.c do. The one that has it already keeps it, or else the
    // one that has it in the source.
    let mut claimants: Vec<_> = mapped.iter_mut().filter(|(table, _)| table.skipped.is_none()).collect();
    claimants.sort_by_key(|(table, earlier)| {
        (
            !earlier.is_some_and(|it| it.table.table.is_some() && it.table.name == table.name),
            table.source_name != format!("{PUBLIC}.{}", table.name),
        )
    });
    let mut owners: HashMap<String, String> = HashMap::new();
    for (table, _) in claimants {
        match owners.get(&table.name) {
            Some(owner) => {
                table.skipped =
                    Some(format!("{owner} has the name {} here. Rename one, or leave one out of tables.", table.name));
            }
            None => drop(owners.insert(table.name.clone(), table.source_name.clone())),
        }
    }
    mapped
}
