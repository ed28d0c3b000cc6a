//! What models are told. These texts are their whole manual, and are paid for in every request.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use crate::limits;

const TERMINAL_INSTRUCTIONS: &str = "\
For a REPL, debugger, database client or other interactive program, start it with shell_exec and \
a session_id, then use shell_send. ";
const KERNEL_INSTRUCTIONS: &str = "\
For Python work use kernel_exec: keep data in its variables and print only what you need. ";
const COMMON_INSTRUCTIONS: &str = "\
Sessions stay alive between calls and across restarts. A call returns as soon as the program \
waits for input or ends, so never sleep or poll. A reply's first line is its state; the rest is \
the new output. status=running means the wait ran out and nothing was killed: go on with \
session_read, or stop it with session_control interrupt. sure=false means the status is a guess. \
Long output is cut, but session_read grep searches all of it. Other agents in this workspace \
share these sessions (session_list). Close yours when done.";

/// Which tools a server offers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Menu {
    #[default]
    All,
    /// The kernel's tools, and those needed to answer, wait for and stop a cell
    Kernel,
    /// All but the kernel's tools
    Terminal,
    /// For `import replhold`, which reads replies as data
    #[value(hide = true)]
    Library,
}

impl Menu {
    pub fn tools(self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(move |tool| self.has(tool.menu))
    }

    pub fn instructions(self) -> String {
        let parts = [
            (Self::Terminal, TERMINAL_INSTRUCTIONS),
            (Self::Kernel, KERNEL_INSTRUCTIONS),
            (Self::All, COMMON_INSTRUCTIONS),
        ];
        parts.into_iter().filter(|(menu, _)| self.has(*menu)).map(|(_, text)| text).collect()
    }

    fn has(self, part: Self) -> bool {
        matches!(self, Self::All | Self::Library) || part == Self::All || self == part
    }
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    menu: Menu,
    pub read_only: bool,
    pub parameters: &'static [Parameter],
}

pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    description: &'static str,
}

pub enum Kind {
    /// Empty text counts as absent, unless it is required.
    Text {
        max_bytes: usize,
    },
    Flag,
    Count(RangeInclusive<u64>),
    Integer,
    Choice(&'static [&'static str]),
    Keys,
    Variables,
}

const SHORT_TEXT: Kind = Kind::Text { max_bytes: limits::PATTERN_BYTES };
const INPUT: Kind = Kind::Text { max_bytes: limits::INPUT_BYTES };
const POSITIVE: Kind = Kind::Count(1..=i64::MAX as u64);

const fn required(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: true, description }
}

const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: false, description }
}

const SESSION_ID: Parameter =
    optional("session_id", SHORT_TEXT, "Default: the only live one you started");
const KERNEL_ID: Parameter = optional("session_id", SHORT_TEXT, "Default python");
const PYTHON: Parameter =
    optional("python", SHORT_TEXT, "Interpreter for a new kernel. Default: the project's venv");
const TIMEOUT: Parameter = optional(
    "timeout_ms",
    Kind::Count(limits::TIMEOUT_MS),
    "Longest wait; never kills. Default 30000",
);
const MAX_CHARS: Parameter = optional("max_chars", Kind::Count(limits::MAX_CHARS), "Default 10000");

