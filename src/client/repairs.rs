//! Gives sessions the environment that the user's own terminal would have.
//!
//! Hosts often start servers with few variables or none, or with the bare `PATH` of a desktop app.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::environment::Environment;
use crate::kernel::interpreter::workspace_venv;
use crate::store::{Run, Workspace};
use crate::{sandbox, sys};

const SYSTEM_PATH: [&str; 6] =
    ["/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"];
const LOGIN_PATIENCE: Duration = Duration::from_secs(5);
const UTF8_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub struct Repairs {
    variables: Vec<(&'static str, OsString)>,
    pub path: Vec<PathBuf>,
}

impl Repairs {
    pub async fn find(environment: &Environment) -> Self {
        let mut variables = Vec::new();
        if let Some(account) = sys::user::account() {
            let sys::user::Account { name, home, shell } = account;
            let known =
                [("HOME", home), ("USER", name.clone()), ("LOGNAME", name), ("SHELL", shell)];
            let missing = known.into_iter().filter(|(name, _)| environment.get(name).is_none());
            variables.extend(missing.map(|(name, value)| (name, value.into())));
        }
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(|name| Some((name, environment.get(name)?)));
        match locale {
            None => variables.push(("LANG", UTF8_LOCALE.into())),
            Some((name, value)) if value == "C" || value == "POSIX" => {
                variables.push((name, UTF8_LOCALE.into()))
            }
            Some(_) => {}
        }

        let mut path: Vec<PathBuf> =
            environment.get("PATH").iter().flat_map(env::split_paths).collect();
        if path.iter().all(|folder| SYSTEM_PATH.iter().any(|system| folder == Path::new(system))) {
            let login = login_path(environment, &variables).await;
            let given = std::mem::take(&mut path);
            for folder in login
                .iter()
                .flat_map(env::split_paths)
                .chain(given)
                .chain(SYSTEM_PATH.map(PathBuf::from))
            {
                if !path.contains(&folder) {
                    path.push(folder);
                }
            }
        }
        Self { variables, path }
    }

    pub fn apply(&self, holder: &mut Command, workspace: &Workspace, environment: &Environment) {
        holder.envs(self.variables.iter().cloned()).env_remove(Run::VARIABLE);
        holder.env_remove(sandbox::BRIEFING_VARIABLE);
        if environment.get("REPLHOLD_HOME").is_some() {
            // It may have been relative to a folder that the holder does not run in.
            holder.env("REPLHOLD_HOME", &workspace.home.state);
        }
        let mut path = self.path.clone();
        if let Some(venv) =
            workspace_venv(&workspace.root).filter(|_| environment.get("VIRTUAL_ENV").is_none())
        {
            path.insert(0, venv.join("bin"));
            holder.env("VIRTUAL_ENV", venv);
        }
        if let Ok(path) = env::join_paths(path) {
            holder.env("PATH", path);
        }
    }
}

async fn login_path(
    environment: &Environment,
    variables: &[(&'static str, OsString)],
) -> Option<String> {
    let shell = match variables.iter().find(|(name, _)| *name == "SHELL") {
        Some((_, repaired)) => repaired,
        None => environment.get("SHELL")?,
    };
    // zsh reads .zshrc only when it is interactive, and a login bash need not read .bashrc.
    let ask = |options| path_of(shell, options, variables);
    let (both, interactive, login) = tokio::join!(ask("-ilc"), ask("-ic"), ask("-lc"));
    let paths: Vec<String> = [both, interactive, login].into_iter().flatten().collect();
    (!paths.is_empty()).then(|| paths.join(":"))
}

async fn path_of(
    shell: &OsStr,
    options: &str,
    variables: &[(&'static str, OsString)],
) -> Option<String> {
    // Start-up files may print anything, and may leave a process that keeps the pipe open.
    const HERALD: &str = "replhold-path";
    let mut command = tokio::process::Command::new(shell);
    command.args([options, &format!("echo; echo {HERALD}; /usr/bin/printenv PATH")]);
    // With these, files that start a multiplexer take one to be running.
    command.envs(variables.iter().cloned()).envs([
        ("TMUX", "/dev/null,0,0"),
        ("STY", "replhold"),
        ("ZELLIJ", "0"),
    ]);
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    sys::detach::without_terminal(command.as_std_mut());
    let mut child = command.kill_on_drop(true).spawn().ok()?;
    let mut lines = BufReader::new(child.stdout.take()?).split(b'\n');
    let after_herald = async {
        while lines.next_segment().await.ok()?? != HERALD.as_bytes() {}
        String::from_utf8(lines.next_segment().await.ok()??).ok()
    };
    let path = tokio::time::timeout(LOGIN_PATIENCE, after_herald).await.ok()??;
    path.contains('/').then_some(path)
}
