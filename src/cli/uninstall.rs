//! `replhold uninstall`.

use std::process::ExitCode;

use super::printing::say;
use crate::error::Result;
use crate::hosts::{self, Host};

#[derive(clap::Args)]
pub struct Uninstall {
    #[arg(value_enum, ignore_case = true)]
    host: Host,
}

impl Uninstall {
    pub async fn run(self) -> Result<ExitCode> {
        say(hosts::uninstall(self.host).await?);
        Ok(ExitCode::SUCCESS)
    }
}
