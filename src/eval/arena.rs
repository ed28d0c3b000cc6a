//! Where one trial happens: a fresh folder, a state folder of its own, and their environment.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::processes::{Ended, Processes};
use super::recording::Recording;
use super::{Workflow, quote};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::calls;
use crate::protocol::Exit;
use crate::store::{Home, Workspace};
use crate::tools;

/// Names the fresh folder. It also marks a process as this trial's.
const FOLDER_VARIABLE: &str = "REPLHOLD_EVAL_FOLDER";

pub struct Arena<'a> {
    pub workflow: &'a Workflow,
    pub processes: &'a Processes,
    /// Holds `work` and `home`, and what the trial's commands should not stumble on.
    pub root: PathBuf,
    pub work: PathBuf,
    pub home: PathBuf,
    pub call_log: PathBuf,
    binary: PathBuf,
    variables: BTreeMap<String, String>,
}

impl<'a> Arena<'a> {
    pub fn new(workflow: &'a Workflow, processes: &'a Processes) -> Result<Self> {
        let binary = std::env::current_exe().doing("find this program")?;
        let file = std::path::absolute(&workflow.path).doing("find the workflow's folder")?;
        let create = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix("replhold-eval-").permissions(Permissions::from_mode(0o700));
            let root = builder.tempdir()?.keep().canonicalize()?;
            fs::create_dir(root.join("work")).map(|()| root)
        };
        let root = create().doing("create a temporary folder")?;
        let (work, home, call_log) =
            (root.join("work"), root.join("home"), root.join("calls.jsonl"));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut variables = workflow.env.clone();
        variables.values_mut().for_each(|value| *value = value.replace("{folder}", &text(&work)));
        let ours = [
            ("REPLHOLD_HOME", &*home),
            (calls::VARIABLE, &call_log),
            (FOLDER_VARIABLE, &work),
            ("REPLHOLD_EVAL_SOURCE", file.parent().unwrap_or(&file)),
        ];
        variables.extend(ours.map(|(name, path)| (name.to_owned(), text(path))));
        Ok(Self { workflow, processes, root, work, home, call_log, binary, variables })
    }

    /// Writes the workflow's files. One that begins with `#!` can be run.
    pub fn furnish(&self) -> Result<()> {
        for (name, content) in &self.workflow.files {
            let path = self.work.join(name);
            let mode = if content.starts_with("#!") { 0o755 } else { 0o644 };
            fs::create_dir_all(path.parent().unwrap_or(&self.work))
                .and_then(|()| fs::write(&path, content))
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)))
                .doing(format_args!("write {name}"))?;
        }
        Ok(())
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.work).env("PWD", &self.work).envs(&self.variables);
        // Inside a kernel, this would point `import replhold` at the caller's sessions.
        command.env_remove("REPLHOLD_WORKSPACE").stdin(Stdio::null());
        command
    }

    fn server_arguments(&self) -> [String; 3] {
        ["serve".to_owned(), "--workspace".to_owned(), self.work.to_string_lossy().into_owned()]
    }

    pub fn server(&self) -> Command {
        let mut command = self.command(&self.binary);
        command.process_group(0).args(self.server_arguments());
        command
    }

    /// The same server, for a host that may pass on none of its own environment.
    pub fn server_entry(&self) -> Value {
        let command = self.binary.to_string_lossy();
        json!({ "command": command, "args": self.server_arguments(), "env": self.variables })
    }

    /// Runs a command to its end, and returns how it ended with all that it printed.
    pub async fn run(
        &self,
        mut command: Command,
        log_name: &str,
        limit: std::time::Duration,
    ) -> std::io::Result<(Ended, String)> {
        // Not a pipe, which a server that it leaves running would keep open.
        let path = self.root.join(log_name).with_extension("log");
        let log = File::create(&path)?;
        command.stdout(log.try_clone()?).stderr(log);
        let ended = self.processes.run(&mut command, limit).await?;
        Ok((ended, String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()))
    }

    /// Runs a set-up, check or tear-down. Returns its output, or else what went wrong.
    pub async fn script(
        &self,
        script: &str,
        log_name: &str,
    ) -> std::result::Result<String, String> {
        let limit = self.workflow.command_timeout;
        let in_shell = |shell| {
            let mut command = self.command(shell);
            command.args(["-e", "-c", script]);
            self.run(command, log_name, limit)
        };
        let outcome = match in_shell("bash").await {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => in_shell("/bin/sh").await,
            outcome => outcome,
        };
        let (ended, output) = outcome.map_err(|error| format!("could not be started: {error}"))?;
        let how = match ended {
            Ended::Itself(Exit::Code(0)) => return Ok(output),
            Ended::Itself(exit) => describe(&exit),
            Ended::TimedOut => {
                format!("took over {} (command_timeout)", humantime::format_duration(limit))
            }
            Ended::Interrupted => "was interrupted".to_owned(),
        };
        Err(how + &quote(&output))
    }

    /// An agent may have started a server in some other folder, so there may be several.
    fn clients(&self) -> Vec<Client> {
        let client = |workspace: Workspace| Client::new(workspace, self.work.clone(), "eval");
        Home::at(self.home.clone()).workspaces().into_iter().map(client).collect()
    }

    /// Every session there has been, oldest first.
    pub async fn recordings(&self) -> Vec<Recording> {
        let mut recordings = Vec::new();
        for client in self.clients() {
            for run in client.workspace.runs() {
                recordings.extend(Recording::take(&client, run).await);
            }
        }
        recordings.sort_by_key(|recording| recording.meta.started_ms);
        recordings
    }

    pub async fn close_sessions(&self) {
        for client in self.clients() {
            for answer in tools::close_all(&client).await.into_iter().flatten() {
                answer.receipt.confirm();
            }
        }
    }

    /// Ends what still runs and, unless it is to be kept, deletes the folder. Returns what failed.
    pub async fn clear(&self, keep: bool) -> Vec<String> {
        // An agent's stray process may have started another since they were last closed.
        self.close_sessions().await;
        let mark = format!("{FOLDER_VARIABLE}={}", self.work.display());
        let survivors = self.processes.sweep(&mark).await.into_iter();
        let mut notes: Vec<_> =
            survivors.map(|pid| format!("pid {pid} could not be ended")).collect();
        if !keep && let Err(error) = fs::remove_dir_all(&self.root) {
            notes.push(format!("{} could not be deleted: {error}", self.root.display()));
        }
        notes
    }
}

pub fn describe(exit: &Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exited with code {code}"),
        Exit::Signal(name) => format!("was killed by {name}"),
    }
}
