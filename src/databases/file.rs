//! Databases that are files.
//!
//! A kernel does not look into one itself: closing any descriptor of a file would drop the locks
//! that its SQLite connections hold on it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::url::decode;
use crate::error::{Doing, Result};
use crate::{refuse, sys};

pub const IN_MEMORY: &str = ":memory:";

#[derive(Clone, Copy)]
pub enum Format {
    Sqlite,
    Duckdb,
}

impl Format {
    /// By its first bytes, since both go by `.db`. To SQLite an empty file is an empty database.
    pub fn of(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        let read = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
        read.doing(format_args!("read {}", path.display()))?;
        if start.is_empty() || start == b"SQLite format 3\0" {
            Ok(Self::Sqlite)
        } else if start.get(8..12) == Some(b"DUCK") {
            Ok(Self::Duckdb)
        } else {
            refuse!(
                "{} is neither a SQLite nor a DuckDB database. To query CSV, JSON or Parquet, open \
                 duckdb:// and select from 'FILE'.",
                path.display()
            )
        }
    }
}

pub fn whole_path(text: &str, cwd: Option<&Path>) -> Option<PathBuf> {
    match text.strip_prefix("~/") {
        Some(rest) => Some(sys::user::home()?.join(rest)),
        None if text.starts_with('/') => Some(text.into()),
        None => Some(cwd?.join(text).components().collect()),
    }
}

/// The path in what follows `://`, or `None` for a database in memory. As in SQLAlchemy, a path
/// from the root has a fourth slash.
pub fn in_url(text: &str, cwd: Option<&Path>) -> Result<Option<PathBuf>> {
    if text.contains('?') {
        refuse!("A file's URL takes no options. Leave out the ? and what follows it.");
    }
    let path = decode(text.strip_prefix('/').unwrap_or(text));
    if path.is_empty() || path == IN_MEMORY {
        return Ok(None);
    }
    match whole_path(&path, cwd) {
        Some(path) => Ok(Some(path)),
        None => refuse!("{path} is relative. Give the file's whole path, in place of a URL."),
    }
}
