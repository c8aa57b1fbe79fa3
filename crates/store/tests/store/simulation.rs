//! Random work on a store and on the model together: overlapping transactions with savepoints, changes of
//! definition, packs and merges with commits in their middle, checkpoints, pinned readers, time travel and restarts.

use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use tricklehouse_store::*;
use tricklehouse_types::{SqlState, SqlType, Value};

use crate::lying_disk::LyingDisk;
use crate::model::{self, AMOUNT, Kind, Warehouse};
use crate::tables::{self, Row, TestClock, int, name};

const KEYS: i64 = 150;

type Pair = (Transaction, model::Transaction);

pub struct Simulation {
    pub disk: LyingDisk,
    pub clock: Arc<TestClock>,
    pub store: Option<Arc<Store>>,
    /// The warehouse at each acknowledged commit.
    pub history: Vec<Warehouse>,
    times: Vec<Timestamp>,
    /// What a commit whose outcome is unknown would have made.
    in_doubt: Option<Warehouse>,
    open: Vec<Pair>,
    pinned: Vec<Arc<Snapshot>>,
    random: StdRng,
    serial: u64,
    pub conflicts: usize,
}

impl Simulation {
    pub fn new(seed: u64, disk: LyingDisk) -> Self {
        let (clock, store, in_doubt, open, pinned, serial, conflicts) = Default::default();
        let (history, times, random) = (vec![Warehouse::new()], vec![Timestamp(0)], StdRng::seed_from_u64(seed));
        Self { disk, clock, store, history, times, in_doubt, open, pinned, random, serial, conflicts }
    }

    /// An error is the disk's. The model is still right after it.
    pub fn step(&mut self) -> Result<()> {
        self.clock.advance(Duration::from_millis(self.random.random_range(0..1500)));
        let Some(store) = self.store.clone() else { return self.restart() };
        if self.latest().len() < 3 {
            return self.create_table(&store);
        }
        match self.random.random_range(0..100) {
            0..35 => self.write(&store),
            35..60 => self.commit_some(&store),
            60..65 => self.redefine(&store),
            65..77 => self.rewrite_around_commits(&store),
            77..85 => (0..3).try_for_each(|_| store.maintain().map(drop)),
            85..87 => store.checkpoint(),
            87..89 => self.restart(),
            89..93 => self.pin(&store),
            _ => self.travel(&store),
        }
    }

    /// Kills the process, or now and then shuts it down, and starts another.
    pub fn restart(&mut self) -> Result<()> {
        (self.open, self.pinned) = Default::default();
        if let Some(store) = self.store.as_ref().filter(|_| self.random.random_bool(0.3)) {
            let _ = store.close();
        }
        self.disk = self.disk.kill();
        self.store = None;
        let store = tables::open(&self.disk, &self.clock)?;
        let snapshot = store.snapshot();
        if let Some(survivor) = self.in_doubt.take().filter(|_| snapshot.commit().0 as usize == self.history.len()) {
            self.acknowledge(survivor, &snapshot)?;
        }
        self.store = Some(Arc::new(store));
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        let snapshot = self.store.as_ref().unwrap().snapshot();
        assert_eq!(snapshot.commit().0 as usize, self.history.len() - 1);
        self.pinned.iter().chain([&snapshot]).try_for_each(|at| model::check(at, &self.history[at.commit().0 as usize]))
    }

