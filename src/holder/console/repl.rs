//! Whether a prompt is the interpreter's own, or a script's that looks like it.
//!
//! Only the interpreter may be sent a wrapper in place of the caller's text. It takes a sign: its
//! own word or, where our hooks do not reach, how it was started or its banner. With none, a block
//! goes line by line, which is right for both.

use super::foreground::Foreground;
use crate::holder::observer::Verdict;
use crate::programs::blocks::Blocks;
use crate::programs::command_line::{asks_for_prompt, ends_in_prompt, starts_at_prompt};
use crate::programs::{Programs, program_name};
use crate::sys::process::{self, Pid};
use crate::terminal::prompts::PromptStyle;
use crate::terminal::questions::ends_like_shell_prompt;
use crate::terminal::screen::Screen;

/// What a judgement was about. While that stays the same, so does the judgement.
#[derive(PartialEq)]
struct Subject {
    pid: Pid,
    program: String,
    blocks: Blocks,
}

#[derive(Default)]
pub struct ReplCheck {
    /// Those of one process, which may show a debugger's prompt in between.
    judgements: Vec<(Subject, bool)>,
    /// The latest process to declare a prompt. What it shows without a mark is some code's.
    declarer: Option<Pid>,
}

impl ReplCheck {
    /// `last_line` is the one that was typed before this wait.
    pub fn is_repl(
        &mut self,
        verdict: &Verdict,
        screen: &Screen,
        last_line: &str,
        foreground: &Foreground,
        programs: &Programs,
    ) -> bool {
        let Verdict { waiter: Some(waiter), profile, .. } = verdict else { return false };
        if let Some(mark) = verdict.mark.as_ref().filter(|_| verdict.is_declared()) {
            self.declarer = Some(waiter.pid);
            return mark.facts.takes_wrapper;
        }
        // A shell loses our hook to any assignment, and is a shell all the same.
        if self.declarer == Some(waiter.pid) && !profile.is_shell() {
            return false;
        }
        let is_relay = programs.named(&waiter.program).relay;
        let is_own_prompt = profile.is_shell() || profile.find_prompt(verdict.prompt()).is_some();
        // Behind a relay, a shell's prompt is the only sign that the program has gone.
        let is_at_shell = ends_like_shell_prompt(verdict.prompt()) || screen.accepts_paste();
        if is_relay && is_at_shell && !verdict.editing {
            self.judgements.retain(|(known, _)| is_own_prompt && known.blocks == profile.blocks);
        }
        if !is_own_prompt {
            return false;
        }
        let program = waiter.program.clone();
        let subject = Subject { pid: waiter.pid, program, blocks: profile.blocks };
        if let Some((_, is_repl)) = self.judgements.iter().find(|(known, _)| *known == subject) {
            return *is_repl;
        }

        let arguments = process::arguments(waiter.pid);
        let was_started_so = if is_relay {
            let mut behind = foreground.descendants_of(waiter.pid);
            match behind.rfind(|process| profile.is_for(&program_name(&process.name))) {
                Some(inner) => asks_for_prompt(profile, &process::arguments(inner.pid)),
                None => {
                    ends_in_prompt(profile, last_line)
                        || ends_in_prompt(profile, &arguments.join(" "))
                }
            }
        } else {
            starts_at_prompt(profile, &arguments)
        };
        let is_repl = was_started_so
            || screen.lines_above(1).iter().any(|line| profile.banner.find(line).is_some());
        self.judgements
            .retain(|(known, _)| known.pid == subject.pid && known.program == subject.program);
        self.judgements.push((subject, is_repl));
        is_repl
    }
}