static TOOLS: &[Tool] = &[
    Tool {
        name: "shell_exec",
        menu: Menu::Terminal,
        description: "Start a command on a new terminal that stays alive between calls: a REPL \
            (python3, node), debugger (gdb, pdb), database client, shell, editor or server. Returns \
            its output as soon as it waits for input (status=awaiting_input) or ends \
            (status=completed, exit_code), else status=running at the timeout.",
        read_only: false,
        parameters: &[
            required(
                "command",
                Kind::Text { max_bytes: limits::COMMAND_BYTES },
                "Run with bash -c",
            ),
            optional(
                "session_id",
                SHORT_TEXT,
                "A name for it: letters, digits, _ and -. Default: made up",
            ),
            optional("cwd", SHORT_TEXT, "Default: the server's directory"),
            optional("env", Kind::Variables, "Extra environment variables"),
            optional("interactive", Kind::Flag, "false gives it an empty stdin. Default true"),
            optional("run_in_background", Kind::Flag, "Return at once. Default false"),
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "shell_send",
        menu: Menu::All,
        description: "Submit a line or a multi-line block to a session, press Enter, and return the \
            output once it waits again or ends. Python, node and shells run a block as they would \
            a file; other programs get each line when ready. If the program stays busy, nothing is \
            sent. prompt_type=continuation means the input so far is incomplete; input at \
            prompt_type=password is never logged.",
        read_only: false,
        parameters: &[
            required("input", INPUT, "Empty just presses Enter"),
            SESSION_ID,
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "shell_send_raw",
        menu: Menu::Terminal,
        description: "Type exactly this input, busy or not, adding no newline; then press keys. For \
            menus, editors and other full-screen programs (screen=true: the reply is the current \
            screen). Backslashes are literal. With neither argument it only refreshes.",
        read_only: false,
        parameters: &[
            optional("input", INPUT, ""),
            optional(
                "keys",
                Kind::Keys,
                "E.g. enter, escape, tab, backspace, up, pagedown, f5, ctrl-d, alt-x",
            ),
            SESSION_ID,
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "session_read",
        menu: Menu::All,
        description: "Wait until a session waits for input or ends, and return the output you have \
            not seen. With grep or from_line, instead look up its whole transcript at once, also \
            after it has ended.",
        read_only: true,
        parameters: &[
            SESSION_ID,
            optional("wait_for", SHORT_TEXT, "Regex: also return when new output matches"),
            optional("grep", SHORT_TEXT, "Regex: return matching lines as \"N: text\""),
            optional("from_line", Kind::Integer, "First line, from 1; -20 is the last 20"),
            optional("max_lines", POSITIVE, "Most lines or matches. Default: all"),
            optional("from_char", POSITIVE, "Where to start within a long from_line"),
            optional("screen", Kind::Flag, "Return the screen as it is now"),
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "session_list",
        menu: Menu::All,
        description: "List this workspace's sessions, also those of other agents and earlier runs: \
            id, status, pid, age, memory, command and last line.",
        read_only: true,
        parameters: &[],
    },
    Tool {
        name: "session_control",
        menu: Menu::All,
        description: "interrupt presses Ctrl-C and keeps the session and its state. pause and resume \
            stop and continue its processes. resize sets its terminal's size. close ends its whole \
            process tree and frees the id.",
        read_only: false,
        parameters: &[
            required(
                "action",
                Kind::Choice(&["interrupt", "pause", "resume", "resize", "close"]),
                "",
            ),
            SESSION_ID,
            optional("columns", Kind::Count(limits::COLUMNS), "At first 120"),
            optional("rows", Kind::Count(limits::ROWS), "At first 40"),
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "kernel_exec",
        menu: Menu::Kernel,
        description: "Run Python in a persistent kernel, like a notebook cell: variables, imports and \
            open files last across calls, agents and restarts. Returns what it prints, its last \
            expression and any plots. Top-level await, !cmd and %magics work; answer input() or \
            breakpoint() with shell_send. In a cell, `import replhold; db = replhold.shell(\"sqlite3\"); \
            db.send(sql).output` drives other programs. `replhold.agent(prompt, name=, \
            share=[\"var\"]).wait()` gets a sub-agent's answer; `replhold.message(to, text)` writes \
            to \"parent\", a sibling or a child; at messages=N call `replhold.inbox()`.",
        read_only: false,
        parameters: &[required("code", INPUT, ""), KERNEL_ID, PYTHON, TIMEOUT, MAX_CHARS],
    },
    Tool {
        name: "kernel_state",
        menu: Menu::Kernel,
        description: "vars lists a kernel's variables, or details the one in name. history lists its \
            cells. checkpoint saves its variables as name; checkpoints lists those saved; restore \
            replaces the variables with one. fork copies it into the new session name. export writes \
            its cells to path. replay reruns them in a fresh kernel and names the first that \
            differs. restart drops all state.",
        read_only: false,
        parameters: &[
            required(
                "action",
                Kind::Choice(&[
                    "vars",
                    "history",
                    "checkpoint",
                    "checkpoints",
                    "restore",
                    "fork",
                    "export",
                    "replay",
                    "restart",
                ]),
                "",
            ),
            KERNEL_ID,
            optional("name", SHORT_TEXT, ""),
            optional("path", SHORT_TEXT, "Ends in .ipynb or .py"),
            optional("confirm", Kind::Flag, "Needed to replay side effects or overwrite a file"),
            PYTHON,
            TIMEOUT,
            MAX_CHARS,
        ],
    },
    Tool {
        name: "playbook",
        menu: Menu::Kernel,
        description: "This workspace's versioned notes for next time. An instruction is a lesson, \
            its gist on the first line. A skill is Python defining the function name, called in any \
            kernel as replhold.skills.NAME(). An agent is a function from a task to a prompt, for \
            replhold.agent(design=). At review=due, call review for a digest of recent cells, and \
            put what is worth keeping.",
        read_only: false,
        parameters: &[
            required(
                "action",
                Kind::Choice(&["list", "get", "put", "delete", "history", "rollback", "review"]),
                "",
            ),
            optional("name", SHORT_TEXT, ""),
            optional("kind", Kind::Choice(&["instruction", "skill", "agent"]), ""),
            optional("text", INPUT, ""),
            optional("check", INPUT, "Python asserts that this and every later version must pass"),
            optional("version", POSITIVE, "To get or roll back to"),
            optional("timeout_ms", Kind::Count(limits::TIMEOUT_MS), "For checks. Default 30000"),
            MAX_CHARS,
        ],
    },
];

impl Tool {
    /// Flat, since some hosts hide a tool whose schema has references, unions or formats.
    pub fn schema(&self) -> Map<String, Value> {
        let properties = self.parameters.iter().map(|p| (p.name.to_owned(), p.schema()));
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), Value::Object(properties.collect()));
        let required: Vec<_> =
            self.parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        schema
    }
}

impl Parameter {
    fn schema(&self) -> Value {
        let mut schema = match &self.kind {
            Kind::Text { .. } => json!({"type": "string"}),
            Kind::Flag => json!({"type": "boolean"}),
            Kind::Count(_) | Kind::Integer => json!({"type": "integer"}),
            Kind::Choice(choices) => json!({"type": "string", "enum": choices}),
            Kind::Keys => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Variables => {
                json!({"type": "object", "additionalProperties": {"type": "string"}})
            }
        };
        if !self.description.is_empty() {
            schema["description"] = self.description.into();
        }
        schema
    }
}
