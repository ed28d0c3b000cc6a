//! Playing steps through a real server, as a host would.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

use super::arena::Arena;
use super::workflow::{Expectation, Likeness, Step};
use super::{brief, quote};
use crate::error::Result;
use crate::mcp::host::{McpClient, ToolReply};
use crate::protocol::{Name, compile_pattern};
use crate::store::transcript::Reader;
use crate::store::{Home, Run, Workspace};
use crate::sys::process::{self, Pid, Signal};
use crate::{limits, refuse};

const STEP_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a program must stay busy for a step that expects `status = "running"`.
const RUNNING_TIMEOUT: Duration = Duration::from_secs(1);
/// A pattern that nothing matches, with which a read waits for a sure prompt or the end.
const NOTHING: &str = r"\b\B";
/// As a step's `error`, this lets its cell raise any exception, or none.
pub const ANY_ERROR: &str = "*";

/// Where a session's transcript stood when a step was over.
pub struct Mark {
    pub run: Run,
    pub line: u64,
}

/// What the replies to one step have said.
#[derive(Default)]
struct Seen {
    fields: BTreeMap<String, String>,
    output: String,
    /// The latest reply, whole.
    text: String,
}

/// Stops at the first step that fails, since the rest would type into an unknown state.
pub async fn play(arena: &Arena<'_>) -> Result<Vec<Option<Mark>>> {
    let mut host = McpClient::connect(arena.server().into()).await?;
    let workspace = Workspace::at(Home::at(arena.home.clone()), arena.work.clone());
    let (mut session, mut marks) = (None, Vec::new());
    for (index, step) in arena.workflow.steps.iter().enumerate() {
        if step.kills_host {
            process::signal(host.pid() as Pid, Signal::KILL);
            host = McpClient::connect(arena.server().into()).await?;
        }
        let mut seen = match play_step(&host, step, session.as_deref()).await {
            Ok(seen) => seen,
            Err(why) => refuse!("step {} (line {}), {}: {why}", index + 1, step.line, step.label()),
        };
        let id = seen.fields.remove("session_id");
        let run = id.clone().and_then(|id| workspace.run(&Name::try_from(id).ok()?));
        marks.push(run.map(|run| Mark { line: Reader::open(run.folder()).line_count() + 1, run }));
        session = id.or(session);
    }
    Ok(marks)
}

/// The index of the step that a failure of [`play`] names.
pub fn failed_step(failure: &str) -> Option<usize> {
    failure.strip_prefix("step ")?.split(' ').next()?.parse::<usize>().ok()?.checked_sub(1)
}

async fn play_step(host: &McpClient, step: &Step, session: Option<&str>) -> Result<Seen> {
    let mut arguments = step.arguments.clone();
    if step.tool != "session_list" {
        let timeout = if step.expects_to_run_on() { RUNNING_TIMEOUT } else { STEP_TIMEOUT };
        add_defaults(&mut arguments, step.timeout.unwrap_or(timeout));
        if let Some(id) = session.filter(|_| !step.can_start_session()) {
            arguments.entry("session_id").or_insert(id.into());
        }
    }
    let mut seen = Seen::default();
    seen.add(host.call(step.tool, arguments).await?)?;

    // Output may still come from a program that is meant to run on, or was only guessed to wait.
    let mut awaited = None;
    while let Some(fault) = seen.fault(step) {
        let is_guess = seen.field("sure") == "false";
        let runs_on = step.expects_to_run_on() && seen.field("status") == "running";
        let pattern = match seen.unmet(step).and_then(|(unmet, _)| pattern_for(unmet)) {
            Some(pattern) if is_guess || runs_on => Some(pattern),
            None if is_guess && step.names_ending() => Some(NOTHING.to_owned()),
            _ => None,
        };
        if pattern.is_none() || pattern == awaited {
            refuse!("{fault}{}", quote(&seen.reply()));
        }
        let mut read = Map::new();
        read.insert("session_id".to_owned(), seen.field("session_id").into());
        read.insert("wait_for".to_owned(), pattern.clone().into());
        add_defaults(&mut read, step.timeout.unwrap_or(STEP_TIMEOUT));
        seen.add(host.call("session_read", read).await?)?;
        awaited = pattern;
    }
    Ok(seen)
}

/// What to wait for, if more output could meet the expectation.
fn pattern_for(expectation: &Expectation) -> Option<String> {
    match expectation {
        Expectation::Contains(text) | Expectation::Equals(text) => Some(regex::escape(text.trim())),
        Expectation::Matches(pattern) => Some(pattern.clone()),
        Expectation::Number(..) => Some(r"[0-9].*$".to_owned()),
        Expectation::Lacks(_) => None,
    }
}

