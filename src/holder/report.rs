//! Describing a session to a caller.

use std::time::Instant;

use super::connections::Client;
use super::session::{Life, Session};
use super::watch::Verdict;
use crate::protocol::{Excerpt, Lines, Report, Status, Summary};
use crate::store::events::Event;
use crate::store::markup::Show;
use crate::store::transcript::{Position, Reader};

/// A report's header, with no body.
fn state(session: &Session, verdict: Option<&Verdict>) -> Report {
    let mut report = Report::default();
    match (&session.life, verdict) {
        (Life::Ended(ending), _) => {
            (report.status, report.exit) = (Status::Completed, ending.exit.clone())
        }
        (Life::Paused(_), _) => report.status = Status::Paused,
        (Life::Live, _) if session.is_idle_kernel() => report.status = Status::Idle,
        (Life::Live, Some(verdict)) => {
            report.status = Status::AwaitingInput;
            report.unsure = !verdict.evidence.is_sure();
            report.prompt_type = verdict.reading.kind;
            if !session.screen.is_full_screen() {
                report.prompt = verdict.prompt().to_owned();
            }
        }
        (Life::Live | Life::Closing(_), _) => {}
    }
    report
}

pub fn summary(session: &mut Session, verdict: Option<&Verdict>) -> Summary {
    session.save();
    session.foreground.tree.refresh();
    let mut report = state(session, verdict);
    session.database.describe(&mut report, session.transcript.end());
    Summary {
        report,
        memory_bytes: session.foreground.tree.members().map(|process| process.resident_bytes).sum(),
        last_line: Reader::open(session.run.folder()).last_line(),
    }
}

/// What a caller asked to be shown.
pub struct Wanted {
    pub client: Client,
    /// Output from here on is the caller's, even if another has been given it since.
    pub from: Position,
    pub began: Instant,
    pub max_chars: usize,
    pub screen: bool,
}

/// Builds a report, and lends its output to the caller. Also returns the event to log for it.
pub fn report(session: &mut Session, verdict: Option<&Verdict>, wanted: Wanted) -> (Report, Event) {
    let mut report = state(session, verdict);
    match session.life {
        Life::Ended(_) => session.screen.finish(),
        _ if verdict.is_none() && !wanted.screen => session.screen.settle(),
        _ => {}
    }
    session.transcript.append(&session.screen.take_markup());
    session.transcript.flush();

    let (from, to) = (wanted.from.min(session.delivery.unclaimed()), session.transcript.end());
    report.screen = wanted.screen || session.screen.is_full_screen();
    if report.screen {
        report.body = Excerpt::whole(fit(
            session.screen.picture(),
            wanted.max_chars,
            "session_read screen=true",
            &mut report.notes,
        ));
    } else {
        report.body =
            session.transcript.reader().excerpt((from, to), Show::Output, 0, wanted.max_chars);
        session.delivery.lend(wanted.client, from, to);
        append_below_cursor(session, &mut report, wanted.max_chars);
    }
    session.database.describe(&mut report, from);
    if let Some(kernel) = &mut session.kernel {
        let running = kernel.running_cell();
        let mut said = kernel.results.lend(wanted.client, wanted.began, running, &mut report.notes);
        said.text = fit(said.text, wanted.max_chars, "the same call with", &mut report.notes);
        report.kernel = Some(said);
    }
    session.lent_notes.extend(session.notes.iter().map(|note| (wanted.client, note.clone())));
    report.notes.extend(session.notes.drain(..).map(Into::into));
    if let Some(failure) = session.transcript.failure() {
        report.notes.push(format!(
            "the transcript cannot be written: {failure}. The session goes on, but only its latest \
             output is kept until space is freed"
        ).into());
    }
    let evidence = verdict.map(|verdict| verdict.evidence.as_str().to_owned());
    let lines = Lines { first: from.line, last: to.line };
    let program = verdict.and_then(|verdict| verdict.program.as_ref()).map(|program| program.pid);
    let pid = program.or(session.is_idle_kernel().then_some(session.meta.pid));
    let event = Event::Reply { status: report.status, evidence, pid, lines };
    (report, event)
}

fn append_below_cursor(session: &mut Session, report: &mut Report, max_chars: usize) {
    let below = session.screen.below_cursor();
    if below.is_empty() {
        // The transcript now has all there is.
        session.save_due = None;
        return;
    }
    let end = report.body.end_mut();
    if !end.is_empty() && !end.ends_with('\n') {
        end.push('\n');
    }
    end.push_str(&fit(below, max_chars / 2, "", &mut Vec::new()));
}

/// Cuts text that is not in the transcript. `call` is how to get it again.
fn fit(
    mut text: String,
    max_chars: usize,
    call: &str,
    notes: &mut Vec<crate::protocol::Remark>,
) -> String {
    if let Some((end, _)) = text.char_indices().nth(max_chars) {
        notes.push(
            format!("this is cut; {call} max_chars={} shows it all", text.chars().count()).into(),
        );
        text.truncate(end);
    }
    text
}
