//! The kernel that a call means: finding it, starting it where the call allows, and asking it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::loss;
use super::placement::Placement;
use crate::advise;
use crate::client::{Answer, Client, Ticket};
use crate::error::Result;
use crate::kernel::START_SECONDS;
use crate::protocol::{
    Budget, KernelLaunch, KernelOp, Launch, Name, Op, Report, Runtime, Status, Terms,
};
use crate::store::Run;
use crate::tools::outcome::{Body, Trim};
use crate::tools::sessions;
use crate::wording::Audience;

/// A cell's own timeout starts once its kernel is up.
const START: Budget = Budget { timeout_ms: START_SECONDS * 1000, max_chars: 2_000 };

/// Knows whom a kernel is started for, which the kernel's own tools do not.
pub trait Owners: Sync {
    /// The interpreter that its owner wants it on.
    fn python_for(&self, kernel: &Name) -> Option<PathBuf>;

    /// What to add to its environment.
    fn variables_for(&self, kernel: &Name) -> BTreeMap<String, String>;
}

pub struct Target<'a> {
    pub client: &'a Client,
    pub owners: &'a dyn Owners,
    pub id: Name,
    /// The caller's `kernel`.
    pub runtime: Option<String>,
    /// The caller's choice of interpreter.
    pub python: Option<String>,
    /// The caller's choice of folder.
    pub cwd: Option<PathBuf>,
}

impl<'a> Target<'a> {
    /// With no choices of the caller's.
    pub fn new(client: &'a Client, owners: &'a dyn Owners, id: Name) -> Self {
        Self { client, owners, id, runtime: None, python: None, cwd: None }
    }

    /// The latest run with this id, if it is a kernel's.
    pub fn latest(&self) -> Result<Option<Run>> {
        let id = self.id.as_str();
        let Some(run) = self.client.workspace.run(&self.id) else { return Ok(None) };
        match self.client.is_kernel(&run) {
            Ok(true) => Ok(Some(run)),
            _ if !run.is_live() => Ok(None),
            Ok(false) => advise!(
                |to| "Session \"{id}\" is a terminal session, not a kernel. Use {} for it, or \
                      another {} for a kernel.",
                to.send(id),
                to.choose("session_id", "id")
            ),
            Err(error) => advise!(
                |to| "Session \"{id}\" is live but damaged. {error} End it with {}, or use \
                      another {}.",
                to.control(id, "close"),
                to.choose("session_id", "id")
            ),
        }
    }

    /// The kernel, live or not.
    pub fn existing(&self) -> Result<Run> {
        if let Some(run) = self.latest()? {
            return Ok(run);
        }
        let live = sessions::live_sessions(self.client);
        advise!(|to| "No kernel \"{}\". {} Start one with {}.", self.id, live.to(to), to.cell())
    }

    pub fn live(&self) -> Result<Run> {
        let run = self.existing()?;
        if !run.is_live() {
            let offer = loss::offer(&self.client.workspace, &run);
            advise!(
                |to| "Kernel \"{}\" has ended; {} starts a new one. {}.",
                self.id,
                to.cell(),
                offer.to(to)
            );
        }
        Ok(run)
    }

    /// The live kernel, and whether it had to be started. If one had died and there is an
    /// `audience`, its successor's first reply says what was lost.
    pub async fn running(&self, audience: Option<Audience>) -> Result<(Run, bool)> {
        match self.latest()? {
            Some(run) if run.is_live() => {
                self.check_choices(&run).await?;
                Ok((run, false))
            }
            previous => Box::pin(self.succeed(previous, audience)).await,
        }
    }

    async fn succeed(
        &self,
        previous: Option<Run>,
        audience: Option<Audience>,
    ) -> Result<(Run, bool)> {
        let dead = previous.filter(|run| !run.progress().is_closed());
        let loss = match (&dead, audience) {
            (Some(run), Some(audience)) => Some(loss::describe(self.client, run, audience).await),
            _ => None,
        };
        let placement = self.placement_after(dead.as_ref()).await?;
        match self.start(self.launch(self.id.clone(), placement, loss)).await {
            // Dropping its receipt leaves the greeting for the next reply.
            Ok(answer) => Ok((answer.run, true)),
            // Another caller may have been quicker.
            Err(error) => Ok((self.latest()?.filter(Run::is_live).ok_or(error)?, false)),
        }
    }

