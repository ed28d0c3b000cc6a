//! `replhold uninstall`.

use std::process::ExitCode;

use super::printing::say;
use crate::error::{Doing, Result};
use crate::hosts::{Host, Removal, Scope};

#[derive(clap::Args)]
pub struct Uninstall {
    #[arg(value_enum, ignore_case = true)]
    host: Host,
    /// Only from this scope [default: yours and this project's]
    #[arg(long, value_enum, ignore_case = true)]
    scope: Option<Scope>,
    /// Say what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Uninstall {
    pub async fn run(self) -> Result<ExitCode> {
        let removal = Removal { host: self.host, scope: self.scope, is_dry_run: self.dry_run };
        let cwd = std::env::current_dir().doing("find the current folder")?;
        removal.run(&cwd).await?.iter().for_each(say);
        Ok(ExitCode::SUCCESS)
    }
}
