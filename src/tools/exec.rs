//! `shell_exec`.

use std::path::PathBuf;

use super::Reply;
use super::arguments::Arguments;
use crate::client::Client;
use crate::error::Result;
use crate::protocol::{Launch, Name};
use crate::{refuse, sys};

pub async fn exec(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let command = arguments.text("command").unwrap_or_default().replace("\r\n", "\n");
    if command.trim().is_empty() || command.contains('\0') {
        refuse!(
            "command is empty or holds a NUL. Give a command line, such as \"python3\" or \"bash\"."
        );
    }
    let given_id = arguments.name("session_id")?;
    let launch = Launch {
        workspace: client.workspace.root.clone(),
        id_is_made_up: given_id.is_none(),
        id: given_id.map_or_else(|| id_for(&command), Ok)?,
        cwd: folder(client, arguments.text("cwd"))?,
        env: arguments.variables(),
        interactive: arguments.flag("interactive").unwrap_or(true),
        command,
        kernel: None,
    };
    let mut budget = arguments.budget();
    if arguments.flag("run_in_background") == Some(true) {
        budget.timeout_ms = 0;
    }
    Ok(client.start(launch, budget).await?.into())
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

/// A path as a caller means it: `~` is home, and a relative one starts at the server's folder.
pub fn resolve_path(client: &Client, path: &str) -> PathBuf {
    let in_home = path.strip_prefix("~/").or((path == "~").then_some(""));
    let path =
        in_home.and_then(|rest| Some(sys::user::home()?.join(rest))).unwrap_or_else(|| path.into());
    client.cwd.join(path).components().collect()
}

pub fn folder(client: &Client, cwd: Option<&str>) -> Result<PathBuf> {
    let folder = resolve_path(client, cwd.unwrap_or_default());
    match cwd {
        _ if folder.is_dir() => Ok(folder),
        Some(_) => {
            refuse!("cwd {} is not a folder. Create it first, or choose another.", folder.display())
        }
        None => refuse!(
            "The server's folder {} no longer exists. Create it again, or pass cwd.",
            folder.display()
        ),
    }
}
