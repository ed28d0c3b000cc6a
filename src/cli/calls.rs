//! `replhold exec`, `send`, `read`, `control` and `cell`: the tools, for people and for agents
//! without MCP. Each prints the tool's reply as it is.

use std::io::{Read as _, Write};
use std::process::ExitCode;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::Place;
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::Image;
use crate::refuse;
use crate::terminal::plan::shell_quote;
use crate::tools::{self, Menu};

#[derive(clap::Args)]
struct Common {
    /// The longest wait; nothing is killed when it runs out [default: 30000]
    #[arg(long, value_name = "MS")]
    timeout_ms: Option<u64>,
    /// Cut the output to this many characters [default: 10000]
    #[arg(long, value_name = "COUNT")]
    max_chars: Option<u64>,
    #[command(flatten)]
    place: Place,
}

impl Common {
    async fn call(&self, client: &Client, tool: &str, arguments: Value) -> Result<ExitCode> {
        let mut given: Map<String, Value> = serde_json::from_value(arguments).unwrap_or_default();
        given.insert("timeout_ms".into(), self.timeout_ms.into());
        given.insert("max_chars".into(), self.max_chars.into());
        let reply = tools::call(client, Menu::All, tool, given).await;
        if reply.is_error {
            refuse!("{}", reply.text);
        }
        let mut text = reply.text + "\n";
        for image in &reply.images {
            text += &format!(
                "[replhold: an image is in {}]\n",
                save(image).doing("save an image")?.display()
            );
        }
        let mut stdout = std::io::stdout();
        if stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).is_ok() {
            reply.receipt.confirm();
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn save(image: &Image) -> std::io::Result<std::path::PathBuf> {
    let suffix = if image.mime == "image/jpeg" { ".jpg" } else { ".png" };
    let mut file = tempfile::Builder::new().prefix("replhold-").suffix(suffix).tempfile()?;
    file.write_all(&STANDARD.decode(&image.data).map_err(std::io::Error::other)?)?;
    Ok(file.keep()?.1)
}

/// The text that was given, or else standard input. That keeps a password out of `ps`.
fn text_or_stdin(text: Option<String>) -> Result<String> {
    if let Some(text) = text.filter(|text| text != "-") {
        return Ok(text);
    }
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text).doing("read standard input")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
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
    #[command(flatten)]
    common: Common,
}

impl Exec {
    pub async fn run(self) -> Result<ExitCode> {
        let quoted =
            |word: &String| shlex::try_quote(word).map_or_else(|_| shell_quote(word), String::from);
        let command = match &self.command[..] {
            [line] => line.clone(),
            [line, next, ..] if line.contains(' ') && next.starts_with("--") => {
                refuse!("Put {next} and other options before the command.")
            }
            words => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
        };
        let variable = |pair: &String| {
            pair.split_once('=').map(|(name, value)| (name.to_owned(), Value::from(value)))
        };
        let Some(env) = self.env.iter().map(variable).collect::<Option<Map<_, _>>>() else {
            refuse!("--env takes NAME=VALUE.");
        };
        let arguments = json!({
            "command": command, "session_id": self.id, "cwd": self.cwd, "env": env,
            "interactive": !self.no_input, "run_in_background": self.background,
        });
        self.common.call(&self.common.place.client("cli")?, "shell_exec", arguments).await
    }
}

#[derive(clap::Args)]
pub struct Send {
    id: String,
    /// A line or a block [default: standard input]
    #[arg(allow_hyphen_values = true)]
    input: Option<String>,
    /// Type exactly this, busy or not, with no Enter
    #[arg(long)]
    raw: bool,
    /// Then press these keys, such as enter or ctrl-c; implies --raw
    #[arg(long, value_delimiter = ',')]
    keys: Vec<String>,
    #[command(flatten)]
    common: Common,
}

impl Send {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.common.place.client_for(&self.id, "cli")?;
        let input = text_or_stdin(self.input.or((!self.keys.is_empty()).then(String::new)))?;
        let mut arguments = json!({ "session_id": self.id, "input": input });
        if !self.raw && self.keys.is_empty() {
            return self.common.call(&client, "shell_send", arguments).await;
        }
        arguments["keys"] = self.keys.into();
        self.common.call(&client, "shell_send_raw", arguments).await
    }
}

#[derive(clap::Args)]
pub struct Read {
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
    common: Common,
}

impl Read {
    pub async fn run(self) -> Result<ExitCode> {
        let arguments = json!({
            "session_id": self.id, "wait_for": self.wait_for, "grep": self.grep, "screen": self.screen,
            "from_line": self.from_line, "max_lines": self.max_lines, "from_char": self.from_char,
        });
        self.common
            .call(&self.common.place.client_for(&self.id, "cli")?, "session_read", arguments)
            .await
    }
}

#[derive(clap::Args)]
pub struct Control {
    id: String,
    /// interrupt, pause, resume, resize or close
    action: String,
    #[arg(long)]
    columns: Option<u64>,
    #[arg(long)]
    rows: Option<u64>,
    #[command(flatten)]
    common: Common,
}

impl Control {
    pub async fn run(self) -> Result<ExitCode> {
        let arguments = json!({ "session_id": self.id, "action": self.action, "columns": self.columns, "rows": self.rows });
        self.common
            .call(&self.common.place.client_for(&self.id, "cli")?, "session_control", arguments)
            .await
    }
}

#[derive(clap::Args)]
pub struct Cell {
    /// [default: standard input]
    #[arg(allow_hyphen_values = true)]
    code: Option<String>,
    /// The kernel [default: python]
    #[arg(long, visible_alias = "session-id")]
    id: Option<String>,
    /// The interpreter, if the kernel has to be started
    #[arg(long)]
    python: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Cell {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.common.place.client("cli")?;
        let arguments = json!({ "code": text_or_stdin(self.code)?, "session_id": self.id, "python": self.python });
        self.common.call(&client, "kernel_exec", arguments).await
    }
}