    fn latest(&self) -> &Warehouse {
        self.history.last().unwrap()
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn any_table(&mut self, warehouse: &Warehouse) -> String {
        warehouse.keys().choose(&mut self.random).unwrap().clone()
    }

    fn create_table(&mut self, store: &Store) -> Result<()> {
        let identity = self.next_serial();
        let kind = [Kind::Keyed, Kind::Composite, Kind::Keyless, Kind::Additive][self.random.random_range(0..4)];
        let table = (0..).map(|number| format!("t{number}")).find(|table| !self.latest().contains_key(table)).unwrap();
        let columns = [("id", SqlType::Integer), ("tag", SqlType::Text), ("amount", SqlType::Integer)];
        let key_columns =
            [(Kind::Keyless, 0), (Kind::Composite, 2)].iter().find(|(of, _)| *of == kind).map_or(1, |it| it.1);
        let mut def = tables::definition(&table, &columns, key_columns);
        let amount = def.column_named("amount").unwrap().id;
        def.cluster_by.extend((kind == Kind::Composite).then_some(amount));
        def.additive.extend((kind == Kind::Additive).then_some(amount));
        def.pack =
            PackLimits { rows: self.random.random_range(10..200), bytes: 16 << 10, after: Duration::from_secs(20) };
        let mut transaction = store.begin();
        transaction.create_table(def)?;
        let mut next = self.latest().clone();
        let columns = columns.map(|(name, _)| (name.to_owned(), Value::Null)).to_vec();
        next.insert(table, model::Table { identity, kind, columns, rows: Default::default(), writes: 0 });
        self.conclude(store, store.commit(transaction), next)
    }

    fn redefine(&mut self, store: &Store) -> Result<()> {
        let (mut transaction, mut next) = (store.begin(), self.latest().clone());
        let table = self.any_table(&next);
        let (id, before) = (transaction.table_id(&name(&table)).unwrap(), next.remove(&table).unwrap());
        let (mut def, mut after) = (TableDef::clone(transaction.def(id)?), before.clone());
        match self.random.random_range(0..6) {
            0 => {
                transaction.drop_table(id)?;
                return self.conclude(store, store.commit(transaction), next);
            }
            1 => def.name = name(&format!("renamed{}", self.next_serial())),
            2 => def.column_mut(def.column_named("amount").unwrap().id).sql_type = SqlType::BigInt,
            3 if after.columns.len() > 3 => def.drop_column(def.column_named(&after.columns.remove(3).0).unwrap().id),
            _ => {
                let (column, missing) =
                    (format!("c{}", self.next_serial()), self.random.random_bool(0.7).then_some(7).into());
                def.add_column(&column, SqlType::SmallInt).set_missing(&missing);
                after.columns.push((column, missing));
            }
        }
        after.rows =
            before.rows.iter().map(|(id, (row, at))| (*id, (model::restate(row, &before, &after), *at))).collect();
        next.insert(def.name.name.clone(), after);
        transaction.alter_table(id, def)?;
        self.conclude(store, store.commit(transaction), next)
    }

    /// One statement in some open transaction. It is rolled back if it fails, and sometimes if it does not.
    fn write(&mut self, store: &Store) -> Result<()> {
        if self.open.len() < 2 || (self.open.len() < 5 && self.random.random_bool(0.4)) {
            self.open.push((store.begin(), model::Transaction::on(self.latest())));
        }
        let chosen = self.random.random_range(0..self.open.len());
        let mut attempt = self.open[chosen].clone();
        attempt.0.begin_statement()?;
        let table = self.any_table(&attempt.1.view);
        let succeeded = match self.random.random_range(0..40) {
            0..30 => self.insert(&mut attempt, &table)?,
            choice => self.delete(&mut attempt, &table, choice == 39)?,
        };
        if succeeded && self.random.random_bool(0.9) {
            self.open[chosen] = attempt;
        }
        let (transaction, expected) = &self.open[chosen];
        expected.view[&table].check(&transaction.table(transaction.table_id(&name(&table)).unwrap())?)
    }

    /// Returns false if the statement was refused for a repeated key, as it had to be.
    fn insert(&mut self, (transaction, expected): &mut Pair, table: &str) -> Result<bool> {
        let id = transaction.table_id(&name(table)).unwrap();
        let (def, model) = (Arc::clone(transaction.def(id)?), expected.view.get_mut(table).unwrap());
        let update = OnConflict::Update(vec![def.column_named("amount").unwrap().id]);
        let rule = match (model.kind, self.random.random_range(0..8)) {
            (Kind::Additive, 0..7) => OnConflict::Add,
            (_, 0) => OnConflict::Refuse,
            (_, 1) => OnConflict::Skip,
            (_, 2) => update,
            _ => OnConflict::Replace,
        };
        let (count, run) =
            ([1, 1, 1, 2, 5, 9, 40, 130][self.random.random_range(0..8)], self.random.random_range(0..2 * KEYS));
        let (mut rows, mut written, mut refused) = (Vec::new(), 0, false);
        let mut writes = expected.writes.get(table).cloned().unwrap_or_default();
        for index in 0..count {
            let stamp = self.next_serial();
            let key = match model.kind {
                Kind::Keyless => stamp as i64,
                _ if run < KEYS => run + index - KEYS / 2,
                _ => self.random.random_range(-KEYS / 2..KEYS),
            };
            let tag = if model.kind == Kind::Composite {
                "ü\0".repeat(key.rem_euclid(9) as usize)
            } else {
                format!("tag {stamp}")
            };
            let mut row: Row = vec![key.into(), tag.into(), self.random.random_range(-40_000..40_000).into()];
            row.resize_with(model.columns.len(), || self.random.random_bool(0.8).then_some(key).into());
            rows.push(row.clone());
            if rule == OnConflict::Add {
                *writes.added.entry(key).or_default() += int(&row[AMOUNT]);
            }
            match (model.rows.get(&key).map(|(old, _)| old), &rule) {
                (Some(_), OnConflict::Refuse) => refused = true,
                (Some(_), OnConflict::Skip) => continue,
                (Some(old), OnConflict::Add) => row[AMOUNT] = (int(&old[AMOUNT]) + int(&row[AMOUNT])).into(),
                (Some(old), OnConflict::Update(_)) => {
                    row = [&old[..AMOUNT], &row[AMOUNT..=AMOUNT], &old[AMOUNT + 1..]].concat()
                }
                _ => {}
            }
            writes.overwritten.extend((rule != OnConflict::Add).then_some(key));
            model.rows.insert(key, (row, stamp));
            written += 1;
            expected.writes.insert(table.into(), writes.clone());
        }
        match transaction.insert(id, &tables::columns_of(&def, &rows), rows.len(), &rule) {
            Err(Error::Refused(error)) => assert!(refused && error.state() == SqlState::UNIQUE_VIOLATION, "{error}"),
            outcome => assert_eq!((outcome?, refused), (written, false)),
        }
        Ok(!refused)
    }

    fn delete(&mut self, (transaction, expected): &mut Pair, table: &str, truncate: bool) -> Result<bool> {
        let id = transaction.table_id(&name(table)).unwrap();
        let share = if truncate { 1.0 } else { [0.02, 0.1, 0.6][self.random.random_range(0..3)] };
        for doomed in tables::scan(&transaction.table(id)?, Selection::Live)? {
            if self.random.random_bool(share) {
                assert!(truncate || (transaction.delete(id, doomed.id)? && !transaction.delete(id, doomed.id)?));
                let writes = expected.writes.entry(table.into()).or_default();
                writes.overwritten.insert(int(&doomed.row[0]));
                writes.truncated |= truncate;
                expected.view.get_mut(table).unwrap().rows.remove(&int(&doomed.row[0]));
            }
        }
        if truncate && expected.writes.get(table).is_some_and(|writes| writes.truncated) {
            transaction.truncate(id)?;
        }
        Ok(true)
    }

    /// Commits one or more of the open transactions as one group.
    fn commit_some(&mut self, store: &Store) -> Result<()> {
        let group = self.open.extract_if(.., |_| self.random.random_bool(0.6));
        let (transactions, expected): (Vec<_>, Vec<_>) = group.unzip();
        let mut next = self.latest().clone();
        let (mut outcome, mut refusal) = (Ok(CommitId(0)), Ok(()));
        for (actual, expected) in store.commit_together(transactions).into_iter().zip(expected) {
            match (actual, expected.commit(&next)) {
                (Err(Error::Conflict { .. }), None) => self.conflicts += 1,
                // A large transaction is checked before the rest of its group too.
                (Err(Error::Conflict { .. }), _) if expected.commit(self.latest()).is_none() => {}
                (Err(conflict @ Error::Conflict { .. }), Some(_)) => panic!("needless: {conflict}"),
                (Err(error @ (Error::Io { .. } | Error::Stopped(_))), _) => refusal = Err(error),
                (Ok(_), None) => panic!("a conflict went unnoticed"),
                (actual, after) => {
                    next = after.unwrap_or(next);
                    outcome = outcome.and(actual);
                }
            }
        }
        self.conclude(store, outcome, next).and(refusal)
    }

    fn conclude(&mut self, store: &Store, outcome: Result<CommitId>, next: Warehouse) -> Result<()> {
        if let Err(Error::OutcomeUnknown(_)) = outcome {
            self.in_doubt = Some(next);
        } else if outcome.is_ok() && store.snapshot().commit().0 as usize == self.history.len() {
            self.acknowledge(next, &store.snapshot())?;
        } else if outcome.is_ok() {
            model::check(&store.snapshot(), &next)?;
        }
        self.check().and(outcome.map(drop))
    }

    fn acknowledge(&mut self, warehouse: Warehouse, snapshot: &Snapshot) -> Result<()> {
        self.history.push(warehouse);
        self.disk.acknowledge(snapshot.commit().0);
        self.times.push(Timestamp(snapshot.timeline().times(&vec![snapshot.commit().0].into())?.value(0)));
        Ok(())
    }

    fn rewrite_around_commits(&mut self, store: &Store) -> Result<()> {
        let table = self.any_table(&self.latest().clone());
        let id = store.snapshot().table_id(&name(&table)).unwrap();
        let packs = self.random.random_bool(0.5);
        let Some(pending) = (if packs { store.begin_pack(id)? } else { store.begin_due_rewrite()? }) else {
            return Ok(());
        };
        let started = store.snapshot().commit();
        for _ in 0..self.random.random_range(0..3) {
            self.write(store)?;
            self.commit_some(store)?;
        }
        if pending.publish()? && packs {
            let recent = tables::scan(&store.snapshot().table(id).unwrap(), Selection::Recent)?;
            assert!(recent.iter().all(|row| row.written > started.0));
        }
        self.check()
    }

    fn pin(&mut self, store: &Store) -> Result<()> {
        self.pinned.push(store.snapshot());
        self.pinned.drain(..self.pinned.len().saturating_sub(2));
        self.check()
    }

    fn travel(&mut self, store: &Store) -> Result<()> {
        let snapshot = store.snapshot();
        let last_by = |time| self.times.partition_point(|at| *at <= time) - 1;
        let oldest = last_by(self.clock.now().minus(tables::WINDOW));
        assert_eq!(store.oldest_readable(&snapshot)?, CommitId(oldest as i64));
        let commit = self.random.random_range(oldest..self.history.len());
        assert_eq!(snapshot.timeline().commit_at(self.times[commit])?.0 as usize, last_by(self.times[commit]));
        let past = snapshot.as_of(CommitId(commit as i64));
        model::check(&past, &self.history[commit])?;
        model::check_changes(&past, &self.history, oldest)?;
        model::check_changes(&snapshot, &self.history, commit)
    }
}
