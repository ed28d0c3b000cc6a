//! `replhold eval`.

use std::fs::{self, File};
use std::io::Write;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::printing::{complain, fit_for_stdout, say};
use crate::error::{Doing, Result};
use crate::eval::harness::{Ending, Evaluation, Results, sources};
use crate::eval::report::Skipped;
use crate::eval::{GradedAgent, KnownHost, Time, Workflow};
use crate::refuse;

/// A bad file or command line, as opposed to a workflow that ran and failed.
const UNUSABLE: u8 = 2;

#[derive(clap::Args)]
pub struct Eval {
    /// Workflows in TOML, or folders of them
    #[arg(value_name = "PATH", required_unless_present_any = ["suite", "more"])]
    paths: Vec<PathBuf>,
    /// Run the tasks that come with replhold
    #[arg(long)]
    suite: bool,
    /// Run only the workflows whose names hold one of these texts
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    only: Vec<String>,
    /// List the workflows and the programs that they need, and run none
    #[arg(long)]
    list: bool,
    /// Compare this host's model with replhold and without. It runs commands as you, unasked
    #[arg(long, conflicts_with_all = ["agent", "baseline"])]
    host: Option<KnownHost>,
    /// Give the task to this agent and grade it. `{prompt}` and `{mcp_config}` are filled in
    #[arg(long, value_name = "COMMAND")]
    agent: Option<String>,
    /// Give the task to this agent without replhold, and grade its checks and answer alone
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// How often to run each
    #[arg(long, value_name = "N", default_value = "1")]
    runs: NonZeroU32,
    /// How many to run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// The seed of the first run's values; each later run has the next [default: random]
    #[arg(long, value_name = "N", conflicts_with = "resume")]
    seed: Option<u32>,
    /// How long an agent may take, such as 90s [default: the workflow's agent_timeout]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Time>,
    /// Save each result here as it comes [default: for an agent, in the state folder]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Go on with the results in this folder, running only what is missing or crashed
    #[arg(long, value_name = "FOLDER", conflicts_with = "out")]
    resume: Option<PathBuf>,
    /// Keep each run's folder, with its transcripts and logs
    #[arg(long)]
    keep: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// After `--`: more arguments for the host, such as `--model NAME`. Without --host, more paths
    #[arg(last = true, value_name = "ARGUMENT")]
    more: Vec<String>,
}

impl Eval {
    pub async fn run(self) -> Result<ExitCode> {
        Ok(self.evaluate().await.unwrap_or_else(|error| {
            complain(&error);
            UNUSABLE.into()
        }))
    }

    async fn evaluate(self) -> Result<ExitCode> {
        let (agent, baseline) = self.agents()?;
        let suite = self.suite.then(sources::Suite::new).transpose()?;
        let Some(mut workflows) = self.load(suite.as_ref())? else { return Ok(UNUSABLE.into()) };
        if self.list {
            self.print_list(&workflows);
            return Ok(ExitCode::SUCCESS);
        }
        for workflow in &workflows {
            workflow.require(agent.is_some(), baseline.is_some())?;
        }
        let skipped = self.skip_unrunnable(&mut workflows)?;
        let results = self.results(agent.is_some() || baseline.is_some())?;
        // Now, and not after hours of runs.
        let junit = self.junit.as_deref().map(create_report).transpose()?;
        let seed = match self.seed.or(results.as_ref().and_then(Results::seed)) {
            Some(seed) => seed,
            None => getrandom::u32().doing("draw a seed")? % 1_000_000_000,
        };
        if let Some(results) = results.as_ref().filter(|_| !self.json) {
            eprintln!("Saving each result in {}", results.folder.display());
        }

        let (runs, jobs, keep) = (self.runs.get(), self.jobs.get(), self.keep);
        let evaluation = Evaluation { workflows, agent, baseline, runs, jobs, seed, keep, results };
        let Ending { mut report, error, signal } = evaluation.run().await?;
        report.skipped = skipped;
        if error.is_none() || !report.rows.is_empty() {
            match self.json {
                true => say(format_args!("{:#}", report.json())),
                false => say(fit_for_stdout(report.to_string())),
            }
        }
        if let Some(mut file) = junit {
            report.junit().and_then(|xml| file.write_all(&xml)).doing("write the JUnit file")?;
        }
        match error {
            Some(error) => Err(error),
            None => Ok(signal.map_or(u8::from(!report.passed()), |signal| 128 + signal).into()),
        }
    }

