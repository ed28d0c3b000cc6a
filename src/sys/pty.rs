//! A pseudo-terminal whose two ends we both keep.
//!
//! Keeping the program's end lets us see unread input, and means that the end of a session is
//! the end of its command, not of whichever child holds the terminal longest.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, LocalModes, SpecialCodeIndex};

use super::os;
use super::process::Pid;

pub struct Pty {
    master: OwnedFd,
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
            read_timeout: None,
        }
    }
}

/// Tells this terminal from every other file.
pub type Identity = rustix::fs::Stat;

impl Pty {
    pub fn open(columns: u16, rows: u16) -> io::Result<Self> {
        let master = rustix::pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let path = rustix::pty::ptsname(&master, Vec::new())?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(path, flags, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;

        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes.insert(InputModes::IUTF8);
        // With flow control on, one stray Ctrl-S would freeze the session.
        settings.input_modes.remove(InputModes::IXON);
        termios::tcsetattr(&slave, termios::OptionalActions::Now, &settings)?;

        let pty = Self { master, slave };
        pty.resize(columns, rows)?;
        Ok(pty)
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
        match rustix::io::retry_on_intr(|| rustix::io::read(&self.master, &mut *buffer)) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Err(Errno::AGAIN) => Ok(0),
            other => Ok(other?),
        }
    }

    /// Returns how many bytes the terminal took.
    pub fn write(&self, bytes: &[u8]) -> usize {
        rustix::io::write(&self.master, bytes).unwrap_or(0)
    }

    pub fn modes(&self) -> Modes {
        let Ok(settings) = termios::tcgetattr(&self.master) else { return Modes::default() };
        let key = |index| settings.special_codes[index];
        let canonical = settings.local_modes.contains(LocalModes::ICANON);
        Modes {
            canonical,
            echo: settings.local_modes.contains(LocalModes::ECHO),
            signals: settings.local_modes.contains(LocalModes::ISIG),
            return_is_newline: settings.input_modes.contains(InputModes::ICRNL),
            interrupt_key: key(SpecialCodeIndex::VINTR),
            end_of_file_key: key(SpecialCodeIndex::VEOF),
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
        // SAFETY: a plain call on an open descriptor.
        let group = unsafe { libc::tcgetpgrp(self.master.as_raw_fd()) };
        (group > 0).then_some(group)
    }

    pub fn identity(&self) -> io::Result<Identity> {
        Ok(rustix::fs::fstat(&self.slave)?)
    }

    pub fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        let size = termios::Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(&self.master, size)?)
    }
}

impl AsRawFd for Pty {
    fn as_raw_fd(&self) -> RawFd {
        self.master.as_raw_fd()
    }
}
