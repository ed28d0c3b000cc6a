//! Trying a skill or a design in a fresh kernel, before it is stored.

use std::time::Instant;

use serde_json::json;

use super::{CHECK_KERNEL, Editor};
use crate::client::Client;
use crate::error::Result;
use crate::playbook::{Edit, Entry};
use crate::protocol::{Budget, KernelOp, Name, Op, Status};
use crate::refuse;
use crate::store::Run;
use crate::tools::kernel::{Target, start};

const QUOTED_CHARS: usize = 2_000;
const TRY: &str = "__import__('replhold._skills')._skills.verify(*trial)";

pub async fn verify(
    editor: &Editor<'_>,
    entry: &Entry,
    edit: &Edit,
    timeout_ms: u64,
) -> Result<()> {
    let Some(text) = edit.code() else { return Ok(()) };
    let (client, name, earlier) = (editor.client, &edit.name, entry.checks());
    // The earlier ones go first, so that a new one cannot prepare the ground for them.
    let mut trials = vec![("", "could not be loaded".to_owned(), "")];
    trials.extend(earlier.iter().map(|check| {
        let what = format!("fails check {}, from version {}", check.number, check.version);
        let advice = " Earlier checks stay in force, and only the user can retire one.";
        (check.code, what, advice)
    }));
    let own = edit.checks.iter().filter(|code| earlier.iter().all(|check| check.code != *code));
    trials.extend(own.map(|code| (code.as_str(), "fails its check".to_owned(), "")));

    let kernel = Target { id: editor.party.kernel.clone(), python: None };
    let python = kernel.interpreter(client, client.workspace.run(&kernel.id).as_ref()).await?;
    let id = Name::try_from(CHECK_KERNEL.to_owned())?;
    let scratch = client.close_on_drop(start(client, (id, true), python, None).await?.run);
    let (began, mut refusal) = (Instant::now(), None);
    for (check, what, advice) in trials {
        // A list of strings in JSON is one in Python too.
        let code = format!("trial = {}\n{TRY}", json!([name, text, check]));
        let left = timeout_ms.saturating_sub(began.elapsed().as_millis() as u64).max(1);
        if let Some(how) = failure(client, scratch.run(), code, left).await? {
            let quoted = check.trim().lines().map(|line| format!("    {line}\n"));
            refusal = Some(format!(
                "Nothing was stored: \"{name}\" {what}:\n{}{how}\nFix the text and try again.{advice}",
                quoted.collect::<String>()
            ));
            break;
        }
    }
    scratch.close().await;
    match refusal {
        Some(refusal) => refuse!("{refusal}"),
        None => Ok(()),
    }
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
