//! The file that carries a playbook to another workspace: each entry's text and checks.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Kind, Playbook, records};
use crate::error::Result;
use crate::protocol::Name;

#[derive(Serialize, Deserialize)]
struct Export {
    entry: Vec<Shared>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shared {
    pub name: Name,
    pub kind: Kind,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

pub fn export(playbook: &Playbook) -> Result<String> {
    let mut shared = Vec::new();
    for name in playbook.names() {
        let entry = playbook.entry(&name)?;
        if let Some(edit) = entry.present() {
            let checks = entry.checks().into_iter().filter(|_| edit.kind != Kind::Instruction);
            let checks = checks.map(|check| check.code.to_owned()).collect();
            let text = edit.text.clone().unwrap_or_default();
            shared.push(Shared { name, kind: edit.kind, text, checks });
        }
    }
    records::to_text(&Export { entry: shared })
}

pub fn read(path: &Path) -> Result<Vec<Shared>> {
    records::read(path).map(|export: Export| export.entry)
}
