//! Opens and creates the server's files, and hands them to their format.
//!
//! A file is written under a temporary name beside its path, and takes the path only when it is whole and synced.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use arrow::array::ArrayRef;
use tempfile::TempPath;
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::batch::Origin;
use crate::options::Format;
use crate::{Batches, CopyOptions, Field, RowEncoder, binary, columnar, delimited};

/// Reads the rows of `COPY table FROM 'path'`.
pub fn read_file(path: &Path, table: &str, fields: Vec<Field>, options: &CopyOptions) -> Result<Batches> {
    if path.is_dir() {
        return Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is a directory", path.display())));
    }
    let file = File::open(path).map_err(|error| {
        let error = io_failure(&format!("open file \"{}\" for reading", path.display()), error);
        error.with_hint("COPY FROM reads a file on the server. For a file on the client, use psql's \\copy.")
    })?;
    let origin = Origin { table: table.into(), path: Some(path.into()) };
    match &options.0 {
        Format::Delimited(dialect) => delimited::read(Box::new(file), origin, fields, dialect),
        Format::Binary => binary::read(Box::new(file), origin, fields),
        Format::Parquet => columnar::parquet::read(file, origin, fields),
        Format::Arrow => columnar::ipc::read(Box::new(file), origin, fields),
    }
}

/// Writes the rows of `COPY … TO 'path'`. Dropped before [`FileWriter::finish`], it leaves the path as it was.
pub struct FileWriter {
    path: PathBuf,
    temporary: TempPath,
    body: Body,
}

enum Body {
    Rows(Box<RowEncoder>, File),
    Parquet(Box<columnar::Writer>),
}

impl FileWriter {
    pub fn create(path: &Path, fields: Vec<Field>, options: &CopyOptions) -> Result<Self> {
        // The rename would replace a link, a device or a pipe, and not write through it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(write_failure(path))?;
        let (Some(folder), true) = (path.parent(), path.is_file() || !path.exists()) else {
            return Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is not a regular file", path.display())));
        };
        let permissions = path.metadata().map_or(Permissions::from_mode(0o644), |replaced| replaced.permissions());
        let created = tempfile::Builder::new().prefix(".copy-").permissions(permissions).tempfile_in(folder);
        // The library's message would name the temporary file.
        let (file, temporary) = created.map_err(|error| write_failure(&path)(error.kind().into()))?.into_parts();
        let body = match &options.0 {
            Format::Parquet => {
                Body::Parquet(Box::new(columnar::Writer::new(file, &fields).map_err(write_failure(&path))?))
            }
            _ => Body::Rows(Box::new(RowEncoder::new(fields, options)?), file),
        };
        Ok(Self { path, temporary, body })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let written = match &mut self.body {
            Body::Rows(encoder, file) => file.write_all(&encoder.encode_joined(columns, |_| {})?),
            Body::Parquet(writer) => writer.write(columns),
        };
        written.map_err(write_failure(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let publish = || {
            let file = match self.body {
                Body::Rows(mut encoder, mut file) => file.write_all(&encoder.finish()).map(|()| file)?,
                Body::Parquet(writer) => writer.finish()?,
            };
            file.sync_all()?;
            self.temporary.persist(&self.path)?;
            self.path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
        };
        publish().map_err(write_failure(&self.path))
    }
}

fn write_failure(path: &Path) -> impl Fn(io::Error) -> SqlError {
    move |error| io_failure(&format!("write file \"{}\"", path.display()), error)
}

/// "could not `action`", in the state that its cause calls for; or the [`SqlError`] that `error` carries.
pub(crate) fn io_failure(action: &str, error: io::Error) -> SqlError {
    error.downcast().unwrap_or_else(|error: io::Error| {
        let state = match error.kind() {
            ErrorKind::NotFound => SqlState::UNDEFINED_FILE,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => SqlState::INSUFFICIENT_PRIVILEGE,
            ErrorKind::NotADirectory | ErrorKind::IsADirectory => SqlState::WRONG_OBJECT_TYPE,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => SqlState::DISK_FULL,
            _ => SqlState::IO_ERROR,
        };
        state.error(format!("could not {action}: {error}"))
    })
}
