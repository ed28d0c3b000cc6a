//! Named keys, as an xterm sends them.

use crate::error::{Error, Result};

const NAMES: &str = "enter, tab, escape, backspace, delete, insert, space, up, down, left, right, \
                     home, end, pageup, pagedown, f1 to f12, or one character, with any of ctrl-, \
                     alt- and shift- before it";

const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;

/// The bytes of the key `name`. `application` is the terminal's cursor key mode.
pub fn encode(name: &str, application: bool) -> Result<String> {
    let (modifiers, key) = split_modifiers(name);
    sequence(key, modifiers, application).ok_or_else(|| {
        let name: String = name.chars().take(40).collect();
        Error::Refused(format!("Unknown key {name:?}. keys takes {NAMES}. Text goes in input."))
    })
}

/// Whether the key just types a character, and so could be part of a password.
pub fn is_text(name: &str) -> bool {
    encode(name, false).is_ok_and(|bytes| !bytes.starts_with(char::is_control))
}

fn split_modifiers(mut name: &str) -> (u8, &str) {
    let mut modifiers = 0;
    while let Some((prefix, rest)) =
        name.split_once(['-', '+']).filter(|(_, rest)| !rest.is_empty())
    {
        modifiers |= match prefix.to_ascii_lowercase().as_str() {
            "ctrl" | "control" | "c" => CTRL,
            "alt" | "meta" | "m" => ALT,
            "shift" | "s" => SHIFT,
            _ => break,
        };
        name = rest;
    }
    match name.strip_prefix('^') {
        Some(letter) if letter.len() == 1 => (modifiers | CTRL, letter),
        _ => (modifiers, name),
    }
}

fn sequence(key: &str, modifiers: u8, application: bool) -> Option<String> {
    let letter = |letter: char, is_ss3: bool| match modifiers {
        0 if is_ss3 => format!("\x1bO{letter}"),
        0 => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{}{letter}", modifiers + 1),
    };
    let tilde = |number: u8| match modifiers {
        0 => format!("\x1b[{number}~"),
        _ => format!("\x1b[{number};{}~", modifiers + 1),
    };
    if let [only] = key.chars().collect::<Vec<_>>()[..] {
        return character(only, modifiers);
    }
    let key = key.to_ascii_lowercase().replace(['-', '_', ' '], "");
    Some(match key.trim_start_matches("arrow") {
        "enter" | "return" => character('\r', modifiers & ALT)?,
        "tab" if modifiers == SHIFT => "\x1b[Z".to_owned(),
        "tab" => character('\t', modifiers & ALT)?,
        "escape" | "esc" => character('\x1b', modifiers & ALT)?,
        "backspace" => character('\x7f', modifiers & ALT)?,
        "space" => character(' ', modifiers)?,
        "up" => letter('A', application),
        "down" => letter('B', application),
        "right" => letter('C', application),
        "left" => letter('D', application),
        "home" => letter('H', application),
        "end" => letter('F', application),
        "insert" => tilde(2),
        "delete" | "del" => tilde(3),
        "pageup" | "pgup" => tilde(5),
        "pagedown" | "pgdn" => tilde(6),
        function => match function.strip_prefix('f')?.parse::<u8>().ok()? {
            number @ 1..=4 => letter(char::from(b'O' + number), true),
            number @ 5..=12 => tilde([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)]),
            _ => return None,
        },
    })
}

fn character(c: char, modifiers: u8) -> Option<String> {
    let c = match c.to_ascii_uppercase() {
        upper if modifiers & CTRL == 0 => {
            if modifiers & SHIFT == 0 {
                c
            } else {
                upper
            }
        }
        upper @ ('@'..='_' | ' ') => char::from(upper as u8 & 0x1f),
        '?' => '\x7f',
        '/' => '\x1f',
        _ => return None,
    };
    Some(if modifiers & ALT == 0 { c.to_string() } else { format!("\x1b{c}") })
}

/// Whether raw input is most likely a key that its sender spelled as an escape.
pub fn looks_like_mistaken_escape(input: &str) -> bool {
    let input = input.to_ascii_lowercase();
    let is_caret_key = input.len() == 2 && input.starts_with('^');
    let has_real_enter = input.ends_with(['\n', '\r']) && input.trim_end().len() > 8;
    let starts = ["\\x0", "\\x1", "\\x7f", "\\u00", "\\0", "\\e", "ctrl-", "ctrl+", "<esc>", "<c-"];
    let ends = ["\\n", "\\r", "\\x03", "\\x04", "\\x1b"];
    is_caret_key
        || (!has_real_enter && starts.iter().any(|start| input.starts_with(start)))
        || ends.iter().any(|end| input.ends_with(end))
}
