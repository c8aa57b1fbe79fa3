//! A folder of the local file system, held by one process at a time.
//!
//! The lock is on the folder itself, so it dies with its process and leaves nothing stale behind.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::{Disk, DiskFile};
use crate::{Error, Result};

pub struct LocalDisk {
    path: PathBuf,
    folder: File,
}

impl LocalDisk {
    /// Locks the folder, first creating it, private to its owner, if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        create_durably(path).map_err(|error| Error::io("create folder", path.display().to_string(), error))?;
        Self::open(path)
    }

    /// Locks a folder that exists.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |action, error| Error::io(action, path.display().to_string(), error);
        let path = std::path::absolute(path).map_err(|error| failed("open folder", error))?;
        let folder = File::open(&path).map_err(|error| failed("open folder", error))?;
        match folder.try_lock() {
            Ok(()) => Ok(Self { path, folder }),
            Err(TryLockError::WouldBlock) => Err(Error::InUse { folder: path.display().to_string() }),
            Err(TryLockError::Error(error)) => Err(failed("lock folder", error)),
        }
    }
}

fn create_durably(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let missing = path.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    path.ancestors().skip(1).take(missing).try_for_each(|parent| File::open(parent)?.sync_all())
}

impl Disk for LocalDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(self.path.join(name))?;
        Ok(Box::new(file))
    }

    fn open(&self, name: &str, writable: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(OpenOptions::new().read(true).write(writable).open(self.path.join(name))?))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path.join(name))
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.folder.sync_all()
    }

    fn describe(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    fn release(&self) {
        if let Err(error) = self.folder.unlock() {
            tracing::warn!(%error, "the data folder stays locked until this process ends");
        }
    }
}

impl DiskFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn write_uncached(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        use rustix::fs::{OFlags, fcntl_setfl};
        /// Direct writes are in whole pages, from memory that begins at one.
        const PAGE_BYTES: usize = 4096;
        const STEP_BYTES: usize = 1 << 20;
        let head = (offset.next_multiple_of(PAGE_BYTES as u64) - offset) as usize;
        // A small write gains less than the wait for the disk costs, and not every file system has direct ones.
        if bytes.len() < STEP_BYTES / 8 || fcntl_setfl(self, OFlags::DIRECT).is_err() {
            return self.write_all_at(bytes, offset);
        }
        let mut buffer = Vec::<u8>::with_capacity(STEP_BYTES + PAGE_BYTES);
        let (start, mut done) = (buffer.as_ptr().addr().wrapping_neg() % PAGE_BYTES, head);
        for step in bytes[head..][..(bytes.len() - head) / PAGE_BYTES * PAGE_BYTES].chunks(STEP_BYTES) {
            buffer.resize(start, 0);
            buffer.extend_from_slice(step);
            match self.write_all_at(&buffer[start..], offset + done as u64) {
                // The device wants larger units.
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => break,
                Err(error) => return fcntl_setfl(self, OFlags::empty()).map_err(Into::into).and(Err(error)),
                Ok(()) => {}
            }
            done += step.len();
        }
        fcntl_setfl(self, OFlags::empty())?;
        self.write_all_at(&bytes[..head], offset)?;
        self.write_all_at(&bytes[done..], offset + done as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::DiskFile;

    #[test]
    fn an_uncached_write_of_any_size_and_offset_changes_just_its_own_bytes() {
        let (file, mut expected) = (tempfile::tempfile().unwrap(), Vec::new());
        for (round, length) in [5, 200_001, 4096 * 64, 3_000_017, 131_072].into_iter().enumerate() {
            let offset = expected.len() / 3 * 2;
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251 + round) as u8).collect();
            file.write_uncached(offset as u64, &bytes).unwrap();
            expected.resize(expected.len().max(offset + length), 0);
            expected[offset..][..length].copy_from_slice(&bytes);
            let mut found = vec![0; file.size().unwrap() as usize];
            file.read_at(0, &mut found).unwrap();
            assert!(found == expected);
        }
    }
}
