//! An entry's versions, the checks that they add up to, and the edits that make the next one.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::protocol::Name;
use crate::refuse;

const TEXT_BYTES: usize = 100_000;
const PYTHON_KEYWORDS: &str = "False None True and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Instruction,
    Skill,
    Agent,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instruction => "instruction",
            Self::Skill => "skill",
            Self::Agent => "agent",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Put,
    Delete,
    Rollback,
    Retire,
}

impl Change {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Put => "put",
            Self::Delete => "delete",
            Self::Rollback => "rollback",
            Self::Retire => "retire",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub name: Name,
    pub kind: Kind,
    pub change: Change,
    /// The version that a rollback returns to.
    pub restores: Option<u64>,
    /// The number of the check that it retires.
    pub retires: Option<u64>,
    /// Absent while the entry is deleted.
    pub text: Option<String>,
    /// Those that it adds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

impl Edit {
    /// The Python that must pass the checks before this edit is stored.
    pub fn code(&self) -> Option<&str> {
        let is_new_code = self.kind != Kind::Instruction && self.change != Change::Retire;
        self.text.as_deref().filter(|_| is_new_code)
    }

    /// An instruction's first line, or a function's signature and the start of its docstring.
    pub fn summary(&self) -> String {
        let text = self.text.as_deref().unwrap_or_default();
        let definition = format!("def {}(", self.name.as_str().replace('-', "_"));
        let start = text.find(&definition).or_else(|| text.find("def "));
        let start = start.filter(|_| self.kind != Kind::Instruction);
        let mut lines = text[start.map_or(0, |start| start + 4)..].trim().lines().map(str::trim);
        let first = lines.next().unwrap_or_default();
        match lines.next().filter(|line| start.is_some() && line.starts_with(['"', '\''])) {
            Some(docstring) => format!("{first} {}", docstring.trim_matches(['"', '\''])),
            None if start.is_some() => first.trim_end_matches(':').to_owned(),
            None => first.to_owned(),
        }
    }
}

/// A version, or a proposal for one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub author: String,
    /// RFC 3339.
    pub time: String,
    #[serde(flatten)]
    pub edit: Edit,
}

impl Record {
    pub fn now(author: &str, edit: Edit) -> Self {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self { author: author.to_owned(), time, edit }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Check<'a> {
    /// From 1, among all that the entry has had.
    pub number: u64,
    /// The version that added it.
    pub version: u64,
    pub code: &'a str,
}

pub struct Entry {
    pub name: Name,
    pub versions: Vec<Record>,
}

impl Entry {
    /// The latest version's number, or 0.
    pub fn version(&self) -> u64 {
        self.versions.len() as u64
    }

    /// `None` while it is deleted, or before its first version.
    pub fn present(&self) -> Option<&Edit> {
        self.versions.last().map(|record| &record.edit).filter(|edit| edit.text.is_some())
    }

    /// A version that has a text: the latest, unless one is given.
    pub fn at(&self, version: Option<u64>) -> Result<(u64, &Record)> {
        let (name, latest) = (&self.name, self.version());
        let version = version.unwrap_or(latest);
        match self.versions.get((version as usize).wrapping_sub(1)) {
            None => refuse!("\"{name}\" has no version {version}: its latest is {latest}."),
            Some(record) if record.edit.text.is_none() => refuse!(
                "\"{name}\" is deleted as of version {version}. history lists its versions, and \
                 rollback brings one back."
            ),
            Some(record) => Ok((version, record)),
        }
    }

    /// The checks in force. They outlast deletions and rollbacks, or either would be a way out.
    pub fn checks(&self) -> Vec<Check<'_>> {
        let (mut checks, mut number) = (Vec::<Check>::new(), 0);
        for (version, Record { edit, .. }) in (1..).zip(&self.versions) {
            checks.retain(|check| Some(check.number) != edit.retires);
            for code in &edit.checks {
                if checks.iter().all(|check| check.code != code) {
                    number += 1;
                    checks.push(Check { number, version, code });
                }
            }
        }
        checks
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
        let Some(Record { edit, .. }) = self.versions.last().filter(|_| is_in_force) else {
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
