//! `session_read` as a look-up in the transcript. It reads the files itself, so a long search
//! never holds up the session.

use regex::Regex;

use crate::advise;
use crate::client::{Client, Ticket};
use crate::error::{Doing, Result};
use crate::protocol::{Lines, Report, compile_pattern};
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::transcript::{Matches, Reader};
use crate::tools::call::SessionRead;
use crate::tools::fields::Fields;
use crate::tools::outcome::{Body, Gap, Outcome, SessionState, Trim, dropped_note};
use crate::wording::Wording;

pub struct Query {
    grep: Option<Regex>,
    from_line: i64,
    from_char: u64,
    max_lines: Option<u64>,
    max_chars: usize,
}

impl Query {
    /// `None` if the call asks for no look-up.
    pub fn of(call: &SessionRead) -> Result<Option<Self>> {
        let grep =
            call.grep.as_ref().map(|pattern| compile_pattern("grep", pattern)).transpose()?;
        let from_line = match (call.from_line, call.max_lines) {
            (Some(0), _) => advise!(
                |to| "{} counts from 1, or back from -1, the last line.",
                to.argument("from_line")
            ),
            (Some(line), _) => line,
            (None, _) if grep.is_some() => 1,
            (None, Some(last)) => -(last as i64),
            (None, None) => return Ok(None),
        };
        Ok(Some(Self {
            grep,
            from_line,
            from_char: call.from_char.unwrap_or(1),
            max_lines: call.max_lines,
            max_chars: call.wait.budget().max_chars,
        }))
    }

    pub async fn run(self, client: &Client, ticket: &Ticket, run: Run) -> Result<Outcome> {
        let report = client.describe_with_prompt(&run).await?.report;
        ticket.release();
        run.meta()?;
        let search = move || self.search(&run, &report);
        tokio::task::spawn_blocking(search).await.doing("read the transcript")?
    }

    fn search(&self, run: &Run, report: &Report) -> Result<Outcome> {
        let transcript = Reader::try_open(run.folder())?;
        let total = transcript.line_count();
        let first = match u64::try_from(self.from_line) {
            Ok(line) => line,
            Err(_) => (total + 1).saturating_add_signed(self.from_line).max(1),
        };
        let from = transcript.seek(first);
        let mut to = transcript.end();
        let max_lines = self.max_lines.unwrap_or(u64::MAX);
        let mut fields = Fields::of_report(run.id(), report).with("lines", total);
        let output = match &self.grep {
            Some(pattern) => {
                let matches = transcript.grep(pattern, from, max_lines, self.max_chars);
                fields.add("matches", matches.count());
                matches_output(run.id(), matches)
            }
            None => {
                to = transcript.seek(first.saturating_add(max_lines));
                let skip = self.from_char as usize - 1;
                let excerpt =
                    transcript.excerpt((from, to), Show::Everything, skip, self.max_chars);
                Body::of_excerpt(run.id(), excerpt, Trim::FinalNewline)
            }
        };
        // Seeking passes over a gap, so look for one from the line before.
        let asked = if from.line > first { transcript.seek(1) } else { from };
        let dropped = transcript.dropped(asked, to.max(from));
        Ok(Outcome {
            fields: fields.flag("cut", output.gap.is_some()),
            output,
            notes: Vec::from_iter(dropped.map(dropped_note)),
            state: Some(SessionState {
                first_line: self.grep.is_none().then_some(from.line),
                ..SessionState::of(run, report)
            }),
            ..Outcome::default()
        })
    }
}

fn matches_output(id: &str, Matches { head, left_out, tail }: Matches) -> Body {
    let head: String = head.into_iter().map(|row| row + "\n").collect();
    let tail: String = tail.into_iter().map(|row| row + "\n").collect();
    let Some((count, Lines { first, last })) = left_out else {
        return Body { head: head + &tail, trim: Trim::FinalNewline, ..Body::default() };
    };
    let marker = Wording::new(|to| {
        let call = to.choose(
            format!("session_read with this grep and from_line={first}"),
            format!("`replhold read {id} --from-line {first}` with this --grep"),
        );
        format!("{count} matches in lines {first}-{last} left out: {call}")
    });
    Body { head, gap: Some(Gap { marker, tail }), trim: Trim::FinalNewline, ..Body::default() }
}
