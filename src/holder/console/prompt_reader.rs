//! Makes a verdict into the prompt that the machine decides on.

use std::rc::Rc;

use super::foreground::Foreground;
use super::repl::ReplCheck;
use crate::holder::events::{Aftermath, Prompt, Spot};
use crate::holder::observer::Verdict;
use crate::limits;
use crate::programs::blocks::{Blocks, Credentials, Situation, lines_of, lines_until_closed};
use crate::programs::{Profile, Programs};
use crate::terminal::prompts::Likeness;
use crate::terminal::questions::{asks_for_confirmation, find_question_above};
use crate::terminal::screen::Screen;
use crate::terminal::typing::{self, Editor, InputLine};

/// More than any command line that starts a REPL.
const LAST_LINE_BYTES: usize = 1000;
/// How far above the cursor a question is looked for.
const LINES_ABOVE: u64 = 10;

#[derive(Default)]
pub struct PromptReader {
    repl: ReplCheck,
    /// The text that was typed last, unless it was secret.
    last_line: String,
    /// How many lines had been ended by then.
    linefeeds_at_input: u64,
    /// The cursor's line had text then, or was about to show that input.
    ends_a_line: bool,
    /// The lines typed since the first prompt of a program that shows none while brackets are open.
    statement: Option<Vec<String>>,
}

impl PromptReader {
    /// `text` is `None` for a secret.
    pub fn note_input(&mut self, text: Option<&str>, screen: &Screen) {
        let line = text.filter(|line| line.len() < LAST_LINE_BYTES).map(typing::unquoted);
        line.unwrap_or_default().trim().clone_into(&mut self.last_line);
        self.statement.take_if(|_| text.is_none_or(|text| !text.ends_with(['\r', '\n'])));
        if let Some(statement) = &mut self.statement {
            statement.extend(lines_of(text.unwrap_or_default()));
        }
        self.linefeeds_at_input = screen.counts().linefeeds;
        self.ends_a_line = text.is_some() || !screen.is_at_line_start();
    }

    pub fn is_mid_statement(&self) -> bool {
        self.statement.as_ref().is_some_and(|it| !it.is_empty() && lines_until_closed(it).is_none())
    }

    pub fn read(
        &mut self,
        verdict: &Verdict,
        screen: &Screen,
        foreground: &Foreground,
        programs: &Programs,
    ) -> Prompt {
        let Verdict { profile, reading, editing, .. } = verdict;
        let text = verdict.prompt();
        let is_repl = self.repl.is_repl(verdict, screen, &self.last_line, foreground, programs);
        if reading.kind.is_none() {
            let is_at_first =
                profile.blocks == Blocks::Balanced && profile.prompt.find(text).is_some();
            self.statement = is_at_first.then(Vec::new);
        }
        let line = input_line(verdict, screen);
        let (question, spot) = self.question_and_spot(verdict, screen);
        let credentials = Credentials { is_repl, is_declared: verdict.is_declared() };
        let program = verdict.waiter.as_ref().map(|it| it.program.clone()).unwrap_or_default();
        let ends_page = |it: &Rc<Profile>| it.page_end.find(&verdict.cursor.text).is_some();
        Prompt {
            text: text.to_owned(),
            prompt_type: reading.kind,
            question,
            evidence: verdict.evidence,
            spot,
            is_full_screen: screen.is_full_screen(),
            editing: *editing,
            is_familiar: reading.likeness == Likeness::Familiar,
            situation: Situation::at(profile, text, reading.kind, *editing, credentials, line),
            connection_was_reset: false,
            is_pager: programs.named(&program).relay && !editing && programs.all().any(ends_page),
            program,
            aftermath: Aftermath::default(),
        }
    }

    /// The last few lines that the program has ended since the latest input, the nearest first.
    fn new_lines(&self, screen: &Screen) -> Vec<String> {
        let since_input = screen.counts().linefeeds - self.linefeeds_at_input;
        // The line that was typed on may hold the question that it answered.
        let count = since_input.saturating_sub(self.ends_a_line.into()).min(LINES_ABOVE);
        screen.lines_above(count as usize)
    }

    fn question_and_spot(&self, verdict: &Verdict, screen: &Screen) -> (Option<String>, Spot) {
        let text = verdict.prompt();
        let mut spot = Spot {
            pid: verdict.pid(),
            linefeeds: screen.counts().linefeeds,
            line: verdict.cursor.text.clone(),
            is_above_cursor: false,
            mode: verdict.mode,
        };
        if verdict.is_declared() {
            return (None, spot);
        }
        if text.trim().is_empty() && !screen.is_full_screen() {
            let mut above = self.new_lines(screen);
            if let Some(index) = find_question_above(&above, &self.last_line, verdict.is_password())
            {
                // The wait stays the same however much more is printed below its question.
                spot.linefeeds -= index as u64 + 1;
                spot.line = above.swap_remove(index);
                spot.is_above_cursor = true;
                return (Some(spot.line.clone()), spot);
            }
        }
        // A long prompt is cut, and the words that make it a question may be at its start.
        let is_cut = text.chars().count() == limits::PROMPT_CHARS;
        let whole = if is_cut { &verdict.cursor.text } else { text };
        let is_question = verdict.is_password() || asks_for_confirmation(whole);
        (is_question.then(|| text.to_owned()), spot)
    }
}

fn input_line(verdict: &Verdict, screen: &Screen) -> InputLine {
    let editor = if screen.is_full_screen() {
        Editor::FullScreen
    } else if verdict.mode.canonical {
        Editor::Kernel
    } else if verdict.profile.quotes_keys && !verdict.prompt().is_empty() {
        Editor::Quoting
    } else if verdict.profile.tabs_complete && verdict.reading.likeness == Likeness::Familiar {
        Editor::Completing
    } else {
        Editor::Unknown
    };
    InputLine {
        editor,
        accepts_paste: screen.accepts_paste(),
        is_indented: false,
        room: usize::from(screen.size().columns).saturating_sub(verdict.cursor.text.len()),
    }
}
