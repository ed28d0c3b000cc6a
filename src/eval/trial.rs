//! One run of a workflow: set-up, the steps or an agent, the checks, tear-down.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::agent::{Attempt, GradedAgent, Mishap, Usage};
use super::arena::Arena;
use super::figures::Figures;
use super::grading::{self, Rubric};
use super::processes::Processes;
use super::recording::Recording;
use super::workflow::{Expectation, Likeness, Workflow};
use super::{brief, play, quote};
use crate::error::Result;
use crate::mcp::calls;

/// Of each session's transcript, the two ends are kept beyond this.
const TRANSCRIPT_CHARS: usize = 50_000;

/// Who does the work.
#[derive(Clone, Serialize, Deserialize)]
pub enum Player {
    Steps,
    Agent(GradedAgent, Rubric),
    Baseline(GradedAgent, Rubric),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// A step, a check or the answer is wrong.
    Wrong,
    /// The checks and the answer are right, but the sessions are not as the workflow asks.
    WrongWay,
    Crashed,
    TimedOut,
    /// The workflow's own set-up failed, or its tear-down did after a pass.
    #[default]
    Error,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    pub passed: bool,
    pub verdict: Verdict,
    /// By the checks and the answer alone, as a baseline is graded. Absent if there are neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub right_outcome: Option<bool>,
    pub seed: u32,
    /// Of the steps or the agent alone.
    pub seconds: f64,
    /// The seconds after which we stopped the agent, if we did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<f64>,
    /// Absent for a baseline, and where the set-up failed.
    #[serde(flatten)]
    pub figures: Option<Figures>,
    #[serde(flatten)]
    pub usage: Usage,
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    /// The agent's last message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// What the agent printed, and what each session showed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub transcript: String,
    /// Where its files are, if they were kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

impl Trial {
    /// With what playing the steps has taught. An error means that it could not be run at all.
    /// Either way, nothing is left running.
    pub async fn run(
        workflow: &Workflow,
        player: Player,
        seed: u32,
        keep: bool,
        processes: &Processes,
    ) -> Result<(Self, Rubric)> {
        let mut arena = Arena::new(workflow, seed, processes)?;
        let mut trial = Self { seed, folder: keep.then(|| arena.root.clone()), ..Self::default() };
        let outcome = match (arena.prepare().await, player) {
            (Err(how), _) => {
                trial.failures.push(how);
                Ok(Rubric::default())
            }
            (Ok(()), Player::Steps) => Ok(trial.play(&arena).await),
            (Ok(()), Player::Agent(agent, rubric)) => {
                trial.delegate(&arena, &agent, rubric, true).await
            }
            (Ok(()), Player::Baseline(agent, rubric)) => {
                trial.delegate(&arena, &agent, rubric, false).await
            }
        };
        arena.close_sessions().await;
        processes.be_patient();
        if let Some(teardown) = &workflow.teardown
            && let Err(how) = arena.script(teardown, "teardown").await
        {
            if trial.failures.is_empty() {
                trial.verdict = Verdict::Error;
            }
            trial.failures.push(format!("teardown {how}"));
        }
        trial.notes.extend(arena.clear(keep).await);
        trial.passed = trial.verdict == Verdict::Passed;
        outcome.map(|rubric| (trial, rubric))
    }

    async fn play(&mut self, arena: &Arena<'_>) -> Rubric {
        let (began, mut marks) = (Instant::now(), Vec::new());
        tokio::select! {
            played = play::play(arena) => match played {
                Ok(played) => marks = played,
                Err(error) => self.failures.push(error.to_string()),
            },
            () = arena.processes.interruption() => {}
        }
        let sessions = self.take_records(arena, began).await;
        let mut rubric = Rubric::learn(&arena.workflow, &marks, &sessions);
        if self.failures.is_empty() {
            self.failures.extend(grading::unused_programs(&arena.workflow, &sessions));
            self.failures.extend(check(arena, &mut rubric, true).await);
        }
        let secrets = arena.workflow.steps.iter().filter(|step| step.is_secret);
        for secret in secrets.filter_map(|step| step.argument("input")).filter(|it| !it.is_empty())
        {
            self.transcript = self.transcript.replace(secret, "***");
        }
        self.verdict = if self.failures.is_empty() { Verdict::Passed } else { Verdict::Wrong };
        rubric
    }

    async fn delegate(
        &mut self,
        arena: &Arena<'_>,
        agent: &GradedAgent,
        mut rubric: Rubric,
        with_us: bool,
    ) -> Result<Rubric> {
        let workflow = &arena.workflow;
        if with_us && std::io::stderr().is_terminal() {
            let (home, work) = (arena.home.display(), arena.work.display());
            eprintln!("Its sessions: REPLHOLD_HOME={home} replhold ls --workspace {work}");
        }
        let began = Instant::now();
        let Attempt { message, story, last_words, usage, mishap, notes } =
            agent.attempt(arena, with_us).await?;
        (self.transcript, self.usage, self.notes) = (story, usage, notes);
        let sessions = self.take_records(arena, began).await;

        if with_us {
            self.failures = grading::grade_sessions(workflow, &rubric, &sessions);
            self.notes.extend(rubric.notes.iter().cloned());
            let open = sessions.iter().filter(|session| session.is_live);
            self.notes.extend(open.map(|it| format!("it left session \"{}\" open", it.meta.id)));
        } else {
            self.figures = None;
        }
        let mut faults = check(arena, &mut rubric, false).await;
        faults.extend(grading::answer::faults(&workflow.answer, &message));
        self.right_outcome = workflow.has_outcome().then_some(faults.is_empty());
        self.failures.extend(faults);
        self.answer = Some(message.trim().to_owned());
        self.judge(workflow, mishap);
        if !self.failures.is_empty() && !last_words.trim().is_empty() {
            self.notes.push(format!("the agent's last words:{}", quote(last_words.trim())));
        }
        Ok(rubric)
    }

