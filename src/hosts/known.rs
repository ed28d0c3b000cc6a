//! What differs from one host to another.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::programs;
use crate::error::Result;
use crate::{refuse, sys};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Host {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Codex: its command line, app and editor extension
    Codex,
    /// Gemini CLI
    #[value(alias = "gemini-cli")]
    Gemini,
    /// Cursor
    Cursor,
    /// Visual Studio Code
    Vscode,
    /// Claude Desktop
    ClaudeDesktop,
}

impl Host {
    /// As on our command line.
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::ClaudeDesktop => "Claude Desktop",
        }
    }

    pub(super) fn program(self) -> Option<PathBuf> {
        programs::find(&if self == Self::Vscode { "code".to_owned() } else { self.name() })
    }

    /// The host that introduces itself to a server by this name, if we allow for its ways.
    pub(super) fn of_client(name: &str) -> Option<Self> {
        match name {
            "claude-code" => Some(Self::Claude),
            "codex-mcp-client" => Some(Self::Codex),
            "gemini-cli-mcp-client" => Some(Self::Gemini),
            "claude-ai" => Some(Self::ClaudeDesktop),
            _ => None,
        }
    }

    /// Whether it is started in a project's folder, and starts its servers there.
    pub(super) fn is_for_terminals(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::Gemini)
    }

    /// The folder of its settings for all the user's projects.
    pub(super) fn user_folder(self) -> Result<PathBuf> {
        let home = home()?;
        let applications = match cfg!(target_os = "macos") {
            true => home.join("Library/Application Support"),
            false => named("XDG_CONFIG_HOME").unwrap_or(home.join(".config")),
        };
        Ok(match self {
            Self::Claude => named("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Codex => named("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Gemini => named("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            Self::Cursor => home.join(".cursor"),
            Self::Vscode => applications.join("Code/User"),
            Self::ClaudeDesktop => applications.join("Claude"),
        })
    }

    /// The folder of its settings for one project, if it has projects.
    pub(super) fn project_folder(self, project: &Path) -> Option<PathBuf> {
        (self != Self::ClaudeDesktop).then(|| project.join(format!(".{}", self.name())))
    }

    /// The file that lists the MCP servers of all the user's projects.
    pub fn user_servers_path(self) -> Result<PathBuf> {
        Ok(match self {
            Self::Claude => named("CLAUDE_CONFIG_DIR").unwrap_or(home()?).join(".claude.json"),
            _ => self.user_folder()?.join(self.servers_file_name()),
        })
    }

    /// The file that lists those of one project.
    pub(super) fn project_servers_path(self, project: &Path) -> Option<PathBuf> {
        let folder =
            if self == Self::Claude { project.to_owned() } else { self.project_folder(project)? };
        Some(folder.join(self.servers_file_name()))
    }

    fn servers_file_name(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json",
            Self::Codex => "config.toml",
            Self::Gemini => "settings.json",
            Self::Cursor | Self::Vscode => "mcp.json",
            Self::ClaudeDesktop => "claude_desktop_config.json",
        }
    }

    /// The key of the list of servers.
    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            _ => "mcpServers",
        }
    }

    /// Whether an entry says `"type": "stdio"`.
    pub(super) fn names_transport(self) -> bool {
        matches!(self, Self::Claude | Self::Cursor | Self::Vscode)
    }

    /// Whether the host would take part of `text` for a variable.
    pub(super) fn expands(self, text: &str) -> bool {
        match self {
            Self::Codex | Self::ClaudeDesktop => false,
            Self::Gemini => text.contains('$'),
            _ => text.contains("${"),
        }
    }

    /// The variables that it keeps from a server unless the entry names them, and that sessions need
    /// to find the user's Python, ssh agent and cluster. None of them holds a secret.
    pub(super) fn dropped_variables(self) -> &'static [&'static str] {
        match self {
            // The last is for finding Codex's own settings, which may hold a time limit.
            Self::Codex => {
                &["SSH_AUTH_SOCK", "VIRTUAL_ENV", "CONDA_PREFIX", "KUBECONFIG", "CODEX_HOME"]
            }
            Self::Gemini => &["SSH_AUTH_SOCK"],
            _ => &[],
        }
    }

    pub(super) fn next_step(self) -> &'static str {
        match self {
            Self::Claude | Self::Codex => "Start a new conversation; /mcp lists the server.",
            Self::Gemini => "Start gemini in a folder that you trust; /mcp lists the server.",
            Self::Cursor => "Restart Cursor; its MCP settings list the server.",
            Self::Vscode => "In VS Code, \"MCP: List Servers\" lists the server and starts it.",
            Self::ClaudeDesktop => "Quit Claude Desktop and open it again.",
        }
    }
}

fn home() -> Result<PathBuf> {
    match sys::user::home() {
        Some(home) => Ok(home),
        None => refuse!("This user has no home folder. Set HOME."),
    }
}

fn named(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|set| !set.is_empty()).map(PathBuf::from)
}
