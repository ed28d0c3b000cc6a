//! Running an agent on a task, and again if the workflow kills its host part-way.

use std::fs::{self, File};
use std::time::Duration;

use super::account::{Account, Usage};
use super::{GradedAgent, baseline};
use crate::error::{Doing, Result};
use crate::eval::arena::{Arena, describe};
use crate::eval::brief;
use crate::eval::processes::Ended;
use crate::protocol::Exit;
use crate::sys::process::{self, Signal};

/// Between two runs of the script that says when to kill the host.
const WATCH_PAUSE: Duration = Duration::from_millis(50);

/// How long what an agent has left running may take to make that script succeed.
const LATE_EFFECTS: Duration = Duration::from_secs(3);
/// As in `error_max_turns` and `error_max_budget_usd`.
const CLAUDES_LIMITS: &str = "error_max_";

/// What came of giving an agent its task.
#[derive(Default)]
pub struct Attempt {
    /// Its last message.
    pub message: String,
    /// The tasks and all that it printed, for a person to read.
    pub story: String,
    /// The end of that.
    pub last_words: String,
    pub usage: Usage,
    pub mishap: Option<Mishap>,
    pub notes: Vec<String>,
}

pub enum Mishap {
    /// With an error code or a signal.
    Exited(String),
    HostFailed(String),
    TimedOut,
    /// The host's own limit on turns or cost.
    OverBudget(String),
    /// It ended before the moment at which its host was to be killed.
    StoppedShort,
}

impl GradedAgent {
    /// An error means that it could not be started.
    pub async fn attempt(&self, arena: &Arena<'_>, with_server: bool) -> Result<Attempt> {
        let marker = arena.root.join(baseline::MARKER);
        if !with_server {
            File::create(&marker).doing("mark the baseline's folder")?;
        }
        let mut running = Running { agent: self, arena, with_server, attempt: Attempt::default() };
        let outcome = running.do_tasks().await;
        let _ = fs::remove_file(marker);
        outcome.map(|()| running.attempt)
    }
}

struct Running<'a> {
    agent: &'a GradedAgent,
    arena: &'a Arena<'a>,
    with_server: bool,
    attempt: Attempt,
}

impl Running<'_> {
    async fn do_tasks(&mut self) -> Result<()> {
        let workflow = &self.arena.workflow;
        let task = workflow.task.as_deref().unwrap_or_default();
        let Some(kill) = &workflow.kill_host else {
            return self.converse(task, "agent", None).await.map(drop);
        };
        if !self.converse(task, "agent", Some(&kill.when)).await? {
            self.attempt.mishap.get_or_insert(Mishap::StoppedShort);
            return Ok(());
        }
        self.attempt.story += "[its host was killed]\n";
        let lacks_tokens = self.attempt.usage.tokens().is_none();
        self.converse(&kill.task, "agent-2", None).await?;
        if lacks_tokens && self.attempt.usage.tokens().is_some() {
            self.attempt.notes.push("the killed host's tokens are not counted".to_owned());
        }
        Ok(())
    }

    /// Runs the agent once. Returns whether the script `kill_when` succeeded.
    async fn converse(&mut self, task: &str, name: &str, kill_when: Option<&str>) -> Result<bool> {
        let Self { agent, arena, .. } = *self;
        let logs = ["log", "err"].map(|extension| arena.root.join(name).with_extension(extension));
        let mut command = agent.command(arena, task, self.with_server)?;
        command.stdout(File::create(&logs[0]).doing("create the agent's log")?);
        command.stderr(File::create(&logs[1]).doing("create the agent's log")?);
        let started = arena.processes.start(&mut command);
        let pid = started.doing(format_args!("start {}", brief(agent.program())))?;

        let is_time = async || match kill_when {
            Some(script) => arena.script(script, "when").await.is_ok(),
            None => false,
        };
        let watch = async || {
            while !is_time().await {
                tokio::time::sleep(WATCH_PAUSE).await;
            }
        };
        let ended = tokio::select! {
            ended = arena.processes.wait(pid, arena.workflow.agent_timeout) => Some(ended),
            () = watch(), if kill_when.is_some() => None,
        };
        let is_killed = match ended {
            None => true,
            Some(Ended::Itself(_)) => {
                kill_when.is_some()
                    && (tokio::time::timeout(LATE_EFFECTS, watch()).await.is_ok()
                        || is_time().await)
            }
            Some(Ended::TimedOut | Ended::Interrupted) => false,
        };
        if is_killed {
            process::signal_group(pid, Signal::KILL);
            arena.processes.wait(pid, arena.workflow.command_timeout).await;
        }

        let [output, errors] = logs
            .map(|log| String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned());
        let Account { message, story, error, usage } = Account::read(&output);
        let attempt = &mut self.attempt;
        attempt.mishap = match (ended.filter(|_| !is_killed), error) {
            (Some(Ended::TimedOut), _) => Some(Mishap::TimedOut),
            (Some(Ended::Itself(_)), Some(error)) if error.starts_with(CLAUDES_LIMITS) => {
                Some(Mishap::OverBudget(error))
            }
            (Some(Ended::Itself(_)), Some(error)) => {
                Some(Mishap::HostFailed(format!("failed: {error}")))
            }
            (Some(Ended::Itself(exit)), None) if exit != Exit::Code(0) => {
                Some(Mishap::Exited(describe(&exit)))
            }
            _ => None,
        };
        // Hosts write warnings there, which explain only a crash or a silence.
        let errors_matter = attempt.mishap.is_some() || message.trim().is_empty();
        attempt.last_words =
            if errors_matter { format!("{message}\n{errors}") } else { message.clone() };
        attempt.story += &format!("[task] {}\n{errors}{}\n", task.trim(), story.trim_end());
        attempt.message = message;
        attempt.usage.add(usage);
        Ok(is_killed)
    }
}
