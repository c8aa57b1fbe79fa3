//! The log: a header, then frames of `tag: u64 | length: u32 | crc32: u32 | record`.
//!
//! - A frame is written only after every frame before it has been synced. So a good frame header anywhere proves
//!   that all the bytes before it were once durable, and only the last frame can be torn.
//! - After each sync an empty frame goes at the end, for the next frame to overwrite. It gives the last commit that
//!   same proof, so that damage to it is not taken for a torn write.
//! - The tag is a hash of the frame's offset, length and checksum under the log's own salt, so that neither stale
//!   bytes nor users' data can pass for a header.
//! - Zeros are written ahead of the end. A sync then changes no file metadata, and a full disk shows up before any
//!   frame's header is written. The part of a large frame that lies past the zeros takes their place in this.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Record;
use crate::codec::envelope;
use crate::disk::{File, FileName};
use crate::environment::Environment;
use crate::{Error, Result};

const KIND: envelope::Kind = b"TRKLSLOG";
const FRAME_HEADER_BYTES: usize = 16;
/// The encoding buffer is given up after a record larger than this.
const KEPT_BUFFER_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct LogHeader {
    pub number: u64,
    /// Where the log before this one ends.
    pub previous_end: u64,
    salt: u64,
}

impl LogHeader {
    fn frame_header(&self, offset: u64, length: u32, checksum: u32) -> [u8; FRAME_HEADER_BYTES] {
        let described = u128::from(length) << 64 | u128::from(checksum) << 96;
        let tag = xxh3_64_with_seed(&(described | u128::from(offset)).to_le_bytes(), self.salt);
        (described | u128::from(tag)).to_le_bytes()
    }
}

/// Proof that a record is on disk. Only a sync makes one.
pub(crate) struct Durable(());

pub(crate) enum AppendError {
    /// Nothing was written, and the log can go on.
    Refused(Error),
    /// The record may or may not survive. The log must not be used again.
    InDoubt(Error),
}

pub(crate) struct LogWriter {
    file: File,
    header: LogHeader,
    end: u64,
    zeroed_end: u64,
    growth_bytes: usize,
    buffer: Vec<u8>,
}

impl LogWriter {
    /// Writes a new log's header, for [`LogWriter::install`] to name.
    pub fn prepare(number: u64, previous_end: u64, env: &Environment) -> Result<LogHeader> {
        let salt = xxh3_64_with_seed(&env.options.clock.now().0.to_le_bytes(), number);
        let header = LogHeader { number, previous_end, salt };
        env.folder.prepare(&envelope::seal(KIND, &header)?)?;
        Ok(header)
    }

    pub fn install(header: LogHeader, env: &Environment) -> Result<Self> {
        env.folder.install(FileName::Log(header.number))?;
        let file = env.folder.open_writable(FileName::Log(header.number))?;
        Ok(Self::at(file.size()?, file, header, env))
    }

    /// Goes on with a log that was read back, cutting off its torn tail.
    pub fn resume(contents: &LogContents, env: &Environment) -> Result<Self> {
        let file = env.folder.open_writable(FileName::Log(contents.header.number))?;
        let mut log = Self::at(contents.end as u64, file, contents.header, env);
        log.file.truncate(log.end)?;
        let Some(last) = contents.frames.last() else { return log.file.sync().map(|()| log) };
        // If the last sync failed or never ran, this frame is only in the operating system's cache, which may even
        // count it as clean. It is about to be served, so it must reach the disk.
        let start = last.start - FRAME_HEADER_BYTES;
        log.file.write_at(start as u64, &contents.bytes[start..last.end])?;
        log.file.sync()?;
        log.mark_end();
        Ok(log)
    }

    fn at(end: u64, file: File, header: LogHeader, env: &Environment) -> Self {
        let growth_bytes = env.options.limits.log_growth_bytes;
        Self { file, header, end, zeroed_end: end, growth_bytes, buffer: Vec::new() }
    }

