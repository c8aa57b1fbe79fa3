//! The store's files by name, with errors that say which file failed and at what.
//!
//! A file whose name is not a [`FileName`] is not ours, and is never touched.

use std::fmt;
use std::io;
use std::sync::Arc;

use super::{Disk, DiskFile};
use crate::ids::SegmentId;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum FileName {
    Checkpoint,
    Log(u64),
    Segment(SegmentId),
    /// A checkpoint or a log before the rename that gives it its name.
    Unfinished,
}

impl FileName {
    fn parse(name: &str) -> Option<Self> {
        let number = name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0);
        [Self::Checkpoint, Self::Log(number), Self::Segment(SegmentId(number)), Self::Unfinished]
            .into_iter()
            .find(|candidate| candidate.to_string() == name)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Checkpoint => f.write_str("checkpoint"),
            Self::Log(number) => write!(f, "log-{number:010}"),
            Self::Segment(id) => write!(f, "segment-{:010}.parquet", id.0),
            Self::Unfinished => f.write_str("unfinished.tricklehouse"),
        }
    }
}

pub(crate) struct Folder(Arc<dyn Disk>);

impl Folder {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self(disk)
    }

    pub fn create(&self, name: FileName) -> Result<File> {
        self.file(name, "create", self.0.create(&name.to_string()))
    }

    pub fn open(&self, name: FileName) -> Result<File> {
        self.file(name, "open", self.0.open(&name.to_string(), false))
    }

    pub fn open_writable(&self, name: FileName) -> Result<File> {
        self.file(name, "open", self.0.open(&name.to_string(), true))
    }

    /// Our files, in order.
    pub fn list(&self) -> Result<Vec<FileName>> {
        let names = self.0.list().map_err(|error| Error::io("list", self.path(), error))?;
        let mut ours: Vec<_> = names.iter().filter_map(|name| FileName::parse(name)).collect();
        ours.sort();
        Ok(ours)
    }

    /// Succeeds if the file is already gone.
    pub fn remove(&self, name: FileName) -> Result<()> {
        match self.0.remove(&name.to_string()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::io("remove", self.describe(name), error))
            }
            _ => Ok(()),
        }
    }

    pub fn sync(&self) -> Result<()> {
        self.0.sync_folder().map_err(|error| Error::io("sync", self.path(), error))
    }

    /// Writes a file that nothing reads until [`Folder::install`] names it. One at a time.
    pub fn prepare(&self, bytes: &[u8]) -> Result<()> {
        self.remove(FileName::Unfinished)?;
        let file = self.create(FileName::Unfinished)?;
        file.write_at(0, bytes)?;
        file.sync()
    }

    /// Gives the prepared file its name, whole and durably. After an error it may or may not have it.
    pub fn install(&self, name: FileName) -> Result<()> {
        let renamed = self.0.rename(&FileName::Unfinished.to_string(), &name.to_string());
        renamed.map_err(|error| Error::io("install", self.describe(name), error))?;
        self.sync()
    }

    pub fn path(&self) -> String {
        self.0.describe("")
    }

    pub fn describe(&self, name: FileName) -> String {
        self.0.describe(&name.to_string())
    }

    pub fn damaged(&self, name: FileName, what: impl Into<String>) -> Error {
        Error::Damaged { file: self.describe(name), what: what.into() }
    }

    pub fn release(&self) {
        self.0.release();
    }

    fn file(&self, name: FileName, action: &'static str, opened: io::Result<Box<dyn DiskFile>>) -> Result<File> {
        let path = self.describe(name);
        match opened {
            Ok(inner) => Ok(File { inner, path }),
            Err(error) => Err(Error::io(action, path, error)),
        }
    }
}

pub(crate) struct File {
    inner: Box<dyn DiskFile>,
    path: String,
}

impl File {
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn size(&self) -> Result<u64> {
        self.inner.size().map_err(self.failed("measure"))
    }

    pub fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        match self.inner.read_at(offset, &mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.damaged("it has been cut short")),
            read => read.map(|()| bytes).map_err(self.failed("read")),
        }
    }

    pub fn read_all(&self) -> Result<Vec<u8>> {
        self.read_at(0, self.size()? as usize)
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.inner.write_at(offset, bytes).map_err(self.failed("write"))
    }

    pub fn write_uncached(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.inner.write_uncached(offset, bytes).map_err(self.failed("write"))
    }

    pub fn truncate(&self, size: u64) -> Result<()> {
        self.inner.truncate(size).map_err(self.failed("truncate"))
    }

    pub fn sync(&self) -> Result<()> {
        self.inner.sync().map_err(self.failed("sync"))
    }

    pub fn damaged(&self, what: impl Into<String>) -> Error {
        Error::Damaged { file: self.path.clone(), what: what.into() }
    }

    fn failed(&self, action: &'static str) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::io(action, self.path.clone(), error)
    }
}
