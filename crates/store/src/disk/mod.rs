//! The data folder, behind a trait. The store assumes only this of it:
//!
//! - A file's bytes are durable once [`DiskFile::sync`] succeeds, and its name once [`Disk::sync_folder`] does.
//! - Until then, any subset of the writes may survive a power cut, but no byte outside them changes.
//! - A rename is atomic.

mod folder;
mod local;

use std::io;

pub(crate) use folder::{File, FileName, Folder};
pub use local::LocalDisk;

/// A flat folder of files that belongs to one store.
pub trait Disk: Send + Sync {
    /// Fails if the name is taken.
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    fn open(&self, name: &str, writable: bool) -> io::Result<Box<dyn DiskFile>>;
    fn list(&self) -> io::Result<Vec<String>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync_folder(&self) -> io::Result<()>;
    /// How messages name a file.
    fn describe(&self, name: &str) -> String;
    /// Lets another process have the folder.
    fn release(&self) {}
}

pub trait DiskFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills all of `buffer`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// As [`DiskFile::write_at`], for bytes that will not be read soon. Nobody else may be using this handle.
    fn write_uncached(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_at(offset, bytes)
    }
}