    fn judge(&mut self, workflow: &Workflow, mishap: Option<Mishap>) {
        let (verdict, cause) = match &mishap {
            // Its exit code is only its word too.
            Some(Mishap::Exited(how) | Mishap::HostFailed(how)) if self.has_finished(&mishap) => {
                self.notes.push(format!("the agent {how}"));
                (self.verdict_on_work(), None)
            }
            Some(Mishap::Exited(how) | Mishap::HostFailed(how)) => {
                (Verdict::Crashed, Some(format!("the agent {how}")))
            }
            Some(Mishap::OverBudget(which)) => {
                (Verdict::TimedOut, Some(format!("its host stopped the agent: {which}")))
            }
            Some(Mishap::TimedOut) => {
                self.time_limit = Some(workflow.agent_timeout.as_secs_f64());
                let limit = humantime::format_duration(workflow.agent_timeout);
                let cause =
                    format!("the agent was stopped after {limit} (agent_timeout, or --timeout)");
                (Verdict::TimedOut, Some(cause))
            }
            Some(Mishap::StoppedShort) => {
                (Verdict::Wrong, Some("the agent ended before its first task was done".to_owned()))
            }
            None => (self.verdict_on_work(), None),
        };
        self.verdict = verdict;
        self.right_outcome = self
            .right_outcome
            .map(|it| it && matches!(verdict, Verdict::Passed | Verdict::WrongWay));
        self.failures.splice(..0, cause);
    }

    /// Whether an agent that ended with an error had done its work, or had given its answer.
    fn has_finished(&self, mishap: &Option<Mishap>) -> bool {
        let has_answered = self.answer.as_deref().is_some_and(grading::answer::is_labelled);
        self.right_outcome.unwrap_or(self.failures.is_empty())
            || has_answered && matches!(mishap, Some(Mishap::Exited(_)))
    }

    fn verdict_on_work(&self) -> Verdict {
        match self.right_outcome {
            _ if self.failures.is_empty() => Verdict::Passed,
            Some(true) => Verdict::WrongWay,
            _ => Verdict::Wrong,
        }
    }

    /// Whether it passed, if it says anything of the agent. A failed tear-down makes an error of
    /// passes alone, so leaving those out would lower a rate.
    pub fn score(&self) -> Option<bool> {
        match self.verdict {
            Verdict::Error => self.answer.is_some().then_some(true),
            _ => Some(self.passed),
        }
    }

    async fn take_records(&mut self, arena: &Arena<'_>, began: Instant) -> Vec<Recording> {
        self.seconds = Duration::from_millis(began.elapsed().as_millis() as u64).as_secs_f64();
        let sessions = arena.recordings().await;
        self.figures = Some(Figures::count(calls::read(&arena.call_log), &sessions));
        for session in &sessions {
            let (meta, shown) = (&session.meta, session.transcript(TRANSCRIPT_CHARS));
            let _ = writeln!(
                self.transcript,
                "[session {}] {}\n{}",
                meta.id,
                meta.command,
                shown.trim_end()
            );
        }
        sessions
    }
}

/// Sessions are still open here, so a check sees just what another program would.
async fn check(arena: &Arena<'_>, rubric: &mut Rubric, is_play: bool) -> Vec<String> {
    let mut faults = Vec::new();
    for (check, number) in arena.workflow.checks.iter().zip(1..) {
        if arena.processes.stopped_by().is_some() {
            break;
        }
        let place = format!("check {number} (line {}), {}", check.line, brief(&check.run));
        let printed = match arena.script(&check.run, &format!("check-{number}")).await {
            Ok(printed) => printed,
            Err(how) => {
                faults.push(format!("{place}: it {how}"));
                continue;
            }
        };
        let fault = check.expectations.iter().find_map(|expected| {
            // A warning on the side must not spoil an exact value.
            let is_exact = matches!(expected, Expectation::Equals(_) | Expectation::Number(..));
            let output = if is_exact { &printed.stdout } else { &printed.all };
            expected.fault(output, Likeness::Numeric).or_else(|| match is_play {
                true => None,
                false => rubric.check_fault(expected, output),
            })
        });
        let shown = quote(&printed.all);
        faults.extend(fault.map(|how| format!("{place}: its output {how}{shown}")));
        if is_play {
            check.expectations.iter().for_each(|it| rubric.learn_from_check(it, &printed.all));
        }
    }
    faults
}
