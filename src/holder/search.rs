//! Watches new output for a caller's `wait_for`.

use regex::Regex;

use super::console::Console;
use super::events::Span;
use crate::store::markup::{Decoder, Show};

/// A match may span lines, within this much output.
const WINDOW_BYTES: usize = 8 << 10;

pub struct Search {
    pattern: Regex,
    decoder: Decoder,
    /// The last of these grows with the transcript.
    unread: Vec<Span>,
    /// How many bytes the screen had taken in at the last check.
    checked: Option<u64>,
}

impl Search {
    pub fn new(pattern: Regex, unread: Vec<Span>) -> Self {
        Self { pattern, decoder: Decoder::new(Show::Output, 1), unread, checked: None }
    }

    pub fn has_matched(&mut self, console: &Console) -> bool {
        let screen = console.screen();
        let bytes = screen.counts().bytes;
        if self.checked.replace(bytes) == Some(bytes) {
            return false;
        }
        let transcript = console.transcript().reader();
        let end = transcript.end();
        let mut unread = std::mem::replace(&mut self.unread, vec![(end, end)]);
        if let Some((_, to)) = unread.last_mut() {
            *to = end;
        }
        for chunk in unread.into_iter().flat_map(|(from, to)| transcript.chunks(from, to)) {
            if self.decoder.bytes().len() > WINDOW_BYTES {
                self.decoder.keep_last(WINDOW_BYTES / 2);
            }
            self.decoder.feed(&chunk.bytes);
            if is_in(&self.pattern, self.decoder.bytes()) {
                return true;
            }
        }
        if screen.is_full_screen() {
            let picture = screen.picture();
            return !picture.is_empty() && self.pattern.is_match(&picture);
        }
        let mut with_screen = self.decoder.clone();
        with_screen.feed(screen.unsettled_markup().as_bytes());
        is_in(&self.pattern, with_screen.bytes())
    }
}

/// A line that is still being written counts only if the match does not depend on its ending there,
/// or if the pattern asks for the space after a prompt, as `Password: $` does.
fn is_in(pattern: &Regex, output: &[u8]) -> bool {
    let text = String::from_utf8_lossy(output);
    if text.is_empty() || !pattern.is_match(&text) {
        return false;
    }
    text.ends_with('\n')
        || !pattern.is_match(text.trim_end_matches(' '))
        || ["x", " ", "0"].iter().all(|more| pattern.is_match(&format!("{text}{more}")))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::protocol::compile_pattern;

    #[rstest]
    #[case("^ready$", "ready\n", true)]
    #[case("^ready$", "ready", false)]
    #[case("^ready$", "ready\nmore", true)]
    #[case("^ready", "ready", true)]
    #[case(r"\bready\b", "ready", false)]
    #[case(r"port \d+$", "port 80", false)]
    #[case(r"^\S+$", "half", false)]
    #[case("^ready.*$", "ready on", true)]
    #[case("Password: $", "Password: ", true)]
    #[case(r"^ready\s*$", "ready ", false)]
    #[case(".", "", false)]
    fn a_match_waits_for_the_end_of_its_line(
        #[case] pattern: &str,
        #[case] output: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_in(&compile_pattern("", pattern).unwrap(), output.as_bytes()), expected);
    }
}
