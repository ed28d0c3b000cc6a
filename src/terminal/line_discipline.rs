//! What the kernel's line discipline does to the bytes that we type.

use std::ops::Range;

use super::typing::EDITING_KEYS;
use crate::sys::pty::Modes;

/// In canonical mode the kernel drops a line's bytes past 4,095, or 1,023 on macOS. The
/// end-of-file key hands over what it has, without a newline.
const LINE_BYTES: usize = 1000;
const RAW_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub enum Stroke {
    /// Write this many bytes.
    Bytes(usize),
    /// Press the end-of-file key to make room.
    HandOver,
}

/// Follows how full the kernel's line buffer is.
#[derive(Default)]
pub struct Line {
    filled: usize,
}

impl Line {
    /// What to write next of `input`, which is not empty.
    pub fn next(&self, input: &[u8], modes: Modes) -> Stroke {
        if !modes.canonical && !modes.echo {
            return Stroke::Bytes(input.len().min(RAW_BYTES));
        }
        let mut room =
            if modes.canonical { LINE_BYTES.saturating_sub(self.filled) } else { LINE_BYTES };
        // One line at a time, so that its echo comes before the program's answer to it.
        if let Some(end) = input.iter().take(room + 1).position(|&byte| ends_line(byte, modes)) {
            return Stroke::Bytes(end + 1);
        }
        while room > 0 && input.get(room).is_some_and(|byte| byte & 0xc0 == 0x80) {
            room -= 1;
        }
        if room == 0 { Stroke::HandOver } else { Stroke::Bytes(room.min(input.len())) }
    }

    pub fn wrote(&mut self, bytes: &[u8], modes: Modes) {
        const KILL_KEYS: [u8; 2] = [0x15, 0x17];
        // Counting too many could put the end-of-file key on an empty line, which ends the input.
        let after = |filled: usize, &byte: &u8| match byte {
            _ if !modes.canonical || ends_line(byte, modes) || KILL_KEYS.contains(&byte) => 0,
            0x7f => filled.saturating_sub(4),
            _ => filled + 1,
        };
        self.filled = bytes.iter().fold(self.filled, after);
    }
}

fn ends_line(byte: u8, modes: Modes) -> bool {
    byte == b'\n'
        || (byte == b'\r' && modes.return_is_newline)
        || byte == modes.end_of_file_key
        || (byte == modes.interrupt_key && modes.signals)
}

/// What the kernel will echo of `input`; nothing if that depends on how it edits the line.
pub fn echo_of(input: &[u8], modes: Modes) -> Vec<u8> {
    if !modes.echo || (modes.canonical && input.iter().any(|byte| EDITING_KEYS.contains(byte))) {
        return Vec::new();
    }
    let mut echo = Vec::with_capacity(input.len() + 1);
    for &byte in input {
        match byte {
            b'\n' if modes.canonical => echo.extend(b"\r\n"),
            b'\r' if modes.return_is_newline => echo.extend(b"\r\n"),
            _ if byte == modes.end_of_file_key && modes.canonical => {
                echo.extend([b'^', byte ^ 0x40, 8, 8].iter().filter(|_| modes.echoes_end_of_file));
            }
            _ if byte != b'\t' && byte.is_ascii_control() => echo.extend([b'^', byte ^ 0x40]),
            _ => echo.push(byte),
        }
    }
    echo
}

/// Where in `output` the awaited `echo` is: all of it, or its start at the very end.
pub fn find_echo(output: &[u8], echo: &[u8]) -> Option<Range<usize>> {
    /// A shorter match at the end of other output could be chance.
    const CONVINCING: usize = 16;
    if let Some(start) = memchr::memmem::find(output, echo) {
        return Some(start..start + echo.len());
    }
    let is_start = |&start: &usize| {
        (start == 0 || output.len() - start >= CONVINCING) && echo.starts_with(&output[start..])
    };
    (output.len().saturating_sub(echo.len())..output.len()).find(is_start).map(|s| s..output.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_macos_echoes_the_end_of_file_key() {
        assert_eq!(echo_of(b"a\x04", Modes::default()), b"a");
        let macos = Modes { echoes_end_of_file: true, ..Modes::default() };
        assert_eq!(echo_of(b"a\x04", macos), b"a^D\x08\x08");
    }
}
