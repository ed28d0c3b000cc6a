//! Trying a skill or a design in a fresh kernel, before it is stored.

use std::time::Instant;

use serde_json::json;

use crate::client::Client;
use crate::error::Result;
use crate::playbook::{Edit, Entry};
use crate::protocol::{Budget, KernelOp, Op, Status};
use crate::refuse;
use crate::store::Run;
use crate::tools::kernel::Target;

/// The stem of the ids of the kernels that checks run in.
pub const CHECK_KERNEL: &str = "playbook-check";
const QUOTED_CHARS: usize = 2_000;
const TRY: &str = "__import__('replhold._skills')._skills.verify(*trial)";

struct Attempt<'a> {
    check: &'a str,
    /// What it means for the entry if this fails.
    fault: String,
    advice: &'static str,
}

/// The fresh kernel has the interpreter of `kernel`.
pub async fn verify(
    kernel: &Target<'_>,
    entry: &Entry,
    edit: &Edit,
    timeout_ms: u64,
) -> Result<()> {
    let Some(text) = edit.code() else { return Ok(()) };
    let client = kernel.client;
    let name = &edit.name;
    let scratch = client
        .close_on_drop(kernel.start_scratch(CHECK_KERNEL, kernel.python_placement().await?).await?);
    let began = Instant::now();
    for Attempt { check, fault, advice } in attempts(entry, edit) {
        // A list of strings in JSON is one in Python too.
        let code = format!("trial = {}\n{TRY}", json!([name, text, check]));
        let left = timeout_ms.saturating_sub(began.elapsed().as_millis() as u64).max(1);
        if let Some(how) = failure(client, scratch.run(), code, left).await? {
            scratch.close().await;
            let quoted: String = check.trim().lines().map(|line| format!("    {line}\n")).collect();
            refuse!(
                "Nothing was stored: \"{name}\" {fault}:\n{quoted}{how}\nFix the text and try \
                 again.{advice}"
            );
        }
    }
    scratch.close().await;
    Ok(())
}

fn attempts<'a>(entry: &'a Entry, edit: &'a Edit) -> Vec<Attempt<'a>> {
    let loading = Attempt { check: "", fault: "could not be loaded".to_owned(), advice: "" };
    let mut attempts = vec![loading];
    // The earlier ones go first, so that a new one cannot prepare the ground for them.
    let earlier = entry.checks();
    for check in &earlier {
        attempts.push(Attempt {
            check: check.code,
            fault: format!("fails check {}, from version {}", check.number, check.version),
            advice: " Earlier checks stay in force, and only the user can retire one.",
        });
    }
    for code in &edit.checks {
        if earlier.iter().all(|check| check.code != code) {
            attempts.push(Attempt { check: code, fault: "fails its check".to_owned(), advice: "" });
        }
    }
    attempts
}

/// Only a cell that runs to its end passes: one that exits or waits has shown nothing.
async fn failure(
    client: &Client,
    kernel: &Run,
    code: String,
    timeout_ms: u64,
) -> Result<Option<String>> {
    let op = Op::Kernel(KernelOp::Execute { code, cell: None });
    let budget = Budget { timeout_ms, max_chars: QUOTED_CHARS };
    let answer = client.call(kernel.clone(), op, budget).await?;
    answer.receipt.confirm();
    let has_raised = answer.report.kernel.is_none_or(|kernel| kernel.error.is_some());
    Ok(Some(match answer.report.status {
        Status::Idle if !has_raised => return Ok(None),
        Status::Idle => without_our_frame(&answer.report.body.abridged()),
        Status::Running => "It ran out of time; timeout_ms allows more.".to_owned(),
        Status::AwaitingInput => "It asks for input, which nobody is there to give.".to_owned(),
        _ => "It ended the kernel.".to_owned(),
    }))
}

fn without_our_frame(output: &str) -> String {
    let mut is_ours = false;
    let is_theirs = |line: &&str| {
        is_ours = line.starts_with("  File \"<cell ") || (is_ours && line.starts_with("    "));
        !is_ours
    };
    output.trim().lines().filter(is_theirs).collect::<Vec<_>>().join("\n")
}
