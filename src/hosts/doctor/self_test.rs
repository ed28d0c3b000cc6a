//! Tries, in a real shell, what differs most between systems. Its findings are for pasting into an
//! issue, so they come from a session that reads none of the user's files.

use std::time::Duration;

use serde_json::{Value, json};

use super::trial::call;
use super::{Finding, Grade};
use crate::error::Result;
use crate::mcp::host::McpClient;
use crate::refuse;
use crate::sys::process::{self, State};

const ID: &str = "self-test";
const WAITING: &str = "awaiting_input";
/// Longer than a line that the kernel takes at once.
const LONG_LINE_BYTES: usize = 5000;

pub fn system() -> String {
    let names = rustix::system::uname();
    [names.sysname(), names.release(), names.machine()].map(|it| it.to_string_lossy()).join(" ")
}

pub async fn run(server: &McpClient) -> Vec<Finding> {
    let start = json!({ "command": "PS1='$ ' bash --norc", "session_id": ID });
    if let Err(error) = call(server, "shell_exec", start, WAITING).await {
        return vec![Grade::Fail.on("self-test", format_args!("bash did not start: {error}"))];
    }
    let shell = Shell(server);
    let version = shell.send("echo $BASH_VERSION").await.unwrap_or_default().1;
    let steps = [
        ("prompt", shell.declares().await),
        ("block", shell.runs_a_block().await),
        ("long line", shell.takes_a_long_line().await),
        ("interrupt", shell.is_interrupted().await),
        ("close", shell.is_closed_with_its_daemon().await),
    ];
    let passed: Vec<&str> =
        steps.iter().filter(|(_, it)| it.is_ok()).map(|(name, _)| *name).collect();
    let mut findings =
        vec![Grade::Ok.on("self-test", format_args!("bash {version}: {}", passed.join(", ")))];
    for (name, error) in steps.into_iter().filter_map(|(name, it)| Some((name, it.err()?))) {
        let finding = Grade::Fail.on("self-test", format_args!("{name}: {error}"));
        findings.push(finding.fix("open an issue, with this line and the one on the system"));
    }
    findings
}

struct Shell<'a>(&'a McpClient);

impl Shell<'_> {
    async fn call(&self, tool: &str, mut given: Value, status: &str) -> Result<(String, String)> {
        given["session_id"] = ID.into();
        given["timeout_ms"] = 10_000.into();
        call(self.0, tool, given, status).await
    }

    async fn send(&self, input: &str) -> Result<(String, String)> {
        self.call("shell_send", json!({ "input": input }), WAITING).await
    }

    async fn expect(&self, input: &str, expected: &str) -> Result<()> {
        let (header, body) = self.send(input).await?;
        if body != expected {
            refuse!(
                "expected {expected:?}, but got {header}\n{}",
                body.lines().last().unwrap_or("")
            );
        }
        Ok(())
    }

    async fn declares(&self) -> Result<()> {
        let (header, _) = self.send("(exit 3)").await?;
        if !header.contains("last_exit=3") || header.contains("sure=false") {
            refuse!("expected a sure reply with last_exit=3, but got {header}");
        }
        Ok(())
    }

    async fn runs_a_block(&self) -> Result<()> {
        self.expect("for n in 4 2; do\n\n\tprintf $n\ndone", "42").await
    }

    async fn takes_a_long_line(&self) -> Result<()> {
        self.send("read -rp 'Line: ' line; echo ${#line}").await?;
        self.expect(&"x".repeat(LONG_LINE_BYTES), &LONG_LINE_BYTES.to_string()).await
    }

    async fn is_interrupted(&self) -> Result<()> {
        let sleep = json!({ "input": "(echo begun; command -p sleep 600)", "wait_for": "begun" });
        self.call("shell_send", sleep, "running").await?;
        self.call("session_control", json!({ "action": "interrupt" }), WAITING).await.map(drop)
    }

    async fn is_closed_with_its_daemon(&self) -> Result<()> {
        let started =
            self.send("(trap '' HUP; $(command -pv sleep) 60 >/dev/null & echo $!)").await;
        self.call("session_control", json!({ "action": "close" }), "completed").await?;
        let (_, body) = started?;
        let Ok(pid) = body.parse() else { refuse!("expected a pid, but got {body:?}") };
        // Whoever has adopted it needs a moment to notice its end.
        for _ in 0..100 {
            if process::describe(pid).is_none_or(|it| it.state == State::Dead) {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        refuse!("pid {pid} outlived its session; it ends by itself within a minute")
    }
}
