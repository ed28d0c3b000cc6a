//! Starting a session's command with the profiles' variables and arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::blocks::shell_quote;
use super::{Programs, program_name};
use crate::sys::programs::{on_path, search_path};

/// Start-up files for what a variable cannot do. Each loads the user's own file too.
pub const SHIMS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shims.rs"));
const SHIMS_VARIABLE: &str = "REPLHOLD_SHIMS";
const SHIMS_PLACEHOLDER: &str = "{shims}";

/// What the placeholders in a profile stand for.
pub struct Folders<'a> {
    /// Where [`SHIMS`] are unpacked.
    pub shims: &'a Path,
    pub run: &'a Path,
}

impl Folders<'_> {
    fn fill(&self, setting: &str) -> String {
        let setting = setting.replace(SHIMS_PLACEHOLDER, &self.shims.to_string_lossy());
        setting.replace("{run}", &self.run.to_string_lossy())
    }
}

fn shell() -> PathBuf {
    let mut path = search_path();
    path.push("/bin".into());
    on_path("bash", &path).unwrap_or_else(|| "/bin/sh".into())
}

impl Programs {
    pub fn shell_command(&self, line: &str, folders: &Folders) -> Command {
        let mut command = Command::new(shell());
        command.arg("-c").arg(self.with_arguments(line, folders));
        command
    }

    /// Sets the profiles' variables, except those that the caller has `given`.
    pub fn set_environment(
        &self,
        command: &mut Command,
        given: &BTreeMap<String, String>,
        folders: &Folders,
    ) {
        command.envs(given);
        // The user's profiles go last, to have the last word.
        for (name, setting) in self.all().rev().flat_map(|profile| &profile.environment) {
            if setting.contains(SHIMS_PLACEHOLDER) {
                // The shim loads the file that it displaces. In a nested session that is kept already.
                let inherited = std::env::var(name).ok().filter(|path| !is_shim(path));
                if let Some(own) = given.get(name).or(inherited.as_ref()) {
                    command.env(format!("REPLHOLD_USER_{name}"), own);
                }
            } else if given.contains_key(name) {
                continue;
            }
            command.env(name, folders.fill(setting));
        }
        command.env(SHIMS_VARIABLE, folders.shims);
    }

    /// Adds the profiles' arguments to the commands at the start of `line`, as far as it is plain
    /// enough to be sure which words are programs.
    fn with_arguments(&self, line: &str, folders: &Folders) -> String {
        let is_plain =
            |word: &str| word.chars().all(|c| c.is_alphanumeric() || "/._-+=:,~".contains(c));
        let mut rewritten = String::new();
        let mut pieces = line.split_inclusive(' ').peekable();
        let mut expects_program = true;
        while let Some(piece) = pieces.next() {
            rewritten.push_str(piece);
            let word = piece.trim_end_matches(' ');
            if word == "&&" || word.strip_suffix(';').is_some_and(is_plain) {
                expects_program = true;
            } else if !is_plain(word) {
                break;
            } else if expects_program && !word.contains('=') && !matches!(word, "" | "env" | "exec")
            {
                expects_program = false;
                let profile = self.named(&program_name(word));
                let leads = |piece: &&str| {
                    profile.leading_options.iter().any(|start| piece.starts_with(start))
                };
                while let Some(option) =
                    pieces.next_if(|piece| leads(piece) && is_plain(piece.trim_end()))
                {
                    rewritten.push_str(option);
                }
                if !pieces.peek().is_some_and(leads) {
                    for argument in &profile.arguments {
                        rewritten += &format!(" {} ", shell_quote(&folders.fill(argument)));
                    }
                }
            }
        }
        rewritten.extend(pieces);
        rewritten
    }
}

fn is_shim(path: &str) -> bool {
    std::env::var(SHIMS_VARIABLE).is_ok_and(|outer| path.starts_with(&outer))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("bash -l", "bash --rcfile /shims/bashrc -l")]
    #[case::after_others("cd x && A=1 exec bash", "cd x && A=1 exec bash --rcfile /shims/bashrc")]
    #[case::an_argument("echo bash", "echo bash")]
    #[case::not_plain("echo $x && bash", "echo $x && bash")]
    #[case::leading("mysql --no-defaults db", "mysql --no-defaults --skip-pager db")]
    fn arguments_follow_the_program(#[case] line: &str, #[case] expected: &str) {
        let folders = Folders { shims: Path::new("/shims"), run: Path::new("/run") };
        let rewritten = Programs::built_in().with_arguments(line, &folders);
        assert_eq!(shlex::split(&rewritten), shlex::split(expected));
    }
}
