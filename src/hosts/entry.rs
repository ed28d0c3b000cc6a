//! The command line by which a host starts our server.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::flags::{Flags, WORKSPACE, literal};
use super::site::{Scope, Site};
use super::{Host, NAME, programs};
use crate::error::Result;
use crate::store::Home;
use crate::sys;

pub const HOME_VARIABLE: &str = "REPLHOLD_HOME";

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct ServerEntry {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub env: Vec<(String, String)>,
    /// The variables of its own that Codex passes on. An item is a name, or a table with one.
    #[serde(default)]
    env_vars: Vec<Value>,
}

impl ServerEntry {
    /// `passed` names variables of the host's that the server is to get, besides the usual ones.
    pub(super) fn for_this_program(
        site: &Site,
        flags: Flags,
        passed: &[String],
        before: Option<&Self>,
    ) -> Result<Self> {
        let host = site.host;
        let program = programs::this_program();
        // A project's file goes to other machines.
        let is_shared =
            site.scope == Scope::Project && programs::find(NAME) == Some(program.clone());
        let mut entry = Self {
            command: if is_shared { NAME.to_owned() } else { literal(host, &program)? },
            args: ["serve".to_owned()].into_iter().chain(flags.0).collect(),
            env: before.map(|before| before.env.clone()).unwrap_or_default(),
            env_vars: before.map(|before| before.env_vars.clone()).unwrap_or_default(),
        };
        // Some hosts start servers without our variables, and all must find the same sessions.
        if std::env::var_os(HOME_VARIABLE).is_some_and(|set| !set.is_empty()) {
            entry.env.retain(|(name, _)| name != HOME_VARIABLE);
            entry.env.push((HOME_VARIABLE.to_owned(), literal(host, &Home::find()?.state)?));
        }
        for name in
            host.dropped_variables().iter().copied().chain(passed.iter().map(String::as_str))
        {
            entry.pass_on(host, name);
        }
        Ok(entry)
    }

    /// By its name, so that no value is written down.
    fn pass_on(&mut self, host: Host, name: &str) {
        if self.passes(name) {
            return;
        }
        match host {
            Host::Codex => self.env_vars.push(name.into()),
            Host::Gemini => self.env.push((name.to_owned(), format!("${name}"))),
            _ => {}
        }
    }

    pub(super) fn passes(&self, name: &str) -> bool {
        self.variable(name).is_some()
            || self.env_vars.iter().any(|item| item == name || item["name"] == name)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// What follows `serve`, if this starts a server on this machine, directly or through `uvx`.
    pub(super) fn flags(&self) -> Option<Flags> {
        let is_uvx = Path::new(&self.command).ends_with("uvx");
        let serve = self.args.iter().position(|word| word == "serve")?;
        (serve == 0 || is_uvx).then(|| Flags::new(&self.args[serve + 1..]))
    }

    /// The order of the variables does not matter.
    pub(super) fn fulfils(&self, wanted: &Self) -> bool {
        (&self.command, &self.args) == (&wanted.command, &wanted.args)
            && wanted.env.iter().all(|variable| self.env.contains(variable))
            && wanted.env_vars.iter().all(|item| self.env_vars.contains(item))
    }

    pub(super) fn fields(&self, host: Host) -> Map<String, Value> {
        let mut fields = Map::new();
        if host.names_transport() {
            fields.insert("type".into(), json!("stdio"));
        }
        fields.insert("command".into(), json!(self.command));
        fields.insert("args".into(), json!(self.args));
        if !self.env_vars.is_empty() {
            fields.insert("env_vars".into(), json!(self.env_vars));
        }
        if !self.env.is_empty() {
            fields.insert("env".into(), self.env.iter().cloned().collect());
        }
        fields
    }

    pub(super) fn remarks(&self, site: &Site) -> Vec<String> {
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
        if site.host == Host::ClaudeDesktop && self.args.iter().any(is_home) {
            remarks.push(format!(
                "Its workspace is your home folder. For another: replhold install claude-desktop \
                 -- {WORKSPACE} FOLDER"
            ));
        }
        let is_usual =
            |name: &str| name == HOME_VARIABLE || site.host.dropped_variables().contains(&name);
        let set: Vec<&str> =
            self.env.iter().map(|(name, _)| name.as_str()).filter(|name| !is_usual(name)).collect();
        if site.scope == Scope::Project && !set.is_empty() {
            remarks.push(format!("The project's entry also sets {}.", set.join(", ")));
        }
        let is_personal = self.command != NAME || self.variable(HOME_VARIABLE).is_some();
        if site.scope == Scope::Project && is_personal {
            remarks.push(format!(
                "The entry names paths of this machine. For one to share, put replhold on the PATH, \
                 unset {HOME_VARIABLE}, then uninstall and install again."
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

/// VS Code also allows numbers and null as values, which are no concern of ours.
fn texts<'de, D: serde::Deserializer<'de>>(
    source: D,
) -> std::result::Result<Vec<(String, String)>, D::Error> {
    let text = |(name, value): (String, Value)| Some((name, value.as_str()?.to_owned()));
    Ok(Map::deserialize(source)?.into_iter().filter_map(text).collect())
}
