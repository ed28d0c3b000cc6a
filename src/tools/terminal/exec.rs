//! `shell_exec`.

use crate::client::{Client, Ticket};
use crate::error::Result;
use crate::programs::passwords;
use crate::protocol::{Launch, Name, Terms};
use crate::refuse;
use crate::tools::call::ShellExec;
use crate::tools::outcome::Outcome;
use crate::tools::paths;

pub async fn exec(client: &Client, ticket: &Ticket, call: ShellExec) -> Result<Outcome> {
    let command = call.command.replace("\r\n", "\n");
    if command.trim().is_empty() || command.contains('\0') {
        refuse!(
            "command is empty or holds a NUL. Give a command line, such as \"python3\" or \"bash\"."
        );
    }
    let is_interactive = call.interactive.unwrap_or(true);
    if let Some(input) = &call.input {
        super::require_text(input)?;
        if !is_interactive {
            refuse!(
                "Nothing was started: with interactive=false it could not read input. Leave one out."
            );
        }
    }
    let mut terms = Terms::from(call.until);
    let mut budget = call.wait.budget();
    // In the background it still has to be given its input, or to show what is waited for.
    if call.run_in_background && terms.wait_for.is_none() {
        terms.returns_once_typed = true;
        if call.input.is_none() {
            budget.timeout_ms = 0;
        }
    }
    let launch = Launch {
        workspace: client.workspace.root.clone(),
        id_is_made_up: call.session_id.is_none(),
        id: match call.session_id {
            Some(id) => id,
            None => id_for(&passwords::masked(&command))?,
        },
        cwd: paths::starting_folder(client, call.cwd.as_deref())?,
        env: call.env,
        interactive: is_interactive,
        command,
        kernel: None,
        input: call.input,
        terms,
    };
    Ok(client.start_with(launch, budget, Some(ticket)).await?.into())
}

/// The name of the program, so that the id says what the session is.
fn id_for(command: &str) -> Result<Name> {
    let word = command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
    let program = word.rsplit('/').next().unwrap_or_default();
    let stem: String = program.chars().filter(|&c| Name::allows(c)).take(20).collect();
    Name::try_from(match stem.trim_start_matches('-') {
        "" => "sh".to_owned(),
        // That one is the default kernel's.
        "python" => "py".to_owned(),
        stem => stem.to_owned(),
    })
}
