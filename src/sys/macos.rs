//! macOS, through libproc. It does not say what a thread waits for, so the fallback always judges.

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::types::{Activity, Identity, Interest, Pid, Process, State};

pub const ADOPTS_ORPHANS: bool = false;

/// macOS always hands orphans to launchd.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub struct Probe;

impl Probe {
    pub fn new(_: Identity) -> Self {
        Self
    }

    pub fn threads(&mut self, process: &Process) -> Vec<Activity> {
        vec![Activity::from_state(process)]
    }
}

/// Listing pids is one call here, so the new ones are simply those not in the last list.
pub struct Newcomers(Vec<Pid>);

impl Newcomers {
    pub fn from_now() -> Self {
        Self(all_pids())
    }

    pub fn take(&mut self) -> Vec<Pid> {
        let before = std::mem::replace(&mut self.0, all_pids());
        self.0.iter().copied().filter(|pid| before.binary_search(pid).is_err()).collect()
    }
}

/// A process cannot be followed from one system call to the next here.
pub enum Leash {}

impl Leash {
    pub fn attach(_: Pid) -> Option<Self> {
        None
    }

    pub fn advance(&mut self) -> bool {
        match *self {}
    }
}

pub fn all_pids() -> Vec<Pid> {
    // SAFETY: the second call is told the size of its buffer in bytes.
    let mut pids = unsafe {
        let room = libc::proc_listallpids(std::ptr::null_mut(), 0).max(0) as usize + 256;
        let mut pids = vec![0; room];
        let bytes = size_of_val(pids.as_slice()) as i32;
        let count = libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes);
        pids.truncate(count.max(0) as usize);
        pids
    };
    pids.sort_unstable();
    pids
}

/// # Safety
/// `T` must be the plain C structure that `flavor` fills.
unsafe fn info<T>(pid: Pid, flavor: i32) -> Option<T> {
    let size = size_of::<T>() as i32;
    // SAFETY: zeroes are valid for a plain C structure, and the call is told its size.
    unsafe {
        let mut info: T = std::mem::zeroed();
        (libc::proc_pidinfo(pid, flavor, 0, (&raw mut info).cast(), size) == size).then_some(info)
    }
}

/// The parts of a `kinfo_proc`, which the `libc` crate lacks, by their offsets on both 64-bit
/// architectures. Unlike `PROC_PIDTBSDINFO`, it is also given for another user's process.
struct KernelInfo([u8; 648]);

impl KernelInfo {
    const STARTED_SECONDS: usize = 0;
    const STARTED_MICROSECONDS: usize = 8;
    const FLAGS: usize = 32;
    const STATUS: usize = 36;
    const PID: usize = 40;
    const NAME: std::ops::Range<usize> = 243..260;
    const PARENT: usize = 560;
    const GROUP: usize = 564;

    fn of(pid: Pid) -> Option<Self> {
        let mut name = [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid];
        let mut info = Self([0; _]);
        let mut length = info.0.len();
        let (buffer, none) = (info.0.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the call is told the size of its buffer.
        let result = unsafe { libc::sysctl(name.as_mut_ptr(), 4, buffer, &mut length, none, 0) };
        // A process that does not exist gives no error, and no bytes.
        (result == 0 && length == info.0.len() && info.number(Self::PID) == pid).then_some(info)
    }

    fn number(&self, offset: usize) -> i32 {
        self.0[offset..].first_chunk().map_or(0, |bytes| i32::from_ne_bytes(*bytes))
    }

    fn is_traced(&self) -> bool {
        const P_TRACED: i32 = 0x800;
        self.number(Self::FLAGS) & P_TRACED != 0
    }
}

pub fn process(pid: Pid) -> Option<Process> {
    let kernel = KernelInfo::of(pid)?;
    // SAFETY: the structure matches the flavor.
    let task: Option<libc::proc_taskinfo> = unsafe { info(pid, libc::PROC_PIDTASKINFO) };
    let name = kernel.0[KernelInfo::NAME].split(|&byte| byte == 0).next()?;
    let seconds = u64::from(kernel.number(KernelInfo::STARTED_SECONDS) as u32);
    Some(Process {
        pid,
        parent: kernel.number(KernelInfo::PARENT),
        group: kernel.number(KernelInfo::GROUP),
        // SAFETY: a plain call.
        session: unsafe { libc::getsid(pid) },
        name: String::from_utf8_lossy(name).into_owned(),
        state: match u32::from(kernel.0[KernelInfo::STATUS]) {
            libc::SZOMB => State::Dead,
            libc::SSTOP if kernel.is_traced() => State::Traced,
            libc::SSTOP => State::Stopped,
            _ if task.is_some_and(|task| task.pti_numrunning > 0) => State::Running,
            _ => State::Sleeping,
        },
        threads: task.map_or(1, |task| task.pti_threadnum as usize),
        cpu: task.map_or(Duration::ZERO, |task| cpu(task.pti_total_user + task.pti_total_system)),
        resident_bytes: task.map_or(0, |task| task.pti_resident_size),
        started: seconds * 1_000_000 + kernel.number(KernelInfo::STARTED_MICROSECONDS) as u64,
    })
}

pub fn has_running_thread(pid: Pid) -> bool {
    process(pid).is_some_and(|process| process.state == State::Running)
}

/// Rounds to Linux's 10 ms, so that a mere wake-up does not count as work.
fn cpu(ticks: u64) -> Duration {
    let nanoseconds = if cfg!(target_arch = "aarch64") { ticks / 3 * 125 } else { ticks };
    Duration::from_millis(nanoseconds / 10_000_000 * 10)
}

/// A process's argument count, and its arguments followed by its environment.
fn start_strings(pid: Pid) -> Option<(usize, Vec<String>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut bytes = vec![0u8; 256 << 10];
    let mut length = bytes.len();
    let (buffer, none) = (bytes.as_mut_ptr().cast(), std::ptr::null_mut());
    // SAFETY: the call is told the size of its buffer.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut length, none, 0) } != 0 {
        return None;
    }
    let (count, strings) = bytes.get(..length)?.split_first_chunk()?;
    let strings = String::from_utf8_lossy(strings);
    let after_path = strings.split('\0').filter(|string| !string.is_empty()).skip(1);
    Some((u32::from_ne_bytes(*count) as usize, after_path.map(str::to_owned).collect()))
}

