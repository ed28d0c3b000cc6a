//! Reading the text before the cursor: which part is a prompt, and how much it looks like one.

use serde::{Deserialize, Serialize};

use super::prompt_text::{looks_like_prompt, shape, suffix_start};
use super::questions::asks_for_secret;
use super::screen::Cursor;
use crate::limits;
use crate::protocol::PromptType;
use crate::sys::process::Pid;

const REMEMBERED: usize = 64;

/// What a program's profile knows of its prompts.
pub trait PromptStyle {
    /// Where one of its prompts starts at the end of `text`.
    fn find_prompt(&self, text: &str) -> Option<(usize, Option<PromptType>)>;
    fn marks_prompt(&self) -> bool;
    fn first_prompt_tags(&self) -> Option<&str>;
}

/// The two settings of the terminal that tell what sort of wait this is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputMode {
    pub canonical: bool,
    pub echo: bool,
}

/// From least to most convincing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Blank,
    /// A known prompt's text, without the line editor or the mark that goes with it.
    Impostor,
    /// Text that does not end the way prompts do.
    Text,
    Plausible,
    /// A line editor marked it as its prompt.
    Announced,
    Password,
    /// The job has waited at it before, or its profile knows it.
    Familiar,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    /// Where the prompt starts. What comes before is output.
    pub start: usize,
    pub likeness: Likeness,
    pub kind: Option<PromptType>,
}

struct Known {
    job: Pid,
    shape: String,
    canonical: bool,
    herald: Herald,
}

impl Known {
    fn is_marked(&self) -> bool {
        matches!(self.herald, Herald::Mark { .. })
    }
}

/// What came with a prompt, and so will come with it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Herald {
    Nothing,
    /// Its line editor turned bracketed paste on.
    Announcement,
    Mark {
        pid: Pid,
        is_shell: bool,
    },
}

/// The prompts that each foreground job has waited at.
#[derive(Default)]
pub struct PromptHistory {
    known: Vec<Known>,
}

impl PromptHistory {
    fn of(&self, job: Pid) -> impl Iterator<Item = &Known> {
        self.known.iter().filter(move |known| known.job == job)
    }

    pub fn has_any(&self, job: Pid) -> bool {
        self.of(job).next().is_some()
    }

    /// Whether the job's line editor announces each new prompt.
    pub fn announces(&self, job: Pid) -> bool {
        self.of(job).last().is_some_and(|known| known.herald == Herald::Announcement)
    }

    pub fn learn(&mut self, job: Pid, prompt: &str, mode: InputMode, herald: Herald) {
        let shape = shape(prompt);
        self.known.retain(|known| (known.job, &known.shape) != (job, &shape));
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        self.known.push(Known { job, shape, canonical: mode.canonical, herald });
    }

    /// Others may show the prompts of the job's processes that are gone.
    pub fn forget_marks(&mut self, job: Pid, is_gone: impl Fn(Pid) -> bool) {
        for known in self.known.iter_mut().filter(|known| known.job == job) {
            if matches!(known.herald, Herald::Mark { pid, .. } if is_gone(pid)) {
                known.herald = Herald::Nothing;
            }
        }
    }

    /// Where a prompt that the job has waited at starts, at the end of `text`.
    pub fn find_known(&self, job: Pid, text: &str) -> Option<usize> {
        self.of(job).filter_map(|known| suffix_start(text, &known.shape)).min()
    }

    /// The same as [`Self::read`], on the line where a program has declared its prompt.
    pub fn read_declared(
        &self,
        job: Pid,
        cursor: &Cursor,
        style: &impl PromptStyle,
        kind: Option<PromptType>,
        editing: bool,
    ) -> Reading {
        let text = &cursor.text;
        let familiar = || self.find_known(job, text);
        let profiled = || Some(style.find_prompt(text)?.0);
        let start = cursor.marked_start.or_else(familiar).or_else(profiled).unwrap_or(0);
        let likeness =
            if editing && familiar().is_none() { Likeness::Text } else { Likeness::Familiar };
        Reading { start: start.max(earliest_start(text)), likeness, kind }
    }

