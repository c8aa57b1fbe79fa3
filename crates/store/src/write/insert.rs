//! The one way that a row enters a table: NOT NULL is checked, its key is looked up, and a rule settles a repeat.
//!
//! A large batch keeps its columns as they came. Anything else goes row by row, with the same result.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::i256;
use smallvec::SmallVec;
use tricklehouse_types::{ColumnReader, SqlError, SqlState, SqlType, Value};

use super::draft::{Draft, Intent};
use crate::codec::key::{self, Key, Keys};
use crate::codec::row::RowBuffer;
use crate::environment::Environment;
use crate::stage::{Block, MergedChunk};
use crate::table::Table;
use crate::{Column, ColumnId, CommitId, Error, Result, RowId, TableDef, TableView};

/// What an insert does when a live row has its key.
#[derive(Clone, PartialEq, Debug)]
pub enum OnConflict {
    /// Fail with 23505.
    Refuse,
    /// Keep the old row.
    Skip,
    Replace,
    /// Overwrite these columns of the old row, and keep its others.
    Update(Vec<ColumnId>),
    /// Add to the table's additive columns, where NULL adds nothing, and overwrite the rest.
    Add,
}

#[derive(PartialEq)]
pub(super) enum Inserted {
    Nothing,
    NewRow,
    Replacement,
}

/// A row that is being inserted, with the live row that has its key.
struct Incoming<'a> {
    values: &'a [Value<'a>],
    key: Key<'a>,
    old: Option<RowId>,
}

impl Draft {
    pub fn insert(
        &mut self,
        columns: &[ArrayRef],
        rows: usize,
        rule: &OnConflict,
        env: &Arc<Environment>,
    ) -> Result<usize> {
        let types = self.view.def.columns().map(|column| (column.sql_type.arrow(), rows));
        if !types.eq(columns.iter().map(|array| (array.data_type().clone(), array.len()))) {
            return Err(Error::internal(format!("these columns are not those of table \"{}\"", self.view.def.name)));
        }
        let block_rows = env.options.limits.block_rows;
        let mut written = 0;
        for start in (0..rows).step_by(block_rows) {
            let length = block_rows.min(rows - start);
            let block: Vec<ArrayRef> = columns.iter().map(|array| array.slice(start, length)).collect();
            written += self.insert_block(&block, length, rule, env)?;
            self.bound_memory(env)?;
        }
        Ok(written)
    }

