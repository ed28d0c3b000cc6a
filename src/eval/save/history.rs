//! What became of a file while the session ran, as far as its times and the session's text tell.
//!
//! The times alone do not, since an agent also writes files between its calls.

use super::mentions::Access;

/// A file's times come from a clock that lags by up to a tick.
const TICK_MS: u64 = 20;

/// The milliseconds within which a step did its work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Period {
    pub begin: u64,
    pub end: u64,
    /// Its caller was waiting throughout, and so wrote no file itself.
    pub is_exact: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileState {
    Unchanged,
    /// The replay makes it again.
    Created,
    /// The steps that ended before this time saw other content than a replay will.
    Changed(u64),
}

/// No step can count on what the session itself wrote to.
const WRITTEN: FileState = FileState::Changed(u64::MAX);

#[derive(Clone, Copy)]
pub struct FileUse {
    /// Some file systems do not say.
    pub born: Option<u64>,
    pub modified: u64,
    /// The step that first named it.
    pub first_step: usize,
    pub first_access: Access,
    /// Some step's text writes to it.
    pub is_written: bool,
    pub is_code: bool,
}

impl FileUse {
    pub fn add(&mut self, step: usize, access: Access) {
        self.is_written |= access.writes();
        // In `write(f, read(f) + 1)`, the reading comes first.
        if (self.first_step, self.first_access, access) == (step, Access::Overwrite, Access::Read) {
            self.first_access = Access::Create;
        }
    }

    pub fn history(self, spans: &[Period]) -> FileState {
        let Self { born, modified, first_step, first_access, .. } = self;
        let first = spans[first_step];
        let is_recent = |at_ms| at_ms + TICK_MS >= first.begin;
        let holds = |span: &Period, at_ms, margin| {
            span.is_exact && span.begin < at_ms && at_ms + margin <= span.end
        };
        let is_by_session =
            |at_ms| holds(&first, at_ms, 0) || spans.iter().any(|it| holds(it, at_ms, TICK_MS));
        let is_created = match first_access {
            Access::Overwrite => is_recent(modified.max(born.unwrap_or_default())),
            Access::Create => born.is_some_and(|born| is_recent(born) && born > spans[0].begin),
            // `sed -i` and editors put a new file in the old one's place.
            _ => !self.is_written && born.is_some_and(is_by_session),
        };
        // A library may have written it, as it does a log.
        let may_be_output = first_access == Access::Unknown && !self.is_code && !first.is_exact;
        let may_be_written = self.is_written || may_be_output && modified > spans[0].begin;
        let is_written = may_be_written && is_recent(modified) || is_by_session(modified);
        match (is_created, is_written) {
            (true, _) => FileState::Created,
            (_, false) if modified <= first.end => FileState::Unchanged,
            (_, false) if self.is_code => FileState::Changed(modified),
            _ => WRITTEN,
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// A command, and then two inputs of which only the ends are known.
    const SPANS: [Period; 3] = [
        Period { begin: 1000, end: 2000, is_exact: true },
        Period { begin: 2000, end: 3000, is_exact: false },
        Period { begin: 3000, end: 4000, is_exact: false },
    ];

    fn file(born: u64, modified: u64, first_step: usize) -> FileUse {
        FileUse {
            born: Some(born),
            modified,
            first_step,
            first_access: Access::Read,
            is_written: false,
            is_code: false,
        }
    }

    fn written(first_access: Access, file: FileUse) -> FileUse {
        FileUse { first_access, is_written: true, ..file }
    }

    #[rstest]
    #[case::old(file(1, 1, 0), FileState::Unchanged)]
    #[case::made_just_before(file(999, 999, 0), FileState::Unchanged)]
    #[case::made_between_inputs(file(2500, 2500, 1), FileState::Unchanged)]
    #[case::perhaps_a_log(FileUse { first_access: Access::Unknown, ..file(2990, 2990, 1) }, WRITTEN)]
    #[case::made_by_the_command(file(1500, 1500, 1), FileState::Created)]
    #[case::overwritten(written(Access::Overwrite, file(1, 1995, 1)), FileState::Created)]
    #[case::not_overwritten_after_all(
        written(Access::Overwrite, file(1, 1, 1)),
        FileState::Unchanged
    )]
    #[case::appended_to(written(Access::Update, file(1, 2500, 1)), WRITTEN)]
    #[case::replaced(written(Access::Update, file(1500, 1500, 0)), WRITTEN)]
    #[case::new_database(written(Access::Create, file(2500, 2500, 0)), FileState::Created)]
    #[case::touched(written(Access::Create, file(999, 2500, 0)), WRITTEN)]
    #[case::changed_afterwards(file(1, 5000, 0), WRITTEN)]
    #[case::no_birth_time(FileUse { born: None, ..file(0, 1500, 0) }, WRITTEN)]
    #[case::edited(FileUse { is_code: true, ..file(1, 3500, 1) }, FileState::Changed(3500))]
    fn the_history_of_a_file(#[case] evidence: FileUse, #[case] expected: FileState) {
        assert_eq!(evidence.history(&SPANS), expected);
    }
}