    fn agents(&self) -> Result<(Option<GradedAgent>, Option<GradedAgent>)> {
        if let Some(host) = self.host {
            let agent = Some(GradedAgent::Host(host, self.more.clone()));
            return Ok((agent.clone(), agent));
        }
        let parse = |flag, line: &Option<String>| {
            line.as_ref().map(|line| GradedAgent::parse(flag, line)).transpose()
        };
        Ok((parse("--agent", &self.agent)?, parse("--baseline", &self.baseline)?))
    }

    fn all_paths(&self) -> Vec<PathBuf> {
        let more = self.more.iter().filter(|_| self.host.is_none()).map(PathBuf::from);
        self.paths.iter().cloned().chain(more).collect()
    }

    /// `None` if some file is bad, once each such file has been named.
    fn load(&self, suite: Option<&sources::Suite>) -> Result<Option<Vec<Workflow>>> {
        let mut files = suite.map(sources::Suite::files).transpose()?.unwrap_or_default();
        files.extend(self.all_paths().iter().flat_map(|path| sources::at(path)));
        let count = files.len();
        let parsed = files.into_iter().map(|file| file?.parse());
        let mut workflows = Vec::from_iter(parsed.filter_map(|it| it.inspect_err(complain).ok()));
        if workflows.len() < count {
            return Ok(None);
        }
        if workflows.is_empty() {
            refuse!("There is nothing to run. Name a workflow or a folder, or pass --suite.");
        }
        let holds = |workflow: &Workflow, text: &String| workflow.file.name.contains(text);
        if let Some(text) = self.only.iter().find(|it| !workflows.iter().any(|one| holds(one, it)))
        {
            refuse!("No workflow has {text:?} in its name. --list without --only gives the names.");
        }
        workflows.retain(|one| self.only.is_empty() || self.only.iter().any(|it| holds(one, it)));
        for workflow in &mut workflows {
            workflow.agent_timeout = self.timeout.map_or(workflow.agent_timeout, |time| time.0);
        }
        Ok(Some(workflows))
    }

    /// Few machines have every program of the suite. The user's own workflows are meant to run.
    fn skip_unrunnable(&self, workflows: &mut Vec<Workflow>) -> Result<Vec<Skipped>> {
        let unrunnable = workflows.extract_if(.., |it| !it.missing_programs().is_empty());
        let skip = |it: Workflow| Skipped { missing: missing(&it), workflow: it.file.name };
        let skipped: Vec<Skipped> = unrunnable.map(skip).collect();
        if let Some(Skipped { workflow, missing }) = skipped.first()
            && (workflows.is_empty() || !self.all_paths().is_empty())
        {
            refuse!(
                "{workflow} needs {}, which the PATH lacks. Install that first.",
                missing.join(" and ")
            );
        }
        Ok(skipped)
    }

    fn results(&self, has_agent: bool) -> Result<Option<Results>> {
        match (&self.resume, &self.out) {
            (Some(folder), _) => Results::resume(folder).map(Some),
            (None, Some(folder)) => Results::begin(folder).map(Some),
            (None, None) => has_agent.then(Results::in_usual_place).transpose(),
        }
    }

    fn print_list(&self, workflows: &[Workflow]) {
        let needs = |it: &Workflow| Vec::from_iter(it.needs.iter().map(|need| need.0.clone()));
        if self.json {
            let entry = |it: &Workflow| json!({ "name": it.file.name, "task": it.task, "needs": needs(it), "missing": missing(it) });
            return say(format_args!("{:#}", json!(Vec::from_iter(workflows.iter().map(entry)))));
        }
        let width = workflows.iter().map(|it| it.file.name.chars().count()).max().unwrap_or(0);
        for workflow in workflows {
            let mut line = format!("{:width$}  {}", workflow.file.name, needs(workflow).join(" "));
            if !workflow.missing_programs().is_empty() {
                line += &format!("  (missing: {})", missing(workflow).join(", "));
            }
            say(line.trim_end());
        }
    }
}

fn create_report(path: &Path) -> Result<File> {
    let create = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create(path)
    };
    create().doing(format_args!("write {}", path.display()))
}

fn missing(workflow: &Workflow) -> Vec<String> {
    workflow.missing_programs().iter().map(ToString::to_string).collect()
}
