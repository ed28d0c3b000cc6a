//! A session as our records tell it: each thing that was done, what came of it, and from whom.

use crate::client::Client;
use crate::error::Result;
use crate::kernel::history::{self, Cell};
use crate::programs::{Programs, passwords, program_name};
use crate::protocol::{Runtime, Status};
use crate::store::events::{self, LogEntry, Logged};
use crate::store::markup::Show;
use crate::store::transcript::Reader;
use crate::store::{Ending, Meta, Run};

/// Of one exchange's output, the two ends are kept beyond this.
const OUTPUT_CHARS: usize = 16 << 20;
const PROMPT_LINE_CHARS: usize = 400;

pub struct Recording {
    pub run: Run,
    pub meta: Meta,
    pub exchanges: Vec<Exchange>,
    pub cells: Vec<Cell>,
    /// How it first ended. Closing it afterwards changes nothing.
    pub ending: Option<Ending>,
    pub is_live: bool,
    /// Its first events were dropped, to keep to the size cap.
    pub is_partial: bool,
}

/// The start, an input, a cell or a control action, with all that followed until the next.
pub struct Exchange {
    pub act: LogEntry,
    /// The status and time of each reply.
    pub replies: Vec<(Status, u64)>,
    pub first_line: u64,
    /// Without prompts and echo.
    pub output: String,
    /// The process that the output is put down to. `None` if no process ever waited for input.
    pub speaker: Option<Speaker>,
    /// The program within that process, such as pdb, at whose prompt the input was typed.
    pub guest_before: Option<String>,
    /// The same for the prompt at which the exchange ended.
    pub guest_after: Option<String>,
    /// The line of the transcript that has that prompt.
    prompt_line: Option<u64>,
}

