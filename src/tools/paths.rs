//! Paths as a caller means them.

use std::path::PathBuf;

use crate::client::Client;
use crate::error::Result;
use crate::{advise, refuse};

/// `~` is home, and a relative path starts at the server's folder.
pub fn resolve(client: &Client, path: &str) -> PathBuf {
    let in_home = if path == "~" { Some("") } else { path.strip_prefix("~/") };
    let path = match in_home.and_then(|rest| Some(client.environment.home()?.join(rest))) {
        Some(expanded) => expanded,
        None => client.cwd.join(path),
    };
    path.components().collect()
}

/// Where a new session starts.
pub fn starting_folder(client: &Client, cwd: Option<&str>) -> Result<PathBuf> {
    let folder = resolve(client, cwd.unwrap_or_default());
    if folder.is_dir() {
        return Ok(folder);
    }
    if cwd.is_some() {
        refuse!("cwd {} is not a folder. Create it first, or choose another.", folder.display());
    }
    advise!(
        |to| "The {} {} no longer exists. Create it again, or pass {}.",
        to.choose("server's folder", "folder"),
        folder.display(),
        to.argument("cwd")
    )
}
