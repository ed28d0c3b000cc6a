//! Writing for a person.

use std::io::{IsTerminal, Write};

use crate::error::Error;
use crate::wording::Audience;

/// Prints a line, and is quiet about a reader such as `head` having left.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn complain(error: &Error) {
    eprintln!("replhold: {}", error.wording().to(Audience::Person));
}

/// Text that anyone may have written: unchanged for a pipe, and [`visible`] for a terminal.
pub fn fit_for_stdout(text: String) -> String {
    if std::io::stdout().is_terminal() { visible(&text) } else { text }
}

/// Spells out the characters with which a text could hide part of itself from its reader.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let controls = character.is_control() && !matches!(character, '\n' | '\t');
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if controls || reorders {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
