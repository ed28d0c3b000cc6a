//! The command line: one file for each subcommand.

mod agent;
mod attach;
mod call;
mod calling;
mod close;
mod db;
mod demo;
mod doctor;
mod eval;
mod examples;
mod install;
mod keystrokes;
mod logs;
mod ls;
mod place;
mod playbook;
mod printing;
mod save;
mod serve;
mod shorthands;
mod summary;
mod text;
mod uninstall;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{Doing, Result};
use crate::refuse;
use crate::sys::detach::HOLDER_ARGUMENTS;
use place::Place;
use printing::{complain, say};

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
    /// Say in a few lines which sessions are live, as a model is told when it starts
    Summary(summary::SummaryCommand),
    /// Join a session beside the agent, or watch it; Ctrl-] detaches
    Attach(attach::Attach),
    /// Start a command in a new session
    Exec(shorthands::Exec),
    /// Submit input to a session and print its answer
    Send(shorthands::Send),
    /// Wait for a session's new output, or look up its transcript
    Read(shorthands::Read),
    /// Interrupt, pause, resume, resize or close a session, or show its stacks
    Control(shorthands::Control),
    /// Run code in a kernel
    Cell(shorthands::CellCommand),
    /// Start a database's own client, under the rules that the settings give it
    Db(db::Db),
    /// Call any tool, with the arguments that a model gives it
    Call(call::AnyCall),
    /// Print a session's transcript
    Logs(logs::Logs),
    /// End sessions, with every process that they started
    Close(close::Close),
    /// Read and change this workspace's playbook
    Playbook(playbook::PlaybookCommand),
    /// Work with sub-agents
    Agent(agent::AgentCommand),
    /// Run workflows: play their steps, or grade an agent on them
    Eval(eval::Eval),
    /// Write a session as a workflow to edit and repeat
    Save(save::Save),
    /// Add replhold to an MCP host
    Install(install::Install),
    /// Remove replhold from an MCP host
    Uninstall(uninstall::Uninstall),
    /// Say what works on this machine, and how to fix the rest
    Doctor(doctor::Doctor),
    /// Show a breakpoint held across calls, a killed server survived, and an undo
    Demo,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Stand between a holder and a Jupyter kernel
    #[command(hide = true)]
    Bridge { order: String },
    /// Run one trial for `eval`
    #[command(hide = true)]
    EvalWorker,
}

pub fn main() -> ExitCode {
    // A holder forks, so it must begin before there is a runtime.
    let outcome = if std::env::args_os().eq(HOLDER_ARGUMENTS) {
        crate::holder::run().map(|()| ExitCode::SUCCESS)
    } else {
        run(parse())
    };
    outcome.unwrap_or_else(|error| {
        complain(&error);
        ExitCode::FAILURE
    })
}

/// Exits for `--help`, and for a command line that is wrong.
fn parse() -> Command {
    let mut program = examples::add_to(Cli::command());
    let matches = program.try_get_matches_from_mut(std::env::args_os());
    let matches = matches.unwrap_or_else(|error| text::name_bad_argument(error).exit());
    match Cli::from_arg_matches(&matches) {
        Ok(cli) => cli.command,
        Err(error) => {
            let subcommand = matches.subcommand_name().and_then(|it| program.find_subcommand(it));
            error.format(&mut subcommand.unwrap_or(&program).clone()).exit()
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    if crate::eval::baseline::has_started_us() {
        // A hook that fails would have the host tell its model of us.
        if matches!(command, Command::Summary(_)) {
            return Ok(ExitCode::SUCCESS);
        }
        refuse!("This is an evaluation's baseline, which has no replhold. Use your other tools.");
    }
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start")?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(serve) => serve.run().await,
            Command::Ls(ls) => ls.run().await,
            Command::Summary(summary) => summary.run().await,
            Command::Close(close) => close.run().await,
            Command::Playbook(playbook) => playbook.run().await,
            Command::Agent(agent) => agent.run().await,
            Command::Eval(eval) => eval.run().await,
            Command::Save(save) => save.run().await,
            Command::Install(install) => install.run().await,
            Command::Uninstall(uninstall) => uninstall.run().await,
            Command::Doctor(doctor) => doctor.run().await,
            Command::Attach(attach) => attach.run().await,
            Command::Exec(exec) => exec.run().await,
            Command::Send(send) => send.run().await,
            Command::Read(read) => read.run().await,
            Command::Control(control) => control.run().await,
            Command::Cell(cell) => cell.run().await,
            Command::Db(db) => db.run(),
            Command::Call(call) => call.run().await,
            Command::Logs(logs) => logs.run().await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "replhold", &mut script);
                say(String::from_utf8_lossy(&script));
                Ok(ExitCode::SUCCESS)
            }
            Command::Bridge { order } => crate::bridge::run(&order).await,
            Command::EvalWorker => crate::eval::harness::work().await,
            Command::Demo => demo::run().await,
        }
    });
    // A blocking read of stdin cannot be cancelled.
    runtime.shutdown_background();
    outcome
}
