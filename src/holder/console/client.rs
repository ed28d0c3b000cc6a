//! The database client that prompted last: what it was given, and the signs of its errors.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::holder::observer::Verdict;
use crate::programs::{Profile, Programs};
use crate::protocol::{Notice, PromptType};
use crate::store::transcript::{Position, Writer};
use crate::sys::process::{self, Pid};
use crate::terminal::prompts::PromptStyle;
use crate::terminal::typing;

/// A sign may be split between two reads, and is no longer than this.
const SIGN_BYTES: usize = 64;
const INPUT_BYTES: usize = 1 << 20;

pub struct PromptedClient {
    /// Its own, or that of the relay which shows its prompt.
    pub pid: Pid,
    pub profile: Rc<Profile>,
    /// What has been typed since its prompt.
    pub input: String,
    /// The same, with the earlier lines of an unfinished statement.
    pub statement: String,
    /// The user has told it to stop at an error.
    pub stops_at_error: bool,
    gives_signs: bool,
    /// The file that it logs errors to, and the length of that before the input.
    log: Option<(PathBuf, u64)>,
    signs: Signs,
    /// Its output up to here has been searched for a lost connection.
    searched: Option<Position>,
    /// Where the transcript stood after the latest one, and what is to be said of it.
    lost_connection: Option<(Position, Notice)>,
}

/// What the output since the input has shown.
#[derive(Default)]
struct Signs {
    is_styled: bool,
    has_error: bool,
    has_dropped: bool,
    is_input_unsigned: bool,
    tail: Vec<u8>,
}

/// Brings `client` up to date with a wait.
pub fn observe(
    client: &mut Option<PromptedClient>,
    verdict: &Verdict,
    programs: &Programs,
    transcript: &Writer,
) {
    let Some(waiter) = verdict.waiter.as_ref().filter(|_| !verdict.editing) else { return };
    let (prompt, tag) = (verdict.prompt(), verdict.cursor.tag.as_deref());
    let is_relayed = programs.named(&waiter.program).relay;
    let is_own = tag.is_some() || verdict.profile.find_prompt(prompt).is_some();
    let known = client.as_ref().filter(|known| known.pid == waiter.pid).map(|it| &it.profile);
    let profile = if is_own {
        Some(&verdict.profile).filter(|it| it.server.is_some() || it.errors.is_some())
    } else if is_relayed {
        let starts = |it: &&Rc<Profile>| it.server.is_some() && it.prompt.is_in(prompt);
        let goes_on = known.filter(|it| it.find_prompt(prompt).is_some());
        goes_on.or_else(|| programs.all().find(starts))
    } else {
        None
    };
    let Some(profile) = profile.cloned() else {
        // The relay shows another program by now.
        client.take_if(|known| known.pid == waiter.pid && is_relayed && !prompt.is_empty());
        return;
    };
    client.take_if(|known| known.pid != waiter.pid || !Rc::ptr_eq(&known.profile, &profile));
    let client = client.get_or_insert_with(|| PromptedClient::new(waiter.pid, profile, is_relayed));
    // Where we follow its transaction, its prompt tells of a lost connection more surely.
    if verdict.profile.transactions.is_none() {
        client.look_for_drop(transcript);
    }
    client.input.clear();
    if verdict.reading.kind != Some(PromptType::Continuation) {
        client.statement.clear();
    }
    if let Some(stops) = client.profile.transactions.and_then(|it| it.stops_at_error(tag)) {
        client.stops_at_error = stops;
    }
}

impl PromptedClient {
    fn new(pid: Pid, profile: Rc<Profile>, is_relayed: bool) -> Self {
        let mut client = Self {
            pid,
            profile: profile.clone(),
            input: String::new(),
            statement: String::new(),
            stops_at_error: false,
            gives_signs: true,
            log: None,
            signs: Signs::default(),
            searched: None,
            lost_connection: None,
        };
        let Some(errors) = profile.errors.as_ref().filter(|_| !is_relayed) else { return client };
        let startup = std::env::home_dir().zip(errors.startup_file.as_ref());
        let startup = startup.and_then(|(home, name)| fs::read(home.join(name)).ok());
        String::from_utf8_lossy(&startup.unwrap_or_default()).lines().for_each(|it| client.set(it));
        for argument in rejoined(process::arguments(pid)) {
            match errors.log_argument.group(&argument).filter(|_| client.log.is_none()) {
                Some(path) => client.log = length_of(path.as_ref()).map(|it| (path.into(), it)),
                None => client.set(&argument),
            }
        }
        client
    }

