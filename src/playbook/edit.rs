//! One change to an entry, as it is stored.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::protocol::Name;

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
