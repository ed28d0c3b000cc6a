//! Fills the machine's answers in with text from the transcript and the screen.

use super::console::Console;
use super::events::{Delivery, Span};
use crate::protocol::{Excerpt, Notice, Remark, Report, Status, Summary};
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::transcript::Reader;

pub fn summary(mut report: Report, console: &mut Console, run: &Run) -> Summary {
    console.save();
    let note = console.describe_transaction(&mut report, console.transcript().end());
    report.notes.extend(note.map(|note| Remark::new(note, run.id())));
    let tree = console.foreground().tree();
    tree.refresh();
    Summary {
        report,
        memory_bytes: tree.members().map(|process| process.resident_bytes).sum(),
        last_line: Reader::open(run.folder()).last_line(),
    }
}

pub fn report(delivery: Delivery, console: &mut Console, id: &str) -> Report {
    let Delivery { state: mut report, max_chars, spans, notes: lent_notes, .. } = delivery;
    let mut notes = Vec::new();
    if report.screen {
        let mut picture = console.screen().picture();
        if let Some(chars) = cut(&mut picture, max_chars) {
            report.is_cut = true;
            notes.push(Notice::ScreenCut { chars });
        }
        report.body = Excerpt::whole(picture);
        console.flush(false);
    } else {
        let below = console.screen().below_cursor();
        console.flush(below.is_empty());
        report.body = output(&console.transcript().reader(), &spans, max_chars);
        append_line(report.body.end_mut(), below, max_chars / 2);
    }
    let from = spans.first().map_or(console.transcript().end(), |(from, _)| *from);
    notes.extend(console.describe_transaction(&mut report, from));
    if let Some(chars) = report.kernel.as_mut().and_then(|kernel| cut(&mut kernel.text, max_chars))
    {
        report.is_cut = true;
        notes.push(Notice::TextCut { chars });
    }
    notes.extend(lent_notes);
    if let Some(failure) = console.transcript().failure() {
        notes.push(Notice::TranscriptUnwritable { cause: failure.to_string() });
    }
    if report.status == Status::Running {
        notes.extend(console.stalled_process());
    }
    report.notes = notes.into_iter().map(|note| Remark::new(note, id)).collect();
    report
}

/// The spans share the budget. There are several only if another caller has had what lies between.
fn output(transcript: &Reader, spans: &[Span], max_chars: usize) -> Excerpt {
    let spans: Vec<&Span> = spans.iter().filter(|(from, to)| from < to).collect();
    let each = (max_chars / spans.len().max(1)).max(1);
    let excerpts = spans.into_iter().map(|span| transcript.excerpt(*span, Show::Output, 0, each));
    excerpts.reduce(Excerpt::followed_by).unwrap_or_default()
}

fn append_line(text: &mut String, mut line: String, max_chars: usize) {
    if !line.is_empty() && !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    cut(&mut line, max_chars);
    text.push_str(&line);
}

/// Cuts text that is not in the transcript. If it does, it returns the length that it had.
fn cut(text: &mut String, max_chars: usize) -> Option<usize> {
    let (end, _) = text.char_indices().nth(max_chars)?;
    let chars = text.chars().count();
    text.truncate(end);
    Some(chars)
}
