//! Encodes the server's messages straight into the buffer that is written to the socket.
//!
//! - Only whole messages are ever pending. One that an error or a panic cut short is overwritten by the next.

use std::io::Write;

use bytes::BufMut;
use tricklehouse_types::{ColumnReader, Result, SqlError, SqlState, SqlType, Zone};
use tricklehouse_warehouse::{Origin, Prepared, ResultColumn, Tag, TransactionStatus};

use super::{Format, Formats};

/// The messages that have no body.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Signal {
    ParseComplete = b'1',
    BindComplete = b'2',
    CloseComplete = b'3',
    CopyDone = b'c',
    EmptyQuery = b'I',
    NoData = b'n',
    PortalSuspended = b's',
}

#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Notice,
    Error,
    Fatal,
}

#[derive(Default)]
pub(crate) struct Output {
    buffer: Vec<u8>,
    /// Where the last whole message ends.
    whole: usize,
}

impl Output {
    pub fn pending(&self) -> &[u8] {
        &self.buffer[..self.whole]
    }

    pub(super) fn clear(&mut self, keep_bytes: usize) {
        self.buffer.clear();
        self.buffer.shrink_to(keep_bytes);
        self.whole = 0;
    }

    #[inline]
    fn message(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) {
        self.buffer.truncate(self.whole);
        self.buffer.push(kind);
        with_length(&mut self.buffer, 4, body);
        self.whole = self.buffer.len();
    }

    /// As `message`, for a body whose size is up to the data.
    #[inline]
    fn row(&mut self, kind: u8, body: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.whole;
        self.message(kind, body);
        if i32::try_from(self.whole - start).is_err() {
            self.whole = start;
            return Err(SqlState::PROGRAM_LIMIT_EXCEEDED.error("a row of over 2 GB cannot be sent"));
        }
        Ok(())
    }

    pub fn signal(&mut self, signal: Signal) {
        self.message(signal as u8, |_| {});
    }

    /// The answer to a request for TLS or GSS: one byte, not a message.
    pub fn answer_encryption(&mut self, accepts: bool) {
        self.buffer.push(if accepts { b'S' } else { b'N' });
        self.whole = self.buffer.len();
    }

    pub fn negotiate_version(&mut self, version: u32, unknown_options: &[String]) {
        self.message(b'v', |out| {
            out.put_u32(version);
            out.put_u32(unknown_options.len() as u32);
            unknown_options.iter().for_each(|option| put_string(out, option));
        });
    }

    pub fn authentication(&mut self, step: u32, data: &str) {
        self.message(b'R', |out| {
            out.put_u32(step);
            out.put_slice(data.as_bytes());
        });
    }

    pub fn cancel_key(&mut self, id: i32, secret: i32) {
        self.message(b'K', |out| {
            out.put_i32(id);
            out.put_i32(secret);
        });
    }

    pub fn parameter_status(&mut self, name: &str, value: &str) {
        self.message(b'S', |out| {
            put_string(out, name);
            put_string(out, value);
        });
    }

    pub fn ready(&mut self, status: TransactionStatus) {
        let status = match status {
            TransactionStatus::Idle => b'I',
            TransactionStatus::Open => b'T',
            TransactionStatus::Failed => b'E',
        };
        self.message(b'Z', |out| out.push(status));
    }

    pub fn complete(&mut self, tag: Tag) {
        self.message(b'C', |out| {
            // Writing to a vector cannot fail.
            let _ = write!(out, "{tag}\0");
        });
    }