pub fn arguments(pid: Pid) -> Vec<String> {
    let (count, strings) = start_strings(pid).unwrap_or_default();
    strings.into_iter().take(count).collect()
}

/// The processes that were started with this `NAME=value` in their environment.
pub fn carrying_variable(assignment: &str) -> Vec<Pid> {
    let carries = |pid: &Pid| {
        let (count, strings) = start_strings(*pid).unwrap_or_default();
        strings.iter().skip(count).any(|entry| entry == assignment)
    };
    all_pids().into_iter().filter(carries).collect()
}

/// The debugger that is attached to this process, which on macOS becomes its parent.
pub fn tracer(pid: Pid) -> Option<Pid> {
    KernelInfo::of(pid).filter(KernelInfo::is_traced).map(|info| info.number(KernelInfo::PARENT))
}

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// macOS has no subreapers.
pub fn prepare_holder() -> io::Result<()> {
    Ok(())
}

/// Its timers need no help.
pub fn sharpen_timers() {}

pub fn peer_uid(stream: &UnixStream) -> io::Result<u32> {
    let (mut uid, mut gid) = (0, 0);
    // SAFETY: a plain call on an open descriptor.
    match unsafe { libc::getpeereid(stream.as_raw_fd(), &mut uid, &mut gid) } {
        0 => Ok(uid),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn with_short_alias<T>(
    folder: &Path,
    using: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let scratch = tempfile::tempdir_in("/tmp")?;
    let alias = scratch.path().join("run");
    std::os::unix::fs::symlink(folder, &alias)?;
    using(&alias)
}

pub fn is_readable(fd: &impl AsFd) -> bool {
    rustix::io::ioctl_fionread(fd).is_ok_and(|count| count > 0)
}

/// Blocks until a descriptor is ready, a signal arrives or the timeout passes.
///
/// `poll` does not work on terminals here.
pub fn wait_for_events(interests: &mut [Interest], timeout: Option<Duration>) {
    let fits = |interest: &&mut Interest| (interest.fd as usize) < libc::FD_SETSIZE;
    let mut timeout = timeout.map(|timeout| libc::timeval {
        tv_sec: timeout.as_secs().min(100_000_000) as _,
        tv_usec: timeout.subsec_micros() as _,
    });
    let timeout = timeout.as_mut().map_or(std::ptr::null_mut(), std::ptr::from_mut);
    // SAFETY: zeroes are empty sets, and only descriptors that fit are put in them.
    unsafe {
        let (mut read, mut write): (libc::fd_set, libc::fd_set) = std::mem::zeroed();
        let mut count = 0;
        for interest in interests.iter_mut().filter(fits) {
            libc::FD_SET(interest.fd, &mut read);
            if interest.write {
                libc::FD_SET(interest.fd, &mut write);
            }
            count = count.max(interest.fd + 1);
        }
        let any = libc::select(count, &mut read, &mut write, std::ptr::null_mut(), timeout) > 0;
        for interest in interests.iter_mut().filter(fits) {
            interest.read = any && libc::FD_ISSET(interest.fd, &read);
            interest.write = any && libc::FD_ISSET(interest.fd, &write);
        }
    }
}

/// Threads are not told apart here without a task port, which only a debugger gets.
pub mod inspection {
    use std::ffi::OsStr;
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use crate::sys::types::{AttachObstacle, Pid, SignalState, Thread};

    pub fn threads(_: Pid) -> Vec<Thread> {
        Vec::new()
    }

    pub fn signal_state(_: Pid, _: Pid, _: i32) -> Option<SignalState> {
        None
    }

    /// The system chooses the thread.
    pub fn signal_thread(pid: Pid, _: Pid, signal: i32) -> bool {
        // SAFETY: a plain call.
        pid > 0 && unsafe { libc::kill(pid, signal) } == 0
    }

    pub fn sleeps(_: Pid, _: Pid) -> Option<u64> {
        None
    }

    pub fn has_open(_: Pid, _: i32, _: &Path) -> Option<bool> {
        None
    }

    pub fn executable(pid: Pid) -> io::Result<PathBuf> {
        let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
        // SAFETY: the call is told the size of its buffer.
        match unsafe { libc::proc_pidpath(pid, path.as_mut_ptr().cast(), path.len() as u32) } {
            length @ 1.. => Ok(OsStr::from_bytes(&path[..length as usize]).into()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn attach_obstacle(_: Pid) -> AttachObstacle {
        AttachObstacle::Unknown
    }
}
