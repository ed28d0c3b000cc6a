//! The playbook: a workspace's versioned instructions, skills and sub-agent designs.
//!
//! An entry is a folder of numbered text files, one a version. Files are only ever added, so
//! readers need no lock and no writer can undo another's work.

pub mod digest;
mod entry;
pub mod exchange;
mod proposals;
pub mod records;
pub mod review;

use std::fs::File;
use std::path::PathBuf;

pub use entry::{Change, Check, Edit, Entry, Kind, Record};

use crate::error::Result;
use crate::protocol::Name;
use crate::refuse;
use crate::store::{Workspace, files};

pub struct Playbook {
    folder: PathBuf,
}

impl Playbook {
    pub fn of(workspace: &Workspace) -> Self {
        Self { folder: workspace.folder.join("playbook") }
    }

    /// Also those of deleted entries.
    pub fn names(&self) -> Vec<Name> {
        let names = files::names_in(&self.folder.join("entries")).into_iter();
        let mut names: Vec<_> = names.filter_map(|name| Name::try_from(name).ok()).collect();
        names.sort();
        names
    }

    fn entry_folder(&self, name: &Name) -> PathBuf {
        self.folder.join("entries").join(name.as_str())
    }

    pub fn version_path(&self, name: &Name, version: u64) -> PathBuf {
        records::numbered(&self.entry_folder(name), version)
    }

    /// It has no versions if there is no such entry. A version that cannot be read is an error,
    /// since passing over it would drop its checks.
    pub fn entry(&self, name: &Name) -> Result<Entry> {
        let numbers = 1..=records::last_number(&self.entry_folder(name));
        let versions = numbers.map(|version| records::read(&self.version_path(name, version)));
        Ok(Entry { name: name.clone(), versions: versions.collect::<Result<_>>()? })
    }

    /// An entry that has had a version.
    pub fn known(&self, name: &Name) -> Result<Entry> {
        let entry = self.entry(name)?;
        if entry.versions.is_empty() {
            refuse!("The playbook has no entry \"{name}\". Its list action shows what it has.");
        }
        Ok(entry)
    }

    /// The latest version of each entry that is not deleted, with its number.
    pub fn current(&self) -> Vec<Result<(u64, Record)>> {
        let latest = |name: Name| match records::last_number(&self.entry_folder(&name)) {
            0 => None,
            version => match records::read::<Record>(&self.version_path(&name, version)) {
                Ok(record) => record.edit.text.is_some().then_some(Ok((version, record))),
                Err(error) => Some(Err(error)),
            },
        };
        self.names().into_iter().filter_map(latest).collect()
    }

    /// Adds a version and returns its number, unless `allows` objects to the entry as it is by
    /// then. No other writer comes between the two.
    pub fn append(
        &self,
        record: &Record,
        allows: impl FnOnce(&Entry) -> Result<bool>,
    ) -> Result<Option<u64>> {
        let name = &record.edit.name;
        let _writing = self.lock()?;
        // Some file systems would give the two one folder.
        let is_twin =
            |other: &Name| other != name && other.as_str().eq_ignore_ascii_case(name.as_str());
        if let Some(twin) = self.names().into_iter().find(is_twin) {
            refuse!("\"{name}\" differs from \"{twin}\" only in case. Use that name, or another.");
        }
        let entry = self.entry(name)?;
        if !allows(&entry)? {
            return Ok(None);
        }
        let version = entry.version() + 1;
        records::write(&self.version_path(name, version), record).map(|()| Some(version))
    }

    fn lock(&self) -> Result<File> {
        records::lock(&self.folder)
    }
}
