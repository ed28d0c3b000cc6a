//! Finding the kernel that a call means, and starting it where the call allows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::saving;
use crate::agents::{self, Agent, Party};
use crate::client::{Answer, Client};
use crate::error::Result;
use crate::kernel::{history, interpreter};
use crate::protocol::{Budget, Exit, KernelLaunch, Launch, Name, Op, Status};
use crate::refuse;
use crate::store::{Reason, Run, Workspace};
use crate::tools::arguments::Arguments;
use crate::tools::reply::{excerpt_text, name_some};
use crate::tools::{exec, sessions};

/// A cell's own timeout starts once its kernel is up.
const START: Budget = Budget { timeout_ms: 30_000, max_chars: 2_000 };

pub struct Target {
    pub id: Name,
    /// The caller's choice of interpreter.
    pub python: Option<String>,
}

impl Target {
    pub(in crate::tools) fn of(client: &Client, arguments: &Arguments) -> Result<Self> {
        let id = match arguments.name("session_id")? {
            Some(id) => id,
            None => Party::current(&client.workspace)?.kernel,
        };
        Ok(Self { id, python: arguments.text("python").map(str::to_owned) })
    }

    /// The latest run with this id, if it is a kernel's.
    fn latest(&self, client: &Client) -> Result<Option<Run>> {
        match client.workspace.run(&self.id) {
            Some(run) if python_of(&run).is_some() => Ok(Some(run)),
            Some(run) if run.is_live() => refuse!(
                "Session \"{}\" is a terminal session, not a kernel. Use shell_send for it, or \
                 another session_id for a kernel.",
                self.id
            ),
            _ => Ok(None),
        }
    }

    /// The kernel, live or not.
    pub fn existing(&self, client: &Client) -> Result<Run> {
        match self.latest(client)? {
            Some(run) => Ok(run),
            None => refuse!(
                "No kernel \"{}\". {} Start one with kernel_exec.",
                self.id,
                sessions::live_sessions(client)
            ),
        }
    }

    pub fn live(&self, client: &Client) -> Result<Run> {
        let run = self.existing(client)?;
        if !run.is_live() {
            refuse!(
                "Kernel \"{}\" has ended; kernel_exec starts a new one. {}.",
                self.id,
                saving::offer(client, &run)
            );
        }
        Ok(run)
    }

    /// The live kernel, started if need be. With `tell_loss`, the successor of one that died
    /// says so in its first reply.
    pub async fn running(&self, client: &Client, tell_loss: bool) -> Result<Run> {
        let previous = self.latest(client)?;
        if let Some(run) = previous.as_ref().filter(|run| run.is_live()) {
            self.check_interpreter(client, run).await?;
            return Ok(run.clone());
        }
        let dead = previous.filter(|run| !run.progress().is_closed());
        let loss = match &dead {
            Some(run) if tell_loss => Some(loss(client, run).await),
            _ => None,
        };
        let python = self.interpreter(client, dead.as_ref()).await?;
        match start(client, (self.id.clone(), false), python, loss).await {
            // Dropping its receipt leaves the greeting for the next reply.
            Ok(answer) => Ok(answer.run),
            // Another caller may have been quicker.
            Err(error) => self.latest(client)?.filter(Run::is_live).ok_or(error),
        }
    }

    pub async fn restart(&self, client: &Client, budget: Budget) -> Result<Answer> {
        let previous = self.latest(client)?;
        let python = self.interpreter(client, previous.as_ref()).await?;
        if let Some(run) = previous.filter(Run::is_live) {
            client.call(run, Op::Close, budget).await?.receipt.confirm();
        }
        start(client, (self.id.clone(), false), python, None).await
    }

    /// The caller's choice, or else that of the kernel before, or of a sub-agent's parent, or
    /// else the workspace's.
    pub async fn interpreter(&self, client: &Client, before: Option<&Run>) -> Result<PathBuf> {
        let path = client.search_path().await;
        let parents = || Agent::with_kernel(&client.workspace, &self.id)?.record.python;
        match (
            &self.python,
            before.and_then(python_of).or_else(parents).filter(|python| python.exists()),
        ) {
            (Some(given), _) => interpreter::chosen(given, exec::resolve_path(client, given), path),
            (None, Some(python)) => Ok(python),
            (None, None) => interpreter::default(&client.workspace.root, path),
        }
    }