fn add_defaults(arguments: &mut Map<String, Value>, timeout: Duration) {
    arguments.entry("timeout_ms").or_insert((timeout.as_millis() as u64).into());
    arguments.entry("max_chars").or_insert((*limits::MAX_CHARS.end()).into());
}

/// The `key=value` pairs of a reply's first line.
fn header_fields(reply: &str) -> BTreeMap<String, String> {
    let mut fields = BTreeMap::new();
    let mut rest = reply.lines().next().unwrap_or_default();
    while let Some((key, after)) = rest.trim_start().split_once('=') {
        let mut quoted = serde_json::Deserializer::from_str(after).into_iter::<String>();
        let (value, length) = match quoted.next() {
            Some(Ok(value)) => (value, quoted.byte_offset()),
            _ => {
                let plain = after.split(' ').next().unwrap_or_default();
                (plain.to_owned(), plain.len())
            }
        };
        fields.insert(key.to_owned(), value);
        rest = &after[length..];
    }
    fields
}

impl Seen {
    fn add(&mut self, ToolReply { text, is_error }: ToolReply) -> Result<()> {
        if is_error {
            refuse!("{text}");
        }
        let mut body: Vec<&str> = text.split('\n').skip(1).collect();
        while body.pop_if(|line| line.starts_with("[replhold: ")).is_some() {}
        if !self.output.is_empty() {
            self.output.push('\n');
        }
        self.output += &body.join("\n");
        self.fields = header_fields(&text);
        self.text = text;
        Ok(())
    }

    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// The latest reply, or if that had no body, its header over the output before it.
    fn reply(&self) -> String {
        match self.text.contains('\n') {
            true => self.text.clone(),
            false => format!("{}\n{}", self.text, self.output),
        }
    }

    /// The first expectation that the output does not meet, and how.
    fn unmet<'a>(&self, step: &'a Step) -> Option<(&'a Expectation, String)> {
        let fault = |it: &'a Expectation| Some((it, it.fault(&self.output, Likeness::Literal)?));
        step.expectations.iter().find_map(fault)
    }

    fn fault(&self, step: &Step) -> Option<String> {
        for (&name, wanted) in &step.fields {
            let found = self.field(name);
            let is_part = name == "prompt" && !wanted.is_empty() && found.contains(wanted);
            let is_any = name == "error" && wanted == ANY_ERROR;
            if found != wanted && !is_part && !is_any {
                let show = |value: &str| match value {
                    "" => format!("no {name}"),
                    _ => format!("{name}={}", brief(value)),
                };
                return Some(format!("expected {}, but got {}", show(wanted), show(found)));
            }
        }
        if let Some(surprise) = self.surprise(step) {
            return Some(surprise);
        }
        let (unmet, how) = self.unmet(step)?;
        let prompt = self.field("prompt");
        let in_prompt = unmet.places(prompt, Likeness::Literal).into_iter().any(|place| {
            !prompt[..place.start].ends_with(char::is_alphanumeric)
                && !prompt[place.end..].starts_with(char::is_alphanumeric)
        });
        let hint = if in_prompt { "; it is in the prompt, so write prompt = …" } else { "" };
        Some(format!("the output {how}{hint}"))
    }

    /// What fails a step unless the step says that it is meant.
    fn surprise(&self, step: &Step) -> Option<String> {
        let (status, error) = (self.field("status"), self.field("error"));
        let names_status = step.fields.contains_key("status");
        if let Some(pattern) = step.argument("wait_for") {
            let pattern = compile_pattern("wait_for", pattern).ok()?;
            let texts = [self.output.as_str(), self.field("prompt")];
            if !texts.iter().any(|text| pattern.is_match(text)) {
                return Some("no new output matched".to_owned());
            }
        } else if status == "running" && !names_status {
            let advice = r#"raise timeout, or write status = "running""#;
            return Some(format!("the program was still busy when the wait ran out; {advice}"));
        }
        let is_meant =
            names_status || step.names_ending() || step.argument("action") == Some("close");
        let ended_badly =
            status == "lost" || status == "completed" && self.field("exit_code") != "0";
        if ended_badly && !is_meant {
            return Some(
                "the program failed; if it should, write its exit_code or signal".to_owned(),
            );
        }
        (!error.is_empty() && !step.fields.contains_key("error"))
            .then(|| format!("the cell raised {error}; if it should, write error = {error:?}"))
    }
}
