//! A host's settings file, which is the user's: an edit changes our entry and nothing else.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag};

use super::{Host, NAME, ServerEntry, json, toml};
use crate::error::{Doing, Error, Result};
use crate::refuse;
use crate::store::files;
use crate::sys::descriptors;

const BOM: &str = "\u{feff}";

pub struct SettingsFile {
    pub path: PathBuf,
    host: Host,
    /// Empty for a file that does not exist.
    text: String,
    settings: Value,
}

impl SettingsFile {
    pub fn of(host: Host) -> Result<Self> {
        let path = host.settings_path()?;
        let bytes = read(&path).doing(format_args!("read {}", path.display()))?;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| unusable(&path, "it is not saved as UTF-8"))?;
        let settings = parse(host, &text).map_err(|cause| unusable(&path, &cause))?;
        let file = Self { path, host, text, settings };
        if !file.settings.is_object() {
            return Err(unusable(&file.path, "it does not hold an object"));
        }
        if file.servers().is_some_and(|servers| !servers.is_object()) {
            let cause = format!("\"{}\" does not map names to servers", host.servers_key());
            return Err(unusable(&file.path, &cause));
        }
        Ok(file)
    }

    pub fn servers(&self) -> Option<&Value> {
        self.settings.get(self.host.servers_key())
    }

    fn ours(&self) -> Option<&Value> {
        self.servers()?.get(NAME)
    }

    pub fn has_entry(&self) -> bool {
        self.ours().is_some()
    }

    pub fn entry(&self) -> Result<Option<ServerEntry>> {
        self.ours().map(ServerEntry::deserialize).transpose().map_err(|error| {
            Error::Refused(format!(
                "{} has a \"{NAME}\" that is not a command to run ({error}). Nothing was changed. \
                 Rename it, or remove it with `replhold uninstall {}`.",
                self.path.display(),
                self.host.name()
            ))
        })
    }

    /// Why the host will not start the server, although the file lists it.
    pub fn objection(&self) -> Option<String> {
        let (title, path) = (self.host.title(), self.path.display());
        let is_strict = matches!(self.host, Host::Claude | Host::ClaudeDesktop);
        let strictly = serde_json::from_str::<Value>(self.text.trim_start_matches(BOM));
        if let Some(error) = strictly.err().filter(|_| is_strict) {
            return Some(format!(
                "{title} takes no comments or trailing commas: remove the one on line {} of {path}.",
                error.line()
            ));
        }
        (self.ours()?.get("enabled") == Some(&Value::Bool(false)))
            .then(|| format!("It is switched off: remove its \"enabled\" setting in {path}."))
    }

    /// Keeps whatever else the user has put in our entry.
    pub fn set(&mut self, entry: &ServerEntry) -> Result<()> {
        let servers = Map::from_iter([(NAME.to_owned(), entry.fields(self.host).into())]);
        let patch = Map::from_iter([(self.host.servers_key().to_owned(), servers.into())]);
        let mut expected = self.settings.clone();
        merge(&mut expected, &patch);
        let edit = if self.host == Host::Codex { toml::merge } else { json::merge };
        self.replace(|text| edit(text, &patch), expected)
    }

    pub fn remove(&mut self) -> Result<()> {
        let (key, mut expected) = (self.host.servers_key(), self.settings.clone());
        expected[key].as_object_mut().map(|servers| servers.remove(NAME));
        let edit = if self.host == Host::Codex { toml::remove } else { json::remove };
        self.replace(|text| edit(text, key, NAME), expected)
    }

    /// Writes the edited text only if it reads back as `expected`.
    fn replace(&mut self, edit: impl Fn(&str) -> Option<String>, expected: Value) -> Result<()> {
        let body = self.text.trim_start_matches(BOM);
        let bom = &self.text[..self.text.len() - body.len()];
        // In TOML an empty table may vanish with its last member.
        let meaning = |mut settings: Value| {
            let key = self.host.servers_key();
            merge(&mut settings, &Map::from_iter([(key.to_owned(), Map::new().into())]));
            settings
        };
        let is_right = |text: &String| {
            parse(self.host, text).is_ok_and(|found| meaning(found) == meaning(expected.clone()))
        };
        let edited = edit(body).map(|edited| format!("{bom}{}", with_line_ends_of(body, &edited)));
        let Some(text) = edited.filter(is_right) else {
            let cause = format!("\"{}\" or a key in it is given twice", self.host.servers_key());
            return Err(unusable(&self.path, &cause));
        };
        write(&self.path, &self.text, &text)?;
        (self.text, self.settings) = (text, expected);
        Ok(())
    }
}

fn unusable(path: &Path, cause: &str) -> Error {
    let path = path.display();
    Error::Refused(format!("{path}: {cause}. The file was left as it is. Fix it, then try again."))
}

fn parse(host: Host, text: &str) -> std::result::Result<Value, String> {
    let text = text.trim_start_matches(BOM);
    if host == Host::Codex { toml::parse(text) } else { json::parse(text) }
}

fn merge(settings: &mut Value, patch: &Map<String, Value>) {
    for (key, value) in patch {
        match (&mut settings[key], value) {
            (old @ Value::Object(_), Value::Object(inner)) => merge(old, inner),
            (old, _) => *old = value.clone(),
        }
    }
}

/// The editors choose their own line ends. Lines that they did not change get theirs back.
fn with_line_ends_of(original: &str, edited: &str) -> String {
    let usual = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let whole: Vec<&str> = original.split_inclusive('\n').collect();
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), edited.lines().collect());
    let mut text = String::new();
    for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let lines = match change.as_tag_tuple() {
            (DiffTag::Equal, kept, _) => &whole[kept],
            (_, _, added) => &new[added],
        };
        for &line in lines {
            text.extend([line, if line.ends_with('\n') { "" } else { usual }]);
        }
    }
    if !original.is_empty() && !original.ends_with('\n') {
        text.truncate(text.strip_suffix(usual).unwrap_or(&text).len());
    }
    text
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read,
    }
}

/// Replaces the file in one step. A link to it stays a link, and it keeps its owner and mode.
fn write(path: &Path, before: &str, text: &str) -> Result<()> {
    let mut target = path.to_owned();
    // It has been read, so the links do not form a loop.
    while let Ok(next) = fs::read_link(&target) {
        target.pop();
        target.push(next);
    }
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|file| file.permissions().readonly()) {
        refuse!("{} is read-only. Make it writable, then try again.", target.display());
    }
    let replace = || {
        let folder = target.parent().unwrap_or(Path::new("."));
        files::create_folder(folder)?;
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        if let Some(old) = &existing {
            // Only root may give a file away, and only root needs to.
            let _ = descriptors::copy_owner(new.as_file(), old);
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        if read(&target)? != before.as_bytes() {
            return Err(io::Error::other("another program changed it meanwhile; try again"));
        }
        new.persist(&target)?;
        Ok(())
    };
    replace().doing(format_args!("write {}", target.display()))
}