    async fn check_interpreter(&self, client: &Client, run: &Run) -> Result<()> {
        let Some(running) = self.python.as_ref().and_then(|_| python_of(run)) else {
            return Ok(());
        };
        if !interpreter::are_same(&running, &self.interpreter(client, None).await?) {
            refuse!(
                "Nothing was run: kernel \"{}\" is on {}. Leave python out, use another \
                 session_id, or switch with kernel_state restart and python.",
                self.id,
                running.display()
            );
        }
        Ok(())
    }
}

fn python_of(run: &Run) -> Option<PathBuf> {
    run.meta().ok()?.kernel.map(|kernel| kernel.python)
}

/// Starts a kernel and waits until it is ready. The id comes with whether it is made up.
pub async fn start(
    client: &Client,
    (id, id_is_made_up): (Name, bool),
    python: PathBuf,
    loss: Option<String>,
) -> Result<Answer> {
    let shown = python.display().to_string();
    let env = agent_variables(&client.workspace, &id);
    let launch = Launch {
        workspace: client.workspace.root.clone(),
        id,
        id_is_made_up,
        command: format!("kernel on {shown}"),
        cwd: exec::folder(client, None)?,
        env,
        interactive: true,
        kernel: Some(KernelLaunch {
            python,
            binary: crate::sys::detach::installed_executable(),
            loss,
        }),
    };
    let answer = client.start(launch, START).await?;
    if answer.report.status != Status::Idle {
        let said = excerpt_text(&answer.report.body);
        let Answer { run, receipt, .. } = answer;
        receipt.confirm();
        client.call(run, Op::Close, START).await?;
        refuse!(
            "No kernel could be started on {shown}. Pass a Python 3.9 or later as python. It said:\n{}",
            said.trim()
        );
    }
    Ok(answer)
}

/// Tells a new kernel which sub-agent it works for, and where its shared variables are.
fn agent_variables(workspace: &Workspace, id: &Name) -> BTreeMap<String, String> {
    let (owner, starter) = (Agent::with_kernel(workspace, id), Agent::current(workspace));
    let shared = owner.as_ref().map(Agent::shared_path).filter(|path| path.exists());
    let shared = shared.map(|path| ("REPLHOLD_SHARED".into(), path.to_string_lossy().into_owned()));
    // A sub-agent that revives an ancestor's kernel does not make it its own.
    let mut lineage = std::iter::successors(starter.clone(), |agent| agent.parent(workspace));
    let started_by_it =
        |agent: &Agent| agent.record.parent.as_ref().is_some_and(|it| it.kernel == *id);
    let key = match (owner, lineage.find(started_by_it)) {
        (Some(owner), _) => Some(owner.key),
        (None, Some(child)) => {
            child.record.parent.and_then(|parent| parent.agent).or(Some("".into()))
        }
        (None, None) => {
            starter.filter(|_| id.as_str() == agents::DEFAULT_KERNEL).map(|_| "".into())
        }
    };
    key.map(|key| (agents::VARIABLE.to_owned(), key)).into_iter().chain(shared).collect()
}

/// What went with a kernel that died.
async fn loss(client: &Client, run: &Run) -> String {
    let how = match run.progress().ending.map(|ending| (ending.reason, ending.exit)) {
        None => "lost its holder".to_owned(),
        Some((Reason::Expired, _)) => "expired after being idle".to_owned(),
        Some((_, Some(Exit::Code(code)))) => format!("exited with code {code}"),
        Some((_, Some(Exit::Signal(name)))) => format!("was killed by {name}"),
        Some((_, None)) => "ended".to_owned(),
    };
    let cells = history::read(run);
    let set: BTreeSet<_> =
        cells.iter().flat_map(|cell| &cell.outcome).flat_map(|outcome| &outcome.set).collect();
    let among = if set.is_empty() { String::new() } else { format!(" ({})", name_some(set)) };
    // Nobody will read that run again by its id.
    let unread = client
        .call(run.clone(), Op::Read { wait_for: None, screen: false }, START)
        .await
        .map(|answer| excerpt_text(&answer.report.body));
    let last_words = match unread.as_deref().map(str::trim) {
        Ok(text) if !text.is_empty() => format!(". Its last output was {text:?}"),
        _ => String::new(),
    };
    format!(
        "the previous kernel {how}, and all its variables{among} and imports are gone. {}{last_words}",
        saving::offer(client, run)
    )
}
