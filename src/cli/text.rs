//! Text that a command takes from its arguments, its standard input or a file.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::error::ErrorKind;

use crate::error::{Doing, Result};
use crate::refuse;

/// The text that was given, or else standard input. That keeps a password out of `ps`.
pub fn text_or_stdin(text: Option<&str>) -> Result<String> {
    match text {
        None | Some("-") => read_stdin(),
        Some(text) => Ok(text.to_owned()),
    }
}

/// The text of a file, or of standard input for `-`.
pub fn read_file(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        return read_stdin();
    }
    let name = path.display().to_string();
    decode(&std::fs::read(path).doing(format_args!("read {name}"))?, &name)
}

pub fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).doing("read standard input")?;
    decode(&bytes, "Standard input")
}

/// clap says that some argument is not UTF-8, but not which. Its other errors are left as they are.
pub fn name_bad_argument(error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::InvalidUtf8 {
        for (number, argument) in std::env::args_os().enumerate().skip(1) {
            if let Err(refusal) = decode(argument.as_bytes(), &format!("argument {number}")) {
                return clap::Error::raw(ErrorKind::InvalidUtf8, format!("{refusal}\n"));
            }
        }
    }
    error
}

/// Another encoding is refused, since a wrong guess at it would run code that nobody wrote.
fn decode(bytes: &[u8], source: &str) -> Result<String> {
    let valid = match std::str::from_utf8(bytes) {
        Ok(text) => return Ok(text.trim_start_matches('\u{feff}').to_owned()),
        Err(error) => error.valid_up_to(),
    };
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        refuse!(
            "{source} is not UTF-8: it begins with the byte order mark of UTF-16. Save it as \
             UTF-8, or convert it with `iconv -f utf-16 -t utf-8`."
        );
    }
    let line = memchr::memchr_iter(b'\n', &bytes[..valid]).count() + 1;
    refuse!(
        "{source} is not UTF-8: line {line} has the byte {:#04x}. Save it as UTF-8, or convert it \
         from its own encoding, as in `iconv -f latin1 -t utf-8`.",
        bytes[valid]
    )
}
