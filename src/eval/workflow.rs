//! A workflow file. Everything that can be wrong with one is found here, before anything runs.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::step::{Step, Written};
use super::values::{Texts, Time};
use crate::error::{Doing, Error, Result};
use crate::refuse;
use crate::store::settings::parse_toml;

pub const FORMAT: u32 = 1;

pub struct Workflow {
    pub path: PathBuf,
    pub task: Option<String>,
    pub agent_timeout: Duration,
    pub command_timeout: Duration,
    pub env: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub steps: Vec<Step>,
    pub checks: Vec<WorkflowCheck>,
}

pub struct WorkflowCheck {
    pub line: usize,
    pub run: String,
    pub expect: Vec<String>,
}

#[derive(Deserialize)]
struct Versioned {
    format: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: u32,
    task: Option<String>,
    agent_timeout: Option<Time>,
    command_timeout: Option<Time>,
    setup: Option<String>,
    teardown: Option<String>,
    env: BTreeMap<String, Spanned<String>>,
    files: BTreeMap<String, Spanned<String>>,
    step: Vec<Spanned<Written>>,
    check: Vec<Spanned<WrittenCheck>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCheck {
    run: String,
    #[serde(default)]
    expect: Texts,
}

impl Workflow {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).doing(format_args!("read {}", path.display()))?;
        // Spans count in the text as it was parsed.
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}').as_bytes();
        let line_of = |span: std::ops::Range<usize>| {
            memchr::memchr_iter(b'\n', &text[..span.start.min(text.len())]).count() + 1
        };
        let fault = |line, cause: &str| fault(path, line, cause);

        // Before the rest, since a newer format may have keys that this one lacks.
        if let Some(format) = parse_toml::<Versioned>(path, &bytes)?.format
            && *format.get_ref() != FORMAT
        {
            let cause = format!("this replhold reads format {FORMAT}, not {format}");
            return Err(fault(line_of(format.span()), &cause));
        }
        let file: File = parse_toml(path, &bytes)?;

        for (name, value) in &file.env {
            if name.is_empty() || name.contains(['=', '\0']) || value.get_ref().contains('\0') {
                let cause =
                    format!("{name:?} cannot be set: its name is empty, or it holds = or NUL");
                return Err(fault(line_of(value.span()), &cause));
            }
        }
        for (name, content) in &file.files {
            let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            if Path::new(name).file_name().is_none() || !Path::new(name).components().all(is_inside)
            {
                let cause = format!("{name:?} is not a file within the workflow's fresh folder");
                return Err(fault(line_of(content.span()), &cause));
            }
        }
        let mut steps = Vec::new();
        for written in file.step {
            let line = line_of(written.span());
            let step = written.into_inner().into_step(line, &steps);
            steps.push(step.map_err(|cause| fault(line, &cause))?);
        }
        let mut checks = Vec::new();
        for written in file.check {
            let line = line_of(written.span());
            let WrittenCheck { run, expect } = written.into_inner();
            if run.trim().is_empty() {
                return Err(fault(line, "run is empty, so this check could never fail"));
            }
            checks.push(WorkflowCheck { line, run, expect: expect.0 });
        }
        if steps.is_empty() && checks.is_empty() {
            return Err(fault(1, "it has no [[step]] and no [[check]]"));
        }
        let plain = |map: BTreeMap<String, Spanned<String>>| {
            map.into_iter().map(|(name, value)| (name, value.into_inner())).collect()
        };
        Ok(Self {
            path: path.to_owned(),
            task: file.task.filter(|task| !task.trim().is_empty()),
            agent_timeout: file.agent_timeout.map_or(Duration::from_secs(600), |time| time.0),
            command_timeout: file.command_timeout.map_or(Duration::from_secs(120), |time| time.0),
            env: plain(file.env),
            files: plain(file.files),
            setup: file.setup,
            teardown: file.teardown,
            steps,
            checks,
        })
    }

    /// Refuses a workflow that lacks what it is about to be used for.
    pub fn require(&self, with_agent: bool, with_baseline: bool) -> Result<()> {
        if (with_agent || with_baseline) && self.task.is_none() {
            return Err(fault(&self.path, 1, "it has no task to give to an agent"));
        }
        if with_baseline && self.checks.is_empty() {
            refuse!(
                "{}: a baseline is graded on checks alone, and it has none. Add a [[check]].",
                self.path.display()
            );
        }
        if !with_agent && !with_baseline && self.steps.is_empty() {
            refuse!(
                "{}: it has no [[step]] to play. Add one, or pass --agent.",
                self.path.display()
            );
        }
        Ok(())
    }
}

fn fault(path: &Path, line: usize, cause: &str) -> Error {
    Error::Refused(format!("{}, line {line}: {cause}. Fix the file.", path.display()))
}
