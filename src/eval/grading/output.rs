//! An expected output, and whether a process really gave it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::dictation::is_dictated;
use crate::eval::recording::Recording;
use crate::eval::workflow::{Expectation, Likeness};

/// A shorter text turns up in a banner by chance, in a version number or a date.
const DISTINCTIVE_CHARS: usize = 4;

/// An agent is allowed each liberty only if the workflow's own step took it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    /// Names the step that expects it.
    pub step: String,
    pub expected: Expectation,
    /// The debugger, within the process, under which it came.
    pub guest: Option<String>,
    pub may_be_dictated: bool,
    /// `Literal` if the text was only the beginning of a number, as in `id=2026`.
    likeness: Likeness,
    may_be_in_word: bool,
    may_be_in_banner: bool,
}

impl Output {
    /// As it came in an exchange of the play.
    pub fn like(step: String, expected: &Expectation, recording: &Recording, index: usize) -> Self {
        let output = &recording.exchanges[index].output;
        let (likeness, places) = match expected.places(output, Likeness::Loose) {
            none if none.is_empty() => {
                (Likeness::Literal, expected.places(output, Likeness::Literal))
            }
            whole => (Likeness::Loose, whole),
        };
        let typed = recording.typed_for(index);
        Self {
            step,
            expected: expected.clone(),
            guest: None,
            likeness,
            may_be_dictated: places
                .iter()
                .any(|it| is_dictated(&output[it.clone()], &typed, output)),
            may_be_in_word: !places.iter().any(|place| stands_apart(output, place)),
            may_be_in_banner: is_start_up(recording, index),
        }
    }

    pub fn is_in(&self, recording: &Recording, index: usize, even_if_dictated: bool) -> bool {
        let output = &recording.exchanges[index].output;
        let counts = |place: &Range<usize>| {
            let text = &output[place.clone()];
            let is_no_accident = || {
                self.may_be_in_banner
                    || text.chars().count() >= DISTINCTIVE_CHARS
                    || output.lines().any(|line| line.trim() == text.trim())
                    || !is_start_up(recording, index)
            };
            (self.may_be_in_word || stands_apart(output, place))
                && is_no_accident()
                && (even_if_dictated || !is_dictated(text, &recording.typed_for(index), output))
        };
        // A flood may hold the same text a million times, and each is judged alike.
        let mut places = self.expected.places(output, self.likeness);
        places.dedup_by_key(|place| (&output[place.clone()], stands_apart(output, place)));
        places.iter().any(counts)
    }
}

/// Whether the text there is more than part of a longer word: `valid`, but not `invalid`.
pub fn stands_apart(output: &str, place: &Range<usize>) -> bool {
    let joins = |at: usize| {
        output[..at].ends_with(char::is_alphanumeric)
            && output[at..].starts_with(char::is_alphanumeric)
    };
    !joins(place.start) && !joins(place.end)
}

fn is_start_up(recording: &Recording, index: usize) -> bool {
    let speaker = &recording.exchanges[index].speaker;
    speaker.is_some() && recording.exchanges[..index].iter().all(|it| it.speaker != *speaker)
}
