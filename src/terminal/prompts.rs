//! Reading the text before the cursor: which part is a prompt, and how much it looks like one.

use super::profile::Profile;
use super::screen::Cursor;
use crate::limits;
use crate::protocol::PromptType;
use crate::sys::process::Pid;
use crate::sys::pty::Modes;

const REMEMBERED: usize = 64;

/// From least to most convincing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Blank,
    /// A known prompt's text, without the line editor that goes with it.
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
    announced: bool,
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
        self.of(job).last().is_some_and(|known| known.announced)
    }

    pub fn learn(&mut self, job: Pid, prompt: &str, modes: Modes, announced: bool) {
        let shape = shape(prompt);
        self.known.retain(|known| (known.job, &known.shape) != (job, &shape));
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        self.known.push(Known { job, shape, canonical: modes.canonical, announced });
    }

    pub fn read(&self, job: Pid, cursor: &Cursor, modes: Modes, profile: &Profile) -> Reading {
        let text = &cursor.text;
        let earliest =
            text.char_indices().nth_back(limits::PROMPT_CHARS - 1).map_or(0, |(at, _)| at);
        let reading =
            |start: usize, likeness, kind| Reading { start: start.max(earliest), likeness, kind };
        let hides_input = modes.canonical && !modes.echo;
        if text.trim().is_empty() && profile.find_prompt(text).is_none() {
            return reading(0, Likeness::Blank, hides_input.then_some(PromptType::Password));
        }

        let marked = cursor.marked_start.filter(|_| profile.marks_prompt);
        if let Some((start, tag)) = marked.zip(cursor.tag.as_ref()) {
            let is_first = tag.starts_with(['=', '^', '@', '!']);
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
        let profiled = profile.find_prompt(&text[from..]).map(|(start, kind)| (start + from, kind));
        // A job does not begin in the middle of a statement.
        let kind = profiled.and_then(|(_, kind)| kind).filter(|_| self.has_any(job));

        let known = match (familiar, profiled) {
            (Some((start, known)), _) if profiled.is_none_or(|(other, _)| start <= other) => {
                Some((start, known.canonical == modes.canonical))
            }
            (_, Some((start, _))) => Some((start, !modes.canonical || was_canonical)),
            _ => None,
        };
        match known {
            Some((start, true)) => reading(marked.unwrap_or(start), Likeness::Familiar, kind),
            _ if hides_input || asks_for_secret(text, modes) => {
                reading(0, Likeness::Password, Some(PromptType::Password))
            }
            Some((start, false)) => reading(start, Likeness::Impostor, None),
            None if cursor.marked_start.is_some() => reading(from, Likeness::Announced, None),
            None if looks_like_prompt(text) => reading(0, Likeness::Plausible, None),
            None => reading(0, Likeness::Text, None),
        }
    }
}

/// The text with each number as `0`, since prompts count.
pub fn shape(text: &str) -> String {
    let mut shape = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '0'..='9' if shape.ends_with('0') => {}
            '0'..='9' => shape.push('0'),
            _ => shape.push(c),
        }
    }
    shape
}

/// Where the end of `text` that has this shape starts.
pub fn suffix_start(mut text: &str, shape: &str) -> Option<usize> {
    for wanted in shape.chars().rev() {
        text = match wanted {
            '0' => text
                .strip_suffix(|c: char| c.is_ascii_digit())?
                .trim_end_matches(|c: char| c.is_ascii_digit()),
            _ => text.strip_suffix(wanted)?,
        };
    }
    Some(text.len())
}

pub fn looks_like_prompt(text: &str) -> bool {
    let trimmed = text.trim_end();
    let Some(last) = trimmed.chars().next_back() else { return false };
    match last {
        '>' | '$' | ':' | '?' | '❯' | '›' | '»' | '➜' | '➤' | 'λ' | '：' | '？' => true,
        // Progress bars end in these too, but leave no space to type in.
        '#' | ']' | ')' | '=' => trimmed.len() < text.len(),
        '%' => trimmed.len() < text.len() && !shape(trimmed).ends_with("0%"),
        _ => false,
    }
}

/// Whether the answer may well do something that cannot be undone.
pub fn asks_for_confirmation(prompt: &str) -> bool {
    const WORDS: [&str; 12] = [
        "y",
        "yes",
        "sure",
        "really",
        "continue",
        "proceed",
        "confirm",
        "remove",
        "delete",
        "drop",
        "overwrite",
        "replace",
    ];
    let prompt = prompt.to_lowercase();
    let is_question = prompt.contains('?') || prompt.contains("y/n") || prompt.contains("yes/no");
    is_question && prompt.split(|c: char| !c.is_alphanumeric()).any(|word| WORDS.contains(&word))
}

fn asks_for_secret(text: &str, modes: Modes) -> bool {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_question = text.trim_end().ends_with([':', '：', '›', '?', '>']) && !has(&["y", "yes"]);
    let is_certain = has(&["password", "passphrase", "passcode", "passwort", "contraseña", "密码"])
        || text.contains("pass phrase")
        || text.contains("mot de passe");
    let is_likely = has(&["pin", "secret", "token", "otp"])
        || text.contains("encryption key")
        || text.contains("api key");
    is_question && (is_certain || (is_likely && !modes.echo && !text.trim_end().ends_with('>')))
}
