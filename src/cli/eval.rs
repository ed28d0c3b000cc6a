//! `replhold eval`.

use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use super::printing::say;
use crate::error::Result;
use crate::eval::report::{EvalReport, Mode, ReportRow};
use crate::eval::trial::{Player, Rubric, Trial};
use crate::eval::{GradedAgent, Processes, Time, Workflow};

/// A bad file or command line, as opposed to a workflow that ran and failed.
const UNUSABLE: u8 = 2;

#[derive(clap::Args)]
pub struct Eval {
    /// Workflows, in TOML
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Give the task to this agent and grade it. `{prompt}` and `{mcp_config}` are filled in
    #[arg(long, value_name = "COMMAND")]
    agent: Option<String>,
    /// Give the task to this agent without replhold, and grade it on the checks alone
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// How often to run each
    #[arg(long, value_name = "N", default_value = "1")]
    runs: NonZeroU32,
    /// How long an agent may take, such as 90s [default: the workflow's agent_timeout]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Time>,
    /// Keep each run's folder, with its transcripts and logs
    #[arg(long)]
    keep: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

struct Evaluation {
    options: Eval,
    agent: Option<GradedAgent>,
    baseline: Option<GradedAgent>,
    processes: Processes,
}

impl Eval {
    pub async fn run(self) -> Result<ExitCode> {
        Ok(self.evaluate().await.unwrap_or_else(|error| {
            eprintln!("replhold: {error}");
            UNUSABLE.into()
        }))
    }

    async fn evaluate(self) -> Result<ExitCode> {
        let parse =
            |flag, line: &Option<String>| line.as_ref().map(|line| GradedAgent::parse(flag, line));
        let agent = parse("--agent", &self.agent).transpose()?;
        let baseline = parse("--baseline", &self.baseline).transpose()?;
        let load = |path: &PathBuf| {
            let mut workflow = Workflow::load(path)?;
            workflow.agent_timeout = self.timeout.map_or(workflow.agent_timeout, |time| time.0);
            workflow.require(agent.is_some(), baseline.is_some()).map(|()| workflow)
        };
        let complain = |error: &_| eprintln!("replhold: {error}");
        let workflows: Vec<_> =
            self.files.iter().filter_map(|path| load(path).inspect_err(complain).ok()).collect();
        if workflows.len() < self.files.len() {
            return Ok(UNUSABLE.into());
        }

        let processes = Processes::take_charge()?;
        let evaluation = Evaluation { options: self, agent, baseline, processes };
        let (mut report, mut outcome) = (EvalReport::default(), Ok(()));
        for workflow in &workflows {
            if outcome.is_ok() {
                outcome = evaluation.run(workflow, &mut report).await;
            }
        }
        let signal = evaluation.processes.stopped_by();
        report.interrupted = signal.is_some() || outcome.is_err();
        // Runs that are done may have been costly, so an error does not lose them.
        if outcome.is_ok() || !report.rows.is_empty() {
            match evaluation.options.json {
                true => say(format_args!("{:#}", report.json())),
                false => say(&report),
            }
        }
        outcome.map(|()| signal.map_or(u8::from(!report.passed()), |signal| 128 + signal).into())
    }
}

impl Evaluation {
    async fn run(&self, workflow: &Workflow, report: &mut EvalReport) -> Result<()> {
        let name = workflow.path.display().to_string();
        let first_row = report.rows.len();
        let mut record = |mode, trial| {
            match report.rows[first_row..].iter_mut().find(|row| row.mode == mode) {
                Some(row) => row.runs.push(trial),
                None => {
                    report.rows.push(ReportRow { workflow: name.clone(), mode, runs: vec![trial] })
                }
            };
        };
        let mut rubric = Rubric::default();
        if self.agent.is_some() && !workflow.steps.is_empty() {
            let Some(mut played) = self.trial(workflow, Player::Steps).await? else {
                return Ok(());
            };
            if !played.passed {
                played
                    .notes
                    .push("no agent was run, since the workflow's own steps fail".to_owned());
                record(Mode::Steps, played);
                return Ok(());
            }
            rubric = std::mem::take(&mut played.rubric);
            if self.options.keep {
                record(Mode::Steps, played);
            }
        }
        let agent = self.agent.iter().map(|agent| (Mode::Agent, Player::Agent(agent, &rubric)));
        let baseline = self.baseline.iter().map(|agent| (Mode::Baseline, Player::Baseline(agent)));
        let mut players: Vec<_> = agent.chain(baseline).collect();
        if players.is_empty() {
            players.push((Mode::Steps, Player::Steps));
        }
        // In turn, so that a slow spell of the machine or the model falls on both alike.
        for number in 1..=self.options.runs.get() {
            for &(mode, player) in &players {
                let Some(trial) = self.trial(workflow, player).await? else { return Ok(()) };
                if std::io::stderr().is_terminal() {
                    let verdict = if trial.passed { "passed" } else { "failed" };
                    eprintln!("{name}, run {number}: {verdict} in {:.1} s", trial.seconds);
                }
                record(mode, trial);
            }
        }
        Ok(())
    }

    /// `None` once the evaluation has been told to stop.
    async fn trial(&self, workflow: &Workflow, player: Player<'_>) -> Result<Option<Trial>> {
        let goes_on = || self.processes.stopped_by().is_none();
        if !goes_on() {
            return Ok(None);
        }
        let trial = Trial::run(workflow, player, &self.processes, self.options.keep).await?;
        Ok(goes_on().then_some(trial))
    }
}
