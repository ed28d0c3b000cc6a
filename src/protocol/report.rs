//! What is said about a session.

use serde::{Deserialize, Serialize};

use super::Remark;

/// The answer to a call that waited on a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: Status,
    pub prompt: String,
    pub prompt_type: Option<PromptType>,
    /// The status is a guess.
    pub unsure: bool,
    /// That guess rests on silence, or on text that only looks like a prompt.
    pub is_weak_guess: bool,
    pub doing: Option<Occupation>,
    pub exit: Option<Exit>,
    /// The status of a shell's last command.
    pub last_exit: Option<i32>,
    /// A shell's folder, if that has changed.
    pub cwd: Option<String>,
    /// The program answered some of the input with an error.
    pub failed: bool,
    /// A debugger has come to a new stop, at this `FILE:LINE` and in this function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Absent where we cannot know.
    pub transaction: Option<Transaction>,
    /// When the transaction began, in Unix milliseconds, if it is open or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction_since_ms: Option<u64>,
    /// The body is the current screen.
    pub screen: bool,
    /// What stands out as selected, on the screen or in a menu below the output.
    pub highlighted: Vec<String>,
    /// On a screen: row and column, from 1.
    pub cursor: Option<(usize, usize)>,
    pub body: Excerpt,
    /// The line of the transcript at which this report's output starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_line: Option<u64>,
    /// Which line of a block gave which part of the body, in order.
    pub labels: Vec<Label>,
    /// The screen, or the kernel's text, did not fit. An excerpt says so itself.
    pub is_cut: bool,
    /// Our own remarks, as opposed to the program's output.
    pub notes: Vec<Remark>,
    pub kernel: Option<KernelReport>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The byte at which its part starts.
    pub at: usize,
    /// The number of the input's line, from 1.
    pub line: usize,
    pub input: String,
}

/// What a running program is at, from the least to the most active.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occupation {
    /// On a lock, a socket or a pipe.
    Blocked,
    /// On a timer.
    Sleeping,
    Computing,
}

impl Occupation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Sleeping => "sleeping",
            Self::Computing => "computing",
        }
    }
}

/// What a kernel has said on its control channel.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelReport {
    pub cell: Option<u64>,
    /// The class of the exception that ended the cell.
    pub error: Option<String>,
    pub images: Vec<Image>,
    /// The answer to a request that is not a cell.
    pub text: String,
    /// One of these two is in a kernel's first report.
    pub interpreter: Option<Interpreter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<super::Language>,
    /// In the first report of a kernel that replaces a dead one.
    pub loss: Option<String>,
    /// The modules whose edits took effect before the cell.
    pub reloaded: Vec<String>,
    /// The modules whose edits have not taken effect.
    pub stale: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub mime: String,
    /// Base64.
    pub data: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interpreter {
    pub python: String,
    pub version: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    AwaitingInput,
    /// A kernel between cells.
    Idle,
    Paused,
    Completed,
    Lost,
    /// Also any status that a later release adds.
    #[default]
    #[serde(other)]
    Running,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AwaitingInput => "awaiting_input",
            Self::Running => "running",
            Self::Idle => "idle",
            Self::Paused => "paused",
            Self::Completed => "completed",
            Self::Lost => "lost",
        }
    }

    pub fn is_live(self) -> bool {
        !matches!(self, Self::Completed | Self::Lost)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptType {
    Password,
    Continuation,
}

impl PromptType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Password => "password",
            Self::Continuation => "continuation",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transaction {
    None,
    Open,
    Failed,
    /// The latest input ended one without committing it.
    RolledBack,
}

impl Transaction {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Open => "open",
            Self::Failed => "failed",
            Self::RolledBack => "rolled_back",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(String),
}

/// Part of a transcript, cut to a budget.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    pub head: String,
    pub cut: Option<Cut>,
    /// Lines in this part that the transcript no longer has.
    pub dropped: Option<Lines>,
}

impl Excerpt {
    pub fn whole(text: String) -> Self {
        Self { head: text, ..Self::default() }
    }

    /// The text, for a reader who cannot fetch what was cut.
    pub fn abridged(self) -> String {
        match self.cut {
            Some(cut) => format!("{}\n[…]\n{}", self.head.trim_end_matches('\n'), cut.tail),
            None => self.head,
        }
    }

    /// The two as one. If both are cut, so is all that lies between their cuts.
    pub fn followed_by(mut self, next: Self) -> Self {
        self.dropped = self.dropped.or(next.dropped);
        match (&mut self.cut, next.cut) {
            (Some(cut), Some(later)) => {
                cut.lines.last = later.lines.last;
                cut.tail = later.tail;
            }
            (_, later) => {
                let end = self.end_mut();
                if !end.is_empty() && !end.ends_with('\n') && !next.head.is_empty() {
                    end.push('\n');
                }
                end.push_str(&next.head);
                self.cut = self.cut.or(later);
            }
        }
        self
    }

    /// The text that ends the excerpt.
    pub fn end_mut(&mut self) -> &mut String {
        self.cut.as_mut().map_or(&mut self.head, |cut| &mut cut.tail)
    }
}

/// What was left out after the head, and the tail that follows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub lines: Lines,
    /// How many characters of the first of those lines the head holds.
    pub chars_shown: usize,
    pub tail: String,
}

/// Line numbers, from 1, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub first: u64,
    pub last: u64,
}

/// A session's row in a listing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Its state, with no body.
    pub report: Report,
    pub memory_bytes: u64,
    pub last_line: String,
    /// The report's `prompt` ends in text that was typed and not submitted.
    pub has_typed_text: bool,
    /// It is a database client whose prompt says nothing of transactions.
    pub hides_transactions: bool,
    /// The `FILE:LINE` at which a debugger is, however long it has been there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_at: Option<String>,
    /// The names of a kernel's newest variables, the newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
}

/// The screen, for a person's terminal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Picture {
    /// Text with colours and styles as escape sequences.
    pub rows: Vec<String>,
    /// Row and column, from 0.
    pub cursor: (usize, usize),
    /// The numbers of the private modes that are on.
    pub modes: Vec<u16>,
}
