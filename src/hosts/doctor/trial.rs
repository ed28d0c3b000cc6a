//! A throwaway terminal session and kernel, through a real server with a state folder of its own.

use std::path::Path;

use serde_json::{Value, json};

use super::{Finding, Grade, self_test};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::host::McpClient;
use crate::store::{Home, Workspace};
use crate::{refuse, tools};

/// Prints two lines: the interpreter, and the optional packages that it has.
const CELL: &str = "\
import importlib.util, platform, sys
print('Python', platform.python_version(), 'at', sys.executable)
print(*filter(importlib.util.find_spec, ['IPython', 'matplotlib', 'numpy', 'pandas']), sep=', ')";

pub async fn run(root: &Path) -> Vec<Finding> {
    let findings = async {
        let state = tempfile::tempdir().doing("create a temporary folder")?;
        let server = McpClient::start(state.path(), root).await?;
        let mut findings = vec![probe(&server).await, kernel(&server).await];
        findings.extend(self_test::run(&server).await);
        let workspace = Workspace::at(Home::at(state.path().to_owned()), root.to_owned());
        tools::close_all(&Client::new(workspace, root.to_owned(), "cli")).await;
        Result::Ok(findings)
    };
    findings.await.unwrap_or_else(|error| vec![Grade::Fail.on("probe", error)])
}

/// The reply's header and body, if the session then has this status.
pub async fn call(
    server: &McpClient,
    tool: &str,
    given: Value,
    status: &str,
) -> Result<(String, String)> {
    let reply = server.call(tool, given.as_object().cloned().unwrap_or_default()).await?;
    let (header, body) = reply.text.split_once('\n').unwrap_or((&reply.text, ""));
    if reply.is_error || !header.contains(&format!("status={status}")) || header.contains(" error=")
    {
        refuse!("{}", reply.text);
    }
    Ok((header.to_owned(), body.to_owned()))
}

/// Only the operating system can be sure that `read` waits: its prompt could be any output.
async fn probe(server: &McpClient) -> Finding {
    let is_sure = async {
        let start = json!({ "command": "printf 'Go? '; read -r line", "timeout_ms": 20_000 });
        let (header, _) = call(server, "shell_exec", start, "awaiting_input").await?;
        call(server, "shell_send", json!({ "input": "yes" }), "completed").await?;
        Result::Ok(!header.contains("sure=false"))
    };
    let guessing = Grade::Note.on(
        "probe",
        "sessions work, but whether a program waits is judged by its prompt and terminal modes",
    );
    match is_sure.await {
        Ok(true) => {
            Grade::Ok.on("probe", "the operating system says when a program waits for input")
        }
        Ok(false) if std::env::var("REPLHOLD_PROBE").is_ok_and(|set| set == "off") => {
            guessing.fix("unset REPLHOLD_PROBE")
        }
        Ok(false) if cfg!(target_os = "linux") => guessing.fix(
            "let a process read its children's /proc/PID/syscall, which kernel.yama.ptrace_scope \
             above 1 and gVisor prevent",
        ),
        Ok(false) => guessing,
        Err(error) => Grade::Fail.on("probe", format_args!("a trial session failed: {error}")),
    }
}

async fn kernel(server: &McpClient) -> Finding {
    match call(server, "kernel_exec", json!({ "code": CELL }), "idle").await {
        Ok((_, body)) => {
            let lines: Vec<_> = body.lines().filter(|line| !line.is_empty()).collect();
            Grade::Ok.on("kernel", format_args!("ran a cell on {}", lines.join(", with ")))
        }
        Err(error) => Grade::Fail
            .on("kernel", error)
            .fix("put Python 3.9 or later on the PATH, or in the workspace's .venv"),
    }
}
