//! Files and folders that only their owner can read, and that are whole or absent.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn open_for_appending(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// A file of one JSON value a line. Appending never fails: a full disk must not stop a session.
pub struct JsonLines {
    path: PathBuf,
    file: Option<File>,
    /// The last write failed, perhaps part-way through a line.
    torn: bool,
    pub appended_bytes: u64,
}

impl JsonLines {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, torn: false, appended_bytes: 0 }
    }

    pub fn append(&mut self, value: &impl Serialize) {
        self.append_all(std::slice::from_ref(value));
    }

    pub fn append_all(&mut self, values: &[impl Serialize]) {
        let mut line = if self.torn { vec![b'\n'] } else { Vec::new() };
        line.reserve(256 * values.len());
        for value in values {
            let _ = serde_json::to_writer(&mut line, value);
            line.push(b'\n');
        }
        if self.file.is_none() {
            self.file = open_for_appending(&self.path).ok();
        }
        self.torn = self.file.as_mut().is_some_and(|file| file.write_all(&line).is_err());
        self.appended_bytes += line.len() as u64;
    }

    /// A line torn by a crash is passed over.
    pub fn read<T: DeserializeOwned>(path: &Path) -> Vec<T> {
        let bytes = std::fs::read(path).unwrap_or_default();
        bytes
            .split(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// The names in a folder, or none if it does not exist.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
}

/// Unpacks files embedded in the binary into a folder under `parent` named for their content,
/// so that sessions of different releases never share one.
pub fn unpack(parent: &Path, files: &[(&str, &str)]) -> io::Result<PathBuf> {
    let content = files.iter().flat_map(|(name, text)| name.bytes().chain(text.bytes()));
    let folder = parent.join(fingerprint(content));
    for (name, text) in files {
        let path = folder.join(name);
        if !path.exists() {
            create_folder(path.parent().unwrap_or(&folder))?;
            write_atomically(&path, text.as_bytes())?;
        }
    }
    Ok(folder)
}

/// FNV-1a. Folder names depend on it, and the standard library's hash may change.
pub fn fingerprint(bytes: impl Iterator<Item = u8>) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
}
