//! `replhold close`.

use std::process::ExitCode;

use super::{Place, say};
use crate::error::Result;
use crate::tools;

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
        let client = self.place.client("cli")?;
        let mut outcomes = if self.all { tools::close_all(&client).await } else { Vec::new() };
        for id in &self.ids {
            outcomes.push(tools::close_id(&client, id).await);
        }
        let mut code = ExitCode::SUCCESS;
        for outcome in outcomes {
            match outcome {
                Ok(answer) => {
                    say(format_args!("closed {}", answer.run.id()));
                    answer.report.notes.iter().for_each(|note| say(format_args!("  {note}")));
                }
                Err(error) => {
                    eprintln!("replhold: {error}");
                    code = ExitCode::FAILURE;
                }
            }
        }
        Ok(code)
    }
}
