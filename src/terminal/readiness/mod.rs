//! Whether a program is waiting for input: a pure function of what was observed.
//! `docs/readiness.md` explains the rules and the measurements behind them.

mod observation;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use observation::{Busiest, Evidence, Listening, Observation, Word};

use super::prompts::Likeness;

/// How long a job that gives no other sign must be silent and idle.
pub const SILENCE: Duration = ms(3000);
pub const NOT_LISTENING: &str = "not_listening";
/// A display that never rests is taken as it is after this long.
const REPAINTING: Duration = ms(2000);

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

struct Rule {
    name: &'static str,
    applies: fn(&Observation) -> bool,
    /// `None` means that the program is not waiting, or that it is too soon to say.
    verdict: fn(&Observation) -> Option<Evidence>,
}

/// The name of the first rule that applies, and its verdict.
pub fn judge(seen: &Observation) -> (&'static str, Option<Evidence>) {
    let mut rules = SYSTEM_RULES.iter().chain(GUESSES);
    let rule = rules.find(|rule| (rule.applies)(seen)).unwrap_or(&LAST_RESORT);
    (rule.name, (rule.verdict)(seen))
}

/// These rest on the program's word, or the operating system's.
const SYSTEM_RULES: &[Rule] = &[
    Rule { name: "unread_input", applies: |seen| seen.unread_input, verdict: |_| None },
    Rule {
        name: "naps_at_prompt",
        applies: |seen| seen.may_poll && seen.responded && seen.prompt >= Likeness::Plausible,
        verdict: |seen| {
            // Longer than a nap, since the end of a long sleep passes for one.
            let still = if seen.prompt == Likeness::Familiar { ms(300) } else { ms(1000) };
            (seen.listened >= still).then_some(Evidence::Settled)
        },
    },
    Rule {
        name: NOT_LISTENING,
        applies: |seen| {
            seen.listening == Listening::No || seen.brief_timeout() == Some(Duration::ZERO)
        },
        verdict: |_| None,
    },
    Rule {
        name: "declared",
        applies: |seen| seen.word == Word::Given,
        verdict: |_| Some(Evidence::Declared),
    },
    Rule {
        name: "prompt_begun",
        applies: |seen| seen.word == Word::Coming && seen.idle < ms(200),
        verdict: |_| None,
    },
    Rule {
        name: "first_brief_wait",
        applies: |seen| {
            let is_first = |timeout| seen.listened <= timeout + ms(20);
            seen.brief_timeout().is_some_and(is_first) && !seen.is_at_prompt()
        },
        // A display that repaints faster than it times out never gets to repeat a wait.
        verdict: |seen| {
            let redraws_prompt =
                seen.prompt >= Likeness::Plausible && seen.on_one_line > REPAINTING;
            (redraws_prompt || (seen.full_screen && seen.watched > REPAINTING))
                .then_some(Evidence::Settled)
        },
    },
    Rule {
        name: "polling",
        applies: |seen| {
            seen.listens_alone() && !seen.is_trusted_listener() && seen.brief_timeout().is_some()
        },
        verdict: |seen| match seen.is_at_prompt() {
            true => Some(Evidence::FamiliarPrompt),
            false => Some(Evidence::RepeatedWait),
        },
    },
    // It may be no more than a pause, which a key would cut short.
    Rule {
        name: "timed_wait_without_prompt",
        applies: |seen| {
            let is_timed = matches!(seen.listening, Listening::Yes { timeout: Some(_), .. });
            is_timed && seen.listens_alone() && seen.prompt == Likeness::Blank && !seen.full_screen
        },
        verdict: |seen| (seen.listened >= ms(150)).then_some(Evidence::Settled),
    },
    Rule {
        name: "listening_alone",
        applies: Observation::listens_alone,
        verdict: |_| Some(Evidence::BlockedOnTerminal),
    },
];

