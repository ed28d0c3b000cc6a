//! What differs from program to program, as data. A program that has no profile still works.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_lite::Regex;

use super::transaction::Dialect;
use crate::protocol::PromptType;

/// In a setting: the folder of [`SHIMS`].
pub const SHIMS_FOLDER: &str = "{shims}";
/// In a setting: the run's own folder.
pub const RUN_FOLDER: &str = "{run}";

/// Start-up files for what a variable cannot do. Each loads the user's own file too.
pub const SHIMS: &[(&str, &str)] = &[
    ("bashrc", include_str!("shims/bashrc")),
    ("shell.sh", include_str!("shims/shell.sh")),
    ("zsh/.zshenv", include_str!("shims/zsh/zshenv")),
    ("startup.py", include_str!("shims/startup.py")),
    ("psqlrc", include_str!("shims/psqlrc")),
];

/// When it can be trusted to take input only once it is ready.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Never,
    /// It runs scripts too, which may do anything.
    OnceItPrompts,
    Always,
}

/// How several lines are submitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    LineByLine,
    /// The same, less blank lines, which would repeat the last command.
    Debugger,
    Python,
    IPython,
    Node,
    Shell,
    /// A shell that treats `!` and `#` differently at its prompt, whatever the environment says.
    Zsh,
}

/// A regular expression, compiled on first use. An empty one matches nothing.
#[derive(Clone, Copy)]
struct Pattern(&'static str);

impl Pattern {
    fn find(self, text: &str) -> Option<usize> {
        thread_local!(static COMPILED: RefCell<BTreeMap<&'static str, Option<Regex>>> = RefCell::default());
        let compile = || Regex::new(self.0).ok().filter(|_| !self.0.is_empty());
        COMPILED.with_borrow_mut(|all| {
            Some(all.entry(self.0).or_insert_with(compile).as_ref()?.find(text)?.start())
        })
    }
}

pub struct Profile {
    /// Process names, less any version number.
    pub programs: &'static [&'static str],
    prompt: Pattern,
    continuation: Pattern,
    /// Its prompt identifies it, whatever process shows it.
    distinctive: bool,
    pub trust: Trust,
    pub blocks: Blocks,
    /// It turns bracketed paste on, or sends OSC 133, just before its prompt.
    pub marks_prompt: bool,
    /// Its line editor takes Ctrl-V to mean that the next key is just text.
    pub quotes_keys: bool,
    /// It shows its prompt before it has finished answering.
    pub prompts_early: bool,
    pub database: Option<Dialect>,
    /// Its own pager's question, and the answer that turns paging off.
    pub pager: Option<(&'static str, &'static str)>,
    /// Set in every session, since the program may be started later from a shell.
    pub environment: &'static [(&'static str, &'static str)],
    /// Put after its name when it is the session's command.
    pub arguments: &'static [&'static str],
    /// Beginnings of options that it takes only in first place, so ours go after them.
    pub leading_options: &'static [&'static str],
}

const PLAIN: Profile = Profile {
    programs: &[],
    prompt: Pattern(""),
    continuation: Pattern(""),
    distinctive: false,
    trust: Trust::Never,
    blocks: Blocks::LineByLine,
    marks_prompt: false,
    quotes_keys: true,
    prompts_early: false,
    database: None,
    pager: None,
    environment: &[],
    arguments: &[],
    leading_options: &[],
};

/// For a program that we know nothing about.
pub static UNKNOWN: Profile = Profile {
    quotes_keys: false,
    environment: &[
        ("PAGER", "cat"),
        ("GIT_PAGER", "cat"),
        ("MANPAGER", "cat"),
        ("GH_PAGER", "cat"),
        ("BAT_PAGER", "cat"),
        ("SYSTEMD_PAGER", "cat"),
        ("AWS_PAGER", ""),
        ("LESSHISTFILE", "-"),
    ],
    ..PLAIN
};

/// They show another program's prompts.
const RELAYS: &[&str] = &[
    "ssh",
    "docker",
    "podman",
    "kubectl",
    "script",
    "sudo",
    "su",
    "mosh-client",
    "socat",
    "rlwrap",
];

const NODE: &[&str] = &["node", "nodejs", "mainthread", "node-mainthread"];

