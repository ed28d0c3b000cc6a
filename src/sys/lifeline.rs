//! Ties sessions to the life of a server. The server holds a FIFO open, and the kernel closes it
//! however the server ends. Its path is inherited, so sessions started by those sessions are
//! tied as well.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::types::Interest;

pub const VARIABLE: &str = "REPLHOLD_LIFELINE";

pub struct Lifeline {
    pub path: PathBuf,
    fifo: Option<File>,
}

impl Lifeline {
    /// The server's end.
    pub fn hold(path: PathBuf) -> io::Result<Self> {
        let name = std::ffi::CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `name` is a valid C string.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { fifo: Some(OpenOptions::new().read(true).write(true).open(&path)?), path })
    }

    /// A holder's end, if its server has asked for one.
    pub fn inherited() -> Option<Self> {
        let path = Path::new(&std::env::var_os(VARIABLE)?).to_owned();
        let fifo = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(&path).ok();
        Some(Self { path, fifo })
    }

    pub fn interest(&self) -> Option<Interest> {
        self.fifo.as_ref().map(|fifo| Interest::new(fifo, false))
    }

    /// For a holder that has just started. Later, being readable says as much: nobody writes, and
    /// on macOS the first read takes the end of the file away from all other readers.
    pub fn is_cut(&mut self) -> bool {
        self.fifo.as_mut().is_none_or(|fifo| matches!(fifo.read(&mut [0; 64]), Ok(0)))
    }

    pub fn remove(&self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
