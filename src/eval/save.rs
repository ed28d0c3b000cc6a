//! Writing a session's records as a workflow.

use std::fmt::Write;

use regex::Regex;
use toml::Value;

use super::recording::{Exchange, Recording};
use super::workflow::FORMAT;
use crate::client::Client;
use crate::error::Result;
use crate::kernel::history::Cell;
use crate::programs::passwords;
use crate::protocol::{Exit, Status};
use crate::refuse;
use crate::store::events::Logged;
use crate::store::{Reason, Run};

/// Output that is unlikely to be the same next time: addresses, dates, timings, pids and paths.
const FLEETING: &str = r"(?i)0x[0-9a-f]{4}|\d:\d\d|\d{4}-\d\d-|\d ?(ms|µs|s|sec|seconds)\b|(process|pid|thread)\W*\d|/\S+/";
const EXPECTED_CHARS: usize = 80;

struct WorkflowWriter<'a> {
    recording: &'a Recording,
    fleeting: Option<Regex>,
    text: String,
    unrecorded: usize,
}

pub async fn as_workflow(client: &Client, run: Run) -> Result<String> {
    let recording = Recording::take(client, run).await?;
    let id = &recording.meta.id;
    if recording.is_partial {
        refuse!(
            "The first input of session \"{id}\" has been dropped from its log, so it cannot be \
             repeated. Raise max_transcript_mb to keep more of later sessions."
        );
    }
    let text = format!(
        "# Saved from the session \"{id}\". Read it, then repeat it with `replhold eval FILE`.\n\
         format = {FORMAT}\n\
         # task = \"What an agent is to do, for --agent\"\n"
    );
    let mut writer = WorkflowWriter {
        recording: &recording,
        fleeting: Regex::new(FLEETING).ok(),
        text,
        unrecorded: 0,
    };
    match recording.meta.kernel {
        Some(_) if recording.cells.is_empty() => {
            refuse!("The kernel \"{id}\" has run no cell, so there is nothing to save.")
        }
        Some(ref kernel) if kernel.runtime.is_joined() => {
            refuse!(
                "The kernel \"{id}\" is somebody else's, and a workflow cannot repeat its state."
            )
        }
        Some(_) => writer.cells(),
        None => recording.exchanges.iter().for_each(|exchange| writer.exchange(exchange)),
    }
    Ok(writer.text + "\n# [[check]]\n# run = \"a command that must succeed afterwards\"\n")
}

