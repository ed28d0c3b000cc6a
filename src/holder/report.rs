//! Describing a session to a caller.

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
    Summary {
        report: state(session, verdict),
        memory_bytes: session.foreground.tree.members().map(|process| process.resident_bytes).sum(),
        last_line: Reader::open(session.run.folder()).last_line(),
    }
}

/// What a caller asked to be shown.
pub struct Wanted {
    pub client: Client,
    /// Output from here on is the caller's, even if another has been given it since.
    pub from: Position,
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
        report.body =
            Excerpt::whole(fit(session.screen.picture(), wanted.max_chars, &mut report.notes));
    } else {
        report.body =
            session.transcript.reader().excerpt((from, to), Show::Output, 0, wanted.max_chars);
        session.delivery.lend(wanted.client, from, to);
        append_below_cursor(session, &mut report, wanted.max_chars);
    }
    report.notes.append(&mut session.notes);
    if let Some(failure) = session.transcript.failure() {
        report.notes.push(format!(
            "the transcript cannot be written: {failure}. The session goes on, but only its latest \
             output is kept until space is freed"
        ));
    }
    let evidence = verdict.map(|verdict| verdict.evidence.as_str().to_owned());
    let lines = Lines { first: from.line, last: to.line };
    let event = Event::Reply { status: report.status, evidence, lines };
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
    end.push_str(&fit(below, max_chars / 2, &mut Vec::new()));
}

fn fit(mut picture: String, max_chars: usize, notes: &mut Vec<String>) -> String {
    if let Some((end, _)) = picture.char_indices().nth(max_chars) {
        let whole = picture.chars().count();
        notes.push(format!(
            "the screen is cut; session_read screen=true max_chars={whole} shows it all"
        ));
        picture.truncate(end);
    }
    picture
}
