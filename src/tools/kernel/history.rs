//! A kernel's history: listing, exporting and replaying it.

use std::io::Write;
use std::time::Instant;

use super::{Target, start};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::kernel::export;
use crate::kernel::history::{self, Cell};
use crate::protocol::{Budget, KernelOp, Name, Op, Status};
use crate::refuse;
use crate::store::Run;
use crate::tools::reply::{Header, shorten};
use crate::tools::{Reply, exec};

const QUOTED_CHARS: usize = 300;

async fn header(client: &Client, run: &Run, cells: &[Cell]) -> Result<Header> {
    Ok(Header::status_of(run.id(), &client.describe(run).await?.report).field("cells", cells.len()))
}

pub async fn list(client: &Client, run: Run, budget: Budget) -> Result<Reply> {
    let cells = history::read(&run);
    let entry = |cell: &Cell, code: String| {
        let end =
            cell.outcome.as_ref().map_or(Some("unfinished"), |outcome| outcome.error.as_deref());
        format!(
            "[{}]{} {code}",
            cell.number,
            end.map_or_else(String::new, |end| format!(" ({end})"))
        )
    };
    let size =
        |entries: &[String]| entries.iter().map(|entry| entry.chars().count() + 1).sum::<usize>();
    let mut entries: Vec<_> = cells
        .iter()
        .map(|cell| entry(cell, cell.code.trim_end().replace('\n', "\n    ")))
        .collect();
    let mut notes = Vec::new();
    if size(&entries) > budget.max_chars {
        entries = cells.iter().map(|cell| entry(cell, shorten(&cell.code, 100))).collect();
        let mut room = budget.max_chars;
        let fits = |entry: &&String| {
            room.checked_sub(entry.chars().count() + 1).map(|left| room = left).is_some()
        };
        let shown = entries.iter().rev().take_while(fits).count();
        entries.drain(..cells.len() - shown);
        notes.push(format!(
            "first lines of the last {shown} cells; export, or a larger max_chars, gives them whole"
        ));
    }
    Ok(Reply::new(header(client, &run, &cells).await?, &entries.join("\n"), &notes))
}

pub async fn export(
    client: &Client,
    run: Run,
    path: Option<&str>,
    confirmed: bool,
) -> Result<Reply> {
    let cells = history::read(&run);
    let path = exec::resolve_path(client, path.unwrap_or_default());
    let text = match path.extension().and_then(|extension| extension.to_str()) {
        Some("ipynb") => export::notebook(&cells),
        Some("py") => export::script(&cells),
        _ => refuse!("export needs a path that ends in .ipynb or .py."),
    };
    if path.symlink_metadata().is_ok() && !confirmed {
        refuse!(
            "{} exists. Pass confirm: true to overwrite it, or choose another path.",
            path.display()
        );
    }
    let write = || {
        let folder = path.parent().unwrap_or(&client.cwd);
        std::fs::create_dir_all(folder)?;
        let ordinary = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(ordinary).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        Ok::<_, std::io::Error>(file.persist(&path)?)
    };
    write().doing(format_args!("write {}", path.display()))?;
    Ok(Reply::new(
        header(client, &run, &cells).await?.field("path", path.display()),
        "",
        &set_aside(&cells),
    ))
}

fn set_aside(cells: &[Cell]) -> Vec<String> {
    let note = |cell: &Cell| {
        Some(format!("cell {} {}, so it is not run again", cell.number, cell.why_unrepeatable()?))
    };
    cells.iter().filter_map(note).take(10).collect()
}

pub async fn replay(client: &Client, run: Run, confirmed: bool, budget: Budget) -> Result<Reply> {
    let cells = history::read(&run);
    if !confirmed {
        refuse!(
            "replay runs all {} cells again in a fresh kernel, repeating their side effects on \
             files, databases and the network. Pass confirm: true to go ahead.",
            cells.len()
        );
    }
    let id = Name::try_from("replay".to_owned())?;
    let python = Target { id: id.clone(), python: None }.interpreter(client, Some(&run)).await?;
    let scratch = client.close_on_drop(start(client, (id, true), python, None).await?.run);
    let end = first_difference(client, scratch.run(), &cells, budget).await;
    scratch.close().await;

    let header = header(client, &run, &cells).await?;
    let (header, body) = match end? {
        End::Same => (header, "Every cell gave the same output.".to_owned()),
        End::Differs(number, how) => (header.field("differs_at", number), how),
        End::OutOfTime(number) => (
            header.field("stopped_at", number),
            format!(
                "Time ran out in cell {number}; those before it gave the same output. Replay with a longer timeout_ms."
            ),
        ),
    };
    Ok(Reply::new(header, &body, &set_aside(&cells)))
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
        let op = Op::Kernel(KernelOp::Execute { code: cell.code.clone(), cell: Some(cell.number) });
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
