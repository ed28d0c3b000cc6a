//! The calls that can be made, and their arguments.
//!
//! The doc comments on these structs and their fields are what models are told. They are the whole
//! manual, and are paid for in every request, so a remark for ourselves goes in a plain comment.
//! `offer` leaves out the sentences on a feature that is turned off.
//! The limits are enforced but not published, and a `length` counts bytes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::limits::{
    COLUMNS, COMMAND_BYTES, INPUT_BYTES, KEYS, MAX_CHARS, PATTERN_BYTES, ROWS, TIMEOUT_MS,
};
use crate::protocol::{Budget, Name, Terms};

pub enum Call {
    ShellExec(ShellExec),
    ShellSend(ShellSend),
    ShellSendRaw(ShellSendRaw),
    SessionRead(SessionRead),
    SessionList(SessionList),
    SessionControl(SessionControl),
    KernelExec(KernelExec),
    KernelState(KernelState),
    Playbook(PlaybookCall),
}

impl Call {
    /// The `session_id` that it was given.
    pub fn session_id(&self) -> Option<&Name> {
        match self {
            Self::ShellExec(exec) => exec.session_id.as_ref(),
            Self::ShellSend(ShellSend { session, .. })
            | Self::ShellSendRaw(ShellSendRaw { session, .. })
            | Self::SessionControl(SessionControl { session, .. }) => session.session_id.as_ref(),
            Self::SessionRead(read) => read.session_id.as_ref().and_then(Names::only),
            Self::KernelExec(KernelExec { kernel, .. })
            | Self::KernelState(KernelState { kernel, .. }) => kernel.session_id.as_ref(),
            Self::SessionList(_) | Self::Playbook(_) => None,
        }
    }

    pub fn budget(&self) -> Budget {
        match self {
            Self::ShellExec(ShellExec { wait, .. })
            | Self::ShellSend(ShellSend { wait, .. })
            | Self::ShellSendRaw(ShellSendRaw { wait, .. })
            | Self::SessionRead(SessionRead { wait, .. })
            | Self::SessionControl(SessionControl { wait, .. })
            | Self::KernelExec(KernelExec { wait, .. })
            | Self::KernelState(KernelState { wait, .. }) => wait.budget(),
            Self::SessionList(_) => Budget::default(),
            Self::Playbook(playbook) => playbook.budget(),
        }
    }

    /// Lowers what it asks for, or gets by default, where that is more than `most`.
    pub fn limit_to(&mut self, most: Budget) {
        let asked = self.budget();
        let (timeout_ms, size) = match self {
            Self::ShellExec(ShellExec { wait, .. })
            | Self::ShellSend(ShellSend { wait, .. })
            | Self::ShellSendRaw(ShellSendRaw { wait, .. })
            | Self::SessionRead(SessionRead { wait, .. })
            | Self::SessionControl(SessionControl { wait, .. })
            | Self::KernelExec(KernelExec { wait, .. })
            | Self::KernelState(KernelState { wait, .. }) => (&mut wait.timeout_ms, &mut wait.size),
            Self::Playbook(playbook) => (&mut playbook.timeout_ms, &mut playbook.size),
            Self::SessionList(_) => return,
        };
        if asked.timeout_ms > most.timeout_ms {
            *timeout_ms = Some(most.timeout_ms);
        }
        if asked.max_chars > most.max_chars {
            size.max_chars = Some(most.max_chars);
        }
    }
}

/// Start a command on a terminal that lasts between calls: a REPL (python3, node), debugger (gdb,
/// pdb), database client, shell, editor or server. Returns its output once it waits for input
/// (status=awaiting_input) or ends (status=completed, exit_code), else status=running at the
/// timeout.
#[derive(Deserialize, JsonSchema)]
pub struct ShellExec {
    /// Run with bash -c
    #[schemars(length(max = COMMAND_BYTES))]
    pub command: String,
    /// Letters, digits, _ and -. Default: made up
    #[schemars(with = "Option<String>")]
    pub session_id: Option<Name>,
    /// Default: the server's directory
    #[schemars(length(max = PATTERN_BYTES))]
    pub cwd: Option<String>,
    #[serde(default)]
    #[schemars(extend("additionalProperties" = {"type": "string", "maxLength": COMMAND_BYTES}))]
    pub env: BTreeMap<String, String>,
    /// false gives it an empty stdin
    pub interactive: Option<bool>,
    /// Return at once
    #[serde(default)]
    pub run_in_background: bool,
    /// Submitted once it is ready
    #[schemars(length(max = INPUT_BYTES))]
    pub input: Option<String>,
    #[serde(flatten)]
    pub until: Until,
    #[serde(flatten)]
    pub wait: CallLimits,
}

/// Submit a line or a block, press Enter, and return the output once the program waits again or
/// ends. Python, node and shells run a block as they would a file; other programs get each line
/// when ready. If it stays busy, nothing is sent. prompt_type=continuation means the input is
/// incomplete; input at prompt_type=password is never logged.
#[derive(Deserialize, JsonSchema)]
pub struct ShellSend {
    /// Empty just presses Enter
    #[schemars(length(max = INPUT_BYTES))]
    pub input: String,
    #[serde(flatten)]
    pub session: SessionChoice,
    #[serde(flatten)]
    pub until: Until,
    #[serde(flatten)]
    pub wait: CallLimits,
}

