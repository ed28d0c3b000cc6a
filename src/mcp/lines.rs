//! The host's input, a line at a time and in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::outline::Outline;
use crate::protocol::Moment;
use crate::sys::clock;

/// A pipe holds this much, so calls that were written together are read together.
const BUFFER_BYTES: usize = 64 << 10;

pub enum HostLine {
    Whole(Vec<u8>),
    /// All that is kept of one that is over the limit.
    TooLong(Outline),
}

pub struct HostLines<R> {
    input: BufReader<R>,
    max_bytes: usize,
    last_read: Moment,
    /// The line that has not ended yet, and when its first byte was read.
    partial: Option<(HostLine, Moment)>,
}

impl<R: AsyncRead + Unpin> HostLines<R> {
    pub fn new(input: R, max_bytes: usize) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, max_bytes, last_read: clock::now(), partial: None }
    }

    /// The next line and when it began to arrive, or `None` at the end of the input. Nothing is
    /// lost if this is cancelled and called again.
    pub async fn next(&mut self) -> Option<(HostLine, Moment)> {
        loop {
            if self.input.buffer().is_empty() {
                if self.input.fill_buf().await.unwrap_or_default().is_empty() {
                    return self.partial.take();
                }
                self.last_read = clock::now();
            }
            let available = self.input.buffer();
            let newline = memchr::memchr(b'\n', available);
            let length = newline.map_or(available.len(), |at| at + 1);
            let (line, _) =
                self.partial.get_or_insert((HostLine::Whole(Vec::new()), self.last_read));
            line.extend(&available[..length], self.max_bytes);
            self.input.consume(length);
            if newline.is_some() {
                return self.partial.take();
            }
        }
    }
}

impl HostLine {
    fn extend(&mut self, more: &[u8], max_bytes: usize) {
        match self {
            Self::Whole(bytes) => {
                bytes.extend_from_slice(more);
                if bytes.len() > max_bytes {
                    *self = Self::TooLong(Outline::of(bytes));
                }
            }
            Self::TooLong(outline) => outline.feed(more),
        }
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::RequestId;

    use super::*;

    #[tokio::test]
    async fn a_long_line_keeps_its_id_and_spares_the_next() {
        let input = format!("{{\"params\":\"{}\",\"id\":7}}\nlast", "x".repeat(3 * BUFFER_BYTES));
        let mut lines = HostLines::new(input.as_bytes(), 100);
        let Some((HostLine::TooLong(outline), _)) = lines.next().await else { panic!() };
        assert_eq!(outline.id, Some(RequestId::Number(7)));
        assert!(matches!(lines.next().await, Some((HostLine::Whole(last), _)) if last == b"last"));
        assert!(lines.next().await.is_none());
    }

    #[tokio::test]
    async fn lines_that_were_read_together_arrived_together() {
        let mut lines = HostLines::new(&b"one\ntwo\n"[..], 100);
        let (_, first) = lines.next().await.unwrap();
        while clock::now() == first {}
        assert_eq!(lines.next().await.unwrap().1, first);
    }
}
