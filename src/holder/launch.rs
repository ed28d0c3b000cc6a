//! Claiming a session id and starting its program.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use super::environment;
use super::foreground::Foreground;
use super::kernel::Kernel;
use super::session::{SIZE, Session};
use crate::error::{Doing, Result};
use crate::kernel::{BOOT_SCRIPT, PACKAGE, checkpoints};
use crate::protocol::{KernelLaunch, Launch, VERSION};
use crate::store::settings::Settings;
use crate::store::{FORMAT, Home, KernelMeta, Meta, Run, Workspace, files, now_ms};
use crate::sys::process::{self, Newcomers, Signal, Tree};
use crate::sys::pty::Pty;
use crate::sys::{self};
use crate::terminal::profile;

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
    let (mut command, kernel) = match &launch.kernel {
        None => (environment::shell_command(launch, run, &shims), None),
        Some(kernel) => {
            let (command, parts) = kernel_command(launch, kernel, workspace).doing(&storing)?;
            (command, Some((parts, kernel, checkpoints::claim_automatic(workspace, &launch.id)?)))
        }
    };
    environment::apply(&mut command, launch, run, &shims);
    let starting = format!("start the command in {}", launch.cwd.display());
    let pid = pty.spawn(command, launch.interactive).doing(starting)?;
    sys::sharpen_timers();
    let meta = Meta {
        format: FORMAT,
        protocol: VERSION,
        id: launch.id.clone(),
        command: launch.command.clone(),
        cwd: launch.cwd.clone(),
        pid,
        holder_pid: std::process::id() as i32,
        started_ms: now_ms(),
        caller: caller.to_owned(),
        kernel: kernel.as_ref().map(|(_, kernel, automatic)| KernelMeta {
            python: kernel.python.clone(),
            automatic_checkpoint: automatic.clone(),
        }),
    };
    run.save_meta(&meta)
        .doing(&storing)
        .and_then(|()| workspace.publish(&launch.id, run))
        .inspect_err(|_| {
            process::signal(pid, Signal::KILL);
        })?;

    let may_guess = launch.interactive && kernel.is_none();
    let foreground = Foreground::new(Tree::new(pid, newcomers), identity, may_guess);
    let mut session = Session::new(run.clone(), lock, meta, settings, pty, foreground);
    session.kernel = kernel.map(|((channel, _theirs), kernel, automatic)| {
        let automatic = checkpoints::path(workspace, &automatic);
        Kernel::new(channel, run, &session.settings, automatic, kernel.loss.clone())
    });
    Ok((session, listener))
}

/// Also returns the control channel: our end, and the end that the command inherits.
fn kernel_command(
    launch: &Launch,
    kernel: &KernelLaunch,
    workspace: &Workspace,
) -> std::io::Result<(Command, (UnixStream, UnixStream))> {
    let package = files::unpack(&workspace.home.state.join("python"), PACKAGE)?;
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    rustix::io::fcntl_setfd(&theirs, rustix::io::FdFlags::empty())?;
    let mut command = Command::new(&kernel.python);
    command.arg(package.join(BOOT_SCRIPT)).arg(theirs.as_raw_fd().to_string());
    command.env("REPLHOLD_BIN", &kernel.binary).env("REPLHOLD_WORKSPACE", &launch.workspace);
    Ok((command, (ours, theirs)))
}

/// A holder has nobody to tell of a panic.
fn log_to_run(run: &Run) -> std::io::Result<()> {
    let log: File = files::open_for_appending(&run.folder().join("holder.log"))?;
    Ok(rustix::stdio::dup2_stderr(log)?)
}
