//! Writing a session's records as a workflow that passes. Nothing is run, unless it is verified.
//!
//! The records become `steps`. The `mentions` in their text lead to the session's `inputs`, each
//! with the `fate` that it met, and `furniture` brings those into the fresh folder. `stability`
//! finds the steps whose output may differ next time, and the others get an `expectation`.

mod document;
mod expectation;
mod fate;
mod furniture;
mod inputs;
mod mentions;
mod origin;
mod secrets;
mod sources;
mod stability;
mod statements;
mod steps;
mod verifying;

use regex::Regex;

use self::document::Document;
use self::furniture::Furniture;
use self::inputs::Inputs;
use self::origin::Origin;
use super::recording::Recording;
use crate::client::Client;
use crate::error::Result;
use crate::refuse;
use crate::store::Run;

/// With `verify`, it is also replayed, and loses the expectations that do not hold.
pub async fn as_workflow(client: &Client, run: Run, verify: bool) -> Result<String> {
    let recording = Recording::take(client, run).await?;
    require_repeatable(&recording)?;
    let origin = Origin::of(&client.workspace.root, &recording.meta.cwd);
    let mut steps = steps::of(&recording, &origin);
    let inputs = Inputs::find(&origin, &steps);
    let furniture = Furniture::of(&inputs, &origin);
    let doubts = stability::doubts(&steps, &inputs);
    for (step, doubt) in steps.iter_mut().zip(doubts) {
        expectation::settle(step, doubt, &furniture.secrets);
    }
    let mut document = Document { id: recording.meta.id.to_string(), origin, furniture, steps };
    if verify {
        verifying::verify(&mut document).await?;
    }
    Ok(document.to_string())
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

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a test has compiled it")
}
