//! The interpreters that a kernel could be given.

use std::collections::HashSet;
use std::path::PathBuf;

use futures_util::future::join_all;
use tokio::process::Command;

use super::{Finding, Grade};
use crate::hosts::programs;
use crate::store::files;

const OLDEST: (u32, u32) = (3, 9);

pub async fn on_path(path: &[PathBuf]) -> Option<Finding> {
    let mut seen = HashSet::new();
    let mut pythons = Vec::new();
    for folder in path.iter().filter(|folder| folder.is_absolute()) {
        let mut names = files::names_in(folder);
        names.retain(|name| is_python(name));
        names.sort();
        pythons.extend(names.iter().map(|name| folder.join(name)));
    }
    // Links in different folders may be different virtual environments.
    pythons.retain(|python| {
        seen.insert((python.canonicalize().ok(), python.with_file_name("").canonicalize().ok()))
    });
    // A version manager has shims that do not run, for versions that are not selected.
    let lines: Vec<_> =
        join_all(pythons.iter().map(describe)).await.into_iter().flatten().collect();
    (!lines.is_empty()).then(|| Grade::Ok.on("pythons", lines.join("\n")))
}

fn is_python(name: &str) -> bool {
    let is_version = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || c == '.');
    name.strip_prefix("python").is_some_and(is_version)
}

async fn describe(python: &PathBuf) -> Option<String> {
    let said = programs::run(Command::new(python).arg("-V")).await.ok()?;
    let version = said.strip_prefix("Python ")?.split_whitespace().next()?;
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    let is_old = (numbers.next()?, numbers.next()?) < OLDEST;
    let remark = if is_old { " (too old for a kernel)" } else { "" };
    Some(format!("{version} at {}{remark}", python.display()))
}
