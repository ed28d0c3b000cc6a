//! The command that starts each kind of kernel.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::kernel::{self, BOOT_SCRIPT, BridgeOrder, KernelSettings, interpreter};
use crate::protocol::{KernelLaunch, Launch, Runtime};
use crate::store::settings::Settings;
use crate::store::{Run, Workspace};
use crate::sys::descriptors;

pub struct Channel {
    pub ours: UnixStream,
    /// The kernel inherits this end, which must stay open until it has started.
    pub theirs: UnixStream,
}

pub fn new(
    launch: &Launch,
    kernel: &KernelLaunch,
    workspace: &Workspace,
    run: &Run,
    settings: &Settings,
) -> io::Result<(Command, Channel)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    descriptors::let_inherit(&theirs)?;
    let channel = theirs.as_raw_fd();
    let command = match &kernel.runtime {
        Runtime::Python => python(channel, launch, kernel, workspace, run, settings)?,
        Runtime::Node { node, .. } => {
            let mut command = Command::new(node);
            // An interrupt may end a callback midway, which those checks take for corruption.
            command.args(["--expose-internals", "--no-force-async-hooks-checks"]);
            command.arg(kernel::unpack_javascript(&workspace.home)?);
            command.args([channel.to_string(), kernel.runtime.name()]);
            command
        }
        runtime => {
            let (runtime, folder) = (runtime.clone(), run.folder().to_owned());
            let order = serde_json::to_string(&BridgeOrder { channel, runtime, folder })?;
            let mut command = Command::new(&kernel.binary);
            command.args(["bridge", &order]);
            command
        }
    };
    Ok((command, Channel { ours, theirs }))
}

fn python(
    channel: RawFd,
    launch: &Launch,
    kernel: &KernelLaunch,
    workspace: &Workspace,
    run: &Run,
    settings: &Settings,
) -> io::Result<Command> {
    let mut command = Command::new(&kernel.python);
    command.arg(kernel::unpack(&workspace.home)?.join(BOOT_SCRIPT)).arg(channel.to_string());
    command.env("REPLHOLD_BIN", &kernel.binary).env("REPLHOLD_WORKSPACE", &launch.workspace);
    let told = KernelSettings {
        session_id: launch.id.as_str(),
        folder: run.folder(),
        max_undo_bytes: u64::from(settings.max_undo_mb) << 20,
        max_automatic_bytes: settings.auto_checkpoint.then(|| settings.max_automatic_bytes()),
    };
    command.env("REPLHOLD_KERNEL", serde_json::to_string(&told)?);
    if !interpreter::heeds_home(&kernel.python, std::env::var_os("PYTHONHOME").as_deref()) {
        command.env_remove("PYTHONHOME");
    }
    // Otherwise Objective-C may abort the forks that serve undo and the automatic checkpoint.
    if cfg!(target_os = "macos") {
        command.env("OBJC_DISABLE_INITIALIZE_FORK_SAFETY", "YES");
    }
    Ok(command)
}
