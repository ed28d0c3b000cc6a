//! Running many trials: in which order, how many at once, and where their results go.

mod results;
pub mod sources;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;

use futures_util::{StreamExt, stream};
pub use results::Results;
use results::RunKey;
use serde_json::json;
pub use worker::work;
use worker::{Order, Workers};

use super::GradedAgent;
use super::grading::Rubric;
use super::report::{EvalReport, Mode, ReportRun};
use super::trial::{Player, Trial};
use super::workflow::Workflow;
use crate::error::{Error, Result};
use crate::store::files;

pub struct Evaluation {
    pub workflows: Vec<Workflow>,
    pub agent: Option<GradedAgent>,
    pub baseline: Option<GradedAgent>,
    pub runs: u32,
    pub jobs: usize,
    /// That of the first run. Each later run has the next.
    pub seed: u32,
    pub keep: bool,
    pub results: Option<Results>,
}

/// One trial that is to be run. They are reported in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Job {
    workflow: usize,
    mode: Mode,
    /// From 1.
    run: u32,
}

#[derive(Default)]
struct Progress {
    trials: BTreeMap<Job, Trial>,
    rubrics: BTreeMap<Job, Rubric>,
    failed_plays: BTreeSet<Job>,
    error: Option<Error>,
}

/// Runs that are done may have been costly, so there is a report however it ended.
pub struct Ending {
    pub report: EvalReport,
    pub error: Option<Error>,
    pub signal: Option<u8>,
}

impl Evaluation {
    pub async fn run(&self) -> Result<Ending> {
        let (workers, mut progress) = (Workers::new()?, Progress::default());
        let mut jobs = self.jobs();
        let total = jobs.len();
        for &job in &jobs {
            let limit = self.workflows[job.workflow].agent_timeout;
            let earlier = self.results.as_ref().and_then(|it| it.earlier(&self.key(job), limit));
            progress.trials.extend(earlier.map(|trial| (job, trial)));
        }
        jobs.retain(|job| !progress.trials.contains_key(job));
        if self.results.as_ref().is_some_and(Results::is_resumed) {
            eprintln!("Runs kept: {}. Runs to make: {}.", progress.trials.len(), jobs.len());
        }

        let plays: BTreeSet<Job> = jobs.iter().filter_map(|&job| self.play_for(job)).collect();
        let play = async |job| (job, workers.run(self.order(job, None)).await);
        let mut played = stream::iter(plays).map(play).buffer_unordered(self.jobs);
        while let Some((job, outcome)) = played.next().await {
            if let Some((trial, rubric)) = progress.unless_failed(outcome) {
                self.take_play(&mut progress, job, trial, rubric);
            }
        }
        jobs.retain(|&job| {
            self.play_for(job).is_none_or(|it| !progress.failed_plays.contains(&it))
        });

        let rubrics = std::mem::take(&mut progress.rubrics);
        let run = async |job| {
            let rubric = self.play_for(job).and_then(|play| rubrics.get(&play));
            (job, workers.run(self.order(job, rubric)).await)
        };
        let mut done = stream::iter(jobs).map(run).buffer_unordered(self.jobs);
        while let Some((job, outcome)) = done.next().await {
            if let Some((trial, _)) = progress.unless_failed(outcome) {
                self.announce(job, &trial, progress.trials.len() + 1, total);
                self.record(&mut progress, job, trial);
            }
        }

        let signal = workers.stopped_by();
        let mut report = self.report(progress.trials);
        report.interrupted = signal.is_some() || progress.error.is_some();
        Ok(Ending { report, error: progress.error, signal })
    }

    /// The agent and the baseline take turns, so that a slow spell of the machine or the model
    /// falls on both alike. Each workflow has a run before any has another.
    fn jobs(&self) -> Vec<Job> {
        let agents = [(Mode::Agent, &self.agent), (Mode::Baseline, &self.baseline)];
        let mut modes = Vec::from_iter(agents.iter().filter(|it| it.1.is_some()).map(|it| it.0));
        if modes.is_empty() {
            modes.push(Mode::Steps);
        }
        let mut jobs = Vec::new();
        for run in 1..=self.runs {
            for workflow in 0..self.workflows.len() {
                jobs.extend(modes.iter().map(|&mode| Job { workflow, mode, run }));
            }
        }
        jobs
    }