    pub fn insert_row(&mut self, values: &[Value<'_>], rule: &OnConflict, env: &Environment) -> Result<Inserted> {
        let def = &self.view.def;
        let mut key = Vec::with_capacity(32);
        def.key.iter().for_each(|id| key::push_value(&mut key, &values[def.position(*id)]));
        key::check_length(&key)?;
        let key = Key::new(&key);
        let old = if def.key.is_empty() { None } else { self.view.find_key(key)? };
        let mut encoded = RowBuffer::for_rows(1);
        let inserted = self.put(Incoming { values, key, old }, rule, &mut encoded, env)?;
        self.append(&mut encoded, env);
        Ok(inserted)
    }

    /// Looks all the keys up together, which is several times quicker than one by one.
    pub fn insert_distinct(
        &mut self,
        values: &[Value<'_>],
        rule: &OnConflict,
        env: &Environment,
    ) -> Result<Option<usize>> {
        let def = &self.view.def;
        let rows = values.chunks(def.columns().count());
        let places: SmallVec<[usize; 4]> = def.key.iter().map(|id| def.position(*id)).collect();
        let keys = Keys::of_rows(rows.clone(), &places);
        if !places.is_empty() && keys.repeat() {
            return Ok(None);
        }
        keys.iter().try_for_each(key::check_length)?;
        let keys = keys.hashed();
        let old = if places.is_empty() { vec![None; keys.len()] } else { self.view.find_keys(&keys)? };
        let (mut written, mut encoded) = (0, RowBuffer::for_rows(keys.len()));
        for ((values, key), old) in rows.zip(keys).zip(old) {
            let inserted = self.put(Incoming { values, key, old }, rule, &mut encoded, env)?;
            written += usize::from(inserted != Inserted::Nothing);
            if encoded.is_full() {
                self.append(&mut encoded, env);
            }
        }
        self.append(&mut encoded, env);
        Ok(Some(written))
    }

    /// Deletes the old row if `rule` says so, and adds the new one to `encoded`, which the caller appends.
    fn put(
        &mut self,
        Incoming { values, key, old }: Incoming<'_>,
        rule: &OnConflict,
        encoded: &mut RowBuffer,
        env: &Environment,
    ) -> Result<Inserted> {
        let def = &self.view.def;
        if old.is_some() && *rule == OnConflict::Skip {
            return def.check_not_null(values).map(|()| Inserted::Nothing);
        }
        let combined = match old {
            Some(old) => combine(def, rule, values, || self.view.row(old))?,
            None => None,
        };
        if *rule != OnConflict::Add {
            self.note_overwritten(key);
        }
        if let Some(old) = old.filter(|_| combined.is_some() && self.settlement.as_ref() == Some(rule)) {
            self.keep_incoming(key, old, values, rule, env)?;
        }
        old.into_iter().for_each(|old| self.view.own_deletes.add_row(old, CommitId::PENDING));
        let values = combined.as_deref().unwrap_or(values);
        self.view.def.check_not_null(values)?;
        let (mut live, slots) = (values.iter(), self.view.def.slots.iter());
        encoded
            .push(key.bytes, slots.map(|slot| if slot.dropped { None } else { live.next() }.unwrap_or(&Value::Null)));
        Ok(if old.is_some() { Inserted::Replacement } else { Inserted::NewRow })
    }

    /// Notes what was given for a key whose row comes, now or earlier, from a committed one.
    fn keep_incoming(
        &mut self,
        key: Key<'_>,
        old: RowId,
        values: &[Value<'_>],
        rule: &OnConflict,
        env: &Environment,
    ) -> Result<()> {
        let known = self.incoming.as_ref().map_or(Ok(None), |incoming| incoming.view.find_key(key))?.is_some();
        if !known && self.view.own.holder(old).is_some() {
            return Ok(());
        }
        let incoming = self.incoming.get_or_insert_with(|| {
            let empty = Table::new(self.view.id(), CommitId::PENDING, Arc::clone(&self.view.def));
            let mut incoming = Draft::new(TableView::of(&Arc::new(empty)), Intent::Write);
            incoming.settlement = None;
            Box::new(incoming)
        });
        match incoming.insert_row(values, rule, env) {
            // What was given is not a row by itself: it has a NULL, or adds up to more than its column holds.
            Err(Error::Refused(_)) => self.overwritten.extend([key.hash]),
            other => other.map(drop)?,
        }
        Ok(())
    }

    fn append(&mut self, encoded: &mut RowBuffer, env: &Environment) {
        encoded.drain(|row| self.view.own.append(&row, CommitId::PENDING, env));
    }

    fn may_be_logged(&self, env: &Environment) -> bool {
        let own = &self.view.own;
        own.segments().is_empty() && own.chunk_bytes() < env.options.limits.logged_transaction_bytes
    }

    fn insert_block(
        &mut self,
        columns: &[ArrayRef],
        rows: usize,
        rule: &OnConflict,
        env: &Environment,
    ) -> Result<usize> {
        let def = Arc::clone(&self.view.def);
        let mut order: Vec<usize> = (0..rows).collect();
        let has_bad_null = def.columns().zip(columns).any(|(column, array)| column.not_null && array.null_count() > 0);
        if rows >= env.options.limits.column_rows && !has_bad_null {
            let keys = def.keys_of(columns)?;
            keys.iter().try_for_each(key::check_length)?;
            let block = Arc::new(Block::of(&def, columns, rows, keys, &env.memory)?);
            let chunk = MergedChunk::new(vec![Arc::clone(&block)], env);
            let keys: Vec<Key<'_>> = (0..block.hashes().len()).map(|offset| block.key(offset)).collect();
            let old = self.view.find_keys(&keys)?;
            if *rule == OnConflict::Replace || (!chunk.repeats_a_key() && old.iter().all(Option::is_none)) {
                if *rule != OnConflict::Add {
                    keys.iter().for_each(|key| self.note_overwritten(*key));
                }
                let (first, mut dead) = (self.view.own.next_row(), old.into_iter().flatten().collect::<Vec<_>>());
                if chunk.repeats_a_key() {
                    let is_replaced = |offset: &usize| chunk.find(keys[*offset]) != Some(*offset);
                    dead.extend((0..rows).filter(is_replaced).map(|offset| first.plus(offset)));
                } else if self.may_be_logged(env) {
                    block.prepare_to_log(&def)?;
                }
                self.view.own_deletes.add_rows(dead, CommitId::PENDING);
                self.view.own.append_chunk(Arc::new(chunk), CommitId::PENDING);
                return Ok(rows);
            }
            if matches!(rule, OnConflict::Update(_) | OnConflict::Add) {
                // The old rows are read, and in this order each of their blocks is decoded once.
                order.sort_by_key(|row| old[*row].unwrap_or(RowId::FIRST_COMMITTED));
            }
        }
        let readers = ColumnReader::all(columns)?;
        let (mut values, mut written) = (Vec::new(), 0);
        for row in order {
            values.clear();
            values.extend(readers.iter().map(|reader| reader.get(row)));
            written += usize::from(self.insert_row(&values, rule, env)? != Inserted::Nothing);
        }
        Ok(written)
    }
}

/// The row that takes the place of `old` when `new` repeats its key; `None` if that is `new` itself.
fn combine<'a>(
    def: &TableDef,
    rule: &OnConflict,
    new: &'a [Value<'_>],
    old: impl FnOnce() -> Result<Vec<Value<'static>>>,
) -> Result<Option<Vec<Value<'a>>>> {
    let pick = |((column, new), old): ((&Column, &'a Value<'_>), Value<'static>)| match rule {
        OnConflict::Update(given) if !given.contains(&column.id) => Ok(old),
        OnConflict::Add if def.additive.contains(&column.id) => add(column, &old, new),
        _ => Ok(new.borrowed()),
    };
    match rule {
        OnConflict::Refuse | OnConflict::Skip => Err(repeated_key(def, new)),
        OnConflict::Replace => Ok(None),
        OnConflict::Update(_) | OnConflict::Add => {
            def.columns().zip(new).zip(old()?).map(pick).collect::<Result<_>>().map(Some)
        }
    }
}