/// Type exactly this input, busy or not, with no newline; then press keys. For menus, editors and
/// full-screen programs (screen=true: the reply is the screen). Backslashes are literal. With
/// neither it only refreshes.
#[derive(Deserialize, JsonSchema)]
pub struct ShellSendRaw {
    #[serde(default)]
    #[schemars(length(max = INPUT_BYTES))]
    pub input: String,
    /// E.g. enter, escape, tab, backspace, up, pagedown, f5, ctrl-d, alt-x
    #[serde(default)]
    #[schemars(length(max = KEYS))]
    pub keys: Vec<String>,
    #[serde(flatten)]
    pub session: SessionChoice,
    #[serde(flatten)]
    pub wait: CallLimits,
}

/// Wait until a session waits for input or ends, and return unseen output. grep or from_line
/// instead looks up its whole transcript at once, even after it ends.
#[derive(Deserialize, JsonSchema)]
pub struct SessionRead {
    /// a,b waits for the first of several
    #[schemars(with = "Option<String>")]
    pub session_id: Option<Names>,
    /// Regex: also return when new output matches
    #[schemars(length(max = PATTERN_BYTES))]
    pub wait_for: Option<String>,
    /// Regex: return matching lines as "N: text"
    #[schemars(length(max = PATTERN_BYTES))]
    pub grep: Option<String>,
    /// First line, from 1; -20 is the last 20
    pub from_line: Option<i64>,
    /// Most lines or matches. Default: all
    #[schemars(range(min = 1))]
    pub max_lines: Option<u64>,
    /// Where to start within a long from_line
    #[schemars(range(min = 1))]
    pub from_char: Option<u64>,
    #[serde(default)]
    pub screen: bool,
    #[serde(flatten)]
    pub wait: CallLimits,
}

/// List this workspace's sessions, also other agents' and earlier runs'.
#[derive(Deserialize, JsonSchema)]
pub struct SessionList {}

/// interrupt presses Ctrl-C, keeping the session's state. pause and resume stop and continue its
/// processes. resize sets the terminal's size. stacks shows where each thread of a hung native or
/// Python program is. close ends its process tree and frees the id.
#[derive(Deserialize, JsonSchema)]
pub struct SessionControl {
    pub action: ControlAction,
    #[serde(flatten)]
    pub session: SessionChoice,
    /// At first 120
    #[schemars(range(min = *COLUMNS.start(), max = *COLUMNS.end()))]
    pub columns: Option<u16>,
    /// At first 40
    #[schemars(range(min = *ROWS.start(), max = *ROWS.end()))]
    pub rows: Option<u16>,
    #[serde(flatten)]
    pub wait: CallLimits,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, Debug)]
#[serde(rename_all = "snake_case")]
pub enum ControlAction {
    Interrupt,
    Pause,
    Resume,
    Resize,
    Stacks,
    Close,
}

/// Run Python in a persistent kernel, like a notebook cell: variables, imports and open files last
/// across calls, agents and restarts; edits to modules take effect. Returns what it prints, its
/// last expression and any plots. Top-level await, !cmd and %magics work; answer input() or
/// breakpoint() with shell_send. In a cell, `import replhold`:
/// `replhold.shell(command).send(text).output` drives other programs; `replhold.db(name, URL or
/// file)` has .schema(), read-only .sql(q), and .write(q, expect=rows), held until .commit().
/// `replhold.debug(command)` has .run(), .trace("FILE:LINE", exprs) and .watch(expr).
/// `replhold.agent(prompt, name=, share=["var"]).wait()` gets a sub-agent's answer;
/// `replhold.message(to, text)` writes to "parent", a sibling or a child; at messages=N call
/// `replhold.inbox()`.
#[derive(Deserialize, JsonSchema)]
pub struct KernelExec {
    #[schemars(length(max = INPUT_BYTES))]
    pub code: String,
    #[serde(flatten)]
    pub kernel: KernelChoice,
    #[schemars(length(max = PATTERN_BYTES))]
    pub cwd: Option<String>,
    /// For a new one: javascript, a Jupyter kernelspec, or a notebook's connection file
    #[serde(rename = "kernel")]
    #[schemars(length(max = PATTERN_BYTES))]
    pub runtime: Option<String>,
    #[serde(flatten)]
    pub interpreter: InterpreterChoice,
    #[serde(flatten)]
    pub wait: CallLimits,
}

