//! An expected output, and whether a process really gave it.

use super::dictation::is_dictated;
use super::recording::Recording;

/// A shorter text turns up in a banner by chance, in a version number or a date.
const DISTINCTIVE_CHARS: usize = 4;

/// An agent is allowed each liberty only if the workflow's own step took it.
pub struct Output {
    pub text: String,
    pub may_be_dictated: bool,
    may_be_in_word: bool,
    may_be_in_banner: bool,
}

impl Output {
    /// `text`, as it came in an exchange of the play.
    pub fn like(text: &str, recording: &Recording, index: usize) -> Self {
        let output = &recording.exchanges[index].output;
        Self {
            text: text.to_owned(),
            may_be_dictated: is_dictated(text, &recording.typed_for(index), output),
            may_be_in_word: !stands_apart(text, output),
            may_be_in_banner: is_start_up(recording, index),
        }
    }

    pub fn is_in(&self, recording: &Recording, index: usize, even_if_dictated: bool) -> bool {
        let (text, output) = (&self.text, &recording.exchanges[index].output);
        let is_no_accident = || {
            self.may_be_in_banner
                || text.chars().count() >= DISTINCTIVE_CHARS
                || output.lines().any(|line| line.trim() == text.trim())
                || !is_start_up(recording, index)
        };
        output.contains(text)
            && (self.may_be_in_word || stands_apart(text, output))
            && is_no_accident()
            && (even_if_dictated || !is_dictated(text, &recording.typed_for(index), output))
    }
}

/// Whether `text` is there other than as part of a longer word or number: 20, but not 2024.
fn stands_apart(text: &str, output: &str) -> bool {
    let joins = |left: &str, right: &str| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
    };
    let mut places = output.match_indices(text).map(|(at, _)| at);
    places.any(|at| !joins(&output[..at], text) && !joins(text, &output[at + text.len()..]))
}

fn is_start_up(recording: &Recording, index: usize) -> bool {
    let speaker = &recording.exchanges[index].speaker;
    speaker.is_some() && recording.exchanges[..index].iter().all(|it| it.speaker != *speaker)
}
