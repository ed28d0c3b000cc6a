//! Starting a holder so that nothing the host does to its own children reaches it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::os;

/// A holder's whole command line, by which other holders know to leave it alone.
pub const HOLDER_ARGUMENTS: [&str; 2] = ["replhold", "hold"];

/// The short-lived parent of a new holder, which talks to its client over `connection`.
pub fn holder_command(connection: UnixStream) -> io::Result<Command> {
    let mut command = Command::new(os::own_executable()?);
    command.arg0(HOLDER_ARGUMENTS[0]).arg(HOLDER_ARGUMENTS[1]).current_dir("/");
    command.stdin(OwnedFd::from(connection)).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(0);
    Ok(command)
}

/// Where this program is installed. After an upgrade that is the new release.
pub fn installed_executable() -> PathBuf {
    let path = std::env::current_exe().unwrap_or_else(|_| HOLDER_ARGUMENTS[0].into());
    path.to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(PathBuf::from)
        .unwrap_or(path)
}

/// Continues in an orphaned child with a session of its own, and returns the first connection.
/// Must run before any thread is started or any file is opened.
pub fn become_holder() -> io::Result<UnixStream> {
    // SAFETY: the process has one thread, so the child may go on running any code.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        // SAFETY: ends the parent without running destructors that the child will run.
        _ => unsafe { libc::_exit(0) },
    }
    rustix::process::setsid()?;
    close_inherited_descriptors()?;
    unblock_signals();
    os::prepare_holder()?;
    let connection = rustix::io::fcntl_dupfd_cloexec(rustix::stdio::stdin(), 3)?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    Ok(connection.into())
}

fn close_inherited_descriptors() -> io::Result<()> {
    let listing = std::fs::read_dir("/dev/fd").or_else(|_| std::fs::read_dir("/proc/self/fd"))?;
    let open: Vec<i32> =
        listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > 2) {
        // SAFETY: nothing in this process owns a descriptor above 2 yet.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

fn unblock_signals() {
    // SAFETY: the set is initialised before it is read.
    unsafe {
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
    }
}

/// An interactive shell would otherwise take the host's terminal for its own.
pub fn without_terminal(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: the closure makes only an async-signal-safe call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}
