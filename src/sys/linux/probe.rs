//! Reads which system call each thread is blocked in, and on which descriptors.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use libc::c_long;
use rustix::fs::FileType;

use super::procfs::{numbered_entries, read_at, read_short};
use crate::sys::types::{Activity, Identity, Pid, Process, State};

/// A wait on more descriptors than this belongs to a server, not to a prompt.
const DESCRIPTORS: u64 = 1024;
const REMEMBERED_THREADS: usize = 4096;
/// Calls from this number on are newer than this code, or another ABI's, and may wait for anything.
const FIRST_UNKNOWN_CALL: c_long = 451;
/// Event loops that wait on each other, as GLib's inside Qt's.
const NESTED_EPOLLS: usize = 3;
const NAP: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
struct Syscall {
    number: c_long,
    arguments: [u64; 6],
}

pub struct Probe {
    terminal: Identity,
    /// After a stop, a timed wait shows as `restart_syscall` with its arguments intact.
    earlier: HashMap<Pid, Syscall>,
}

impl Probe {
    pub fn new(terminal: Identity) -> Self {
        Self { terminal, earlier: HashMap::new() }
    }

    /// What each thread does, the main thread first.
    pub fn threads(&mut self, process: &Process) -> Vec<Activity> {
        if matches!(process.state, State::Stopped | State::Traced) {
            return vec![Activity::Blocked];
        }
        if self.earlier.len() > REMEMBERED_THREADS {
            self.earlier.clear();
        }
        let pid = process.pid;
        let others = match process.threads {
            1 => Vec::new(),
            _ => numbered_entries(&format!("/proc/{pid}/task")),
        };
        let threads = std::iter::once(pid).chain(others.into_iter().filter(|&tid| tid != pid));
        let activity = |tid| match self.thread(pid, tid) {
            // It was woken, or is busy inside the call: that is no wait for us.
            _ if tid == pid && process.state == State::Running => Activity::Running,
            Ok(activity) => activity,
            Err(_) if tid != pid && !is_there(pid, tid) => Activity::Blocked,
            Err(_) => Activity::from_state(process),
        };
        threads.map(activity).collect()
    }

    fn thread(&mut self, pid: Pid, tid: Pid) -> io::Result<Activity> {
        let text = read_short(&format!("/proc/{pid}/task/{tid}/syscall"))?;
        let mut words = text.split_whitespace();
        let Some(number) = words.next().and_then(|word| word.parse().ok()).filter(|&n| n >= 0)
        else {
            // A thread that has left has no stack.
            let has_left = text.trim_end().ends_with(" 0x0 0x0");
            return Ok(if has_left { Activity::Blocked } else { Activity::Running });
        };
        let values: Vec<u64> =
            words.filter_map(|word| u64::from_str_radix(word.get(2..)?, 16).ok()).collect();
        let (Some(&arguments), Some(&stack)) = (values.first_chunk(), values.get(6)) else {
            return Ok(Activity::Unknown);
        };
        if stack <= u64::from(u32::MAX) {
            // A 32-bit program, whose calls have other numbers.
            return Ok(Activity::Unknown);
        }
        let mut call = Syscall { number, arguments };
        if number == libc::SYS_restart_syscall {
            match self.earlier.get(&tid) {
                Some(earlier) if earlier.arguments[..3] == arguments[..3] => call = *earlier,
                _ => return Ok(Activity::Unknown),
            }
        }
        self.earlier.insert(tid, call);
        // A thread's own folder has the process's files, also once the main thread has left.
        let inspector = Inspector { pid: tid, terminal: &self.terminal };
        Ok(match inspector.activity(call)? {
            listening @ Activity::Listening { .. } => listening,
            _ if tid == pid && inspector.has_signalling_stdin() => Activity::Unknown,
            other => other,
        })
    }
}

fn sleep_of(length: Option<Duration>) -> Activity {
    if length.is_some_and(|length| length <= NAP) { Activity::Napping } else { Activity::Sleeping }
}

fn time_until(deadline: Duration) -> Duration {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    deadline.saturating_sub(Duration::new(now.tv_sec as u64, now.tv_nsec as u32))
}

fn is_epoll(call: c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if call == libc::SYS_epoll_wait {
        return true;
    }
    matches!(call, libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2)
}

fn is_there(pid: Pid, tid: Pid) -> bool {
    std::path::Path::new(&format!("/proc/{pid}/task/{tid}")).exists()
}

/// Follows a call's arguments into its process.
struct Inspector<'a> {
    pid: Pid,
    terminal: &'a Identity,
}

