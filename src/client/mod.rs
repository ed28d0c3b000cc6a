//! Finding, starting and talking to holders. A client keeps nothing that a session needs.

mod connection;
mod departed;
mod ending;
mod environment;
mod order;
mod receipt;
mod repairs;
mod retries;
mod scratch;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::timeout;

pub use ending::is_holder_stopped;
pub use environment::Environment;
pub use order::{SessionClaim, Stage, Ticket, Tickets};
pub use receipt::{Answer, Receipt};

use crate::error::{Doing, Error, Result, is_out_of_descriptors};
use crate::protocol::{Budget, Launch, Name, Op, Report, Request, Response, Summary, VERSION};
use crate::store::{Run, Workspace, now_ms};
use crate::sys::lifeline::{self, Lifeline};
use crate::sys::process::Signal;
use crate::{advise, refuse};
use connection::{Connection, Pool};
use repairs::Repairs;
use retries::Retries;

/// How much longer than its own deadline a holder may take before we call it stuck.
const GRACE: Duration = Duration::from_secs(15);
/// By then a holder has read a request that was wholly written.
const QUEUED_WITHIN: Duration = Duration::from_millis(200);
/// The first version of the protocol that has [`Response::Queued`].
const SAYS_QUEUED: u32 = 2;
/// A holder that has not closed its session by then may be stopped.
const CONTINUE_AFTER: Duration = Duration::from_millis(100);
/// A holder that works gives up on stubborn processes before this.
const CLOSED_WITHIN: Duration = Duration::from_secs(7);
/// Enough to start a holder.
const SPARE_DESCRIPTORS: usize = 8;

pub struct Client {
    pub workspace: Workspace,
    /// Where sessions start, unless they are told otherwise.
    pub cwd: PathBuf,
    pub environment: Environment,
    caller: String,
    sender: Option<String>,
    lifeline: Option<PathBuf>,
    pool: Arc<Pool>,
    repairs: OnceCell<Repairs>,
    started: Mutex<Vec<Run>>,
    latest_kernel: Mutex<Option<Run>>,
}

/// A holder's response, and the connection that it came on.
type Exchanged = (Response, Connection);

impl Client {
    /// `kind` says in the event log what sort of caller this is.
    pub fn new(workspace: Workspace, cwd: PathBuf, kind: &str) -> Self {
        Self {
            workspace,
            cwd,
            environment: Environment::of_this_process(),
            caller: format!("{kind}:{}", std::process::id()),
            sender: None,
            lifeline: None,
            pool: Arc::default(),
            repairs: OnceCell::new(),
            started: Mutex::default(),
            latest_kernel: Mutex::default(),
        }
    }

    /// The run that this process was started from, if any.
    pub fn enclosing_run(&self) -> Option<Run> {
        self.environment.text(Run::VARIABLE).map(|name| self.workspace.run_named(name))
    }

    /// Tells holders that our replies reach the same eyes as those of the run's other clients.
    pub fn speak_for(&mut self, run: &Run) {
        self.sender = Some(run.name().to_owned());
    }

