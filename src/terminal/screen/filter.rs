//! Prepares bytes for the emulator: whole characters, and no control string that never ends.
//!
//! A real terminal swallows everything after a stray `ESC ]` until a terminator happens by. We
//! give such a string up at the next newline and show what it held.

const ESCAPE: char = '\x1b';
/// Beyond this a control string is an image or a clipboard, which we have no use for.
const STRING_BYTES: usize = 64 << 10;

pub enum Piece<'a> {
    Text(&'a str),
    /// The payload of an operating system command, and the terminator that it came with.
    Command(&'a str, &'static str),
    /// The text that follows was not all UTF-8.
    StrayBytes,
}

#[derive(Default, Clone, Copy)]
enum FilterState {
    #[default]
    Ground,
    Escape,
    String {
        is_command: bool,
    },
}

#[derive(Default)]
pub struct Filter {
    state: FilterState,
    partial_character: Vec<u8>,
    payload: String,
}

impl Filter {
    pub fn feed(&mut self, bytes: &[u8], emit: &mut impl FnMut(Piece)) {
        let joined;
        let bytes = if self.partial_character.is_empty() {
            bytes
        } else {
            joined = [&std::mem::take(&mut self.partial_character), bytes].concat();
            &joined
        };
        let (whole, partial) = bytes.split_at(bytes.len() - unfinished_character(bytes));
        self.partial_character.extend_from_slice(partial);
        match std::str::from_utf8(whole) {
            Ok(text) => self.feed_text(text, emit),
            Err(_) => {
                emit(Piece::StrayBytes);
                self.feed_text(&String::from_utf8_lossy(whole), emit);
            }
        }
    }

    /// Gives up on whatever is unfinished.
    pub fn finish(&mut self, emit: &mut impl FnMut(Piece)) {
        emit(Piece::Text(&std::mem::take(&mut self.payload)));
        emit(Piece::Text(&String::from_utf8_lossy(&std::mem::take(&mut self.partial_character))));
        self.state = FilterState::Ground;
    }

    fn feed_text(&mut self, mut text: &str, emit: &mut impl FnMut(Piece)) {
        while let Some(first) = text.chars().next() {
            text = match self.state {
                FilterState::Ground => {
                    let (plain, rest) = text.split_once(ESCAPE).unwrap_or((text, ""));
                    emit(Piece::Text(plain));
                    if plain.len() < text.len() {
                        self.state = FilterState::Escape;
                    }
                    rest
                }
                FilterState::Escape if matches!(first, ']' | 'P' | 'X' | '^' | '_') => {
                    self.state = FilterState::String { is_command: first == ']' };
                    &text[1..]
                }
                FilterState::Escape => {
                    if matches!(first, ' '..='~') {
                        emit(Piece::Text("\x1b"));
                    }
                    self.state = FilterState::Ground;
                    text
                }
                FilterState::String { is_command } => self.feed_string(text, is_command, emit),
            };
        }
    }

    fn feed_string<'a>(
        &mut self,
        text: &'a str,
        is_command: bool,
        emit: &mut impl FnMut(Piece),
    ) -> &'a str {
        let end = text.find(['\x07', ESCAPE, '\x18', '\x1a', '\n']).unwrap_or(text.len());
        for c in text[..end].chars() {
            if self.payload.len() < STRING_BYTES {
                self.payload.push(c);
            }
        }
        let rest = &text[end..];
        let Some(terminator) = rest.chars().next() else { return rest };
        let payload = std::mem::take(&mut self.payload);
        match terminator {
            '\n' => emit(Piece::Text(payload.trim_end_matches('\r'))),
            '\x07' if is_command => emit(Piece::Command(&payload, "\x07")),
            ESCAPE if is_command => emit(Piece::Command(&payload, "\x1b\\")),
            _ => {}
        }
        if terminator == '\n' {
            emit(Piece::Text("\r"));
        }
        self.state = FilterState::Ground;
        rest
    }
}

/// How many bytes at the end begin a character that more bytes could finish.
fn unfinished_character(bytes: &[u8]) -> usize {
    let is_unfinished = |length: &usize| {
        std::str::from_utf8(&bytes[bytes.len() - length..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_unfinished).unwrap_or(0)
}
