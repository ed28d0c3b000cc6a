//! Small TOML files that state their format: how the playbook, sub-agents and mail are stored.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::refuse;
use crate::store::files;
use crate::store::settings::parse_toml;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Stamp {
    format: u32,
}

pub fn to_text(value: &impl Serialize) -> Result<String> {
    match toml::to_string_pretty(value) {
        Ok(text) => Ok(format!("format = {FORMAT}\n{text}")),
        Err(error) => refuse!("Could not store that as text: {error}."),
    }
}

pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = to_text(value)?;
    files::create_folder(path.parent().unwrap_or(path))
        .and_then(|()| files::write_atomically(path, text.as_bytes()))
        .doing(format_args!("write {}", path.display()))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).doing(format_args!("read {}", path.display()))?;
    if parse_toml::<Stamp>(path, &bytes)?.format > FORMAT {
        refuse!("{} was written by a newer replhold. Upgrade this one.", path.display());
    }
    parse_toml(path, &bytes)
}

pub fn numbered(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.toml"))
}

/// The numbers of a folder's records, in order.
pub fn try_numbers(folder: &Path) -> Result<Vec<u64>> {
    let names = files::try_names_in(folder).doing(format_args!("list {}", folder.display()))?;
    let number = |name: &String| name.strip_suffix(".toml")?.parse().ok();
    let mut numbers: Vec<u64> = names.iter().filter_map(number).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// None if they cannot be listed, so not for a caller that chooses the next number.
pub fn numbers(folder: &Path) -> Vec<u64> {
    try_numbers(folder).unwrap_or_default()
}

/// Creates `folder`, and keeps other writers out of it until the result is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let lock = || {
        files::create_folder(folder)?;
        let lock = files::open_for_appending(&folder.join(".lock"))?;
        lock.lock().map(|()| lock)
    };
    lock().doing(format_args!("lock {}", folder.display()))
}