    /// Sessions started from now on end when the result is dropped, or this process ends.
    pub fn make_ephemeral(&mut self) -> Result<Lifeline> {
        self.workspace.create()?;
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

    /// Every cell asks, and the answer never changes, so the latest kernel is remembered.
    pub fn is_kernel(&self, run: &Run) -> Result<bool> {
        let mut latest = self.latest_kernel.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.as_ref() == Some(run) {
            return Ok(true);
        }
        let is_kernel = run.meta()?.kernel.is_some();
        if is_kernel {
            *latest = Some(run.clone());
        }
        Ok(is_kernel)
    }

    /// The `PATH` that sessions get, short of the workspace's virtual environment.
    pub async fn search_path(&self) -> &[PathBuf] {
        &self.repairs().await.path
    }

    async fn repairs(&self) -> &Repairs {
        self.repairs.get_or_init(|| Repairs::find(&self.environment)).await
    }

    /// Gives up the idle connections if they have taken our last descriptors.
    pub fn free_descriptors(&self) {
        let spare: io::Result<Vec<File>> =
            (0..SPARE_DESCRIPTORS).map(|_| File::open("/dev/null")).collect();
        if spare.is_err_and(|error| is_out_of_descriptors(&error)) {
            self.pool.clear();
        }
    }

    pub fn request(&self, op: Op, budget: Budget) -> Request {
        Request {
            version: VERSION,
            caller: self.caller.clone(),
            sender: self.sender.clone(),
            written: None,
            reads_notices: true,
            budget,
            op,
        }
    }

    pub async fn start(&self, launch: Launch, budget: Budget) -> Result<Answer> {
        self.start_with(launch, budget, None).await
    }

    /// `ticket` is that of the call whose last request this is.
    pub async fn start_with(
        &self,
        launch: Launch,
        budget: Budget,
        ticket: Option<&Ticket>,
    ) -> Result<Answer> {
        let mut connection = self.new_holder().await?;
        let mut request = self.request(Op::Start(launch.into()), budget);
        request.written = ticket.map(|ticket| ticket.arrived);
        let patience = patience(budget);
        let greeting = async {
            connection.send(&request).await?;
            // Later calls cannot find the session before it has started.
            connection.receive_answer(None).await
        };
        let Ok(greeting) = timeout(patience, greeting).await else {
            advise!(
                |to| "The session's holder did not start in {} s. It may yet: see {} before you \
                      try again.",
                patience.as_secs(),
                to.list()
            );
        };
        let run = match greeting? {
            Some(Response::Started(name)) => self.workspace.run_named(name),
            Some(Response::Refused(reason)) => return Err(Error::Advised(reason.wording(""))),
            _ => refuse!("The session's holder ended as it started. Try again."),
        };
        self.started().push(run.clone());
        if let Some(ticket) = ticket {
            ticket.claim(SessionClaim::session(Name::try_from(run.id().to_owned())?));
        }
        let Ok(exchanged) = timeout(patience, receive(connection, &run, ticket)).await else {
            return unreachable_holder(&run);
        };
        self.answer(run, &Op::Read { wait_for: None, screen: false }, budget, exchanged?).await
    }

    async fn new_holder(&self) -> Result<Connection> {
        self.pool.forget_closed();
        self.free_descriptors();
        let home = self.workspace.home.clone();
        let settings = home.settings()?;
        let retention = settings.retention;
        tokio::task::spawn_blocking(move || home.sweep(retention));

        let repairs = self.repairs().await;
        Connection::to_new_holder(|holder| {
            repairs.apply(holder, &self.workspace, &self.environment);
            settings.withhold_from(holder);
            if let Some(path) = &self.lifeline {
                holder.env(lifeline::VARIABLE, path);
            }
        })
    }

    /// Asks the run's holder, or its files if the holder is gone.
    pub async fn call(&self, run: Run, op: Op, budget: Budget) -> Result<Answer> {
        self.call_with(run, op, budget, None).await
    }

    /// `ticket` is that of the call whose last request this is.
    pub async fn call_with(
        &self,
        run: Run,
        op: Op,
        budget: Budget,
        ticket: Option<&Ticket>,
    ) -> Result<Answer> {
        let mut request = self.request(op, budget);
        request.written = ticket.map(|ticket| ticket.arrived);
        if request.op == Op::Close {
            return Box::pin(self.close(run, &request)).await;
        }
        let patience = patience(budget);
        let Ok(exchanged) = timeout(patience, self.exchange(&run, &request, ticket)).await else {
            return unreachable_holder(&run);
        };
        self.answer(run, &request.op, budget, exchanged?).await
    }

    /// Also brings the run's transcript on disk up to date.
    pub async fn describe(&self, run: &Run) -> Result<Summary> {
        self.summary(run, Op::Describe { shows_prompt: false }).await
    }

    /// The same, for a caller who will be shown the prompt.
    pub async fn describe_with_prompt(&self, run: &Run) -> Result<Summary> {
        self.summary(run, Op::Describe { shows_prompt: true }).await
    }

    async fn summary(&self, run: &Run, op: Op) -> Result<Summary> {
        let request = self.request(op, Budget { timeout_ms: 0, ..Budget::default() });
        let was_connected = self.pool.has(run);
        let Ok(exchanged) = timeout(GRACE / 3, self.exchange(run, &request, None)).await else {
            return unreachable_holder(run);
        };
        match exchanged? {
            Some((Response::Summary(summary), connection)) => {
                // A listing must not use up our descriptors, or push out the sessions that we use.
                if was_connected {
                    self.pool.put(run.clone(), connection);
                }
                Ok(*summary)
            }
            Some((Response::Refused(reason), _)) => Err(Error::Advised(reason.wording(run.id()))),
            _ if ending::has_departed(run).await => Ok(departed::summary(run)),
            _ => unreachable_holder(run),
        }
    }

    /// Works whatever state the holder is in.
    async fn close(&self, run: Run, request: &Request) -> Result<Answer> {
        let asked = tokio::select! {
            asked = self.ask_to_close(&run, request) => asked,
            () = continue_and_wait(&run) => None,
        };
        if let Some((report, connection)) = asked {
            return Ok(self.delivery(run, report, connection));
        }
        if !run.try_is_held()? {
            return departed::close(run, request.budget).await;
        }
        // The processes go first, so that they are asked to end before they lose their terminal.
        let survivors = ending::end_processes(&run).await;
        if !ending::end_holder(&run).await {
            refuse!(
                "Session \"{}\" is not closed: its holder does not answer, and could not be \
                 killed. Try again from where the session was started.",
                run.id()
            );
        }
        let mut answer = departed::record_closing(run, &survivors, request.budget);
        let note = "its holder would not close it, and was killed along with it";
        answer.report.notes.push(note.to_owned().into());
        Ok(answer)
    }

    /// `None` if the holder is gone, or keeps refusing. Closing twice does no harm.
    async fn ask_to_close(&self, run: &Run, request: &Request) -> Option<(Report, Connection)> {
        let mut retries = Retries::new();
        loop {
            if let Ok(Some((Response::Report(report), connection))) =
                self.exchange(run, request, None).await
            {
                return Some((*report, connection));
            }
            if !run.is_held() || !retries.pause().await {
                return None;
            }
        }
    }

    async fn answer(
        &self,
        run: Run,
        op: &Op,
        budget: Budget,
        exchanged: Option<Exchanged>,
    ) -> Result<Answer> {
        match exchanged {
            Some((Response::Report(report), connection)) => {
                Ok(self.delivery(run, *report, connection))
            }
            Some((Response::Refused(reason), connection)) => {
                let refusal = Error::Advised(reason.wording(run.id()));
                // The holder takes an open connection to mean that this caller is still there.
                self.pool.put(run, connection);
                Err(refusal)
            }
            _ if ending::has_departed(&run).await => departed::answer(run, op, budget),
            _ => unreachable_holder(&run),
        }
    }

    fn delivery(&self, run: Run, report: Report, connection: Connection) -> Answer {
        let pool = report.status.is_live().then(|| self.pool.clone());
        let receipt = Receipt::for_holder(run.clone(), connection, pool);
        Answer { run, report, receipt }
    }

    /// `None` if the holder is gone. A request is never sent twice: it may have been acted on.
    async fn exchange(
        &self,
        run: &Run,
        request: &Request,
        ticket: Option<&Ticket>,
    ) -> Result<Option<Exchanged>> {
        let Some(mut connection) = self.connect(run).await? else { return Ok(None) };
        connection.send(request).await?;
        receive(connection, run, ticket).await
    }

    async fn connect(&self, run: &Run) -> Result<Option<Connection>> {
        if let Some(connection) = self.pool.take(run) {
            return Ok(Some(connection));
        }
        let mut retries = Retries::new();
        loop {
            let error = match Connection::to(run) {
                Ok(connection) => return Ok(Some(connection)),
                Err(error) => error,
            };
            if is_out_of_descriptors(&error) {
                self.pool.clear();
            } else if !run.is_held() {
                return Ok(None);
            } else if error.kind() == ErrorKind::NotFound && run.is_live() {
                ending::signal_holder(run, Signal::USR1);
            }
            if !retries.pause().await {
                return Err(error).doing(format_args!("reach session \"{}\"", run.id()));
            }
        }
    }
}

/// How long a call with this budget waits for a holder, or for the call before it.
pub fn patience(budget: Budget) -> Duration {
    Duration::from_millis(budget.timeout_ms) + GRACE
}

/// Waits for the answer to a request that has been written, and releases `ticket` as soon as no
/// later request can overtake this one.
async fn receive(
    mut connection: Connection,
    run: &Run,
    ticket: Option<&Ticket>,
) -> Result<Option<Exchanged>> {
    if let Some(ticket) = ticket {
        if let Ok(prompt) = timeout(QUEUED_WITHIN, connection.receive_answer(Some(ticket))).await {
            return Ok(prompt?.map(|response| (response, connection)));
        }
        if !run.meta().is_ok_and(|meta| meta.protocol >= SAYS_QUEUED) {
            ticket.release();
        }
    }
    let response = connection.receive_answer(ticket).await?;
    Ok(response.map(|response| (response, connection)))
}

/// Continues a holder that may be stopped, and returns once it has had its time to close.
async fn continue_and_wait(run: &Run) {
    tokio::time::sleep(CONTINUE_AFTER).await;
    ending::signal_holder(run, Signal::CONT);
    tokio::time::sleep(CLOSED_WITHIN).await;
}

fn unreachable_holder<T>(run: &Run) -> Result<T> {
    let id = run.id();
    let pid = match ending::holder_pid(run) {
        Some(pid) => pid,
        None => run.meta()?.holder_pid,
    };
    refuse!(
        "The holder of session \"{id}\" (pid {pid}) does not answer, so it is not known whether \
         the call took effect. If it is stopped, `kill -CONT {pid}` continues it. Closing the \
         session works in any case."
    )
}
