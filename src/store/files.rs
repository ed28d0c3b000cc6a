//! Files and folders that only their owner can read, and that are whole or absent.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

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
