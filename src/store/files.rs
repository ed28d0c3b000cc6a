//! Files and folders that only their owner can read, and that are whole or absent.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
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

pub fn open_for_overwriting(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).truncate(false).write(true).mode(0o600).open(path)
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
        let bytes = fs::read(path).unwrap_or_default();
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
pub fn try_names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        if let Ok(name) = entry?.file_name().into_string() {
            names.push(name);
        }
    }
    Ok(names)
}

/// For a caller to whom a folder that cannot be read may as well be empty.
pub fn names_in(folder: &Path) -> Vec<String> {
    try_names_in(folder).unwrap_or_default()
}

/// Unpacks files embedded in the binary into a folder under `parent` named for their content,
/// so that sessions of different releases never share one. It mends any that has been damaged.
pub fn unpack(parent: &Path, files: &[(&str, &str)]) -> io::Result<PathBuf> {
    let content = files.iter().flat_map(|(name, text)| name.bytes().chain(text.bytes()));
    let folder = parent.join(fingerprint(content));
    for (name, text) in files {
        let path = folder.join(name);
        if !holds(&path, text) {
            clear_way(&folder, &path);
            create_folder(path.parent().unwrap_or(&folder))?;
            write_atomically(&path, text.as_bytes())?;
        }
    }
    Ok(folder)
}

fn holds(path: &Path, text: &str) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == text.len() as u64)
        && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
}

/// Removes a folder that stands where the file `path` belongs, and a file where a folder does.
fn clear_way(top: &Path, path: &Path) {
    if path.is_dir() {
        let _ = fs::remove_dir_all(path);
    }
    for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        if !folder.is_dir() {
            let _ = fs::remove_file(folder);
        }
    }
}

/// FNV-1a. Folder names depend on it, and the standard library's hash may change.
pub fn fingerprint(bytes: impl Iterator<Item = u8>) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
}
