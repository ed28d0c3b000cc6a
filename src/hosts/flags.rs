//! The flags that follow `serve` in a host's entry.

use std::path::Path;

use super::site::{Scope, Site};
use super::{Host, PROJECT_VARIABLE};
use crate::error::{Doing, Result};
use crate::{refuse, sys};

pub const WORKSPACE: &str = "--workspace";
pub const SANDBOX: &str = "--sandbox";
pub const ALLOW_NETWORK: &str = "--allow-network";
pub const NO_SANDBOX: &str = "--no-sandbox";
pub const NO_SUMMARY: &str = "--no-summary";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Flags(pub Vec<String>);

impl Flags {
    pub fn new(words: &[String]) -> Self {
        let split = |word: &String| match word.split_once('=') {
            Some((WORKSPACE, folder)) => vec![WORKSPACE.to_owned(), folder.to_owned()],
            _ => vec![word.clone()],
        };
        Self(words.iter().flat_map(split).collect())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    pub fn add(&mut self, flag: &str) {
        if !self.has(flag) {
            self.0.push(flag.to_owned());
        }
    }

    pub fn remove(&mut self, flag: &str) {
        self.0.retain(|word| word != flag);
    }

    pub fn workspace(&self) -> Option<&str> {
        self.0.iter().skip_while(|word| *word != WORKSPACE).nth(1).map(String::as_str)
    }

    /// The host starts the server in another folder than ours.
    pub fn make_workspace_absolute(&mut self, host: Host) -> Result<()> {
        let Some(folder) = self.0.iter_mut().skip_while(|word| *word != WORKSPACE).nth(1) else {
            return Ok(());
        };
        // A variable is for the host to fill in.
        if folder.starts_with('$') && host.expands(folder) {
            return Ok(());
        }
        let found = Path::new(folder).canonicalize();
        let found = found.doing(format_args!("use {WORKSPACE} {folder}"))?;
        if !found.is_dir() {
            refuse!("{WORKSPACE} {folder} is not a folder.");
        }
        *folder = literal(host, &found)?;
        Ok(())
    }

    /// Desktop hosts start a server in no useful folder.
    pub fn add_default_workspace(&mut self, site: &Site) -> Result<()> {
        let folder = match (site.host, site.scope) {
            _ if self.workspace().is_some() => None,
            // With no folder open, VS Code refuses an entry that has this. The server asks it instead.
            (Host::Cursor, _) | (Host::Vscode, Scope::Project) => Some(PROJECT_VARIABLE.to_owned()),
            (Host::ClaudeDesktop, _) => {
                sys::user::home().map(|home| literal(site.host, &home)).transpose()?
            }
            _ => None,
        };
        if let Some(folder) = folder {
            self.0.extend([WORKSPACE.to_owned(), folder]);
        }
        Ok(())
    }
}

/// A path as text that the host will take as it stands.
pub fn literal(host: Host, path: &Path) -> Result<String> {
    let (shown, title) = (path.display(), host.title());
    match path.to_str() {
        None => refuse!("The path {shown} is not UTF-8, as {title} requires. Use another folder."),
        Some(text) if host.expands(text) => {
            refuse!("{title} would read the $ in {shown} as a variable. Use another folder.")
        }
        Some(text) => Ok(text.to_owned()),
    }
}
