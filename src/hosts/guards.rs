//! What a host's settings do to restrain its own shell tool. None of it applies to an MCP server's
//! tools, so a user who relies on it must be told.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Host;
use super::file::{self, SettingsFile};
use super::site::project_folders;
use crate::error::{Error, Result};
use crate::store::files;

#[derive(Default)]
pub struct Guards {
    pub sandbox: Option<HostSandbox>,
    /// The file by which Gemini CLI runs as a whole in a container, its servers included.
    pub container: Option<PathBuf>,
    /// The files that forbid some commands or files, or have the host ask first.
    pub shell_rules: Vec<PathBuf>,
    /// The file by which Claude Code runs no hook, ours included.
    pub hooks_turned_off: Option<PathBuf>,
    /// Why some files, which may hold more, could not be read.
    pub unreadable: Vec<Error>,
}

pub struct HostSandbox {
    /// The file that turns it on, unless it is on by default.
    pub source: Option<PathBuf>,
    pub allows_network: bool,
}

impl HostSandbox {
    pub fn describe(&self, host: Host) -> String {
        match &self.source {
            Some(path) => format!("{}'s sandbox is on ({})", host.title(), path.display()),
            None => format!("{}'s sandbox is on by default", host.title()),
        }
    }
}

/// A host's settings files, from the one that overrides all others to the one that overrides none.
struct Layers(Vec<SettingsFile>);

impl Guards {
    /// Those that are in force in `cwd`, except that a project can only tighten the user's sandbox:
    /// it may be somebody else's, and an entry may serve other projects too.
    pub fn of(host: Host, cwd: &Path) -> Result<Self> {
        let mut folders: Vec<PathBuf> =
            project_folders(cwd).filter_map(|folder| host.project_folder(folder)).collect();
        folders.push(host.user_folder()?);
        folders.dedup();

        let mut guards = Self::in_folders(host, &folders);
        if let Some(users) = Self::in_folders(host, &[host.user_folder()?]).sandbox {
            let allows_network = users.allows_network;
            guards.sandbox.get_or_insert(users).allows_network &= allows_network;
        }
        Ok(guards)
    }

    fn in_folders(host: Host, folders: &[PathBuf]) -> Self {
        let (mut guards, mut layers) = (Self::default(), Layers(Vec::new()));
        for path in settings_paths(host, folders).iter().filter(|path| path.exists()) {
            match SettingsFile::open(path) {
                Ok(file) => layers.0.push(file),
                Err(error) => guards.unreadable.push(error),
            }
        }
        guards.sandbox = sandbox(host, &layers);
        guards.hooks_turned_off = layers.turns_on(&["disableAllHooks"]);
        if host == Host::Gemini {
            guards.container = layers.turns_on(&["tools", "sandbox"]);
        }
        let with_rules = layers.0.iter().filter(|file| has_shell_rules(host, file));
        guards.shell_rules = with_rules.map(|file| file.path.clone()).collect();
        guards.shell_rules.extend(folders.iter().flat_map(|folder| rule_files(host, folder)));
        guards
    }
}

fn settings_paths(host: Host, folders: &[PathBuf]) -> Vec<PathBuf> {
    let in_folders = |names: &'static [&str]| {
        folders.iter().flat_map(move |folder| names.iter().map(|name| folder.join(name)))
    };
    let of_the_machine = |linux: &str, macos: &str| match cfg!(target_os = "macos") {
        true => [Path::new("/Library/Application Support").join(macos)].into_iter(),
        false => [Path::new("/etc").join(linux)].into_iter(),
    };
    match host {
        Host::Claude => {
            of_the_machine("claude-code/managed-settings.json", "ClaudeCode/managed-settings.json")
                .chain(in_folders(&["settings.local.json", "settings.json"]))
                .collect()
        }
        Host::Codex => {
            in_folders(&["config.toml"]).chain(["/etc/codex/config.toml".into()]).collect()
        }
        Host::Gemini => of_the_machine("gemini-cli/settings.json", "GeminiCli/settings.json")
            .chain(in_folders(&["settings.json"]))
            .collect(),
        Host::Cursor => in_folders(&["sandbox.json", "cli.json", "cli-config.json"]).collect(),
        Host::Vscode => in_folders(&["settings.json"]).collect(),
        Host::ClaudeDesktop => Vec::new(),
    }
}

