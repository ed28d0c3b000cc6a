//! Replaying a saved workflow, to drop the expectations that prove unstable.

use std::process::Stdio;

use super::document::Document;
use super::stability::Cause;
use crate::error::{Doing, Result};
use crate::eval::play::failed_step;
use crate::refuse;

/// One pass may be luck.
const PASSES: usize = 2;
const MOST_REPLAYS: usize = 8;
/// A replay that says this lacks an input, which no dropped expectation would mend.
const MISSING: [&str; 4] = ["o such file", "No module named", "not find module", "not found"];

pub async fn verify(document: &mut Document) -> Result<()> {
    let advice = "Save it without --verify, and edit the file.";
    let mut passes = 0;
    for _ in 0..MOST_REPLAYS {
        let Some(failure) = replay(document).await? else {
            passes += 1;
            if passes == PASSES {
                return Ok(());
            }
            continue;
        };
        let mut steps = document.steps.iter_mut().filter(|step| !step.is_only_note());
        let failed = failed_step(&failure).and_then(|index| steps.nth(index));
        let Some(step) = failed.filter(|step| {
            let is_new = |sign: &&str| failure.contains(sign) && !step.output.contains(sign);
            step.expect.is_some() && !MISSING.iter().any(is_new)
        }) else {
            refuse!("The replay failed: {failure}\n{advice}");
        };
        (step.expect, step.dropped) = (None, Some(Cause::Replayed));
        passes = 0;
    }
    refuse!("It did not pass twice in a row within {MOST_REPLAYS} replays. {advice}")
}

/// Returns why it failed, if it did.
async fn replay(document: &Document) -> Result<Option<String>> {
    let file = tempfile::NamedTempFile::with_suffix(".toml").doing("create a temporary file")?;
    std::fs::write(&file, document.to_string()).doing("write a temporary file")?;
    let binary = std::env::current_exe().doing("find this program")?;
    let mut command = tokio::process::Command::new(binary);
    command.args(["eval", "--json"]).arg(file.path()).stdin(Stdio::null());
    let output = command.output().await.doing("run `replhold eval`")?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let failure = report["results"][0]["runs"][0]["failures"][0].as_str();
    let failure = failure.map_or_else(|| String::from_utf8_lossy(&output.stderr), Into::into);
    Ok((!output.status.success()).then(|| failure.trim_end().to_owned()))
}
