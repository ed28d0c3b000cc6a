//! Writing a session's records as a workflow that passes. Nothing is run, unless it is verified.
//!
//! The records become `steps`. The `mentions` in their text lead to the session's `inputs`, each
//! with its `history`, and `setup` brings those into the fresh folder. `stability` finds the steps
//! whose output may differ next time or show `secrets`, and the others get an `expectation`.

mod document;
mod expectation;
mod history;
mod inputs;
mod mentions;
mod origin;
mod secrets;
mod setup;
mod stability;
mod steps;
mod verifying;

use self::document::Document;
use self::inputs::Inputs;
use self::origin::Origin;
use self::setup::Setup;
use super::recording::Recording;
use crate::client::Client;
use crate::error::Result;
use crate::programs::passwords::regex;
use crate::refuse;
use crate::store::Run;

pub struct SavedWorkflow {
    pub text: String,
    /// The comments in it that its owner must not overlook.
    pub warnings: Vec<String>,
}

/// With `verify`, it is also replayed, and loses the expectations that do not hold.
pub async fn as_workflow(client: &Client, run: Run, verify: bool) -> Result<SavedWorkflow> {
    let recording = Recording::take(client, run).await?;
    require_repeatable(&recording)?;
    let origin = Origin::of(&client.workspace.root, &recording.meta.cwd);
    let mut steps = steps::of(&recording, &origin);
    let inputs = Inputs::find(&origin, &steps);
    let setup = Setup::of(&inputs, &steps, &origin);
    let reasons = stability::reasons(&steps, &inputs, &setup.left_out);
    for (index, (step, reason)) in steps.iter_mut().zip(reasons).enumerate() {
        expectation::settle(step, reason);
        let is_outside = step.cwd.as_ref().is_some_and(|cwd| cwd.is_absolute());
        if is_outside || inputs.code(index, step).any(|code| origin.is_left_by(code.text)) {
            step.warnings.push("It leaves the fresh folder, so a replay may change real files.");
        }
    }
    let mut document = Document { id: recording.meta.id.to_string(), origin, setup, steps };
    if verify {
        verifying::verify(&mut document).await?;
    }
    Ok(SavedWorkflow { text: document.to_string(), warnings: document.warnings(verify) })
}

fn require_repeatable(recording: &Recording) -> Result<()> {
    let id = &recording.meta.id;
    if recording.is_partial {
        refuse!(
            "The first input of session \"{id}\" has been dropped from its log, so it cannot be \
             repeated. Raise max_transcript_mb to keep more of later sessions."
        );
    }
    match &recording.meta.kernel {
        Some(_) if recording.cells.is_empty() => {
            refuse!("The kernel \"{id}\" has run no cell, so there is nothing to save.")
        }
        Some(kernel) if kernel.runtime.is_joined() => {
            refuse!(
                "The kernel \"{id}\" is somebody else's, and a workflow cannot repeat its state."
            )
        }
        _ => Ok(()),
    }
}
