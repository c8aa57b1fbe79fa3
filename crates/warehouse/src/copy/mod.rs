//! `COPY`: rows between a table and a file or the client.
//!
//! A load works on a clone of the transaction, which the session takes over only if the whole load succeeded.

mod incoming;
mod progress;
mod rejects;

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use tricklehouse_connect::{
    CopyOptions, Direction, Field, FileWriter, Files, OptionValue, RowEncoder, Target, read_stream,
};
use tricklehouse_query::sqlparser::ast::{Expr, Query, SelectItem};
use tricklehouse_store::{Column, OnConflict, Privileges, TableDef, TableName, Transaction};
use tricklehouse_types::{Result, SqlError, SqlState};

pub use incoming::CopyIn;
pub(crate) use incoming::spawn;
use incoming::{Load, Loaded, SLOW_BYTES};
pub(crate) use progress::Progress;
use rejects::Rejects;

use crate::access::{self, Need};
use crate::planner::Context;
use crate::syntax::{Copy, CopySource, Name, tree};
use crate::warehouse::blocking_if;
use crate::write::{Completion, Rules};
use crate::{Outcome, Receipt, Rows, Tag, Then, catalog, upload};

/// Starts a `COPY … FROM`. `lone` says that nothing else is, or will be, in its transaction.
pub(crate) fn load(
    copy: &Copy,
    transaction: &Transaction,
    context: &Context<'_>,
    lone: bool,
    then: Then,
) -> Result<CopyIn> {
    let CopySource::Table { table: name, columns } = &copy.source else {
        return Err(SqlError::internal("COPY into a query"));
    };
    check_may_use_file(copy, transaction, context)?;
    let (table, permit) = context.user.resolve_to_write(transaction, name, Need::SomeColumn(Privileges::INSERT))?;
    let def = transaction.def(table)?;
    let given = if columns.is_empty() { def.columns().collect() } else { catalog::columns(def, columns)? };
    let (ours, others): (Vec<_>, Vec<_>) = copy.options.iter().cloned().partition(|(name, _)| name == "on_conflict");
    let rule = conflict_rule(&ours, def, &given)?;
    access::check_load(&permit, &given, &rule)?;
    let reads_all = permit.held.has(Privileges::SELECT);
    let (path, upload) = (copy.file(), copy.upload.clone());
    upload.iter().try_for_each(|upload| upload.check_is_new(transaction, context.now))?;
    let options = CopyOptions::parse(&others, Direction::From, path)?.in_zone(context.zone);
    let fields = given.iter().map(|column| Field { name: column.name.clone(), sql_type: column.sql_type }).collect();
    let completion = Completion::new(&mut context.planner(transaction), def, &given)?;

    let rules = Rules::new(&mut context.planner(transaction), def)?;

    let required = (0..given.len()).filter(|at| given[*at].not_null).collect();
    let target = Target { label: format!("COPY {}", def.name), fields, required };
    let mut rejects = Rejects::new(
        def.name.to_string(),
        (context.user.name.to_string(), context.user.authority(transaction)?.role),
        context.shared.store.now(),
        options.reject_limit,
    );
    let files = path.map(|path| blocking_if(upload.is_none(), || Files::find(path, &options))).transpose()?;
    let alias = upload.as_ref().map(|_| upload::FILE_NAME);
    let files = files.map(|files| (Progress::new(files.bytes()), files.known_as(alias)));
    files.iter().for_each(|(progress, _)| context.canceller.follow(progress));
    let is_quick = |files: &Files| upload.is_some() && options.is_text() && files.bytes() <= SLOW_BYTES as u64;
    let may_be_small = files.as_ref().is_none_or(|(_, files)| is_quick(files));
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    let (shared, user, canceller) = (Arc::clone(context.shared), Arc::clone(context.user), context.canceller.clone());
    let (mut transaction, now) = (transaction.clone(), context.now);
    // Its data may not be there to read again for a retry, so it settles with concurrent writers at its commit.
    // An error there would show the row that it was settled with.
    if lone && (reads_all || !matches!(rule, OnConflict::Update(_))) {
        transaction.settle_at_commit(table, rule.clone())?;
    }
    let zone = context.zone;
    let load = Load {
        is_binary: options.is_binary(),
        wanted,
        may_be_small,
        memory: Arc::clone(shared.store.memory()),
        parse: Box::new(move |client| {
            let Some((progress, files)) = files else { return read_stream(client, target, &options) };
            let batches = files.read(target, progress.watcher(move || is_wanted.strong_count() == 0));
            Ok(Box::new(batches.inspect(move |parsed| progress.count(parsed))))
        }),
        write: Box::new(move |batches| {
            let context = Context {
                shared: &shared,
                user: &user,
                canceller: &canceller,
                now,
                zone,
                types: &[],
                parameters: &[],
                encoded: &[],
            };
            let mut written = 0;
            for parsed in batches {
                let parsed = parsed?;
                if let rows @ 1.. = parsed.rows() {
                    written += transaction
                        .insert(table, &completion.complete(&parsed.columns, rows, &context)?, rows, &rule)
                        .map_err(|error| access::discreet(error.into(), reads_all))?;
                }
                rejects.keep(&mut transaction, parsed.rejects)?;
            }
            rules.enforce(&transaction, table, &context).map_err(|error| access::discreet(error, reads_all))?;
            let (rejected, warning) = (rejects.count, rejects.warning());
            if let Some(upload) = upload {
                let TableName { schema, name } = &transaction.def(table)?.name;
                let (table, warning) = (format!("{schema}.{name}"), warning.as_ref().map(SqlError::to_string));
                let receipt = Receipt { table, rows: written as u64, rejected, warning, is_replay: false };
                upload.record(&mut transaction, shared.store.now(), receipt)?;
            }
            Ok(Loaded { transaction, tag: Tag::counted("COPY", written), warning })
        }),
    };
    Ok(CopyIn::new(load, given.len(), context.canceller.clone(), then))
}

