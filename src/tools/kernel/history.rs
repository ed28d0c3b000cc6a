//! A kernel's history: listing and replaying it.

use std::time::Instant;

use super::target::Target;
use crate::advise;
use crate::client::{Client, Ticket};
use crate::error::Result;
use crate::kernel::history::{self, Cell, Omissions};
use crate::kernel::import;
use crate::protocol::{Budget, CellSource, KernelOp, Op, Status};
use crate::store::Run;
use crate::tools::fields::Fields;
use crate::tools::outcome::Outcome;
use crate::tools::text::{count_fitting, name_some, shorten};
use crate::wording::{Audience, Wording};

const QUOTED_CHARS: usize = 300;

pub async fn fields(client: &Client, run: &Run, cells: &[Cell]) -> Result<Fields> {
    let report = client.describe(run).await?.report;
    Ok(Fields::of_kernel(run.id(), &report).with("cells", cells.len()))
}

pub fn confirmation(to: Audience) -> &'static str {
    to.choose("confirm: true", "confirm=true")
}

pub async fn list(target: &Target<'_>, budget: Budget) -> Result<Outcome> {
    let run = target.existing()?;
    let cells = history::read(&run);
    let fields = fields(target.client, &run, &cells).await?;
    let entries: Vec<String> = cells.iter().map(whole_entry).collect();
    if count_fitting(&entries, budget.max_chars) == entries.len() {
        return Ok(Outcome::new(fields, entries.join("\n")));
    }

    let first_line = |cell: &Cell| entry(cell, &shorten(&cell.code, 100));
    let entries: Vec<String> = cells.iter().map(first_line).collect();
    let shown = count_fitting(entries.iter().rev(), budget.max_chars);
    let mut outcome = Outcome::new(fields, entries[entries.len() - shown..].join("\n"));
    outcome.mark_cut(Wording::new(|to| {
        format!(
            "first lines of the last {shown} cells; export, or a larger {}, gives them whole",
            to.argument("max_chars")
        )
    }));
    Ok(outcome)
}

fn whole_entry(cell: &Cell) -> String {
    let indented = |text: &str| text.trim_end().replace('\n', "\n    ");
    let prose = |text: String| format!("[markdown] {}", indented(&text));
    let mut parts: Vec<String> = import::markdown(&cell.prose.above).map(prose).collect();
    parts.push(entry(cell, &indented(&cell.code)));
    parts.extend(import::markdown(&cell.prose.below).map(prose));
    parts.join("\n")
}

fn entry(cell: &Cell, code: &str) -> String {
    let number = cell.number;
    match cell.outcome.as_ref().map(|outcome| &outcome.error) {
        _ if cell.is_undone => format!("[{number}] (undone) {code}"),
        None => format!("[{number}] (unfinished) {code}"),
        Some(Some(error)) => format!("[{number}] ({error}) {code}"),
        Some(None) => format!("[{number}] {code}"),
    }
}

/// Notes on the cells that cannot be run again.
pub fn set_aside(run: &Run, cells: &[Cell]) -> Vec<Wording> {
    let note = |cell: &Cell| {
        Some(format!("cell {} {}, so it is not run again", cell.number, cell.why_unrepeatable()?))
    };
    let Omissions { has_dropped, has_undone, restored } = history::omissions(run);
    let dropped = has_dropped.then(|| {
        "the earliest cells are missing: the history outgrew max_transcript_mb".to_owned()
    });
    let restored = (!restored.is_empty()).then(|| {
        format!("no cell gives what a restore set, so results may differ: {}", name_some(&restored))
    });
    let undone = has_undone.then(|| {
        "undone cells are left out, and with them what they did to files and databases".to_owned()
    });
    dropped
        .into_iter()
        .chain(restored)
        .chain(undone)
        .chain(cells.iter().filter_map(note).take(10))
        .map(Wording::from)
        .collect()
}

pub async fn replay(
    target: &Target<'_>,
    ticket: &Ticket,
    confirmed: bool,
    budget: Budget,
) -> Result<Outcome> {
    let client = target.client;
    let run = target.existing()?;
    let cells = history::in_effect(&run);
    if !confirmed {
        advise!(
            |to| "replay runs all {} cells again in a fresh kernel, repeating their side effects \
                  on files, databases and the network. Pass {} to go ahead.",
            cells.len(),
            confirmation(to)
        );
    }
    let scratch =
        client.close_on_drop(target.start_scratch("replay", target.own_placement().await?).await?);
    // The rest happens in the other kernel, and may take long.
    ticket.release();
    let end = first_difference(client, scratch.run(), &cells, budget).await;
    scratch.close().await;

    let mut fields = fields(client, &run, &cells).await?;
    let text = match end? {
        End::Same => "Every cell gave the same output.".to_owned(),
        End::Differs(number, how) => {
            fields.add("differs_at", number);
            how
        }
        End::OutOfTime(number) => {
            fields.add("stopped_at", number);
            format!(
                "Time ran out in cell {number}; those before it gave the same output. Replay with \
                 a longer timeout_ms."
            )
        }
    };
    Ok(Outcome { notes: set_aside(&run, &cells), ..Outcome::new(fields, text) })
}

enum End {
    Same,
    Differs(u64, String),
    OutOfTime(u64),
}

async fn first_difference(
    client: &Client,
    scratch: &Run,
    cells: &[Cell],
    budget: Budget,
) -> Result<End> {
    let began = Instant::now();
    for cell in cells.iter().filter(|cell| cell.why_unrepeatable().is_none()) {
        let timeout_ms =
            budget.timeout_ms.saturating_sub(began.elapsed().as_millis() as u64).max(1);
        let source =
            CellSource { code: cell.code.clone(), cwd: cell.cwd.clone(), ..CellSource::default() };
        let op = Op::Kernel(KernelOp::ExecuteAll { cells: vec![source], first: Some(cell.number) });
        let answer = client.call(scratch.clone(), op, Budget { timeout_ms, max_chars: 1 }).await?;
        answer.receipt.confirm();
        let again = history::last_outcome(scratch);
        let how = match (answer.report.status, &cell.outcome, again) {
            (Status::Running, ..) => return Ok(End::OutOfTime(cell.number)),
            (Status::AwaitingInput, ..) => {
                "It asks for input, which a replay cannot give.".to_owned()
            }
            (Status::Idle, Some(was), Some(now))
                if (&was.digest, &was.error) == (&now.digest, &now.error) =>
            {
                continue;
            }
            (Status::Idle, Some(was), Some(now)) => contrast(&was.output, &now.output),
            _ => "The kernel died in it.".to_owned(),
        };
        return Ok(End::Differs(
            cell.number,
            format!("[{}] {}\n{how}", cell.number, shorten(&cell.code, 100)),
        ));
    }
    Ok(End::Same)
}

/// The first line in which two outputs differ.
fn contrast(was: &str, now: &str) -> String {
    let same = was.lines().zip(now.lines()).take_while(|(was, now)| was == now).count();
    let line = |text: &str| text.lines().nth(same).map(|line| shorten(line, QUOTED_CHARS));
    match (line(was), line(now)) {
        (None, None) => "Its long output differs somewhere in the middle.".to_owned(),
        (was, now) => {
            let [was, now] = [was, now].map(|line| line.unwrap_or_else(|| "(nothing)".to_owned()));
            format!("was: {was}\nnow: {now}")
        }
    }
}
