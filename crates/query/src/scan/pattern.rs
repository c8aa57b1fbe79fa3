//! `LIKE` patterns whose only wildcard is `%`, matched by substring search. Arrow would use a regular
//! expression for any with more than one piece.

use arrow::array::{Array, ByteView, StringViewArray};
use memchr::memmem::Finder;

use super::mask::Mask;

/// The longest text that lies whole in its view.
const INLINE_BYTES: u32 = 12;
/// How far one search runs ahead, across the rows that follow in the same buffer.
const AHEAD_BYTES: usize = 4096;
/// With fewer than one row in this many wanted, most of what lies ahead is not.
const SPARSE: usize = 4;

pub struct Pattern {
    prefix: String,
    middle: Vec<Finder<'static>>,
    suffix: String,
    /// Then the rest is in lower case.
    ignores_case: bool,
}

impl Pattern {
    /// `None` for a pattern with `_` or an escape, or without `%`, or that ignores the case of more than ASCII.
    pub fn new(pattern: &str, ignores_case: bool) -> Option<Self> {
        let pattern =
            if ignores_case { pattern.is_ascii().then(|| pattern.to_ascii_lowercase())? } else { pattern.into() };
        let (prefix, rest) = pattern.split_once('%').filter(|_| !pattern.contains(['_', '\\']))?;
        let (middle, suffix) = rest.rsplit_once('%').unwrap_or(("", rest));
        let middle = middle.split('%').filter(|piece| !piece.is_empty()).map(|piece| Finder::new(piece).into_owned());
        Some(Self { prefix: prefix.to_owned(), middle: middle.collect(), suffix: suffix.to_owned(), ignores_case })
    }

    pub fn can_match(&self, texts: &StringViewArray) -> bool {
        !self.ignores_case || texts.is_ascii()
    }

    /// Keeps the rows that match, or with `negated`, those that do not.
    ///
    /// A search is many times quicker over a long run of bytes than over each short text. So the longest piece is
    /// sought across rows, and only a row that holds it is matched.
    pub fn retain(&self, texts: &StringViewArray, negated: bool, mask: &mut Mask) {
        texts.nulls().iter().for_each(|valid| mask.intersect(valid.inner()));
        let mut lowered = Vec::new();
        let mut passes = |row: usize| negated != self.matches(self.folded(texts.value(row).as_bytes(), &mut lowered));
        let longest = self.middle.iter().max_by_key(|piece| piece.needle().len());
        let Some(piece) = longest.filter(|_| mask.count() * SPARSE >= mask.rows()) else {
            return mask.retain(passes);
        };
        let mut lowered_buffers = vec![Vec::new(); texts.data_buffers().len()];
        let buffers = texts.data_buffers().iter().zip(&mut lowered_buffers);
        let buffers: Vec<_> = buffers.map(|(bytes, lowered)| self.folded(bytes, lowered)).collect();
        let (views, length) = (&texts.views()[..], piece.needle().len());
        // In `buffer`, the piece begins nowhere in `clear`.
        let (mut buffer, mut clear) = (0, 0..0);
        mask.retain(|row| {
            let view = ByteView::from(views[row]);
            let (start, end) = (view.offset as usize, view.offset as usize + view.length as usize);
            let is_behind = view.buffer_index < buffer || (view.buffer_index == buffer && start < clear.start);
            if view.length > INLINE_BYTES && !is_behind {
                if view.buffer_index != buffer || clear.end + length <= end {
                    let bytes = &buffers[view.buffer_index as usize];
                    let ahead = &bytes[start..(end + AHEAD_BYTES).min(bytes.len())];
                    let unfound = (ahead.len() + 1).saturating_sub(length);
                    (buffer, clear) = (view.buffer_index, start..start + piece.find(ahead).unwrap_or(unfound));
                }
                if clear.end + length > end {
                    return negated;
                }
            }
            passes(row)
        });
    }

    #[inline]
    fn folded<'a>(&self, text: &'a [u8], lowered: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.ignores_case {
            return text;
        }
        lowered.clear();
        lowered.extend(text.iter().map(u8::to_ascii_lowercase));
        lowered
    }

    #[inline]
    fn matches(&self, text: &[u8]) -> bool {
        let mut rest = Some(text);
        // Comparing with an empty affix would still call memcmp for each row.
        if !self.prefix.is_empty() {
            rest = rest.and_then(|rest| rest.strip_prefix(self.prefix.as_bytes()));
        }
        if !self.suffix.is_empty() {
            rest = rest.and_then(|rest| rest.strip_suffix(self.suffix.as_bytes()));
        }
        let mut pieces = self.middle.iter();
        rest.and_then(|rest| {
            pieces.try_fold(rest, |rest, piece| Some(&rest[piece.find(rest)? + piece.needle().len()..]))
        })
        .is_some()
    }
}
