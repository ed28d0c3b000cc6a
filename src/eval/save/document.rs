//! A saved workflow as TOML, with the comments that its reader needs.

use std::fmt::{self, Display, Formatter};

use toml::Value;

use super::furniture::Furniture;
use super::origin::Origin;
use super::steps::SavedStep;
use crate::eval::workflow::FORMAT;
use crate::protocol::{Exit, Status};

/// The value that stands for the fresh folder.
const FOLDER: &str = "fresh_folder";

pub struct Document {
    pub id: String,
    pub origin: Origin,
    pub furniture: Furniture,
    pub steps: Vec<SavedStep>,
}

impl Display for Document {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { id, origin, furniture, steps } = self;
        let advice = "Read it, then repeat it with `replhold eval FILE`.";
        writeln!(out, "# Saved from the session \"{id}\". {advice}")?;
        furniture.notes.iter().try_for_each(|note| comment(out, note))?;
        writeln!(out, "format = {FORMAT}\n# task = \"What an agent is to do, for --agent\"")?;
        if !furniture.setup.is_empty() {
            pair(out, "setup", furniture.setup.join("\n") + "\n")?;
        }
        if steps.iter().any(|step| origin.is_named_in(&step.text)) {
            writeln!(out, "\n# This stands where the steps named the session's folder in full.")?;
            writeln!(out, "[values]\n{FOLDER} = {{ run = \"pwd\" }}")?;
        }
        steps.iter().try_for_each(|step| self.write_step(out, step))?;
        writeln!(out, "\n# [[check]]\n# run = \"a command that must succeed afterwards\"")?;
        // Last, since they may be long.
        if !furniture.files.is_empty() {
            writeln!(out, "\n[files]")?;
        }
        for (name, content) in &furniture.files {
            writeln!(out, "{} = {content}", toml_edit::Key::new(name))?;
        }
        Ok(())
    }
}

impl Document {
    fn write_step(&self, out: &mut Formatter<'_>, step: &SavedStep) -> fmt::Result {
        writeln!(out, "{}", if step.is_only_note() { "" } else { "\n[[step]]" })?;
        if let Some(action) = step.action {
            pair(out, action, &*self.origin.relocate(&step.text, &format!("{{{{{FOLDER}}}}}")))?;
        }
        if let Some(cwd) = &step.cwd {
            let cwd = cwd.to_string_lossy();
            pair(out, "arguments.cwd", if cwd.is_empty() { "." } else { &cwd })?;
        }
        step.keys.iter().try_for_each(|(key, value)| pair(out, key, value.clone()))?;
        if step.is_running {
            pair(out, "status", Status::Running.as_str())?;
        }
        for (key, text) in [("expect", &step.expect), ("error", &step.error)] {
            text.iter().try_for_each(|text| pair(out, key, text.as_str()))?;
        }
        match &step.exit {
            Some(Exit::Code(code)) => pair(out, "exit_code", *code)?,
            Some(Exit::Signal(name)) => pair(out, "signal", name.as_str())?,
            None => {}
        }
        step.notes.iter().try_for_each(|note| comment(out, note))
    }
}

fn pair(out: &mut Formatter<'_>, key: &str, value: impl Into<Value>) -> fmt::Result {
    writeln!(out, "{key} = {}", value.into())
}

fn comment(out: &mut Formatter<'_>, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| writeln!(out, "# {line}"))
}
