//! What a model that has forgotten its sessions is told of them, unasked: `replhold summary`.

mod text;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::terminal::listing;
use super::text::shorten;
use crate::client::{Client, is_holder_stopped};
use crate::protocol::{Name, Summary};
use crate::store::{Meta, Run};

/// Of more sessions than this, those that were used last are asked. Far fewer fit the text.
const ASKED: usize = 64;
/// A holder answers within milliseconds, unless the machine is overloaded.
const PATIENCE: Duration = Duration::from_secs(1);

/// A workspace's live sessions. It is passed out of a sandbox as JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct Recap {
    /// Those that were used last, the latest first.
    sessions: Vec<LiveSession>,
    /// Of all of them.
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct LiveSession {
    id: Name,
    program: Option<String>,
    /// Absent if its holder does not answer.
    summary: Option<Summary>,
    /// The sandbox that it is in.
    #[serde(skip)]
    sandbox: Option<&'static str>,
}

impl Recap {
    /// It delivers nothing, so no session's next reply changes.
    pub async fn of(client: &Client) -> Self {
        let mut runs = client.workspace.live_runs().unwrap_or_default();
        runs.sort_by_cached_key(Run::untouched_for);
        let count = runs.len();
        runs.truncate(ASKED);
        let deadline = Instant::now() + PATIENCE;
        let sessions = listing::for_each(runs, |run| ask(client, run, deadline)).await;
        Self { sessions: sessions.into_iter().flatten().collect(), count }
    }

    /// `sandbox` is what the text is to call the one that `confined` comes from.
    pub fn add_confined(&mut self, confined: Self, sandbox: &'static str) {
        self.count = self.count.saturating_add(confined.count);
        for session in confined.sessions.into_iter().take(ASKED) {
            self.sessions.push(LiveSession { sandbox: Some(sandbox), ..session });
        }
    }
}

async fn ask(client: &Client, run: Run, deadline: Instant) -> Option<LiveSession> {
    let id = Name::try_from(run.id().to_owned()).ok()?;
    let program = run.meta().ok().as_ref().and_then(program);
    let mut summary = None;
    if !is_holder_stopped(&run) {
        summary = timeout_at(deadline, client.describe(&run)).await.ok().and_then(Result::ok);
    }
    Some(LiveSession { id, program, summary, sandbox: None })
}

fn program(meta: &Meta) -> Option<String> {
    if meta.kernel.is_some() { Some("kernel".to_owned()) } else { program_of(&meta.command) }
}

fn program_of(command: &str) -> Option<String> {
    let words = shlex::split(command)?;
    let last_command = words.rsplit(|word| word == "&&").next()?;
    if last_command.iter().any(|word| word.ends_with([';', '|'])) {
        return None;
    }
    let path = last_command.iter().find(|word| !word.contains('='))?;
    let name = path.rsplit('/').next()?;
    name.chars().all(|c| Name::allows(c) || c == '.').then(|| shorten(name, 30))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("psql shop", Some("psql"))]
    #[case::path("/usr/bin/python3.11 -c 'key = 1'", Some("python3.11"))]
    #[case::assignment("TOKEN='two words' node", Some("node"))]
    #[case::after_cd("cd src && gdb ./a.out", Some("gdb"))]
    #[case::quoted_operator("bash -c 'true && hunter2'", Some("bash"))]
    #[case::one_of_several("cd /; python3", None)]
    #[case::not_a_name("(echo hunter2)", None)]
    #[case::unbalanced("echo 'hunter2", None)]
    fn only_a_commands_program_is_named(#[case] command: &str, #[case] named: Option<&str>) {
        assert_eq!(program_of(command).as_deref(), named);
    }
}
