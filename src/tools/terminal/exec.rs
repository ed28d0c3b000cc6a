//! `shell_exec`.

use crate::client::{Client, Ticket};
use crate::error::Result;
use crate::protocol::{Launch, Name};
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
    let launch = Launch {
        workspace: client.workspace.root.clone(),
        id_is_made_up: call.session_id.is_none(),
        id: match call.session_id {
            Some(id) => id,
            None => id_for(&command)?,
        },
        cwd: paths::starting_folder(client, call.cwd.as_deref())?,
        env: call.env,
        interactive: call.interactive.unwrap_or(true),
        command,
        kernel: None,
    };
    let mut budget = call.wait.budget();
    if call.run_in_background {
        budget.timeout_ms = 0;
    }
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
