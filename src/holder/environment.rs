//! The command that a session runs, with the profiles' settings applied.

use std::path::Path;
use std::process::Command;

use crate::protocol::Launch;
use crate::store::Run;
use crate::terminal::plan::shell_quote;
use crate::terminal::profile::{self, RUN_FOLDER, SHIMS_FOLDER};

/// They describe the host's terminal, not ours.
const STALE: &[&str] = &[
    "COLUMNS",
    "LINES",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERMCAP",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "INSIDE_EMACS",
];

fn fill(setting: &str, run: &Run, shims: &Path) -> String {
    let setting = setting.replace(SHIMS_FOLDER, &shims.to_string_lossy());
    setting.replace(RUN_FOLDER, &run.folder().to_string_lossy())
}

pub fn shell_command(launch: &Launch, run: &Run, shims: &Path) -> Command {
    let mut command = Command::new(shell());
    command
        .arg("-c")
        .arg(with_profile_arguments(&launch.command, |setting| fill(setting, run, shims)));
    command
}

pub fn apply(command: &mut Command, launch: &Launch, run: &Run, shims: &Path) {
    command.current_dir(&launch.cwd).env("PWD", &launch.cwd).env("TERM", "xterm-256color");
    for name in STALE {
        command.env_remove(name);
    }
    command.envs(&launch.env);
    for &(name, setting) in profile::all().flat_map(|profile| profile.environment) {
        let given = launch.env.get(name);
        if setting.contains(SHIMS_FOLDER) {
            // The shim loads the file that it displaces; in a nested session that is already kept.
            let inherited = std::env::var(name).ok().filter(|path| !is_shim(path));
            if let Some(own) = given.or(inherited.as_ref()) {
                command.env(format!("REPLHOLD_USER_{name}"), own);
            }
        } else if given.is_some() {
            continue;
        }
        command.env(name, fill(setting, run, shims));
    }
    command.env("REPLHOLD_SHIMS", shims).env(Run::VARIABLE, run.name());
}

fn is_shim(path: &str) -> bool {
    std::env::var("REPLHOLD_SHIMS").is_ok_and(|outer| path.starts_with(&outer))
}

fn shell() -> std::path::PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut candidates = folders.chain(["/bin".into()]).map(|folder| folder.join("bash"));
    candidates.find(|bash| bash.is_file()).unwrap_or_else(|| "/bin/sh".into())
}

/// Adds the profiles' arguments to the commands at the start of `line`, as far as it is plain
/// enough to be sure which words are programs.
fn with_profile_arguments(line: &str, fill: impl Fn(&str) -> String) -> String {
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
        } else if expects_program && !word.contains('=') && !matches!(word, "" | "env" | "exec") {
            expects_program = false;
            let profile = profile::of_program(&profile::program_name(word));
            let leads =
                |piece: &&str| profile.leading_options.iter().any(|start| piece.starts_with(start));
            while let Some(option) =
                pieces.next_if(|piece| leads(piece) && is_plain(piece.trim_end()))
            {
                rewritten.push_str(option);
            }
            if !pieces.peek().is_some_and(leads) {
                rewritten.extend(
                    profile
                        .arguments
                        .iter()
                        .map(|argument| format!(" {} ", shell_quote(&fill(argument)))),
                );
            }
        }
    }
    rewritten.extend(pieces);
    rewritten
}
