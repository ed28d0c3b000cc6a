//! What `/proc` says of another process's threads, signals and files.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::c_long;

use super::procfs::numbered_entries;
use crate::sys::types::{AttachObstacle, Pid, SignalState, Thread, ThreadWait};

/// What glibc's mutex holds while a thread waits for it.
const CONTENDED: u64 = 2;
/// Of `__owner` in `pthread_mutex_t`.
const OWNER_OFFSET: u64 = 8;

/// The main thread comes first.
pub fn threads(pid: Pid) -> Vec<Thread> {
    let ids = numbered_entries(&format!("/proc/{pid}/task"));
    let thread = |id| {
        let wait = wait_by_call(pid, id).unwrap_or_else(|| wait_by_channel(pid, id));
        Thread { id, wait }
    };
    ids.into_iter().map(thread).collect()
}

fn wait_by_call(pid: Pid, id: Pid) -> Option<ThreadWait> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{id}/syscall")).ok()?;
    let mut words = text.split_whitespace();
    let Ok(number) = words.next()?.parse::<c_long>() else { return Some(ThreadWait::Running) };
    let mut argument = || u64::from_str_radix(words.next()?.get(2..)?, 16).ok();
    let (first, second, third) = (argument()?, argument()?, argument()?);
    Some(match number {
        libc::SYS_wait4 | libc::SYS_waitid => ThreadWait::Child,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_pause => ThreadWait::EndedBySignal,
        // Where there is no `pause` call, this stands for it.
        libc::SYS_ppoll if second == 0 && third == 0 => ThreadWait::EndedBySignal,
        libc::SYS_rt_sigsuspend | libc::SYS_nanosleep => ThreadWait::EndedBySignal,
        // Python's own sleep has a deadline, and is taken up again.
        libc::SYS_clock_nanosleep if second as i32 & libc::TIMER_ABSTIME == 0 => {
            ThreadWait::EndedBySignal
        }
        // After a stop, a relative `clock_nanosleep` shows as this, with its arguments intact.
        libc::SYS_restart_syscall if first <= libc::CLOCK_MONOTONIC as u64 && second == 0 => {
            ThreadWait::EndedBySignal
        }
        libc::SYS_futex if third == CONTENDED => match mutex_owner(pid, first) {
            Some(owner) => ThreadWait::Lock { owner },
            None => ThreadWait::Other,
        },
        _ => ThreadWait::Other,
    })
}

/// Yama hides a thread's system call, but not the kernel function that it sleeps in.
fn wait_by_channel(pid: Pid, id: Pid) -> ThreadWait {
    let channel = fs::read_to_string(format!("/proc/{pid}/task/{id}/wchan")).unwrap_or_default();
    if channel == "do_wait" {
        ThreadWait::Child
    } else if channel.ends_with("sys_pause") || channel.contains("sigsuspend") {
        ThreadWait::EndedBySignal
    } else if status_field(pid, id, "State:").is_some_and(|state| state.starts_with('R')) {
        ThreadWait::Running
    } else {
        ThreadWait::Other
    }
}

fn mutex_owner(pid: Pid, mutex: u64) -> Option<Pid> {
    let mut owner = [0; 4];
    let memory = File::open(format!("/proc/{pid}/mem")).ok()?;
    memory.read_exact_at(&mut owner, mutex.checked_add(OWNER_OFFSET)?).ok()?;
    Some(Pid::from_ne_bytes(owner)).filter(|&owner| owner > 0)
}

fn status_field(pid: Pid, id: Pid, name: &str) -> Option<String> {
    field(&status(pid, id)?, name).map(str::to_owned)
}

fn status(pid: Pid, id: Pid) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/task/{id}/status")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

/// `None` if the thread has ended.
pub fn signal_state(pid: Pid, thread: Pid, signal: i32) -> Option<SignalState> {
    let status = status(pid, thread)?;
    if field(&status, "State:")?.starts_with(['Z', 'X']) {
        return None;
    }
    let is_in = |set| {
        let mask = u64::from_str_radix(field(&status, set)?, 16).ok()?;
        Some(mask >> (signal - 1) & 1 == 1)
    };
    Some(SignalState {
        is_caught: is_in("SigCgt:")?,
        is_blocked: is_in("SigBlk:")?,
        is_pending: is_in("SigPnd:")?,
    })
}

/// How often the thread has gone to sleep or been put aside. `None` unless it is asleep now.
pub fn sleeps(pid: Pid, thread: Pid) -> Option<u64> {
    let status = status(pid, thread)?;
    let count = |name| field(&status, name)?.parse::<u64>().ok();
    let switches = count("voluntary_ctxt_switches:")? + count("nonvoluntary_ctxt_switches:")?;
    field(&status, "State:")?.starts_with('S').then_some(switches)
}

/// Returns whether the signal could be sent.
pub fn signal_thread(pid: Pid, thread: Pid, signal: i32) -> bool {
    // SAFETY: this call takes no pointer.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, thread, signal) == 0 }
}

/// Whether that descriptor of the process is this file. `None` if we may not see.
pub fn has_open(pid: Pid, descriptor: i32, file: &Path) -> Option<bool> {
    match fs::metadata(format!("/proc/{pid}/fd/{descriptor}")) {
        Ok(open) => {
            let is_same = |file: fs::Metadata| (file.dev(), file.ino()) == (open.dev(), open.ino());
            Some(fs::metadata(file).is_ok_and(is_same))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Some(false),
        Err(_) => None,
    }
}

pub fn executable(pid: Pid) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// The likeliest reason, once an attach has been refused.
pub fn attach_obstacle(pid: Pid) -> AttachObstacle {
    let us = rustix::process::geteuid().as_raw().to_string();
    let users = status_field(pid, pid, "Uid:").unwrap_or_default();
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if users.split_whitespace().any(|user| user != us) {
        AttachObstacle::OtherUser
    } else if executable(pid).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        AttachObstacle::Hidden
    } else if let Ok(scope @ 1..) = scope.trim().parse() {
        AttachObstacle::Yama { scope }
    } else {
        AttachObstacle::Unknown
    }
}
