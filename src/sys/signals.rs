//! The signals that this process receives.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub use rustix::process::Signal;
use rustix::process::{Resource, Rlimit};
use signal_hook::{flag, low_level};

/// The result becomes readable whenever one of these signals arrives.
pub fn watch(signals: &[Signal]) -> io::Result<UnixStream> {
    let (receiver, sender) = UnixStream::pair()?;
    receiver.set_nonblocking(true)?;
    for signal in signals {
        low_level::pipe::register(signal.as_raw(), sender.try_clone()?)?;
    }
    Ok(receiver)
}

/// Makes these signals do nothing here. Unlike ignored ones, they still act on our children.
pub fn survive(signals: &[Signal]) -> io::Result<()> {
    for signal in signals {
        flag::register(signal.as_raw(), Arc::new(AtomicBool::new(false)))?;
    }
    Ok(())
}

/// Remembers the latest of some signals, in place of their usual effect.
pub struct Caught(Arc<AtomicUsize>);

impl Caught {
    pub fn among(signals: &[Signal]) -> io::Result<Self> {
        let latest = Arc::new(AtomicUsize::new(0));
        for signal in signals {
            flag::register_usize(signal.as_raw(), latest.clone(), signal.as_raw() as usize)?;
        }
        Ok(Self(latest))
    }

    /// Its number, or 0 if none has come.
    pub fn peek(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// The same, and forgets it.
    pub fn take(&self) -> usize {
        self.0.swap(0, Ordering::Relaxed)
    }
}

/// Such as `SIGTERM`.
pub fn name(number: i32) -> String {
    match low_level::signal_name(number) {
        Some(name) => name.to_owned(),
        None => format!("SIG{number}"),
    }
}

/// Ends this process as that signal would, but leaves no core file.
pub fn die_of(number: i32) {
    let _ =
        rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    if low_level::emulate_default_handler(number).is_err() {
        let _ = low_level::raise(number);
    }
}
