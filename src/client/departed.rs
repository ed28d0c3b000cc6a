//! Answering for a run whose holder is gone, from its files.

use super::ending::end_processes;
use super::receipt::{Answer, Receipt};
use crate::error::{Error, Result};
use crate::protocol::{Budget, Op, Report, Status, Summary, compile_pattern};
use crate::store::markup::Show;
use crate::store::transcript::Reader;
use crate::store::{Ending, Progress, Reason, Run, now_ms};
use crate::sys::process::Pid;

/// With no screen left, its place is taken by this many of the last lines.
const SCREEN_LINES: u64 = 40;
const NAMED_SURVIVORS: usize = 10;

fn state(ending: Option<&Ending>) -> Report {
    let (status, note) = match ending.map(|ending| ending.reason) {
        None => (
            Status::Lost,
            Some("its holder died, and the program lost its terminal; the transcript remains"),
        ),
        Some(Reason::Expired) => {
            (Status::Completed, Some("it expired after waiting for input too long (idle_expiry)"))
        }
        Some(Reason::Exited | Reason::Closed) => (Status::Completed, None),
    };
    let exit = ending.and_then(|ending| ending.exit.clone());
    let mut report = Report { status, exit, ..Report::default() };
    if let Some(note) = note {
        report.notes.push(note.to_owned().into());
    }
    report
}

pub fn summary(run: &Run) -> Summary {
    let report = state(run.progress().ending.as_ref());
    Summary { report, last_line: Reader::open(run.folder()).last_line(), ..Summary::default() }
}

/// For any request but [`Op::Close`].
pub fn answer(run: Run, op: &Op, budget: Budget) -> Result<Answer> {
    run.meta()?;
    let progress = run.progress();
    match (op, &progress.ending) {
        (Op::Read { wait_for, screen }, _) => {
            if let Some(pattern) = wait_for {
                compile_pattern("wait_for", pattern)?;
            }
            if *screen {
                return Ok(last_lines(run, &progress, budget));
            }
        }
        (Op::Raw { input, keys }, _) if input.is_empty() && keys.is_empty() => {}
        // That the session is lost is the news, whatever was asked.
        (Op::Interrupt | Op::Resume, _) | (_, None) => {}
        (_, Some(ending)) => return Err(Error::Advised(ending.notice().wording(run.id()))),
    }
    Ok(undelivered(run, &progress, budget))
}

/// Ends what a holder that died has left running.
pub async fn close(run: Run, budget: Budget) -> Result<Answer> {
    match run.meta() {
        // A damaged file must not keep a session open.
        Err(Error::Io { .. }) if run.folder().exists() => {}
        Err(error) => return Err(error),
        Ok(_) => {}
    }
    let is_lost = run.progress().ending.is_none();
    let survivors = if is_lost { end_processes(&run).await } else { Vec::new() };
    Ok(record_closing(run, &survivors, budget))
}

pub fn record_closing(run: Run, survivors: &[Pid], budget: Budget) -> Answer {
    let mut progress = run.progress();
    let exit = progress.ending.and_then(|ending| ending.exit);
    progress.ending =
        Some(Ending { exit, reason: Reason::Closed, at_ms: now_ms(), held_writes: None });
    let _ = run.save_progress(&progress);
    let mut answer = undelivered(run, &progress, budget);
    for pid in survivors.iter().take(NAMED_SURVIVORS) {
        let note = format!("pid {pid} could not be ended; it may belong to another user");
        answer.report.notes.push(note.into());
    }
    answer
}

fn undelivered(run: Run, progress: &Progress, budget: Budget) -> Answer {
    let transcript = Reader::open(run.folder());
    let end = transcript.end();
    let from = progress.delivered.min(end);
    let mut report = state(progress.ending.as_ref());
    report.body = transcript.excerpt((from, end), Show::Output, 0, budget.max_chars);
    let receipt = Receipt::for_files(run.clone(), end);
    Answer { run, report, receipt }
}

fn last_lines(run: Run, progress: &Progress, budget: Budget) -> Answer {
    let transcript = Reader::open(run.folder());
    let end = transcript.end();
    let from = transcript.seek(end.line.saturating_sub(SCREEN_LINES));
    let mut report = state(progress.ending.as_ref());
    report.body = transcript.excerpt((from, end), Show::Everything, 0, budget.max_chars);
    Answer { run, report, receipt: Receipt::default() }
}