impl WorkflowWriter<'_> {
    fn line(&mut self, line: &str) {
        let _ = writeln!(self.text, "{line}");
    }

    fn key(&mut self, key: &str, value: impl Into<Value>) {
        self.line(&format!("{key} = {}", value.into()));
    }

    fn step(&mut self, key: &str, value: impl Into<Value>) {
        self.line("\n[[step]]");
        self.key(key, value);
    }

    /// The history has every cell that led to the state, also those run before a restore or fork.
    fn cells(&mut self) {
        let Recording { cells, exchanges, meta, .. } = self.recording;
        let runtime = meta.kernel.as_ref().map(|it| &it.runtime).filter(|it| !it.is_python());
        let is_cell = |exchange: &&Exchange| matches!(exchange.act.event, Logged::Cell { .. });
        for Cell { number, code, outcome, .. } in cells {
            self.step("cell", code.as_str());
            if let Some(runtime) = runtime {
                self.key("arguments.kernel", runtime.name());
            }
            let own =
                exchanges.iter().rposition(|it| it.act.event == Logged::Cell { number: *number });
            let from_it = own.map_or(&[][..], |index| &exchanges[index..]);
            let count = from_it.iter().skip(1).take_while(|it| !is_cell(it)).count();
            let mut during: Vec<_> = from_it.iter().take(count + 1).collect();
            let closing = during.pop_if(|it| is_control(it, "close"));
            match during.split_first() {
                Some((first, rest)) => {
                    self.result(first);
                    rest.iter().for_each(|exchange| self.exchange(exchange));
                }
                None => self.expect(outcome.as_ref().map_or("", |outcome| &outcome.output)),
            }
            if let Some(error) = outcome.as_ref().and_then(|outcome| outcome.error.as_deref()) {
                self.key("error", error);
            }
            closing.into_iter().for_each(|exchange| self.exchange(exchange));
        }
    }

    fn exchange(&mut self, exchange: &Exchange) {
        let Recording { meta, ending, .. } = self.recording;
        match &exchange.act.event {
            Logged::Start => {
                self.step("exec", meta.command.as_str());
                if passwords::has_mask(&meta.command) {
                    self.line("# Its password was masked. Put a variable in place of ***.");
                }
                self.line("# It runs in a fresh folder. Add its inputs under [files], or go back:");
                let cwd = meta.cwd.to_string_lossy().into_owned();
                self.line(&format!("# arguments.cwd = {}", serde_json::Value::from(cwd)));
            }
            Logged::Input { raw: false, text: Some(text), .. } => self.step("send", text.as_str()),
            Logged::Input { raw: false, text: None, .. } => self.placeholder("send_env"),
            Logged::Input { raw: true, text, keys } => {
                match text.as_deref() {
                    // A key that types a character is not logged either.
                    Some("") if !keys.is_empty() => self.line("\n[[step]]"),
                    None | Some("") => self.placeholder("raw_env"),
                    Some(text) => self.step("raw", text),
                }
                if !keys.is_empty() {
                    self.key("keys", keys.clone());
                }
            }
            Logged::Control { action } if action == "resize" => {
                self.line("\n# The terminal was resized here; the size is not recorded.");
                return self.line(
                    "# [[step]]\n# control = \"resize\"\n# arguments = { columns = 80, rows = 24 }",
                );
            }
            Logged::Control { action } => {
                if ending.as_ref().is_none_or(|ending| ending.reason == Reason::Closed)
                    || !self.is_after_exit(exchange)
                {
                    self.step("control", action.as_str());
                }
                if action == "close" || self.is_after_exit(exchange) {
                    return;
                }
            }
            _ => return,
        }
        self.result(exchange);
    }

    fn placeholder(&mut self, key: &str) {
        self.unrecorded += 1;
        self.line("\n# This input was not recorded: the program did not show it, so it may be a");
        self.line("# password. Set the variable, or drop `_env` and write the input in its place.");
        self.line("[[step]]");
        self.key(key, format!("UNRECORDED_INPUT_{}", self.unrecorded));
    }

    fn is_after_exit(&self, exchange: &Exchange) -> bool {
        let exchanges = &self.recording.exchanges;
        let before = exchanges.iter().take_while(|it| !std::ptr::eq(*it, exchange));
        let ended = self.recording.ending.as_ref().is_some_and(|it| it.at_ms < exchange.act.at_ms);
        ended || before.flat_map(|it| &it.replies).any(|(status, _)| !status.is_live())
    }

    /// Whether the program's exit is the outcome of this exchange.
    fn exit_after(&self, exchange: &Exchange) -> Option<&Exit> {
        let ending = self.recording.ending.as_ref().filter(|it| it.reason == Reason::Exited)?;
        let is_act = |it: &&Exchange| match &it.act.event {
            Logged::Control { action } => action != "close" && !self.is_after_exit(it),
            _ => true,
        };
        let last = self.recording.exchanges.iter().rfind(is_act)?;
        ending.exit.as_ref().filter(|_| std::ptr::eq(last, exchange))
    }

    fn result(&mut self, exchange: &Exchange) {
        let exit = self.exit_after(exchange).cloned();
        let last = exchange.replies.last().map(|(status, _)| *status);
        let is_banner = exchange.act.event == Logged::Start && last == Some(Status::AwaitingInput);
        if exit.is_none() && last == Some(Status::Running) {
            // Its first line comes soonest; how far it got was a matter of time.
            self.key("status", Status::Running.as_str());
            return self.expect(exchange.output.trim_start().lines().next().unwrap_or_default());
        }
        if !is_banner {
            self.expect(&exchange.output);
        }
        let was_busy = exchange.replies.iter().find(|(status, _)| *status == Status::Running);
        if let Some((_, since)) = was_busy {
            let until = exchange.replies.iter().map(|(_, at_ms)| at_ms).max().unwrap_or(since);
            let seconds = (60 + (until - since) / 500).min(86_400);
            self.key("timeout", format!("{seconds}s"));
        }
        match exit {
            Some(Exit::Code(code)) => self.key("exit_code", code),
            Some(Exit::Signal(name)) => self.key("signal", name),
            None => {}
        }
    }

    /// Expects the last line that says something, and is likely to say it again.
    fn expect(&mut self, output: &str) {
        let is_steady = |line: &&str| {
            line.contains(char::is_alphanumeric)
                && !self.fleeting.as_ref().is_some_and(|fleeting| fleeting.is_match(line))
        };
        // A count of rows says less than the rows do.
        let is_count = |line: &&str| line.starts_with('(') && line.contains(" row");
        let mut lines = output.lines().rev().take(5).map(str::trim).filter(|line| !is_count(line));
        if let Some(line) = lines.find(is_steady) {
            self.key("expect", line.chars().take(EXPECTED_CHARS).collect::<String>());
        }
    }
}

fn is_control(exchange: &Exchange, wanted: &str) -> bool {
    matches!(&exchange.act.event, Logged::Control { action } if action == wanted)
}
