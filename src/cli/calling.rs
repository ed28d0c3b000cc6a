//! What the subcommands that call a tool share: their options, the call, and how it is printed.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use super::place::Place;
use super::printing::{fit_for_stdout, say};
use crate::client::{Client, Tickets};
use crate::error::{Doing, Result};
use crate::protocol::{Exit, Image, Status};
use crate::sys::{clock, signals};
use crate::tools::{
    self, Caller, CallerKind, Catalog, Menu, Outcome, SessionState, refusal_as_json,
};
use crate::wording::Audience;

/// As `timeout` exits.
const STILL_RUNNING: u8 = 124;
const LOST: u8 = 125;
/// A shell gives this plus the signal's number.
const SIGNALLED: u8 = 128;

#[derive(clap::Args)]
pub struct CallOptions {
    /// The longest wait; nothing is killed when it runs out [default: 30000]
    #[arg(long, value_name = "MS")]
    timeout_ms: Option<u64>,
    /// Cut the output to this many characters [default: 10000]
    #[arg(long, value_name = "COUNT")]
    max_chars: Option<u64>,
    /// Print one object, with the fields, the exact output and the notes
    #[arg(long)]
    json: bool,
    /// Exit as the program or cell did, or with 124 if it is still running
    #[arg(long)]
    exit_status: bool,
    #[command(flatten)]
    place: Place,
}

impl CallOptions {
    /// `id` is the session that the call is for, which may be in a sandbox. In that case the whole
    /// command starts again there, so `arguments` runs only afterwards: it may read standard input.
    pub async fn call(
        &self,
        tool: &str,
        id: Option<&str>,
        arguments: impl FnOnce() -> Result<Value>,
    ) -> Result<ExitCode> {
        let called = async {
            let client = match id {
                Some(id) => self.place.client_for(id, "cli")?,
                None => self.place.client("cli")?,
            };
            let outcome = self.run(client, tool, arguments()?).await?;
            self.print(outcome)
        };
        match called.await {
            Err(error) if self.json => {
                say(refusal_as_json(&error, Audience::Person));
                Ok(ExitCode::FAILURE)
            }
            ended => ended,
        }
    }

    async fn run(&self, client: Client, tool: &str, arguments: Value) -> Result<Outcome> {
        let ticket = Tickets::default().take(clock::now());
        let mut given = into_object(arguments);
        for (name, flag) in [("timeout_ms", self.timeout_ms), ("max_chars", self.max_chars)] {
            if let Some(number) = flag {
                given.insert(name.to_owned(), number.into());
            }
        }
        let call = Catalog::of(Menu::All).find(tool)?.parse(given)?;
        tools::run(&Caller::new(client, CallerKind::Person), call, &ticket).await
    }

    fn print(&self, mut outcome: Outcome) -> Result<ExitCode> {
        let mut images = Vec::new();
        for image in &outcome.images {
            images.push(save(image).doing("save an image")?.display().to_string());
        }
        let text = if self.json {
            let mut object = outcome.to_json(Audience::Person);
            if !images.is_empty() {
                object["images"] = images.into();
            }
            object.to_string()
        } else {
            for path in images {
                outcome.note(format!("an image is in {path}"));
            }
            fit_for_stdout(outcome.to_text(Audience::Person))
        };
        let mut stdout = io::stdout();
        if writeln!(stdout, "{text}").and_then(|()| stdout.flush()).is_ok() {
            outcome.receipt.confirm();
        }
        match outcome.state {
            Some(state) if self.exit_status => Ok(exit_status(&state).into()),
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}

pub fn into_object(arguments: Value) -> Map<String, Value> {
    match arguments {
        Value::Object(members) => members,
        _ => Map::new(),
    }
}

fn exit_status(state: &SessionState) -> u8 {
    match (&state.exit, state.status) {
        (Some(Exit::Code(code)), _) => *code as u8,
        (Some(Exit::Signal(name)), _) => SIGNALLED + signal_number(name),
        (None, Status::Running | Status::Paused) => STILL_RUNNING,
        (None, Status::Lost) => LOST,
        (None, Status::AwaitingInput | Status::Idle | Status::Completed) => state.has_raised.into(),
    }
}

fn signal_number(name: &str) -> u8 {
    (1..SIGNALLED).find(|&number| signals::name(number.into()) == name).unwrap_or(0)
}

fn save(image: &Image) -> io::Result<PathBuf> {
    let suffix = if image.mime == "image/jpeg" { ".jpg" } else { ".png" };
    let mut file = tempfile::Builder::new().prefix("replhold-").suffix(suffix).tempfile()?;
    file.write_all(&STANDARD.decode(&image.data).map_err(io::Error::other)?)?;
    Ok(file.keep()?.1)
}
