//! The agent under test: its command, how it is run, and what it says of its work.

mod account;
pub mod baseline;
mod hosts;
mod running;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

pub use account::Usage;
pub use hosts::KnownHost;
pub use running::{Attempt, Mishap};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::arena::Arena;
use crate::error::{Doing, Result};
use crate::refuse;

const PROMPT: &str = "{prompt}";
const CONFIG: &str = "{mcp_config}";

#[derive(Clone, Serialize, Deserialize)]
pub enum GradedAgent {
    /// The user's command line. It is split once, and never meets a shell.
    Command { program: String, arguments: Vec<String> },
    /// With more arguments of the user's.
    Host(KnownHost, Vec<String>),
}

impl GradedAgent {
    /// `flag` is how it was given, for the error.
    pub fn parse(flag: &str, line: &str) -> Result<Self> {
        let Some(mut arguments) = shlex::split(line) else {
            refuse!("{flag} has a quote that is not closed, or ends in a backslash. Fix it.");
        };
        if arguments.is_empty() {
            refuse!("{flag} is empty. Give a command, such as 'my-agent {CONFIG} {PROMPT}'.");
        }
        if let Some(doubt) = doubt(&arguments) {
            eprintln!("replhold: in {flag}, {doubt}.");
        }
        Ok(Self::Command { program: arguments.remove(0), arguments })
    }

    fn program(&self) -> &str {
        match self {
            Self::Command { program, .. } => program,
            Self::Host(host, _) => host.program(),
        }
    }

    /// A baseline gets a configuration with no server, so that one command line can serve for both.
    fn command(&self, arena: &Arena, task: &str, with_server: bool) -> Result<Command> {
        let (config, task_file) = (arena.root.join("mcp.json"), arena.root.join("task.txt"));
        let server = with_server.then(|| arena.server_entry());
        let servers = server.as_ref().map_or(json!({}), |entry| json!({ "replhold": entry }));
        fs::write(&config, format!("{:#}\n", json!({ "mcpServers": servers })))
            .and_then(|()| fs::write(&task_file, task))
            .doing("write the agent's files")?;

        let mut command = match self.program().contains('/') {
            true => arena.command(from_caller(self.program(), &arena.work)),
            false => arena.command(self.program()),
        };
        command.env("REPLHOLD_EVAL_MCP_CONFIG", &config);
        command.stdin(File::open(task_file).doing("read the task")?);
        match self {
            Self::Host(host, more) => _ = command.args(host.arguments(&config, server)?).args(more),
            Self::Command { arguments, .. } => {
                // In one pass, so that a task which mentions a placeholder arrives as written.
                let fill = |piece: &str| piece.replace(CONFIG, &config.to_string_lossy());
                for argument in arguments {
                    let argument = from_caller(argument, &arena.work);
                    command.arg(argument.split(PROMPT).map(fill).collect::<Vec<_>>().join(task));
                }
                if arguments.iter().any(|argument| argument.contains(PROMPT)) {
                    command.stdin(std::process::Stdio::null());
                }
            }
        }
        Ok(command)
    }
}

/// What in a command will probably not do what its writer thinks.
fn doubt(words: &[String]) -> Option<String> {
    let is_operator = |word: &&String| ["|", "&&", "||", ";", "<", ">", "2>&1"].contains(&&***word);
    let assignment = words.first().filter(|word| word.contains('=') && !word.contains('/'));
    if let Some(word) = assignment.or(words.iter().find(is_operator)) {
        return Some(format!(
            "{word:?} is a plain word, as no shell is run. Use sh -c '…' for one"
        ));
    }
    let is_misspelt = |word: &&String| {
        let name = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains([' ', ':']))
            && ![PROMPT, CONFIG].contains(&word.as_str())
    };
    let word = words.iter().find(is_misspelt)?;
    Some(format!("{word} is passed as it is. Only {PROMPT} and {CONFIG} are filled in"))
}

/// The agent runs in the fresh folder, but `python3 agent.py` means the file where it was typed.
fn from_caller(word: &str, work: &Path) -> String {
    let names_file = word.contains(['/', '.']) && Path::new(word).is_file();
    match std::path::absolute(word) {
        Ok(path) if names_file && !work.join(word).exists() => path.to_string_lossy().into_owned(),
        _ => word.to_owned(),
    }
}
