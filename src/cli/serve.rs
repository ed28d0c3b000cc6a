//! `replhold serve`.

use std::process::ExitCode;

use super::Place;
use crate::error::Result;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    place: Place,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        crate::mcp::serve(self.place.client("mcp")?).await?;
        Ok(ExitCode::SUCCESS)
    }
}
