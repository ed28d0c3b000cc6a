//! Finds the project of a host that starts its servers in the home folder, as editors do.
//!
//! A host names its open folders only after the handshake, yet a sandbox must be entered before
//! anything is served. So this process shakes hands and asks, and then a second one serves, started
//! in the project. It is handed the host's input from the beginning, and writes its replies itself.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rmcp::ServerHandler;
use rmcp::model::{ErrorCode, InitializeRequestParams, ServerConfig};
use rmcp::transport::io::{StdioReader, stdio_pipes};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::greeting::greeting;
use super::parsing::LINE_BYTES;
use crate::error::{Doing, Result};
use crate::tools::Menu;

/// The id of a handshake that is played again to the second process. Its answer is not sent.
pub(super) const REPLAYED_ID: &str = "replhold/replayed";
const QUESTION_ID: &str = "replhold/roots";
const PATIENCE: Duration = Duration::from_secs(15);
const ABOUT: &str = "io.modelcontextprotocol/clientInfo";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub enum Project {
    /// The host has none open, has no way to name one, or has started us where its user did.
    Unknown,
    Unanswered,
    At(PathBuf),
}

/// The start of the conversation with a host.
pub struct Opening {
    input: BufReader<StdioReader>,
    /// What has been read, and is for the second process.
    held: Vec<u8>,
    /// Where the line that was read last starts in `held`.
    line_start: usize,
}

struct Greeter(ServerConfig);

impl ServerHandler for Greeter {
    fn get_info(&self) -> ServerConfig {
        self.0.clone()
    }
}

impl Opening {
    pub fn on_stdio() -> Self {
        Self { input: BufReader::new(stdio_pipes().0), held: Vec::new(), line_start: 0 }
    }

    /// `briefing` must hold for any project, since the greeting comes before the answer.
    /// `needs_asking` is given the name by which the host introduces itself.
    pub async fn ask_for_project(
        &mut self,
        menu: Menu,
        briefing: &str,
        needs_asking: fn(&str) -> bool,
    ) -> Project {
        if self.shake_hands(greeting(menu, briefing), needs_asking).await.is_none() {
            return Project::Unknown;
        }
        let Ok(Some(answer)) = tokio::time::timeout(PATIENCE, self.ask_for_roots()).await else {
            return Project::Unanswered;
        };
        let roots = answer["result"]["roots"].as_array();
        let uris = roots.into_iter().flatten().filter_map(|root| root["uri"].as_str());
        let folder = uris.filter_map(folder_at).find(|folder| folder.is_dir());
        folder.map_or(Project::Unknown, Project::At)
    }

    /// Does nothing, and returns `None`, unless the host says that it has roots.
    async fn shake_hands(
        &mut self,
        greeting: ServerConfig,
        needs_asking: fn(&str) -> bool,
    ) -> Option<()> {
        let is_to_be_asked = |about: &Value, capabilities: &Value| {
            capabilities["roots"].is_object()
                && needs_asking(about["name"].as_str().unwrap_or_default())
        };
        let mut message = self.read().await?;
        let meta = &message["params"]["_meta"];
        // The revision that opens this way lets a server ask nothing. Refused, hosts use the older.
        if message["method"] == "server/discover"
            && is_to_be_asked(&meta[ABOUT], &meta[CAPABILITIES])
        {
            self.forget_last_line();
            let error = json!({ "code": ErrorCode::METHOD_NOT_FOUND, "message": "use initialize" });
            write(json!({ "jsonrpc": "2.0", "id": message["id"], "error": error }));
            message = self.read().await?;
        }
        let params = &message["params"];
        if message["method"] != "initialize"
            || !is_to_be_asked(&params["clientInfo"], &params["capabilities"])
        {
            return None;
        }
        let hello: InitializeRequestParams = serde_json::from_value(params.clone()).ok()?;
        let result = Greeter(greeting).negotiate_initialize(&hello).ok()?;
        write(json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }));
        self.forget_last_line();
        message["id"] = REPLAYED_ID.into();
        self.held.extend(format!("{message}\n").bytes());
        Some(())
    }

    async fn ask_for_roots(&mut self) -> Option<Value> {
        // Normally `notifications/initialized`, before which a server is to ask nothing.
        self.read().await?;
        write(json!({ "jsonrpc": "2.0", "id": QUESTION_ID, "method": "roots/list" }));
        loop {
            let message = self.read().await?;
            if message["id"] == QUESTION_ID {
                self.forget_last_line();
                return Some(message);
            }
        }
    }

    /// The next line, which is also held. It is null if it is not JSON, and `None` at the end.
    async fn read(&mut self) -> Option<Value> {
        self.line_start = self.held.len();
        let mut bounded = (&mut self.input).take(LINE_BYTES as u64);
        let length = bounded.read_until(b'\n', &mut self.held).await.ok()?;
        let line = &self.held[self.line_start..];
        (length > 0).then(|| serde_json::from_slice(line).unwrap_or_default())
    }

    fn forget_last_line(&mut self) {
        self.held.truncate(self.line_start);
    }

    /// Passes all the host's input to `server`, until that ends.
    pub async fn hand_over(mut self, mut server: Command) -> Result<ExitStatus> {
        let mut server = server.stdin(Stdio::piped()).spawn().doing("start the server")?;
        if let Some(mut pipe) = server.stdin.take() {
            tokio::spawn(async move {
                pipe.write_all(&self.held).await?;
                tokio::io::copy_buf(&mut self.input, &mut pipe).await
            });
        }
        server.wait().await.doing("wait for the server")
    }
}

/// A host that has gone is noticed when its input ends.
fn write(message: Value) {
    let _ = writeln!(std::io::stdout(), "{message}");
}

fn folder_at(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?;
    let path = path.strip_prefix("localhost").unwrap_or(path);
    let bytes = percent_encoding::percent_decode_str(path).collect();
    path.starts_with('/').then(|| OsString::from_vec(bytes).into())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("file:///srv/shop", Some("/srv/shop"))]
    #[case::escaped("file:///srv/my%20caf%C3%A9", Some("/srv/my café"))]
    #[case::this_machine("file://localhost/srv", Some("/srv"))]
    #[case::another_machine("file://server/srv", None)]
    #[case::not_a_file("vscode-vfs://github/shop", None)]
    fn a_root_is_a_local_folder(#[case] uri: &str, #[case] folder: Option<&str>) {
        assert_eq!(folder_at(uri), folder.map(PathBuf::from));
    }
}