fn sandbox(host: Host, layers: &Layers) -> Option<HostSandbox> {
    let is_on = |keys: &[&str]| layers.turns_on(keys).is_some();
    let (source, allows_network) = match host {
        // Its network is a list of domains, and ours is all or nothing.
        Host::Claude => (layers.turns_on(&["sandbox", "enabled"])?, false),
        Host::Codex => return codex_sandbox(layers),
        Host::Gemini => (
            layers.turns_on(&["security", "toolSandboxing"])?,
            is_on(&["tools", "sandboxNetworkAccess"]),
        ),
        Host::Cursor => match layers.find(&["type"]) {
            Some((_, kind)) if kind == "insecure_none" => return None,
            Some((path, _)) => (path.to_owned(), false),
            None => (layers.turns_on(&["sandbox", "mode"])?, false),
        },
        Host::Vscode => (
            layers.turns_on(&["chat.agent.sandbox.enabled"])?,
            is_on(&["chat.agent.sandbox.allowNetwork"]),
        ),
        Host::ClaudeDesktop => return None,
    };
    Some(HostSandbox { source: Some(source), allows_network })
}

/// It is on unless a setting turns it off.
fn codex_sandbox(layers: &Layers) -> Option<HostSandbox> {
    let profile = layers.find(&["profile"]).and_then(|(_, name)| name.as_str());
    let mode = profile
        .and_then(|profile| layers.find(&["profiles", profile, "sandbox_mode"]))
        .or_else(|| layers.find(&["sandbox_mode"]))
        .or_else(|| layers.find(&["default_permissions"]));
    let name = mode.and_then(|(_, name)| name.as_str()).unwrap_or_default();
    let has_network = layers.turns_on(&["sandbox_workspace_write", "network_access"]).is_some();
    (!name.ends_with("danger-full-access")).then(|| HostSandbox {
        source: mode.map(|(path, _)| path.to_owned()),
        allows_network: has_network && name != "read-only",
    })
}

fn has_shell_rules(host: Host, file: &SettingsFile) -> bool {
    // Rules on files count too, since any session can read and write them.
    let lists = |keys: &[&str], tools: &[&str]| {
        let rules = file.get(keys).and_then(Value::as_array).into_iter().flatten();
        let mut names = rules.filter_map(|rule| rule.as_str()?.split('(').next());
        names.any(|name| tools.contains(&name))
    };
    let has_hook = |event: &str, shell: &str| {
        let groups = file.get(&["hooks", event]).and_then(Value::as_array).into_iter().flatten();
        groups.filter_map(|group| group["matcher"].as_str()).any(|matcher| matcher.contains(shell))
    };
    match host {
        Host::Claude => {
            let tools = ["Bash", "Read", "Edit", "Write"];
            lists(&["permissions", "deny"], &tools)
                || lists(&["permissions", "ask"], &tools)
                || has_hook("PreToolUse", "Bash")
        }
        Host::Gemini => {
            let shell = ["run_shell_command", "ShellTool"];
            lists(&["tools", "exclude"], &shell)
                || lists(&["tools", "confirmationRequired"], &shell)
                || file.get(&["tools", "core"]).is_some()
                || has_hook("BeforeTool", shell[0])
        }
        Host::Cursor => lists(&["permissions", "deny"], &["Shell", "Read", "Write"]),
        Host::Vscode => {
            let rules = file.get(&["chat.tools.terminal.autoApprove"]).and_then(Value::as_object);
            rules.into_iter().flatten().any(|(_, rule)| *rule == false || rule["approve"] == false)
        }
        Host::Codex | Host::ClaudeDesktop => false,
    }
}

/// For the hosts that keep rules in files of their own. One that only allows commands does not count.
fn rule_files(host: Host, folder: &Path) -> Vec<PathBuf> {
    let (folder, restraints) = match host {
        Host::Codex => (folder.join("rules"), ["forbidden", "prompt"]),
        Host::Gemini => (folder.join("policies"), ["deny", "ask_user"]),
        _ => return Vec::new(),
    };
    let restrains = |path: &PathBuf| {
        let text = String::from_utf8_lossy(&file::read(path).unwrap_or_default()).into_owned();
        text.split(['"', '\'']).any(|word| restraints.contains(&word))
    };
    files::names_in(&folder).into_iter().map(|name| folder.join(name)).filter(restrains).collect()
}

impl Layers {
    /// The value that is in force, and its file.
    fn find(&self, keys: &[&str]) -> Option<(&Path, &Value)> {
        self.0.iter().find_map(|file| Some((file.path.as_path(), file.get(keys)?)))
    }

    /// The file by which a switch is on, if it is.
    fn turns_on(&self, keys: &[&str]) -> Option<PathBuf> {
        let (path, value) = self.find(keys)?;
        let is_off = value.is_null()
            || *value == false
            || value["enabled"] == false
            || ["", "off", "false", "disabled"].iter().any(|word| value == word);
        (!is_off).then(|| path.to_owned())
    }
}