fn check_may_use_file(copy: &Copy, transaction: &Transaction, context: &Context<'_>) -> Result<()> {
    let allowed =
        copy.path.iter().try_for_each(|_| context.user.authority(transaction)?.require_superuser("COPY with a file"));
    allowed.map_err(|error| error.with_hint("Anyone can COPY with STDIN or STDOUT, as psql's \\copy does."))
}

fn conflict_rule(options: &[(String, Option<OptionValue>)], def: &TableDef, given: &[&Column]) -> Result<OnConflict> {
    let choice = match options {
        [] => return Ok(def.plain_insert()),
        [(_, Some(OptionValue::Text(choice)))] => choice.to_lowercase(),
        [_] => String::new(),
        _ => return Err(SqlState::SYNTAX_ERROR.error("option ON_CONFLICT is given more than once")),
    };
    match choice.as_str() {
        "error" => Ok(OnConflict::Refuse),
        "update" | "nothing" if def.key.is_empty() => Err(SqlState::INVALID_COLUMN_REFERENCE
            .error(format!("ON_CONFLICT needs a primary key, and \"{}\" has none", def.name))),
        "nothing" if def.unique_indexes().next().is_some() => {
            Err(SqlError::unsupported("ON_CONFLICT nothing on a table with a unique index")
                .with_hint("Use INSERT … ON CONFLICT DO NOTHING."))
        }
        "update" => Ok(def.overwriting(given.iter().map(|column| column.id).collect())),
        "nothing" => Ok(OnConflict::Skip),
        _ => Err(SqlState::INVALID_PARAMETER_VALUE
            .error(format!("ON_CONFLICT is update, nothing or error, not \"{choice}\""))),
    }
}

/// A `COPY … TO STDOUT`: its messages, as they are ready.
pub struct CopyOut {
    rows: Rows,
    encoder: Box<RowEncoder>,
    is_finished: bool,
    sent: usize,
}

