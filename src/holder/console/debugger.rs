//! Follows a debugger: whether it has let its debuggee go, and where that has stopped.
//!
//! A stop is known from the debugger's hook, or else from the lines that its profile describes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::holder::events::{Debuggee, Debugging};
use crate::holder::observer::Verdict;
use crate::programs::debuggers::{Debugger, sources};
use crate::programs::{Profile, Programs};
use crate::protocol::{AttachFacts, Frame, Stop};
use crate::store::transcript::{Position, Writer};
use crate::sys::attaching;
use crate::sys::process::{self, Pid};
use crate::terminal::prompts::PromptStyle;
use crate::terminal::screen::Told;
use crate::terminal::typing;

/// The debugger that last showed its prompt.
struct Followed {
    pid: Option<Pid>,
    profile: Rc<Profile>,
    prompt: String,
    /// The latest command that it was given, which an empty line repeats.
    command: String,
    /// The debuggee has been let go, and has not been seen to stop.
    is_resumed: bool,
    /// The same, before the latest command, which may fail.
    was_resumed: bool,
    /// The latest command is not done until the debuggee stops.
    awaits_stop: bool,
    /// The last that its output named.
    place: Option<Frame>,
    stop: Option<Rc<Stop>>,
    refusal: Option<AttachFacts>,
}

pub struct DebuggerReader {
    folder: PathBuf,
    followed: Option<Followed>,
    /// The latest wait was at its prompt.
    is_at_prompt: bool,
    /// The output up to here has been read, or is of no interest.
    searched: Position,
}

/// What a debugger's output has said of its debuggee.
enum Said {
    Nothing,
    Stopped,
    Nowhere,
}

impl DebuggerReader {
    /// Files are named from `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, followed: None, is_at_prompt: false, searched: Position::default() }
    }

    pub fn note_input(&mut self, keys: &str, transcript: &Writer) {
        if self.followed.as_ref().is_none_or(|it| !it.is_resumed) {
            self.searched = transcript.end();
        }
        if let Some(followed) = self.followed.as_mut().filter(|_| self.is_at_prompt) {
            let text = typing::unquoted(keys);
            for line in text.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
                followed.note_command(line.trim());
            }
        }
    }

    /// The debugger, and its command that stops the debuggee, if that runs beside its prompt.
    pub fn pause_command(&self) -> Option<(Pid, &str)> {
        let followed = self.followed.as_ref().filter(|it| it.is_resumed)?;
        let command = &followed.profile.debugger.as_ref()?.pause;
        Some((followed.pid?, command.as_str())).filter(|_| !command.is_empty())
    }

    /// Whether `verdict` finds a debugger at a prompt for a command.
    pub fn is_debuggers(&self, verdict: &Verdict) -> bool {
        let Verdict { profile, waiter, .. } = verdict;
        if profile.debugger.is_none() {
            return false;
        }
        // The user may have set another prompt. Only once it is let go can the debuggee show one.
        let is_named = waiter.as_ref().is_some_and(|it| profile.names.contains(&it.program));
        let could_be = |it: &Followed| !it.is_resumed || it.prompt == verdict.prompt();
        verdict.is_declared()
            || profile.find_prompt(verdict.prompt()).is_some()
            || (is_named
                && !verdict.prompt().is_empty()
                && self.followed.as_ref().is_none_or(could_be))
    }

    /// For any other wait.
    pub fn read_other(&mut self, verdict: &Verdict) -> Debugging {
        // The debugger may have ended, or have given way to the REPL that it ran in.
        let has_left = |it: &mut Followed| {
            verdict.is_shell_prompt()
                || (verdict.is_declared() && verdict.pid() == it.pid)
                || it.pid.is_none_or(|pid| process::describe(pid).is_none())
        };
        self.followed.take_if(has_left);
        let debuggee = self.followed.as_ref().map(Followed::debuggee).unwrap_or_default();
        // Where commands are taken all along, this is only output that has buried the prompt.
        self.is_at_prompt &= verdict.editing || matches!(debuggee, Debuggee::Runs { .. });
        Debugging { debuggee, ..Debugging::default() }
    }

    /// The debugger waits, and the transcript holds all that it printed.
    pub fn read(
        &mut self,
        verdict: &Verdict,
        told: Told,
        programs: &Programs,
        transcript: &Writer,
    ) -> Debugging {
        let Some(debugger) = &verdict.profile.debugger else { return Debugging::default() };
        self.is_at_prompt = true;
        self.followed
            .take_if(|it| it.pid != verdict.pid() || !Rc::ptr_eq(&it.profile, &verdict.profile));
        let followed = self.followed.get_or_insert_with(|| Followed::new(verdict));
        let is_remote = verdict.waiter.as_ref().is_some_and(|it| programs.named(&it.program).relay);
        let span = (std::mem::replace(&mut self.searched, transcript.end()), transcript.end());
        let mut said = Said::Nothing;
        transcript.reader().for_each_output(span, |line| {
            if debugger.attach_refused.is_in(line) && !is_remote {
                followed.refusal = Some(attaching::facts(followed.target()));
            } else if !verdict.is_declared() {
                followed.read_line(line, debugger, &mut said);
            }
        });

        let news = match (told.stop, said) {
            (Some(json), _) => Some(serde_json::from_str(&json).unwrap_or(None)),
            (None, Said::Nowhere) => Some(None),
            (None, Said::Stopped) => {
                let frames = followed.place.iter().cloned().collect();
                Some(debugger.read_hook(&told.texts).or(Some(Stop { frames, ..Stop::default() })))
            }
            (None, Said::Nothing) => debugger.read_hook(&told.texts).map(Some),
        };
        if let Some(stop) = news {
            followed.stop = stop.map(|stop| Rc::new(localised(stop, &self.folder, is_remote)));
            followed.is_resumed = false;
        }
        if !verdict.editing {
            followed.is_resumed &= debugger.running_prompt.is_in(verdict.prompt());
            verdict.prompt().clone_into(&mut followed.prompt);
        }
        let debuggee = if followed.keeps_prompt() { followed.debuggee() } else { Debuggee::Held };
        Debugging { debuggee, stop: followed.stop.clone(), refusal: followed.refusal.clone() }
    }
}

