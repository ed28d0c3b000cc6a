//! Replaying a saved workflow, to drop the expectations that prove unstable.

use std::process::Stdio;

use super::document::Document;
use crate::error::{Doing, Result};
use crate::refuse;

/// One pass may be luck.
const PASSES: usize = 2;

pub async fn verify(document: &mut Document) -> Result<()> {
    let mut passes = 0;
    while passes < PASSES {
        let Some(failure) = replay(document).await? else {
            passes += 1;
            continue;
        };
        let mut steps = document.steps.iter_mut().filter(|step| !step.is_only_note());
        let failed = step_index(&failure).and_then(|index| steps.nth(index));
        let Some(step) = failed.filter(|step| step.expect.is_some()) else {
            refuse!("The replay failed: {failure}\nSave it without --verify, and edit the file.");
        };
        step.expect = None;
        step.notes.push("No expect: a replay gave other output.");
        passes = 0;
    }
    Ok(())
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

fn step_index(failure: &str) -> Option<usize> {
    failure.strip_prefix("step ")?.split(' ').next()?.parse::<usize>().ok()?.checked_sub(1)
}
