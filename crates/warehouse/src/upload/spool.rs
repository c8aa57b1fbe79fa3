//! Writes an upload's bytes to its file, unpacked.
//!
//! The limit and the digest are of the unpacked bytes: gzip can hide a great many, and packs the same ones in many ways.

use std::fs::File;
use std::io::{self, ErrorKind, Write};

use flate2::write::MultiGzDecoder;
use ring::digest::{Context, Digest, SHA256};
use tricklehouse_types::{Result, SqlError, SqlState};

use super::UploadRequest;
use crate::units::format_size;
use crate::warehouse::blocking_if;

/// Bytes are gathered into writes of this size. A write of over `SLOW_BYTES` makes way for other sessions.
const WRITE_BYTES: usize = 512 << 10;
const SLOW_BYTES: usize = 32 << 10;

pub(super) struct Spool {
    gathered: Vec<u8>,
    inlet: Inlet,
}

enum Inlet {
    Plain(Box<Bounded>),
    Gzip(Box<MultiGzDecoder<Bounded>>),
}

/// Each of its errors carries a [`SqlError`], which tells them from gzip's.
struct Bounded {
    file: File,
    bytes: usize,
    limit_bytes: usize,
    digest: Option<Context>,
}

impl Spool {
    pub fn new(file: File, request: &UploadRequest) -> Self {
        let digest = request.key.as_ref().map(|_| Context::new(&SHA256));
        let file = Bounded { file, bytes: 0, limit_bytes: request.limit_bytes, digest };
        let inlet =
            if request.is_gzip { Inlet::Gzip(MultiGzDecoder::new(file).into()) } else { Inlet::Plain(file.into()) };
        Self { gathered: Vec::new(), inlet }
    }

    pub fn push(&mut self, piece: &[u8]) -> Result<()> {
        self.gathered.extend_from_slice(piece);
        if self.gathered.len() < WRITE_BYTES { Ok(()) } else { self.pass_on() }
    }

    /// Gives the digest, if the request has a key.
    pub fn finish(mut self) -> Result<Option<Digest>> {
        self.pass_on()?;
        let file = match self.inlet {
            Inlet::Plain(file) => *file,
            Inlet::Gzip(decoder) => decoder.finish().map_err(failure)?,
        };
        Ok(file.digest.map(Context::finish))
    }

    fn pass_on(&mut self) -> Result<()> {
        let bytes = &self.gathered;
        let written = match &mut self.inlet {
            Inlet::Plain(file) => blocking_if(bytes.len() > SLOW_BYTES, || file.write_all(bytes)),
            Inlet::Gzip(decoder) => blocking_if(true, || decoder.write_all(bytes)),
        };
        self.gathered.clear();
        written.map_err(failure)
    }
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        if self.bytes > self.limit_bytes {
            let message = format!("unpacked, the upload is over the limit of {}", format_size(self.limit_bytes as u64));
            return Err(io::Error::other(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message)));
        }
        self.digest.iter_mut().for_each(|digest| digest.update(bytes));
        self.file.write_all(bytes).map(|()| bytes.len()).map_err(|error| io::Error::other(disk_failure(&error)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn failure(error: io::Error) -> SqlError {
    let damaged = |error| SqlState::BAD_COPY_FILE_FORMAT.error(format!("the upload is not whole, valid gzip: {error}"));
    error.downcast().unwrap_or_else(damaged)
}

pub(super) fn disk_failure(error: &io::Error) -> SqlError {
    let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    (if is_full { SqlState::DISK_FULL } else { SqlState::IO_ERROR })
        .error(format!("could not keep the upload: {error}"))
}
