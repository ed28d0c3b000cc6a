//! `replhold logs`. It consumes nothing, so the agent still gets its output.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use super::place::Place;
use crate::error::Result;
use crate::store::markup::{Decoder, Show};
use crate::store::transcript::Reader;
use crate::tools;

const FOLLOW_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Logs {
    id: String,
    /// Keep printing new lines until the session ends
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    place: Place,
}

impl Logs {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.place.client_for(&self.id, "cli")?;
        let run = tools::find(&client, &self.id)?;
        let mut line = 1;
        loop {
            let is_last = !client.describe(&run).await?.report.status.is_live() || !self.follow;
            let transcript = Reader::try_open(run.folder())?;
            if print_from(&transcript, line, is_last).is_err() || is_last {
                return Ok(ExitCode::SUCCESS);
            }
            line = line.max(transcript.end().line);
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }
}

/// An unfinished line may still change, so it is printed only at the end.
fn print_from(transcript: &Reader, line: u64, is_last: bool) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    let mut decoder = Decoder::new(Show::Everything, line);
    let from = transcript.seek(line);
    let to = if is_last { transcript.end() } else { transcript.seek(transcript.end().line) };
    let mut expected = (line, from.offset);
    for chunk in transcript.chunks(from, to) {
        if expected != (chunk.start.line, chunk.start.offset) {
            writeln!(
                stdout,
                "[replhold: lines {}-{} were dropped]",
                expected.0,
                chunk.start.line - 1
            )?;
            decoder = Decoder::new(Show::Everything, chunk.start.line);
        }
        decoder.feed(&chunk.bytes);
        stdout.write_all(&decoder.take_lines(1 << 20).1)?;
        expected = (decoder.line_at(0), chunk.start.offset + chunk.bytes.len() as u64);
    }
    if !decoder.bytes().is_empty() {
        stdout.write_all(decoder.bytes())?;
        writeln!(stdout)?;
    }
    stdout.flush()
}
