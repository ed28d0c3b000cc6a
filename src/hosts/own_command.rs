//! A host's own `mcp add` and `mcp remove`.

use std::fmt;
use std::path::PathBuf;

use tokio::process::Command;

use super::registration::Registration;
use super::site::{Scope, Site};
use super::{Host, NAME, ServerEntry, programs};
use crate::error::{Doing, Error, Result};
use crate::store::files;

pub struct OwnCommand {
    site: Site,
    program: PathBuf,
}

impl OwnCommand {
    /// `None` where the host has none, it is not installed, or it would harm the file.
    pub fn find(registration: &Registration) -> Option<Self> {
        let Site { host, scope, .. } = registration.site;
        let is_fit = match host {
            // A project's file is the user's to lay out, and no running host writes to it.
            _ if scope == Scope::Project => false,
            Host::Claude | Host::Codex => true,
            // It would put a file in place of the link.
            Host::Gemini if registration.site.path.is_symlink() => false,
            // It writes every server back with its variables expanded, API keys included.
            Host::Gemini => {
                !registration.servers().is_some_and(|all| host.expands(&all.to_string()))
            }
            // `code --add-mcp` has no counterpart that removes.
            Host::Cursor | Host::Vscode | Host::ClaudeDesktop => false,
        };
        Some(Self { site: registration.site.clone(), program: host.program().filter(|_| is_fit)? })
    }

    pub async fn add(&self, entry: &ServerEntry) -> Result<()> {
        // Codex refuses a CODEX_HOME that does not exist yet.
        if let Some(folder) = self.site.path.parent() {
            files::create_folder(folder).doing(format_args!("create {}", folder.display()))?;
        }
        let mut command = self.command("add");
        command.args(entry.env.iter().map(|(name, value)| format!("--env={name}={value}")));
        let mut line = ["--", &entry.command];
        if self.site.host == Host::Gemini {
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
        if self.site.host != Host::Codex {
            command.arg(format!("--scope={}", self.site.scope.name()));
        }
        if self.site.scope == Scope::Local {
            command.current_dir(&self.site.project);
        }
        command
    }

    async fn run(&self, action: &str, command: &mut Command) -> Result<()> {
        let failed = |said| Error::Refused(format!("`{self} {action}` failed. It said:\n{said}"));
        programs::run(command).await.map(drop).map_err(failed)
    }
}

impl fmt::Display for OwnCommand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} mcp", self.site.host.name())
    }
}
