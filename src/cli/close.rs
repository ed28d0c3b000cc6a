//! `replhold close`.

use std::process::ExitCode;

use super::place::{Place, in_each_sandbox};
use super::printing::{complain, say};
use crate::error::{Doing, Result};
use crate::tools;
use crate::wording::Audience;

#[derive(clap::Args)]
pub struct Close {
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
    ids: Vec<String>,
    /// Every session of the workspace
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    place: Place,
}

impl Close {
    pub async fn run(self) -> Result<ExitCode> {
        let client = match &self.ids[..] {
            [id] => self.place.client_for(id, "cli")?,
            _ => self.place.client("cli")?,
        };
        let mut outcomes = if self.all { tools::close_all(&client).await } else { Vec::new() };
        for id in &self.ids {
            outcomes.push(tools::close_id(&client, id).await);
        }
        let mut code = ExitCode::SUCCESS;
        for outcome in outcomes {
            match outcome {
                Ok(answer) => {
                    say(format_args!("closed {}", answer.run.id()));
                    for note in &answer.report.notes {
                        say(format_args!(
                            "  {}",
                            note.wording(answer.run.id()).to(Audience::Person)
                        ));
                    }
                }
                Err(error) => {
                    complain(&error);
                    code = ExitCode::FAILURE;
                }
            }
        }
        if self.all {
            for mut inside in in_each_sandbox(&client.workspace, &["close", "--all"])? {
                if !inside.status().doing("close confined sessions")?.success() {
                    code = ExitCode::FAILURE;
                }
            }
        }
        Ok(code)
    }
}
