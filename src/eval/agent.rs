//! An agent's command line. It is split once, and never meets a shell.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::arena::Arena;
use crate::error::{Doing, Result};
use crate::refuse;

const PROMPT: &str = "{prompt}";
const CONFIG: &str = "{mcp_config}";

pub struct GradedAgent {
    pub line: String,
    program: String,
    arguments: Vec<String>,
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
        let program = arguments.remove(0);
        Ok(Self { line: line.to_owned(), program, arguments })
    }

    /// A baseline gets a configuration with no server, so that one command line can serve for both.
    pub fn command(&self, arena: &Arena, with_server: bool) -> Result<Command> {
        let task = arena.workflow.task.as_deref().unwrap_or_default();
        let (config, task_file) = (arena.root.join("mcp.json"), arena.root.join("task.txt"));
        let servers =
            if with_server { json!({ "replhold": arena.server_entry() }) } else { json!({}) };
        fs::write(&config, format!("{:#}\n", json!({ "mcpServers": servers })))
            .and_then(|()| fs::write(&task_file, task))
            .doing("write the agent's files")?;

        let program = match self.program.contains('/') {
            true => from_caller(&self.program, &arena.work),
            false => self.program.clone(),
        };
        let mut command = arena.command(program);
        for argument in &self.arguments {
            let argument = from_caller(argument, &arena.work);
            // In one pass, so that a task which mentions a placeholder arrives as written.
            let fill = |piece: &str| piece.replace(CONFIG, &config.to_string_lossy());
            command.arg(argument.split(PROMPT).map(fill).collect::<Vec<_>>().join(task));
        }
        command.env("REPLHOLD_EVAL_MCP_CONFIG", config);
        if !self.arguments.iter().any(|argument| argument.contains(PROMPT)) {
            command.stdin(File::open(task_file).doing("read the task")?);
        }
        Ok(command)
    }
}

/// The agent runs in the fresh folder, but `python3 agent.py` means the file where it was typed.
fn from_caller(word: &str, work: &Path) -> String {
    let names_file = word.contains(['/', '.']) && Path::new(word).is_file();
    match std::path::absolute(word) {
        Ok(path) if names_file && !work.join(word).exists() => path.to_string_lossy().into_owned(),
        _ => word.to_owned(),
    }
}
