//! What became of a file while the session ran, as far as its times and the session's text tell.
//!
//! The times alone do not, since an agent also writes files between its calls.

use super::mentions::Access;

/// A file's times come from a clock that lags by up to a tick.
const TICK_MS: u64 = 20;
/// An agent seldom gets from writing a file to the end of its next call in less.
const TURN_MS: u64 = 250;

/// The milliseconds within which a step did its work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    pub begin: u64,
    pub end: u64,
    /// Its caller was waiting throughout, and so wrote no file itself.
    pub is_exact: bool,
}

impl Span {
    pub fn instant(at_ms: u64) -> Self {
        Self { begin: at_ms, end: at_ms, is_exact: false }
    }

    fn surely_holds(self, at_ms: u64) -> bool {
        self.is_exact && self.begin < at_ms && at_ms + TICK_MS < self.end
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum History {
    Unchanged,
    /// The replay makes it again.
    Created,
    /// The steps that ended before this time saw other content than a replay will.
    Changed {
        until_ms: u64,
    },
}

/// No step can count on what the session itself wrote to.
const WRITTEN: History = History::Changed { until_ms: u64::MAX };

#[derive(Clone, Copy)]
pub struct Evidence {
    /// Some file systems do not say.
    pub born: Option<u64>,
    pub modified: u64,
    /// Of the step that first named it.
    pub first_span: Span,
    pub first_access: Access,
    /// Some step's text writes to it.
    pub is_written: bool,
    pub is_code: bool,
}

impl Evidence {
    pub fn history(self, spans: &[Span]) -> History {
        let Self { born, modified, first_span: first, first_access, .. } = self;
        let is_recent = |at_ms| at_ms + TICK_MS >= first.begin;
        let is_by_session = |at_ms| {
            first.is_exact && first.begin < at_ms && at_ms <= first.end
                || spans.iter().any(|span| span.surely_holds(at_ms))
        };
        let is_created = match first_access {
            Access::Overwrite => is_recent(modified.max(born.unwrap_or_default())),
            Access::Create => born.is_some_and(|born| is_recent(born) && born > spans[0].begin),
            // `sed -i` and editors put a new file in the old one's place.
            _ => !self.is_written && born.is_some_and(is_by_session),
        };
        // As a log is, which a library writes.
        let may_be_output = first_access == Access::Unknown
            && !self.is_code
            && !first.is_exact
            && modified + TICK_MS > first.begin.max(first.end.saturating_sub(TURN_MS))
            && modified > spans[0].begin;
        if is_created {
            History::Created
        } else if self.is_written && is_recent(modified) || is_by_session(modified) || may_be_output
        {
            WRITTEN
        } else if modified <= first.end {
            History::Unchanged
        } else if self.is_code {
            History::Changed { until_ms: modified }
        } else {
            WRITTEN
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// A command, and then two inputs of which only the ends are known.
    const SPANS: [Span; 3] = [
        Span { begin: 1000, end: 2000, is_exact: true },
        Span { begin: 2000, end: 3000, is_exact: false },
        Span { begin: 3000, end: 4000, is_exact: false },
    ];

    fn file(born: u64, modified: u64, first_step: usize) -> Evidence {
        Evidence {
            born: Some(born),
            modified,
            first_span: SPANS[first_step],
            first_access: Access::Read,
            is_written: false,
            is_code: false,
        }
    }

    fn written(first_access: Access, file: Evidence) -> Evidence {
        Evidence { first_access, is_written: true, ..file }
    }

    #[rstest]
    #[case::old(file(1, 1, 0), History::Unchanged)]
    #[case::made_just_before(file(999, 999, 0), History::Unchanged)]
    #[case::made_between_inputs(file(2500, 2500, 1), History::Unchanged)]
    #[case::perhaps_a_log(Evidence { first_access: Access::Unknown, ..file(2990, 2990, 1) }, WRITTEN)]
    #[case::made_by_the_command(file(1500, 1500, 1), History::Created)]
    #[case::overwritten(written(Access::Overwrite, file(1, 1995, 1)), History::Created)]
    #[case::not_overwritten_after_all(
        written(Access::Overwrite, file(1, 1, 1)),
        History::Unchanged
    )]
    #[case::appended_to(written(Access::Update, file(1, 2500, 1)), WRITTEN)]
    #[case::replaced(written(Access::Update, file(1500, 1500, 0)), WRITTEN)]
    #[case::new_database(written(Access::Create, file(2500, 2500, 0)), History::Created)]
    #[case::touched(written(Access::Create, file(999, 2500, 0)), WRITTEN)]
    #[case::changed_afterwards(file(1, 5000, 0), WRITTEN)]
    #[case::no_birth_time(Evidence { born: None, ..file(0, 1500, 0) }, WRITTEN)]
    #[case::edited(Evidence { is_code: true, ..file(1, 3500, 1) }, History::Changed { until_ms: 3500 })]
    fn the_history_of_a_file(#[case] evidence: Evidence, #[case] expected: History) {
        assert_eq!(evidence.history(&SPANS), expected);
    }
}
