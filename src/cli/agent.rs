//! `replhold agent`.

use std::process::ExitCode;

use super::place::Place;
use super::printing::say;
use crate::agents::roster::Roster;
use crate::agents::starting::{self, Order};
use crate::agents::supervisor;
use crate::error::{Doing, Result};
use crate::refuse;

#[derive(clap::Args)]
pub struct AgentCommand {
    #[command(subcommand)]
    action: AgentAction,
}

#[derive(clap::Subcommand)]
enum AgentAction {
    /// Start the command in your [agent] settings as a sub-agent, and print its id
    Start {
        prompt: String,
        /// What its relatives call it [default: agent-1, agent-2 and so on]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        place: Place,
    },
    /// Wait for a sub-agent to end, and print its answer
    Wait {
        id: String,
        #[command(flatten)]
        place: Place,
    },
    #[command(hide = true)]
    Supervise(Place),
}

impl AgentCommand {
    pub async fn run(self) -> Result<ExitCode> {
        match self.action {
            AgentAction::Start { prompt, name, place } => {
                let client = place.client("cli")?;
                let roster = Roster::of(&client);
                let parent = roster.actor()?;
                let order = Order { prompt, name, ..Order::default() };
                say(starting::start(&client, &roster, &parent, order).await?.record.id);
            }
            AgentAction::Wait { id, place } => wait(&place, &id).await?,
            AgentAction::Supervise(place) => {
                return supervisor::supervise(&place.client("agent")?).await;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn wait(place: &Place, id: &str) -> Result<()> {
    let all = Roster::of(&place.client("cli")?).all();
    let Some(agent) = all.iter().rfind(|agent| agent.record.id.as_str() == id) else {
        refuse!("No sub-agent {id:?}. `replhold ls` lists them.");
    };
    match agent.wait(None).await {
        Some(Ok(path)) => {
            let answer = std::fs::read(path).doing("read the answer")?;
            say(String::from_utf8_lossy(&answer).trim_end());
        }
        Some(Err(failure)) => refuse!("{}", failure.message),
        None => {}
    }
    Ok(())
}
