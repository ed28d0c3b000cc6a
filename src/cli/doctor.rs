//! `replhold doctor`.

use std::process::ExitCode;

use super::place::Place;
use super::printing::say;
use crate::error::Result;
use crate::hosts::doctor::{self, Grade};

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    place: Place,
}

impl Doctor {
    pub async fn run(self) -> Result<ExitCode> {
        let findings = doctor::examine(&self.place.client("cli")?).await;
        findings.iter().for_each(say);
        let has_failed = findings.iter().any(|finding| finding.grade == Grade::Fail);
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
