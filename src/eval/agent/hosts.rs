//! The command lines with which Claude Code and Codex do one task, with replhold or without.
//!
//! Both sides keep the user's login, model and provider. Neither gets the user's hooks, skills or
//! other MCP servers, since those may be replhold's or may do the task for it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Doing, Result};
use crate::hosts::Host;
use crate::store::settings::parse_toml;

#[derive(Clone, Copy, Serialize, Deserialize, clap::ValueEnum)]
pub enum KnownHost {
    /// Claude Code
    #[value(alias = "claude-code")]
    Claude,
    /// Codex
    Codex,
}

impl KnownHost {
    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// `server` is the entry that the file `config` has. The task comes on standard input.
    pub(super) fn arguments(self, config: &Path, server: Option<Value>) -> Result<Vec<String>> {
        match self {
            Self::Claude => Ok(claude(config)),
            Self::Codex => codex(server),
        }
    }
}

fn claude(config: &Path) -> Vec<String> {
    let settings = json!({ "disableAllHooks": true, "sandbox": { "enabled": false } });
    vec![
        "--print".to_owned(),
        "--verbose".to_owned(),
        "--output-format=stream-json".to_owned(),
        "--no-session-persistence".to_owned(),
        "--disable-slash-commands".to_owned(),
        "--strict-mcp-config".to_owned(),
        format!("--mcp-config={}", config.display()),
        format!("--settings={settings}"),
        "--allowedTools=Bash,Read,Edit,Write,Glob,Grep,mcp__replhold".to_owned(),
    ]
}

fn codex(server: Option<Value>) -> Result<Vec<String>> {
    // Its sandbox would keep the shell from tmux, debuggers and sockets, but not replhold.
    let mut settings = vec![
        ("sandbox_mode", json!("danger-full-access")),
        ("features.hooks", json!(false)),
        ("features.plugins", json!(false)),
        ("skills.include_instructions", json!(false)),
    ];
    // These are merged into the user's own entries, so ours takes a name that none of them has.
    let mut servers: serde_json::Map<_, _> =
        codex_servers()?.into_iter().map(|name| (name, json!({ "enabled": false }))).collect();
    if let Some(mut entry) = server {
        entry["default_tools_approval_mode"] = "approve".into();
        entry["required"] = true.into();
        entry["tool_timeout_sec"] = 600.into();
        servers.insert("replhold_eval".to_owned(), entry);
    }
    settings.push(("mcp_servers", servers.into()));

    let mut arguments =
        Vec::from(["exec", "--json", "--ephemeral", "--skip-git-repo-check"].map(String::from));
    for (key, value) in settings {
        let value = toml::Value::try_from(value).map_err(std::io::Error::other);
        arguments
            .extend(["-c".to_owned(), format!("{key}={}", value.doing("write Codex's settings")?)]);
    }
    Ok(arguments)
}

fn codex_servers() -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Settings {
        #[serde(default)]
        mcp_servers: toml::Table,
    }
    let path = Host::Codex.user_servers_path()?;
    let settings: Settings = parse_toml(&path, &std::fs::read(&path).unwrap_or_default())?;
    Ok(settings.mcp_servers.into_iter().map(|(name, _)| name).collect())
}
