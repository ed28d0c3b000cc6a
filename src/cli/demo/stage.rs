//! The demo's own workspace and state, so that it neither meets nor leaves sessions of the user's.

use std::path::PathBuf;

use tempfile::TempDir;
use tokio::process::Command;

use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::host::McpClient;
use crate::store::{Home, Workspace};
use crate::sys::lifeline::{self, Lifeline};
use crate::sys::process;
use crate::sys::termination::Termination;
use crate::tools;

pub struct Stage {
    scratch: TempDir,
    folder: PathBuf,
    /// The sessions outlive a server, but not the demo, even if that gets SIGKILL.
    lifeline: Lifeline,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("replhold-demo-").tempdir();
        let scratch = scratch.doing("create a temporary folder")?;
        let folder = scratch.path().canonicalize().doing("create a temporary folder")?;
        let lifeline = Lifeline::hold(folder.join("lifeline")).doing("tie sessions to the demo")?;
        Ok(Self { scratch, folder, lifeline })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        std::fs::write(self.folder.join(name), text).doing(format_args!("write {name}"))
    }

    pub async fn start_server(&self) -> Result<McpClient> {
        let mut command = Command::new(std::env::current_exe().doing("find this program")?);
        command.arg("serve").arg("--workspace").arg(&self.folder);
        command.env("REPLHOLD_HOME", &self.folder).env(lifeline::VARIABLE, &self.lifeline.path);
        command.kill_on_drop(true);
        McpClient::connect(command).await
    }

    /// Ends every process that the demo started, then deletes the folder.
    pub async fn clear(self) -> Result<()> {
        let workspace = Workspace::at(Home::at(self.folder.clone()), self.folder.clone());
        tools::close_all(&Client::new(workspace, self.folder.clone(), "cli")).await;
        // An interrupted call may have left a holder that is only now starting, and that would
        // write in the folder. No process but ours has this folder for its state.
        let ours = format!("REPLHOLD_HOME={}", self.folder.display());
        Termination::complete(|| process::carrying_variable(&ours)).await;
        self.scratch.close().doing(format_args!("delete {}", self.folder.display()))
    }
}
