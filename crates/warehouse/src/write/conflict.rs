//! What an `INSERT` does with a key that the table has already.
//!
//! The store settles the common rules itself. `DO UPDATE` with expressions fetches the old rows, computes the new
//! ones, and then deletes and inserts like any update.

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::compute::{interleave, take_arrays};
use tricklehouse_store::{OnConflict, RowId, TableDef, Transaction};
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlState, Value};

use super::unique::Arbiters;
use super::{Written, assigned_row};
use crate::formula::{self, Formula};
use crate::planner::Planner;
use crate::syntax::{ConflictAction, ConflictClause};

pub(super) enum Conflict {
    Rule(OnConflict),
    Update(Box<DoUpdate>),
    /// By unique indexes, and the key if it is among them.
    Unique(Arbiters, Option<Box<DoUpdate>>),
}

pub(super) struct DoUpdate {
    /// Both are over the old row's columns, then those of `excluded`.
    pub values: Formula,
    pub filter: Option<Formula>,
    /// The store's rule that has the same effect, if it only copies columns from `excluded`.
    rule: Option<OnConflict>,
    keeps_key: bool,
}

impl Conflict {
    pub fn new(
        planner: &mut Planner<'_>,
        def: &TableDef,
        alias: &str,
        clause: Option<&ConflictClause>,
    ) -> Result<Self> {
        let Some(clause) = clause else { return Ok(Self::Rule(def.plain_insert())) };
        let arbiters = Arbiters::of(def, clause.target.as_ref())?;
        let ConflictAction::Update { assignments, filter } = &clause.action else {
            return Ok(arbiters.map_or(Self::Rule(OnConflict::Skip), |arbiters| Self::Unique(arbiters, None)));
        };
        let inputs = [formula::input(alias, def), formula::input("excluded", def)];
        let values = Formula::new(planner, &inputs, assigned_row(def, alias, assignments)?)?;
        let filter = filter.as_ref().map(|filter| Formula::condition(planner, &inputs, filter)).transpose()?;

        let width = def.columns().count();
        let sources = def.columns().zip(values.inputs_read()).enumerate();
        // For each column: whether it is copied from `excluded` or kept, if it is one of the two.
        let copied: Vec<_> = sources
            .map(|(place, (column, read))| {
                (column.id, read.filter(|read| read % width == place).map(|read| read >= width))
            })
            .collect();
        let keeps_key = copied.iter().all(|(id, copied)| copied.is_some() || !def.key.contains(id));
        let rule = (filter.is_none() && copied.iter().all(|(_, copied)| copied.is_some())).then(|| {
            let taken = copied.iter().filter(|(id, copied)| *copied == Some(true) || def.key.contains(id));
            def.overwriting(taken.map(|(id, _)| *id).collect())
        });
        let update = Box::new(DoUpdate { values, filter, rule, keeps_key });
        Ok(match arbiters {
            Some(arbiters) => Self::Unique(arbiters, Some(update)),
            None => Self::Update(update),
        })
    }

    /// The store's rule that settles a statement whose rows have different keys.
    pub fn rule(&self) -> Option<&OnConflict> {
        match self {
            Self::Rule(rule) => Some(rule),
            Self::Unique(..) => None,
            Self::Update(update) => update.rule.as_ref(),
        }
    }

    pub fn insert(
        &self,
        transaction: &mut Transaction,
        columns: &[ArrayRef],
        rows: usize,
        written: &mut Written<'_>,
    ) -> Result<()> {
        match self {
            Self::Unique(arbiters, update) => arbiters.insert(update.as_deref(), transaction, (columns, rows), written),
            Self::Update(update) => update.insert(transaction, columns, written),
            Self::Rule(rule) if written.returns() && *rule != OnConflict::Refuse => {
                insert_and_read_back(transaction, columns, rows, rule, written)
            }
            Self::Rule(rule) => written.add(columns, transaction.insert(written.plan.table, columns, rows, rule)?),
        }
    }
}

