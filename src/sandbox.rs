//! Confinement. The whole program runs again inside bubblewrap, and its holders stay there.
//!
//! Confining only a session's command would leave a holder and a server outside, acting on files
//! and sockets that the command can tamper with. `docs/sandbox.md` says what is not stopped.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Doing, Result};
use crate::store::settings::LIMITS_VARIABLE;
use crate::store::{Home, Workspace, files};
use crate::{refuse, sys};

/// There is no process namespace, since it would end with the server and take the holders along.
/// The user namespace keeps processes outside from being traced or read.
const ISOLATION: &str = "--unshare-user --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev";
/// They are replaced, not shared: the sockets in them (tmux, D-Bus, Docker) all lead outside.
const TEMPORARY: [&str; 2] = ["/tmp", "/var/tmp"];

/// Holds what a confined server adds to its instructions. It could not find that out inside.
pub const BRIEFING_VARIABLE: &str = "REPLHOLD_BRIEFING";
const UBUNTU_FIX: &str = "sudo apt install apparmor-profiles && sudo cp \
    /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo \
    apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";

pub struct Sandbox {
    workspace: Workspace,
    pub allows_network: bool,
}

impl Sandbox {
    pub fn new(workspace: &Workspace, allows_network: bool) -> Self {
        Self { workspace: workspace.clone(), allows_network }
    }

    /// The sandboxes that have been used in this workspace.
    pub fn existing(workspace: &Workspace) -> impl Iterator<Item = Self> {
        [false, true]
            .map(|network| Self::new(workspace, network))
            .into_iter()
            .filter(|sandbox| sandbox.folder().is_dir())
    }

    /// Apart for each workspace and each network rule, or one session could act through another.
    fn folder(&self) -> PathBuf {
        self.workspace.folder.join(if self.allows_network { "sandbox-online" } else { "sandbox" })
    }

    /// The workspace as seen inside. Its files are not to be trusted from out here.
    pub fn inside(&self) -> Workspace {
        Workspace::at(Home::at(self.folder().join("state")), self.workspace.root.clone())
    }

    /// What a model is told that it is.
    pub fn title(&self) -> &'static str {
        if self.allows_network { "online sandbox" } else { "sandbox" }
    }

    /// Without this, a model takes a refused connection for a server that is down.
    pub fn explanation(&self) -> String {
        let network =
            if self.allows_network { "" } else { ", have no network, not even localhost's" };
        format!(
            "This server is in replhold's {}, and reaches only the sessions in it. They write only in \
             the workspace{network}, and have a /tmp of their own. Only the user can change that, \
             with `replhold install`.",
            self.title()
        )
    }

    /// Whether it would leave all the user's files writable.
    pub fn holds_home(&self) -> bool {
        let home = sys::user::home().and_then(|home| home.canonicalize().ok());
        home.is_some_and(|home| home.starts_with(&self.workspace.root))
    }

    /// This program, with these arguments, confined.
    pub fn command(&self, cwd: &Path, arguments: &[OsString]) -> Result<Command> {
        let (home, state) = (&self.workspace.home, self.inside().home.state);
        let settings = home.settings()?;
        let mut command = bubblewrap(self.allows_network)?;
        let temporary = self.folder().join("tmp");
        let settings_folder = home.settings_file.parent().unwrap_or(&home.state);
        let create =
            [&state, &temporary, settings_folder].into_iter().try_for_each(files::create_folder);
        create.doing("create the sandbox's folders")?;
        self.workspace.create()?;

        let program = sys::detach::installed_executable();
        for folder in TEMPORARY.into_iter().filter(|folder| Path::new(folder).is_dir()) {
            command.arg("--bind").arg(&temporary).arg(folder);
        }
        command.args(["--tmpfs", "/run"]);
        let resolver = Path::new("/etc/resolv.conf").to_owned();
        let kept =
            [sys::user::home(), Some(program.clone()), self.allows_network.then_some(resolver)];
        for path in kept.into_iter().flatten().filter_map(|path| path.canonicalize().ok()) {
            if TEMPORARY
                .iter()
                .chain(&["/run"])
                .any(|folder| path.starts_with(folder) && path != Path::new(folder))
            {
                command.arg("--ro-bind").arg(&path).arg(&path);
            }
        }
        command.arg("--bind-try").arg(&self.workspace.root).arg(&self.workspace.root);

        let mut hidden = Vec::new();
        for home in [Some(home.clone()), Home::usual()].into_iter().flatten() {
            // The settings file may be a link into the user's dotfiles.
            let settings =
                home.settings_file.canonicalize().ok().filter(|_| home.settings_file.is_symlink());
            settings.iter().for_each(|file| _ = command.args(["--ro-bind", "/dev/null"]).arg(file));
            let folders = [home.settings_file.parent(), Some(&home.state)];
            hidden.extend(
                folders.into_iter().flatten().filter_map(|folder| folder.canonicalize().ok()),
            );
        }
        hidden.dedup();
        if let Some(folder) = hidden.iter().find(|folder| self.workspace.root.starts_with(folder)) {
            refuse!(
                "The workspace is inside {}, which a sandbox must hide. Move one of them.",
                folder.display()
            );
        }
        hidden.iter().for_each(|folder| _ = command.arg("--tmpfs").arg(folder));
        let state = state.canonicalize().doing("create the sandbox's folders")?;
        command.arg("--bind").arg(&state).arg(&state);
        hidden.iter().for_each(|folder| _ = command.arg("--remount-ro").arg(folder));

        settings.withhold_from(&mut command);
        command
            .env("REPLHOLD_HOME", state)
            .env(LIMITS_VARIABLE, settings.limits_text())
            .env("TMPDIR", "/tmp");
        command.arg("--chdir").arg(cwd).arg("--").arg(program).args(arguments);
        Ok(command)
    }
}

/// Bubblewrap with the isolation that we need, once a trial has shown that it can give it.
pub fn bubblewrap(allows_network: bool) -> Result<Command> {
    const CANNOT: &str = "The sandbox cannot be enforced, so nothing was started";
    if !cfg!(target_os = "linux") {
        refuse!("{CANNOT}: it needs Linux. Run the server in a container or virtual machine.");
    }
    let isolated = || {
        let mut command = Command::new("bwrap");
        command.args(ISOLATION.split(' ')).args((!allows_network).then_some("--unshare-net"));
        command
    };
    match isolated().args(["--", "/bin/sh", "-c", ":"]).output() {
        Ok(trial) if trial.status.success() => Ok(isolated()),
        Ok(trial) => refuse!(
            "{CANNOT}: bubblewrap cannot create its namespaces ({}). Allow unprivileged user \
             namespaces. On Ubuntu 24.04, run `{UBUNTU_FIX}`. Elsewhere, see \
             user.max_user_namespaces or the container's seccomp profile.",
            String::from_utf8_lossy(&trial.stderr).trim()
        ),
        Err(_) => refuse!(
            "{CANNOT}: bubblewrap (bwrap) is not on the PATH. Install your system's bubblewrap package."
        ),
    }
}
