//! The outcome of an evaluation: as JSON here, and as text and JUnit XML beside this.

mod junit;
mod summary;
mod text;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use summary::Summary;

use super::trial::{Trial, Verdict};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Steps,
    Agent,
    Baseline,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::Agent => "agent",
            Self::Baseline => "baseline",
        }
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Wrong => "wrong",
            Self::WrongWay => "wrong way",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::Error => "error",
        }
    }
}

pub struct ReportRun {
    /// From 1.
    pub number: u32,
    /// Whether its seed made any difference.
    pub is_seeded: bool,
    pub transcript_file: Option<PathBuf>,
    pub trial: Trial,
}

/// The runs of one workflow in one mode.
pub struct ReportRow {
    /// Its place among the workflows, of which two may have one name.
    index: usize,
    workflow: String,
    mode: Mode,
    runs: Vec<ReportRun>,
}

/// A task of the suite that was not run.
#[derive(Serialize)]
pub struct Skipped {
    pub workflow: String,
    /// The programs that this machine lacks.
    pub missing: Vec<String>,
}

#[derive(Default)]
pub struct EvalReport {
    pub rows: Vec<ReportRow>,
    pub skipped: Vec<Skipped>,
    pub interrupted: bool,
    pub seed: u32,
    /// Where the results were saved.
    pub folder: Option<PathBuf>,
}

impl EvalReport {
    /// The runs of one row must come together.
    pub fn add(&mut self, index: usize, workflow: &str, mode: Mode, run: ReportRun) {
        match self.rows.last_mut().filter(|row| (row.index, row.mode) == (index, mode)) {
            Some(row) => row.runs.push(run),
            None => self.rows.push(ReportRow {
                index,
                workflow: workflow.to_owned(),
                mode,
                runs: vec![run],
            }),
        }
    }

    pub fn passed(&self) -> bool {
        let mut deciding = self.rows.iter().filter(|row| self.decides(row.mode));
        !self.interrupted && deciding.all(|row| row.passes() == row.runs.len())
    }

    /// A baseline is there for comparison, so it decides only where it is all that ran.
    fn decides(&self, mode: Mode) -> bool {
        mode != Mode::Baseline || self.rows.iter().all(|row| row.mode == Mode::Baseline)
    }

    fn summaries(&self) -> Vec<Summary> {
        let modes = [Mode::Steps, Mode::Agent, Mode::Baseline].into_iter();
        modes.filter_map(|mode| Summary::of(mode, &self.rows)).collect()
    }

    pub fn json(&self) -> Value {
        let row = |row: &ReportRow| {
            let ReportRow { workflow, mode, runs, .. } = row;
            let runs = Vec::from_iter(runs.iter().map(ReportRun::json));
            json!({ "workflow": workflow, "mode": mode, "passes": row.passes(), "runs": runs })
        };
        json!({
            "format": FORMAT,
            "passed": self.passed(),
            "interrupted": self.interrupted,
            "seed": self.seed,
            "saved_in": self.folder.as_ref().map(|folder| folder.to_string_lossy()),
            "summary": self.summaries(),
            "skipped": self.skipped,
            "results": self.rows.iter().map(row).collect::<Vec<_>>(),
        })
    }
}

impl ReportRow {
    fn trials(&self) -> impl Iterator<Item = &Trial> + Clone {
        self.runs.iter().map(|run| &run.trial)
    }

    fn passes(&self) -> usize {
        self.trials().filter(|trial| trial.passed).count()
    }
}

impl ReportRun {
    fn json(&self) -> Value {
        let mut trial = self.trial.clone();
        if trial.passed {
            trial.transcript.clear();
        }
        let mut run = json!(trial);
        if let Some(path) = &self.transcript_file {
            run["transcript_file"] = path.to_string_lossy().into();
        }
        run
    }
}
