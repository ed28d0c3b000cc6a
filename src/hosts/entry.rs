//! The command line by which a host starts our server.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Host, programs};
use crate::error::{Doing, Result};
use crate::store::Home;
use crate::{refuse, sys};

const WORKSPACE: &str = "--workspace";

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ServerEntry {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub env: Vec<(String, String)>,
}

impl ServerEntry {
    /// With no `flags`, those of the entry `before` stay: reinstalling must not lift a sandbox.
    pub(super) fn for_this_program(
        host: Host,
        flags: Vec<String>,
        before: Option<&Self>,
    ) -> Result<Self> {
        let flags = match before.and_then(Self::flags).filter(|_| flags.is_empty()) {
            Some(kept) => kept.to_vec(),
            None => with_lasting_workspace(host, flags)?,
        };
        let mut env = Vec::new();
        // Some hosts start servers without our variables, and all must find the same sessions.
        if std::env::var_os("REPLHOLD_HOME").is_some_and(|set| !set.is_empty()) {
            env.push(("REPLHOLD_HOME".to_owned(), literal(host, &Home::find()?.state)?));
        }
        let args = ["serve".to_owned()].into_iter().chain(flags).collect();
        Ok(Self { command: literal(host, &programs::this_program())?, args, env })
    }

    /// What follows `serve`, if this starts a server on this machine, directly or through `uvx`.
    fn flags(&self) -> Option<&[String]> {
        let is_uvx = Path::new(&self.command).ends_with("uvx");
        let serve = self.args.iter().position(|word| word == "serve")?;
        (serve == 0 || is_uvx).then(|| &self.args[serve + 1..])
    }

    /// The user may have added variables.
    pub(super) fn fulfils(&self, wanted: &Self) -> bool {
        (&self.command, &self.args) == (&wanted.command, &wanted.args)
            && wanted.env.iter().all(|variable| self.env.contains(variable))
    }

    pub(super) fn fields(&self, host: Host) -> Map<String, Value> {
        let mut fields = Map::new();
        if host.names_transport() {
            fields.insert("type".into(), json!("stdio"));
        }
        fields.insert("command".into(), json!(self.command));
        fields.insert("args".into(), json!(self.args));
        if !self.env.is_empty() {
            fields.insert("env".into(), self.env.iter().cloned().collect());
        }
        fields
    }

    pub(super) fn remarks(&self, host: Host) -> Vec<String> {
        let mut remarks = Vec::new();
        let is_uv_cache = |folder: &Path| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("archive-v"))
                && folder.with_file_name("CACHEDIR.TAG").exists()
        };
        if Path::new(&self.command).ancestors().any(is_uv_cache) {
            remarks.push(
                "That program is in uv's cache, which may be cleared. For one that stays, use `uv \
                 tool install`, then run this command again."
                    .to_owned(),
            );
        }
        let is_home = |word: &String| sys::user::home().is_some_and(|home| home == Path::new(word));
        if host == Host::ClaudeDesktop && self.args.iter().any(is_home) {
            remarks.push(format!(
                "Its workspace is your home folder. For another: replhold install claude-desktop \
                 -- {WORKSPACE} FOLDER"
            ));
        }
        remarks
    }
}

impl fmt::Display for ServerEntry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = [&self.command].into_iter().chain(&self.args).map(String::as_str);
        out.write_str(&shlex::try_join(words).unwrap_or_else(|_| format!("{:?}", self.command)))
    }
}

/// The host starts the server in another folder than ours, and Claude Desktop in no useful one.
fn with_lasting_workspace(host: Host, flags: Vec<String>) -> Result<Vec<String>> {
    let split = |flag: String| match flag.split_once('=') {
        Some((WORKSPACE, folder)) => vec![WORKSPACE.to_owned(), folder.to_owned()],
        _ => vec![flag],
    };
    let mut flags: Vec<String> = flags.into_iter().flat_map(split).collect();
    match flags.iter_mut().skip_while(|flag| *flag != WORKSPACE).nth(1) {
        // `${workspaceFolder}` is for the host to fill in.
        Some(folder) if folder.starts_with('$') && host.expands(folder) => {}
        Some(folder) => {
            let found = Path::new(folder).canonicalize();
            let found = found.doing(format_args!("use {WORKSPACE} {folder}"))?;
            if !found.is_dir() {
                refuse!("{WORKSPACE} {folder} is not a folder.");
            }
            *folder = literal(host, &found)?;
        }
        None => {
            if let Some(home) = sys::user::home().filter(|_| host == Host::ClaudeDesktop) {
                flags.extend([WORKSPACE.to_owned(), literal(host, &home)?]);
            }
        }
    }
    Ok(flags)
}

/// A path as text that the host will take as it stands.
fn literal(host: Host, path: &Path) -> Result<String> {
    let (shown, title) = (path.display(), host.title());
    match path.to_str() {
        None => refuse!("The path {shown} is not UTF-8, as {title} requires. Use another folder."),
        Some(text) if host.expands(text) => {
            refuse!("{title} would read the $ in {shown} as a variable. Use another folder.")
        }
        Some(text) => Ok(text.to_owned()),
    }
}

/// VS Code also allows numbers and null as values, which are no concern of ours.
fn texts<'de, D: serde::Deserializer<'de>>(
    source: D,
) -> std::result::Result<Vec<(String, String)>, D::Error> {
    let text = |(name, value): (String, Value)| Some((name, value.as_str()?.to_owned()));
    Ok(Map::deserialize(source)?.into_iter().filter_map(text).collect())
}
