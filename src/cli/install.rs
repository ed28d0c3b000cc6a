//! `replhold install`.

use std::process::ExitCode;

use clap::Parser;

use super::{Cli, say};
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
        Cli::parse_from(["replhold", "serve"].into_iter().chain(flags));
        hosts::install(self.host, self.flags).await?.iter().for_each(say);
        Ok(ExitCode::SUCCESS)
    }
}
