//! A saved workflow as TOML, with the comments that its reader needs.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use toml::Value;

use super::origin::{FRESH_FOLDER, Origin};
use super::setup::Setup;
use super::steps::SavedStep;
use crate::eval::workflow::FORMAT;
use crate::protocol::{Exit, Status};

pub struct Document {
    pub id: String,
    pub cwd: PathBuf,
    pub origin: Origin,
    pub setup: Setup,
    pub steps: Vec<SavedStep>,
}

impl Display for Document {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { id, origin, setup, steps, .. } = self;
        let advice = "Read it, then repeat it with `replhold eval FILE`.";
        writeln!(out, "# Saved from the session \"{id}\". {advice}")?;
        setup.warnings.iter().try_for_each(|warning| comment(out, warning))?;
        writeln!(out, "format = {FORMAT}\n# task = \"What an agent is to do, for --agent\"")?;
        if !setup.script.is_empty() {
            pair(out, "setup", setup.script.join("\n") + "\n")?;
        }
        let mut texts = steps.iter().flat_map(|step| step.python.iter().chain([&step.text]));
        if setup.is_relocated || texts.any(|text| origin.is_named_in(text)) {
            let name = FRESH_FOLDER.trim_matches(['{', '}']);
            writeln!(out, "\n# This stands where the session's folder was named in full.")?;
            writeln!(out, "[values]\n{name} = {{ folder = true }}")?;
        }
        steps.iter().try_for_each(|step| self.write_step(out, step))?;
        writeln!(out, "\n# [[check]]\n# run = \"a command that must succeed afterwards\"")?;
        // Last, since they may be long.
        if !setup.files.is_empty() {
            writeln!(out, "\n[files]")?;
        }
        for (name, content) in &setup.files {
            writeln!(out, "{} = {content}", toml_edit::Key::new(name))?;
        }
        Ok(())
    }
}

impl Document {
    /// With `is_thorough`, they include every expectation that was dropped.
    pub fn warnings(&self, is_thorough: bool) -> Vec<String> {
        let mut all = self.setup.warnings.clone();
        for (step, number) in self.steps.iter().filter(|step| !step.is_only_note()).zip(1..) {
            let dropped = step.dropped.iter().filter(|_| is_thorough).map(ToString::to_string);
            let own = dropped.chain(step.warnings.iter().map(ToString::to_string));
            all.extend(own.map(|warning| format!("step {number}: {warning}")));
        }
        all
    }

    fn write_step(&self, out: &mut Formatter<'_>, step: &SavedStep) -> fmt::Result {
        writeln!(out, "{}", if step.is_only_note() { "" } else { "\n[[step]]" })?;
        if let Some(action) = step.action {
            pair(out, action, &*self.origin.relocate(&step.text, FRESH_FOLDER))?;
        }
        if let Some(python) = &step.python {
            pair(out, "arguments.python", &*self.origin.relocate(python, FRESH_FOLDER))?;
        }
        if let Some(cwd) = &step.cwd {
            let cwd = cwd.to_string_lossy();
            pair(out, "arguments.cwd", if cwd.is_empty() { "." } else { &cwd })?;
        }
        step.keys.iter().try_for_each(|(key, value)| pair(out, key, value.clone()))?;
        if step.is_running {
            pair(out, "status", Status::Running.as_str())?;
        }
        step.expect.iter().try_for_each(|(key, text)| pair(out, key, text.as_str()))?;
        step.error.iter().try_for_each(|error| pair(out, "error", error.as_str()))?;
        match &step.exit {
            Some(Exit::Code(code)) => pair(out, "exit_code", *code)?,
            Some(Exit::Signal(name)) => pair(out, "signal", name.as_str())?,
            None => {}
        }
        if step.action == Some("exec") {
            let cwd = serde_json::Value::from(self.cwd.to_string_lossy());
            writeln!(out, "# It runs in a fresh folder. To go back:\n# arguments.cwd = {cwd}")?;
        }
        step.dropped.iter().try_for_each(|cause| comment(out, &cause.to_string()))?;
        step.warnings.iter().try_for_each(|warning| comment(out, warning))?;
        step.notes.iter().try_for_each(|note| comment(out, note))
    }
}

fn pair(out: &mut Formatter<'_>, key: &str, value: impl Into<Value>) -> fmt::Result {
    writeln!(out, "{key} = {}", value.into())
}

fn comment(out: &mut Formatter<'_>, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| writeln!(out, "# {line}"))
}
