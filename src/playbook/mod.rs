//! The playbook: a workspace's versioned instructions, skills and sub-agent designs.
//!
//! An entry is a folder of numbered text files, one a version. Versions are only ever added, so
//! readers need no lock and no writer can undo another's work.

mod checks;
pub mod digest;
mod edit;
mod entry;
pub mod exchange;
mod proposals;
pub mod records;
pub mod review;
mod summary;

use std::fs::File;
use std::path::PathBuf;

pub use edit::{Edit, Kind, Record};
pub use entry::Entry;

use crate::error::Result;
use crate::protocol::Name;
use crate::store::{Workspace, files};
use crate::{advise, refuse};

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

    /// It has no versions if there is no such entry.
    pub fn entry(&self, name: &Name) -> Result<Entry> {
        Entry::load(name, self.entry_folder(name))
    }

    /// An entry that has had a version.
    pub fn known(&self, name: &Name) -> Result<Entry> {
        let entry = self.entry(name)?;
        if entry.version() == 0 {
            advise!(
                |to| "The playbook has no entry \"{name}\". {} shows what it has.",
                to.call("Its list action", "playbook list")
            );
        }
        Ok(entry)
    }

    /// The latest version of each entry that is not deleted, with its number.
    pub fn current(&self) -> Vec<Result<(u64, Record)>> {
        self.names().iter().filter_map(|name| self.present(name).transpose()).collect()
    }

    /// Reads no other version than the latest.
    fn present(&self, name: &Name) -> Result<Option<(u64, Record)>> {
        let Some(version) = records::try_numbers(&self.entry_folder(name))?.pop() else {
            return Ok(None);
        };
        let record: Record = records::read(&self.version_path(name, version))?;
        Ok(record.edit.text.is_some().then_some((version, record)))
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
        entry.append(record).map(Some)
    }

    fn lock(&self) -> Result<File> {
        records::lock(&self.folder)
    }
}
