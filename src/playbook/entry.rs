//! An entry as it stands, and the edits that make its next version.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::checks::{Check, Checks};
use super::edit::{Change, Edit, Kind, Record};
use super::records;
use super::summary::EntrySummary;
use crate::error::Result;
use crate::protocol::Name;
use crate::refuse;

/// A summary is written once this many versions have come after the last one.
const SUMMARY_EVERY: u64 = 4;
const TEXT_BYTES: usize = 100_000;
const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

pub struct Entry {
    pub name: Name,
    folder: PathBuf,
    /// One for each version. The latest is always filled, and the others when they are asked for.
    records: Vec<OnceLock<Box<Record>>>,
    checks: Checks,
    /// The version that the stored summary ends with, or 0.
    summarised: u64,
}

impl Entry {
    /// A version that no summary covers must be readable, since passing over it would drop its
    /// checks.
    pub(super) fn load(name: &Name, folder: PathBuf) -> Result<Self> {
        let mut entry = Self {
            name: name.clone(),
            folder,
            records: Vec::new(),
            checks: Checks::default(),
            summarised: 0,
        };
        let mut latest = 0;
        if let Some((summary, record)) = EntrySummary::read(&entry.folder) {
            entry.records.resize_with(summary.version as usize - 1, OnceLock::new);
            entry.records.push(Box::new(record).into());
            entry.checks = summary.checks;
            entry.summarised = summary.version;
        } else if let Some(&last) = records::try_numbers(&entry.folder)?.last() {
            latest = last;
        }
        while entry.version() < latest || entry.next_path().exists() {
            entry.push(records::read(&entry.next_path())?);
        }
        Ok(entry)
    }

    fn next_path(&self) -> PathBuf {
        records::numbered(&self.folder, self.version() + 1)
    }

    fn push(&mut self, record: Record) {
        self.checks.apply(self.version() + 1, record.edit.retires, &record.edit.checks);
        self.records.push(Box::new(record).into());
    }

    /// Stores the next version and returns its number. Needs the playbook's lock.
    pub(super) fn append(mut self, record: &Record) -> Result<u64> {
        records::write(&self.next_path(), record)?;
        self.push(record.clone());
        let version = self.version();
        if version - self.summarised >= SUMMARY_EVERY {
            // The version is stored, whatever becomes of this.
            let _ = EntrySummary::write(&self.folder, version, record, self.checks);
        }
        Ok(version)
    }

    /// The latest version's number, or 0.
    pub fn version(&self) -> u64 {
        self.records.len() as u64
    }

    fn latest(&self) -> Option<&Edit> {
        Some(&self.records.last()?.get()?.edit)
    }

    /// `None` while it is deleted, or before its first version.
    pub fn present(&self) -> Option<&Edit> {
        self.latest().filter(|edit| edit.text.is_some())
    }

    fn record(&self, version: u64) -> Result<&Record> {
        let Some(slot) = self.records.get((version as usize).wrapping_sub(1)) else {
            refuse!(
                "\"{}\" has no version {version}: its latest is {}.",
                self.name,
                self.version()
            );
        };
        if let Some(record) = slot.get() {
            return Ok(record);
        }
        let record = records::read(&records::numbered(&self.folder, version))?;
        Ok(slot.get_or_init(|| record))
    }

    /// Every version, from the first.
    pub fn history(&self) -> Result<Vec<Record>> {
        (1..=self.version()).map(|version| self.record(version).cloned()).collect()
    }

    /// A version that has a text: the latest, unless one is given.
    pub fn at(&self, version: Option<u64>) -> Result<(u64, &Record)> {
        let version = version.unwrap_or(self.version());
        let record = self.record(version)?;
        if record.edit.text.is_none() {
            refuse!(
                "\"{}\" is deleted as of version {version}. history lists its versions, and \
                 rollback brings one back.",
                self.name
            );
        }
        Ok((version, record))
    }

