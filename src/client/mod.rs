//! Finding, starting and talking to holders. A client keeps nothing that a session needs.

mod connection;
mod departed;
mod environment;
mod receipt;
mod scratch;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

pub use receipt::Receipt;

use crate::error::{Doing, Error, Result};
use crate::protocol::{Budget, Launch, Op, Report, Request, Response, Summary, VERSION};
use crate::refuse;
use crate::store::{Run, Workspace, now_ms};
use crate::sys::lifeline::{self, Lifeline};
use crate::sys::process::{self, Signal};
use connection::{Connection, Pool};
use environment::Repairs;

/// How much longer than its own deadline a holder may take before we call it stuck.
const GRACE: Duration = Duration::from_secs(15);
/// For a holder to let go of its lock as it exits, or to put back a deleted socket.
const TRANSITION: Duration = Duration::from_secs(2);

/// A report, and the means to say that it has reached its reader.
pub struct Answer {
    pub run: Run,
    pub report: Report,
    pub receipt: Receipt,
}

pub struct Client {
    pub workspace: Workspace,
    /// Where sessions start, unless they are told otherwise.
    pub cwd: PathBuf,
    caller: String,
    lifeline: Option<PathBuf>,
    pool: Arc<Pool>,
    repairs: OnceCell<Repairs>,
    started: Mutex<Vec<Run>>,
}

impl Client {
    /// `kind` says in the event log what sort of caller this is.
    pub fn new(workspace: Workspace, cwd: PathBuf, kind: &str) -> Self {
        let caller = format!("{kind}:{}", std::process::id());
        let (pool, repairs, started) = Default::default();
        Self { workspace, cwd, caller, lifeline: None, pool, repairs, started }
    }

    /// Sessions started from now on end when the result is dropped, or this process ends.
    pub fn make_ephemeral(&mut self) -> Result<Lifeline> {
        drop(self.workspace.lock()?);
        let name = format!("lifeline-{:x}-{:x}", now_ms(), std::process::id());
        let lifeline =
            Lifeline::hold(self.workspace.folder.join(name)).doing("tie sessions to the server")?;
        self.lifeline = Some(lifeline.path.clone());
        Ok(lifeline)
    }

    /// The runs that this client started, oldest first.
    pub fn started(&self) -> MutexGuard<'_, Vec<Run>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The `PATH` that sessions get, short of the workspace's virtual environment.
    pub async fn search_path(&self) -> &[PathBuf] {
        &self.repairs.get_or_init(Repairs::find).await.path
    }

    pub async fn start(&self, launch: Launch, budget: Budget) -> Result<Answer> {
        let home = self.workspace.home.clone();
        let settings = home.settings()?;
        let retention = settings.retention;
        tokio::task::spawn_blocking(move || home.sweep(retention));

        self.pool.forget_closed();
        let repairs = self.repairs.get_or_init(Repairs::find).await;
        let mut connection = Connection::to_new_holder(|holder| {
            repairs.apply(holder, &self.workspace);
            settings.withhold_from(holder);
            holder.envs(self.lifeline.iter().map(|path| (lifeline::VARIABLE, path)));
        })?;
        connection.send(&self.request(Op::Start(launch.into()), budget)).await?;
        let run = match connection.receive().await {
            Some(Response::Started(name)) => self.workspace.run_named(name),
            Some(Response::Refused(reason)) => return Err(Error::Advised(reason.wording(""))),
            _ => refuse!("The session's holder ended as it started. Try again."),
        };
        self.started().push(run.clone());
        let response = connection.receive().await;
        self.answer(
            run,
            &Op::Read { wait_for: None, screen: false },
            budget,
            response.map(|r| (r, connection)),
        )
        .await
    }

    /// Asks the run's holder, or its files if the holder is gone.
    pub async fn call(&self, run: Run, op: Op, budget: Budget) -> Result<Answer> {
        let request = self.request(op, budget);
        let exchanged = self.exchange(&run, &request, GRACE).await?;
        self.answer(run, &request.op, budget, exchanged).await
    }

