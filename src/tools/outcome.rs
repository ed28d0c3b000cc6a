//! What a call comes to, before it is put into words for anyone.

use super::fields::Fields;
use crate::client::{Answer, Receipt};
use crate::protocol::{
    Cut, Excerpt, Exit, Image, KernelReport, Label, Lines, PromptType, Report, Status,
};
use crate::store::Run;
use crate::wording::Wording;

#[derive(Default)]
pub struct Outcome {
    pub fields: Fields,
    pub output: Body,
    /// The entries of a listing, as data. `output` has them as text.
    pub rows: Option<Vec<Fields>>,
    /// Our own remarks.
    pub notes: Vec<Wording>,
    pub images: Vec<Image>,
    /// For a call that is about one session.
    pub state: Option<SessionState>,
    /// To be confirmed once the outcome has reached its reader.
    pub receipt: Receipt,
}

/// What a caller may act on, of all that the fields say.
pub struct SessionState {
    pub run: Run,
    pub status: Status,
    pub exit: Option<Exit>,
    pub cell: Option<u64>,
    pub has_raised: bool,
    /// The line of the transcript at which the body starts, if it is a stretch of that.
    pub first_line: Option<u64>,
}

/// A body, exactly as it was written.
#[derive(Default)]
pub struct Body {
    /// All of it, unless there is a gap.
    pub head: String,
    /// For a reader of text, where a block's commands begin in the head.
    pub labels: Vec<Label>,
    pub gap: Option<Gap>,
    pub trim: Trim,
    /// A kernel's answer to a request that is not a cell. It follows what the terminal showed.
    pub kernel_text: String,
}

/// The middle of a body, which did not fit.
pub struct Gap {
    /// What is left out, and the call that fetches it.
    pub marker: Wording,
    pub tail: String,
}

/// What a reader of text is spared. A reader of data gets it all.
#[derive(Clone, Copy, Default)]
pub enum Trim {
    #[default]
    Nothing,
    FinalNewline,
    /// At both ends. The last line keeps its spaces, since it may go on after them.
    Newlines,
    /// Empty lines at the start, and all white space at the end but tabs, which may be empty fields.
    Blanks,
}

impl Outcome {
    /// One whose body is our own text.
    pub fn new(fields: Fields, text: String) -> Self {
        Self { fields, output: Body { head: text, ..Body::default() }, ..Self::default() }
    }

    /// One whose body has a line for each row.
    pub fn listing(fields: Fields, rows: Vec<Fields>) -> Self {
        let lines: Vec<String> = rows.iter().map(Fields::to_string).collect();
        Self { rows: Some(rows), ..Self::new(fields, lines.join("\n")) }
    }

    pub fn note(&mut self, note: impl Into<Wording>) {
        self.notes.push(note.into());
    }

    /// Says that the body lacks something, and in `note` how to get it.
    pub fn mark_cut(&mut self, note: impl Into<Wording>) {
        self.fields.add("cut", true);
        self.note(note);
    }
}

impl From<Answer> for Outcome {
    fn from(Answer { run, mut report, receipt }: Answer) -> Self {
        let id = run.id();
        let state = SessionState::of(&run, &report);
        let KernelReport {
            cell,
            error,
            images,
            text,
            interpreter,
            language,
            loss,
            reloaded,
            stale,
        } = report.kernel.take().unwrap_or_default();

        let mut fields = Fields::of_report(id, &report)
            .maybe("cell", cell)
            .maybe("error", error)
            .flag("restarted", loss.is_some())
            .list("reloaded", &reloaded)
            .list("stale", &stale);
        if let Some(interpreter) = interpreter {
            fields.add("python", interpreter.python);
            fields.add("python_version", interpreter.version);
        }
        if let Some(language) = language {
            fields.add("language", language.name);
            fields.add("language_version", language.version);
        }
        let fields = fields.flag("cut", report.is_cut || report.body.cut.is_some());

        let mut notes: Vec<Wording> = report.notes.iter().map(|note| note.wording(id)).collect();
        notes.extend(report.body.dropped.map(dropped_note));
        notes.extend(loss.map(Wording::from));
        if report.prompt_type == Some(PromptType::Password) {
            notes.push(password_note(id));
        }

        let trim = if report.screen {
            Trim::Nothing
        } else if report.status == Status::Running {
            Trim::Newlines
        } else {
            Trim::Blanks
        };
        let output = Body {
            kernel_text: text,
            labels: report.labels,
            ..Body::of_excerpt(id, report.body, trim)
        };
        Self { fields, output, rows: None, notes, images, state: Some(state), receipt }
    }
}

impl SessionState {
    pub fn of(run: &Run, report: &Report) -> Self {
        let kernel = report.kernel.as_ref();
        Self {
            run: run.clone(),
            status: report.status,
            exit: report.exit.clone(),
            cell: kernel.and_then(|kernel| kernel.cell),
            has_raised: kernel.is_some_and(|kernel| kernel.error.is_some()),
            first_line: report.first_line.filter(|_| !report.screen),
        }
    }
}

impl Body {
    /// `excerpt` is from the transcript of session `id`.
    pub fn of_excerpt(id: &str, excerpt: Excerpt, trim: Trim) -> Self {
        let gap = excerpt.cut.map(|cut| Gap { marker: cut_marker(id, &cut), tail: cut.tail });
        Self { head: excerpt.head, gap, trim, ..Self::default() }
    }
}

fn cut_marker(id: &str, cut: &Cut) -> Wording {
    let Lines { first, last } = cut.lines;
    let what = match (first == last, cut.chars_shown) {
        (true, 0) => format!("line {first}"),
        (true, _) => format!("part of line {first}"),
        (false, _) => format!("lines {first}-{last}"),
    };
    let count = last - first + 1;
    let mut tool = format!("session_read from_line={first} max_lines={count}");
    let mut command = format!("read {id} --from-line {first} --max-lines {count}");
    if cut.chars_shown > 0 {
        tool += &format!(" from_char={}", cut.chars_shown + 1);
        command += &format!(" --from-char {}", cut.chars_shown + 1);
    }
    Wording::new(|to| format!("{what} left out: {}", to.call(&tool, &command)))
}

pub fn dropped_note(Lines { first, last }: Lines) -> Wording {
    Wording::from(format!(
        "lines {first}-{last} were dropped from the transcript, which reached max_transcript_mb or \
         met a full disk"
    ))
}

fn password_note(id: &str) -> Wording {
    Wording::new(|to| {
        format!(
            "a person can type it, {}, in `replhold attach {id}`; {} waits for that",
            to.choose("unseen by you", "unlogged"),
            to.call("session_read wait_for=\".\"", &format!("read {id} --wait-for ."))
        )
    })
}
