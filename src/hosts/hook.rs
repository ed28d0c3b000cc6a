//! The hook by which a host has `replhold summary` tell its model of the live sessions.

use std::path::Path;

use serde_json::{Value, json};

use super::entry::HOME_VARIABLE;
use super::file::SettingsFile;
use super::flags::WORKSPACE;
use super::{Host, NAME, ServerEntry, programs};
use crate::error::Result;
use crate::refuse;

const KEYS: [&str; 2] = ["hooks", "SessionStart"];
const ARGUMENTS: &str = " summary --hook";

/// The items of the host's `SessionStart` list, for the workspace of `entry`'s server.
pub fn groups(host: Host, entry: &ServerEntry) -> Result<Vec<Value>> {
    let hooks = json!([{ "type": "command", "command": command(host, entry)? }]);
    let at = |occasions: &str| json!({ "matcher": occasions, "hooks": hooks });
    // The others get it at their start in the server's instructions, which need no approval.
    Ok(match host {
        Host::Codex => vec![at("resume|clear|compact")],
        Host::Gemini => vec![at("resume"), at("clear")],
        _ => vec![json!({ "hooks": hooks })],
    })
}

fn command(host: Host, entry: &ServerEntry) -> Result<String> {
    let mut line = String::new();
    if host == Host::Claude {
        // A hook runs wherever the model's own shell has gone meanwhile.
        line += "cd \"$CLAUDE_PROJECT_DIR\" && ";
    }
    if let Some(home) = entry.variable(HOME_VARIABLE) {
        line += &format!("env {HOME_VARIABLE}={} ", quoted(host, home)?);
    }
    line += &(quoted(host, &entry.command)? + ARGUMENTS);
    if let Some(folder) = entry.flags().unwrap_or_default().workspace() {
        line += &format!(" {WORKSPACE} {}", quoted(host, folder)?);
    }
    Ok(line)
}

fn quoted(host: Host, word: &str) -> Result<String> {
    // The user has put a variable there, which the host expands in the entry, as a shell does here.
    if host.expands(word) && !word.contains(['"', '\\', '`', '(']) {
        return Ok(format!("\"{word}\""));
    }
    match shlex::try_quote(word) {
        Ok(quoted) => Ok(quoted.into_owned()),
        Err(error) => refuse!("{word:?} cannot be written in a command: {error}."),
    }
}

/// The items that an installation has put in this file.
pub fn installed(file: &SettingsFile) -> Vec<Value> {
    let is_ours = |group: &&Value| match group["hooks"].as_array().map(Vec::as_slice) {
        Some([hook]) => hook["command"].as_str().is_some_and(is_our_command),
        _ => false,
    };
    let groups = file.get(&KEYS).and_then(Value::as_array);
    groups.into_iter().flatten().filter(is_ours).cloned().collect()
}

fn is_our_command(line: &str) -> bool {
    let words = line.split_once(ARGUMENTS).and_then(|(start, _)| shlex::split(start));
    words
        .as_ref()
        .and_then(|words| words.last())
        .map(Path::new)
        .is_some_and(|program| program.ends_with(NAME) || programs::is_this_program(program))
}

/// Puts `wanted` in place of those, after the user's own hooks. It may be empty.
pub fn replace(file: &mut SettingsFile, wanted: &[Value]) -> Result<()> {
    let old = installed(file);
    if old == wanted {
        return Ok(());
    }
    file.require_objects(&KEYS[..1], "hooks")?;
    match file.get(&KEYS) {
        None => return file.set(&KEYS, wanted.into()),
        Some(Value::Array(_)) => file.replace_items(&KEYS, &old, wanted)?,
        Some(_) => return Err(file.unusable("\"SessionStart\" is not a list")),
    }
    for (keys, empty) in [(&KEYS[..], json!([])), (&KEYS[..1], json!({}))] {
        if file.get(keys) == Some(&empty) {
            file.remove(keys)?;
        }
    }
    Ok(())
}
