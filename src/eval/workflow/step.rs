//! One `[[step]]`: a tool call, and what its reply must say.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::cause;
use super::expectation::{self, Expectation, Numeral};
use super::scalars::{Texts, Time};
use super::values::{self, Values};
use crate::eval::brief;
use crate::protocol::{Name, Status, compile_pattern};
use crate::terminal::keys;
use crate::tools::{Catalog, Menu};

#[derive(Clone)]
pub struct Step {
    pub line: usize,
    /// Says which step this is, without giving away input that came from the environment.
    pub label: String,
    pub tool: &'static str,
    pub arguments: Map<String, Value>,
    pub timeout: Option<Duration>,
    pub expectations: Vec<Expectation>,
    /// Header fields. An empty value stands for the field being absent.
    pub fields: BTreeMap<&'static str, String>,
    /// Whether an agent must get its expected output too, if the step says.
    pub graded: Option<bool>,
    /// Its input came from the environment.
    pub is_secret: bool,
    /// The server is killed first.
    pub kills_host: bool,
}

impl Step {
    pub(super) fn fill(&mut self, values: &Values) {
        for text in self.fields.values_mut().chain([&mut self.label]) {
            *text = values.fill(text);
        }
        for expectation in &mut self.expectations {
            *expectation = expectation.with(values);
        }
        for (name, argument) in &mut self.arguments {
            match (name.as_str(), argument) {
                ("input", _) if self.is_secret => {}
                ("wait_for" | "grep", Value::String(text)) => *text = values.fill_pattern(text),
                (_, argument) => fill_texts(argument, values),
            }
        }
    }

    pub fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }

    pub fn can_start_session(&self) -> bool {
        matches!(self.tool, "shell_exec" | "kernel_exec" | "kernel_state")
    }

    pub fn expects_to_run_on(&self) -> bool {
        self.fields.get("status").is_some_and(|status| status == Status::Running.as_str())
    }

    pub fn names_ending(&self) -> bool {
        self.fields.contains_key("exit_code") || self.fields.contains_key("signal")
    }
}

fn fill_texts(argument: &mut Value, values: &Values) {
    match argument {
        Value::String(text) => *text = values.fill(text),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_texts(item, values)),
        Value::Object(items) => items.values_mut().for_each(|item| fill_texts(item, values)),
        _ => {}
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    exec: Option<String>,
    send: Option<String>,
    send_env: Option<String>,
    raw: Option<String>,
    raw_env: Option<String>,
    keys: Option<Texts>,
    cell: Option<String>,
    control: Option<String>,
    read: bool,
    wait_for: Option<String>,
    tool: Option<String>,
    kill_host: bool,

    session: Option<Name>,
    arguments: Map<String, Value>,
    timeout: Option<Time>,
    graded: Option<bool>,

    expect: Texts,
    reject: Texts,
    matches: Texts,
    equals: Option<String>,
    number: Option<Numeral>,
    tolerance: Option<Numeral>,
    status: Option<Status>,
    prompt: Option<String>,
    prompt_type: Option<String>,
    exit_code: Option<u8>,
    signal: Option<String>,
    transaction: Option<String>,
    error: Option<String>,
    screen: Option<bool>,
    restarted: Option<bool>,
}