    /// Takes in a line that may be one of its settings.
    fn set(&mut self, line: &str) {
        let Some(errors) = &self.profile.errors else { return };
        self.gives_signs &= !errors.ends_signs.is_in(line);
        if errors.stop_on.is_in(line) {
            self.stops_at_error = true;
        } else if errors.stop_off.is_in(line) {
            self.stops_at_error = false;
        }
    }

    /// Whether it has been given a line since its prompt.
    pub fn has_line(&self) -> bool {
        self.input.contains('\n')
    }

    pub fn note_input(&mut self, keys: &str) {
        let typed = typing::unquoted(keys).replace('\r', "\n");
        typed.lines().for_each(|line| self.set(line));
        if self.input.is_empty() {
            self.signs = Signs::default();
            self.log = self.log.take().and_then(|(path, _)| length_of(&path).map(|it| (path, it)));
        }
        if let Some(errors) = &self.profile.errors {
            let line =
                [&self.input[self.input.rfind('\n').map_or(0, |at| at + 1)..], &typed].concat();
            self.signs.is_input_unsigned |= line.lines().any(|it| errors.unsigned_input.is_in(it));
        }
        for text in [&mut self.input, &mut self.statement] {
            if text.len() < INPUT_BYTES {
                text.push_str(&typed);
            }
        }
    }

    pub fn note_output(&mut self, output: &[u8]) {
        let Some(errors) = self.profile.errors.as_ref().filter(|it| !it.sign.is_empty()) else {
            return;
        };
        let signs = &mut self.signs;
        signs.tail.extend_from_slice(output);
        let text = String::from_utf8_lossy(&signs.tail);
        signs.has_error = signs.has_error || errors.sign.is_in(&text);
        signs.is_styled = signs.is_styled || errors.styled.is_in(&text);
        signs.tail.drain(..signs.tail.len().saturating_sub(SIGN_BYTES));
    }

    fn look_for_drop(&mut self, transcript: &Writer) {
        let end = transcript.end();
        let from = self.searched.replace(end).filter(|from| *from != end);
        let (Some(server), Some(from)) = (&self.profile.server, from) else { return };
        let shows =
            |is_it: &dyn Fn(&str) -> bool| transcript.reader().count_output((from, end), is_it) > 0;
        let is_denied = self.denies_error();
        let is_drop = |line: &str| !is_denied && server.dropped.is_in(line);
        if !shows(&|line| is_drop(line) || server.retried.is_in(line)) {
            return;
        }
        let notice = if shows(&|line| server.retried.is_in(line)) {
            Notice::StatementRetried
        } else {
            Notice::ConnectionLost { reconnect: server.reconnect.clone() }
        };
        self.lost_connection = Some((end, notice));
        self.signs.has_dropped = true;
    }

    /// Whether its output since the input says that it lost its connection.
    pub fn has_dropped(&self) -> bool {
        self.signs.has_dropped
    }

    /// What is to be said of its connection, with the output after `from`.
    pub fn connection_note(&self, from: Position) -> Option<Notice> {
        let (at, notice) = self.lost_connection.as_ref()?;
        (*at > from).then(|| notice.clone())
    }

    /// Whether a line is an error of one of the client's own commands, such as `.import`.
    pub fn is_command_error(&self, line: &str) -> bool {
        self.signs.is_input_unsigned
            && self.profile.errors.as_ref().is_some_and(|it| it.of_commands.is_in(line))
    }

    /// Whether the client would have given a sign of an error since the input, and has given none.
    pub fn denies_error(&self) -> bool {
        let is_denied = match &self.log {
            Some((path, length)) => length_of(path) == Some(*length),
            None => self.signs.is_styled && !self.signs.has_error,
        };
        is_denied && self.gives_signs && !self.signs.is_input_unsigned
    }
}

/// A client that runs a dot command from its arguments cuts that into words where it stands.
fn rejoined(arguments: Vec<String>) -> Vec<String> {
    let is_command = |it: &str| {
        it.strip_prefix('.').is_some_and(|name| !name.is_empty() && !name.contains([' ', '/', '.']))
    };
    let mut whole: Vec<String> = Vec::new();
    for argument in arguments {
        match whole.last_mut().filter(|last| is_command(last)) {
            Some(command) => *command += &format!(" {argument}"),
            None => whole.push(argument),
        }
    }
    whole
}

fn length_of(path: &Path) -> Option<u64> {
    Some(fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len())
}
