//! The extended protocol: Parse names a statement, Bind makes a portal of it, and Execute runs that.
//!
//! - A portal runs its statement once. A later Execute only goes on with its rows.
//! - The unnamed statement and the unnamed portal are replaced silently; named ones must be closed first.

use std::sync::Arc;

use bytes::Bytes;
use tricklehouse_types::{Result, SqlError, SqlState, SqlType};
use tricklehouse_warehouse::{Encoded, Origin, Prepared, ResultColumn, Rows, Statement, Tag, Then, TransactionStatus};

use super::Connection;
use crate::failure::Flow;
use crate::wire::{Fields, Format, Formats, Message, Signal, Target};

/// The two ways in which a client leaves a parameter's type to the server.
const UNSPECIFIED_OIDS: [u32; 2] = [0, 705];

pub(super) struct Portal {
    prepared: Option<Arc<Prepared>>,
    formats: Formats,
    progress: Progress,
}

enum Progress {
    /// With the part of the Bind message that has the parameters.
    Bound(Bytes),
    Reading(Box<Rows>),
    Finished,
}

impl Connection<'_> {
    pub(super) async fn parse(&mut self, mut fields: Fields<'_>) -> Flow {
        let (name, sql) = (fields.string()?, fields.string()?);
        let declared = (0..fields.count()?).map(|_| Ok(declared_type(fields.u32()?)?)).collect::<Flow<Vec<_>>>()?;
        fields.end()?;
        if name.is_empty() {
            // Even if this Parse fails, a later Bind must not find the statement before it.
            self.statements.remove(name);
        } else if self.statements.get(name).is_some() {
            let message = format!("prepared statement \"{name}\" already exists");
            return Err(SqlState::DUPLICATE_PREPARED_STATEMENT.error(message).into());
        }
        let mut statements = Statement::parse(sql)?;
        if statements.len() > 1 {
            return Err(SqlState::SYNTAX_ERROR.error("a prepared statement cannot hold several commands").into());
        }
        let prepared = match statements.pop() {
            Some(statement) => Some(self.session.prepare(statement, &declared).await?),
            None => None,
        };
        self.statements.insert(name, prepared);
        self.wire.output.signal(Signal::ParseComplete);
        Ok(())
    }

    pub(super) fn bind(&mut self, message: &Message) -> Flow {
        let mut fields = message.fields();
        let (name, statement) = (fields.string()?, fields.string()?);
        let prepared = self.statement(statement)?;
        let (bound, types) = (message.body.slice_ref(fields.rest()), parameters(&prepared));
        // A bad value is found when the portal runs, unless the client may be waiting to hear of it now.
        let is_about_to_run =
            self.wire.waiting_kinds().take(2).find(|kind| *kind != Message::DESCRIBE) == Some(Message::EXECUTE);
        each_parameter(&mut fields, types.len(), |index, value| match is_about_to_run {
            true => Ok(()),
            false => value.read(index, types[index], self.session.zone()).map(drop),
        })?;
        let formats = fields.formats()?;
        fields.end()?;
        if let Some(columns) = columns(&prepared) {
            formats.check(columns.len(), "columns")?;
        }
        if !name.is_empty() && self.portals.get(name).is_some() {
            return Err(SqlState::DUPLICATE_CURSOR.error(format!("portal \"{name}\" already exists")).into());
        }
        self.portals.insert(name, Portal { prepared, formats, progress: Progress::Bound(bound) });
        self.wire.output.signal(Signal::BindComplete);
        Ok(())
    }

    pub(super) fn describe(&mut self, fields: Fields<'_>) -> Flow {
        let (columns, origins, formats) = match fields.target()? {
            Target::Statement(name) => {
                let prepared = self.statements.get(name).ok_or_else(|| no_statement(name))?;
                self.wire.output.parameter_description(parameters(prepared))?;
                (columns(prepared), origins(prepared), &Formats::TEXT)
            }
            Target::Portal(name) => match self.portals.get(name) {
                Some(portal) => (columns(&portal.prepared), origins(&portal.prepared), &portal.formats),
                None => {
                    (Some(self.session.cursor_columns(name).ok_or_else(|| no_portal(name))?), &[][..], &Formats::TEXT)
                }
            },
        };
        match columns {
            Some(columns) => self.wire.output.row_description(columns, origins, formats)?,
            None => self.wire.output.signal(Signal::NoData),
        }
        Ok(())
    }

    pub(super) async fn execute(&mut self, mut fields: Fields<'_>) -> Flow {
        let name = fields.string()?;
        let limit = u64::try_from(fields.i32()?).ok().filter(|&rows| rows > 0).unwrap_or(u64::MAX);
        fields.end()?;
        // Taken out while it runs, so that a portal that fails is gone.
        let mut portal = self.portals.remove(name).ok_or_else(|| no_portal(name))?;
        // A statement that is known to end its transaction can be retried on a conflict. Waiting for the next
        // message is safe: a client that wants the answer must send Sync or Flush.
        let is_last = matches!(portal.progress, Progress::Bound(_)) && self.wire.peek().await? == Message::SYNC;
        if let Some(mut rows) =
            self.run_portal(name, &mut portal, if is_last { Then::Commit } else { Then::More }).await?
        {
            self.send_rows(&mut rows, &portal.formats, limit).await?;
            portal.progress = Progress::Reading(rows);
        }
        self.portals.insert(name, portal);
        Ok(())
    }

    /// SQL's `MOVE` on a portal, which is how asyncpg skips rows. False if no portal has this name.
    pub(super) async fn move_portal(&mut self, name: &str, count: usize) -> Flow<bool> {
        let Some(mut portal) = self.portals.remove(name) else { return Ok(false) };
        if let Some(mut rows) = self.run_portal(name, &mut portal, Then::More).await? {
            let mut passed = 0;
            while let Some(batch) = rows.next_up_to(count - passed).await? {
                passed += batch.num_rows();
            }
            self.wire.output.complete(Tag { command: "MOVE", rows: Some(passed as u64) });
            portal.progress = Progress::Reading(rows);
        }
        self.portals.insert(name, portal);
        Ok(true)
    }

    /// Takes a portal's rows out of it. If it has none, it has been answered.
    async fn run_portal(&mut self, name: &str, portal: &mut Portal, then: Then) -> Flow<Option<Box<Rows>>> {
        let Some(prepared) = &portal.prepared else {
            self.wire.output.signal(Signal::EmptyQuery);
            return Ok(None);
        };
        match std::mem::replace(&mut portal.progress, Progress::Finished) {
            Progress::Bound(bound) => self.start(prepared, &bound, then).await,
            _ if self.session.status() == TransactionStatus::Failed => Err(aborted().into()),
            Progress::Reading(rows) => {
                self.session.resume();
                Ok(Some(rows))
            }
            Progress::Finished => {
                let message = format!("portal \"{name}\" has already run");
                Err(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE.error(message).into())
            }
        }
    }

    async fn start(&mut self, prepared: &Prepared, bound: &[u8], then: Then) -> Flow<Option<Box<Rows>>> {
        let mut values = Vec::with_capacity(prepared.parameters().len());
        each_parameter(&mut Fields::new(bound), prepared.parameters().len(), |_, value| {
            values.push(value);
            Ok(())
        })?;
        let before = self.session.status();
        let outcome = self.session.run_encoded(prepared, &values, then).await?;
        self.answer(outcome, before).await
    }

    pub(super) fn close(&mut self, fields: Fields<'_>) -> Flow {
        match fields.target()? {
            Target::Statement(name) => drop(self.statements.remove(name)),
            Target::Portal(name) => drop(self.portals.remove(name)),
        }
        self.wire.output.signal(Signal::CloseComplete);
        Ok(())
    }

    /// Forgets one statement, or all that have a name.
    pub(super) fn deallocate(&mut self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => drop(self.statements.remove(name).ok_or_else(|| no_statement(name))?),
            None => self.statements.clear_named(),
        }
        Ok(())
    }

    fn statement(&self, name: &str) -> Result<Option<Arc<Prepared>>> {
        self.statements.get(name).cloned().ok_or_else(|| no_statement(name))
    }
}

