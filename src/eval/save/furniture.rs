//! How each input gets into the fresh folder: through `[files]`, or else through `setup`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use toml::Value;

use super::fate::Fate;
use super::inputs::{Input, InputKind, Inputs};
use super::origin::Origin;
use super::secrets;

const MOST_FILE_BYTES: u64 = 256 << 10;
const MOST_TOTAL_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Furniture {
    /// Each name with its content, as TOML.
    pub files: Vec<(String, String)>,
    pub setup: Vec<String>,
    pub notes: Vec<String>,
    /// What no expectation may show.
    pub secrets: Vec<String>,
    embedded_bytes: u64,
}

impl Furniture {
    pub fn of(inputs: &Inputs, origin: &Origin) -> Self {
        let mut furniture = Self::default();
        let (mut folders, mut made_by_files) = (BTreeSet::new(), BTreeSet::new());
        let any_above = |path: &Path, wanted: fn(&Input) -> bool| {
            path.ancestors().skip(1).any(|folder| inputs.all.get(folder).is_some_and(wanted))
        };
        for (path, input) in &inputs.all {
            let is_copied = any_above(path, |it| it.kind == InputKind::WholeFolder);
            if !any_above(path, |it| it.fate == Fate::Created) {
                folders.extend(path.parent());
            }
            let secret = secrets::within(path, input.text.as_deref().unwrap_or_default());
            furniture.secrets.extend(secret.iter().flatten().map(|&part| part.to_owned()));
            if input.fate == Fate::Created {
                continue;
            }
            match input.kind {
                _ if is_copied => {}
                InputKind::File => {
                    if furniture.add_file(path, input, origin, secret.is_some()) {
                        made_by_files.extend(path.ancestors());
                    }
                }
                InputKind::Folder => drop(folders.insert(path)),
                InputKind::HugeFolder => {
                    folders.insert(path);
                    let advice =
                        "If the steps need more of it than they name, copy that in `setup`.";
                    furniture.notes.push(format!("{path:?} is too big to copy. {advice}"));
                }
                InputKind::WholeFolder => {
                    furniture.bring("cp -RH", path, origin, "It has many files.")
                }
                InputKind::Environment => {
                    let caution = "What a step installs goes into the original.";
                    furniture.bring("ln -s", path, origin, caution);
                }
            }
            if input.fate != Fate::Untouched {
                furniture.notes.push(format!(
                    "{path:?} has changed since the session first used it. This is what it holds now."
                ));
            }
            if input.text.as_deref().is_some_and(|text| origin.is_named_in(text)) {
                furniture.relocate(path, origin);
            }
        }
        folders.retain(|it| it.file_name().is_some() && !made_by_files.contains(it));
        let is_brought = |it: &Input| it.kind == InputKind::WholeFolder;
        folders.retain(|it| !any_above(&it.join("within"), is_brought));
        if !folders.is_empty() {
            let names: Vec<_> = folders.into_iter().map(quoted_here).collect();
            furniture.setup.insert(0, format!("mkdir -p {}", names.join(" ")));
        }
        furniture
    }

    /// Returns whether it is embedded.
    fn add_file(&mut self, path: &Path, input: &Input, origin: &Origin, is_secret: bool) -> bool {
        let full = origin.root.join(path);
        let Ok(metadata) = fs::File::open(&full).and_then(|file| file.metadata()) else {
            self.notes.push(format!("{path:?} could not be read, and is left out."));
            return false;
        };
        let real = full.canonicalize().unwrap_or_default();
        let size = metadata.len();
        let why_copied = if is_secret {
            "It may hold a secret."
        } else if !real.starts_with(origin.root.canonicalize().unwrap_or_default()) {
            "It is a link to another folder."
        } else if size > MOST_FILE_BYTES || self.embedded_bytes + size > MOST_TOTAL_BYTES {
            "It is too big for [files]."
        } else {
            let bytes = input.text.clone().map_or_else(|| fs::read(&full), |it| Ok(it.into()));
            let is_executable = metadata.permissions().mode() & 0o100 != 0;
            let content = content(&bytes.unwrap_or_default(), is_executable);
            self.files.push((path.display().to_string(), content));
            self.embedded_bytes += size;
            return true;
        };
        self.bring("cp", path, origin, why_copied);
        false
    }

    fn bring(&mut self, command: &str, path: &Path, origin: &Origin, why: &str) {
        let from = quoted(&origin.root.join(path).to_string_lossy());
        self.setup.push(format!("{command} {from} {}  # {why}", quoted_here(path)));
    }

    /// The file's own bytes stay exact in `[files]`, which cannot know the fresh folder either.
    fn relocate(&mut self, path: &Path, origin: &Origin) {
        let (name, backup) = (quoted_here(path), quoted_here(&path.with_added_extension("was")));
        let any: Vec<_> = origin.spellings.iter().map(|it| literal_for_sed(it)).collect();
        let pattern =
            quoted(&format!("s,(^|[^[:alnum:]_.-])({})([^[:alnum:]_.-]|$),", any.join("|")));
        self.setup
            .push("# This names the session's folder, which a replay must leave alone.".into());
        self.setup.push(format!(r#"sed -E -i.was {pattern}"\1$PWD\3,g" {name}; rm -f {backup}"#));
    }
}

fn content(bytes: &[u8], is_executable: bool) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') && (!is_executable || text.starts_with("#!")) => {
            Value::from(text).to_string()
        }
        _ => {
            let base64 = BASE64_STANDARD.encode(bytes);
            format!("{{ base64 = \"{base64}\", executable = {is_executable} }}")
        }
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// With `./`, a name that begins with a dash is no option.
fn quoted_here(path: &Path) -> String {
    quoted(&format!("./{}", path.display()))
}

fn literal_for_sed(text: &str) -> String {
    let escape =
        |c: char| if r"\.[]*^$+?(){}|,".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("a\nb\n")]
    #[case::empty("")]
    #[case::from_windows("\u{feff}a\r\nb\r\n")]
    #[case::lone_return("a\rb\n")]
    #[case::first_line_empty("\n\na")]
    #[case::quotes("''' \"\"\" \\\n\x1b'")]
    fn text_survives_exactly(#[case] text: &str) {
        // The loader reads a workflow's own CRLF as LF.
        let line = format!("file = {}", content(text.as_bytes(), false)).replace("\r\n", "\n");
        assert_eq!(line.parse::<toml::Table>().unwrap()["file"].as_str(), Some(text));
    }

    #[rstest]
    #[case::latin_1(b"\xe9", false, r#"{ base64 = "6Q==", executable = false }"#)]
    #[case::nul(b"\0", false, r#"{ base64 = "AA==", executable = false }"#)]
    #[case::executable(b"ls", true, r#"{ base64 = "bHM=", executable = true }"#)]
    #[case::script(b"#!/bin/sh", true, r##""#!/bin/sh""##)]
    fn the_rest_is_base64(#[case] bytes: &[u8], #[case] executable: bool, #[case] expected: &str) {
        assert_eq!(content(bytes, executable), expected);
    }
}
