//! A host's settings file, which is the user's: an edit changes what it names and nothing else.
//! Edits are made in memory, and reach the file only with [`SettingsFile::save`].

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag};

use super::{json, toml};
use crate::error::{Doing, Error, Result};
use crate::refuse;
use crate::store::files;
use crate::sys::descriptors;

const BOM: &str = "\u{feff}";

pub struct SettingsFile {
    pub path: PathBuf,
    /// Empty for a file that does not exist.
    saved_text: String,
    text: String,
    settings: Value,
}

impl SettingsFile {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read(path).doing(format_args!("read {}", path.display()))?;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| unusable(path, "it is not saved as UTF-8"))?;
        let settings = parse(path, &text).map_err(|cause| unusable(path, &cause))?;
        if !settings.is_object() {
            return Err(unusable(path, "it does not hold an object"));
        }
        Ok(Self { path: path.to_owned(), saved_text: text.clone(), text, settings })
    }

    /// `keys` lead from the top of the file through one object after another.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(&self.settings, |object, key| object.get(key))
    }

    /// Refuses a file in which something other than an object is on that way.
    pub fn require_objects(&self, keys: &[&str], purpose: &str) -> Result<()> {
        for (index, key) in keys.iter().enumerate() {
            if self.get(&keys[..=index]).is_some_and(|found| !found.is_object()) {
                return Err(self.unusable(&format!("\"{key}\" does not map names to {purpose}")));
            }
        }
        Ok(())
    }

    pub fn unusable(&self, cause: &str) -> Error {
        unusable(&self.path, cause)
    }

    /// The line of its first comment or trailing comma.
    pub fn first_line_beyond_json(&self) -> Option<usize> {
        let strictly = serde_json::from_str::<Value>(self.text.trim_start_matches(BOM));
        strictly.err().filter(|_| !self.text.trim().is_empty()).map(|error| error.line())
    }

    /// Where `value` and what is there are both objects, the other members stay.
    pub fn set(&mut self, keys: &[&str], value: Value) -> Result<()> {
        let wrap = |inner, key: &&str| Value::from_iter([(*key, inner)]);
        let Value::Object(patch) = keys.iter().rev().fold(value, wrap) else { return Ok(()) };
        let mut expected = self.settings.clone();
        merge(&mut expected, &patch);
        let edit = if is_toml(&self.path) { toml::merge } else { json::merge };
        self.replace(|text| edit(text, &patch), expected)
    }

    pub fn remove(&mut self, keys: &[&str]) -> Result<()> {
        let Some((key, parents)) = keys.split_last() else { return Ok(()) };
        let mut expected = self.settings.clone();
        let parent = parents.iter().try_fold(&mut expected, |object, key| object.get_mut(key));
        parent.and_then(Value::as_object_mut).map(|parent| parent.shift_remove(*key));
        let edit = if is_toml(&self.path) { toml::remove } else { json::remove };
        self.replace(|text| edit(text, parents, key), expected)
    }

    /// In a JSON file's array, which must exist: takes out the `old` items and appends the `new`.
    pub fn replace_items(&mut self, keys: &[&str], old: &[Value], new: &[Value]) -> Result<()> {
        let mut expected = self.settings.clone();
        let array = keys.iter().try_fold(&mut expected, |object, key| object.get_mut(key));
        if let Some(items) = array.and_then(Value::as_array_mut) {
            items.retain(|item| !old.contains(item));
            items.extend_from_slice(new);
        }
        self.replace(|text| json::replace_items(text, keys, old, new), expected)
    }

    /// Keeps the edited text only if it reads back as `expected`.
    fn replace(&mut self, edit: impl Fn(&str) -> Option<String>, expected: Value) -> Result<()> {
        let body = self.text.trim_start_matches(BOM);
        let bom = &self.text[..self.text.len() - body.len()];
        let is_right = |text: &String| {
            parse(&self.path, text).is_ok_and(|found| meaning(&found) == meaning(&expected))
        };
        let edited = edit(body).map(|edited| format!("{bom}{}", with_line_ends_of(body, &edited)));
        let Some(text) = edited.filter(is_right) else {
            return Err(self.unusable("a key that replhold must change is given twice"));
        };
        if fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()) {
            refuse!("{} is read-only. Make it writable, then try again.", self.path.display());
        }
        (self.text, self.settings) = (text, expected);
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        if self.text != self.saved_text {
            write(&self.path, &self.saved_text, &self.text)?;
            self.saved_text.clone_from(&self.text);
        }
        Ok(())
    }

    /// Deletes a plain file that has neither a setting nor a comment left.
    pub fn delete_if_empty(&self) -> Result<()> {
        let has_comments = self.text.contains(['#', '/']);
        if meaning(&self.settings).is_empty() && !has_comments && !self.path.is_symlink() {
            fs::remove_file(&self.path).doing(format_args!("remove {}", self.path.display()))?;
        }
        Ok(())
    }
}

/// In TOML an empty table may vanish with its last member.
fn meaning(settings: &Value) -> Vec<(&String, &Value)> {
    let members = settings.as_object().into_iter().flatten();
    let mut members: Vec<_> =
        members.filter(|(_, value)| !value.as_object().is_some_and(Map::is_empty)).collect();
    members.sort_by_key(|(key, _)| *key);
    members
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

fn unusable(path: &Path, cause: &str) -> Error {
    let path = path.display();
    Error::Refused(format!("{path}: {cause}. The file was left as it is. Fix it, then try again."))
}

fn parse(path: &Path, text: &str) -> std::result::Result<Value, String> {
    let text = text.trim_start_matches(BOM);
    if is_toml(path) { toml::parse(text) } else { json::parse(text) }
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

/// A missing file is empty. A project's link to a pipe or a device could be read for ever.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => fs::read(path),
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