/// undo takes back the last cell or restore; repeatable. vars lists the variables, or details the
/// one in name. history lists the cells. checkpoint saves the variables as name; checkpoints lists
/// them; restore loads one; delete removes one. fork copies the kernel into the new session name;
/// `replhold.kernel(name).get(var)` reads it. import runs the cells at path; export writes them
/// there. replay reruns them in a fresh kernel and names the first that differs. restart drops all
/// state.
#[derive(Deserialize, JsonSchema)]
pub struct KernelState {
    pub action: StateAction,
    #[serde(flatten)]
    pub kernel: KernelChoice,
    #[schemars(length(max = PATTERN_BYTES))]
    pub name: Option<String>,
    /// Ends in .ipynb or .py
    #[schemars(length(max = PATTERN_BYTES))]
    pub path: Option<String>,
    /// Needed to import, replay or overwrite
    #[serde(default)]
    pub confirm: bool,
    /// restore only these; export only the cells they need
    #[schemars(length(max = KEYS))]
    pub variables: Option<Vec<String>>,
    #[serde(default)]
    pub skip_failed: bool,
    #[schemars(range(min = 1))]
    pub from_cell: Option<usize>,
    #[serde(flatten)]
    pub interpreter: InterpreterChoice,
    #[serde(flatten)]
    pub wait: CallLimits,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, Debug)]
#[serde(rename_all = "snake_case")]
pub enum StateAction {
    Undo,
    Vars,
    History,
    Checkpoint,
    Checkpoints,
    Restore,
    Delete,
    Fork,
    Import,
    Export,
    Replay,
    Restart,
}

/// This workspace's versioned notes for next time. An instruction is a lesson, its gist on the first
/// line. A skill is Python defining the function name, called in any kernel as
/// replhold.skills.NAME(). An agent is a function from a task to a prompt, for
/// replhold.agent(design=). At review=due, call review for a digest of recent cells, and put what is
/// worth keeping.
#[derive(Deserialize, JsonSchema)]
pub struct PlaybookCall {
    pub action: PlaybookAction,
    #[schemars(length(max = PATTERN_BYTES))]
    pub name: Option<String>,
    pub kind: Option<EntryKind>,
    #[schemars(length(max = INPUT_BYTES))]
    pub text: Option<String>,
    /// Python asserts that this and every later version must pass
    #[schemars(length(max = INPUT_BYTES))]
    pub check: Option<String>,
    /// To get or roll back to
    #[schemars(range(min = 1))]
    pub version: Option<u64>,
    /// For checks
    #[schemars(range(max = *TIMEOUT_MS.end()))]
    timeout_ms: Option<u64>,
    #[serde(flatten)]
    size: ReplySize,
}

impl PlaybookCall {
    pub fn budget(&self) -> Budget {
        CallLimits { timeout_ms: self.timeout_ms, size: self.size }.budget()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, Debug)]
#[serde(rename_all = "snake_case")]
pub enum PlaybookAction {
    List,
    Get,
    Put,
    Delete,
    History,
    Rollback,
    Review,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Instruction,
    Skill,
    Agent,
}

// The arguments below are shared by several tools.

#[derive(Deserialize, JsonSchema)]
pub struct SessionChoice {
    /// Default: your only live one
    #[schemars(with = "Option<String>")]
    pub session_id: Option<Name>,
}

/// One id, or several with commas between them.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Names(pub Vec<Name>);

impl Names {
    pub fn only(&self) -> Option<&Name> {
        self.0.first().filter(|_| self.0.len() == 1)
    }
}

impl TryFrom<String> for Names {
    type Error = Error;

    fn try_from(list: String) -> Result<Self> {
        let mut names = Vec::new();
        for id in list.split(',').map(str::trim) {
            let name = Name::try_from(id.to_owned())?;
            if !names.contains(&name) {
                names.push(name);
            }
        }
        Ok(Self(names))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Until {
    /// Regex: also return when output matches
    #[schemars(length(max = PATTERN_BYTES))]
    wait_for: Option<String>,
    #[serde(default)]
    stop_on_error: bool,
}

impl From<Until> for Terms {
    fn from(Until { wait_for, stop_on_error }: Until) -> Self {
        Self { wait_for, stop_on_error, returns_once_typed: false }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct KernelChoice {
    /// Default python
    #[schemars(with = "Option<String>")]
    pub session_id: Option<Name>,
}

#[derive(Deserialize, JsonSchema)]
pub struct InterpreterChoice {
    /// For a new kernel. Default: the nearest venv
    #[schemars(length(max = PATTERN_BYTES))]
    pub python: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct CallLimits {
    /// Never kills. Default 30000
    #[schemars(range(max = *TIMEOUT_MS.end()))]
    timeout_ms: Option<u64>,
    #[serde(flatten)]
    size: ReplySize,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct ReplySize {
    /// Default 10000
    #[schemars(range(min = *MAX_CHARS.start(), max = *MAX_CHARS.end()))]
    max_chars: Option<usize>,
}

impl CallLimits {
    pub fn has_timeout(self) -> bool {
        self.timeout_ms.is_some()
    }

    pub fn budget(self) -> Budget {
        let default = Budget::default();
        Budget {
            timeout_ms: self.timeout_ms.unwrap_or(default.timeout_ms),
            max_chars: self.size.max_chars.unwrap_or(default.max_chars),
        }
    }
}
