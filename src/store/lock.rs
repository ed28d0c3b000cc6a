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
