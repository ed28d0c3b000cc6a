//! Sub-agents: the user's own agent command, run as an ordinary session.
//!
//! ```text
//! parent's kernel ─ start ─▶ holder ─ supervisor ─ command ─ replhold serve ─▶ its own kernel
//! ```
//!
//! Holders know nothing of this. Who is whose child is recorded in a folder for each agent, which
//! also has its MCP config, its shared variables and its answer.

pub mod closing;
mod command;
pub mod mail;
pub mod outcome;
pub mod roster;
pub mod starting;
pub mod supervisor;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result};
use crate::playbook::records;
use crate::protocol::Name;
use crate::store::{Run, Workspace, files};

/// Holds the key of the agent that a process works for.
pub const VARIABLE: &str = "REPLHOLD_AGENT";
/// The default kernel of whoever is not a sub-agent.
pub const DEFAULT_KERNEL: &str = "python";
const KERNEL_SUFFIX: &str = "-kernel";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentRecord {
    /// What its parent and siblings call it.
    pub name: Name,
    /// Its session.
    pub id: Name,
    /// Its default kernel.
    pub kernel: Name,
    pub python: Option<PathBuf>,
    pub depth: u32,
    pub started_ms: u64,
    pub deadline_ms: u64,
    /// The start of its prompt.
    pub task: String,
    pub shared: Vec<String>,
    /// As the settings had it, with its placeholders.
    pub command: Vec<String>,
    /// Absent for the playbook's reviewer.
    pub parent: Option<Parent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    /// The kernel that started it: an id and not a run, so that a restart orphans nobody.
    pub kernel: Name,
    /// The key of the agent that the kernel works for.
    pub agent: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Agent {
    /// Names this agent for good, while names and ids are used again.
    pub key: String,
    pub record: AgentRecord,
    /// Absent for a moment, as it starts.
    pub run: Option<Run>,
    folder: PathBuf,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.folder.join("agents")
}

impl Agent {
    pub fn find(workspace: &Workspace, key: &str) -> Option<Self> {
        let folder = folder(workspace).join(Name::try_from(key.to_owned()).ok()?.as_str());
        let record = records::read(&folder.join("agent.toml")).ok()?;
        let run = std::fs::read_to_string(folder.join("run")).ok();
        let run = run.map(|name| workspace.run_named(name));
        Some(Self { key: key.to_owned(), record, run, folder })
    }

    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(Run::is_live)
    }

    pub fn is_closed(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.progress().is_closed())
    }

    pub fn is_reviewer(&self) -> bool {
        self.record.parent.is_none()
    }

    /// The agent that started it, unless a plain kernel did.
    pub fn parent(&self, workspace: &Workspace) -> Option<Self> {
        Self::find(workspace, self.record.parent.as_ref()?.agent.as_ref()?)
    }

    pub fn is_child_of(&self, actor: &Parent) -> bool {
        self.record.parent.as_ref().is_some_and(|parent| match &actor.agent {
            Some(_) => parent.agent == actor.agent,
            None => parent == actor,
        })
    }

    /// A checkpoint of the variables that its kernel starts with.
    pub fn shared_path(&self) -> PathBuf {
        self.folder.join("shared.ckpt")
    }

    fn prompt_path(&self) -> PathBuf {
        self.folder.join("prompt.txt")
    }

    fn config_path(&self) -> PathBuf {
        self.folder.join("mcp.json")
    }

    /// Both its starter and its supervisor do this, as either may be first or be cut off.
    fn note_run(&mut self, run: Run) -> Result<()> {
        files::write_atomically(&self.folder.join("run"), run.name().as_bytes())
            .doing("record the sub-agent")?;
        self.run = Some(run);
        Ok(())
    }
}

/// Whoever starts an agent or uses the mail: a kernel, and the agent that it works for.
pub struct Actor {
    pub kernel: Name,
    pub agent: Option<Agent>,
}

impl Actor {
    fn as_parent(&self) -> Parent {
        let agent = self.agent.as_ref().map(|agent| agent.key.clone());
        Parent { kernel: self.kernel.clone(), agent }
    }
}
