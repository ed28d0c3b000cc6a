//! A pseudo-terminal whose two ends we both keep.
//!
//! Keeping the program's end lets us see unread input, and means that the end of a session is
//! the end of its command, not of whichever child holds the terminal longest.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use portable_pty::{MasterPty, PtySize};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{self, InputModes, LocalModes, SpecialCodeIndex};

use super::os;
pub use super::types::Identity;
use super::types::Pid;

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    /// Owned by `master`, whose own reader and writer would block and hide `errno`.
    master_fd: RawFd,
    slave: OwnedFd,
}

/// How the kernel treats input at this moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Modes {
    /// The kernel edits the line, and the program reads it whole.
    pub canonical: bool,
    pub echo: bool,
    /// Ctrl-C raises a signal.
    pub signals: bool,
    pub return_is_newline: bool,
    pub interrupt_key: u8,
    pub end_of_file_key: u8,
    /// As macOS does: it draws `^D`, and backs over it.
    pub echoes_end_of_file: bool,
    /// After this many tenths of a second, a `read` with no input returns anyway.
    pub read_timeout: Option<u8>,
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            canonical: true,
            echo: true,
            signals: true,
            return_is_newline: true,
            interrupt_key: 0x03,
            end_of_file_key: 0x04,
            echoes_end_of_file: false,
            read_timeout: None,
        }
    }
}

impl Pty {
    pub fn open(columns: u16, rows: u16) -> io::Result<Self> {
        let pair = portable_pty::native_pty_system().openpty(size(columns, rows));
        let pair = pair.map_err(with_errno)?;
        let (Some(master_fd), Some(path)) = (pair.master.as_raw_fd(), pair.master.tty_name())
        else {
            return Err(io::Error::other("the new terminal has no name under /dev"));
        };
        // The pair's own slave offers only its spawn, which closes a kernel's channel.
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(path, flags, Mode::empty())?;

        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes.insert(InputModes::IUTF8);
        // With flow control on, one stray Ctrl-S would freeze the session.
        settings.input_modes.remove(InputModes::IXON);
        // These keys would suspend the program later, drop its output, or print a status line.
        settings.special_codes[SpecialCodeIndex::VDISCARD] = libc::_POSIX_VDISABLE;
        #[cfg(target_os = "macos")]
        for key in [SpecialCodeIndex::VDSUSP, SpecialCodeIndex::VSTATUS] {
            settings.special_codes[key] = libc::_POSIX_VDISABLE;
        }
        termios::tcsetattr(&slave, termios::OptionalActions::Now, &settings)?;

        let pty = Self { master: pair.master, master_fd, slave };
        rustix::io::ioctl_fionbio(pty.master_fd(), true)?;
        Ok(pty)
    }

    fn master_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: `master` keeps the descriptor open for as long as `self` lives.
        unsafe { BorrowedFd::borrow_raw(self.master_fd) }
    }

    /// Runs `command` as the leader of a new session on this terminal. The caller reaps it.
    pub fn spawn(&self, mut command: Command, interactive: bool) -> io::Result<Pid> {
        let stdin = if interactive { self.slave.try_clone()?.into() } else { Stdio::null() };
        command.stdin(stdin).stdout(self.slave.try_clone()?).stderr(self.slave.try_clone()?);
        // SAFETY: the closure makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(|| {
                // A signal that the host ignores stays ignored across exec, and Ctrl-C with it.
                for signal in 1..32 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?)
            });
        }
        Ok(command.spawn()?.id() as Pid)
    }

    /// Returns 0 once everything written so far has been read.
    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match rustix::io::retry_on_intr(|| rustix::io::read(self.master_fd(), &mut *buffer)) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::AGAIN) => Ok(0),
            other => Ok(other?),
        }
    }

    /// Returns how many bytes the terminal took.
    pub fn write(&self, bytes: &[u8]) -> usize {
        rustix::io::write(self.master_fd(), bytes).unwrap_or(0)
    }

    pub fn modes(&self) -> Modes {
        let Ok(settings) = termios::tcgetattr(self.master_fd()) else { return Modes::default() };
        let key = |index| settings.special_codes[index];
        let canonical = settings.local_modes.contains(LocalModes::ICANON);
        Modes {
            canonical,
            echo: settings.local_modes.contains(LocalModes::ECHO),
            signals: settings.local_modes.contains(LocalModes::ISIG),
            return_is_newline: settings.input_modes.contains(InputModes::ICRNL),
            interrupt_key: key(SpecialCodeIndex::VINTR),
            end_of_file_key: key(SpecialCodeIndex::VEOF),
            echoes_end_of_file: cfg!(target_os = "macos")
                && settings.local_modes.contains(LocalModes::ECHOCTL),
            read_timeout: (!canonical && key(SpecialCodeIndex::VMIN) == 0)
                .then(|| key(SpecialCodeIndex::VTIME)),
        }
    }

    /// Whether a `read` by the program would return something now. Part of a canonical line
    /// would not.
    ///
    /// Linux hands our writes to the terminal on a kernel thread. Polling the program's end
    /// waits for that thread, which `FIONREAD` does not.
    pub fn has_unread_input(&self) -> bool {
        os::is_readable(&self.slave)
    }

    pub fn discard_unread_input(&self) {
        let _ = termios::tcflush(&self.slave, termios::QueueSelector::IFlush);
    }

    pub fn foreground_group(&self) -> Option<Pid> {
        self.master.process_group_leader()
    }

    /// Its name under `/dev`.
    pub fn path(&self) -> PathBuf {
        self.master.tty_name().unwrap_or_default()
    }

    pub fn identity(&self) -> io::Result<Identity> {
        Ok(rustix::fs::fstat(&self.slave)?)
    }

    pub fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        self.master.resize(size(columns, rows)).map_err(with_errno)
    }
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

/// portable-pty turns the system's error into text, but our advice depends on its number. That is
/// still in `errno`, since the failed call was the last one.
fn with_errno<E>(_: E) -> io::Error {
    let error = io::Error::last_os_error();
    // Linux says this when no terminal is left, and it would be taken for a full disk.
    if error.raw_os_error() == Some(libc::ENOSPC) { Errno::AGAIN.into() } else { error }
}

impl AsRawFd for Pty {
    fn as_raw_fd(&self) -> RawFd {
        self.master_fd
    }
}
