//! `replhold serve`.

use std::process::ExitCode;

use super::Place;
use crate::error::Result;
use crate::tools::Menu;

#[derive(clap::Args)]
pub struct Serve {
    /// Offer only some of the tools
    #[arg(long, value_enum, default_value_t)]
    tools: Menu,
    #[command(flatten)]
    place: Place,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        crate::mcp::serve(self.place.client("mcp")?, self.tools).await?;
        Ok(ExitCode::SUCCESS)
    }
}