    pub fn number(&self) -> u64 {
        self.header.number
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn append(&mut self, record: &Record) -> Result<Durable, AppendError> {
        let frame = self.frame(record).map_err(AppendError::Refused)?;
        let rest = self.make_room(&frame).map_err(AppendError::Refused)?;
        self.file.write_at(self.end, rest).and_then(|()| self.file.sync()).map_err(AppendError::InDoubt)?;
        self.end += frame.len() as u64;
        self.mark_end();
        if frame.capacity() <= KEPT_BUFFER_BYTES {
            self.buffer = frame;
        }
        Ok(Durable(()))
    }

    fn frame(&mut self, record: &Record) -> Result<Vec<u8>> {
        let mut frame = std::mem::take(&mut self.buffer);
        frame.resize(FRAME_HEADER_BYTES, 0);
        postcard::to_io(record, &mut frame).map_err(Error::internal)?;
        let (header, payload) = frame.split_at_mut(FRAME_HEADER_BYTES);
        let length = u32::try_from(payload.len()).map_err(|_| Error::internal("a log record is over 4 GB"))?;
        header.copy_from_slice(&self.header.frame_header(self.end, length, crc32fast::hash(payload)));
        Ok(frame)
    }

    /// Returns the start of `frame`, as far as it is still to be written.
    fn make_room<'a>(&mut self, frame: &'a [u8]) -> Result<&'a [u8]> {
        /// Small writes keep the operating system from caching the log in large units, each synced whole.
        const ZEROS: [u8; 16 << 10] = [0; 16 << 10];
        let frame_end = self.end + frame.len() as u64;
        if frame_end + FRAME_HEADER_BYTES as u64 <= self.zeroed_end {
            return Ok(frame);
        }
        let room = (self.zeroed_end - self.end) as usize;
        let (rest, tail) = frame.split_at(if room < FRAME_HEADER_BYTES { frame.len() } else { room.min(frame.len()) });
        let (mut filled, target) =
            (self.zeroed_end + tail.len() as u64, frame_end + (FRAME_HEADER_BYTES + self.growth_bytes) as u64);
        if !tail.is_empty() {
            self.file.write_uncached(self.zeroed_end, tail)?;
        }
        while filled < target {
            let length = (ZEROS.len() - filled as usize % ZEROS.len()).min((target - filled) as usize);
            self.file.write_at(filled, &ZEROS[..length])?;
            filled += length as u64;
        }
        self.zeroed_end = filled;
        Ok(rest)
    }

    fn mark_end(&mut self) {
        // The commit is durable with or without the mark, and a disk that fails here fails the next append too.
        if self.file.write_at(self.end, &self.header.frame_header(self.end, 0, 0)).is_ok() {
            self.zeroed_end = self.zeroed_end.max(self.end + FRAME_HEADER_BYTES as u64);
        }
    }
}

/// A log as read back.
pub(crate) struct LogContents {
    pub header: LogHeader,
    file: File,
    bytes: Vec<u8>,
    /// Where each whole record lies.
    frames: Vec<std::ops::Range<usize>>,
    pub end: usize,
    /// What follows the end, if that is neither its mark nor zeros.
    pub torn_bytes: usize,
}

impl LogContents {
    /// `known_end` is for a log that is still being written: what follows it is not looked at.
    pub fn read(number: u64, known_end: Option<u64>, env: &Environment) -> Result<Self> {
        let file = env.folder.open(FileName::Log(number))?;
        let bytes = file.read_at(0, known_end.map_or_else(|| file.size(), Ok)? as usize)?;
        let (header, end) = envelope::unseal::<LogHeader>(KIND, &bytes, &file)?;
        if header.number != number {
            return Err(file.damaged(format!("it holds log {}", header.number)));
        }
        let mut log = Self { header, file, bytes, frames: Vec::new(), end, torn_bytes: 0 };
        while let Some(record) = log.whole_frame_at(log.end) {
            log.end = record.end;
            log.frames.push(record);
        }
        let used = log.bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        let later_frame = (log.end + 1..used).any(|offset| log.frame_header_at(offset).is_some());
        if later_frame || known_end.is_some_and(|known| known != log.end as u64) {
            return Err(log.damaged_at_end());
        }
        let marked = log.frame_header_at(log.end).is_some_and(|(length, _)| length == 0);
        log.torn_bytes = used.saturating_sub(log.end + if marked { FRAME_HEADER_BYTES } else { 0 });
        Ok(log)
    }

    pub fn records(&self) -> impl Iterator<Item = Result<Record>> {
        self.frames.iter().map(|frame| {
            let unreadable = |error| self.file.damaged(format!("the record at offset {}: {error}", frame.start));
            postcard::from_bytes(&self.bytes[frame.clone()]).map_err(unreadable)
        })
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn damaged_at_end(&self) -> Error {
        self.file.damaged(format!("the frame at offset {} was once durable, and fails its checksum now", self.end))
    }

    /// The length and checksum in a good frame header.
    fn frame_header_at(&self, offset: usize) -> Option<(u32, u32)> {
        let stored = self.bytes.get(offset..)?.first_chunk()?;
        let packed = u128::from_le_bytes(*stored);
        let (length, checksum) = ((packed >> 64) as u32, (packed >> 96) as u32);
        (*stored == self.header.frame_header(offset as u64, length, checksum)).then_some((length, checksum))
    }

    fn whole_frame_at(&self, offset: usize) -> Option<std::ops::Range<usize>> {
        let (length, checksum) = self.frame_header_at(offset).filter(|(length, _)| *length > 0)?;
        let record = offset + FRAME_HEADER_BYTES..offset + FRAME_HEADER_BYTES + length as usize;
        (crc32fast::hash(self.bytes.get(record.clone())?) == checksum).then_some(record)
    }
}
