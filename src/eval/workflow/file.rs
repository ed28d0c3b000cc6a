//! Reading a workflow file. Everything that can be wrong with one is found here, before anything runs.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::expectation::{self, Numeral};
use super::scalars::{Alternatives, Content, Texts, Time};
use super::values::{self, Source};
use super::{Expectation, FORMAT, KillHost, Workflow, WorkflowCheck, WorkflowFile, fault, step};
use crate::error::{Doing, Error, Result};
use crate::store::settings::parse_toml;

const TOP_KEYS: [&str; 9] = [
    "task",
    "needs",
    "uses",
    "closes",
    "grade_steps",
    "setup",
    "teardown",
    "agent_timeout",
    "command_timeout",
];

#[derive(Deserialize)]
struct Versioned {
    format: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    #[serde(rename = "format")]
    _format: u32,
    task: Option<Spanned<String>>,
    needs: Texts,
    agent_timeout: Option<Time>,
    command_timeout: Option<Time>,
    setup: Option<Spanned<String>>,
    teardown: Option<Spanned<String>>,
    values: BTreeMap<String, Spanned<values::Written>>,
    env: BTreeMap<String, Spanned<String>>,
    files: BTreeMap<String, Spanned<Content>>,
    step: Vec<Spanned<step::Written>>,
    check: Vec<Spanned<WrittenCheck>>,
    answer: Option<Spanned<expectation::Written>>,
    uses: Texts,
    closes: Option<bool>,
    grade_steps: Option<bool>,
    kill_host: Option<Spanned<KillHost>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenCheck {
    run: String,
    expect: Texts,
    reject: Texts,
    matches: Texts,
    equals: Option<String>,
    number: Option<Numeral>,
    tolerance: Option<Numeral>,
}

/// The cause of a fault, for [`Reader::read`] to place.
type Checked<T> = std::result::Result<T, String>;

struct Reader<'a> {
    file: &'a WorkflowFile,
    values: Vec<(String, Source)>,
}

impl WorkflowFile {
    pub fn read(path: &Path, name: String) -> Result<Self> {
        let bytes = std::fs::read(path).doing(format_args!("read {name}"))?;
        // This names the line at which a file is not UTF-8, and does so before the rest, since a
        // newer format may have keys that this one lacks.
        let versioned: Versioned = parse_toml(name.as_ref(), &bytes)?;
        // Spans count in the text as it was parsed.
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let path = std::path::absolute(path).doing("find the workflow's folder")?;
        let file = Self { name, folder: path.parent().unwrap_or(&path).to_owned(), text };
        let reader = Reader { file: &file, values: Vec::new() };
        reader.read_any(versioned.format, |format| match format {
            FORMAT => Ok(()),
            _ => Err(format!("this replhold reads format {FORMAT}, not {format}")),
        })?;
        Ok(file)
    }

    pub fn parse(&self) -> Result<Workflow> {
        let written: Written =
            parse_toml(self.name.as_ref(), self.text.as_bytes()).map_err(explain_placing)?;
        let mut reader = Reader { file: self, values: Vec::new() };
        reader.read_values(written.values)?;
        let reader = &reader;

        let mut steps = Vec::new();
        for step in written.step {
            let line = reader.line_of(&step);
            steps.push(reader.read(step, |step| {
                let step = step.into_step(line, &steps)?;
                reader.check_expectations(&step.expectations).map(|()| step)
            })?);
        }
        let checks = written.check.into_iter().map(|check| reader.read_check(check));
        let script = |script: String| reader.check_script(&script).map(|()| script);
        let task =
            reader.read_any(written.task, |task| reader.check_names(&task).map(|()| task))?;
        let seconds =
            |time: Option<Time>, usual| time.map_or(Duration::from_secs(usual), |it| it.0);
        let workflow = Workflow {
            file: self.clone(),
            task: task.filter(|task| !task.trim().is_empty()),
            needs: written.needs.0.into_iter().map(Alternatives).collect(),
            agent_timeout: seconds(written.agent_timeout, 600),
            command_timeout: seconds(written.command_timeout, 120),
            values: reader.values.clone(),
            env: reader.read_each(written.env, |name, value| reader.check_variable(name, value))?,
            files: reader.read_each(written.files, |name, it| reader.check_file(name, it))?,
            setup: reader.read_any(written.setup, script)?,
            teardown: reader.read_any(written.teardown, script)?,
            steps,
            checks: checks.collect::<Result<_>>()?,
            answer: reader.read_any(written.answer, |it| reader.answer(it))?.unwrap_or_default(),
            uses: written.uses.0.into_iter().map(Alternatives).collect(),
            closes: written.closes,
            grades_steps: written.grade_steps.unwrap_or(true),
            kill_host: reader.read_any(written.kill_host, |kill| {
                reader.check_script(&kill.when).and(reader.check_names(&kill.task)).map(|()| kill)
            })?,
        };
        if workflow.steps.is_empty() && !workflow.has_outcome() && workflow.uses.is_empty() {
            return Err(fault(&self.name, 1, "it has no [[step]], no [[check]] and no [answer]"));
        }
        Ok(workflow)
    }
}

