//! Creates the server's files, and hands them to their format.
//!
//! A file is written under a temporary name beside its path, and takes the path only when it is whole and synced.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use arrow::array::ArrayRef;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;
use tricklehouse_types::{Result, SqlError, SqlState};

use crate::options::{Format, Header, is_gzip};
use crate::{CopyOptions, Field, RowEncoder, columnar, xlsx};

/// Writes the rows of `COPY … TO 'path'`. Dropped before [`FileWriter::finish`], it leaves the path as it was.
pub struct FileWriter {
    path: PathBuf,
    temporary: TempPath,
    body: Body,
}

enum Body {
    Rows(Box<RowEncoder>, File),
    Gzip(Box<RowEncoder>, Box<GzEncoder<File>>),
    Sheet(Box<xlsx::Writer>),
    Parquet(Box<columnar::Writer>),
}

impl FileWriter {
    pub fn create(path: &Path, fields: Vec<Field>, options: &CopyOptions) -> Result<Self> {
        let is_gzip = is_gzip(path);
        // The rename would replace a link, a device or a pipe, and not write through it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(write_failure(path))?;
        let (Some(folder), true) = (path.parent(), path.is_file() || !path.exists()) else {
            return Err(SqlState::WRONG_OBJECT_TYPE.error(format!("\"{}\" is not a regular file", path.display())));
        };
        let permissions = path.metadata().map_or(Permissions::from_mode(0o644), |replaced| replaced.permissions());
        let created = tempfile::Builder::new().prefix(".copy-").permissions(permissions).tempfile_in(folder);
        // The library's message would name the temporary file.
        let (file, temporary) = created.map_err(|error| write_failure(&path)(error.kind().into()))?.into_parts();
        let body = match &options.format {
            Format::Parquet => {
                Body::Parquet(Box::new(columnar::Writer::new(file, &fields).map_err(write_failure(&path))?))
            }
            Format::Xlsx(sheet) => {
                let writer =
                    xlsx::Writer::new(file, folder, fields, sheet, options.header != Header::Absent, options.zone);
                Body::Sheet(Box::new(writer.map_err(write_failure(&path))?))
            }
            _ if is_gzip => {
                let packed = Box::new(GzEncoder::new(file, Compression::default()));
                Body::Gzip(Box::new(RowEncoder::new(fields, options)?), packed)
            }
            _ => Body::Rows(Box::new(RowEncoder::new(fields, options)?), file),
        };
        Ok(Self { path, temporary, body })
    }

    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let written = match &mut self.body {
            Body::Rows(encoder, file) => file.write_all(&encoder.encode_joined(columns, |_| {})?),
            Body::Gzip(encoder, packed) => packed.write_all(&encoder.encode_joined(columns, |_| {})?),
            Body::Sheet(writer) => writer.write(columns),
            Body::Parquet(writer) => writer.write(columns),
        };
        written.map_err(write_failure(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let publish = || {
            let file = match self.body {
                Body::Rows(mut encoder, mut file) => file.write_all(&encoder.finish()).map(|()| file)?,
                Body::Gzip(mut encoder, mut packed) => {
                    packed.write_all(&encoder.finish()).and_then(|()| packed.finish())?
                }
                Body::Sheet(writer) => writer.finish()?,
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
