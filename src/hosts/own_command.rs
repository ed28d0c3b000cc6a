//! A host's own `mcp add` and `mcp remove`.

use std::fmt;
use std::path::PathBuf;

use tokio::process::Command;

use super::file::SettingsFile;
use super::{Host, NAME, ServerEntry, programs};
use crate::error::{Doing, Error, Result};
use crate::store::files;

pub struct OwnCommand {
    host: Host,
    program: PathBuf,
}

impl OwnCommand {
    /// `None` where the host has none, it is not installed, or it would harm `file`.
    pub fn find(host: Host, file: &SettingsFile) -> Option<Self> {
        let is_fit = match host {
            Host::Claude | Host::Codex => true,
            // It writes every server back with its variables expanded, API keys included.
            Host::Gemini => !file.servers().is_some_and(|all| host.expands(&all.to_string())),
            // `code --add-mcp` has no counterpart that removes.
            Host::Cursor | Host::Vscode | Host::ClaudeDesktop => false,
        };
        Some(Self { host, program: host.program().filter(|_| is_fit)? })
    }

    pub async fn add(&self, entry: &ServerEntry) -> Result<()> {
        // Codex refuses a CODEX_HOME that does not exist yet.
        if let Some(folder) = self.host.settings_path()?.parent() {
            files::create_folder(folder).doing(format_args!("create {}", folder.display()))?;
        }
        let mut command = self.command("add");
        command.args(entry.env.iter().map(|(name, value)| format!("--env={name}={value}")));
        let mut line = ["--", &entry.command];
        if self.host == Host::Gemini {
            // Its variables are a list, which only another option ends.
            command.arg("--transport=stdio");
            line.reverse();
        }
        self.run("add", command.args(line).args(&entry.args)).await
    }

    pub async fn remove(&self) -> Result<()> {
        self.run("remove", &mut self.command("remove")).await
    }

    fn command(&self, action: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["mcp", action, NAME]).env("NO_COLOR", "1");
        command.args((self.host != Host::Codex).then_some("--scope=user"));
        command
    }

    async fn run(&self, action: &str, command: &mut Command) -> Result<()> {
        let failed = |said| Error::Refused(format!("`{self} {action}` failed. It said:\n{said}"));
        programs::run(command).await.map(drop).map_err(failed)
    }
}

impl fmt::Display for OwnCommand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} mcp", self.host.name())
    }
}
