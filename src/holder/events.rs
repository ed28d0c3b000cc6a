//! What the machine is told, and what it asks to have done.

use std::rc::Rc;

use regex::Regex;

use crate::kernel::{Task, TransactionNews};
use crate::programs::blocks::Situation;
use crate::protocol::{
    AttachFacts, Budget, KernelOp, KernelReport, Moment, Notice, PromptType, Report, Stop, Summary,
};
use crate::store::events::Logged;
use crate::store::transcript::Position;
use crate::store::{Ending, Reason};
use crate::sys::process::Pid;
use crate::terminal::prompts::InputMode;
use crate::terminal::readiness::Evidence;
use crate::terminal::screen::{Expected, Size};

/// One connection, which carries one call at a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub u64);

/// Whoever reads the replies to a call. One sender may have several connections.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sender(pub String);

/// A part of the transcript.
pub type Span = (Position, Position);

#[derive(Debug, Clone)]
pub enum Event {
    Asked(Origin, Ask),
    /// The client's last reply has reached its reader, with or without the output in it.
    Delivered {
        client: ClientId,
        with_output: bool,
    },
    HungUp(ClientId),
    PersonTyped(String),
    Looked(Sight),
    /// This many bytes are still waiting to be typed.
    Untyped(usize),
    /// The output that this client searches for has appeared.
    Matched(ClientId),
    /// Follows [`Effect::Record`].
    Recorded {
        end: Position,
        is_full_screen: bool,
    },
    /// All that the kernel printed first is in the transcript, before `end`.
    KernelAnswered {
        answer: KernelAnswer,
        end: Position,
    },
    KernelTransaction(TransactionNews),
    KernelGone,
    /// Follows [`Effect::Pause`].
    Paused,
    /// What this client asked for could not be done.
    Failed(ClientId, Notice),
    /// It has been at rest, untouched, for `idle_expiry`.
    Expired,
    /// The ephemeral server that it belongs to has ended.
    Orphaned,
    Ended {
        ending: Ending,
        notes: Vec<Notice>,
    },
    /// Time has passed, and no look was due.
    Tick,
}

/// Who made a call, and on what terms.
#[derive(Debug, Clone)]
pub struct Origin {
    pub client: ClientId,
    /// For the event log.
    pub caller: String,
    pub sender: Sender,
    /// Its sender had seen no reply that was made after this.
    pub written: Moment,
    /// When it reached us. Unlike `written`, this differs for calls that were written together.
    pub arrived: Moment,
    pub budget: Budget,
}

#[derive(Debug, Clone)]
pub enum Ask {
    /// With input, that is submitted once the program is ready.
    Start(Option<String>, Conditions),
    Send(String, Conditions),
    Raw(RawInput),
    Read {
        wait_for: Option<Regex>,
        screen: bool,
    },
    Interrupt,
    Pause,
    Resume,
    Resize(Size),
    Close,
    Kernel(KernelOp),
    /// With `shows_prompt`, its sender will see the prompt too.
    Describe {
        shows_prompt: bool,
    },
}

/// A call's [`crate::protocol::Terms`], checked.
#[derive(Debug, Clone, Default)]
pub struct Conditions {
    pub wait_for: Option<Regex>,
    pub stop_on_error: bool,
    pub returns_once_typed: bool,
}

#[derive(Debug, Clone)]
pub struct RawInput {
    pub text: String,
    /// The names of the keys to log: those that could not be part of a password.
    pub key_names: Vec<String>,
    /// The text, then all the keys.
    pub keys: String,
}

/// What one look at the program found.
#[derive(Debug, Clone)]
pub enum Sight {
    /// It waits, and all that it printed first is in the transcript, before `end`.
    Ready {
        prompt: Box<Prompt>,
        end: Position,
    },
    /// It has read what was typed, which is all that the next step waits for.
    InputRead,
    Busy,
    /// It waits for a process that the terminal has stopped.
    Stalled,
}

/// A wait for input at the terminal.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub text: String,
    pub prompt_type: Option<PromptType>,
    /// What it asks, if that is for a password or a confirmation.
    pub question: Option<String>,
    pub evidence: Evidence,
    pub spot: Spot,
    pub is_full_screen: bool,
    /// Part of a line has been typed at it.
    pub editing: bool,
    /// The line holds nothing but a prompt that the program has shown before.
    pub is_familiar: bool,
    pub situation: Situation,
    /// A database client has just lost its connection in the middle of a transaction.
    pub connection_was_reset: bool,
    /// The name of the program that waits.
    pub program: String,
    /// It is a pager on the far side of a relay.
    pub is_pager: bool,
    pub aftermath: Aftermath,
}

/// What came of the input before a wait.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Aftermath {
    pub last_exit: Option<i32>,
    pub cwd: Option<String>,
    /// `None` where an error would not show.
    pub failed: Option<bool>,
    /// The user has told the program to go no further after an error.
    pub stops_at_error: bool,
    pub debugging: Debugging,
}