/// Where several name one program, the last is the one it has before it shows a prompt.
///
/// History goes to a scratch file rather than to /dev/null, which some line editors would chmod.
static PROFILES: &[Profile] = &[
    Profile {
        programs: &["python", "ipython"],
        prompt: Pattern(r"(\(Pdb(\+\+)?\)|ipdb>) $"),
        continuation: Pattern(r"^\(com\) $"),
        distinctive: true,
        trust: Trust::OnceItPrompts,
        blocks: Blocks::Debugger,
        ..PLAIN
    },
    Profile {
        programs: &["python", "ipython"],
        prompt: Pattern(r"In \[\d+\]: $"),
        continuation: Pattern(r"^ +\.\.\.+: +$"),
        distinctive: true,
        trust: Trust::OnceItPrompts,
        blocks: Blocks::IPython,
        ..PLAIN
    },
    Profile { programs: &["ipython"], arguments: &["--HistoryManager.enabled=False"], ..PLAIN },
    Profile {
        programs: &["python", "pypy"],
        prompt: Pattern(r">>> $"),
        continuation: Pattern(r"^\.\.\. +$"),
        trust: Trust::OnceItPrompts,
        blocks: Blocks::Python,
        environment: &[
            ("PYTHONSTARTUP", "{shims}/startup.py"),
            ("PYTHON_HISTORY", "{run}/history-python"),
            // The newer REPL indents typed lines by itself, and wakes ten times a second.
            ("PYTHON_BASIC_REPL", "1"),
        ],
        ..PLAIN
    },
    Profile {
        programs: NODE,
        prompt: Pattern(r"^debug> $"),
        blocks: Blocks::Debugger,
        quotes_keys: false,
        prompts_early: true,
        ..PLAIN
    },
    Profile {
        programs: NODE,
        prompt: Pattern(r"^> $"),
        continuation: Pattern(r"^(\.{3,}|\|) +$"),
        blocks: Blocks::Node,
        // It completes only at a tab that arrives alone.
        quotes_keys: false,
        environment: &[("NODE_REPL_HISTORY", "")],
        ..PLAIN
    },
    Profile {
        programs: &["bash"],
        continuation: Pattern(r"^> $"),
        trust: Trust::Always,
        blocks: Blocks::Shell,
        marks_prompt: true,
        // The shim has the last word; these serve a bash that starts without it.
        environment: &[
            ("HISTFILE", "/dev/null"),
            ("HISTFILESIZE", "-1"),
            ("histchars", ""),
            ("PROMPT_COMMAND", "HISTFILE=/dev/null"),
        ],
        arguments: &["--rcfile", "{shims}/bashrc"],
        ..PLAIN
    },
    Profile {
        programs: &["sh", "dash", "ash", "ksh"],
        prompt: Pattern(r"^[$#] $"),
        continuation: Pattern(r"^> $"),
        blocks: Blocks::Shell,
        ..PLAIN
    },
    Profile {
        programs: &["zsh"],
        continuation: Pattern(concat!(
            r"^((b?d?quote|cmd\w+|if|then|else|elif|for|foreach|while|until|repeat|select|case",
            r"|function|subsh|cursh|array|cond|math\w*|brace\w+|heredocd?|pipe|errpipe) ?)*> $"
        )),
        trust: Trust::Always,
        blocks: Blocks::Zsh,
        marks_prompt: true,
        environment: &[("ZDOTDIR", "{shims}/zsh")],
        ..PLAIN
    },
    Profile {
        programs: &["fish"],
        trust: Trust::Always,
        blocks: Blocks::Shell,
        environment: &[("fish_history", "")],
        ..PLAIN
    },
    Profile {
        programs: &["gdb", "gdb-multiarch"],
        prompt: Pattern(r"\(gdb\) $"),
        continuation: Pattern(r"^ *>$"),
        distinctive: true,
        trust: Trust::Always,
        blocks: Blocks::Debugger,
        pager: Some(("q to quit, c to continue without paging--", "c\r")),
        environment: &[("GDBHISTFILE", "")],
        // These run after the user's .gdbinit.
        arguments: &[
            "--eval-command=set pagination off",
            "--eval-command=set width unlimited",
            "--eval-command=set history save off",
        ],
        ..PLAIN
    },
    Profile {
        programs: &["sqlite"],
        prompt: Pattern(r"sqlite> $"),
        continuation: Pattern(r"^.{0,4}\.\.\.> $"),
        distinctive: true,
        trust: Trust::Always,
        environment: &[("SQLITE_HISTORY", "{run}/history-sqlite")],
        ..PLAIN
    },
    Profile {
        programs: &["psql"],
        prompt: Pattern(r"^\S*[=^][*!?]?[#>] $|^!\??> $"),
        continuation: Pattern(r#"^\S*[-('"$*][*!?]?[#>] $|^>> $"#),
        trust: Trust::Always,
        marks_prompt: true,
        database: Some(Dialect::Psql),
        environment: &[
            ("PSQLRC", "{shims}/psqlrc"),
            ("PSQL_PAGER", "cat"),
            ("PSQL_HISTORY", "/dev/null"),
        ],
        ..PLAIN
    },
    Profile {
        programs: &["mariadb", "mysql"],
        prompt: Pattern(r"(mysql|(MariaDB|MySQL) \[[^\]]*\])> $"),
        continuation: Pattern(r#"^ +(-|'|"|`|/\*)> $"#),
        distinctive: true,
        trust: Trust::Always,
        environment: &[("MYSQL_HISTFILE", "/dev/null"), ("MARIADB_HISTFILE", "/dev/null")],
        arguments: &["--skip-pager"],
        leading_options: &["--no-defaults", "--defaults-", "--print-defaults", "--login-path"],
        ..PLAIN
    },
    Profile {
        programs: &["redis-cli", "valkey-cli"],
        prompt: Pattern(r"^(not connected|(redis|valkey) \S+|\S+:\d+\S*)> $"),
        trust: Trust::Always,
        quotes_keys: false,
        database: Some(Dialect::Redis),
        environment: &[("REDISCLI_HISTFILE", "/dev/null"), ("VALKEYCLI_HISTFILE", "/dev/null")],
        ..PLAIN
    },
    Profile {
        programs: &["duckdb"],
        prompt: Pattern(r"^(\S+ )?D $"),
        continuation: Pattern(r"^ *[·‣>] +$|^ +$"),
        trust: Trust::Always,
        quotes_keys: false,
        environment: &[("DUCKDB_HISTORY", "{run}/history-duckdb"), ("DUCKDB_PAGER", "cat")],
        // It would leave out the columns that do not fit the terminal.
        arguments: &["-cmd", ".maxwidth 100000"],
        ..PLAIN
    },
    Profile {
        programs: &["lldb", "lldb-"],
        prompt: Pattern(r"^\(lldb\) $"),
        distinctive: true,
        blocks: Blocks::Debugger,
        prompts_early: true,
        ..PLAIN
    },
    // It keeps a timer thread, which would otherwise cast doubt on every wait.
    Profile {
        programs: &["vim", "vi", "view", "vimdiff", "editor"],
        trust: Trust::Always,
        ..PLAIN
    },
];

pub fn all() -> impl Iterator<Item = &'static Profile> {
    PROFILES.iter().chain([&UNKNOWN])
}

/// `/usr/bin/Python3.11` and `-python` are both `python`.
pub fn program_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('-');
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_ascii_lowercase()
}

