//! `replhold install`.

use std::process::ExitCode;

use clap::Args;

use super::printing::say;
use super::serve::Serve;
use crate::error::{Doing, Result};
use crate::hosts::{Confinement, Host, Installation, Scope};

#[derive(clap::Args)]
pub struct Install {
    #[arg(value_enum, ignore_case = true)]
    host: Host,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    scope: Scope,
    /// Install only the server, with no plugin, skills or hook
    #[arg(long)]
    bare: bool,
    /// Confine sessions [default: where the host's own sandbox is on]
    #[arg(long)]
    sandbox: bool,
    /// Let confined sessions use the network
    #[arg(long, requires = "sandbox")]
    allow_network: bool,
    /// Leave sessions unconfined, now and when installing again
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
    /// Have Codex or Gemini CLI pass on this variable, such as PGPASSWORD; its value is not stored
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = variable_name)]
    pass_env: Vec<String>,
    /// Say what would be changed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Flags for `replhold serve` [default: those already installed]
    #[arg(last = true, value_name = "SERVE_FLAGS")]
    flags: Vec<String>,
}

impl Install {
    pub async fn run(self) -> Result<ExitCode> {
        // A mistake would otherwise show only in the host's log.
        let flags = self.flags.iter().map(String::as_str);
        let serve = Serve::augment_args(clap::Command::new("replhold serve").no_binary_name(true));
        serve.get_matches_from(flags);
        let confinement = match self.sandbox {
            true => Some(Confinement::with_network(self.allow_network)),
            false => self.no_sandbox.then_some(Confinement::Declined),
        };
        let installation = Installation {
            host: self.host,
            scope: self.scope,
            flags: self.flags,
            confinement,
            is_bare: self.bare,
            passed_variables: self.pass_env,
            is_dry_run: self.dry_run,
        };
        let cwd = std::env::current_dir().doing("find the current folder")?;
        installation.run(&cwd, say).await?;
        Ok(ExitCode::SUCCESS)
    }
}

fn variable_name(given: &str) -> std::result::Result<String, &'static str> {
    let is_name = given.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && given.starts_with(|c: char| !c.is_ascii_digit());
    if is_name {
        Ok(given.to_owned())
    } else {
        Err("give only a variable's name, such as PGPASSWORD")
    }
}
