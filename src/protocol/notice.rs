//! What a holder has to say beside a program's output: why it refused a call, or a note on one.

use serde::{Deserialize, Serialize};

use super::{AttachFacts, Exit, Stop};
use crate::wording::{Audience, Wording};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    // Refusals.
    Busy {
        waited_ms: u64,
    },
    KernelBusy {
        waited_ms: u64,
        cell: Option<u64>,
        wants_input: bool,
    },
    BetweenCells,
    Paused,
    Closing,
    Completed {
        exit: Option<Exit>,
    },
    Closed,
    Expired,
    PersonIsTyping,
    UnseenQuestion {
        question: String,
    },
    QuestionHasGone {
        prompt: String,
    },
    Unquotable {
        character: char,
    },
    ErrorsUnknown,
    RunsUnderDebugger {
        pid: i32,
        name: String,
    },
    OwnedByAnother {
        pid: i32,
        name: String,
    },
    ResizeFailed {
        cause: String,
    },
    TooManyCallers {
        limit: usize,
    },
    Unsupported,
    /// In the kernel's own words. It is a note if the call has already been answered.
    FromKernel {
        reason: String,
    },

    // Notes.
    LinesNotSent {
        first: usize,
        last: usize,
        because: Because,
    },
    InputNotSent {
        because: Because,
    },
    /// Each is the first and last line of a statement.
    LinesFailed {
        lines: Vec<(usize, usize)>,
    },
    BlockNotRun {
        because: Because,
    },
    RestHeldBack {
        program: String,
    },
    ExitsOnError,
    AtPager,
    NotUtf8,
    PartlySent {
        bytes: usize,
        total: usize,
        line: Option<usize>,
        because: Because,
    },
    InterruptIgnored,
    Stalled {
        pid: i32,
        name: String,
    },
    Survivor {
        pid: i32,
        name: String,
    },
    PersonTyped,
    TranscriptUnwritable {
        cause: String,
    },
    ScreenCut {
        chars: usize,
    },
    TextCut {
        chars: usize,
    },
    CellHadFailed {
        cell: u64,
        error: String,
    },
    ImagesLeftOut {
        count: usize,
    },
    ConnectionLost {
        reconnect: Option<String>,
    },
    StatementRetried,
    CommitCutOff,
    CommitUnknown,
    EarlierRolledBack,
    RolledBackAtEnd,
    StatementCancelled,
    CancelUnconfirmed,
    StatementLeftRunning {
        may_commit: bool,
    },
    Stopped {
        stop: Box<Stop>,
    },
    AttachRefused {
        facts: AttachFacts,
    },

    /// One that has only its wording, or that a later release has added.
    #[serde(other)]
    Other,
}

/// Why the rest of some input was not typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Because {
    OutOfTime,
    Cancelled,
    Interrupted,
    Paused,
    Closed,
    ProgramEnded,
    CellEnded,
    AsksForPassword,
    AsksToConfirm,
    ConnectionReset,
    LineFailed,
    DebuggeeReads,
    OnlySilent,
    Unquotable,
}

impl Because {
    fn words(self) -> &'static str {
        match self {
            Self::OutOfTime => "the program was not ready for more in time",
            Self::Cancelled => "the call was cancelled",
            Self::Interrupted => "the session was interrupted",
            Self::Paused => "the session was paused",
            Self::Closed => "the session was closed",
            Self::ProgramEnded => "the program ended",
            Self::CellEnded => "the cell had ended",
            Self::AsksForPassword => "it asks for a password",
            Self::AsksToConfirm => "it asks for confirmation",
            Self::OnlySilent => "the program shows no prompt, and may not be reading yet",
            Self::DebuggeeReads => "the program being debugged is reading input, not the debugger",
            Self::LineFailed => "the line before failed",
            Self::ConnectionReset => "the connection was lost",
            Self::Unquotable => "a control character there would act as a key",
        }
    }
}

impl Notice {
    /// `id` is that of the session that it is about.
    pub fn wording(&self, id: &str) -> Wording {
        Wording::new(|to| self.words(id, to))
    }

