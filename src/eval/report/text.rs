//! The report for a person: what went wrong, a row for each workflow, and the totals.

use std::fmt::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::summary::{Rates, Summary};
use super::{EvalReport, Mode, ReportRow, ReportRun};
use crate::eval::agent::Usage;
use crate::eval::quote;
use crate::eval::trial::{Trial, Verdict};

type Figure = fn(&Trial) -> Option<f64>;
type Total = fn(&Usage) -> Option<String>;

const FIGURES: [(&str, Figure); 5] = [
    ("calls", |it| Some(it.figures?.calls as f64)),
    ("bytes", |it| Some(it.figures?.bytes_returned as f64)),
    ("restarts", |it| Some(it.figures?.restarts as f64)),
    ("timeouts", |it| Some(it.figures?.timeouts as f64)),
    ("human", |it| Some(it.figures?.human_inputs as f64)),
];
/// These have a column only if some host has reported them.
const REPORTED: [(&str, Figure); 3] = [
    ("tools", |it| Some(it.usage.tool_calls? as f64)),
    ("tokens", |it| Some(it.usage.tokens()? as f64)),
    ("cost", |it| it.usage.cost_usd),
];
const FAILURES: [Verdict; 5] =
    [Verdict::Wrong, Verdict::WrongWay, Verdict::Crashed, Verdict::TimedOut, Verdict::Error];

impl fmt::Display for EvalReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            for run in &row.runs {
                // In a long evaluation, the notes on runs that passed would bury the failures.
                let is_quiet = run.trial.passed && self.has_several() && run.trial.folder.is_none();
                if !is_quiet && !run.remarks().is_empty() {
                    writeln!(
                        out,
                        "{}\n  {}\n",
                        run.title(row),
                        run.remarks().replace('\n', "\n  ")
                    )?;
                }
            }
        }
        out.write_str(&table(&self.row_cells(), 2))?;
        if self.has_several() {
            write!(out, "\n\n{}", table(&summary_cells(&self.summaries()), 1))?;
        }
        for skipped in &self.skipped {
            write!(
                out,
                "\nSkipped {}, which needs {}.",
                skipped.workflow,
                skipped.missing.join(" and ")
            )?;
        }
        if self.interrupted {
            out.write_str("\nInterrupted: the runs that were under way are left out.")?;
        }
        Ok(())
    }
}

impl EvalReport {
    fn has_several(&self) -> bool {
        self.rows.iter().any(|row| row.index != self.rows[0].index)
    }

    fn row_cells(&self) -> Vec<Vec<String>> {
        let trials = || self.rows.iter().flat_map(ReportRow::trials);
        let reported = REPORTED.into_iter().filter(|(_, of)| trials().any(|it| of(it).is_some()));
        let columns: Vec<_> = FIGURES.into_iter().chain(reported).collect();
        let mut headings = vec!["workflow", "mode", "passed", "seconds"];
        headings.extend(columns.iter().map(|(heading, _)| heading));
        let mut lines = vec![Vec::from_iter(headings.into_iter().map(String::from))];
        for row in &self.rows {
            let seconds = row.mean(|trial| Some(trial.seconds)).unwrap_or_default();
            let passed = format!("{}/{}", row.passes(), row.runs.len());
            let mut cells = vec![
                row.workflow.clone(),
                row.mode.name().to_owned(),
                passed,
                format!("{seconds:.2}"),
            ];
            cells.extend(columns.iter().map(|&(heading, figure)| cell(heading, row.mean(figure))));
            lines.push(cells);
        }
        lines
    }
}

impl ReportRow {
    /// Over the runs that have the figure.
    fn mean(&self, figure: Figure) -> Option<f64> {
        let values: Vec<f64> = self.trials().filter_map(figure).collect();
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }
}

impl ReportRun {
    fn title(&self, row: &ReportRow) -> String {
        let verdict = match self.trial.verdict {
            Verdict::Passed => "PASS",
            Verdict::Wrong | Verdict::WrongWay => "FAIL",
            Verdict::Crashed => "CRASH",
            Verdict::TimedOut => "TIMEOUT",
            Verdict::Error => "ERROR",
        };
        let seed =
            if self.is_seeded { format!(", seed {}", self.trial.seed) } else { String::new() };
        format!("{verdict} {} ({}, run {}{seed})", row.workflow, row.mode.name(), self.number)
    }

