//! `replhold save`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::place::Place;
use super::printing::{say, visible};
use crate::error::{Doing, Result};
use crate::eval::save;
use crate::protocol::Name;
use crate::refuse;
use crate::store::files;

#[derive(clap::Args)]
pub struct Save {
    /// The session, finished or not
    id: String,
    /// Write to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite the file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    /// Run its commands again, 2 to 8 times, and drop the expectations that fail
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    place: Place,
}

impl Save {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.place.client("cli")?;
        let Some(run) = client.workspace.run(&Name::parse("The id", &self.id)?) else {
            refuse!("No session \"{}\". `replhold ls` lists this workspace's.", self.id);
        };
        // Both before and after a replay, which may be slow.
        self.refuse_to_overwrite()?;
        let saved = save::as_workflow(&client, run, self.verify).await?;
        self.refuse_to_overwrite()?;
        match self.output {
            None => say(saved.to_string().trim_end()),
            Some(path) => std::path::absolute(&path)
                .and_then(|path| files::write_atomically(&path, saved.to_string().as_bytes()))
                .doing(format_args!("write {}", path.display()))?,
        }
        for warning in saved.warnings(self.verify) {
            eprintln!("replhold: {}", visible(&warning));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn refuse_to_overwrite(&self) -> Result<()> {
        if let Some(path) = self.output.as_ref().filter(|path| path.exists() && !self.force) {
            refuse!("{} exists. Choose another name, or pass --force.", path.display());
        }
        Ok(())
    }
}
