//! What readiness is judged on, and the kinds of evidence that it can come to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::terminal::prompts::Likeness;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listening {
    /// No foreground thread is blocked on the terminal.
    No,
    /// The system does not say.
    Unknown,
    Yes {
        terminal_only: bool,
        main_thread: bool,
        timeout: Option<Duration>,
    },
}

/// What the busiest of some threads or processes is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Busiest {
    Nobody,
    Blocked,
    /// Will wake by itself.
    Sleeping,
    Running,
}

/// What a program itself has said of this wait, through our hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Absent,
    /// It has begun a prompt.
    Coming,
    /// It has shown a prompt, but may still be drawing it, or reading what was typed.
    Unconfirmed,
    Given,
}

#[derive(Debug, Clone)]
pub struct Observation {
    pub word: Word,
    pub listening: Listening,
    /// It does not listen, but only ever naps, so it may look for input in between.
    pub may_poll: bool,
    /// The listener's other threads.
    pub threads: Busiest,
    /// The job's other processes, apart from parents that just wait.
    pub processes: Busiest,
    /// By its profile, the program takes input only when it is ready for it.
    pub trusted: bool,
    /// By its profile, the program may go on answering after it has shown its prompt.
    pub prompts_early: bool,
    /// We have typed something that it has not read.
    pub unread_input: bool,
    pub canonical: bool,
    pub full_screen: bool,
    pub prompt: Likeness,
    /// The job has waited at some prompt before.
    pub has_prompts: bool,
    /// It is known to show a prompt whenever it reads, so silence without one is work.
    pub always_prompts: bool,
    /// It has drawn something since the last input; a new line, if that input held an Enter.
    pub responded: bool,
    /// It announces each new prompt, and has announced none since the last Enter.
    pub announcement_due: bool,
    /// The last input only edited a line that it was waiting for.
    pub editing: bool,
    /// The last verdict, if there has been no input since.
    pub earlier: Option<Evidence>,
    pub output_since_earlier: bool,
    /// Time without input or output.
    pub quiet: Duration,
    /// Time without input, output or use of the CPU.
    pub idle: Duration,
    /// Time without input or a new line.
    pub on_one_line: Duration,
    /// Time for which every probe found it listening, with no input or output.
    pub listened: Duration,
    /// Time for which a call has been waiting for this verdict.
    pub watched: Duration,
}

impl Observation {
    pub(super) fn others(&self) -> Busiest {
        self.threads.max(self.processes)
    }

    pub(super) fn is_known_to_listen(&self) -> bool {
        matches!(self.listening, Listening::Yes { .. })
    }

    pub(super) fn has_line_editor(&self) -> bool {
        self.trusted && !self.canonical
    }

    pub(super) fn is_trusted_listener(&self) -> bool {
        self.trusted && matches!(self.listening, Listening::Yes { main_thread: true, .. })
    }

    pub(super) fn is_at_prompt(&self) -> bool {
        self.prompt == Likeness::Familiar && (self.responded || self.editing)
    }

    /// A job that has prompts will show one when it is ready.
    pub(super) fn is_prompt_due(&self) -> bool {
        self.has_prompts && self.always_prompts && self.prompt <= Likeness::Impostor
    }

    /// Nothing else in the job could be at our input, or still be working on it.
    pub(super) fn listens_alone(&self) -> bool {
        let Listening::Yes { terminal_only, .. } = self.listening else { return false };
        match self.processes {
            Busiest::Nobody => {
                self.is_trusted_listener() || (terminal_only && self.threads == Busiest::Nobody)
            }
            Busiest::Blocked => self.is_trusted_listener() && self.is_at_prompt(),
            Busiest::Sleeping | Busiest::Running => false,
        }
    }

    /// The timeout of its wait, if that is so short that it may be a pause in the middle of work.
    pub(super) fn brief_timeout(&self) -> Option<Duration> {
        let Listening::Yes { timeout, .. } = self.listening else { return None };
        timeout.filter(|&timeout| timeout <= Duration::from_secs(1))
    }
}

/// Why we believe the program wants input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// It said so itself.
    Declared,
    /// A foreground thread is blocked on this terminal, and nothing else can be at our input.
    BlockedOnTerminal,
    /// It waits for the terminal a moment at a time, and has done so again without output.
    RepeatedWait,
    /// A prompt that it showed before is back.
    FamiliarPrompt,
    /// A line editor has the terminal, or it asks for a password.
    TerminalMode,
    /// It drew a screen or something like a prompt, and went still.
    Settled,
    Silence,
}

impl Evidence {
    pub fn is_sure(self) -> bool {
        matches!(self, Self::Declared | Self::BlockedOnTerminal)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Declared => "declared",
            Self::BlockedOnTerminal => "blocked_on_terminal",
            Self::RepeatedWait => "repeated_wait",
            Self::FamiliarPrompt => "familiar_prompt",
            Self::TerminalMode => "terminal_mode",
            Self::Settled => "settled",
            Self::Silence => "silence",
        }
    }
}
