//! Where one trial happens: a fresh folder, a state folder of its own, and their environment.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::processes::{Ended, Processes};
use super::quote;
use super::recording::Recording;
use super::script_log::{Printed, ScriptLog};
use super::workflow::{Content, Source, Values, Workflow};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::mcp::calls;
use crate::protocol::Exit;
use crate::store::{Home, Workspace};
use crate::tools;

pub const ROOT_PREFIX: &str = "replhold-eval-";
/// Names the fresh folder. It also marks a process as this trial's.
pub const FOLDER_VARIABLE: &str = "REPLHOLD_EVAL_FOLDER";
const SOURCE_VARIABLE: &str = "REPLHOLD_EVAL_SOURCE";
/// A longer file is data.
const WRAPPER_BYTES: u64 = 64 << 10;
/// The caller's own, which would lead a trial to the caller's sessions or its last folder.
const WITHHELD: [&str; 5] = ["REPLHOLD_WORKSPACE", "TMUX", "TMUX_PANE", "OLDPWD", SOURCE_VARIABLE];

pub struct Arena<'a> {
    /// With the values that are known so far.
    pub workflow: Workflow,
    pub processes: &'a Processes,
    /// Holds `work` and `home`, and what the trial's commands should not stumble on.
    pub root: PathBuf,
    pub work: PathBuf,
    pub home: PathBuf,
    pub call_log: PathBuf,
    binary: PathBuf,
    written: &'a Workflow,
    values: Values,
    /// What every process of the trial gets.
    variables: BTreeMap<String, String>,
    script_logs: RefCell<BTreeMap<String, ScriptLog>>,
}

