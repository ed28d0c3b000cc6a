//! `replhold serve`.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::place::Place;
use super::summary;
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::roots::{Opening, Project};
use crate::mcp::{self, Quirks, Service};
use crate::sandbox::{BRIEFING_VARIABLE, Sandbox};
use crate::store::Home;
use crate::tools::Menu;
use crate::{hosts, refuse, sys};

#[derive(clap::Args)]
pub struct Serve {
    /// Offer only some of the tools
    #[arg(long, value_enum, default_value_t)]
    tools: Menu,
    /// End this server's sessions when it ends, however it ends
    #[arg(long)]
    ephemeral: bool,
    /// Leave the live sessions out of the instructions, for a host whose hook names them
    #[arg(long)]
    no_summary: bool,
    /// How long the host waits for a call, such as 60s [default: known for common hosts]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    host_timeout: Option<Duration>,
    /// How much of a reply the host passes on [default: known for common hosts]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1_000..))]
    host_max_bytes: Option<u32>,
    /// Stay unconfined, also when `replhold install` finds the host's own sandbox on
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
    /// This folder is the project, wherever it is
    #[arg(long, hide = true)]
    here: bool,
    #[command(flatten)]
    place: Place,
}

impl Serve {
    pub async fn run(self) -> Result<ExitCode> {
        if !self.here && self.tools != Menu::Library && self.place.is_in_no_project() {
            return self.run_in_the_hosts_project().await;
        }
        let mut client = self.place.unconfined_client("mcp")?;
        if let Some(sandbox) = self.place.sandbox()? {
            return self.run_inside(&sandbox, &client).await;
        }
        let briefing = match client.environment.text(BRIEFING_VARIABLE) {
            Some(from_outside) => from_outside.to_owned(),
            None => self.recap(&client).await,
        };
        let lifeline = self.ephemeral.then(|| client.make_ephemeral()).transpose()?;
        let service = self.service(&client.cwd, briefing);
        let served = mcp::serve(client, service).await;
        if let Some(lifeline) = lifeline {
            lifeline.remove();
        }
        served?;
        Ok(ExitCode::SUCCESS)
    }

    /// Returns only if it fails.
    async fn run_inside(&self, sandbox: &Sandbox, outside: &Client) -> Result<ExitCode> {
        if sandbox.holds_home() && self.place.given().is_none() {
            refuse!(
                "The workspace would be {}, so --sandbox would leave all your files writable. Start \
                 the host in a project's folder, or open one in it. To allow this, give --workspace.",
                outside.workspace.root.display()
            );
        }
        let mut command = self.place.again_inside(sandbox)?;
        let briefing = format!("{}\n\n{}", sandbox.explanation(), self.recap(outside).await);
        Err(command.env(BRIEFING_VARIABLE, briefing.trim_end()).exec()).doing("start bubblewrap")
    }

    async fn recap(&self, client: &Client) -> String {
        if self.no_summary || self.tools == Menu::Library {
            return String::new();
        }
        let text = summary::text(client).await;
        if text.is_empty() { text } else { format!("As of this server's start:\n{text}") }
    }

    fn service(&self, cwd: &Path, briefing: String) -> Service {
        let (cwd, time, bytes) = (cwd.to_owned(), self.host_timeout, self.host_max_bytes);
        let quirks_of = move |name: &str| -> Quirks {
            let mut quirks = hosts::quirks(name, &cwd);
            quirks.allowance.time = time.or(quirks.allowance.time);
            quirks.allowance.bytes = bytes.map(|bytes| bytes as usize).or(quirks.allowance.bytes);
            quirks
        };
        Service { menu: self.tools, briefing, quirks_of: Box::new(quirks_of) }
    }

    async fn run_in_the_hosts_project(&self) -> Result<ExitCode> {
        let has_sessions = !self.no_summary && !Home::find()?.workspaces().is_empty();
        let recap =
            if has_sessions { "Earlier sessions may be live: see session_list." } else { "" };
        let mut opening = Opening::on_stdio();
        let project = opening.ask_for_project(self.tools, recap, hosts::may_start_elsewhere).await;

        let mut server = tokio::process::Command::new(sys::detach::installed_executable());
        server.args(std::env::args_os().skip(1)).arg("--here");
        match project {
            Project::At(folder) => _ = server.current_dir(folder),
            Project::Unanswered => {
                eprintln!("replhold: The host did not say which folder is open.")
            }
            Project::Unknown => {}
        }
        let status = opening.hand_over(server).await?;
        Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
