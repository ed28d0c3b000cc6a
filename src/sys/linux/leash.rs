//! Lets a process run until it is about to use a connection that it already has.
//!
//! It is traced from one system call to the next. It may open new connections and read from any, so
//! a database client can cancel its statement and show the answer, but cannot send another.

use std::fs;
use std::mem::MaybeUninit;

use libc::{c_int, c_long};

use super::procfs::{numbered_entries, read_short};
use crate::sys::types::Pid;

/// With `PTRACE_O_TRACESYSGOOD`, the code of a stop at a system call.
const AT_CALL: c_int = libc::SIGTRAP | 0x80;
/// The event in the code of a stop that is no signal's delivery.
const EVENT_STOP: c_int = 128;
/// Their first argument is a descriptor. A client closes its connection to make another.
const USES: [c_long; 6] = [
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
    libc::SYS_close,
];
/// A new process would not be on the leash.
const ESCAPES: &[c_long] = &[
    libc::SYS_clone,
    libc::SYS_clone3,
    libc::SYS_execve,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_fork,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_vfork,
];

/// The process stays traced until it or we have ended.
pub struct Leash {
    pid: Pid,
    connections: Vec<Pid>,
}

impl Leash {
    /// It takes effect at the process's next signal. `None` if the system does not allow it.
    pub fn attach(pid: Pid) -> Option<Self> {
        read_short(&format!("/proc/{pid}/syscall")).ok()?;
        let is_connection = |fd: &Pid| {
            let target = fs::read_link(format!("/proc/{pid}/fd/{fd}")).unwrap_or_default();
            *fd > libc::STDERR_FILENO && target.to_string_lossy().starts_with("socket:")
        };
        let mut connections = numbered_entries(&format!("/proc/{pid}/fd"));
        connections.retain(is_connection);
        let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL;
        // SAFETY: this request takes no pointer.
        let result = unsafe { libc::ptrace(libc::PTRACE_SEIZE, pid, 0usize, options as usize) };
        (result == 0).then_some(Self { pid, connections })
    }

    /// Lets it go on if it has stopped, which SIGCHLD tells of. Returns whether it is held for good.
    pub fn advance(&mut self) -> bool {
        while let Some(stop) = self.stop() {
            if stop.si_code == AT_CALL && self.is_at_end() {
                return true;
            }
            let is_delivery = stop.si_code != AT_CALL && stop.si_code >> 8 != EVENT_STOP;
            let signal = if is_delivery { stop.si_signo } else { 0 };
            // SAFETY: this request takes no pointer.
            unsafe { libc::ptrace(libc::PTRACE_SYSCALL, self.pid, 0usize, signal as usize) };
        }
        false
    }

    fn stop(&self) -> Option<libc::siginfo_t> {
        let mut stop = MaybeUninit::<libc::siginfo_t>::zeroed();
        // SAFETY: the kernel writes one `siginfo_t`, for which zeros are valid too.
        unsafe {
            let result = libc::ptrace(libc::PTRACE_GETSIGINFO, self.pid, 0usize, stop.as_mut_ptr());
            (result == 0).then(|| stop.assume_init())
        }
    }

    /// Also if its call cannot be read.
    fn is_at_end(&self) -> bool {
        let call = read_short(&format!("/proc/{}/syscall", self.pid)).unwrap_or_default();
        let mut words = call.split(' ');
        let Some(number) = words.next().and_then(|word| word.parse().ok()) else { return true };
        let first = words.next().and_then(|word| Pid::from_str_radix(word.get(2..)?, 16).ok());
        ESCAPES.contains(&number)
            || (USES.contains(&number) && first.is_some_and(|fd| self.connections.contains(&fd)))
    }
}
