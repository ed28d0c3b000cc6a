//! Cutting a part of a transcript to a budget, reading only its two ends.

use super::{Position, Reader};
use crate::protocol::{Cut, Excerpt, Lines};
use crate::store::markup::{Decoder, Show, char_starts};

/// Left free for the marker that will stand at the cut.
pub(super) const MARKER_CHARS: usize = 130;
const MAX_TAIL_WINDOW: u64 = 16 << 20;

fn string(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}

impl Reader<'_> {
    /// What stands between two positions, less its first `skip_chars` characters.
    pub fn excerpt(
        &self,
        (from, to): (Position, Position),
        show: Show,
        skip_chars: usize,
        max_chars: usize,
    ) -> Excerpt {
        let dropped = self.dropped(from, to);
        let mut head = Decoder::new(show, from.line).skipping(skip_chars);
        let is_whole = self.decode_head(&mut head, (from, to), max_chars + 1);
        let text = head.bytes();
        let unended = text.strip_suffix(b"\n").unwrap_or(text);
        if is_whole && char_starts(unended).nth(max_chars).is_none() {
            return Excerpt { head: string(text), cut: None, dropped };
        }

        let each = max_chars.saturating_sub(MARKER_CHARS).max(max_chars / 2) / 2;
        let mut end = char_starts(text).nth(each).unwrap_or(text.len());
        // Cut between lines, unless that would waste most of the budget.
        if let Some(newline) = memchr::memrchr(b'\n', &text[..end]).filter(|&at| at >= end / 2) {
            end = newline + 1;
        }
        let chars_shown = match memchr::memrchr(b'\n', &text[..end]) {
            Some(newline) => char_starts(&text[newline + 1..end]).count(),
            None => head.skipped() + char_starts(&text[..end]).count(),
        };
        let first = head.line_at(end);
        let (last, tail) = self.tail((from, to), show, each);
        let cut = Cut { lines: Lines { first, last: last.max(first) }, chars_shown, tail };
        Excerpt { head: string(&text[..end]), cut: Some(cut), dropped }
    }

    /// Decodes more than `chars` characters if there are that many, and says if that was all.
    fn decode_head(
        &self,
        decoder: &mut Decoder,
        (from, to): (Position, Position),
        chars: usize,
    ) -> bool {
        let mut expected = from.offset;
        for chunk in self.chunks(from, to) {
            if decoder.bytes().len() / 4 > chars {
                return false;
            }
            if chunk.start.offset != expected {
                decoder.skip_to(chunk.start.line);
            }
            decoder.feed(&chunk.bytes);
            expected = chunk.start.offset + chunk.bytes.len() as u64;
        }
        true
    }

    /// The last `chars` characters or a little less, and the last line that is not all in them.
    pub fn tail(
        &self,
        (from, to): (Position, Position),
        show: Show,
        chars: usize,
    ) -> (u64, String) {
        let mut window = 4 * chars as u64 + 1024;
        let decoder = loop {
            let chunk = self.bytes_before(to, window, from);
            let decoder = Decoder::from_anywhere(show, chunk.start.line, &chunk.bytes);
            let is_all = (chunk.bytes.len() as u64) < window;
            if is_all || decoder.bytes().len() / 4 > chars || window > MAX_TAIL_WINDOW {
                break decoder;
            }
            window *= 4;
        };
        let text = decoder.bytes();
        let mut start = char_starts(text).nth_back(chars).unwrap_or(0);
        let early = &text[start.saturating_sub(1)..start + (text.len() - start) / 2];
        if let Some(newline) = memchr::memchr(b'\n', early).filter(|_| start > 0) {
            start += newline;
        }
        (decoder.line_at(start.saturating_sub(1)), string(&text[start..]))
    }

    /// A fingerprint of all the output between two positions.
    pub fn digest(&self, (from, to): (Position, Position)) -> String {
        let mut decoder = Decoder::new(Show::Output, from.line);
        let mut chunks = self.chunks(from, to).peekable();
        let pieces = std::iter::from_fn(|| {
            decoder.feed(&chunks.next()?.bytes);
            Some(
                decoder
                    .take_lines(if chunks.peek().is_some() { MAX_TAIL_WINDOW as usize } else { 0 })
                    .1,
            )
        });
        crate::store::files::fingerprint(pieces.flatten())
    }

    /// The last line of output that is not blank, or its end.
    pub fn last_line(&self) -> String {
        let (_, tail) = self.tail((Position::default(), self.end()), Show::Output, 1000);
        tail.trim_end().lines().next_back().unwrap_or_default().to_owned()
    }
}
