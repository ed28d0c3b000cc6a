//! Watches new output for a caller's `wait_for`.

use regex::Regex;

use super::session::Session;
use crate::store::markup::{Decoder, Show};
use crate::store::transcript::Position;

/// A match may span lines, within this much output.
const WINDOW_BYTES: usize = 8 << 10;

pub struct Awaited {
    pattern: Regex,
    decoder: Decoder,
    read_to: Position,
    /// How many bytes the screen had taken in at the last check.
    checked: Option<u64>,
}

impl Awaited {
    pub fn new(pattern: Regex, from: Position) -> Self {
        Self {
            pattern,
            decoder: Decoder::new(Show::Output, from.line),
            read_to: from,
            checked: None,
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        !text.is_empty() && self.pattern.is_match(text)
    }

    pub fn has_appeared(&mut self, session: &Session) -> bool {
        let bytes = Some(session.screen.tally().bytes);
        if std::mem::replace(&mut self.checked, bytes) == bytes {
            return false;
        }
        let transcript = session.transcript.reader();
        for chunk in transcript.chunks(self.read_to, transcript.end()) {
            if self.decoder.bytes().len() > WINDOW_BYTES {
                self.decoder.keep_last(WINDOW_BYTES / 2);
            }
            self.decoder.feed(&chunk.bytes);
            if self.is_in(&self.decoder) {
                return true;
            }
        }
        self.read_to = transcript.end();
        if session.screen.is_full_screen() {
            return self.matches(&session.screen.picture());
        }
        let mut with_screen = self.decoder.clone();
        with_screen.feed(session.screen.unsettled_markup().as_bytes());
        self.is_in(&with_screen)
    }

    fn is_in(&self, decoder: &Decoder) -> bool {
        self.matches(&String::from_utf8_lossy(decoder.bytes()))
    }
}