fn add(column: &Column, a: &Value<'_>, b: &Value<'_>) -> Result<Value<'static>> {
    let sum = match (a, b) {
        (Value::Null, only) | (only, Value::Null) => Some(only.clone().into_owned()),
        (Value::Int(a), Value::Int(b)) => a.checked_add(*b).map(Value::Int),
        (Value::Decimal(a), Value::Decimal(b)) => a.checked_add(*b).map(Value::Decimal),
        (Value::Numeric(a), Value::Numeric(b)) => a.checked_add(*b).map(Value::Numeric),
        (Value::Float(a), Value::Float(b)) => {
            let sum = if column.sql_type == SqlType::Real { f64::from((a + b) as f32) } else { a + b };
            (sum.is_finite() || !a.is_finite() || !b.is_finite()).then_some(Value::Float(sum))
        }
        _ => return Err(Error::internal(format!("column \"{}\" is not a number", column.name))),
    };
    let fits = |sum: &Value<'_>| match (sum, column.sql_type) {
        (Value::Int(sum), SqlType::SmallInt) => i16::try_from(*sum).is_ok(),
        (Value::Int(sum), SqlType::Integer) => i32::try_from(*sum).is_ok(),
        (Value::Decimal(sum), SqlType::Decimal { precision, .. }) => sum.unsigned_abs() < 10u128.pow(precision.into()),
        (Value::Numeric(sum), _) => sum.wrapping_abs() < i256::from_i128(10).wrapping_pow(76),
        _ => true,
    };
    sum.filter(fits).ok_or_else(|| {
        let message = format!("the sum in additive column \"{}\" is out of range for {}", column.name, column.sql_type);
        SqlState::NUMERIC_VALUE_OUT_OF_RANGE.error(message).into()
    })
}

impl TableDef {
    /// Fails with 23502 if a row has a NULL where it may not.
    pub fn check_not_null(&self, values: &[Value<'_>]) -> Result<()> {
        let mut cells = self.columns().zip(values);
        let Some((column, _)) = cells.find(|(column, value)| column.not_null && value.is_null()) else { return Ok(()) };
        let message = format!(
            "null value in column \"{}\" of relation \"{}\" violates not-null constraint",
            column.name, self.name
        );
        Err(SqlState::NOT_NULL_VIOLATION.error(message).with_detail(self.failing_row(values)).into())
    }

    /// The detail of an error about a whole row.
    pub fn failing_row(&self, values: &[Value<'_>]) -> String {
        format!("Failing row contains ({}).", show(self.columns(), values))
    }

    /// 23505, for the `values` of some columns.
    pub fn repeated(&self, constraint: &str, ids: &[ColumnId], values: &[Value<'_>]) -> SqlError {
        let message = format!("duplicate key value violates unique constraint \"{constraint}\"");
        let shown = show(ids.iter().map(|id| self.column(*id)), values);
        SqlState::UNIQUE_VIOLATION
            .error(message)
            .with_detail(format!("Key ({})=({shown}) already exists.", self.names(ids)))
    }
}

fn repeated_key(def: &TableDef, values: &[Value<'_>]) -> Error {
    let key: Vec<_> = def.key.iter().map(|id| values[def.position(*id)].borrowed()).collect();
    def.repeated(&def.key_constraint(), &def.key, &key).into()
}

fn show<'a>(columns: impl Iterator<Item = &'a Column>, values: &[Value<'_>]) -> String {
    const SHOWN_LETTERS: usize = 64;
    let text = |(column, value): (&Column, &Value<'_>)| {
        let text = if value.is_null() { "null".to_owned() } else { column.sql_type.display(value) };
        text.char_indices().nth(SHOWN_LETTERS).map_or(text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
    };
    columns.zip(values).map(text).collect::<Vec<_>>().join(", ")
}
