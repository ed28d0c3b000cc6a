//! `replhold serve`.

use std::process::ExitCode;

use super::place::Place;
use crate::error::Result;
use crate::tools::Menu;

#[derive(clap::Args)]
pub struct Serve {
    /// Offer only some of the tools
    #[arg(long, value_enum, default_value_t)]
    tools: Menu,
    /// End this server's sessions when it ends, however it ends
    #[arg(long)]
    ephemeral: bool,
    #[command(flatten)]
    place: Place,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        let mut client = self.place.client("mcp")?;
        let lifeline = self.ephemeral.then(|| client.make_ephemeral()).transpose()?;
        let served = crate::mcp::serve(client, self.tools).await;
        if let Some(lifeline) = lifeline {
            lifeline.remove();
        }
        served?;
        Ok(ExitCode::SUCCESS)
    }
}
