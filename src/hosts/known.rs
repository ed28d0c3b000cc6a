//! What differs from one host to another.

use std::path::PathBuf;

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

    /// The file that lists the MCP servers of all the user's projects.
    pub(super) fn settings_path(self) -> Result<PathBuf> {
        let Some(home) = sys::user::home() else {
            refuse!("This user has no home folder. Set HOME.");
        };
        let named = |name| std::env::var_os(name).filter(|set| !set.is_empty()).map(PathBuf::from);
        let applications = match cfg!(target_os = "macos") {
            true => home.join("Library/Application Support"),
            false => named("XDG_CONFIG_HOME").unwrap_or(home.join(".config")),
        };
        Ok(match self {
            Self::Claude => named("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
            Self::Codex => named("CODEX_HOME").unwrap_or(home.join(".codex")).join("config.toml"),
            Self::Gemini => named("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini/settings.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode => applications.join("Code/User/mcp.json"),
            Self::ClaudeDesktop => applications.join("Claude/claude_desktop_config.json"),
        })
    }

    /// The key of that list.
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
