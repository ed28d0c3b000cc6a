//! A workflow: a task, the steps that do it, and what must hold afterwards.

mod expectation;
mod file;
mod finding;
mod scalars;
mod step;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use expectation::Expectation;
pub use finding::{Likeness, numbers};
pub use scalars::{Alternatives, Content, Time};
use serde::{Deserialize, Serialize};
pub use step::Step;
pub use values::{Source, Values};

use crate::error::{Error, Result};
use crate::{refuse, sys};

pub const FORMAT: u32 = 1;

/// A workflow file as it was read, so that every run sees the same one.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkflowFile {
    /// As the user gave its path, or its name in the suite.
    pub name: String,
    /// The folder that holds it.
    pub folder: PathBuf,
    pub text: String,
}

#[derive(Clone)]
pub struct Workflow {
    pub file: WorkflowFile,
    pub task: Option<String>,
    pub needs: Vec<Alternatives>,
    pub agent_timeout: Duration,
    pub command_timeout: Duration,
    /// In the order written.
    pub values: Vec<(String, Source)>,
    pub env: BTreeMap<String, String>,
    pub files: BTreeMap<String, Content>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub steps: Vec<Step>,
    pub checks: Vec<WorkflowCheck>,
    pub answer: Vec<Expectation>,
    pub uses: Vec<Alternatives>,
    pub closes: Option<bool>,
    pub grades_steps: bool,
    pub kill_host: Option<KillHost>,
}

#[derive(Clone)]
pub struct WorkflowCheck {
    pub line: usize,
    pub run: String,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KillHost {
    pub when: String,
    pub task: String,
}

impl Workflow {
    /// Refuses a workflow that lacks what it is about to be used for.
    pub fn require(&self, with_agent: bool, with_baseline: bool) -> Result<()> {
        let name = &self.file.name;
        if (with_agent || with_baseline) && self.task.is_none() {
            return Err(fault(name, 1, "it has no task to give to an agent"));
        }
        if with_baseline && !self.has_outcome() {
            refuse!(
                "{name}: a baseline is graded on checks and its answer alone, and this has \
                 neither. Add a [[check]] or an [answer]."
            );
        }
        if with_agent && !self.has_outcome() && !self.has_graded_steps() && self.uses.is_empty() {
            refuse!("{name}: no agent could fail it. Add a [[check]], an [answer] or uses.");
        }
        if !with_agent && !with_baseline && self.steps.is_empty() {
            refuse!("{name}: it has no [[step]] to play. Add one, or pass --agent.");
        }
        Ok(())
    }

    /// Whether anything is graded that does not depend on sessions.
    pub fn has_outcome(&self) -> bool {
        !self.checks.is_empty() || !self.answer.is_empty()
    }

    pub fn has_graded_steps(&self) -> bool {
        self.grades_steps && !self.steps.is_empty()
    }

    pub fn missing_programs(&self) -> Vec<&Alternatives> {
        let path = sys::programs::search_path();
        let is_there = |name| sys::programs::on_path(name, &path).is_some();
        self.needs.iter().filter(|need| !need.names().any(is_there)).collect()
    }

    /// The same workflow as one run has it. Scripts are left alone, since they get variables.
    pub fn with(&self, values: &Values) -> Self {
        let mut filled = self.clone();
        let killed = filled.kill_host.as_mut().map(|kill| &mut kill.task);
        for text in filled.task.iter_mut().chain(killed).chain(filled.env.values_mut()) {
            *text = values.fill(text);
        }
        for content in filled.files.values_mut() {
            if let Content::Text(text) = content {
                *text = values.fill(text);
            }
        }
        for step in &mut filled.steps {
            step.fill(values);
        }
        let of_checks = filled.checks.iter_mut().flat_map(|check| &mut check.expectations);
        for expectation in of_checks.chain(&mut filled.answer) {
            *expectation = expectation.with(values);
        }
        filled
    }

    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        let of_steps = self.steps.iter().flat_map(|step| &step.expectations);
        of_steps.chain(self.checks.iter().flat_map(|check| &check.expectations)).chain(&self.answer)
    }

    /// Whether an agent is shown this text, in its task, its files or its variables.
    pub fn shows_agent(&self, text: &str) -> bool {
        let tasks = self.task.iter().chain(self.kill_host.iter().map(|kill| &kill.task));
        let files = self.files.values().filter_map(Content::text);
        tasks.chain(self.env.values()).map(String::as_str).chain(files).any(|it| it.contains(text))
    }
}

fn fault(name: &str, line: usize, cause: &str) -> Error {
    Error::Refused(format!("{name}, line {line}: {cause}. Fix the file."))
}

/// An error's message, to stand within a [`fault`].
fn cause(error: Error) -> String {
    error.to_string().trim_end_matches('.').to_owned()
}
