//! Claiming a session id and starting its program.

use std::fs;
use std::os::unix::net::UnixListener;
use std::rc::Rc;
use std::time::Duration;

use super::console::{Console, Foreground};
use super::journal::Journal;
use super::kernel_command;
use super::kernel_link::KernelLink;
use super::observer::{Observer, trace};
use crate::error::{Doing, Result};
use crate::kernel::checkpoints;
use crate::programs::Programs;
use crate::programs::launch::{Placeholders, SHIMS};
use crate::protocol::{Launch, VERSION};
use crate::store::events::Logged;
use crate::store::settings::Settings;
use crate::store::transcript::Writer;
use crate::store::{FORMAT, Home, KernelMeta, Meta, Run, Workspace, files, now_ms};
use crate::sys::probe::Probe;
use crate::sys::process::{self, Newcomers, Pid, Signal, Tree};
use crate::sys::pty::Pty;
use crate::sys::{self, clock, descriptors};
use crate::terminal::screen::Size;

/// Wide enough for most tables, narrow enough that rules and padding cost few tokens.
const SIZE: Size = Size { columns: 120, rows: 40 };

/// They describe the host's terminal, not ours.
const STALE_VARIABLES: &[&str] = &[
    "COLUMNS",
    "LINES",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TERMCAP",
    "TMUX",
    "TMUX_PANE",
    "STY",
    "INSIDE_EMACS",
];

/// A program that has been started, and all that goes with it.
pub struct Launched {
    pub pid: Pid,
    /// Its folder, as a shell would name it.
    pub cwd: String,
    pub settings: Settings,
    pub listener: UnixListener,
    pub journal: Journal,
    pub console: Console,
    pub kernel: Option<KernelLink>,
}

/// `patience` is how long the caller will wait for the workspace's lock.
pub fn start(launch: &Launch, caller: &str, patience: Duration) -> Result<Launched> {
    let workspace = Workspace::at(Home::find()?, launch.workspace.clone());
    let settings = workspace.home.settings()?;
    // `doctor` names those that cannot be used.
    let (programs, _faults) = Programs::load(&workspace.home);
    let _claiming = workspace.lock_within(patience)?;
    let id =
        if launch.id_is_made_up { workspace.unused_id(&launch.id)? } else { launch.id.clone() };
    let launch = &Launch { id, ..launch.clone() };
    let run = workspace.reserve(&launch.id, settings.max_sessions)?;
    let started = start_run(launch, caller, &workspace, &run, settings, programs.into());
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
    programs: Rc<Programs>,
) -> Result<Launched> {
    let storing = format!("store the session in {}", workspace.home.state.display());
    let max_bytes = settings.max_transcript_bytes();
    let lock = run.create().doing(&storing)?;
    open_logs(run, max_bytes).doing(&storing)?;
    let listener = sys::socket::listen(&run.socket()).doing(&storing)?;
    let shims = files::unpack(&workspace.home.state.join("shims"), SHIMS).doing(&storing)?;
    let token = format!(
        "{:016x}",
        getrandom::u64().map_err(std::io::Error::from).doing("get a random number")?
    );
    let placeholders = Placeholders { shims: &shims, run: run.folder(), token: &token };

    let pty = Pty::open(SIZE.columns, SIZE.rows).doing("open a terminal")?;
    let terminal = pty.identity().doing("open a terminal")?;
    let newcomers = Newcomers::from_now();
    let (mut command, kernel) = match &launch.kernel {
        None => (programs.shell_command(&launch.command, &placeholders), None),
        Some(kernel) => {
            let (command, channel) =
                kernel_command::new(launch, kernel, workspace, run, &settings).doing(&storing)?;
            let automatic_checkpoint = checkpoints::claim_automatic(workspace, &launch.id)?;
            let automatic = workspace.checkpoint_path(&automatic_checkpoint);
            let link = KernelLink::new(channel.ours, run, &settings, automatic, kernel);
            let meta = KernelMeta {
                runtime: kernel.runtime.clone(),
                python: kernel.python.clone(),
                automatic_checkpoint,
                choices: kernel.choices,
            };
            (command, Some((link, meta, channel.theirs)))
        }
    };
    command.current_dir(&launch.cwd).env("PWD", &launch.cwd).env("TERM", "xterm-256color");
    for name in STALE_VARIABLES {
        command.env_remove(name);
    }
    programs.set_environment(&mut command, &launch.env, &placeholders);
    // Our hooks keep quiet on any other, such as those that a test suite makes.
    command.env("REPLHOLD_TTY", pty.path());
    command.env(Run::VARIABLE, run.name());
    let starting = format!("start the command in {}", launch.cwd.display());
    let pid = pty.spawn(command, launch.interactive).doing(starting)?;
    sys::sharpen_timers();

    let (kernel, kernel_meta) = kernel.map(|(link, meta, _theirs)| (link, meta)).unzip();
    let meta = Meta {
        format: FORMAT,
        protocol: VERSION,
        id: launch.id.clone(),
        command: programs.masked(&launch.command),
        cwd: launch.cwd.clone(),
        pid,
        holder_pid: std::process::id() as i32,
        started_ms: now_ms(),
        caller: caller.to_owned(),
        kernel: kernel_meta,
    };
    let published =
        run.save_meta(&meta).doing(&storing).and_then(|()| workspace.publish(&launch.id, run));
    if let Err(error) = published {
        process::signal(pid, Signal::KILL);
        return Err(error);
    }

    let probe = (!is_set_to("REPLHOLD_PROBE", "off")).then(|| Probe::new(terminal));
    let heeds_silence = launch.interactive && kernel.is_none();
    let tree = Tree::new(pid, newcomers).tagged(format!("{}={}", Run::VARIABLE, run.name()));
    let foreground = Foreground::new(tree, probe, programs.clone(), heeds_silence);
    let kernel_pid = kernel.is_some().then_some(pid);
    let observer = Observer::new(clock::now(), SIZE, kernel_pid, &token, programs.clone());
    let transcript = Writer::new(run.folder(), max_bytes);
    let console = Console::new(pty, observer, foreground, programs, transcript, launch.cwd.clone());
    let mut journal = Journal::new(run.clone(), lock, max_bytes);
    journal.events().append(caller, Logged::Start);
    let cwd = launch.cwd.to_string_lossy().into_owned();
    Ok(Launched { pid, cwd, settings, listener, journal, console, kernel })
}

fn open_logs(run: &Run, max_bytes: u64) -> std::io::Result<()> {
    // A holder has nobody to tell of a panic.
    descriptors::redirect_stderr(files::open_for_appending(&run.folder().join("holder.log"))?)?;
    if is_set_to("REPLHOLD_TRACE", "on") {
        trace::write_to(
            files::open_for_appending(&run.folder().join("trace.jsonl"))?,
            max_bytes / 4,
        );
    }
    Ok(())
}

fn is_set_to(variable: &str, value: &str) -> bool {
    std::env::var(variable).is_ok_and(|setting| setting.eq_ignore_ascii_case(value))
}