impl Inspector<'_> {
    fn activity(
        &self,
        Syscall { number, arguments: [a, b, c, d, e, _] }: Syscall,
    ) -> io::Result<Activity> {
        let milliseconds = |value: u64| u64::try_from(value as i32).ok().map(Duration::from_millis);
        let (descriptors, timeout) = match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_preadv2 | libc::SYS_splice => {
                (vec![a as i32], None)
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => (self.polled(a, b)?, milliseconds(c)),
            libc::SYS_ppoll => (self.polled(a, b)?, self.duration(c, 1)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => (self.selected(a, b)?, self.duration(e, 1000)?),
            libc::SYS_pselect6 => (self.selected(a, b)?, self.duration(e, 1)?),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => (self.registered(a)?, milliseconds(d)),
            libc::SYS_epoll_pwait => (self.registered(a)?, milliseconds(d)),
            libc::SYS_epoll_pwait2 => (self.registered(a)?, self.duration(d, 1)?),
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => {
                return Ok(Activity::WaitingForChild);
            }
            libc::SYS_nanosleep => return Ok(sleep_of(self.duration(a, 1).ok().flatten())),
            libc::SYS_clock_nanosleep => {
                let mut length = self.duration(c, 1).ok().flatten();
                if b as i32 & libc::TIMER_ABSTIME != 0 {
                    length = length.filter(|_| a as i32 == libc::CLOCK_MONOTONIC).map(time_until);
                }
                return Ok(sleep_of(length));
            }
            libc::SYS_futex if d != 0 => return Ok(Activity::Sleeping),
            libc::SYS_io_uring_enter | FIRST_UNKNOWN_CALL.. => return Ok(Activity::Unknown),
            _ => return Ok(Activity::Blocked),
        };
        let (descriptors, terminals) = self.unnested(descriptors, number);
        Ok(match timeout {
            _ if terminals > 0 => {
                Activity::Listening { terminal_only: terminals == descriptors.len(), timeout }
            }
            // An event loop always watches some descriptors of its own, so its timer says more.
            Some(_) if is_epoll(number) => Activity::Sleeping,
            Some(_) if descriptors.is_empty() => sleep_of(timeout),
            Some(_) => Activity::Awaiting,
            None => Activity::Blocked,
        })
    }

    /// Adds what any epoll instances among `descriptors` watch, unless the terminal is there already.
    /// Also returns how many of them all are the terminal.
    fn unnested(&self, mut descriptors: Vec<i32>, call: c_long) -> (Vec<i32>, usize) {
        let count_terminals = |fds: &[i32]| fds.iter().filter(|&&fd| self.is_terminal(fd)).count();
        let mut terminals = count_terminals(&descriptors);
        let mut searched = if call == libc::SYS_read { descriptors.len() } else { 0 };
        for _ in 0..NESTED_EPOLLS {
            if terminals > 0 {
                break;
            }
            let epolls = descriptors[searched..].iter().filter(|&&fd| self.is_epoll_instance(fd));
            let inner: Vec<i32> =
                epolls.flat_map(|&fd| self.registered(fd as u64).unwrap_or_default()).collect();
            searched = descriptors.len();
            terminals = count_terminals(&inner);
            descriptors.extend(inner);
        }
        (descriptors, terminals)
    }

    fn is_epoll_instance(&self, fd: i32) -> bool {
        let target = std::fs::read_link(format!("/proc/{}/fd/{fd}", self.pid));
        target.is_ok_and(|target| target.as_os_str() == "anon_inode:[eventpoll]")
    }

    /// Whether input at the terminal sends it SIGIO, which ends any wait.
    fn has_signalling_stdin(&self) -> bool {
        let info = read_short(&format!("/proc/{}/fdinfo/0", self.pid)).unwrap_or_default();
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"));
        let flags = flags.and_then(|octal| i32::from_str_radix(octal.trim(), 8).ok());
        flags.is_some_and(|flags| flags & libc::O_ASYNC != 0) && self.is_terminal(0)
    }

    fn is_terminal(&self, fd: i32) -> bool {
        rustix::fs::stat(format!("/proc/{}/fd/{fd}", self.pid)).is_ok_and(|file| {
            let is_ours =
                (file.st_dev, file.st_rdev) == (self.terminal.st_dev, self.terminal.st_rdev);
            let is_dev_tty = file.st_rdev == rustix::fs::makedev(5, 0);
            FileType::from_raw_mode(file.st_mode).is_char_device() && (is_ours || is_dev_tty)
        })
    }

    fn memory(&self, address: u64, length: u64) -> io::Result<Vec<u8>> {
        if address == 0 || length == 0 {
            return Ok(Vec::new());
        }
        let mut bytes = vec![0; length as usize];
        let length = read_at(&format!("/proc/{}/mem", self.pid), &mut bytes, address)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// A `timespec`, or a `timeval` if its fraction counts in units of 1,000 ns.
    fn duration(&self, address: u64, unit_ns: u64) -> io::Result<Option<Duration>> {
        let bytes = self.memory(address, 16)?;
        let ([seconds, fraction], _) = bytes.as_chunks() else { return Ok(None) };
        let fraction = Duration::from_nanos(u64::from_ne_bytes(*fraction).saturating_mul(unit_ns));
        Ok(Some(Duration::from_secs(u64::from_ne_bytes(*seconds)).saturating_add(fraction)))
    }

    /// The descriptors that an array of `pollfd` waits to read.
    fn polled(&self, address: u64, count: u64) -> io::Result<Vec<i32>> {
        let bytes = self.memory(address, count.min(DESCRIPTORS) * 8)?;
        let wanted = |&[a, b, c, d, e, f, _, _]: &[u8; 8]| {
            let (fd, events) = (i32::from_ne_bytes([a, b, c, d]), i16::from_ne_bytes([e, f]));
            (fd >= 0 && events & (libc::POLLIN | libc::POLLRDNORM) != 0).then_some(fd)
        };
        Ok(bytes.as_chunks().0.iter().filter_map(wanted).collect())
    }

    /// The descriptors in an `fd_set`, on a little-endian machine.
    fn selected(&self, count: u64, address: u64) -> io::Result<Vec<i32>> {
        let count = u64::from(count as u32).min(DESCRIPTORS);
        let bits = self.memory(address, count.div_ceil(8))?;
        let is_set = |fd: &i32| bits.get(*fd as usize / 8).is_some_and(|b| b >> (fd % 8) & 1 == 1);
        Ok((0..count as i32).filter(is_set).collect())
    }

    /// The descriptors that an epoll instance watches for input.
    fn registered(&self, epoll: u64) -> io::Result<Vec<i32>> {
        let info = std::fs::read_to_string(format!("/proc/{}/fdinfo/{}", self.pid, epoll as i32))?;
        let wanted = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let fd = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            (events & libc::EPOLLIN as u32 != 0).then_some(fd)
        };
        Ok(info.lines().filter_map(wanted).take(DESCRIPTORS as usize).collect())
    }
}
