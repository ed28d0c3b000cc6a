//! The process in which one trial runs. Having it to itself, a trial can end all that it started.

use std::cell::Cell;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use crate::error::{Doing, Error, Result};
use crate::eval::grading::Rubric;
use crate::eval::processes::{Processes, STOP_SIGNALS};
use crate::eval::trial::{Player, Trial};
use crate::eval::workflow::WorkflowFile;
use crate::sys::detach::installed_executable;
use crate::sys::process::{self, Pid};
use crate::sys::signals::{Caught, Signal};

const POLL: Duration = Duration::from_millis(20);

/// It goes by standard input, since an agent can read any process's arguments.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub file: WorkflowFile,
    pub agent_timeout: Duration,
    pub player: Player,
    pub seed: u32,
    pub keep: bool,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Done(Box<(Trial, Rubric)>),
    Interrupted(u8),
    Unusable(String),
}

/// The worker's whole life.
pub async fn work() -> Result<ExitCode> {
    let processes = Processes::take_charge()?;
    let order: Order = serde_json::from_reader(std::io::stdin().lock()).doing("read the order")?;
    let mut workflow = order.file.parse()?;
    workflow.agent_timeout = order.agent_timeout;
    let outcome = Trial::run(&workflow, order.player, order.seed, order.keep, &processes).await;
    let reply = match (processes.stopped_by(), outcome) {
        (Some(signal), _) => Reply::Interrupted(signal),
        (None, Ok(done)) => Reply::Done(done.into()),
        (None, Err(error)) => Reply::Unusable(error.to_string()),
    };
    serde_json::to_writer(std::io::stdout().lock(), &reply).doing("report a run")?;
    Ok(ExitCode::SUCCESS)
}

/// Starts workers, and passes signals on to them.
pub struct Workers {
    caught: Caught,
    signal_count: Cell<usize>,
    stopped_by: Cell<Option<u8>>,
    has_failed: Cell<bool>,
}

impl Workers {
    pub fn new() -> Result<Self> {
        let caught = Caught::among(&STOP_SIGNALS).doing("handle signals")?;
        Ok(Self {
            caught,
            signal_count: Cell::new(0),
            stopped_by: Cell::new(None),
            has_failed: Cell::new(false),
        })
    }

    /// The signal that asked the evaluation to stop, if one has.
    pub fn stopped_by(&self) -> Option<u8> {
        let signal = self.caught.take() as u8;
        if signal > 0 {
            self.signal_count.update(|count| count + 1);
            self.stopped_by.update(|first| first.or(Some(signal)));
        }
        self.stopped_by.get()
    }

    /// `None` once the evaluation is stopping, for a signal or for an error.
    pub async fn run(&self, order: Order) -> Result<Option<(Trial, Rubric)>> {
        if self.stopped_by().is_some() || self.has_failed.get() {
            return Ok(None);
        }
        let outcome = match self.ask(&order).await {
            Ok(Some(Reply::Done(done))) => Ok(Some(*done)),
            Ok(Some(Reply::Interrupted(signal))) => {
                self.stopped_by.update(|first| first.or(Some(signal)));
                Ok(None)
            }
            Ok(Some(Reply::Unusable(cause))) => Err(Error::Refused(cause)),
            Ok(None) if self.stopped_by().is_some() => Ok(None),
            // The agent may have killed it, and the other runs are worth having.
            Ok(None) => {
                let cause = "the process that ran it was killed, so others may be left running";
                let trial = Trial {
                    seed: order.seed,
                    failures: vec![cause.to_owned()],
                    ..Trial::default()
                };
                Ok(Some((trial, Rubric::default())))
            }
            Err(error) => Err(error),
        };
        self.has_failed.update(|before| before || outcome.is_err());
        outcome
    }

    async fn ask(&self, order: &Order) -> Result<Option<Reply>> {
        let mut command = tokio::process::Command::new(installed_executable());
        // In a group of its own, or Ctrl-C would reach it twice.
        command.arg("eval-worker").process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut worker = command.spawn().doing("start a run")?;
        let pid = worker.id().unwrap_or_default() as Pid;
        if let Some(mut input) = worker.stdin.take() {
            let order = serde_json::to_vec(order).doing("describe a run")?;
            input.write_all(&order).await.doing("start a run")?;
        }
        let mut output = std::pin::pin!(worker.wait_with_output());
        let mut passed_on = 0;
        loop {
            if let Ok(output) = tokio::time::timeout(POLL, &mut output).await {
                return Ok(serde_json::from_slice(&output.doing("wait for a run")?.stdout).ok());
            }
            if self.stopped_by().is_some() && passed_on < self.signal_count.get() {
                passed_on += 1;
                process::signal(pid, Signal::TERM);
            }
        }
    }
}
