//! A disk in memory that keeps only what was synced, and fails when told to.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;
use tricklehouse_store::{Disk, DiskFile};

/// Far smaller than a real sector, so that even the shortest frame can be torn.
const SECTOR_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fault {
    /// One operation fails. A sync that fails also forgets what it had to write, as Linux does.
    Failure,
    /// For this many operations, nothing can grow.
    Full(usize),
    /// The process dies: nothing more reaches the disk, but its cache survives.
    Kill,
}

#[derive(Clone)]
enum Write {
    Bytes(usize, Arc<[u8]>),
    Size(usize),
}

#[derive(Clone, Default)]
struct Inode {
    cached: Arc<Vec<u8>>,
    durable: Arc<Vec<u8>>,
    unsynced: Vec<Write>,
}

/// Names to remove, and a name to add, in one atomic step.
type Relink = (Option<String>, Option<(String, usize)>);

/// Everything that a power cut has to choose from.
#[derive(Clone, Default)]
pub struct Image {
    inodes: imbl::Vector<Inode>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    unsynced_names: Vec<Relink>,
    /// The last commit that had been acknowledged.
    pub acknowledged: i64,
}

#[derive(Default)]
struct Shared {
    image: Image,
    operations: usize,
    fault: Option<(usize, Fault)>,
    /// The image before each operation, if they are being kept.
    trace: Option<Vec<Image>>,
    /// A handle from before the last kill is dead.
    life: usize,
}

#[derive(Clone, Default)]
pub struct LyingDisk {
    shared: Arc<Mutex<Shared>>,
    life: usize,
}

fn apply(bytes: &mut Vec<u8>, write: &Write) {
    match write {
        Write::Size(size) => bytes.resize(*size, 0),
        Write::Bytes(offset, data) => {
            bytes.resize(bytes.len().max(offset + data.len()), 0);
            bytes[*offset..][..data.len()].copy_from_slice(data);
        }
    }
}

fn relink(names: &mut BTreeMap<String, usize>, (gone, added): &Relink) {
    names.retain(|name, _| Some(name) != gone.as_ref());
    names.extend(added.clone());
}

impl Image {
    /// The disk after a power cut: each unsynced write and name is kept, dropped or torn.
    pub fn after_power_loss(&self, random: &mut StdRng) -> LyingDisk {
        let survival = [0.0, 0.5, 0.9, 1.0][random.random_range(0..4)];
        let mut names = self.durable_names.clone();
        self.unsynced_names.iter().filter(|_| random.random_bool(0.5)).for_each(|step| relink(&mut names, step));
        let mut inodes = self.inodes.clone();
        for number in names.values() {
            let inode = &mut inodes[*number];
            let mut bytes = Arc::clone(&inode.durable);
            for write in std::mem::take(&mut inode.unsynced) {
                let sectors = match &write {
                    Write::Size(_) => vec![write.clone()],
                    Write::Bytes(offset, data) => (data.chunks(SECTOR_BYTES).enumerate())
                        .map(|(index, sector)| Write::Bytes(offset + index * SECTOR_BYTES, sector.into()))
                        .collect(),
                };
                for sector in sectors.iter().filter(|_| random.random_bool(survival)) {
                    apply(Arc::make_mut(&mut bytes), sector);
                }
            }
            (inode.cached, inode.durable) = (Arc::clone(&bytes), bytes);
        }
        Self { inodes, durable_names: names.clone(), names, unsynced_names: Vec::new(), ..*self }.into_disk()
    }

    pub fn into_disk(self) -> LyingDisk {
        LyingDisk { shared: Arc::new(Mutex::new(Shared { image: self, ..Shared::default() })), life: 0 }
    }

    pub fn files(&self) -> Vec<(String, usize)> {
        self.names.iter().map(|(name, inode)| (name.clone(), self.inodes[*inode].cached.len())).collect()
    }

    pub fn edited(&self, name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut image = self.clone();
        edit(Arc::make_mut(&mut image.inodes[self.names[name]].cached));
        image
    }

    pub fn without(&self, name: &str) -> Self {
        let mut image = self.clone();
        image.names.remove(name);
        image
    }
}

impl LyingDisk {
    pub fn traced() -> Self {
        let disk = Self::default();
        disk.shared.lock().trace = Some(Vec::new());
        disk
    }

    pub fn take_trace(&self) -> Vec<Image> {
        self.shared.lock().trace.take().unwrap()
    }

    pub fn image(&self) -> Image {
        self.shared.lock().image.clone()
    }

    pub fn operations(&self) -> usize {
        self.shared.lock().operations
    }

    pub fn plan(&self, fault: Option<(usize, Fault)>) {
        self.shared.lock().fault = fault;
    }