fn parameters(prepared: &Option<Arc<Prepared>>) -> &[SqlType] {
    prepared.as_deref().map(Prepared::parameters).unwrap_or_default()
}

fn columns(prepared: &Option<Arc<Prepared>>) -> Option<&[ResultColumn]> {
    prepared.as_deref().and_then(Prepared::columns)
}

fn origins(prepared: &Option<Arc<Prepared>>) -> &[Option<Origin>] {
    prepared.as_deref().map(Prepared::origins).unwrap_or_default()
}

fn declared_type(oid: u32) -> Result<Option<SqlType>> {
    match SqlType::from_oid(oid) {
        _ if UNSPECIFIED_OIDS.contains(&oid) => Ok(None),
        None => Err(SqlError::unsupported(format_args!("a parameter of the type with OID {oid}"))),
        known => Ok(known),
    }
}

fn each_parameter<'a>(
    fields: &mut Fields<'a>,
    expected: usize,
    mut each: impl FnMut(usize, Encoded<'a>) -> Result<()>,
) -> Flow {
    let formats = fields.formats()?;
    let count = fields.count()?;
    formats.check(count, "parameters")?;
    if count != expected {
        let message = format!("bind message supplies {count} parameters, but the statement takes {expected}");
        return Err(SqlState::PROTOCOL_VIOLATION.error(message).into());
    }
    for index in 0..count {
        let value = match (fields.value()?, formats.get(index)) {
            (None, _) => Encoded::Null,
            (Some(bytes), Format::Text) => Encoded::Text(bytes),
            (Some(bytes), Format::Binary) => Encoded::Binary(bytes),
        };
        each(index, value)?;
    }
    Ok(())
}

fn no_statement(name: &str) -> SqlError {
    SqlState::INVALID_SQL_STATEMENT_NAME.error(format!("prepared statement \"{name}\" does not exist"))
}

fn no_portal(name: &str) -> SqlError {
    SqlState::INVALID_CURSOR_NAME.error(format!("portal \"{name}\" does not exist"))
}

fn aborted() -> SqlError {
    SqlState::IN_FAILED_SQL_TRANSACTION.error("current transaction is aborted, so its portals cannot be read")
}
