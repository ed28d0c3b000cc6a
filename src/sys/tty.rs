//! The terminal that a person runs us in.

use std::io;

use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};

/// Columns and rows, if the terminal knows them.
pub fn size() -> Option<(u16, u16)> {
    let size = termios::tcgetwinsize(stdout()).ok()?;
    (size.ws_row > 0).then_some((size.ws_col, size.ws_row))
}

/// Until this is dropped, every key reaches us at once and unchanged.
pub struct RawMode {
    before: Termios,
}

impl RawMode {
    pub fn enter() -> io::Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Drain, &raw)?;
        Ok(Self { before })
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Drain, &self.before);
    }
}

/// Until this is dropped, what is typed does not show.
pub struct NoEcho {
    before: Termios,
}

impl NoEcho {
    pub fn enter() -> io::Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut silent = before.clone();
        silent.local_modes.remove(termios::LocalModes::ECHO);
        silent.local_modes.insert(termios::LocalModes::ECHONL);
        termios::tcsetattr(stdin(), OptionalActions::Drain, &silent)?;
        Ok(Self { before })
    }
}

impl Drop for NoEcho {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Drain, &self.before);
    }
}
