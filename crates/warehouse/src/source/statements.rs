//! `CREATE`, `ALTER`, `DROP` and `RECOPY SOURCE`, and `RETRY REJECTS`. They change nothing in the source itself.

use std::sync::Arc;

use tricklehouse_connect::source::{Inspection, Pattern};
use tricklehouse_types::{Result, SqlError, SqlState, Value};

use super::control::{self, MAPPINGS, REJECTS};
use super::definition::{Definition, Recopy, no_such_source};
use super::mirror::{Stored, is_excluded_by, map_tables, source_name};
use super::options::Options;
use crate::access::Need;
use crate::define::{Definer, invalid};
use crate::syntax::{Name, SourceAction, SourceStatement, TableOption};
use crate::{Tag, names};

impl Definer<'_> {
    pub async fn source(&mut self, statement: &SourceStatement) -> Result<Tag> {
        self.authority()?.require_superuser("manage sources")?;
        let name = statement.name.as_str();
        let existing = Definition::find(self.transaction, name)?;
        let required = || existing.clone().ok_or_else(|| no_such_source(name));
        Ok(Tag::of(match &statement.action {
            SourceAction::Create { or_replace, if_not_exists, options } => {
                match &existing {
                    Some(_) if !or_replace => {
                        let exists = SqlState::DUPLICATE_OBJECT.error(format!("source \"{name}\" already exists"));
                        self.skip(*if_not_exists, exists)?;
                    }
                    _ => self.create_source(name, existing, options).await?,
                }
                "CREATE SOURCE"
            }
            SourceAction::Set(given) => {
                let mut options = required()?.options;
                options.set(self, given)?;
                self.alter_source(required()?, options).await.map(|()| "ALTER SOURCE")?
            }
            SourceAction::Reset(names) => {
                let mut options = required()?.options;
                options.reset(names)?;
                self.alter_source(required()?, options).await.map(|()| "ALTER SOURCE")?
            }
            SourceAction::Drop { if_exists, cascade } => {
                match existing {
                    Some(source) => self.drop_source(source, *cascade)?,
                    None => self.skip(*if_exists, no_such_source(name))?,
                }
                "DROP SOURCE"
            }
            SourceAction::Recopy(tables) => self.recopy_named(required()?, tables).map(|()| "RECOPY SOURCE")?,
            SourceAction::RetryRejects => self.retry_rejects(required()?).map(|()| "RETRY REJECTS")?,
        }))
    }

    async fn create_source(&mut self, name: &str, replaced: Option<Definition>, given: &[TableOption]) -> Result<()> {
        if name == names::PUBLIC || names::is_reserved_schema(name) {
            let message = format!("a source is a schema, and the schema name \"{name}\" is reserved");
            return Err(SqlState::RESERVED_NAME.error(message));
        }
        let mut options = Options::default();
        options.set(self, given)?;
        if let Some(replaced) = replaced {
            return self.alter_source(replaced, options).await;
        }
        if names::schema_exists(self.transaction, name)? {
            return Err(
                SqlState::DUPLICATE_SCHEMA.error(format!("a source is a schema, and schema \"{name}\" already exists"))
            );
        }
        let mut source = Definition::new(name, options, self.context.now);
        source.claim = self.inspect(&source, None).await?;
        control::ALL.iter().try_for_each(|table| table.create_if_missing(self.transaction))?;
        Stored::default().save(self.transaction, source.id)?;
        source.save(self.transaction)
    }

    async fn alter_source(&mut self, before: Definition, options: Options) -> Result<()> {
        let old = &before.options;
        if (&options.kind, &options.particular) != (&old.kind, &old.particular) {
            let fixed = [&["type"], old.kind()?.options].concat().join(", ");
            return Err(SqlError::unsupported(format!("changing a source's options {fixed}"))
                .with_hint("Drop the source, and create it again."));
        }
        let mut source = Definition { options, ..before.clone() };
        let new = &source.options;
        if (&new.url, &new.tables, &new.exclude) != (&old.url, &old.tables, &old.exclude) {
            source.claim = self.inspect(&source, Some(&before)).await?;
        }
        if source.claim != before.claim {
            // The URL leads elsewhere now, and what was created at the old one must still be removed.
            let left_behind = Definition::new(&before.name, before.options, before.created_at);
            Definition { claim: before.claim, dropped_at: Some(self.context.now), ..left_behind }
                .save(self.transaction)?;
        }
        if !source.options.paused && source.held_for.is_some() {
            source.accepted = source.held_for.take().zip(Some(Stored::read(self.transaction, source.id)?.revision));
        }
        source.save(self.transaction)
    }

    /// Checks the source and the options that are new since `before`, and gives the claim.
    async fn inspect(&mut self, source: &Definition, before: Option<&Definition>) -> Result<Vec<u8>> {
        let connector = source.connector()?;
        let inspection = connector.inspect(before.map(|before| before.claim.as_slice()));
        let Inspection { tables, unmatched, table_names, claim, warnings } =
            self.context.canceller.guard(inspection).await??;
        let known = before.map(|before| before.options.clone()).unwrap_or_default();
        for pattern in unmatched.iter().filter(|pattern| !known.tables.contains(pattern)) {
            self.unmatched(pattern, "table", table_names.iter().cloned())?;
        }
        let columns = tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)));
        for pattern in source.options.exclude.iter().filter(|pattern| !known.exclude.contains(pattern)) {
            if !columns.clone().any(|(table, column)| is_excluded_by(pattern, table, column)) {
                let names = columns.clone().map(|(table, column)| format!("{}.{}", source_name(table), column.name));
                self.unmatched(pattern, "column", names)?;
            }
        }
        self.notices.extend(warnings);
        if before.is_none() {
            let mapped = map_tables(&source.options, &[], &tables, true);
            self.notices
                .extend(mapped.iter().flat_map(|(table, _)| table.warnings()).map(|it| SqlState::WARNING.error(it)));
        }
        Ok(claim)
    }

    /// A mistyped name must not pass: in `exclude` it would let a column in. A wildcard may match something later.
    fn unmatched(&mut self, pattern: &Pattern, what: &str, names: impl Iterator<Item = String>) -> Result<()> {
        let message = format!("the source has no {what} \"{pattern}\"");
        if !pattern.is_literal() {
            self.notices.push(SqlState::WARNING.error(message + " yet"));
            return Ok(());
        }
        let spellings = names.flat_map(|name| [name.strip_prefix("public.").map(String::from), Some(name)]).flatten();
        let nearest = spellings.min_by_key(|name| strsim::damerau_levenshtein(name, &pattern.0));
        let nearest = nearest.map(|name| format!("; the nearest is \"{name}\"")).unwrap_or_default();
        Err(invalid(message + &nearest).with_hint("Write several as ('a', 'b'). Letter case counts inside quotes."))
    }

    fn drop_source(&mut self, source: Definition, cascade: bool) -> Result<()> {
        let stored = Stored::read(self.transaction, source.id)?;
        let entry = self.transaction.table_id(&names::schema_entry(&source.name));
        let tables = stored.tables.iter().filter_map(|table| table.table).chain(entry);
        let tables = tables.map(|id| Ok((id, Arc::clone(self.transaction.def(id)?)))).collect::<Result<_>>()?;
        self.drop_relations(tables, cascade)?;
        // This conflicts with any microbatch that adds a table meanwhile.
        MAPPINGS.remove(self.transaction, &[Value::Int(source.id)])?;
        source.remove(self.transaction)?;
        Definition { dropped_at: Some(self.context.now), ..source }.save(self.transaction)
    }

    fn recopy_named(&mut self, source: Definition, names: &[Name]) -> Result<()> {
        let stored = Stored::read(self.transaction, source.id)?;
        let id = |given: &Name| {
            let name = Name {
                schema: Some(given.schema.clone().unwrap_or_else(|| source.name.clone())),
                name: given.name.clone(),
            };
            let table = self.context.user.resolve(self.transaction, &name, Need::Ownership)?;
            let found = stored.tables.iter().find(|mapped| mapped.table == Some(table));
            let foreign = || {
                SqlState::WRONG_OBJECT_TYPE.error(format!("\"{name}\" is not a table of source \"{}\"", source.name))
            };
            found.map(|mapped| Some(mapped.id)).ok_or_else(foreign)
        };
        let tables = if names.is_empty() { vec![None] } else { names.iter().map(id).collect::<Result<_>>()? };
        self.recopy(source, &stored, tables)
    }

    /// A rejected row may have changed since, so it is read from the source again.
    fn retry_rejects(&mut self, source: Definition) -> Result<()> {
        let stored = Stored::read(self.transaction, source.id)?;
        let (owner, name, mut tables) = (REJECTS.place("source_id"), REJECTS.place("table_name"), Vec::new());
        REJECTS.scan(self.transaction, |_, row| {
            let named = stored.tables.iter().find(|table| row[name] == table.name.as_str().into());
            let table = named.filter(|_| row[owner] == Value::Int(source.id)).map(|table| Some(table.id));
            tables.extend(table.filter(|table| !tables.contains(table)));
            Ok(())
        })?;
        // A table whose first copy failed is not stored yet. Starting the source again copies it anyway.
        self.recopy(source, &stored, tables)
    }

    fn recopy(&mut self, mut source: Definition, stored: &Stored, tables: Vec<Option<u64>>) -> Result<()> {
        let last = source.recopies.last().map_or(0, |recopy| recopy.number).max(stored.recopied);
        source.recopies.retain(|recopy| recopy.number > stored.recopied);
        source.recopies.extend((last + 1..).zip(tables).map(|(number, table)| Recopy { number, table }));
        source.save(self.transaction)?;
        self.context.shared.sources.live(source.id).progress.request();
        Ok(())
    }
}