pub fn is_relay(program: &str) -> bool {
    RELAYS.contains(&program)
}

/// The profile of a program that has not shown a prompt.
pub fn of_program(program: &str) -> &'static Profile {
    PROFILES.iter().rfind(|profile| profile.is_for(program)).unwrap_or(&UNKNOWN)
}

/// The profile that `text` before the cursor is a prompt of, when `program` shows it.
pub fn of_prompt(program: &str, text: &str) -> Option<&'static Profile> {
    let text = &text[text.char_indices().nth_back(100).map_or(0, |(at, _)| at)..];
    let is_own =
        |profile: &&Profile| profile.is_for(program) && profile.find_prompt(text).is_some();
    let is_shown = |profile: &&Profile| {
        let could_be =
            profile.distinctive || (is_relay(program) && profile.blocks == Blocks::Python);
        could_be && profile.prompt.find(text).is_some()
    };
    PROFILES.iter().find(is_own).or_else(|| PROFILES.iter().find(is_shown))
}

impl Profile {
    pub fn is_for(&self, program: &str) -> bool {
        self.programs.contains(&program)
    }

    /// Where one of its prompts starts at the end of `text`.
    pub fn find_prompt(&self, text: &str) -> Option<(usize, Option<PromptType>)> {
        let continuation = || Some((self.continuation.find(text)?, Some(PromptType::Continuation)));
        self.prompt.find(text).map(|start| (start, None)).or_else(continuation)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        for pattern in super::all().flat_map(|profile| [&profile.prompt, &profile.continuation]) {
            regex_lite::Regex::new(pattern.0).unwrap();
        }
    }
}
