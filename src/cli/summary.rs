//! `replhold summary`, which hosts run as a hook.

use std::process::ExitCode;

use serde_json::json;

use super::place::Place;
use super::printing::{say, visible};
use crate::error::Result;
use crate::tools;

#[derive(clap::Args)]
pub struct SummaryCommand {
    /// Print it as the JSON that a host expects of a SessionStart hook
    #[arg(long)]
    hook: bool,
    #[command(flatten)]
    place: Place,
}

impl SummaryCommand {
    pub async fn run(self) -> Result<ExitCode> {
        let text = match self.place.sandbox()? {
            Some(sandbox) if sandbox.inside().sessions().is_empty() => {
                tools::recap_of_outside(&sandbox.ids_outside())
            }
            _ => tools::recap(&self.place.client("cli")?).await,
        };
        if text.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        if self.hook {
            let output = json!({ "hookEventName": "SessionStart", "additionalContext": text });
            say(json!({ "hookSpecificOutput": output }));
        } else {
            say(visible(&text));
        }
        Ok(ExitCode::SUCCESS)
    }
}