/// For programs that always listen, and for those that we cannot see into. The best sign is first.
const GUESSES: &[Rule] = &[
    Rule {
        name: "word_unconfirmed",
        applies: |seen| seen.word == Word::Unconfirmed && shows_prompt_again(seen) && !seen.editing,
        verdict: |seen| (seen.quiet >= ms(100)).then_some(Evidence::FamiliarPrompt),
    },
    Rule {
        name: "early_prompt",
        applies: |seen| shows_prompt_again(seen) && seen.prompts_early && seen.earlier.is_none(),
        verdict: |seen| {
            (seen.idle >= ms(100) || seen.watched >= ms(1500)).then_some(Evidence::FamiliarPrompt)
        },
    },
    Rule {
        name: "unannounced_prompt",
        applies: |seen| shows_prompt_again(seen) && seen.announcement_due,
        verdict: |seen| (seen.quiet >= ms(200)).then_some(Evidence::FamiliarPrompt),
    },
    Rule {
        name: "prompt_beside_work",
        applies: |seen| {
            shows_prompt_again(seen) && !seen.has_line_editor() && seen.others() > Busiest::Blocked
        },
        verdict: |seen| (seen.quiet >= ms(20)).then_some(Evidence::FamiliarPrompt),
    },
    Rule {
        name: "familiar_prompt",
        applies: shows_prompt_again,
        verdict: |_| Some(Evidence::FamiliarPrompt),
    },
    Rule {
        name: "unchanged",
        applies: |seen| {
            let stands = |earlier: Evidence| !earlier.is_sure() && earlier != Evidence::Silence;
            seen.earlier.is_some_and(stands) && !seen.output_since_earlier
        },
        verdict: |seen| seen.earlier,
    },
    // Background output has buried the prompt, but nothing was typed that could end the wait.
    Rule {
        name: "buried_prompt",
        applies: |seen| {
            seen.earlier.is_some_and(|it| it.is_sure() || it == Evidence::FamiliarPrompt)
                && seen.watched >= ms(500)
        },
        verdict: |_| Some(Evidence::FamiliarPrompt),
    },
    Rule {
        name: "full_screen",
        applies: |seen| seen.full_screen,
        verdict: |seen| {
            let still = if seen.responded { ms(150) } else { ms(400) };
            (seen.idle >= still || seen.watched >= REPAINTING).then_some(Evidence::Settled)
        },
    },
    Rule {
        name: "editing",
        applies: |seen| seen.editing,
        verdict: |seen| {
            let still = if seen.responded { ms(30) } else { ms(200) };
            (seen.quiet >= still).then_some(Evidence::Settled)
        },
    },
    Rule {
        name: "password_prompt",
        applies: |seen| shows(seen, Likeness::Password) && seen.idle >= ms(20),
        verdict: |_| Some(Evidence::TerminalMode),
    },
    Rule {
        name: "announced_prompt",
        applies: |seen| {
            let has_rested = seen.is_known_to_listen() && seen.quiet >= ms(500);
            shows(seen, Likeness::Announced) && (seen.idle >= ms(50) || has_rested)
        },
        verdict: |_| Some(Evidence::TerminalMode),
    },
    // An editor may hold the terminal before its first prompt, and while it redraws after Enter.
    Rule {
        name: "line_editor_without_prompt",
        applies: |seen| {
            let is_bare = seen.responded && seen.prompt <= Likeness::Text;
            is_bare && seen.has_line_editor() && !seen.is_known_to_listen()
        },
        verdict: |seen| {
            let has_rested = seen.prompt == Likeness::Text && seen.quiet >= SILENCE;
            (seen.idle >= ms(1000) || has_rested).then_some(Evidence::TerminalMode)
        },
    },
    Rule {
        name: "line_editor",
        applies: |seen| {
            let has_rested = seen.prompt > Likeness::Impostor && seen.quiet >= ms(500);
            seen.responded
                && seen.has_line_editor()
                && seen.prompt != Likeness::Password
                && (seen.idle >= ms(50) || has_rested)
        },
        verdict: |_| Some(Evidence::TerminalMode),
    },
    Rule {
        name: "plausible_prompt",
        applies: |seen| {
            let has_rested = seen.is_known_to_listen() && seen.on_one_line >= SILENCE;
            shows(seen, Likeness::Plausible) && (seen.idle >= ms(300) || has_rested)
        },
        verdict: |_| Some(Evidence::Settled),
    },
    Rule {
        name: "trusted_listener",
        applies: |seen| seen.is_trusted_listener() && seen.has_prompts,
        verdict: |seen| (seen.listened >= ms(300)).then_some(Evidence::Settled),
    },
    Rule {
        name: "prompt_is_due",
        applies: Observation::is_prompt_due,
        verdict: |seen| {
            let reads = matches!(
                seen.listening,
                Listening::Yes { terminal_only: true, main_thread: true, .. }
            );
            (reads && seen.others() <= Busiest::Blocked && seen.idle >= SILENCE)
                .then_some(Evidence::Silence)
        },
    },
    Rule {
        name: "read_beside_blocked_threads",
        applies: |seen| {
            matches!(seen.listening, Listening::Yes { terminal_only: true, .. })
                && seen.others() <= Busiest::Blocked
                && (!seen.has_prompts || seen.prompt > Likeness::Impostor)
        },
        verdict: |seen| (seen.idle >= ms(150)).then_some(Evidence::Settled),
    },
    Rule {
        name: "only_input_can_wake_it",
        applies: |seen| {
            matches!(seen.listening, Listening::Yes { timeout: None, .. })
                && seen.others() <= Busiest::Blocked
                && !seen.has_prompts
        },
        verdict: |seen| (seen.idle >= ms(1000)).then_some(Evidence::Silence),
    },
    Rule {
        name: "working_unseen",
        applies: |seen| !seen.is_known_to_listen() && seen.others() > Busiest::Blocked,
        verdict: |_| None,
    },
];

const LAST_RESORT: Rule = Rule {
    name: "silence",
    applies: |_| true,
    verdict: |seen| (seen.idle >= SILENCE).then_some(Evidence::Silence),
};

fn shows(seen: &Observation, likeness: Likeness) -> bool {
    seen.responded && seen.prompt == likeness
}

fn shows_prompt_again(seen: &Observation) -> bool {
    shows(seen, Likeness::Familiar) && !seen.full_screen
}
