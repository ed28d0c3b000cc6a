//! Linux, through `/proc`.

mod environments;
pub mod inspection;
mod leash;
mod newcomers;
mod probe;
mod procfs;

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

pub use environments::carrying_variable;
pub use leash::Leash;
pub use newcomers::Newcomers;
pub use probe::Probe;
pub use procfs::{all_pids, arguments, has_running_thread, process, tracer};

use super::types::Interest;

pub const ADOPTS_ORPHANS: bool = true;

/// This very build, even if its file has since been replaced.
pub fn own_executable() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn prepare_holder() -> io::Result<()> {
    rustix::thread::set_name(c"replhold")?;
    adopt_orphans()
}

/// Orphans then stay our descendants: we can end them, and may read their system calls.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// By default a timer may fire 50 µs late, which is a good part of a call. Children inherit this,
/// so it comes after the program has started.
pub fn sharpen_timers() {
    let _ = rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1_000));
}

pub fn peer_uid(stream: &UnixStream) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(stream)?.uid.as_raw())
}

pub fn with_short_alias<T>(
    folder: &Path,
    using: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let folder = std::fs::File::open(folder)?;
    using(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())))
}

pub fn is_readable(fd: &impl AsFd) -> bool {
    let mut polled = [PollFd::new(fd, PollFlags::IN)];
    let _ =
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&Timespec::default())));
    polled[0].revents() == PollFlags::IN
}

/// Blocks until a descriptor is ready, a signal arrives or the timeout passes.
pub fn wait_for_events(interests: &mut [Interest], timeout: Option<Duration>) {
    let mut polled: Vec<PollFd> = interests
        .iter()
        .map(|interest| {
            let write = if interest.write { PollFlags::OUT } else { PollFlags::empty() };
            // SAFETY: the caller keeps its descriptors open during the wait.
            let fd = unsafe { BorrowedFd::borrow_raw(interest.fd) };
            PollFd::from_borrowed_fd(fd, PollFlags::IN | write)
        })
        .collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let _ = rustix::event::poll(&mut polled, timeout.as_ref());
    for (interest, polled) in interests.iter_mut().zip(&polled) {
        interest.read = polled.revents().intersects(!PollFlags::OUT);
        interest.write = polled.revents().contains(PollFlags::OUT);
    }
}
