use super::Evidence::*;
use super::Likeness::{Announced, Familiar, Impostor, Password, Plausible};
use super::*;

const READS: Listening = Listening::Yes { terminal_only: true, main_thread: true, timeout: None };
const SELECTS: Listening =
    Listening::Yes { terminal_only: false, main_thread: true, timeout: None };
const POLLS: Listening =
    Listening::Yes { terminal_only: true, main_thread: true, timeout: Some(ms(100)) };
const PAUSES: Listening =
    Listening::Yes { terminal_only: true, main_thread: true, timeout: Some(ms(5000)) };

/// A program that we cannot see into, and that has just ended a line of output.
const UNSEEN: Observation = Observation {
    word: Word::Absent,
    may_poll: false,
    on_one_line: Duration::ZERO,
    listening: Listening::Unknown,
    threads: Busiest::Nobody,
    processes: Busiest::Nobody,
    trusted: false,
    prompts_early: false,
    unread_input: false,
    canonical: true,
    full_screen: false,
    prompt: Likeness::Blank,
    has_prompts: false,
    always_prompts: false,
    responded: true,
    announcement_due: false,
    editing: false,
    earlier: None,
    output_since_earlier: false,
    quiet: Duration::ZERO,
    idle: Duration::ZERO,
    listened: Duration::ZERO,
    watched: Duration::ZERO,
};
const AT_PROMPT: Observation = Observation { prompt: Familiar, has_prompts: true, ..UNSEEN };
const REPL: Observation = Observation { has_prompts: true, always_prompts: true, ..UNSEEN };

/// The rule that decides, what was seen, and after how many ms of nothing more it gives what.
type Case = (&'static str, Observation, Option<(u64, Evidence)>);

#[rustfmt::skip]
const ROWS: &[Case] = &[
    ("unread_input", Observation { listening: READS, unread_input: true, ..AT_PROMPT }, None),
    ("not_listening", Observation { listening: Listening::No, ..AT_PROMPT }, None),
    ("not_listening", Observation { word: Word::Given, listening: Listening::No, ..AT_PROMPT }, None),
    ("naps_at_prompt", Observation { listening: Listening::No, may_poll: true, prompt: Plausible, ..UNSEEN }, Some((1000, Settled))),
    ("timed_wait_without_prompt", Observation { listening: PAUSES, ..UNSEEN }, Some((150, Settled))),
    ("declared", Observation { word: Word::Given, processes: Busiest::Running, ..UNSEEN }, Some((0, Declared))),
    ("polling", Observation { listening: POLLS, ..UNSEEN }, Some((121, RepeatedWait))),
    ("polling", Observation { listening: POLLS, ..AT_PROMPT }, Some((0, FamiliarPrompt))),
    ("listening_alone", Observation { listening: READS, ..UNSEEN }, Some((0, BlockedOnTerminal))),
    ("listening_alone", Observation { listening: SELECTS, trusted: true, threads: Busiest::Running, ..UNSEEN }, Some((0, BlockedOnTerminal))),
    ("word_unconfirmed", Observation { word: Word::Unconfirmed, ..AT_PROMPT }, Some((100, FamiliarPrompt))),
    ("early_prompt", Observation { prompts_early: true, ..AT_PROMPT }, Some((100, FamiliarPrompt))),
    ("unannounced_prompt", Observation { announcement_due: true, ..AT_PROMPT }, Some((200, FamiliarPrompt))),
    ("prompt_beside_work", Observation { listening: READS, processes: Busiest::Running, ..AT_PROMPT }, Some((20, FamiliarPrompt))),
    ("familiar_prompt", AT_PROMPT, Some((0, FamiliarPrompt))),
    ("familiar_prompt", Observation { listening: SELECTS, ..AT_PROMPT }, Some((0, FamiliarPrompt))),
    ("unchanged", Observation { earlier: Some(Settled), ..UNSEEN }, Some((0, Settled))),
    ("buried_prompt", Observation { earlier: Some(FamiliarPrompt), output_since_earlier: true, ..REPL }, Some((500, FamiliarPrompt))),
    ("full_screen", Observation { full_screen: true, ..AT_PROMPT }, Some((150, Settled))),
    ("editing", Observation { editing: true, ..UNSEEN }, Some((30, Settled))),
    ("password_prompt", Observation { prompt: Password, ..UNSEEN }, Some((20, TerminalMode))),
    ("announced_prompt", Observation { prompt: Announced, ..UNSEEN }, Some((50, TerminalMode))),
    ("line_editor_without_prompt", Observation { trusted: true, canonical: false, ..REPL }, Some((1000, TerminalMode))),
    ("line_editor_without_prompt", Observation { trusted: true, canonical: false, ..UNSEEN }, Some((1000, TerminalMode))),
    ("line_editor_without_prompt", Observation { trusted: true, canonical: false, prompt: Likeness::Text, ..REPL }, Some((1000, TerminalMode))),
    ("line_editor", Observation { trusted: true, canonical: false, prompt: Plausible, ..REPL }, Some((50, TerminalMode))),
    ("plausible_prompt", Observation { prompt: Plausible, ..REPL }, Some((300, Settled))),
    ("trusted_listener", Observation { listening: READS, trusted: true, processes: Busiest::Sleeping, ..REPL }, Some((300, Settled))),
    ("prompt_is_due", Observation { prompt: Impostor, ..REPL }, None),
    ("prompt_is_due", Observation { listening: READS, threads: Busiest::Blocked, ..REPL }, Some((3000, Silence))),
    ("read_beside_blocked_threads", Observation { listening: READS, threads: Busiest::Blocked, ..UNSEEN }, Some((150, Settled))),
    ("only_input_can_wake_it", Observation { listening: SELECTS, ..UNSEEN }, Some((1000, Silence))),
    ("working_unseen", Observation { processes: Busiest::Sleeping, ..UNSEEN }, None),
    ("silence", UNSEEN, Some((3000, Silence))),
    ("silence", Observation { responded: false, ..AT_PROMPT }, Some((3000, Silence))),
];

fn after(seen: &Observation, time: Duration) -> Observation {
    Observation { quiet: time, idle: time, listened: time, watched: time, ..seen.clone() }
}

#[test]
fn each_rule_gives_its_verdict_on_time_and_no_sooner() {
    for (rule, seen, expected) in ROWS {
        let Some((wait, evidence)) = *expected else {
            assert_eq!(judge(&after(seen, ms(3_600_000))), (*rule, None));
            continue;
        };
        assert_eq!(judge(&after(seen, ms(wait))), (*rule, Some(evidence)));
        if wait > 0 {
            assert_eq!(judge(&after(seen, ms(wait - 1))).1, None, "{rule}");
        }
    }
}

#[test]
fn a_display_that_never_repeats_a_wait_is_taken_as_it_is() {
    let top = Observation { listening: POLLS, full_screen: true, ..UNSEEN };
    assert_eq!(judge(&top), ("first_brief_wait", None));
    let later = Observation { watched: ms(2001), ..top };
    assert_eq!(judge(&later), ("first_brief_wait", Some(Settled)));
}

#[test]
fn every_guess_has_a_row() {
    for rule in GUESSES.iter().chain([&LAST_RESORT]) {
        assert!(ROWS.iter().any(|(name, ..)| *name == rule.name), "{}", rule.name);
    }
}