    pub fn read(
        &self,
        job: Pid,
        cursor: &Cursor,
        mode: InputMode,
        style: &impl PromptStyle,
    ) -> Reading {
        let text = &cursor.text;
        // The terminal's echo of an interrupt is no part of the prompt that follows it.
        let earliest = earliest_start(text).max(text.len() - text.trim_start_matches("^C").len());
        let reading =
            |start: usize, likeness, kind| Reading { start: start.max(earliest), likeness, kind };
        let hides_input = mode.canonical && !mode.echo;
        if text[earliest..].trim().is_empty() && style.find_prompt(text).is_none() {
            return reading(0, Likeness::Blank, hides_input.then_some(PromptType::Password));
        }

        let marked = cursor.marked_start.filter(|_| style.marks_prompt());
        if let (Some(start), Some(tag), Some(first_tags)) =
            (marked, &cursor.tag, style.first_prompt_tags())
        {
            let is_first = tag.starts_with(|c| first_tags.contains(c));
            return reading(
                start,
                Likeness::Familiar,
                (!is_first).then_some(PromptType::Continuation),
            );
        }
        let from = marked.unwrap_or(0).max(earliest);
        let familiar = self
            .of(job)
            .filter_map(|known| Some((suffix_start(&text[from..], &known.shape)? + from, known)))
            // These end too many other prompts to be split off from text before them.
            .filter(|(start, known)| {
                *start == from || !matches!(known.shape.trim(), ">" | ":" | "?")
            })
            .min_by_key(|(start, _)| *start);
        let was_canonical = self.of(job).any(|known| known.canonical) || !self.has_any(job);
        let profiled = style.find_prompt(&text[from..]).map(|(start, kind)| (start + from, kind));
        // A job does not begin in the middle of a statement.
        let kind = profiled.and_then(|(_, kind)| kind).filter(|_| self.has_any(job));

        let known = match (familiar, profiled) {
            (Some((start, known)), _) if profiled.is_none_or(|(other, _)| start <= other) => {
                Some((start, (known.canonical || !mode.canonical) && !known.is_marked()))
            }
            (_, Some((start, _))) => Some((start, !mode.canonical || was_canonical)),
            _ => None,
        };
        match known {
            Some((start, true)) => reading(marked.unwrap_or(start), Likeness::Familiar, kind),
            _ if hides_input || asks_for_secret(text, mode.echo) => {
                reading(0, Likeness::Password, Some(PromptType::Password))
            }
            Some((start, false)) => reading(start, Likeness::Impostor, None),
            None if cursor.marked_start.is_some() => reading(from, Likeness::Announced, None),
            None if self.is_declared_elsewhere(text, mode) => reading(0, Likeness::Impostor, None),
            None if looks_like_prompt(text) => reading(0, Likeness::Plausible, None),
            None => reading(0, Likeness::Text, None),
        }
    }

    /// Whether one of a shell's jobs shows that shell's prompt, as a replayed transcript does.
    pub fn is_declared_elsewhere(&self, text: &str, mode: InputMode) -> bool {
        let is_it = |known: &Known| {
            matches!(known.herald, Herald::Mark { is_shell: true, .. })
                && mode.canonical
                && known.shape.trim() != ">"
                && suffix_start(text, &known.shape) == Some(0)
        };
        self.known.iter().any(is_it)
    }
}

fn earliest_start(text: &str) -> usize {
    text.char_indices().nth_back(limits::PROMPT_CHARS - 1).map_or(0, |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Likeness::*;
    use super::*;

    const EDITOR: InputMode = InputMode { canonical: false, echo: false };
    const PLAIN: InputMode = InputMode { canonical: true, echo: true };
    const HIDDEN: InputMode = InputMode { canonical: true, echo: false };

    struct Unknown;

    impl PromptStyle for Unknown {
        fn find_prompt(&self, _: &str) -> Option<(usize, Option<PromptType>)> {
            None
        }

        fn marks_prompt(&self) -> bool {
            false
        }

        fn first_prompt_tags(&self) -> Option<&str> {
            None
        }
    }

    #[rstest]
    #[case::counted_on("calc[10]> ", EDITOR, Familiar, "calc[10]> ")]
    #[case::after_output("42calc[2]> ", EDITOR, Familiar, "calc[2]> ")]
    #[case::after_an_interrupt("^CName: ", PLAIN, Plausible, "Name: ")]
    #[case::without_its_editor("calc[2]> ", PLAIN, Impostor, "calc[2]> ")]
    #[case::without_its_mark("marked> ", EDITOR, Impostor, "marked> ")]
    #[case::anothers_without_its_mark("box:~$ ", PLAIN, Impostor, "box:~$ ")]
    #[case::new("Name: ", PLAIN, Plausible, "Name: ")]
    #[case::progress("[####  ] 45% ", PLAIN, Text, "[####  ] 45% ")]
    #[case::nothing("", PLAIN, Blank, "")]
    #[case::by_its_mode("Word: ", HIDDEN, Password, "Word: ")]
    #[case::by_its_text("Passphrase for key: ", EDITOR, Password, "Passphrase for key: ")]
    fn text_is_read_against_the_prompts_before(
        #[case] text: &str,
        #[case] mode: InputMode,
        #[case] likeness: Likeness,
        #[case] prompt: &str,
    ) {
        let mut history = PromptHistory::default();
        history.learn(7, "calc[1]> ", EDITOR, Herald::Nothing);
        history.learn(7, "marked> ", EDITOR, Herald::Mark { pid: 7, is_shell: false });
        history.learn(8, "box:~$ ", EDITOR, Herald::Mark { pid: 8, is_shell: true });
        let cursor = Cursor { text: text.to_owned(), ..Cursor::default() };
        let reading = history.read(7, &cursor, mode, &Unknown);
        assert_eq!((reading.likeness, &text[reading.start..]), (likeness, prompt));
    }

    #[test]
    fn each_job_has_its_own_prompts() {
        let mut history = PromptHistory::default();
        history.learn(7, "calc> ", EDITOR, Herald::Nothing);
        let cursor = Cursor { text: "calc> ".to_owned(), ..Cursor::default() };
        assert_eq!(history.read(8, &cursor, EDITOR, &Unknown).likeness, Plausible);
    }
}
