//! Whether a program is waiting for input: a pure function of what was observed.
//! `docs/readiness.md` explains the rules and the measurements behind them.

use std::time::Duration;

use super::prompts::Likeness;

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A wait with a timeout up to this long may be a pause in the middle of work.
const BRIEF_WAIT: Duration = ms(1000);
/// How long a job that gives no other sign must be silent and idle.
pub const SILENCE: Duration = ms(3000);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Company {
    Nobody,
    Blocked,
    /// Will wake by itself.
    Sleeping,
    Running,
}

#[derive(Debug, Clone)]
pub struct Observation {
    pub listening: Listening,
    /// The listener's other threads.
    pub threads: Company,
    /// The job's other processes, apart from parents that just wait.
    pub processes: Company,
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
    /// Time for which every probe found it listening, with no input or output.
    pub listened: Duration,
    /// Time for which a call has been waiting for this verdict.
    pub watched: Duration,
}

/// Why we believe the program wants input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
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
        self == Self::BlockedOnTerminal
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::BlockedOnTerminal => "blocked_on_terminal",
            Self::RepeatedWait => "repeated_wait",
            Self::FamiliarPrompt => "familiar_prompt",
            Self::TerminalMode => "terminal_mode",
            Self::Settled => "settled",
            Self::Silence => "silence",
        }
    }
}

pub fn judge(seen: &Observation) -> Option<Evidence> {
    match seen.listening {
        _ if seen.unread_input => None,
        Listening::No | Listening::Yes { timeout: Some(Duration::ZERO), .. } => None,
        Listening::Unknown => guess(seen),
        Listening::Yes { terminal_only, main_thread, timeout } => {
            let at_prompt = seen.prompt == Likeness::Familiar && (seen.responded || seen.editing);
            let trusted = seen.trusted && main_thread;
            let is_alone = match seen.processes {
                Company::Nobody => trusted || (terminal_only && seen.threads == Company::Nobody),
                Company::Blocked => trusted && at_prompt,
                Company::Sleeping | Company::Running => false,
            };
            let is_brief = |timeout| timeout <= BRIEF_WAIT && seen.listened <= timeout + ms(20);
            if timeout.is_some_and(is_brief) && !at_prompt {
                // A display that repaints faster than it times out never gets to repeat a wait.
                let repaints = seen.full_screen && seen.watched > 2 * BRIEF_WAIT;
                return repaints.then_some(Evidence::Settled);
            }
            let polls = !trusted && timeout.is_some_and(|timeout| timeout <= BRIEF_WAIT);
            match (is_alone, polls) {
                (false, _) => guess(seen),
                (true, true) if at_prompt => Some(Evidence::FamiliarPrompt),
                (true, true) => Some(Evidence::RepeatedWait),
                (true, false) => Some(Evidence::BlockedOnTerminal),
            }
        }
    }
}

/// For programs that always listen, and for those that we cannot see into.
fn guess(seen: &Observation) -> Option<Evidence> {
    let company = seen.threads.max(seen.processes);
    let listens = seen.listening != Listening::Unknown;
    let editor_is_up = seen.trusted && !seen.canonical;
    let after = |settled: bool, evidence| settled.then_some(evidence);

    if seen.prompt == Likeness::Familiar && seen.responded && !seen.full_screen {
        if seen.prompts_early && seen.earlier.is_none() {
            return after(
                seen.idle >= ms(100) || seen.watched >= ms(1500),
                Evidence::FamiliarPrompt,
            );
        }
        let doubt = match company {
            _ if seen.announcement_due => ms(200),
            _ if editor_is_up => ms(0),
            Company::Sleeping | Company::Running => ms(20),
            Company::Nobody | Company::Blocked => ms(0),
        };
        return after(seen.quiet >= doubt, Evidence::FamiliarPrompt);
    }
    match seen.earlier {
        Some(Evidence::Silence) | None => {}
        Some(earlier) if !seen.output_since_earlier && !earlier.is_sure() => return Some(earlier),
        // Background output has buried the prompt, but nothing was typed that could end the wait.
        Some(Evidence::BlockedOnTerminal | Evidence::FamiliarPrompt) if seen.watched >= ms(500) => {
            return Some(Evidence::FamiliarPrompt);
        }
        Some(_) => {}
    }
    if seen.full_screen {
        let still = if seen.responded { ms(150) } else { ms(400) };
        return after(seen.idle >= still || seen.watched >= 2 * BRIEF_WAIT, Evidence::Settled);
    }
    if seen.editing {
        return after(
            seen.quiet >= if seen.responded { ms(30) } else { ms(200) },
            Evidence::Settled,
        );
    }
    let trusted_listener =
        seen.trusted && matches!(seen.listening, Listening::Yes { main_thread: true, .. });
    let sign = match seen.prompt {
        _ if !seen.responded => None,
        Likeness::Password => after(seen.idle >= ms(20), Evidence::TerminalMode),
        Likeness::Announced => after(
            seen.idle >= ms(50) || ((listens || editor_is_up) && seen.quiet >= ms(500)),
            Evidence::TerminalMode,
        ),
        _ if editor_is_up => {
            let has_text = seen.prompt > Likeness::Impostor;
            after(
                seen.idle >= ms(50) || (has_text && seen.quiet >= ms(500)),
                Evidence::TerminalMode,
            )
        }
        Likeness::Plausible => {
            after(seen.idle >= ms(300) || (listens && seen.quiet >= SILENCE), Evidence::Settled)
        }
        _ => None,
    };
    if sign.is_some() {
        return sign;
    }

    // A job that has prompts will show one when it is ready.
    let prompt_is_due =
        seen.has_prompts && seen.always_prompts && seen.prompt <= Likeness::Impostor;
    let patience = match seen.listening {
        _ if trusted_listener && seen.has_prompts => {
            return after(seen.listened >= ms(300), Evidence::Settled);
        }
        Listening::Yes { terminal_only: true, main_thread: true, .. }
            if prompt_is_due && company <= Company::Blocked =>
        {
            SILENCE
        }
        _ if prompt_is_due => return None,
        Listening::Yes { terminal_only: true, .. }
            if company <= Company::Blocked
                && (!seen.has_prompts || seen.prompt > Likeness::Impostor) =>
        {
            return after(seen.idle >= ms(150), Evidence::Settled);
        }
        Listening::Yes { timeout: None, .. }
            if company <= Company::Blocked && !seen.has_prompts =>
        {
            ms(1000)
        }
        Listening::Unknown if company >= Company::Sleeping => return None,
        _ => SILENCE,
    };
    after(seen.idle >= patience, Evidence::Silence)
}