    /// Also brings the run's transcript on disk up to date.
    pub async fn describe(&self, run: &Run) -> Result<Summary> {
        let request = self.request(Op::Describe, Budget { timeout_ms: 0, ..Budget::default() });
        match self.exchange(run, &request, GRACE / 3).await? {
            Some((Response::Summary(summary), connection)) => {
                self.pool.put(run.clone(), connection);
                Ok(*summary)
            }
            Some((Response::Refused(reason), _)) => Err(Error::Advised(reason.wording(run.id()))),
            _ => await_departure(run).await.map(|()| departed::summary(run)),
        }
    }

    pub fn request(&self, op: Op, budget: Budget) -> Request {
        Request {
            version: VERSION,
            caller: self.caller.clone(),
            sender: None,
            written: None,
            budget,
            op,
        }
    }

    async fn answer(
        &self,
        run: Run,
        op: &Op,
        budget: Budget,
        exchanged: Option<(Response, Connection)>,
    ) -> Result<Answer> {
        match exchanged {
            Some((Response::Report(report), connection)) => {
                let pool = report.status.is_live().then(|| self.pool.clone());
                let receipt = Receipt::for_holder(run.clone(), connection, pool);
                Ok(Answer { run, report: *report, receipt })
            }
            Some((Response::Refused(reason), _)) => Err(Error::Advised(reason.wording(run.id()))),
            _ => {
                await_departure(&run).await?;
                departed::answer(run, op, budget).await
            }
        }
    }

    /// `None` if the holder is gone. A request is never sent twice: it may have been acted on.
    async fn exchange(
        &self,
        run: &Run,
        request: &Request,
        grace: Duration,
    ) -> Result<Option<(Response, Connection)>> {
        let exchange = async {
            let Some(mut connection) = self.connect(run).await? else { return Ok(None) };
            connection.send(request).await?;
            Ok(connection.receive().await.map(|response| (response, connection)))
        };
        let patience = Duration::from_millis(request.budget.timeout_ms) + grace;
        tokio::time::timeout(patience, exchange).await.unwrap_or_else(|_| unreachable_holder(run))
    }

    async fn connect(&self, run: &Run) -> Result<Option<Connection>> {
        if let Some(connection) = self.pool.take(run) {
            return Ok(Some(connection));
        }
        let mut retries = Retries::new();
        loop {
            let error = match Connection::to(run) {
                Ok(connection) => return Ok(Some(connection)),
                Err(_) if !run.is_held() => return Ok(None),
                Err(error) => error,
            };
            if error.kind() == std::io::ErrorKind::NotFound && run.is_live() {
                process::signal(run.meta()?.holder_pid, Signal::USR1);
            }
            if !retries.pause().await {
                return Err(error).doing(format_args!("reach session \"{}\"", run.id()));
            }
        }
    }
}

/// A holder's sockets close a moment before its lock is free.
async fn await_departure(run: &Run) -> Result<()> {
    let mut retries = Retries::new();
    while run.is_held() {
        if !retries.pause().await {
            return unreachable_holder(run);
        }
    }
    Ok(())
}

fn unreachable_holder<T>(run: &Run) -> Result<T> {
    let (id, pid) = (run.id(), run.meta()?.holder_pid);
    refuse!(
        "The holder of session \"{id}\" (pid {pid}) does not answer, so it is not known whether \
         the call took effect. If it is stopped, `kill -CONT {pid}` continues it."
    )
}

/// Backs off while something that takes a moment has not happened yet.
struct Retries(Instant);

impl Retries {
    fn new() -> Self {
        Self(Instant::now())
    }

    /// Returns whether it is worth trying again.
    async fn pause(&mut self) -> bool {
        tokio::time::sleep(self.0.elapsed() / 2).await;
        self.0.elapsed() < TRANSITION
    }
}