impl Exchange {
    pub fn is_with(&self, guest: &str) -> bool {
        [&self.guest_before, &self.guest_after].iter().any(|it| it.as_deref() == Some(guest))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Speaker {
    pub pid: i32,
    /// Less any version number, so that `python` and `python3` are one program.
    pub program: String,
}

impl Recording {
    pub async fn take(client: &Client, run: Run) -> Result<Self> {
        let mut meta = run.meta()?;
        meta.command = passwords::masked(&meta.command);
        if run.is_held() {
            // This brings its files up to date. A holder that is stuck leaves them as they are.
            let _ = client.describe(&run).await;
        }
        let (is_live, cells) = (run.is_live(), history::in_effect(&run));
        let (exchanges, ending, is_partial) = Default::default();
        let mut recording = Self { run, meta, exchanges, cells, ending, is_live, is_partial };
        recording.read_events();
        recording.read_output();
        recording.name_guests();
        recording.name_speakers();
        Ok(recording)
    }

    /// Leaves in each `speaker` the process that was waiting at the exchange's end.
    fn read_events(&mut self) {
        let mut next_line = 1;
        for entry in events::read(&self.run) {
            match (&entry.event, self.exchanges.last_mut()) {
                (Logged::Reply { status, lines, pid, .. }, Some(exchange)) => {
                    exchange.replies.push((*status, entry.at_ms));
                    if let Some(pid) = *pid {
                        let program = program_name(entry.program.as_deref().unwrap_or_default());
                        exchange.speaker = Some(Speaker { pid, program });
                    }
                    exchange.prompt_line = (*status == Status::AwaitingInput).then_some(lines.last);
                    // What stands before a prompt on its line was printed before the next input.
                    next_line = lines.last + u64::from(*status == Status::AwaitingInput);
                }
                (Logged::End(ending), _) => drop(self.ending.get_or_insert_with(|| ending.clone())),
                (Logged::Dropped, _) => self.is_partial = true,
                (Logged::Reply { .. } | Logged::Unknown, _) => {}
                _ => self.exchanges.push(Exchange {
                    act: entry,
                    replies: Vec::new(),
                    first_line: next_line,
                    output: String::new(),
                    speaker: None,
                    guest_before: None,
                    guest_after: None,
                    prompt_line: None,
                }),
            }
        }
        self.is_partial |= self.exchanges.first().is_some_and(|it| it.act.event != Logged::Start);
    }

    fn read_output(&mut self) {
        let transcript = Reader::open(self.run.folder());
        let mut end = transcript.end();
        for exchange in self.exchanges.iter_mut().rev() {
            let start = transcript.seek(exchange.first_line).min(end);
            exchange.output =
                transcript.excerpt((start, end), Show::Output, 0, OUTPUT_CHARS).abridged();
            end = start;
        }
    }

    /// A debugger such as pdb has no process of its own, so only its prompt shows that it ran.
    fn name_guests(&mut self) {
        let (programs, transcript) = (Programs::built_in(), Reader::open(self.run.folder()));
        let kernel = self.kernel_program();
        let guest_at = |line: u64, host: &str| {
            let span = (transcript.seek(line), transcript.seek(line + 1));
            let text = transcript.excerpt(span, Show::Everything, 0, PROMPT_LINE_CHARS).head;
            // The next input follows the prompt on its line, whose last space may be gone.
            let text = text.trim_end().to_owned() + " ";
            let mut beginnings = text.match_indices(' ').map(|(at, _)| &text[..=at]);
            let profile = beginnings.find_map(|it| programs.prompting(host, it))?;
            profile.names.first().filter(|_| profile.runs_in.iter().any(|it| it == host)).cloned()
        };
        let mut guest = None;
        for exchange in &mut self.exchanges {
            exchange.guest_before = guest.clone();
            let host = kernel.or(exchange.speaker.as_ref().map(|it| it.program.as_str()));
            match exchange.prompt_line.zip(host) {
                Some((line, host)) => guest = guest_at(line, host),
                // Otherwise the program runs on, under whatever was there.
                None if exchange.replies.iter().any(|it| it.0 == Status::Idle) => guest = None,
                None => {}
            }
            exchange.guest_after = guest.clone();
        }
    }

    fn kernel_program(&self) -> Option<&'static str> {
        let runtime = &self.meta.kernel.as_ref()?.runtime;
        Some(if matches!(runtime, Runtime::Node { .. }) { "node" } else { "python" })
    }

    /// Output is put down to the process that took the input, unless a new process was waiting
    /// afterwards: then it is that one's start-up.
    fn name_speakers(&mut self) {
        if let Some(program) = self.kernel_program() {
            let kernel = Speaker { pid: self.meta.pid, program: program.to_owned() };
            return self.exchanges.iter_mut().for_each(|it| it.speaker = Some(kernel.clone()));
        }
        let first = self.exchanges.iter().find_map(|exchange| exchange.speaker.clone());
        // It may have taken all its input before any reply saw it wait.
        let took_input =
            self.exchanges.iter().any(|it| matches!(it.act.event, Logged::Input { .. }));
        let command = self.meta.command.split_whitespace().next().unwrap_or_default();
        let root = Speaker { pid: self.meta.pid, program: program_name(command) };
        let mut waiting = first.or(took_input.then_some(root));
        let mut seen = Vec::new();
        for exchange in &mut self.exchanges {
            let after = exchange.speaker.take().or_else(|| waiting.clone());
            let is_new = !seen.contains(&after);
            if is_new {
                seen.push(after.clone());
            }
            exchange.speaker = if is_new { after.clone() } else { waiting };
            waiting = after;
        }
    }

    /// Its processes, in the order in which they first spoke.
    pub fn speakers(&self) -> Vec<&Option<Speaker>> {
        let mut speakers = Vec::new();
        for exchange in &self.exchanges {
            if !speakers.contains(&&exchange.speaker) {
                speakers.push(&exchange.speaker);
            }
        }
        speakers
    }

    /// All that its terminal showed, or the two ends of that.
    pub fn transcript(&self, max_chars: usize) -> String {
        let transcript = Reader::open(self.run.folder());
        let span = (transcript.seek(1), transcript.end());
        transcript.excerpt(span, Show::Everything, 0, max_chars).abridged()
    }

    /// What was typed for an exchange, with the pieces before it that printed nothing.
    pub fn typed_for(&self, index: usize) -> String {
        let is_silent = |exchange: &&Exchange| exchange.output.trim().is_empty();
        let silent = self.exchanges[..index].iter().rev().take_while(is_silent).count();
        (index - silent..=index).map(|index| self.typed_in(index)).collect()
    }

    /// What was typed for that exchange alone.
    pub fn typed_in(&self, index: usize) -> String {
        match &self.exchanges[index].act.event {
            Logged::Start => format!("{}\n", self.meta.command),
            Logged::Input { raw, text, keys } => {
                let end = if *raw && keys.is_empty() { "" } else { "\n" };
                format!("{}{end}", text.as_deref().unwrap_or_default())
            }
            Logged::Cell { number } => {
                let cell = self.cells.iter().rfind(|cell| cell.number == *number);
                format!("{}\n", cell.map_or("", |cell| &cell.code))
            }
            _ => "\n".to_owned(),
        }
    }
}
