//! Waiting for a file lock for a limited time.
//!
//! A long wait has two causes. Hundreds of processes may each want a short turn, and then all of
//! them must get one. Or one process is stuck with the lock, and then the others must give up.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// A turn takes milliseconds, so a shorter wait could not tell a stuck lock from a used one.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// How long one turn may take on a machine that is busy starting programs.
const LONGEST_TURN: Duration = Duration::from_secs(5);

/// Locks `file`, or returns `None` if `patience` has run out and the lock no longer changes hands.
/// `progress` returns something that differs after each turn.
pub fn take<T: PartialEq>(
    file: File,
    patience: Duration,
    progress: impl Fn() -> T,
) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => return Ok(Some(file)),
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => {}
    }
    // The system has no lock with a timeout, and hundreds that polled would starve the one that
    // works. If we have given up by the time the thread gets the lock, it lets go at once.
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let _ = sender.send(file.lock().map(|()| file));
    })?;

    // No patience at all means "do not wait for the program", not "do not wait for a turn".
    let mut wait = if patience.is_zero() { LONGEST_TURN } else { patience.max(SHORTEST_WAIT) };
    loop {
        let before = progress();
        if let Ok(locked) = receiver.recv_timeout(wait) {
            return locked.map(Some);
        }
        if progress() == before {
            return Ok(None);
        }
        wait = LONGEST_TURN;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn held_and_wanted() -> (File, File) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let held = file.reopen().unwrap();
        held.lock().unwrap();
        (held, file.into_file())
    }

    #[test]
    fn a_stuck_lock_is_given_up() {
        let (_held, wanted) = held_and_wanted();
        assert!(take(wanted, Duration::from_millis(1), || 0).unwrap().is_none());
    }

    #[test]
    fn a_lock_that_changes_hands_is_awaited_past_the_time_limit() {
        let (held, wanted) = held_and_wanted();
        let looks = Cell::new(0);
        let progress = || {
            looks.set(looks.get() + 1);
            // The third look begins a second wait.
            if looks.get() == 3 {
                held.unlock().unwrap();
            }
            looks.get()
        };
        assert!(take(wanted, Duration::from_millis(1), progress).unwrap().is_some());
    }
}