    /// The checks in force. They outlast deletions and rollbacks, or either would be a way out.
    pub fn checks(&self) -> Vec<Check<'_>> {
        self.checks.in_force()
    }

    fn edit(&self, change: Change, kind: Kind, text: Option<String>) -> Edit {
        let name = self.name.clone();
        Edit { name, kind, change, restores: None, retires: None, text, checks: Vec::new() }
    }

    /// What is left out stays as it is.
    pub fn put(&self, kind: Option<Kind>, text: Option<&str>, checks: Vec<String>) -> Result<Edit> {
        let (name, present) = (&self.name, self.present());
        let kept = present.and_then(|edit| edit.text.as_deref()).filter(|_| !checks.is_empty());
        let Some(text) = text.or(kept).filter(|text| !text.trim().is_empty()) else {
            refuse!("put needs text: the lesson, or the Python source.");
        };
        if text.len() > TEXT_BYTES || checks.iter().any(|check| check.len() > TEXT_BYTES) {
            refuse!(
                "A text or check may have {TEXT_BYTES} bytes. Split it, or keep data in a file."
            );
        }
        let is_code = !checks.is_empty() || text.contains(&format!("def {name}("));
        let guess = if is_code { Kind::Skill } else { Kind::Instruction };
        let kind = kind.or(present.map(|edit| edit.kind)).unwrap_or(guess);
        if let Some(other) = present.map(|edit| edit.kind).filter(|other| *other != kind) {
            refuse!(
                "\"{name}\" is of kind {}. Use another name, or delete it first.",
                other.as_str()
            );
        }
        if kind == Kind::Instruction && !checks.is_empty() {
            refuse!("An instruction cannot have a check. Leave check out, or make it a skill.");
        }
        if kind == Kind::Skill && !is_public_identifier(name.as_str()) {
            refuse!(
                "replhold.skills.{name} would not be valid Python. Name a skill with a letter, then \
                 letters, digits or _, and not with a keyword."
            );
        }
        Ok(Edit { checks, ..self.edit(Change::Put, kind, Some(text.to_owned())) })
    }

    pub fn delete(&self) -> Result<Edit> {
        Ok(self.edit(Change::Delete, self.at(None)?.1.edit.kind, None))
    }

    /// With no version given, to the one before the latest.
    pub fn rollback(&self, version: Option<u64>) -> Result<Edit> {
        if version.is_none() && self.version() < 2 {
            refuse!("\"{}\" has no earlier version. Change it with put, or delete it.", self.name);
        }
        let (version, Record { edit, .. }) = self.at(version.or(Some(self.version() - 1)))?;
        let restored = self.edit(Change::Rollback, edit.kind, edit.text.clone());
        Ok(Edit { restores: Some(version), ..restored })
    }

    pub fn retire(&self, number: u64) -> Result<Edit> {
        let is_in_force = self.checks().iter().any(|check| check.number == number);
        let Some(edit) = self.latest().filter(|_| is_in_force) else {
            refuse!("\"{}\" has no check {number} in force. history shows its checks.", self.name);
        };
        Ok(Edit {
            retires: Some(number),
            ..self.edit(Change::Retire, edit.kind, edit.text.clone())
        })
    }

    /// What `edit` would change, as a unified diff of the text and the checks.
    pub fn diff(&self, edit: &Edit) -> String {
        let page = |text: Option<&String>, checks: &[&str]| {
            let checks = checks.iter().map(|code| format!("# check\n{}\n", code.trim_end()));
            text.map(|text| format!("{}\n", text.trim_end())).into_iter().chain(checks).collect()
        };
        let checks = self.checks();
        let before: Vec<_> = checks.iter().map(|check| check.code).collect();
        let kept = checks.iter().filter(|check| Some(check.number) != edit.retires);
        let added = edit.checks.iter().map(String::as_str).filter(|code| !before.contains(code));
        let after: Vec<_> = kept.map(|check| check.code).chain(added).collect();
        let before: String = page(self.present().and_then(|edit| edit.text.as_ref()), &before);
        let after: String = page(edit.text.as_ref(), &after);
        let title = |version| format!("{} version {version}", self.name);
        let diff = similar::TextDiff::from_lines(&before, &after);
        diff.unified_diff().header(&title(self.version()), &title(self.version() + 1)).to_string()
    }
}

fn is_public_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.contains('-')
        && !PYTHON_KEYWORDS.split(' ').any(|keyword| keyword == name)
}
