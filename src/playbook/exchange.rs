//! The file that carries a playbook to another workspace: each entry's text and checks.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Kind, Playbook, Record, records};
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

pub struct Exported {
    pub text: String,
    /// A sentence for each entry that has a damaged version.
    pub damage: Vec<String>,
}

/// Everything that can still be exported.
pub fn export(playbook: &Playbook) -> Result<Exported> {
    let mut entries = Vec::new();
    let mut damage = Vec::new();
    for name in playbook.names() {
        match share(playbook, &name) {
            Ok(None) => {}
            Ok(Some(shared)) => {
                entries.push(shared);
                if let Err(error) = playbook.entry(&name).and_then(|entry| entry.history()) {
                    damage.push(format!(
                        "\"{name}\" is exported, but its history is damaged: {error}"
                    ));
                }
            }
            Err(error) => damage.push(format!("\"{name}\" is left out: {error}")),
        }
    }
    Ok(Exported { text: records::to_text(&Export { entry: entries })?, damage })
}

/// Code is not shared without all its checks. An instruction needs only its latest version.
fn share(playbook: &Playbook, name: &Name) -> Result<Option<Shared>> {
    let Some((_, Record { edit, .. })) = playbook.present(name)? else { return Ok(None) };
    let mut checks = Vec::new();
    if edit.kind != Kind::Instruction {
        checks.extend(playbook.entry(name)?.checks().iter().map(|check| check.code.to_owned()));
    }
    let text = edit.text.unwrap_or_default();
    Ok(Some(Shared { name: name.clone(), kind: edit.kind, text, checks }))
}

pub fn read(path: &Path) -> Result<Vec<Shared>> {
    records::read(path).map(|export: Export| export.entry)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::store::{Home, Workspace};

    #[test]
    fn damage_is_named_and_the_rest_is_exported() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().to_owned());
        let playbook = Playbook::of(&Workspace::at(home, folder.path().to_owned()));
        let kinds =
            [("lesson", Kind::Instruction), ("skill", Kind::Skill), ("whole", Kind::Instruction)];
        for (name, kind) in kinds {
            let name = Name::parse("name", name)?;
            for text in ["first", "second"] {
                let edit = playbook.entry(&name)?.put(Some(kind), Some(text), Vec::new())?;
                playbook.append(&Record::now("test", edit), |_| Ok(true))?;
            }
            if name.as_str() != "whole" {
                fs::write(playbook.version_path(&name, 1), "").unwrap();
            }
        }

        let Exported { text, damage } = export(&playbook)?;
        let path = folder.path().join("export.toml");
        fs::write(&path, text).unwrap();
        let names: Vec<_> = read(&path)?.iter().map(|shared| shared.name.to_string()).collect();
        assert_eq!(names, ["lesson", "whole"]);
        assert_eq!(damage.len(), 2);
        assert!(damage[0].contains("is exported") && damage[0].contains("lesson/1.toml"));
        assert!(damage[1].contains("is left out") && damage[1].contains("skill/1.toml"));
        Ok(())
    }
}