/// How things stand with a debugger, if there is one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Debugging {
    pub debuggee: Debuggee,
    /// Where the debuggee is held. Each look at one stop gives the same pointer.
    pub stop: Option<Rc<Stop>>,
    /// The system has refused to let it attach.
    pub refusal: Option<AttachFacts>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Debuggee {
    /// Also where there is none.
    #[default]
    Held,
    /// This wait is its own.
    Reads,
    /// The debugger takes commands meanwhile, among them `pause`. If it `is_awaited`, the latest
    /// is not done until it stops.
    Runs { is_awaited: bool, pause: String },
}

impl Aftermath {
    pub fn went_wrong(&self) -> bool {
        self.failed == Some(true) || self.last_exit.is_some_and(|status| status != 0)
    }
}

impl Prompt {
    /// Whether it rests on no more than silence, or text that looks like a prompt.
    pub fn is_weak_guess(&self) -> bool {
        matches!(self.evidence, Evidence::Silence | Evidence::Settled)
    }

    pub fn is_password(&self) -> bool {
        self.prompt_type == Some(PromptType::Password)
    }
}

/// Where a program waits. If any of this changes, it is another wait.
#[derive(Debug, Clone, Default)]
pub struct Spot {
    pub pid: Option<Pid>,
    /// How many lines had been ended by then.
    pub linefeeds: u64,
    /// The line that it asks on. That is the cursor's, unless more has been printed since.
    pub line: String,
    pub is_above_cursor: bool,
    pub mode: InputMode,
}

impl Spot {
    pub fn is_same_as(&self, earlier: &Self) -> bool {
        // Background output may have joined the question on its line.
        let is_same_line = match self.is_above_cursor {
            true => self.line.starts_with(earlier.line.trim_end()) && !earlier.line.is_empty(),
            false => self.line == earlier.line,
        };
        is_same_line
            && (self.pid, self.linefeeds, self.mode)
                == (earlier.pid, earlier.linefeeds, earlier.mode)
    }
}

#[derive(Debug, Clone)]
pub struct KernelAnswer {
    /// That of the request. The kernel's greeting has 0.
    pub id: u64,
    /// The error is the kernel's reason for refusing.
    pub result: Result<KernelReport, String>,
    pub notes: Vec<String>,
    /// The last cell of a checkpoint that it has restored.
    pub restored_cell: Option<u64>,
}

#[derive(Debug, Clone)]
pub enum Effect {
    /// Types a step of a turn, with an Enter that suits the terminal's mode.
    Submit(Keystrokes),
    /// Types exactly these keys.
    Type(Keystrokes),
    /// Drops what has not been typed.
    StopTyping,
    /// Presses Ctrl-C, ahead of any input that has not been read.
    Interrupt,
    /// Looks at the program now, rather than when that is next due.
    Look,
    /// Brings the transcript up to date for a reply.
    Record(Extent),
    /// Watches for `pattern` in `spans` and in all output after them, until the client is answered.
    Search {
        client: ClientId,
        pattern: Regex,
        spans: Vec<Span>,
    },
    AskKernel {
        id: u64,
        task: Task,
    },
    Pause(ClientId),
    Resume,
    Resize(ClientId, Size),
    /// An idle kernel is first asked to exit, which flushes the user's open files.
    Close {
        reason: Reason,
        is_idle_kernel: bool,
    },
    /// The call will take a while, in the queue or under way.
    Acknowledge {
        client: ClientId,
        is_queued: bool,
    },
    Refuse(ClientId, Notice),
    Deliver(Box<Delivery>),
    /// Answers [`Ask::Describe`], with what the machine knows of the session.
    Summarize(ClientId, Box<Summary>),
    Log {
        caller: String,
        event: Logged,
    },
    /// Its text is logged only if the program showed it.
    LogInput {
        caller: String,
        text: String,
        raw_keys: Option<Vec<String>>,
    },
    /// All output before this has reached a caller.
    SaveProgress(Position),
}

/// How much of the screen is final.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extent {
    /// No more than is in the transcript already.
    Recorded,
    ToCursor,
    Everything,
}

#[derive(Debug, Clone, Default)]
pub struct Keystrokes {
    pub keys: String,
    /// What a line editor will draw of them.
    pub echo: Vec<Expected>,
    /// They are not what the caller wrote, so their echo is left out of the transcript.
    pub disguised: bool,
    /// What the transcript shows in place of them, and of the steps that follow.
    pub stands_for: Option<String>,
    /// They start an input that an [`Effect::LogInput`] will end.
    pub begins_input: bool,
}

/// A reply, less the text that its spans stand for.
#[derive(Debug, Clone)]
pub struct Delivery {
    pub client: ClientId,
    pub caller: String,
    /// The session's state, with no body.
    pub state: Report,
    pub evidence: Option<Evidence>,
    /// The process that waits.
    pub pid: Option<Pid>,
    pub max_chars: usize,
    /// In order. The last, which may be empty, reaches the end of the transcript.
    pub spans: Vec<Span>,
    /// Of the block that the call submitted.
    pub statements: Vec<Statement>,
    pub notes: Vec<Notice>,
}

/// One of a block's commands.
#[derive(Debug, Clone)]
pub struct Statement {
    /// The number of its first line, from 1.
    pub line: usize,
    pub text: String,
    /// Where the transcript ended when it was typed.
    pub at: Position,
}
