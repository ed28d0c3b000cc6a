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

pub use self::document::Document;
use self::inputs::Inputs;
use self::origin::Origin;
use self::setup::Setup;
use super::recording::Recording;
use crate::client::Client;
use crate::error::Result;
use crate::programs::passwords::regex;
use crate::refuse;
use crate::store::Run;

/// With `verify`, it is also replayed, and loses the expectations that do not hold.
pub async fn as_workflow(client: &Client, run: Run, verify: bool) -> Result<Document> {
    let recording = Recording::take(client, run).await?;
    require_repeatable(&recording)?;
    let origin = Origin::of(&client.workspace.root, &recording.meta.cwd);
    let mut steps = steps::of(&recording, &origin);
    let inputs = Inputs::find(&origin, &steps);
    let setup = Setup::of(&inputs, &steps, &origin);
    let causes = stability::causes(&steps, &inputs, &setup.left_out);
    for (index, cause) in causes.into_iter().enumerate() {
        let is_outside = steps[index].cwd.as_ref().is_some_and(|cwd| cwd.is_absolute());
        if is_outside
            || inputs.code(&steps, index..index + 1).iter().any(|it| origin.is_left_by(it))
        {
            steps[index].warnings.push("It leaves the fresh folder, and may change real files.");
        }
        expectation::settle(&mut steps[index], cause);
    }
    let (id, cwd) = (recording.meta.id.to_string(), recording.meta.cwd);
    let mut document = Document { id, cwd, origin, setup, steps };
    if verify {
        verifying::verify(&mut document).await?;
    }
    Ok(document)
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
