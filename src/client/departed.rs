//! Answering for a run whose holder is gone, from its files.

use super::{Answer, Receipt, Retries};
use crate::error::Result;
use crate::protocol::{Budget, Op, Report, Status, Summary, compile_pattern};
use crate::refuse;
use crate::store::markup::Show;
use crate::store::transcript::Reader;
use crate::store::{Ending, Progress, Reason, Run, now_ms};
use crate::sys::process::{self, Signal};

/// With no screen left, its place is taken by this many of the last lines.
const SCREEN_LINES: u64 = 40;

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
    Report {
        status,
        exit,
        notes: note.into_iter().map(|note| note.to_owned().into()).collect(),
        ..Report::default()
    }
}

pub fn summary(run: &Run) -> Summary {
    let report = state(run.progress().ending.as_ref());
    Summary { report, memory_bytes: 0, last_line: Reader::open(run.folder()).last_line() }
}

pub async fn answer(run: Run, op: &Op, budget: Budget) -> Result<Answer> {
    run.meta()?;
    let mut progress = run.progress();
    let mut screen = false;
    match (op, &progress.ending) {
        (Op::Read { wait_for, screen: wanted }, _) => {
            wait_for.as_deref().map(|pattern| compile_pattern("wait_for", pattern)).transpose()?;
            screen = *wanted;
        }
        (Op::Raw { input, keys }, _) if input.is_empty() && keys.is_empty() => {}
        (Op::Close, _) => progress = close(&run, progress).await,
        // That the session is lost is the news, whatever was asked.
        (Op::Interrupt | Op::Resume, _) | (_, None) => {}
        (_, Some(ending)) => refuse!("{}", ending.refusal(run.id())),
    }

    let transcript = Reader::open(run.folder());
    let end = transcript.end();
    let mut report = state(progress.ending.as_ref());
    let (from, show, receipt) = match screen {
        true => (
            transcript.seek(end.line.saturating_sub(SCREEN_LINES)),
            Show::Everything,
            Receipt::default(),
        ),
        false => (progress.delivered.min(end), Show::Output, Receipt::for_files(run.clone(), end)),
    };
    report.body = transcript.excerpt((from, end), show, 0, budget.max_chars);
    Ok(Answer { run, report, receipt })
}

async fn close(run: &Run, progress: Progress) -> Progress {
    if progress.ending.is_none() {
        // With their holder gone, only the variable that they inherited marks them as ours.
        let mark = format!("{}={}", Run::VARIABLE, run.name());
        let kill =
            |pid: &i32| *pid as u32 != std::process::id() && process::signal(*pid, Signal::KILL);
        let mut retries = Retries::new();
        while process::carrying_variable(&mark).iter().filter(|pid| kill(pid)).count() > 0
            && retries.pause().await
        {}
    }
    let exit = progress.ending.and_then(|ending| ending.exit);
    let ending = Some(Ending { exit, reason: Reason::Closed, at_ms: now_ms() });
    let progress = Progress { ending, ..progress };
    let _ = run.save_progress(&progress);
    progress
}
