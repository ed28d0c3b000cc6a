//! Plays the host to a real server process.

use std::path::Path;
use std::process::Stdio;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::process::{Child, Command};

use crate::error::{Doing, Error, Result};
use crate::refuse;

pub struct McpClient {
    service: RunningService<RoleClient, ()>,
    server: Child,
}

pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Refused(format!("The server failed: {error}."))
}

impl McpClient {
    /// Starts a server for `workspace` that keeps its state in `home`.
    pub async fn start(home: &Path, workspace: &Path) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe().doing("find this program")?);
        command.arg("serve").arg("--workspace").arg(workspace).env("REPLHOLD_HOME", home);
        command.kill_on_drop(true);
        Self::connect(command).await
    }

    /// Starts the server that `command` describes.
    pub async fn connect(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().doing("start the server")?;
        let Some(pipes) = server.stdout.take().zip(server.stdin.take()) else {
            refuse!("The server has no pipes.");
        };
        Ok(Self { service: ().serve(pipes).await.map_err(failed)?, server })
    }

    pub fn pid(&self) -> u32 {
        // It is unknown only once the server has been waited for, which takes `self`.
        self.server.id().unwrap_or_default()
    }

    /// Ends the server with SIGKILL, as a host that crashes may, and waits until it has gone.
    pub async fn kill(mut self) -> Result<()> {
        self.server.kill().await.doing("kill the server")
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<ToolReply> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.service.call_tool(request).await.map_err(failed)?;
        let text = result
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect();
        Ok(ToolReply { text, is_error: result.is_error == Some(true) })
    }
}
