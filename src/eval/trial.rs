//! One run of a workflow: set-up, the steps or an agent, the checks, tear-down.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::arena::{self, Arena};
use super::figures::Figures;
use super::processes::Ended;
pub use super::rubric::Rubric;
use super::{GradedAgent, Processes, Workflow, brief, play, quote};
use crate::error::{Doing, Result};
use crate::mcp::calls;
use crate::protocol::Exit;

/// Who does the work.
#[derive(Clone, Copy)]
pub enum Player<'a> {
    Steps,
    Agent(&'a GradedAgent, &'a Rubric),
    Baseline(&'a GradedAgent),
}

#[derive(Default, Serialize)]
pub struct Trial {
    pub passed: bool,
    /// Of the steps or the agent alone.
    pub seconds: f64,
    /// Absent for a baseline, and where the set-up failed.
    #[serde(flatten)]
    pub figures: Option<Figures>,
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    /// Where its files are, if they were kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What playing the steps has taught.
    #[serde(skip)]
    pub rubric: Rubric,
}

impl Trial {
    /// An error means that it could not be run at all. Either way, nothing is left running.
    pub async fn run(
        workflow: &Workflow,
        player: Player<'_>,
        processes: &Processes,
        keep: bool,
    ) -> Result<Self> {
        let arena = Arena::new(workflow, processes)?;
        let mut trial = Self { folder: keep.then(|| arena.root.clone()), ..Self::default() };
        let outcome = trial.attempt(&arena, player).await;
        arena.close_sessions().await;
        if let Some(teardown) = &workflow.teardown
            && let Err(how) = processes.patiently(arena.script(teardown, "teardown")).await
        {
            trial.failures.push(format!("teardown {how}"));
        }
        trial.notes.extend(arena.clear(keep).await);
        trial.passed = trial.failures.is_empty();
        outcome.map(|()| trial)
    }

    async fn attempt(&mut self, arena: &Arena<'_>, player: Player<'_>) -> Result<()> {
        arena.furnish()?;
        if let Some(setup) = &arena.workflow.setup
            && let Err(how) = arena.script(setup, "setup").await
        {
            self.failures.push(format!("setup {how}"));
            return Ok(());
        }
        let began = Instant::now();
        let (mut marks, mut words) = (Vec::new(), String::new());
        match player {
            Player::Steps => tokio::select! {
                played = play::play(arena) => match played {
                    Ok(played) => marks = played,
                    Err(error) => self.failures.push(error.to_string()),
                },
                () = arena.processes.interruption() => {}
            },
            Player::Agent(agent, _) => words = self.delegate(arena, agent, true).await?,
            Player::Baseline(agent) => words = self.delegate(arena, agent, false).await?,
        }
        self.seconds = Duration::from_millis(began.elapsed().as_millis() as u64).as_secs_f64();

        let recordings = arena.recordings().await;
        let figures = Figures::count(calls::read(&arena.call_log), &recordings);
        match player {
            Player::Steps => {
                self.figures = Some(figures);
                self.rubric = Rubric::learn(&arena.workflow.steps, &marks, &recordings);
                if !self.failures.is_empty() {
                    return Ok(());
                }
            }
            Player::Agent(_, rubric) => {
                self.figures = Some(figures);
                self.failures.extend(rubric.grade(&recordings));
                self.notes.extend(rubric.notes.iter().cloned());
                let open = recordings.iter().filter(|recording| recording.is_live);
                self.notes
                    .extend(open.map(|it| format!("it left session \"{}\" open", it.meta.id)));
            }
            Player::Baseline(_) if !recordings.is_empty() => {
                self.notes.push("the baseline used replhold, so it is no baseline".to_owned());
            }
            Player::Baseline(_) => {}
        }
        self.check(arena).await;
        if !self.failures.is_empty() && !words.trim().is_empty() {
            self.notes.push(format!("the agent's last words:{}", quote(&words)));
        }
        Ok(())
    }

    /// Runs the agent, and returns what it printed.
    async fn delegate(
        &mut self,
        arena: &Arena<'_>,
        agent: &GradedAgent,
        with_us: bool,
    ) -> Result<String> {
        if with_us && std::io::stderr().is_terminal() {
            let (home, work) = (arena.home.display(), arena.work.display());
            eprintln!("Its sessions: REPLHOLD_HOME={home} replhold ls --workspace {work}");
        }
        let limit = arena.workflow.agent_timeout;
        let running = arena.run(agent.command(arena, with_us)?, "agent", limit);
        let (ended, words) = running.await.doing(format_args!("start {}", brief(&agent.line)))?;
        match ended {
            Ended::Itself(Exit::Code(0)) | Ended::Interrupted => {}
            // Its exit code is only its word too.
            Ended::Itself(exit) => self.notes.push(format!("the agent {}", arena::describe(&exit))),
            Ended::TimedOut => self.failures.push(format!(
                "the agent was stopped after {} (agent_timeout, or --timeout)",
                humantime::format_duration(limit)
            )),
        }
        Ok(words)
    }

    /// Sessions are still open here, so a check sees just what another program would.
    async fn check(&mut self, arena: &Arena<'_>) {
        for (check, number) in arena.workflow.checks.iter().zip(1..) {
            if arena.processes.stopped_by().is_some() {
                return;
            }
            let outcome = arena.script(&check.run, &format!("check-{number}")).await;
            let fault = outcome.map_or_else(Some, |output| {
                let missing = check.expect.iter().find(|text| !output.contains(*text))?;
                Some(format!("did not print {}{}", brief(missing), quote(&output)))
            });
            let place = format!("check {number} (line {}), {}", check.line, brief(&check.run));
            self.failures.extend(fault.map(|how| format!("{place}: it {how}")));
        }
    }
}
