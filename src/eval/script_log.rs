//! What a workflow's script prints.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::process::Command;

/// Files, since a server that the script leaves running would keep a pipe open. They may hold the
/// answers, so they have no names.
pub struct ScriptLog {
    stdout: File,
    stderr: File,
}

pub struct Printed {
    pub stdout: String,
    /// The standard output, and then the standard error.
    pub all: String,
}

impl ScriptLog {
    pub fn new() -> io::Result<Self> {
        Ok(Self { stdout: tempfile::tempfile()?, stderr: tempfile::tempfile()? })
    }

    pub fn attach(&self, command: &mut Command) -> io::Result<()> {
        command.stdout(self.stdout.try_clone()?).stderr(self.stderr.try_clone()?);
        Ok(())
    }

    pub fn read(&self) -> Printed {
        let (stdout, stderr) = (contents(&self.stdout), contents(&self.stderr));
        let gap = if stdout.is_empty() || stdout.ends_with('\n') { "" } else { "\n" };
        Printed { all: format!("{stdout}{gap}{stderr}"), stdout }
    }
}

/// Reads without moving the position, at which a server may still be writing.
fn contents(log: &File) -> String {
    let mut bytes = vec![0; log.metadata().map_or(0, |file| file.len() as usize)];
    let _ = log.read_exact_at(&mut bytes, 0);
    String::from_utf8_lossy(&bytes).into_owned()
}