impl Followed {
    fn new(verdict: &Verdict) -> Self {
        let debugger = verdict.profile.debugger.as_ref();
        Self {
            pid: verdict.pid(),
            profile: verdict.profile.clone(),
            prompt: String::new(),
            command: String::new(),
            // Its arguments may have had it run before its first prompt.
            is_resumed: debugger.is_some_and(|it| it.running_prompt.is_empty()),
            was_resumed: false,
            awaits_stop: false,
            place: None,
            stop: None,
            refusal: None,
        }
    }

    /// Whether it takes commands while the debuggee runs.
    fn keeps_prompt(&self) -> bool {
        self.profile.debugger.as_ref().is_some_and(|it| !it.running_prompt.is_empty())
    }

    /// What the debuggee is at, during a wait.
    fn debuggee(&self) -> Debuggee {
        match self.profile.debugger.as_ref().filter(|_| self.is_resumed) {
            Some(debugger) if self.keeps_prompt() => {
                Debuggee::Runs { is_awaited: self.awaits_stop, pause: debugger.pause.clone() }
            }
            Some(_) => Debuggee::Reads,
            None => Debuggee::Held,
        }
    }

    fn note_command(&mut self, line: &str) {
        let Some(debugger) = &self.profile.debugger else { return };
        if !line.is_empty() {
            line.clone_into(&mut self.command);
        }
        let resumes = debugger.resumes.is_in(&self.command);
        self.was_resumed = self.is_resumed;
        self.is_resumed = resumes || (self.is_resumed && !debugger.kills.is_in(&self.command));
        self.awaits_stop = resumes || self.command == debugger.pause;
        self.refusal = None;
    }

    fn read_line(&mut self, line: &str, debugger: &Debugger, said: &mut Said) {
        let keeps_prompt = self.keeps_prompt();
        // Others name a place in the same way when they list it, or select a frame.
        let may_stop = self.is_resumed || keeps_prompt;
        if debugger.nowhere.is_in(line) {
            (self.place, *said) = (None, Said::Nowhere);
        } else if may_stop && let Some(place) = debugger.place_in(line, self.place.as_ref()) {
            (self.place, *said) = (Some(place), Said::Stopped);
        } else if keeps_prompt && self.profile.is_error(line) {
            self.is_resumed &= self.was_resumed;
            self.awaits_stop = false;
        }
    }

    /// The process that it was last asked to attach to, by a command or by its arguments.
    fn target(&self) -> Option<Pid> {
        let words = match self.command.is_empty() {
            true => process::arguments(self.pid?).join(" "),
            false => self.command.clone(),
        };
        words.split([' ', '=']).rev().find_map(|word| word.trim_start_matches("-p").parse().ok())
    }
}

fn localised(mut stop: Stop, folder: &Path, is_remote: bool) -> Stop {
    stop.hide_secrets();
    for frame in stop.frames.iter_mut().chain(stop.threads.iter_mut().map(|(_, frame)| frame)) {
        frame.file = sources::relative(&frame.file, folder);
    }
    if let Some(frame) = stop.frames.first_mut().filter(|_| !is_remote)
        && let Some(file) = sources::complete(&frame.file, folder)
    {
        frame.file = file;
    }
    stop
}
