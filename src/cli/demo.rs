//! `replhold demo`.

use std::process::ExitCode;
use std::time::Instant;

use serde_json::{Value, json};

use super::printing::say;
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::host::McpClient;
use crate::store::{Home, Workspace};
use crate::{refuse, tools};

pub async fn run() -> Result<ExitCode> {
    // State of its own, so that the demo neither meets nor leaves sessions of the user's.
    let scratch = tempfile::tempdir().doing("create a temporary folder")?;
    let folder = scratch.path().canonicalize().doing("create a temporary folder")?;
    let outcome = async { tell_story(&McpClient::start(&folder, &folder).await?).await }.await;
    let workspace = Workspace::at(Home::at(folder.clone()), folder.clone());
    tools::close_all(&Client::new(workspace, folder, "cli")).await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn tell_story(host: &McpClient) -> Result<()> {
    let typing = |input: &str, expected| ("shell_send_raw", json!({ "input": input }), expected);
    let story = [
        ("shell_exec", json!({ "command": "python3 -q" }), "status=awaiting_input"),
        typing("total = 40\n", "status=awaiting_input"),
        typing("total += 2\n", "status=awaiting_input"),
        typing("print(total)\n", "\n42"),
        typing("exit()\n", "status=completed exit_code=0"),
    ];
    for (tool, arguments, expected) in story {
        say(format_args!("→ {tool} {arguments}"));
        let Value::Object(arguments) = arguments else { continue };
        let began = Instant::now();
        let reply = host.call(tool, arguments).await?.text;
        let milliseconds = began.elapsed().as_secs_f64() * 1e3;
        say(format_args!("← {}\n  ({milliseconds:.1} ms)\n", reply.replace('\n', "\n  ")));
        if !reply.contains(expected) {
            refuse!("The reply lacks {expected:?}. The demo needs python3 on the PATH.");
        }
    }
    Ok(())
}
