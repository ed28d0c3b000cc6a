//! The user's command with its placeholders filled in, and the MCP config that it is given.

use std::ffi::OsString;

use serde_json::json;

use super::{Agent, VARIABLE};
use crate::client::Client;
use crate::sys::detach::installed_executable;

/// An argument's placeholder, if it is all of it or of an option's value, and what precedes it.
/// One inside longer text is left alone: that text may be a script.
fn placeholder(argument: &str) -> Option<(&str, &str)> {
    let (before, name) = argument.strip_suffix('}')?.split_once('{')?;
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_option = before.starts_with('-') && before.strip_suffix('=').is_some_and(is_word);
    (before.is_empty() || is_option).then_some((before, name))
}

pub fn mentions(command: &[String], wanted: &str) -> bool {
    command.iter().filter_map(|argument| placeholder(argument)).any(|(_, name)| name == wanted)
}

pub fn arguments(agent: &Agent, prompt: &str) -> Vec<OsString> {
    let mut follows_dashes = false;
    let fill = |argument: &String| {
        // An earlier `--` may be that of a wrapper, and not of the program that gets the prompt.
        let takes_options = !std::mem::replace(&mut follows_dashes, argument == "--");
        let Some((before, name)) = placeholder(argument) else { return argument.into() };
        let mut filled = OsString::from(before);
        match name {
            // A space keeps the program from reading it as one of its options.
            "prompt" if before.is_empty() && takes_options && prompt.starts_with('-') => {
                filled.push(format!(" {prompt}"));
            }
            "prompt" => filled.push(prompt),
            "prompt_file" => filled.push(agent.prompt_path()),
            "mcp_config" => filled.push(agent.config_path()),
            "name" => filled.push(agent.record.name.as_str()),
            _ => return argument.into(),
        }
        filled
    };
    agent.record.command.iter().map(fill).collect()
}

/// It names everything that the server needs, since some hosts pass on no environment.
pub fn mcp_config(client: &Client, key: &str) -> String {
    let workspace = &client.workspace;
    let mut env = json!({ VARIABLE: key });
    if client.environment.get("REPLHOLD_HOME").is_some() {
        env["REPLHOLD_HOME"] = workspace.home.state.to_string_lossy().into();
    } else if let Some(home) = client.environment.home() {
        env["HOME"] = home.to_string_lossy().into();
    }
    let server = json!({
        "command": installed_executable().to_string_lossy(),
        "args": ["serve", "--workspace", workspace.root.to_string_lossy()],
        "env": env,
    });
    format!("{:#}\n", json!({ "mcpServers": { "replhold": server } }))
}
