//! The command line: one file for each subcommand.

mod agent;
mod close;
mod demo;
mod doctor;
mod install;
mod ls;
mod playbook;
mod serve;
mod uninstall;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::client::Client;
use crate::error::{Doing, Result};
use crate::store::{Home, Workspace};
use crate::sys::detach::HOLDER_ARGUMENTS;

/// Keeps REPLs, debuggers and database clients alive between an AI agent's tool calls.
#[derive(Parser)]
#[command(name = "replhold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Speak MCP on stdin and stdout
    Serve(serve::Serve),
    /// List this workspace's sessions
    Ls(ls::Ls),
    /// End sessions, with every process that they started
    Close(close::Close),
    /// Read and change this workspace's playbook
    Playbook(playbook::Playbook),
    /// Work with sub-agents
    Agent(agent::Agent),
    /// Add replhold to an MCP host
    Install(install::Install),
    /// Remove replhold from an MCP host
    Uninstall(uninstall::Uninstall),
    /// Say what works on this machine, and how to fix the rest
    Doctor(doctor::Doctor),
    /// Drive a real server over MCP through a short Python session, and show the exchange
    Demo,
}

pub fn main() -> ExitCode {
    // A holder forks, so it must begin before there is a runtime.
    let outcome = match std::env::args_os().eq(HOLDER_ARGUMENTS) {
        true => crate::holder::run().map(|()| ExitCode::SUCCESS),
        false => run(Cli::parse().command),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("replhold: {error}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start")?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(serve) => serve.run().await,
            Command::Ls(ls) => ls.run().await,
            Command::Close(close) => close.run().await,
            Command::Playbook(playbook) => playbook.run().await,
            Command::Agent(agent) => agent.run().await,
            Command::Install(install) => install.run().await,
            Command::Uninstall(uninstall) => uninstall.run().await,
            Command::Doctor(doctor) => doctor.run().await,
            Command::Demo => demo::run().await,
        }
    });
    // A blocking read of stdin cannot be cancelled.
    runtime.shutdown_background();
    outcome
}

#[derive(Args)]
struct Place {
    /// The workspace [default: this folder, taken up to its git root]
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<PathBuf>,
}

impl Place {
    fn client(&self, kind: &str) -> Result<Client> {
        let home = Home::find()?;
        let (workspace, cwd) = match &self.workspace {
            Some(given) => {
                // The sessions of a workspace that has been deleted can still be listed and closed.
                let known = || {
                    home.workspaces().into_iter().map(|known| known.root).find(|root| root == given)
                };
                let root = given.canonicalize().or_else(|error| known().ok_or(error));
                let root = root.doing(format_args!("use --workspace {}", given.display()))?;
                (Workspace::at(home, root.clone()), root)
            }
            None => {
                let cwd =
                    std::env::current_dir().doing("find the current folder; pass --workspace")?;
                (Workspace::around(home, &cwd), cwd)
            }
        };
        Ok(Client::new(workspace, cwd, kind))
    }
}

/// Prints a line, and is quiet about a reader such as `head` having left.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
