//! Refuses a workbook that would unpack to too much, before the library takes any of it into memory.
//!
//! The sizes that the archive states refuse it at once. Each part is then unpacked, to nowhere, to hold it to its size.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use tricklehouse_types::{Result, SqlError, SqlState};

use super::damaged;
use crate::Watcher;

/// Of the parts that the library holds whole: the texts that cells share, the styles and the lists of parts.
const HELD_BYTES: u64 = 128 << 20;
const HELD_NAMES: [&str; 5] = ["sharedstrings", "styles", "theme", "workbook", ".rels"];
/// A real sheet packs to between a fifth and a thirtieth. A small part may pack better.
const MAX_RATIO: u64 = 200;
const SMALL_BYTES: u64 = 16 << 20;
/// Between two tags. A cell holds at most 32,767 characters.
const TEXT_BYTES: usize = 4 << 20;

pub(super) fn check(file: &File, watcher: &Watcher) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let mut held = 0_u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (String::from_utf8_lossy(part.name_raw()).to_lowercase(), part.size());
        if HELD_NAMES.iter().any(|held| name.contains(held)) {
            held = held.saturating_add(size);
        }
        if held > HELD_BYTES {
            return Err(too_large(format!("its texts and styles take more than {} MB", HELD_BYTES >> 20)));
        }
        if size > SMALL_BYTES && size / MAX_RATIO > part.compressed_size() {
            return Err(too_large(format!("{name} unpacks to more than {MAX_RATIO} times its size")));
        }
        let mut part = BufReader::with_capacity(64 << 10, part.take(size.saturating_add(1)));
        let (mut unpacked, mut text_bytes) = (0, 0);
        while let bytes @ [_, ..] = part.fill_buf().map_err(damaged)? {
            let length = bytes.len();
            text_bytes = memchr::memrchr(b'<', bytes).map_or(text_bytes + length, |at| length - at);
            if text_bytes > TEXT_BYTES && name.ends_with(".xml") {
                return Err(too_large(format!("{name} has a text of more than {} MB", TEXT_BYTES >> 20)));
            }
            unpacked += length as u64;
            part.consume(length);
            watcher(0)?;
        }
        if unpacked != size {
            return Err(damaged(format!("{name} is not of the size that it states")));
        }
    }
    Ok(())
}

fn too_large(why: String) -> SqlError {
    SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("the workbook is too large: {why}")).with_hint("Save it as CSV.")
}
