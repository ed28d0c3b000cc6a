//! Waiting for a sub-agent, and saying how it ended.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Agent;
use crate::playbook::records;
use crate::protocol::Exit;
use crate::store::markup::Show;
use crate::store::transcript::Reader;

const LAST_LINES: u64 = 20;
const LAST_CHARS: usize = 2_000;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// What the supervisor saw. One that was closed or killed leaves none.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AgentVerdict {
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    /// Why there is no answer, where the exit status does not say.
    pub fault: Option<String>,
}

#[derive(Serialize)]
pub struct Failure {
    pub message: String,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    pub output: String,
}

impl Agent {
    pub(super) fn answer_path(&self) -> PathBuf {
        self.folder.join("answer.txt")
    }

    pub(super) fn verdict_path(&self) -> PathBuf {
        self.folder.join("outcome.toml")
    }

    /// The file with its answer, or its failure; `None` if it still runs after `patience`.
    /// Waiting asks nothing of its holder, so it takes no output from other readers.
    pub async fn wait(&self, patience: Option<Duration>) -> Option<Result<PathBuf, Failure>> {
        let began = Instant::now();
        while self.is_running() {
            if patience.is_some_and(|patience| began.elapsed() >= patience) {
                return None;
            }
            tokio::time::sleep((began.elapsed() / 16).min(LONGEST_PAUSE)).await;
        }
        Some(self.outcome())
    }

    fn outcome(&self) -> Result<PathBuf, Failure> {
        let verdict = records::read(&self.verdict_path()).unwrap_or_else(|_| self.unseen_end());
        let AgentVerdict { exit_code, signal, fault } = verdict;
        let how = match (fault, exit_code, &signal) {
            (Some(fault), ..) => fault,
            (None, Some(0), _) => return Ok(self.answer_path()),
            (None, Some(code), _) => format!("failed with exit_code={code}"),
            (None, None, Some(signal)) => format!("was killed by signal={signal}"),
            (None, None, None) => "was lost: its holder died".to_owned(),
        };
        let output = self.last_output();
        let said = match output.as_str() {
            "" => "It printed nothing.".to_owned(),
            output => format!("Its last output:\n{output}"),
        };
        let message = format!("Sub-agent \"{}\" {how}. {said}", self.record.name);
        Err(Failure { message, exit_code, signal, output })
    }

    fn unseen_end(&self) -> AgentVerdict {
        let fault = self.is_closed().then(|| "was closed before it finished".to_owned());
        match self.run.as_ref().and_then(|run| run.progress().ending?.exit) {
            Some(Exit::Code(code)) => AgentVerdict { exit_code: Some(code), signal: None, fault },
            Some(Exit::Signal(name)) => AgentVerdict { exit_code: None, signal: Some(name), fault },
            None => AgentVerdict { fault, ..AgentVerdict::default() },
        }
    }

    fn last_output(&self) -> String {
        let Some(run) = &self.run else { return String::new() };
        let transcript = Reader::open(run.folder());
        let end = transcript.end();
        let from = transcript.seek(end.line.saturating_sub(LAST_LINES).max(1));
        transcript.excerpt((from, end), Show::Output, 0, LAST_CHARS).abridged().trim().to_owned()
    }
}