/// The key that asks for it, its tool, and its argument if it has one.
type Action = (&'static str, &'static str, Option<(&'static str, String)>);

impl Written {
    /// The error is the cause, for the caller to place.
    pub fn into_step(self, line: usize, earlier: &[Step]) -> Result<Step, String> {
        let (key, tool, argument) = self.action()?;
        let shown = self.send_env.as_ref().or(self.raw_env.as_ref());
        let label = match shown.or(argument.as_ref().map(|(_, text)| text)) {
            Some(text) => format!("{key} {}", brief(text)),
            None => key.to_owned(),
        };
        let fields = self.fields()?;
        let mut arguments = self.arguments;
        arguments.extend(argument.map(|(name, text)| (name.to_owned(), text.into())));
        if let Some(Texts(pressed)) = self.keys {
            pressed.iter().try_for_each(|key| keys::encode(key, false).map(drop)).map_err(cause)?;
            arguments.insert("keys".to_owned(), pressed.into());
        }
        if let Some(session) = self.session {
            arguments.insert("session_id".to_owned(), session.as_str().into());
        }
        check_arguments(tool, &arguments)?;
        let Self { expect, reject, matches, equals, number, tolerance, .. } = self;
        let keys = expectation::Written { expect, reject, matches, equals, number, tolerance };
        let step = Step {
            line,
            label,
            tool,
            arguments,
            timeout: self.timeout.map(|time| time.0),
            expectations: keys.into_expectations()?,
            fields,
            graded: self.graded,
            is_secret: shown.is_some(),
            kills_host: self.kill_host,
        };
        if earlier.is_empty() && !step.can_start_session() {
            return Err(format!("{key} needs a session, so begin with an exec or a cell"));
        }
        Ok(step)
    }

    fn action(&self) -> Result<Action, String> {
        let from_environment = |variable: &Option<String>| {
            let unset =
                |name| format!("the variable {name} is not set. Set it, or write the input");
            variable.as_ref().map(|name| std::env::var(name).map_err(|_| unset(name))).transpose()
        };
        let with_text = [
            ("exec", "shell_exec", "command", self.exec.clone()),
            ("send", "shell_send", "input", self.send.clone()),
            ("send_env", "shell_send", "input", from_environment(&self.send_env)?),
            ("raw", "shell_send_raw", "input", self.raw.clone()),
            ("raw_env", "shell_send_raw", "input", from_environment(&self.raw_env)?),
            ("cell", "kernel_exec", "code", self.cell.clone()),
            ("control", "session_control", "action", self.control.clone()),
            ("wait_for", "session_read", "wait_for", self.wait_for.clone()),
        ];
        let mut actions: Vec<Action> = with_text
            .into_iter()
            .filter_map(|(key, tool, name, text)| Some((key, tool, Some((name, text?)))))
            .collect();
        if self.keys.is_some() && self.raw.is_none() && self.raw_env.is_none() {
            actions.push(("keys", "shell_send_raw", None));
        }
        if self.read && self.wait_for.is_none() {
            actions.push(("read", "session_read", None));
        }
        if self.kill_host {
            actions.push(("kill_host", "session_list", None));
        }
        if let Some(name) = &self.tool {
            let names = Catalog::of(Menu::All).names();
            let known = names.iter().find(|known| *known == name);
            let tool = known.ok_or_else(|| format!("tool must be one of {}", names.join(", ")))?;
            actions.push((tool, tool, None));
        }
        if let Some(pattern) = &self.wait_for {
            let pattern = Values::stand_ins(values::names_in(pattern)).fill(pattern);
            compile_pattern("wait_for", &pattern).map_err(cause)?;
        }
        one_of("control", &self.control, &["interrupt", "pause", "resume", "resize", "close"])?;
        match &actions[..] {
            [only] => Ok(only.clone()),
            [] => Err("a step needs one of exec, send, send_env, raw, raw_env, keys, cell, \
                       control, read, wait_for, tool or kill_host"
                .to_owned()),
            [(first, ..), (second, ..), ..] => {
                Err(format!("{first} and {second} each need a [[step]] of their own"))
            }
        }
    }

    fn fields(&self) -> Result<BTreeMap<&'static str, String>, String> {
        one_of("prompt_type", &self.prompt_type, &["password", "continuation", ""])?;
        one_of("transaction", &self.transaction, &["none", "open", "failed", "rolled_back", ""])?;
        let flag = |set: bool| if set { "true" } else { "" }.to_owned();
        let fields = [
            ("status", self.status.map(|status| status.as_str().to_owned())),
            ("prompt", self.prompt.clone()),
            ("prompt_type", self.prompt_type.clone()),
            ("exit_code", self.exit_code.map(|code| code.to_string())),
            ("signal", self.signal.clone()),
            ("transaction", self.transaction.clone()),
            ("error", self.error.clone()),
            ("screen", self.screen.map(flag)),
            ("restarted", self.restarted.map(flag)),
        ];
        Ok(fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

fn one_of(key: &str, value: &Option<String>, choices: &[&str]) -> Result<(), String> {
    match value {
        Some(value) if !choices.contains(&value.as_str()) => {
            Err(format!("{key} must be one of {choices:?}, not {}", brief(value)))
        }
        _ => Ok(()),
    }
}

fn check_arguments(tool: &str, arguments: &Map<String, Value>) -> Result<(), String> {
    let catalog = Catalog::of(Menu::All);
    let names = catalog.find(tool).map_err(cause)?.argument_names();
    match arguments.keys().find(|given| !names.contains(&given.as_str())) {
        Some(given) => Err(format!("{tool} has no argument {given:?}; it takes {names:?}")),
        None => Ok(()),
    }
}