    fn words(&self, id: &str, to: Audience) -> String {
        let read = to.read(id);
        let interrupt = to.control(id, "interrupt");
        let raw = to.call("shell_send_raw", &format!("send {id} --raw"));
        let ended = |how: &str| {
            format!(
                "Nothing was done: session \"{id}\" {how}. {read} still has its output. Start \
                 another with {}.",
                to.exec()
            )
        };
        match self {
            Self::Busy { waited_ms } => format!(
                "Nothing was sent: session \"{id}\" was still busy after {waited_ms} ms. Wait with \
                 {read}, stop it with {interrupt}, or type anyway with {raw}."
            ),
            Self::KernelBusy { waited_ms, cell, wants_input } => {
                let with = cell.map(|number| format!(" with cell {number}")).unwrap_or_default();
                let way_out = match wants_input {
                    true => format!("It waits for input: answer with {}", to.send(id)),
                    false => format!("Wait with {read}"),
                };
                format!(
                    "Nothing was run: kernel \"{id}\" was still busy{with} after {waited_ms} ms. \
                     {way_out}, or stop it with {interrupt}, which keeps the variables."
                )
            }
            Self::BetweenCells => format!(
                "Nothing was sent: session \"{id}\" is a kernel between cells, and reads no input. \
                 Use {}.",
                to.call("kernel_exec", &format!("cell --id {id}"))
            ),
            Self::Paused => format!(
                "Nothing was done: session \"{id}\" is paused. Use {} first.",
                to.control(id, "resume")
            ),
            Self::Closing => format!("Nothing was done: session \"{id}\" is being closed."),
            Self::Completed { exit: Some(Exit::Code(code)) } => {
                ended(&format!("has completed, exit_code={code}"))
            }
            Self::Completed { exit: Some(Exit::Signal(name)) } => {
                ended(&format!("has completed, signal={name}"))
            }
            Self::Completed { exit: None } => ended("has completed"),
            Self::Closed => ended("was closed"),
            Self::Expired => ended("expired after waiting for input too long"),
            Self::PersonIsTyping => format!(
                "Nothing was sent: a person is in the middle of a line in session \"{id}\". Wait \
                 with {}, or clear the line with {}.",
                to.call("session_read wait_for=\".\"", &format!("read {id} --wait-for .")),
                to.call("shell_send_raw keys [\"ctrl-u\"]", &format!("send {id} --keys ctrl-u"))
            ),
            Self::UnseenQuestion { question } => format!(
                "Nothing was sent: session \"{id}\" now asks {question:?}, which you have not seen. \
                 Send again if your input is the answer; {read} has the output before it."
            ),
            Self::QuestionHasGone { prompt } => format!(
                "Nothing was sent: the question that session \"{id}\" asked has gone, and it now \
                 waits at {prompt:?}. Send again only if your input is meant for that; {read} has \
                 the output before it."
            ),
            Self::Unquotable { character } => format!(
                "Nothing was sent: input holds the control character {character:?}, which this \
                 program would take as a key. Spell it as an escape in the program's language, or \
                 type it with {raw}."
            ),
            Self::ErrorsUnknown => format!(
                "Nothing was sent: this program's errors cannot be told from its output, so {} \
                 could not be kept. Send a line at a time, or join a shell's commands with &&.",
                to.argument("stop_on_error")
            ),
            Self::RunsUnderDebugger { pid, name } => format!(
                "Nothing was paused: pid {pid} ({name}) is running under a debugger, which would \
                 take the stop for a signal to it. Use {interrupt} to stop it there."
            ),
            Self::OwnedByAnother { pid, name } => {
                format!("Nothing was paused: pid {pid} ({name}) belongs to another user.")
            }
            Self::ResizeFailed { cause } => format!("Could not resize the terminal: {cause}."),
            Self::TooManyCallers { limit } => {
                format!("This session already has {limit} callers. Try again when some are done.")
            }
            Self::Unsupported => "This session was started by an older replhold, which cannot do \
                                  that. Close it and start it again."
                .to_owned(),
            Self::FromKernel { reason } => reason.clone(),

            Self::LinesNotSent { first, last, because } if first == last => {
                format!("line {last} of {last} was not sent: {}", because.words())
            }
            Self::LinesNotSent { first, last, because } => {
                format!("lines {first}-{last} of {last} were not sent: {}", because.words())
            }
            Self::InputNotSent { because } => format!("input was not sent: {}", because.words()),
            Self::LinesFailed { lines } => format!("{} failed", name_lines(lines)),
            Self::RestHeldBack { program } => format!(
                "the block's later lines were not typed into {program}: the shell runs them when \
                 it ends"
            ),
            Self::ExitsOnError => {
                "with set -e, a command that fails ends this shell; set +e turns that off".into()
            }
            Self::AtPager => format!(
                "this is a pager, which takes input as keys: space shows more, and q leaves. Type \
                 them with {raw}"
            ),
            Self::NotUtf8 => "some output is not UTF-8, and shows as \u{fffd}; pipe it through \
                              iconv or od to see it"
                .into(),
            Self::BlockNotRun { because } => format!("the block was not run: {}", because.words()),
            Self::PartlySent { bytes, total, line: Some(line), because } => format!(
                "only {bytes} of the {total} bytes of line {line} were sent: {}",
                because.words()
            ),
            Self::PartlySent { bytes, total, line: None, because } => {
                format!("only {bytes} of {total} bytes were sent: {}", because.words())
            }
            Self::InterruptIgnored => format!(
                "the interrupt did not stop it. Wait with {read}, interrupt again, or end it with {}",
                to.control(id, "close")
            ),
            Self::Stalled { pid, name } => format!(
                "pid {pid} ({name}) is stopped: it used the terminal from outside the foreground \
                 (SIGTTIN or SIGTTOU), so no input can reach it. Under `timeout`, add --foreground"
            ),
            Self::Survivor { pid, name } => {
                format!("pid {pid} ({name}) could not be ended; it may belong to another user")
            }
            Self::PersonTyped => "a person typed in this session, through replhold attach".into(),
            Self::TranscriptUnwritable { cause } => format!(
                "the transcript cannot be written: {cause}. The session goes on, but only its \
                 latest output is kept until space is freed"
            ),
            Self::ScreenCut { chars } => format!(
                "this is cut; {} shows it all",
                to.call(
                    &format!("session_read screen=true max_chars={chars}"),
                    &format!("read {id} --screen --max-chars {chars}")
                )
            ),
            Self::TextCut { chars } => {
                format!("this is cut; the same call with max_chars={chars} shows it all")
            }
            Self::CellHadFailed { cell, error } => format!("cell {cell} had ended with {error}"),
            Self::ImagesLeftOut { count } => {
                format!("{count} images of earlier cells are left out")
            }
            Self::ConnectionLost { reconnect } => {
                let remedy = reconnect.as_ref().map(|it| format!("; send `{it}` to reconnect"));
                format!(
                    "the connection was lost, with anything uncommitted{}",
                    remedy.unwrap_or_default()
                )
            }
            Self::StatementRetried => "the connection was lost, with anything uncommitted; the \
                client then sent its statement again, outside any transaction"
                .into(),
            Self::CommitCutOff => {
                "the connection dropped during the commit; check whether it took effect".into()
            }
            Self::CommitUnknown => {
                "a transaction ended, but the client did not show whether it was committed".into()
            }
            Self::EarlierRolledBack => {
                "an earlier transaction in this input was rolled back".into()
            }
            Self::RolledBackAtEnd => {
                "its open transaction was not committed, and is rolled back".into()
            }
            Self::StatementCancelled => "its running statement was cancelled".into(),
            Self::CancelUnconfirmed => {
                "its last statement may have finished first; check whether it took effect".into()
            }
            Self::StatementLeftRunning { may_commit: true } => {
                "its statement may still be running on the server, and may still commit".into()
            }
            Self::StatementLeftRunning { may_commit: false } => {
                "its statement may still be running on the server, and holding locks".into()
            }
            Self::Stopped { stop } => stop.words(),
            Self::AttachRefused { facts } => facts.words(),
            Self::Other => String::new(),
        }
    }
}

/// Such as "line 2", or "lines 2, 4-6".
fn name_lines(lines: &[(usize, usize)]) -> String {
    const NAMED: usize = 10;
    let name = |&(first, last): &(usize, usize)| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    };
    let named = lines.iter().take(NAMED).map(name).collect::<Vec<_>>().join(", ");
    match lines {
        [(first, last)] if first == last => format!("line {named}"),
        _ if lines.len() > NAMED => format!("lines {named} and {} more", lines.len() - NAMED),
        _ => format!("lines {named}"),
    }
}
