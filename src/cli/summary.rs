//! `replhold summary`, which hosts run as a hook.

use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde_json::json;

use super::place::Place;
use super::printing::{say, visible};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::sandbox::Sandbox;
use crate::tools::Recap;

/// Longer than it waits there for its holders.
const SANDBOX_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct SummaryCommand {
    /// Print it as the JSON that a host expects of a SessionStart hook
    #[arg(long)]
    hook: bool,
    /// Print the facts for the process that has entered this sandbox
    #[arg(long, hide = true)]
    inside: bool,
    #[command(flatten)]
    place: Place,
}

impl SummaryCommand {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.place.unconfined_client("cli")?;
        if self.inside {
            say(serde_json::to_string(&Recap::of(&client).await).doing("write JSON")?);
            return Ok(ExitCode::SUCCESS);
        }
        let text = text(&client).await;
        if text.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        if self.hook {
            let output = json!({ "hookEventName": "SessionStart", "additionalContext": text });
            say(json!({ "hookSpecificOutput": output }));
        } else {
            say(visible(&text));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Of the sessions in and out of sandboxes alike. A hook cannot know which server the host has
/// chosen, and a transaction that a server cannot reach still holds its locks.
pub async fn text(client: &Client) -> String {
    let mut recap = Recap::of(client).await;
    for sandbox in Sandbox::existing(&client.workspace) {
        if let Some(confined) = recap_inside(&sandbox).await {
            recap.add_confined(confined, sandbox.title());
        }
    }
    recap.into_text()
}

async fn recap_inside(sandbox: &Sandbox) -> Option<Recap> {
    let inside = sandbox.inside();
    if inside.sessions().is_empty() {
        return None;
    }
    let arguments = ["summary".into(), "--inside".into(), "--workspace".into(), inside.root.into()];
    let mut command =
        tokio::process::Command::from(sandbox.command("/".as_ref(), &arguments).ok()?);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(SANDBOX_PATIENCE, output).await.ok()?.ok()?;
    serde_json::from_slice(&output.stdout).ok()
}
