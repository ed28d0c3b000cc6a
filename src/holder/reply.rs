//! Fills the machine's answers in with text from the transcript and the screen.

use super::console::Console;
use super::events::{Delivery, Span, Statement};
use crate::protocol::{Excerpt, Label, Notice, Remark, Report, Status, Summary};
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::transcript::Reader;

pub fn summary(known: Summary, console: &mut Console, run: &Run) -> Summary {
    let mut report = known.report;
    console.save();
    let note = console.describe_transaction(&mut report, console.transcript().end());
    if let Some((state, since_ms)) = console.held_transaction() {
        (report.transaction, report.transaction_since_ms) = (Some(state), Some(since_ms));
    }
    report.notes.extend(note.map(|note| Remark::new(note, run.id())));
    let hides_transactions = report.transaction.is_none() && console.is_at_database_client();
    let tree = console.foreground().tree();
    tree.refresh();
    Summary {
        report,
        memory_bytes: tree.working().map(|process| process.resident_bytes).sum(),
        last_line: console.last_line(),
        hides_transactions,
        ..known
    }
}

pub fn report(delivery: Delivery, console: &mut Console, id: &str) -> Report {
    let Delivery { state: mut report, max_chars, spans, statements, notes: lent_notes, .. } =
        delivery;
    let mut notes = Vec::new();
    if report.screen {
        let mut picture = console.screen().picture();
        if let Some(chars) = cut(&mut picture, max_chars) {
            report.is_cut = true;
            notes.push(Notice::ScreenCut { chars });
        }
        report.body = Excerpt::whole(picture);
        report.highlighted = console.screen().highlights(true);
        report.cursor = Some(console.screen().cursor_position());
        console.flush(false);
    } else {
        let below = console.screen().below_cursor();
        console.flush(below.is_empty());
        report.body = output(&console.transcript().reader(), &spans, max_chars);
        if let ([span], None) = (&spans[..], &report.body.cut) {
            report.labels =
                labels(&console.transcript().reader(), *span, statements, &report.body.head);
        }
        if report.status == Status::AwaitingInput && console.may_show_menu() {
            report.highlighted = console.screen().highlights(false);
        }
        append_line(report.body.end_mut(), below, max_chars / 2);
    }
    let from = spans.first().map_or(console.transcript().end(), |(from, _)| *from);
    report.first_line = Some(from.line);
    notes.extend(console.describe_transaction(&mut report, from));
    if let Some(chars) = report.kernel.as_mut().and_then(|kernel| cut(&mut kernel.text, max_chars))
    {
        report.is_cut = true;
        notes.push(Notice::TextCut { chars });
    }
    if console.screen().has_had_stray_bytes() && report.body.head.contains('\u{fffd}') {
        notes.push(Notice::NotUtf8);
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

/// For those of a block's commands that gave some of `body`, which is all the output in the span.
/// There are none if a reader can do without: each gave a line at most, or only one gave any.
fn labels(
    transcript: &Reader,
    (from, to): Span,
    statements: Vec<Statement>,
    body: &str,
) -> Vec<Label> {
    if statements.len() < 2 || statements.iter().any(|it| !(from..=to).contains(&it.at)) {
        return Vec::new();
    }
    let label = |Statement { line, text, at }| {
        let before = transcript.excerpt((from, at), Show::Output, 0, usize::MAX / 2);
        Label { at: before.head.len(), line, input: text }
    };
    let all: Vec<Label> = statements.into_iter().map(label).collect();
    let ends = all.iter().skip(1).map(|next| next.at).chain([body.len()]);
    let parts =
        all.iter().zip(ends).filter_map(|(it, end)| Some((it, body.get(it.at..end)?.trim())));
    let parts: Vec<(&Label, &str)> = parts.filter(|(_, part)| !part.is_empty()).collect();
    let is_needed = parts.len() > 1 && parts.iter().any(|(_, part)| part.contains('\n'));
    parts.into_iter().filter(|_| is_needed).map(|(label, _)| label.clone()).collect()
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
