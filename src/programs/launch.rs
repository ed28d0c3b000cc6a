//! Starting a session's command with the profiles' variables and arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::profile::SearchPath;
use super::{Programs, stack_dumps};
use crate::sys::programs::{on_path, search_path};

/// Start-up files for what a variable cannot do. Each loads the user's own file too.
pub const SHIMS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shims.rs"));
const SHIMS_VARIABLE: &str = "REPLHOLD_SHIMS";
const TOKEN_VARIABLE: &str = "REPLHOLD_MARK";
const SHIMS_PLACEHOLDER: &str = "{shims}";

/// What the placeholders in a profile stand for.
pub struct Placeholders<'a> {
    /// Where [`SHIMS`] are unpacked.
    pub shims: &'a Path,
    pub run: &'a Path,
    /// The secret that marks carry.
    pub token: &'a str,
}

impl Placeholders<'_> {
    pub(super) fn fill(&self, setting: &str) -> String {
        let setting = setting.replace(SHIMS_PLACEHOLDER, &self.shims.to_string_lossy());
        setting.replace("{run}", &self.run.to_string_lossy()).replace("{token}", self.token)
    }
}

fn shell() -> PathBuf {
    let mut path = search_path();
    path.push("/bin".into());
    on_path("bash", &path).unwrap_or_else(|| "/bin/sh".into())
}

impl Programs {
    pub fn shell_command(&self, line: &str, placeholders: &Placeholders) -> Command {
        let mut command = Command::new(shell());
        command.arg("-c").arg(self.with_arguments(line, placeholders));
        command
    }

    /// The same for a program that a process of the session `run` is to become. There is none
    /// outside a session.
    pub fn nested_command(&self, words: &[String], run: &Path) -> Option<Command> {
        let shims = PathBuf::from(std::env::var_os(SHIMS_VARIABLE)?);
        let token = std::env::var(TOKEN_VARIABLE).ok()?;
        let line = format!("exec {}", shlex::try_join(words.iter().map(String::as_str)).ok()?);
        Some(self.shell_command(&line, &Placeholders { shims: &shims, run, token: &token }))
    }

    /// Sets the profiles' variables, except those that the caller has `given`.
    pub fn set_environment(
        &self,
        command: &mut Command,
        given: &BTreeMap<String, String>,
        placeholders: &Placeholders,
    ) {
        for (name, setting) in self.all().rev().flat_map(|profile| &profile.defaults) {
            if std::env::var(name).ok().is_none_or(|own| is_shim(&own)) {
                command.env(name, placeholders.fill(setting));
            }
        }
        command.envs(given);
        // The user's profiles go last, to have the last word.
        for (name, setting) in self.all().rev().flat_map(|profile| &profile.environment) {
            if setting.starts_with(SHIMS_PLACEHOLDER) {
                // The shim loads the file that it displaces. In a nested session that is kept already.
                let inherited = std::env::var(name).ok().filter(|path| !is_shim(path));
                if let Some(own) = given.get(name).or(inherited.as_ref()) {
                    command.env(format!("REPLHOLD_USER_{name}"), own);
                }
            } else if given.contains_key(name) {
                continue;
            }
            command.env(name, placeholders.fill(setting));
        }
        for (name, SearchPath { first, last, unset }) in
            self.all().flat_map(|profile| &profile.paths)
        {
            let own = given.get(name).cloned().or(std::env::var(name).ok());
            let own = own.filter(|path| !path.is_empty()).or(unset.clone());
            let rest = own.iter().flat_map(|path| path.split(':')).filter(|it| !is_shim(it));
            let fill = |folder: &Option<String>| folder.as_ref().map(|it| placeholders.fill(it));
            let (first, last) = (fill(first), fill(last));
            let all: Vec<&str> =
                first.as_deref().into_iter().chain(rest).chain(last.as_deref()).collect();
            command.env(name, all.join(":"));
        }
        command.env(SHIMS_VARIABLE, placeholders.shims).env(TOKEN_VARIABLE, placeholders.token);
        // An empty one turns the hook off.
        if !given.contains_key(stack_dumps::VARIABLE) {
            command.env(stack_dumps::VARIABLE, stack_dumps::setting(placeholders.run));
        }
    }
}

fn is_shim(path: &str) -> bool {
    std::env::var(SHIMS_VARIABLE).is_ok_and(|outer| path.starts_with(&outer))
}