impl CopyOut {
    pub fn column_count(&self) -> usize {
        self.rows.columns().len()
    }

    pub fn is_binary(&self) -> bool {
        self.encoder.is_binary()
    }

    /// Some more rows, each with its line break if the format has lines. The header and the trailer are among them.
    pub async fn next(&mut self) -> Result<Option<Vec<Bytes>>> {
        if self.is_finished {
            return Ok(None);
        }
        let Some(batch) = self.rows.next().await? else {
            self.is_finished = true;
            return Ok(Some(self.encoder.finish()).filter(|end| !end.is_empty()).map(|end| vec![end]));
        };
        self.sent += batch.num_rows();
        self.encoder.encode(batch.columns()).map(Some)
    }

    pub fn tag(&self) -> Tag {
        Tag::counted("COPY", self.sent)
    }
}

/// Runs a `COPY … TO`.
pub(crate) async fn unload(copy: &Copy, transaction: &Transaction, context: &Context<'_>) -> Result<Outcome> {
    check_may_use_file(copy, transaction, context)?;
    let query = match &copy.source {
        CopySource::Query(query) => Query::clone(query),
        CopySource::Table { table, columns } => whole_table(table, columns),
    };
    let path = copy.path.as_deref().map(Path::new);
    let options = CopyOptions::parse(&copy.options, Direction::To, path)?.in_zone(context.zone);
    let mut rows = Rows::streamed(context.query(transaction, query, &[])?, context.canceller.clone());
    let fields =
        rows.columns().iter().map(|column| Field { name: column.name.clone(), sql_type: column.sql_type }).collect();
    let Some(path) = path else {
        let encoder = Box::new(RowEncoder::new(fields, &options)?);
        return Ok(Outcome::CopyOut(CopyOut { rows, encoder, is_finished: false, sent: 0 }));
    };
    check_outside(path, &context.shared.folder)?;
    let (mut file, mut count) = (FileWriter::create(path, fields, &options)?, 0);
    let may_lose_rows = options.writes_null_as_nothing() && copy.options.iter().all(|(name, _)| name != "null");
    while let Some(batch) = rows.next().await? {
        if may_lose_rows && batch.num_columns() > 1 {
            check_no_row_of_nulls(&batch, count)?;
        }
        count += batch.num_rows();
        blocking_if(true, || file.write(batch.columns()))?;
    }
    blocking_if(true, || file.finish())?;
    Ok(Outcome::Done(Tag::counted("COPY", count)))
}

fn check_no_row_of_nulls(batch: &RecordBatch, rows_before: usize) -> Result<()> {
    let Some(row) = (0..batch.num_rows()).find(|row| batch.columns().iter().all(|column| column.is_null(*row))) else {
        return Ok(());
    };
    let message = format!("row {} is all NULL, and would be skipped as an empty row by a load", rows_before + row + 1);
    Err(SqlState::BAD_COPY_FILE_FORMAT
        .error(message)
        .with_hint("Give NULL 'NA' to keep it, or NULL '' to write it empty."))
}

fn whole_table(table: &Name, columns: &[String]) -> Query {
    let named: Vec<Expr> = columns.iter().map(|column| tree::column(&table.name, column)).collect();
    if !named.is_empty() {
        return tree::select_from(named, table);
    }
    let from = tree::table(table.schema.as_deref(), &table.name, &table.name);
    tree::select(None, vec![SelectItem::Wildcard(Default::default())], vec![from], None)
}

/// A file written into the data folder could take the place of one of the warehouse's own.
fn check_outside(path: &Path, data_folder: &Path) -> Result<()> {
    let folder = std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
    if folder.into_iter().chain(path.canonicalize()).any(|place| place.starts_with(data_folder)) {
        let message = format!("cannot write \"{}\": it is inside the data folder", path.display());
        return Err(SqlState::INSUFFICIENT_PRIVILEGE.error(message));
    }
    Ok(())
}
