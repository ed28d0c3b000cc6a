//! The wording of replies: a header of `key=value` pairs, the body, then our own notes.

use std::fmt::{Display, Write};

use crate::client::{Answer, Receipt};
use crate::error::Error;
use crate::protocol::{Cut, Excerpt, Exit, Image, KernelReport, Lines, PromptType, Report, Status};

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
    pub receipt: Receipt,
}

impl Reply {
    pub fn error(error: Error) -> Self {
        Self { text: error.to_string(), is_error: true, ..Self::default() }
    }

    pub fn new(header: Header, body: &str, notes: &[String]) -> Self {
        let mut text = header.0;
        if !body.is_empty() {
            text.push('\n');
            text.push_str(body);
        }
        for note in notes {
            let _ = write!(text, "\n[replhold: {note}]");
        }
        Self { text, ..Self::default() }
    }

    /// The reply to `answer`, with `more` fields in its header.
    pub fn with_fields(answer: Answer, more: impl FnOnce(Header) -> Header) -> Self {
        let Answer { run, mut report, receipt } = answer;
        let worded = |note: &crate::protocol::Remark| {
            note.wording(run.id()).to(crate::wording::Audience::Model).to_owned()
        };
        let mut notes: Vec<String> = report.notes.iter().map(worded).collect();
        notes.extend(report.body.dropped.map(dropped_note));
        let KernelReport { cell, error, images, text, interpreter, loss } =
            report.kernel.take().unwrap_or_default();
        let mut header = Header::of(run.id(), &report).maybe("cell", cell).maybe("error", error);
        header = header.maybe("restarted", loss.is_some().then_some(true));
        if let Some(interpreter) = interpreter {
            header = header
                .field("python", interpreter.python)
                .field("python_version", interpreter.version);
        }
        notes.extend(loss);
        if report.prompt_type == Some(PromptType::Password) {
            notes.push(format!(
                "a person can type it, unseen by you, in `replhold attach {}`; session_read \
                 wait_for=\".\" waits for that",
                run.id()
            ));
        }

        let output = excerpt_text(&report.body);
        let output = match report.status {
            _ if report.screen => &output,
            // The line may go on after its blanks.
            Status::Running => output.trim_matches('\n'),
            _ => output.trim_start_matches('\n').trim_end(),
        };
        let parts: Vec<&str> =
            [output, &text].into_iter().filter(|part| !part.is_empty()).collect();
        Self { images, receipt, ..Self::new(more(header), &parts.join("\n"), &notes) }
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self::with_fields(answer, |header| header)
    }
}

#[derive(Default)]
pub struct Header(String);

impl Header {
    pub fn of(id: &str, report: &Report) -> Self {
        let mut header = Self::status_of(id, report);
        if !report.prompt.is_empty() {
            header = header.quoted("prompt", &report.prompt);
        }
        header
            .maybe("prompt_type", report.prompt_type.map(|kind| kind.as_str()))
            .maybe("transaction", report.transaction.map(|state| state.as_str()))
            .maybe("sure", report.unsure.then_some(false))
            .maybe("screen", report.screen.then_some(true))
    }

    pub fn status_of(id: &str, report: &Report) -> Self {
        let header =
            Self::default().field("session_id", id).field("status", report.status.as_str());
        match &report.exit {
            Some(Exit::Code(code)) => header.field("exit_code", code),
            Some(Exit::Signal(name)) => header.field("signal", name),
            None => header,
        }
    }

    pub fn field(self, key: &str, value: impl Display) -> Self {
        let value = value.to_string();
        let is_plain = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '=' | '\\');
        if !value.is_empty() && value.chars().all(is_plain) {
            self.push(key, &value)
        } else {
            self.quoted(key, &value)
        }
    }

    pub fn maybe(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |header, value| header.field(key, value))
    }

    pub fn quoted(self, key: &str, value: &str) -> Self {
        self.push(key, &serde_json::Value::from(value).to_string())
    }

    fn push(mut self, key: &str, value: &str) -> Self {
        let space = if self.0.is_empty() { "" } else { " " };
        let _ = write!(self.0, "{space}{key}={value}");
        self
    }

    pub fn into_line(self) -> String {
        self.0
    }
}

pub fn excerpt_text(Excerpt { head, cut, .. }: &Excerpt) -> String {
    let Some(Cut { lines: Lines { first, last }, chars_shown, tail }) = cut else {
        return head.clone();
    };
    let what = match (first == last, *chars_shown) {
        (true, 0) => format!("line {first}"),
        (true, _) => format!("part of line {first}"),
        (false, _) => format!("lines {first}-{last}"),
    };
    let within =
        if *chars_shown > 0 { format!(" from_char={}", chars_shown + 1) } else { String::new() };
    let (head, count) = (head.strip_suffix('\n').unwrap_or(head), last - first + 1);
    format!(
        "{head}\n[… {what} left out: session_read from_line={first} max_lines={count}{within} …]\n{tail}"
    )
}

pub fn dropped_note(Lines { first, last }: Lines) -> String {
    format!(
        "lines {first}-{last} were dropped from the transcript, which reached max_transcript_mb or met a full disk"
    )
}

/// One line of at most `chars` characters.
pub fn shorten(text: &str, chars: usize) -> String {
    let text = text.trim();
    let line = text.lines().next().unwrap_or_default();
    match line.len() < text.len() || line.chars().nth(chars).is_some() {
        true => line.chars().take(chars - 1).chain(['…']).collect(),
        false => line.to_owned(),
    }
}

/// The first few of some names, and how many more there are.
pub fn name_some(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let some: Vec<_> = names.by_ref().take(12).map(|name| shorten(&name.to_string(), 70)).collect();
    match names.count() {
        0 => some.join(", "),
        more => format!("{} and {more} more", some.join(", ")),
    }
}

/// How long ago a time in Unix milliseconds was.
pub fn age(then_ms: u64) -> String {
    match crate::store::now_ms().saturating_sub(then_ms) / 1000 {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn megabytes(bytes: u64) -> Option<String> {
    (bytes > 0).then(|| format!("{}MB", bytes.div_ceil(1_000_000)))
}