    fn remarks(&self) -> String {
        let Trial { passed, failures, notes, transcript, folder, .. } = &self.trial;
        let mut remarks = failures.clone();
        let kept = folder.iter().map(|folder| format!("kept in {}", folder.display()));
        remarks.extend(notes.iter().cloned().chain(kept).map(|note| format!("note: {note}")));
        if !passed && !transcript.is_empty() {
            let place =
                self.transcript_file.as_ref().map(|path| format!(", in {},", path.display()));
            remarks.push(format!(
                "the transcript{} ends:{}",
                place.unwrap_or_default(),
                quote(transcript)
            ));
        }
        remarks.join("\n")
    }
}

fn cell(heading: &str, value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value) if heading == "cost" => format!("${value:.3}"),
        Some(value) => format!("{value:.1}").trim_end_matches(".0").to_owned(),
    }
}

/// A column for each mode, and a row for each figure that one of them has.
fn summary_cells(summaries: &[Summary]) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    let mut add = |title: String, figure: &dyn Fn(&Summary) -> Option<String>| {
        let cells: Vec<_> = summaries.iter().map(figure).collect();
        if cells.iter().any(Option::is_some) {
            let cells = cells.into_iter().map(|cell| cell.unwrap_or("-".to_owned()));
            lines.push([title].into_iter().chain(cells).collect());
        }
    };
    add("in all".to_owned(), &|it| Some(it.mode.name().to_owned()));
    let passes = |it: &Summary| it.verdicts.get(&Verdict::Passed).copied().unwrap_or(0);
    add("passed".to_owned(), &|it| Some(format!("{}/{}", passes(it), it.runs)));
    for verdict in FAILURES {
        add(verdict.name().to_owned(), &|it| it.verdicts.get(&verdict).map(usize::to_string));
    }

    let most =
        summaries.iter().map(|it| it.rates.pass_at_k.len()).filter(|&k| k > 0).min().unwrap_or(1);
    let mut add_rates = |suffix: &str, rates: fn(&Summary) -> &Rates| {
        let percent = |rate: &f64| format!("{:.1}%", rate * 100.0);
        add(format!("pass@1{suffix}"), &|it| rates(it).pass_at_k.get(&1).map(percent));
        if most > 1 {
            add(format!("pass@{most}{suffix}"), &|it| rates(it).pass_at_k.get(&most).map(percent));
            add(format!("pass^{most}{suffix}"), &|it| rates(it).pass_all_k.get(&most).map(percent));
        }
    };
    add_rates("", |it| &it.rates);
    let has_baseline = summaries.iter().any(|it| it.mode == Mode::Baseline);
    if has_baseline && summaries.iter().any(|it| it.verdicts.contains_key(&Verdict::WrongWay)) {
        add_rates(" by outcome", |it| it.outcome.as_ref().unwrap_or(&it.rates));
    }

    let usage: [(&str, Total); 4] = [
        ("tool calls", |it| it.tool_calls.map(|count| count.to_string())),
        ("input tokens", |it| it.input_tokens.map(|count| count.to_string())),
        ("output tokens", |it| it.output_tokens.map(|count| count.to_string())),
        ("cost", |it| it.cost_usd.map(|cost| format!("${cost:.2}"))),
    ];
    for (title, figure) in usage {
        add(title.to_owned(), &|it| figure(&it.usage));
    }
    lines
}

/// The first `names` columns are set to the left, and the figures to the right.
fn table(lines: &[Vec<String>], names: usize) -> String {
    let mut table = String::new();
    for line in lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].width()).max().unwrap_or_default();
            let padding = " ".repeat(width - cell.width());
            let _ = match column {
                0 => write!(table, "\n{cell}{padding}"),
                _ if column < names => write!(table, "  {cell}{padding}"),
                _ => write!(table, "  {padding}{cell}"),
            };
        }
    }
    table.trim_start().to_owned()
}
