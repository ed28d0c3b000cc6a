//! A workspace's checkpoint files. The kernel writes and restores them; we read only the header.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

use crate::error::Result;
use crate::protocol::Name;
use crate::store::{CHECKPOINT_EXTENSION, Workspace, files};

const HEADER_BYTES: u64 = 16 << 20;
/// Automatic checkpoints kept for one session id: those of its latest kernels.
const AUTOMATIC_KEPT: usize = 3;

pub struct Checkpoint {
    pub name: Name,
    pub bytes: u64,
    /// Absent if the file is damaged.
    pub header: Option<Header>,
}

#[derive(Deserialize)]
pub struct Header {
    pub python: String,
    /// Unix seconds.
    pub created: f64,
    pub cell: u64,
    pub variables: Vec<String>,
}

pub fn find(workspace: &Workspace, name: &Name) -> Option<Checkpoint> {
    let file = File::open(workspace.checkpoint_path(name)).ok()?;
    let bytes = file.metadata().ok()?.len();
    let mut line = Vec::new();
    BufReader::new(file.take(HEADER_BYTES)).read_until(b'\n', &mut line).ok()?;
    Some(Checkpoint { name: name.clone(), bytes, header: serde_json::from_slice(&line).ok() })
}

fn names(workspace: &Workspace) -> impl Iterator<Item = Name> {
    let name =
        |file: String| Name::try_from(file.strip_suffix(CHECKPOINT_EXTENSION)?.to_owned()).ok();
    files::names_in(&workspace.checkpoints_folder()).into_iter().filter_map(name)
}

/// The checkpoint that saving as `name` would replace, where file names ignore case.
pub fn namesake(workspace: &Workspace, name: &Name) -> Option<Name> {
    let is_another =
        workspace.checkpoint_path(name).exists() && !names(workspace).any(|other| other == *name);
    let is_alike = |other: &Name| other.as_str().eq_ignore_ascii_case(name.as_str());
    names(workspace).find(is_alike).filter(|_| is_another)
}

/// The newest first.
pub fn list(workspace: &Workspace) -> Vec<Checkpoint> {
    let mut all: Vec<_> = names(workspace).filter_map(|name| find(workspace, &name)).collect();
    let written = |checkpoint: &Checkpoint| {
        fs::metadata(workspace.checkpoint_path(&checkpoint.name))
            .and_then(|file| file.modified())
            .ok()
    };
    all.sort_by_cached_key(|checkpoint| std::cmp::Reverse(written(checkpoint)));
    all
}

fn automatic_prefix(id: &str) -> String {
    // Room must be left for the number, and two long ids must not share a prefix.
    match id.len() {
        ..=48 => format!("auto-{id}_"),
        _ => format!("auto-{}{}_", &id[..32], files::fingerprint(id.bytes())),
    }
}

/// Its number, if `name` is an automatic checkpoint of the session `id`.
pub fn automatic_number(name: &Name, id: &str) -> Option<u64> {
    let digits = name.as_str().strip_prefix(&automatic_prefix(id))?;
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A name for a new kernel's automatic checkpoint. Each kernel has its own, so that the one that
/// follows a crash cannot overwrite what its predecessor left.
pub fn claim_automatic(workspace: &Workspace, id: &Name) -> Result<Name> {
    let numbered = |name: Name| Some((automatic_number(&name, id.as_str())?, name));
    let mut earlier: Vec<_> = names(workspace).filter_map(numbered).collect();
    earlier.sort();
    for (_, name) in earlier.iter().rev().skip(AUTOMATIC_KEPT - 1) {
        let _ = fs::remove_file(workspace.checkpoint_path(name));
    }
    let number = earlier.last().map_or(1, |(number, _)| number.saturating_add(1));
    Name::try_from(format!("{}{number}", automatic_prefix(id.as_str())))
}
