//! `replhold exec`, `send`, `read`, `control` and `cell`: short ways to make the commonest calls,
//! for people and for agents without MCP.

use std::process::ExitCode;

use serde_json::{Map, Value, json};

use super::calling::CallOptions;
use super::keystrokes::Keystrokes;
use super::text::text_or_stdin;
use crate::error::Result;
use crate::refuse;

#[derive(clap::Args)]
struct Until {
    /// Also return when output matches
    #[arg(long, value_name = "REGEX")]
    wait_for: Option<String>,
    /// Send no more of a block after a line that fails
    #[arg(long)]
    stop_on_error: bool,
}

#[derive(clap::Args)]
pub struct Exec {
    /// A command line for bash, or a program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
    /// A name for the session [default: made up]
    #[arg(long, visible_alias = "session-id")]
    id: Option<String>,
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Give it an empty stdin
    #[arg(long)]
    no_input: bool,
    /// Return at once
    #[arg(long)]
    background: bool,
    /// Submit this once it is ready
    #[arg(long, allow_hyphen_values = true)]
    input: Option<String>,
    #[command(flatten)]
    until: Until,
    #[command(flatten)]
    options: CallOptions,
}

impl Exec {
    pub async fn run(self) -> Result<ExitCode> {
        self.options.call("shell_exec", None, || self.arguments()).await
    }

    fn arguments(&self) -> Result<Value> {
        let command = match &self.command[..] {
            [line] => line.clone(),
            [line, next, ..] if line.contains(' ') && next.starts_with("--") => {
                refuse!("Put {next} and other options before the command.")
            }
            words => match shlex::try_join(words.iter().map(String::as_str)) {
                Ok(line) => line,
                Err(error) => refuse!("The command cannot be quoted: {error}."),
            },
        };
        let mut env = Map::new();
        for pair in &self.env {
            let Some((name, value)) = pair.split_once('=') else {
                refuse!("--env takes NAME=VALUE.");
            };
            env.insert(name.to_owned(), value.into());
        }
        Ok(json!({
            "command": command,
            "session_id": self.id,
            "cwd": self.cwd,
            "env": env,
            "interactive": !self.no_input,
            "run_in_background": self.background,
            "input": self.input,
            "wait_for": self.until.wait_for,
            "stop_on_error": self.until.stop_on_error,
        }))
    }
}

#[derive(clap::Args)]
pub struct Send {
    id: String,
    #[command(flatten)]
    strokes: Keystrokes,
    /// Type exactly this, busy or not, with no Enter
    #[arg(long, conflicts_with = "Until")]
    raw: bool,
    #[command(flatten)]
    until: Until,
    #[command(flatten)]
    options: CallOptions,
}

impl Send {
    pub async fn run(self) -> Result<ExitCode> {
        let has_keys = !self.strokes.keys.is_empty();
        let tool = if self.raw || has_keys { "shell_send_raw" } else { "shell_send" };
        self.options.call(tool, Some(&self.id), || self.arguments()).await
    }

    fn arguments(&self) -> Result<Value> {
        let Keystrokes { text, keys } = &self.strokes;
        if keys.is_empty() {
            let input = text_or_stdin(text.as_deref())?;
            let mut arguments = json!({ "session_id": self.id, "input": input });
            if !self.raw {
                arguments["wait_for"] = json!(self.until.wait_for);
                arguments["stop_on_error"] = json!(self.until.stop_on_error);
            }
            return Ok(arguments);
        }
        let input = text_or_stdin(Some(text.as_deref().unwrap_or_default()))?;
        Ok(json!({ "session_id": self.id, "input": input, "keys": keys }))
    }
}

#[derive(clap::Args)]
pub struct Read {
    /// One id, or several as a,b to wait for the first of them
    id: String,
    /// Also return when new output matches
    #[arg(long, value_name = "REGEX")]
    wait_for: Option<String>,
    /// Search the whole transcript instead of waiting
    #[arg(long, value_name = "REGEX")]
    grep: Option<String>,
    /// Look up the transcript from this line; -20 is the last 20
    #[arg(long, value_name = "LINE", allow_negative_numbers = true)]
    from_line: Option<i64>,
    #[arg(long, value_name = "COUNT")]
    max_lines: Option<u64>,
    #[arg(long, value_name = "NUMBER")]
    from_char: Option<u64>,
    /// Show the screen as it is now
    #[arg(long)]
    screen: bool,
    #[command(flatten)]
    options: CallOptions,
}

impl Read {
    pub async fn run(self) -> Result<ExitCode> {
        let arguments = json!({
            "session_id": self.id,
            "wait_for": self.wait_for,
            "grep": self.grep,
            "screen": self.screen,
            "from_line": self.from_line,
            "max_lines": self.max_lines,
            "from_char": self.from_char,
        });
        self.options.call("session_read", Some(&self.id), || Ok(arguments)).await
    }
}

#[derive(clap::Args)]
pub struct Control {
    id: String,
    /// interrupt, pause, resume, resize, stacks or close
    action: String,
    #[arg(long)]
    columns: Option<u64>,
    #[arg(long)]
    rows: Option<u64>,
    #[command(flatten)]
    options: CallOptions,
}

impl Control {
    pub async fn run(self) -> Result<ExitCode> {
        let arguments = json!({
            "session_id": self.id,
            "action": self.action,
            "columns": self.columns,
            "rows": self.rows,
        });
        self.options.call("session_control", Some(&self.id), || Ok(arguments)).await
    }
}

#[derive(clap::Args)]
pub struct CellCommand {
    /// [default: standard input]
    #[arg(allow_hyphen_values = true)]
    code: Option<String>,
    /// The kernel [default: python]
    #[arg(long, visible_alias = "session-id")]
    id: Option<String>,
    /// The interpreter, if the kernel has to be started
    #[arg(long)]
    python: Option<String>,
    /// For a new one: javascript, a Jupyter kernelspec, or a running kernel's connection file
    #[arg(long)]
    kernel: Option<String>,
    /// The folder to run it in, and to look for a venv from
    #[arg(long)]
    cwd: Option<String>,
    #[command(flatten)]
    options: CallOptions,
}

impl CellCommand {
    pub async fn run(self) -> Result<ExitCode> {
        let arguments = || {
            let code = text_or_stdin(self.code.as_deref())?;
            Ok(json!({
                "code": code,
                "session_id": self.id,
                "python": self.python,
                "kernel": self.kernel,
                "cwd": self.cwd,
            }))
        };
        self.options.call("kernel_exec", None, arguments).await
    }
}
