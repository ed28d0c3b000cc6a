//! One program's profile, as its TOML file has it. `docs/profiles.md` describes each key.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use regex::Regex;
use serde::Deserialize;

use super::blocks::Blocks;
use super::clients::{Errors, Server};
use super::debuggers::Debugger;
use super::passwords::Passwords;
use super::transactions::Dialect;
use crate::protocol::PromptType;
use crate::terminal::prompts::PromptStyle;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// Process names, less any version number.
    pub names: Vec<String>,
    /// Other programs in whose process it may show its prompt, as a debugger does.
    pub runs_in: Vec<String>,
    pub prompt: Pattern,
    pub continuation: Pattern,
    /// A line with which it reports an error.
    pub error: Pattern,
    /// The line above its first prompt, where that shows it to be a REPL and not a script.
    pub banner: Pattern,
    /// If our start-up file tags its prompts: how the tags start that are not of a continuation.
    pub first_prompt_tags: Option<String>,
    pub recognised: Recognised,
    pub trust: Trust,
    pub blocks: Blocks,
    /// It shows another program's prompts.
    pub relay: bool,
    pub never_reads: bool,
    /// It turns bracketed paste on, or sends OSC 133, just before its prompt.
    pub marks_prompt: bool,
    /// Its line editor takes Ctrl-V to mean that the next key is just text.
    pub quotes_keys: bool,
    /// Its line editor completes at a tab, and has no way to quote one.
    pub tabs_complete: bool,
    /// What interrupts it, where Ctrl-C would do worse. The later ones are typed at its
    /// continuation prompts.
    pub interrupt: Vec<String>,
    /// It shows its prompt before it has finished answering.
    pub prompts_early: bool,
    /// In the answer to a block, each command's output gets a label.
    pub labels_output: bool,
    /// The line with which it ends a page, if it is a pager.
    pub page_end: Pattern,
    /// The beginnings of routine lines that it cannot be told to leave out.
    pub noise: Vec<String>,
    pub debugger: Option<Debugger>,
    pub transactions: Option<Dialect>,
    pub errors: Option<Errors>,
    pub server: Option<Server>,
    pub pager: Option<Pager>,
    /// Set in every session, since the program may be started later from a shell.
    pub environment: BTreeMap<String, String>,
    /// The same, but only where the variable is not set.
    pub defaults: BTreeMap<String, String>,
    /// Folders added to variables such as `PYTHONPATH`.
    pub paths: BTreeMap<String, SearchPath>,
    /// Put after its name when it is the session's command.
    pub arguments: Vec<String>,
    /// The same, but only if the command asks for its prompt.
    pub prompt_arguments: Vec<String>,
    /// The same, but only if it will write to the terminal, and has none of `batch_options`.
    pub terminal_arguments: Vec<String>,
    pub batch_options: Vec<String>,
    pub bare: Option<Bare>,
    /// Beginnings of options that it takes only in first place, so ours go after them.
    pub leading_options: Vec<String>,
    /// Options whose next word is not a script.
    pub options_with_values: Vec<String>,
    /// The letters of the options with which it runs code in place of a script or its prompt.
    pub code_options: String,
    pub passwords: Passwords,
}

/// Where its prompt is enough to tell that it is this program.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recognised {
    #[default]
    ByName,
    BehindRelays,
    Anywhere,
}

/// When it can be trusted to take input only once it is ready.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    #[default]
    Never,
    /// It runs scripts too, which may do anything.
    OnceItPrompts,
    Always,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchPath {
    pub first: Option<String>,
    pub last: Option<String>,
    /// What programs take the variable to be where it is not set.
    pub unset: Option<String>,
}

/// What is done about an option that would keep it from reading our start-up file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bare {
    pub options: Vec<String>,
    /// The option is taken out, and `REPLHOLD_BARE` tells our file to load none of the user's.
    pub is_replaced: bool,
    /// Otherwise it stays, and these are added.
    pub arguments: Vec<String>,
}

/// How its own pager ends a page, and the line that turns paging off.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pager {
    pub question: String,
    pub answer: String,
}

/// A regular expression. It is compiled on first use, since a holder needs few of them. An empty
/// one matches nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    compiled: OnceCell<Result<Regex, regex::Error>>,
}

impl Pattern {
    fn regex(&self) -> Option<&Result<Regex, regex::Error>> {
        (!self.source.is_empty()).then(|| self.compiled.get_or_init(|| Regex::new(&self.source)))
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    /// What the first group of the first match holds.
    pub fn group<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(self.captures(text)?.get(1)?.as_str())
    }

    pub fn captures<'a>(&self, text: &'a str) -> Option<regex::Captures<'a>> {
        self.regex()?.as_ref().ok()?.captures(text)
    }

    /// Where the first match starts.
    pub fn find(&self, text: &str) -> Option<usize> {
        Some(self.regex()?.as_ref().ok()?.find(text)?.start())
    }
}

impl Profile {
    pub fn is_for(&self, program: &str) -> bool {
        self.names.iter().chain(&self.runs_in).any(|name| name == program)
    }

    /// Whether a line of output looks like one of its errors.
    pub fn is_error(&self, line: &str) -> bool {
        self.error.is_in(line)
    }

    pub fn is_shell(&self) -> bool {
        matches!(self.blocks, Blocks::Shell | Blocks::ZshEval)
    }

    /// What is wrong with it that its types do not rule out.
    pub(super) fn fault(&self) -> Option<String> {
        let patterns = [
            ("prompt", &self.prompt),
            ("continuation", &self.continuation),
            ("error", &self.error),
            ("banner", &self.banner),
            ("page_end", &self.page_end),
            ("[passwords] companions", &self.passwords.companions),
        ];
        let of_errors = self.errors.iter().flat_map(Errors::patterns);
        let of_server = self.server.iter().flat_map(Server::patterns);
        let of_debugger = self.debugger.iter().flat_map(Debugger::patterns);
        for (key, pattern) in
            patterns.into_iter().chain(of_errors).chain(of_server).chain(of_debugger)
        {
            if let Some(Err(error)) = pattern.regex() {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                return Some(format!("{key} is not a usable regex: {cause}"));
            }
        }
        // No process could be started with these, so they would stop every session.
        let paths = self.paths.iter().flat_map(|(name, it)| {
            it.first.iter().chain(&it.last).map(move |folder| (name, folder))
        });
        for (name, value) in self.environment.iter().chain(&self.defaults).chain(paths) {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return Some(format!("[environment] cannot set {name:?}: it holds = or a NUL"));
            }
        }
        if self
            .arguments
            .iter()
            .chain(&self.prompt_arguments)
            .chain(&self.terminal_arguments)
            .any(|argument| argument.contains('\0'))
        {
            return Some("arguments holds a NUL".to_owned());
        }
        if self.noise.iter().any(|start| start.is_empty()) {
            return Some("noise holds an empty text, with which every line begins".to_owned());
        }
        let is_blank = |pager: &Pager| pager.question.trim().is_empty();
        self.pager.as_ref().is_some_and(is_blank).then(|| "[pager] has no question".to_owned())
    }
}

impl PromptStyle for Profile {
    fn find_prompt(&self, text: &str) -> Option<(usize, Option<PromptType>)> {
        if let Some(start) = self.prompt.find(text) {
            return Some((start, None));
        }
        Some((self.continuation.find(text)?, Some(PromptType::Continuation)))
    }

    fn marks_prompt(&self) -> bool {
        self.marks_prompt
    }

    fn first_prompt_tags(&self) -> Option<&str> {
        self.first_prompt_tags.as_deref()
    }
}
