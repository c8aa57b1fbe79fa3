//! Finds the cells of many lines at once, for as long as the lines are plain, as nearly all are.
//!
//! - A plain line has the right number of cells and the usual ending. Each cell is a slice of it: nothing in it is
//!   escaped, and any quotes are around the whole.
//! - It gives such a line just the cells that `lines` and `cells` would. Any other line, and every error, is theirs.

use std::ops::Range;

use super::{Dialect, END_MARKER};

/// The lines of one call, and their cells, should stay in the processor's cache while each column is read from them.
const WINDOW_BYTES: usize = 48 << 10;
const NULL: [u32; 2] = [u32::MAX; 2];

pub(crate) struct PlainLines {
    /// Where each cell starts and ends, line after line.
    cells: Vec<[u32; 2]>,
    width: usize,
    /// Whether a line of only delimiters is an empty row, and so is not plain.
    has_empty_rows: bool,
    pub count: usize,
    /// If it is `false`, no cell is NULL.
    pub has_nulls: bool,
    /// With their endings.
    pub bytes: usize,
}

impl PlainLines {
    pub fn new(has_empty_rows: bool) -> Self {
        Self { cells: Vec::new(), width: 0, has_empty_rows, count: 0, has_nulls: false, bytes: 0 }
    }

    /// Takes up to `most` lines of `width` cells from the start of `unread`.
    pub fn split(&mut self, unread: &[u8], ending: &[u8], dialect: &Dialect, width: usize, most: usize) {
        (self.width, self.count, self.has_nulls, self.bytes) = (width, 0, false, 0);
        self.cells.clear();
        let (special, escape) = dialect.quoting.map_or((b'\\', b'\\'), |quoting| (quoting.quote, quoting.escape));
        if escape == dialect.delimiter {
            return;
        }
        let bytes = &unread[..unread.len().min(WINDOW_BYTES)];
        let marked = [dialect.delimiter, special, escape, b'\n', b'\r'];
        let mut marks = Marks { bytes, marked, end: 0, mask: 0 };
        while self.count < most
            && let Some(next) = self.split_line(&mut marks, ending, dialect)
        {
            (self.bytes, self.count) = (next, self.count + 1);
        }
        self.cells.truncate(self.count * width);
    }

    /// Each line's cell at `position`; `None` for NULL.
    pub fn column(&self, position: usize) -> impl Iterator<Item = Option<Range<usize>>> {
        let cells = self.cells.chunks_exact(self.width).map(move |line| line[position]);
        cells.map(|cell| (cell != NULL).then_some(cell[0] as usize..cell[1] as usize))
    }

    /// Returns where the next line starts.
    #[inline(always)]
    fn split_line(&mut self, marks: &mut Marks<'_>, ending: &[u8], dialect: &Dialect) -> Option<usize> {
        let (bytes, [delimiter, special, ..], null) = (marks.bytes, marks.marked, dialect.null.as_bytes());
        let (mut start, mut left) = (self.bytes, self.width);
        let end = loop {
            let mut end = marks.next()?;
            let cell = if bytes[end] != special {
                if end - start == null.len() && bytes[start..end] == *null { NULL } else { [start as u32, end as u32] }
            } else if dialect.quoting.is_some() {
                let close = marks.find(|at| bytes[*at] != delimiter)?;
                let opens = std::mem::replace(&mut end, marks.next()?) == start;
                (opens && bytes[close] == special && end == close + 1).then_some([start as u32 + 1, close as u32])?
            } else {
                end = marks.next()?;
                (bytes[start..end] == *b"\\N" && null == b"\\N").then_some(NULL)?
            };
            self.has_nulls |= cell == NULL;
            self.cells.push(cell);
            (start, left) = (end + 1, left - 1);
            if left == 0 {
                break end;
            }
            if bytes[end] != delimiter {
                return None;
            }
        };
        let ends_as_usual = match *ending {
            [b'\n'] => bytes[end] == b'\n',
            [b'\r', b'\n'] => bytes[end..].starts_with(ending) && marks.next().is_some(),
            _ => false,
        };
        let line = &bytes[self.bytes..end];
        let is_empty = self.has_empty_rows && line.iter().all(|byte| [delimiter, b'"', b' '].contains(byte));
        (ends_as_usual && !is_empty && line != END_MARKER).then_some(end + ending.len())
    }
}

/// The positions of the `marked` bytes. They are found 64 bytes at a time, so the last few bytes are not looked at.
struct Marks<'a> {
    bytes: &'a [u8],
    marked: [u8; 5],
    /// `mask` has a bit for each of the 64 bytes before this.
    end: usize,
    mask: u64,
}

impl Iterator for Marks<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            self.mask = mask_of(self.bytes[self.end..].first_chunk()?, self.marked);
            self.end += 64;
        }
        let at = self.end - 64 + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(at)
    }
}

/// Written so that the compiler compares whole vectors.
#[inline(never)]
fn mask_of(block: &[u8; 64], [a, b, c, d, e]: [u8; 5]) -> u64 {
    /// Moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; 64];
    for (flag, byte) in flags.iter_mut().zip(*block) {
        *flag = u8::from((byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte == e));
    }
    let eights = flags.as_chunks::<8>().0.iter().map(|flags| u64::from_le_bytes(*flags).wrapping_mul(GATHER) >> 56);
    eights.enumerate().fold(0, |mask, (index, bits)| mask | bits << (8 * index))
}
