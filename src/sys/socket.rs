//! Unix sockets at paths of any length, open to this user alone.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::os;

/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
const PATH_BYTES: usize = 100;

pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(path);
    let listener = by_short_path(path, |path| UnixListener::bind(path))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let stream = by_short_path(path, |path| UnixStream::connect(path))?;
    if !is_own_user(&stream) {
        return Err(io::Error::other("the socket belongs to another user"));
    }
    Ok(stream)
}

/// Lets the runtime wait on `stream`, for this one kind of readiness.
pub fn watch(stream: UnixStream, interest: Interest) -> io::Result<AsyncFd<UnixStream>> {
    // SAFETY: the stream owns its descriptor, which so stays open and the same while it is watched.
    Ok(unsafe { AsyncFd::register_with_interest(stream, interest) }?)
}

pub fn is_own_user(stream: &UnixStream) -> bool {
    os::peer_uid(stream).is_ok_and(|uid| uid == rustix::process::geteuid().as_raw())
}

fn by_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > PATH_BYTES => {
            os::with_short_alias(folder, |alias| open(&alias.join(name)))
        }
        _ => open(path),
    }
}

/// The one that this process was given as `descriptor`, for it alone from now on.
pub fn inherited(descriptor: std::os::fd::RawFd) -> io::Result<UnixStream> {
    // SAFETY: the parent has passed this number for us to own, and nothing else here uses it.
    let socket: UnixStream = unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) };
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}