impl<'a> Arena<'a> {
    pub fn new(written: &'a Workflow, seed: u32, processes: &'a Processes) -> Result<Self> {
        let binary = std::env::current_exe().doing("find this program")?;
        let create = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix(ROOT_PREFIX).permissions(Permissions::from_mode(0o700));
            let root = builder.tempdir()?.keep().canonicalize()?;
            fs::create_dir(root.join("work")).map(|()| root)
        };
        let root = create().doing("create a temporary folder")?;
        let (work, home, call_log) =
            (root.join("work"), root.join("home"), root.join("calls.jsonl"));
        let values = Values::draw(&written.values, seed, &work);
        let workflow = written.with(&values);

        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut variables = workflow.env.clone();
        variables.values_mut().for_each(|value| *value = value.replace("{folder}", &text(&work)));
        // An agent's tmux is then one of its own, which ends with the trial.
        variables.entry("TMUX_TMPDIR".to_owned()).or_insert(text(&root));
        let mut ours =
            vec![("REPLHOLD_HOME", &home), (calls::VARIABLE, &call_log), (FOLDER_VARIABLE, &work)];
        if workflow.shows_agent(SOURCE_VARIABLE) {
            ours.push((SOURCE_VARIABLE, &workflow.file.folder));
        }
        variables.extend(ours.into_iter().map(|(name, path)| (name.to_owned(), text(path))));
        let script_logs = RefCell::default();
        Ok(Self {
            workflow,
            processes,
            root,
            work,
            home,
            call_log,
            binary,
            written,
            values,
            variables,
            script_logs,
        })
    }

    /// Writes the files, runs the set-up and works out the values. Returns what went wrong.
    pub async fn prepare(&mut self) -> std::result::Result<(), String> {
        self.furnish().map_err(|error| error.to_string())?;
        if let Some(setup) = &self.workflow.setup {
            self.script(setup, "setup").await.map_err(|how| format!("setup {how}"))?;
            if setup.contains(SOURCE_VARIABLE) && self.has_file_naming(SOURCE_VARIABLE) {
                let folder = self.workflow.file.folder.to_string_lossy();
                self.variables.insert(SOURCE_VARIABLE.to_owned(), folder.into_owned());
            }
        }
        for (name, source) in &self.written.values {
            let Source::Script(script) = source else { continue };
            let printed = self.script(script, &format!("value-{name}")).await;
            let printed = printed.map_err(|how| format!("the script for {name} {how}"))?.stdout;
            if printed.trim().is_empty() {
                return Err(format!("the script for {name} printed nothing"));
            }
            self.values.0.insert(name.clone(), printed.trim().to_owned());
        }
        self.workflow = self.written.with(&self.values);
        self.workflow.expectations().try_for_each(|expectation| expectation.check())
    }

    /// A set-up may write a wrapper that reads a variable only when the agent runs it.
    fn has_file_naming(&self, variable: &str) -> bool {
        let mut entries = WalkDir::new(&self.work).into_iter().flatten();
        entries.any(|entry| {
            entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= WRAPPER_BYTES)
                && fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(variable))
        })
    }

    fn furnish(&self) -> Result<()> {
        for (name, content) in &self.workflow.files {
            let (bytes, is_executable) = match content {
                Content::Text(text) => (text.as_bytes(), text.starts_with("#!")),
                Content::Bytes { bytes, is_executable } => (&bytes[..], *is_executable),
            };
            let (path, mode) = (self.work.join(name), if is_executable { 0o755 } else { 0o644 });
            fs::create_dir_all(path.parent().unwrap_or(&self.work))
                .and_then(|()| fs::write(&path, bytes))
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)))
                .doing(format_args!("write {name}"))?;
        }
        Ok(())
    }

    /// With only what an agent may know.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in WITHHELD {
            command.env_remove(name);
        }
        command.current_dir(&self.work).env("PWD", &self.work).envs(&self.variables);
        command.stdin(Stdio::null());
        command
    }

    fn server_arguments(&self) -> [String; 3] {
        ["serve".to_owned(), "--workspace".to_owned(), self.work.to_string_lossy().into_owned()]
    }

    /// For the workflow's own steps.
    pub fn server(&self) -> Command {
        let mut command = self.command(&self.binary);
        command.process_group(0).args(self.server_arguments());
        command.env(SOURCE_VARIABLE, &self.workflow.file.folder);
        command
    }

    /// For an agent, whose host may pass on none of its own environment.
    pub fn server_entry(&self) -> Value {
        let command = self.binary.to_string_lossy();
        json!({ "command": command, "args": self.server_arguments(), "env": self.variables })
    }

    /// Runs one of the workflow's scripts. Returns what it printed, or else what went wrong.
    pub async fn script(
        &self,
        script: &str,
        log_name: &str,
    ) -> std::result::Result<Printed, String> {
        let limit = self.workflow.command_timeout;
        let unstarted = |error| format!("could not be started: {error}");
        let log = ScriptLog::new().map_err(unstarted)?;
        let in_shell = |shell| {
            let mut command = self.command(shell);
            command.env(SOURCE_VARIABLE, &self.workflow.file.folder).envs(&self.values.0);
            log.attach(command.args(["-e", "-c", script]))?;
            self.processes.start(&mut command)
        };
        let started = match in_shell("bash") {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => in_shell("/bin/sh"),
            started => started,
        };
        let ended = self.processes.wait(started.map_err(unstarted)?, limit).await;
        let printed = log.read();
        self.script_logs.borrow_mut().insert(log_name.to_owned(), log);
        let how = match ended {
            Ended::Itself(Exit::Code(0)) => return Ok(printed),
            Ended::Itself(exit) => describe(&exit),
            Ended::TimedOut => {
                format!("took over {} (command_timeout)", humantime::format_duration(limit))
            }
            Ended::Interrupted => "was interrupted".to_owned(),
        };
        Err(how + &quote(&printed.all))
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
        if keep {
            for (name, log) in self.script_logs.borrow().iter() {
                let _ = fs::write(self.root.join(name).with_extension("log"), log.read().all);
            }
        } else if let Err(error) = fs::remove_dir_all(&self.root) {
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
