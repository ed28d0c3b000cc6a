//! What an entry's versions up to one of them add up to, so that those need not be read again.
//!
//! It only saves time. Release 0.1.0 adds versions without it, and it may be deleted.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checks::Checks;
use super::edit::Record;
use super::records;
use crate::error::Result;
use crate::store::files;

#[derive(Serialize, Deserialize)]
pub struct EntrySummary {
    pub version: u64,
    /// Tells that version from another that has since been given its number.
    fingerprint: String,
    pub checks: Checks,
}

impl EntrySummary {
    /// The summary in an entry's folder and the version that it ends with, if it is still true.
    pub fn read(folder: &Path) -> Option<(Self, Record)> {
        let summary: Self = records::read(&path(folder)).ok()?;
        let record = records::read(&records::numbered(folder, summary.version)).ok()?;
        let is_true = summary.version > 0 && fingerprint(&record) == summary.fingerprint;
        is_true.then_some((summary, record))
    }

    pub fn write(folder: &Path, version: u64, record: &Record, checks: Checks) -> Result<()> {
        records::write(&path(folder), &Self { version, fingerprint: fingerprint(record), checks })
    }
}

fn path(folder: &Path) -> PathBuf {
    folder.join("summary.toml")
}

fn fingerprint(record: &Record) -> String {
    files::fingerprint(serde_json::to_vec(record).unwrap_or_default().into_iter())
}