/// For `RETURNING` under a rule that may skip a row or change it.
fn insert_and_read_back(
    transaction: &mut Transaction,
    columns: &[ArrayRef],
    rows: usize,
    rule: &OnConflict,
    written: &mut Written<'_>,
) -> Result<()> {
    let (table, def, readers) = (written.plan.table, &written.plan.def, ColumnReader::all(columns)?);
    let mut stored = Vec::new();
    for row in 0..rows {
        let values: Vec<Value<'_>> = readers.iter().map(|reader| reader.get(row)).collect();
        if transaction.insert_row(table, &values, rule)? {
            let key: Vec<_> = def.key.iter().map(|id| values[def.position(*id)].borrowed()).collect();
            let view = transaction.table(table)?;
            let found = if *rule == OnConflict::Add { view.find(&key)? } else { None };
            stored.push(found.map_or(Ok(values), |row| view.row(row))?);
        }
    }
    written.add_rows(&stored)
}

impl DoUpdate {
    fn insert(&self, transaction: &mut Transaction, incoming: &[ArrayRef], written: &mut Written<'_>) -> Result<()> {
        let (table, context) = (written.plan.table, written.context);
        check_not_null(&written.plan.def, incoming)?;
        let view = transaction.table(table)?;
        let found = view.find_rows(incoming)?;
        if found.iter().flatten().any(|old| transaction.wrote_in_statement(table, *old)) {
            return Err(affected_twice());
        }
        // Each old row with the place of the row that repeats its key, in the order in which they are best read.
        let mut hits: Vec<(RowId, u32)> =
            found.iter().zip(0..).filter_map(|(old, place)| Some(((*old)?, place))).collect();
        hits.sort_unstable();

        let (columns, rows) = if hits.is_empty() || self.rule == Some(OnConflict::Replace) {
            (incoming.to_vec(), found.len())
        } else {
            let (old, places): (Vec<RowId>, Vec<u32>) = hits.iter().copied().unzip();
            let mut pairs = [view.rows(&old)?, take(incoming, places)?].concat();
            if let Some(filter) = &self.filter {
                let holds = filter.columns(&pairs, hits.len(), context)?;
                let kept: Vec<u32> = holds[0].as_boolean().values().set_indices_u32().collect();
                hits = kept.iter().map(|index| hits[*index as usize]).collect();
                pairs = take(&pairs, kept)?;
            }
            let updated = self.values.columns(&pairs, hits.len(), context)?;
            // Back in the order in which the rows came: 0 picks from the incoming rows, and 1 from the updated.
            let mut picks: Vec<_> =
                found.iter().enumerate().map(|(place, old)| old.is_none().then_some((0, place))).collect();
            hits.iter().enumerate().for_each(|(index, (_, place))| picks[*place as usize] = Some((1, index)));
            let picks: Vec<(usize, usize)> = picks.into_iter().flatten().collect();
            let merge = |(new, updated): (&ArrayRef, &ArrayRef)| {
                interleave(&[new, updated], &picks).map_err(SqlError::internal)
            };
            (incoming.iter().zip(&updated).map(merge).collect::<Result<_>>()?, picks.len())
        };
        for (old, _) in hits {
            if !transaction.delete(table, old)? {
                return Err(affected_twice());
            }
        }
        match transaction.insert(table, &columns, rows, &OnConflict::Refuse).map_err(SqlError::from) {
            Err(error) if error.state() == SqlState::UNIQUE_VIOLATION && self.keeps_key => Err(affected_twice()),
            inserted => written.add(&columns, inserted?),
        }
    }
}

/// As in PostgreSQL, a proposed row must be valid even if it only ends up updating another.
fn check_not_null(def: &TableDef, columns: &[ArrayRef]) -> Result<()> {
    let mut strict = def.columns().zip(columns).filter(|(column, array)| column.not_null && array.null_count() > 0);
    let Some(row) = strict.find_map(|(_, array)| (0..array.len()).find(|row| array.is_null(*row))) else {
        return Ok(());
    };
    Ok(def.check_not_null(&ColumnReader::all(columns)?.iter().map(|reader| reader.get(row)).collect::<Vec<_>>())?)
}

fn take(columns: &[ArrayRef], places: Vec<u32>) -> Result<Vec<ArrayRef>> {
    take_arrays(columns, &UInt32Array::from(places), None).map_err(SqlError::internal)
}

pub(super) fn affected_twice() -> SqlError {
    let error = SqlState::CARDINALITY_VIOLATION.error("ON CONFLICT DO UPDATE command cannot affect row a second time");
    error.with_hint("Give each key only once in a statement.")
}
