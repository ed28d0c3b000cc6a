//! Claiming a session id and starting its program.

use std::fs::{self, File};
use std::os::unix::net::UnixListener;

use super::environment;
use super::foreground::Foreground;
use super::session::Session;
use crate::error::{Doing, Result};
use crate::protocol::Launch;
use crate::store::settings::Settings;
use crate::store::{FORMAT, Home, Meta, Run, Workspace, files, now_ms};
use crate::sys::process::{self, Newcomers, Signal, Tree};
use crate::sys::pty::Pty;
use crate::sys::{self};
use crate::terminal::profile;
use crate::terminal::screen::Size;

/// Wide enough for most tables, narrow enough that rules and padding cost few tokens.
pub const SIZE: Size = Size { columns: 120, rows: 40 };

pub fn start(launch: &Launch, caller: &str) -> Result<(Session, UnixListener)> {
    let workspace = Workspace::at(Home::find()?, launch.workspace.clone());
    let settings = workspace.home.settings()?;
    let _claiming = workspace.lock()?;
    let id =
        if launch.id_is_made_up { workspace.unused_id(&launch.id)? } else { launch.id.clone() };
    let launch = &Launch { id, ..launch.clone() };
    let run = workspace.reserve(&launch.id, settings.max_sessions)?;
    let started = start_run(launch, caller, &workspace, &run, settings);
    if started.is_err() {
        let _ = fs::remove_dir_all(run.folder());
    }
    started
}

fn start_run(
    launch: &Launch,
    caller: &str,
    workspace: &Workspace,
    run: &Run,
    settings: Settings,
) -> Result<(Session, UnixListener)> {
    let storing = format!("store the session in {}", workspace.home.state.display());
    let lock = run.create().doing(&storing)?;
    log_to_run(run).doing(&storing)?;
    let listener = sys::socket::listen(&run.socket()).doing(&storing)?;
    let shims =
        files::unpack(&workspace.home.state.join("shims"), profile::SHIMS).doing(&storing)?;

    let pty = Pty::open(SIZE.columns, SIZE.rows).doing("open a terminal")?;
    let identity = pty.identity().doing("open a terminal")?;
    let newcomers = Newcomers::from_now();
    let command = environment::shell_command(launch, run, &shims);
    let pid = pty
        .spawn(command, launch.interactive)
        .doing(format_args!("start the command in {}", launch.cwd.display()))?;
    let meta = Meta {
        format: FORMAT,
        id: launch.id.clone(),
        command: launch.command.clone(),
        cwd: launch.cwd.clone(),
        pid,
        holder_pid: std::process::id() as i32,
        started_ms: now_ms(),
        caller: caller.to_owned(),
    };
    run.save_meta(&meta)
        .doing(&storing)
        .and_then(|()| workspace.publish(&launch.id, run))
        .inspect_err(|_| {
            process::signal(pid, Signal::KILL);
        })?;

    let foreground = Foreground::new(Tree::new(pid, newcomers), identity, launch.interactive);
    Ok((Session::new(run.clone(), lock, meta, settings, pty, foreground), listener))
}

/// A holder has nobody to tell of a panic.
fn log_to_run(run: &Run) -> std::io::Result<()> {
    let log: File = files::open_for_appending(&run.folder().join("holder.log"))?;
    Ok(rustix::stdio::dup2_stderr(log)?)
}