    pub async fn restart(&self, budget: Budget) -> Result<Answer> {
        let previous = self.latest()?;
        let placement = self.placement_for_restart(previous.as_ref()).await?;
        let mut closed = Report::default();
        if let Some(run) = previous.filter(Run::is_live) {
            let Answer { report, receipt, .. } = self.client.call(run, Op::Close, budget).await?;
            receipt.confirm();
            closed = report;
        }
        let mut answer = self.start(self.launch(self.id.clone(), placement, None)).await?;
        answer.report.transaction = closed.transaction;
        answer.report.notes.splice(..0, closed.notes);
        Ok(answer)
    }

    pub async fn start_another(&self, id: Name, placement: Placement) -> Result<Run> {
        Ok(self.start(self.launch(id, placement, None)).await?.run)
    }

    /// Starts a kernel for one call's use. Its id is `stem`, numbered if need be.
    pub async fn start_scratch(&self, stem: &str, placement: Placement) -> Result<Run> {
        let mut launch = self.launch(Name::try_from(stem.to_owned())?, placement, None);
        launch.id_is_made_up = true;
        Ok(self.start(launch).await?.run)
    }

    /// Runs `op` in its turn. If the kernel dies of it, the answer says what can be restored.
    /// `ticket` is that of the call whose last request this is.
    pub async fn ask(
        &self,
        run: Run,
        op: KernelOp,
        budget: Budget,
        ticket: Option<&Ticket>,
    ) -> Result<Answer> {
        let mut answer = self.client.call_with(run, Op::Kernel(op), budget, ticket).await?;
        if !answer.report.status.is_live() && !answer.run.progress().is_closed() {
            answer.report.notes.push(loss::note(&self.client.workspace, &answer.run).into());
        }
        Ok(answer)
    }

    fn launch(&self, id: Name, placement: Placement, loss: Option<String>) -> Launch {
        let Placement { runtime, python, folder, choices, remark } = placement;
        let command = match &runtime {
            Runtime::Python => format!("kernel on {}", python.display()),
            Runtime::Joined { .. } => format!("kernel joined at {}", runtime.name()),
            _ => format!("{} kernel", runtime.name()),
        };
        let binary = crate::sys::detach::installed_executable();
        Launch {
            workspace: self.client.workspace.root.clone(),
            env: self.owners.variables_for(&id),
            id,
            id_is_made_up: false,
            command,
            cwd: folder,
            interactive: true,
            kernel: Some(KernelLaunch { runtime, python, binary, loss, choices, remark }),
            input: None,
            terms: Terms::default(),
        }
    }

    /// Starts a kernel and waits until it is ready.
    async fn start(&self, launch: Launch) -> Result<Answer> {
        let kernel = launch.kernel.as_ref().map(|it| (it.runtime.clone(), it.python.clone()));
        let (runtime, python) = kernel.unwrap_or_default();
        let answer = self.client.start(launch, START).await?;
        if answer.report.status == Status::Idle {
            return Ok(answer);
        }
        let Answer { run, report, receipt } = answer;
        let said = Body::of_excerpt(run.id(), report.body, Trim::Nothing);
        receipt.confirm();
        self.client.call(run, Op::Close, START).await?;
        if !runtime.is_python() {
            let done = if runtime.is_joined() { "joined" } else { "started" };
            advise!(
                |to| "The kernel {} could not be {done}. Mend that, or pass another as {}:\n{}",
                runtime.name(),
                to.argument("kernel"),
                said.to_text(to).trim()
            );
        }
        advise!(
            |to| "No kernel could be started on {}. Pass a Python 3.9 or later as {}. It said:\n{}",
            python.display(),
            to.argument("python"),
            said.to_text(to).trim()
        )
    }
}
