//! What came of the latest input: by the program's own word, or else by its output.

use super::client::PromptedClient;
use crate::holder::events::{Aftermath, Debugging};
use crate::holder::observer::{Verdict, Watch};
use crate::programs::Trust;
use crate::store::transcript::{Position, Writer};
use crate::terminal::marks::Step;
use crate::terminal::prompts::PromptStyle;
use crate::terminal::typing;

/// What a database client that waits has made known, beside its output.
pub struct ClientWord<'a> {
    pub client: Option<&'a PromptedClient>,
    pub failed: Option<bool>,
}

#[derive(Default)]
pub struct AftermathReader {
    /// Where the transcript ended when the last keys were typed, if any were.
    since: Option<Position>,
    /// They were an empty line or a comment at a program's own first prompt.
    ran_nothing: bool,
    /// The output up to here has been searched, with this result.
    searched: Option<(Position, bool)>,
}

impl AftermathReader {
    pub fn note_input(&mut self, keys: &str, at: Option<&Verdict>, transcript: &Writer) {
        let is_blank = |line: &str| line.trim().is_empty() || line.trim().starts_with('#');
        let is_first = |at: &Verdict| at.is_declared() && at.reading.kind.is_none() && !at.editing;
        self.ran_nothing = at.is_some_and(is_first) && typing::unquoted(keys).lines().all(is_blank);
        (self.since, self.searched) = (Some(transcript.end()), None);
    }

    /// The program waits, and the transcript holds all that it printed.
    pub fn read(
        &mut self,
        verdict: &Verdict,
        watch: &Watch,
        word: ClientWord,
        debugging: Debugging,
        transcript: &Writer,
    ) -> Aftermath {
        let mark = verdict.mark.as_ref().filter(|_| verdict.is_declared());
        let facts = mark.map(|mark| mark.facts.clone()).unwrap_or_default();
        let is_own_prompt = mark.is_some()
            || verdict.profile.trust == Trust::Always
            || verdict.cursor.tag.is_some()
            || verdict.profile.find_prompt(verdict.prompt()).is_some();
        let failed = if facts.failed.is_some() {
            Some(watch.has_failed())
        } else if word.failed.is_some() {
            word.failed
        } else if is_own_prompt && !verdict.profile.error.is_empty() {
            Some(self.shows_error(verdict, word.client, transcript))
        } else {
            None
        };
        let is_first_prompt = mark.is_some_and(|mark| mark.step == Step::Ready);
        // After an empty line a shell still has the status of an earlier one.
        let has_run = !self.ran_nothing && !verdict.editing;
        Aftermath {
            last_exit: facts.status.filter(|_| is_first_prompt && has_run),
            cwd: facts.cwd,
            failed: failed.map(|failed| failed && self.since.is_some()),
            stops_at_error: word.client.is_some_and(|client| client.stops_at_error),
            debugging,
        }
    }

    fn shows_error(
        &mut self,
        verdict: &Verdict,
        client: Option<&PromptedClient>,
        transcript: &Writer,
    ) -> bool {
        let (Some(since), end) = (self.since, transcript.end()) else { return false };
        let (from, has_shown) = self.searched.unwrap_or((since, false));
        if has_shown || from == end {
            return has_shown;
        }
        let denied =
            client.filter(|it| it.denies_error()).and_then(|it| it.profile.errors.as_ref());
        let is_error = |line: &str| {
            (verdict.profile.is_error(line) && denied.is_none_or(|it| it.unsigned.is_in(line)))
                || client.is_some_and(|it| it.is_command_error(line))
        };
        let result = transcript.reader().count_output((from, end), is_error) > 0;
        self.searched = Some((end, result));
        result
    }
}