/// In TOML, a key that follows a table's header belongs to that table.
fn explain_placing(error: Error) -> Error {
    let message = error.to_string();
    match TOP_KEYS.iter().find(|key| message.contains(&format!("unknown field `{key}`"))) {
        Some(key) => Error::Refused(format!("{message} {key} belongs above the first [table].")),
        None => error,
    }
}

impl Reader<'_> {
    fn line_of<T>(&self, item: &Spanned<T>) -> usize {
        let text = self.file.text.as_bytes();
        memchr::memchr_iter(b'\n', &text[..item.span().start.min(text.len())]).count() + 1
    }

    fn read<T, U>(&self, item: Spanned<T>, convert: impl FnOnce(T) -> Checked<U>) -> Result<U> {
        let line = self.line_of(&item);
        convert(item.into_inner()).map_err(|cause| fault(&self.file.name, line, &cause))
    }

    fn read_any<T, U>(
        &self,
        item: Option<Spanned<T>>,
        convert: impl FnOnce(T) -> Checked<U>,
    ) -> Result<Option<U>> {
        item.map(|item| self.read(item, convert)).transpose()
    }

    fn read_each<T>(
        &self,
        table: BTreeMap<String, Spanned<T>>,
        check: impl Fn(&str, &T) -> Checked<()>,
    ) -> Result<BTreeMap<String, T>> {
        let read = |(name, item): (String, _)| {
            self.read(item, |item| check(&name, &item).map(|()| (name, item)))
        };
        table.into_iter().map(read).collect()
    }

    fn read_values(&mut self, table: BTreeMap<String, Spanned<values::Written>>) -> Result<()> {
        let mut table = Vec::from_iter(table);
        table.sort_by_key(|(_, value)| value.span().start);
        for (name, value) in table {
            let source = self.read(value, |value| match value.into_source(&name)? {
                Source::Script(script) => {
                    self.check_script(&script).map(|()| Source::Script(script))
                }
                source => Ok(source),
            })?;
            self.values.push((name, source));
        }
        Ok(())
    }

    fn read_check(&self, check: Spanned<WrittenCheck>) -> Result<WorkflowCheck> {
        let line = self.line_of(&check);
        self.read(check, |check| {
            let WrittenCheck { run, expect, reject, matches, equals, number, tolerance } = check;
            if run.trim().is_empty() {
                return Err("run is missing or empty, so this check could never fail".to_owned());
            }
            self.check_script(&run)?;
            let keys = expectation::Written { expect, reject, matches, equals, number, tolerance };
            let expectations = keys.into_expectations()?;
            self.check_expectations(&expectations)?;
            Ok(WorkflowCheck { line, run, expectations })
        })
    }

    fn answer(&self, written: expectation::Written) -> Checked<Vec<Expectation>> {
        let expectations = written.into_expectations()?;
        if expectations.is_empty() {
            return Err("[answer] needs one of expect, matches, equals or number".to_owned());
        }
        self.check_expectations(&expectations).map(|()| expectations)
    }

    fn check_variable(&self, name: &str, value: &str) -> Checked<()> {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            return Err(format!("{name:?} cannot be set: its name is empty, or it holds = or NUL"));
        }
        self.check_needs_no_script(value)
    }

    fn check_file(&self, name: &str, content: &Content) -> Checked<()> {
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if Path::new(name).file_name().is_none() || !Path::new(name).components().all(is_inside) {
            return Err(format!("{name:?} is not a file within the workflow's fresh folder"));
        }
        self.check_needs_no_script(content.text().unwrap_or_default())
    }

    fn source(&self, name: &str) -> Option<&Source> {
        self.values.iter().find(|(known, _)| known == name).map(|(_, source)| source)
    }

    fn check_needs_no_script(&self, text: &str) -> Checked<()> {
        match values::names_in(text).find(|it| matches!(self.source(it), Some(Source::Script(_)))) {
            Some(name) => Err(format!("{name} is only worked out after this is needed")),
            None => Ok(()),
        }
    }

    fn check_script(&self, script: &str) -> Checked<()> {
        match values::names_in(script).find(|name| self.source(name).is_some()) {
            Some(name) => Err(format!("a script gets {{{{{name}}}}} as a variable: \"${name}\"")),
            None => Ok(()),
        }
    }

    /// A file without `[values]` may have meant such a name as it stands.
    fn check_names(&self, text: &str) -> Checked<()> {
        match values::names_in(text).find(|name| self.source(name).is_none()) {
            Some(name) if !self.values.is_empty() => Err(format!("[values] has no {name}")),
            _ => Ok(()),
        }
    }

    fn check_expectations(&self, expectations: &[Expectation]) -> Checked<()> {
        let known = values::Values::stand_ins(self.values.iter().map(|(name, _)| name.as_str()));
        expectations
            .iter()
            .try_for_each(|it| self.check_names(it.text()).and(it.with(&known).check()))
    }
}
