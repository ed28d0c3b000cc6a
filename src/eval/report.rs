//! The outcome of an evaluation, as a table and as JSON.

use std::fmt::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::figures::Figures;
use super::trial::Trial;

const FORMAT: u32 = 1;
const HEADINGS: [&str; 9] =
    ["workflow", "mode", "passed", "seconds", "calls", "bytes", "restarts", "timeouts", "human"];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Steps,
    Agent,
    Baseline,
}

/// The runs of one workflow in one mode.
pub struct ReportRow {
    pub workflow: String,
    pub mode: Mode,
    pub runs: Vec<Trial>,
}

#[derive(Default)]
pub struct EvalReport {
    pub rows: Vec<ReportRow>,
    pub interrupted: bool,
}

impl EvalReport {
    /// A baseline is there for comparison, so it decides only where it is all that ran.
    pub fn passed(&self) -> bool {
        let compares = self.rows.iter().any(|row| row.mode != Mode::Baseline);
        let mut deciding = self.rows.iter().filter(|row| !compares || row.mode != Mode::Baseline);
        !self.interrupted && deciding.all(|row| row.passes() == row.runs.len())
    }

    pub fn json(&self) -> Value {
        let row = |row: &ReportRow| {
            let ReportRow { workflow, mode, runs } = row;
            json!({ "workflow": workflow, "mode": mode, "passes": row.passes(), "runs": runs })
        };
        json!({
            "format": FORMAT,
            "passed": self.passed(),
            "interrupted": self.interrupted,
            "results": self.rows.iter().map(row).collect::<Vec<_>>(),
        })
    }
}

impl ReportRow {
    fn passes(&self) -> usize {
        self.runs.iter().filter(|run| run.passed).count()
    }

    fn mode_name(&self) -> &'static str {
        match self.mode {
            Mode::Steps => "steps",
            Mode::Agent => "agent",
            Mode::Baseline => "baseline",
        }
    }

    /// Each figure is the mean over the runs that have it.
    fn cells(&self) -> [String; 9] {
        let mean = |figure: fn(Figures) -> u64| {
            let values: Vec<_> =
                self.runs.iter().filter_map(|run| run.figures).map(figure).collect();
            let mean = values.iter().sum::<u64>() as f64 / values.len() as f64;
            match values.is_empty() {
                true => "-".to_owned(),
                false => format!("{mean:.1}").trim_end_matches(".0").to_owned(),
            }
        };
        let seconds = self.runs.iter().map(|run| run.seconds).sum::<f64>() / self.runs.len() as f64;
        [
            self.workflow.clone(),
            self.mode_name().to_owned(),
            format!("{}/{}", self.passes(), self.runs.len()),
            format!("{seconds:.2}"),
            mean(|figures| figures.calls),
            mean(|figures| figures.bytes_returned),
            mean(|figures| figures.restarts),
            mean(|figures| figures.timeouts),
            mean(|figures| figures.human_inputs),
        ]
    }
}

impl fmt::Display for EvalReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            for (run, number) in row.runs.iter().zip(1..) {
                let kept = run.folder.iter().map(|folder| format!("kept in {}", folder.display()));
                let notes =
                    run.notes.iter().cloned().chain(kept).map(|note| format!("note: {note}"));
                let remarks: Vec<_> = run.failures.iter().cloned().chain(notes).collect();
                if !remarks.is_empty() {
                    let verdict = if run.passed { "PASS" } else { "FAIL" };
                    writeln!(
                        out,
                        "{verdict} {} ({}, run {number})",
                        row.workflow,
                        row.mode_name()
                    )?;
                    writeln!(out, "  {}\n", remarks.join("\n").replace('\n', "\n  "))?;
                }
            }
        }
        let lines: Vec<_> = [HEADINGS.map(str::to_owned)]
            .into_iter()
            .chain(self.rows.iter().map(ReportRow::cells))
            .collect();
        let mut table = String::new();
        for line in &lines {
            for (column, cell) in line.iter().enumerate() {
                let width = lines.iter().map(|line| line[column].width()).max().unwrap_or_default();
                let padding = " ".repeat(width - cell.width());
                match column {
                    0 => write!(table, "\n{cell}{padding}")?,
                    1 => write!(table, "  {cell}{padding}")?,
                    _ => write!(table, "  {padding}{cell}")?,
                }
            }
        }
        out.write_str(table.trim_start())?;
        if self.interrupted {
            out.write_str("\nInterrupted: the run that was under way is left out.")?;
        }
        Ok(())
    }
}
