//! Gives sessions the environment that the user's own terminal would have.
//!
//! Hosts often start servers with few variables or none, or with the bare `PATH` of a desktop app.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::environment::Environment;
use crate::kernel::interpreter::workspace_venv;
use crate::store::{Run, Workspace};
use crate::sys;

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
    let mut login = tokio::process::Command::new(shell);
    // Start-up files may print anything; the last line is ours.
    login.args(["-l", "-c", "echo; /usr/bin/printenv PATH"]).envs(variables.iter().cloned());
    login.current_dir("/").stdin(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(LOGIN_PATIENCE, login.output()).await.ok()?.ok()?;
    let last = String::from_utf8(output.stdout).ok()?.lines().next_back()?.to_owned();
    (output.status.success() && last.contains('/')).then_some(last)
}