    pub fn acknowledge(&self, commit: i64) {
        self.shared.lock().image.acknowledged = commit;
    }

    /// Ends the process that uses this handle, and returns a handle for the next one.
    pub fn kill(&self) -> Self {
        let mut shared = self.shared.lock();
        shared.life += 1;
        Self { shared: Arc::clone(&self.shared), life: shared.life }
    }

    /// Runs one operation that changes the disk. `work` is told of a fault that strikes it.
    fn change<T>(&self, work: impl FnOnce(&mut Image, Option<Fault>) -> io::Result<T>) -> io::Result<T> {
        let mut shared = self.shared.lock();
        if self.life == shared.life && shared.fault == Some((shared.operations, Fault::Kill)) {
            (shared.life, shared.fault) = (shared.life + 1, None);
        }
        if self.life != shared.life {
            return Err(io::Error::other("the process is dead"));
        }
        let Shared { image, operations, fault, trace, .. } = &mut *shared;
        trace.iter_mut().for_each(|trace| trace.push(image.clone()));
        let lasts = |fault| if let Fault::Full(operations) = fault { operations } else { 1 };
        let striking = fault.filter(|(first, fault)| (*first..first + lasts(*fault)).contains(operations));
        *operations += 1;
        work(image, striking.map(|(_, fault)| fault))
    }

    fn rename_step(&self, step: impl FnOnce(&mut Image) -> io::Result<Relink>, grows: bool) -> io::Result<Relink> {
        self.change(|image, fault| {
            refuse(fault, grows)?;
            let step = step(image)?;
            relink(&mut image.names, &step);
            image.unsynced_names.push(step.clone());
            Ok(step)
        })
    }
}

fn refuse(fault: Option<Fault>, grows: bool) -> io::Result<()> {
    match fault {
        Some(Fault::Failure) => Err(io::Error::other("the disk failed")),
        Some(Fault::Full(_)) if grows => Err(io::ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}

fn inode_of(image: &Image, name: &str) -> io::Result<usize> {
    image.names.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
}

impl Disk for LyingDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let step = |image: &mut Image| {
            assert!(!image.names.contains_key(name), "{name} is created twice");
            image.inodes.push_back(Inode::default());
            Ok((None, Some((name.to_owned(), image.inodes.len() - 1))))
        };
        self.rename_step(step, true).and_then(|_| self.open(name, true))
    }

    fn open(&self, name: &str, _writable: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(LyingFile { inode: inode_of(&self.shared.lock().image, name)?, disk: self.clone() }))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.shared.lock().image.names.keys().cloned().collect())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.rename_step(|image| Ok((Some(from.into()), Some((to.into(), inode_of(image, from)?)))), false).map(drop)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.rename_step(|image| inode_of(image, name).map(|_| (Some(name.into()), None)), false).map(drop)
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.change(|image, fault| {
            refuse(fault, false)?;
            (image.durable_names, image.unsynced_names) = (image.names.clone(), Vec::new());
            Ok(())
        })
    }

    fn describe(&self, name: &str) -> String {
        name.into()
    }
}

struct LyingFile {
    disk: LyingDisk,
    inode: usize,
}

impl LyingFile {
    fn cached(&self) -> Arc<Vec<u8>> {
        Arc::clone(&self.disk.shared.lock().image.inodes[self.inode].cached)
    }

    fn write(&self, write: Write) -> io::Result<()> {
        self.disk.change(|image, fault| {
            let inode = &mut image.inodes[self.inode];
            let grows = matches!(&write, Write::Bytes(offset, data) if offset + data.len() > inode.cached.len());
            let outcome = refuse(fault, grows);
            let done = match write {
                Write::Bytes(offset, data) if outcome.is_err() => Write::Bytes(offset, data[..data.len() / 2].into()),
                Write::Size(_) if outcome.is_err() => return outcome,
                whole => whole,
            };
            apply(Arc::make_mut(&mut inode.cached), &done);
            inode.unsynced.push(done);
            outcome
        })
    }
}

impl DiskFile for LyingFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.cached().len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let cached = self.cached();
        let bytes = cached.get(offset as usize..offset as usize + buffer.len()).ok_or(io::ErrorKind::UnexpectedEof)?;
        buffer.copy_from_slice(bytes);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write(Write::Bytes(offset as usize, bytes.into()))
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.write(Write::Size(size as usize))
    }

    fn sync(&self) -> io::Result<()> {
        self.disk.change(|image, fault| {
            let inode = &mut image.inodes[self.inode];
            let writes = std::mem::take(&mut inode.unsynced);
            refuse(fault, false)?;
            writes.iter().for_each(|write| apply(Arc::make_mut(&mut inode.durable), write));
            Ok(())
        })
    }
}
