//! What is said about a session.

use serde::{Deserialize, Serialize};

/// The answer to a call that waited on a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: Status,
    pub prompt: String,
    pub prompt_type: Option<PromptType>,
    /// The status is a guess.
    pub unsure: bool,
    pub exit: Option<Exit>,
    /// The body is the current screen.
    pub screen: bool,
    pub body: Excerpt,
    /// Our own remarks, as opposed to the program's output.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    AwaitingInput,
    #[default]
    Running,
    Paused,
    Completed,
    Lost,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AwaitingInput => "awaiting_input",
            Self::Running => "running",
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
}
