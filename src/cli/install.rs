//! `replhold install`.

use std::process::ExitCode;

use clap::Args;

use super::printing::say;
use super::serve::Serve;
use crate::error::Result;
use crate::hosts::{self, Host};

#[derive(clap::Args)]
pub struct Install {
    #[arg(value_enum, ignore_case = true)]
    host: Host,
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
        hosts::install(self.host, self.flags).await?.iter().for_each(say);
        Ok(ExitCode::SUCCESS)
    }
}