    /// The play from which a job is graded. One serves for all runs, unless their values differ.
    fn play_for(&self, job: Job) -> Option<Job> {
        let workflow = &self.workflows[job.workflow];
        let run = if workflow.values.is_empty() { 1 } else { job.run };
        let is_needed = self.agent.is_some() && workflow.has_graded_steps();
        is_needed.then_some(Job { mode: Mode::Steps, run, ..job })
    }

    fn order(&self, job: Job, rubric: Option<&Rubric>) -> Order {
        let (workflow, rubric) =
            (&self.workflows[job.workflow], rubric.cloned().unwrap_or_default());
        let player = match (job.mode, self.agent_for(job).cloned()) {
            (Mode::Agent, Some(agent)) => Player::Agent(agent, rubric),
            (Mode::Baseline, Some(agent)) => Player::Baseline(agent, rubric),
            _ => Player::Steps,
        };
        Order {
            file: workflow.file.clone(),
            agent_timeout: workflow.agent_timeout,
            player,
            seed: self.seed.wrapping_add(job.run - 1),
            keep: self.keep,
        }
    }

    fn agent_for(&self, job: Job) -> Option<&GradedAgent> {
        match job.mode {
            Mode::Steps => None,
            Mode::Agent => self.agent.as_ref(),
            Mode::Baseline => self.baseline.as_ref(),
        }
    }

    fn key(&self, job: Job) -> RunKey {
        let file = &self.workflows[job.workflow].file;
        // The same file, however its path is written.
        let path = std::fs::canonicalize(&file.name).unwrap_or(file.name.clone().into());
        let identity = json!([path.to_string_lossy(), file.text, self.agent_for(job)]).to_string();
        let fingerprint = files::fingerprint(identity.bytes());
        RunKey { workflow: file.name.clone(), mode: job.mode, run: job.run, fingerprint }
    }

    fn take_play(&self, progress: &mut Progress, job: Job, mut trial: Trial, rubric: Rubric) {
        progress.rubrics.insert(job, rubric);
        if !trial.passed {
            trial.notes.push("no agent was run, since the workflow's own steps fail".to_owned());
            progress.failed_plays.insert(job);
        }
        if !trial.passed || self.keep {
            self.record(progress, job, trial);
        }
    }

    fn record(&self, progress: &mut Progress, job: Job, mut trial: Trial) {
        if let Some(Err(error)) = self.results.as_ref().map(|it| it.save(&self.key(job), &trial)) {
            trial.notes.push(error.to_string());
            eprintln!("replhold: {error}");
        }
        progress.trials.insert(job, trial);
    }

    fn announce(&self, job: Job, trial: &Trial, count: usize, total: usize) {
        if std::io::stderr().is_terminal() {
            let (name, mode) = (&self.workflows[job.workflow].file.name, job.mode.name());
            let (verdict, seconds) = (trial.verdict.name(), trial.seconds);
            let count = count.min(total);
            eprintln!(
                "[{count}/{total}] {name} ({mode}, run {}): {verdict} in {seconds:.1} s",
                job.run
            );
        }
    }

    fn report(&self, trials: BTreeMap<Job, Trial>) -> EvalReport {
        let results = self.results.as_ref();
        let folder = results.map(|it| it.folder.clone());
        let mut report = EvalReport { seed: self.seed, folder, ..EvalReport::default() };
        for (job, trial) in trials {
            let workflow = &self.workflows[job.workflow];
            let run = ReportRun {
                number: job.run,
                is_seeded: !workflow.values.is_empty(),
                transcript_file: results.map(|it| it.transcript_path(&self.key(job))),
                trial,
            };
            report.add(job.workflow, &workflow.file.name, job.mode, run);
        }
        report
    }
}

impl Progress {
    /// Keeps the first error.
    fn unless_failed<T>(&mut self, outcome: Result<Option<T>>) -> Option<T> {
        outcome.unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            None
        })
    }
}
