//! `session_read` as a look-up in the transcript. It reads the files itself, so a long search
//! never holds up the session.

use regex::Regex;

use super::Reply;
use super::arguments::Arguments;
use super::reply::{Header, dropped_note, excerpt_text};
use crate::client::Client;
use crate::error::{Doing, Result};
use crate::protocol::{Lines, compile_pattern};
use crate::refuse;
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::transcript::{Matches, Reader};

pub struct Query {
    grep: Option<Regex>,
    from_line: i64,
    from_char: u64,
    max_lines: Option<u64>,
    max_chars: usize,
}

impl Query {
    /// `None` if the arguments ask for no look-up.
    pub fn from(arguments: &Arguments) -> Result<Option<Self>> {
        let grep =
            arguments.text("grep").map(|pattern| compile_pattern("grep", pattern)).transpose()?;
        let (from_line, max_lines) = (arguments.integer("from_line"), arguments.count("max_lines"));
        let from_line = match (from_line, max_lines) {
            (Some(0), _) => refuse!("from_line counts from 1, or back from -1, the last line."),
            (Some(line), _) => line,
            (None, _) if grep.is_some() => 1,
            (None, Some(last)) => -(last as i64),
            (None, None) => return Ok(None),
        };
        let from_char = arguments.count("from_char").unwrap_or(1);
        Ok(Some(Self {
            grep,
            from_line,
            from_char,
            max_lines,
            max_chars: arguments.budget().max_chars,
        }))
    }

    pub async fn run(self, client: &Client, run: Run) -> Result<Reply> {
        let report = client.describe(&run).await?.report;
        run.meta()?;
        let header = Header::of(run.id(), &report);
        let search = move || self.search(&Reader::open(run.folder()), header);
        tokio::task::spawn_blocking(search).await.doing("read the transcript")
    }

    fn search(&self, transcript: &Reader, header: Header) -> Reply {
        let total = transcript.line_count();
        let first = u64::try_from(self.from_line)
            .unwrap_or_else(|_| (total + 1).saturating_add_signed(self.from_line).max(1));
        let (from, mut to) = (transcript.seek(first), transcript.end());
        let max_lines = self.max_lines.unwrap_or(u64::MAX);
        let mut header = header.field("lines", total);
        let body = match &self.grep {
            Some(pattern) => {
                let matches = transcript.grep(pattern, from, max_lines, self.max_chars);
                header = header.field("matches", matches.count());
                matches_text(matches)
            }
            None => {
                to = transcript.seek(first.saturating_add(max_lines));
                let skip = self.from_char as usize - 1;
                excerpt_text(&transcript.excerpt(
                    (from, to),
                    Show::Everything,
                    skip,
                    self.max_chars,
                ))
            }
        };
        // Seeking passes over a gap, so look for one from the line before.
        let asked = if from.line > first { transcript.seek(1) } else { from };
        let dropped = transcript.dropped(asked, to.max(from)).map(dropped_note);
        Reply::new(header, body.strip_suffix('\n').unwrap_or(&body), dropped.as_slice())
    }
}

fn matches_text(Matches { head, left_out, tail }: Matches) -> String {
    let marker = left_out.map(|(count, Lines { first, last })| {
        format!("[… {count} matches in lines {first}-{last} left out: session_read with this grep and from_line={first} …]")
    });
    head.into_iter().chain(marker).chain(tail).collect::<Vec<_>>().join("\n")
}