    pub fn report(&mut self, severity: Severity, error: &SqlError) {
        let code = error.state().code();
        let (kind, severity) = match severity {
            Severity::Notice if error.state().is_warning() => (b'N', "WARNING"),
            Severity::Notice => (b'N', "NOTICE"),
            Severity::Error => (b'E', "ERROR"),
            Severity::Fatal => (b'E', "FATAL"),
        };
        let fields = [
            (b'S', Some(severity)),
            (b'V', Some(severity)),
            (b'C', Some(code)),
            (b'M', Some(error.message())),
            (b'D', error.detail()),
            (b'H', error.hint()),
            (b'W', error.context()),
            // pgJDBC and asyncpg prepare a statement again if they see this name of a routine of PostgreSQL's.
            (b'R', (error.message() == Prepared::STALE).then_some("RevalidateCachedQuery")),
        ];
        self.message(kind, |out| {
            for (field, text) in fields {
                if let Some(text) = text {
                    out.push(field);
                    put_string(out, text);
                }
            }
            out.push(0);
        });
    }

    pub fn parameter_description(&mut self, types: &[SqlType]) -> Result<()> {
        let count = count(types.len(), "parameters")?;
        self.message(b't', |out| {
            out.put_u16(count);
            types.iter().for_each(|sql_type| out.put_u32(sql_type.oid()));
        });
        Ok(())
    }

    pub fn row_description(
        &mut self,
        columns: &[ResultColumn],
        origins: &[Option<Origin>],
        formats: &Formats,
    ) -> Result<()> {
        let count = count(columns.len(), "columns")?;
        self.message(b'T', |out| {
            out.put_u16(count);
            for (position, ResultColumn { name, sql_type }) in columns.iter().enumerate() {
                put_string(out, name);
                let origin = origins.get(position).copied().flatten();
                out.put_u32(origin.map_or(0, |it| it.table_oid));
                out.put_i16(origin.map_or(0, |it| it.column_number));
                out.put_u32(sql_type.oid());
                out.put_i16(sql_type.type_length());
                out.put_i32(sql_type.type_modifier());
                out.put_u16(formats.get(position) as u16);
            }
        });
        Ok(())
    }

    pub fn data_row(&mut self, columns: &[(ColumnReader<'_>, SqlType, Format)], row: usize, zone: Zone) -> Result<()> {
        let count = count(columns.len(), "columns")?;
        self.row(b'D', |out| {
            out.put_u16(count);
            for (reader, sql_type, format) in columns {
                let value = reader.get(row);
                match format {
                    _ if value.is_null() => out.put_i32(-1),
                    Format::Text => with_length(out, 0, |out| sql_type.format_text_in(&value, zone, out)),
                    Format::Binary => with_length(out, 0, |out| sql_type.format_binary(&value, out)),
                }
            }
        })
    }

    pub fn copy_in_response(&mut self, columns: usize, is_binary: bool) -> Result<()> {
        self.copy_response(b'G', columns, is_binary)
    }

    pub fn copy_out_response(&mut self, columns: usize, is_binary: bool) -> Result<()> {
        self.copy_response(b'H', columns, is_binary)
    }

    fn copy_response(&mut self, kind: u8, columns: usize, is_binary: bool) -> Result<()> {
        let format = if is_binary { Format::Binary } else { Format::Text };
        let count = count(columns, "columns")?;
        self.message(kind, |out| {
            out.push(format as u8);
            out.put_u16(count);
            (0..count).for_each(|_| out.put_u16(format as u16));
        });
        Ok(())
    }

    pub fn copy_data(&mut self, line: &[u8]) -> Result<()> {
        self.row(b'd', |out| out.put_slice(line))
    }
}

/// Writes `body` after its length plus `extra`: a message's length counts itself, a value's does not.
#[inline]
fn with_length(out: &mut Vec<u8>, extra: usize, body: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    body(out);
    let length = (out.len() - start + extra) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

/// An error may quote input that holds a zero byte, which would end the string early.
fn put_string(out: &mut Vec<u8>, text: &str) {
    out.extend(text.bytes().filter(|&byte| byte != 0));
    out.push(0);
}

fn count(count: usize, of: &str) -> Result<u16> {
    u16::try_from(count)
        .map_err(|_| SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("{count} {of} are more than the protocol carries")))
}
