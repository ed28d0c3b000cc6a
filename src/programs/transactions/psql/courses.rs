//! Every course that a line of statements may have taken, any of which may have failed.
//!
//! The statements only say what could have happened. What the server and the prompt said rules
//! courses out, and a fate is known if all that are left agree on it.

use std::collections::HashSet;

use super::sql::Verb;
use super::variables::Variables;
use crate::programs::transactions::Fate;

/// With more than this, the line is a script full of errors, and we give up.
const COURSES: usize = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Idle,
    Open,
    Failed,
}

/// The command tags that tell of transactions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Begin,
    Commit,
    Rollback,
}

impl Tag {
    pub fn of_line(line: &str) -> Option<Self> {
        match line {
            "BEGIN" | "START TRANSACTION" => Some(Self::Begin),
            "COMMIT" | "PREPARE TRANSACTION" => Some(Self::Commit),
            "ROLLBACK" => Some(Self::Rollback),
            _ => None,
        }
    }
}

/// What is known of an exchange, apart from its statements.
pub struct Evidence<'a> {
    pub before: State,
    /// `None` if the connection is gone.
    pub after: Option<State>,
    pub variables: Variables<'a>,
    /// The lines that read as tags. Empty if psql may have left some out.
    pub tags: &'a [Tag],
    /// None of them can be a row.
    pub are_tags_real: bool,
    /// The output starts with the first statement's tag, where no row can be.
    pub has_first_succeeded: bool,
    pub has_surely_failed: bool,
    pub most_failures: usize,
    pub has_last_failed: Option<bool>,
    /// Whether it has the connection that it had, if that is known.
    pub is_same_connection: Option<bool>,
    /// The connection broke, rather than being given up.
    pub has_dropped: bool,
    /// The server said that it was ending the connection, so it ran no more.
    pub has_farewell: bool,
    /// The client was ended, perhaps in the middle of the line.
    pub was_killed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Course {
    state: State,
    fate: Fate,
    failures: usize,
    has_last_failed: bool,
    /// How far into the tags its own have been found in order, unless one was not.
    tags_passed: Option<usize>,
    has_skipped_tag: bool,
    has_reconnected: bool,
    is_over: bool,
}

impl Course {
    fn at(self, state: State) -> Self {
        Self { state, ..self }
    }

    fn printing(self, tag: Tag, evidence: &Evidence) -> Self {
        let Some(passed) = self.tags_passed else { return self };
        let skipped = evidence.tags[passed..].iter().position(|it| *it == tag);
        let has_skipped_tag = self.has_skipped_tag || skipped != Some(0);
        Self { tags_passed: skipped.map(|it| passed + it + 1), has_skipped_tag, ..self }
    }

    /// Any transaction ends uncommitted.
    fn losing(self) -> Self {
        let is_news = self.state != State::Idle && self.fate == Fate::NothingLost;
        Self {
            state: State::Idle,
            fate: if is_news { Fate::RolledBack } else { self.fate },
            ..self
        }
    }

    fn failing(self, evidence: &Evidence) -> Self {
        let is_over = evidence.variables.stops;
        Self { failures: self.failures + 1, has_last_failed: true, is_over, ..self }
    }

    /// Where `verb` may take it.
    fn after(self, verb: Verb, evidence: &Evidence) -> Vec<Self> {
        if self.is_over {
            return vec![self];
        }
        let mut next = self.answered(verb, evidence);
        let is_committing = matches!(verb, Verb::Commit { .. }) && self.state == State::Open;
        let broken = match is_committing && !evidence.has_farewell {
            true => Self { fate: Fate::CutOff, ..self.at(State::Idle) },
            false => self.losing(),
        };
        if evidence.has_dropped {
            next.push(Self { has_reconnected: true, ..broken.failing(evidence) });
        }
        if evidence.was_killed {
            next.push(Self { is_over: true, ..broken });
        }
        next
    }

    /// The same, if the server answers.
    fn answered(mut self, verb: Verb, evidence: &Evidence) -> Vec<Self> {
        use State::{Failed, Idle, Open};
        self.has_last_failed = false;
        let print = |course: Self, tag| course.printing(tag, evidence);
        let next = |chains| if chains { Open } else { Idle };
        let failed = self.failing(evidence);
        match (verb, self.state) {
            (Verb::Empty | Verb::Unseen, _) => vec![self],
            (Verb::Quit, _) => vec![Self { is_over: true, ..self }],
            (Verb::Connect, _) => vec![Self { has_reconnected: true, ..self.losing() }, failed],
            (Verb::Command, Open) => vec![self, failed, failed.at(Failed)],
            (Verb::Command, _) => vec![self, failed],
            (Verb::Commit { chains: true } | Verb::Rollback { chains: true }, Idle) => vec![failed],
            (Verb::Commit { .. }, Idle) => vec![print(self, Tag::Commit)],
            (Verb::Commit { chains }, Open) => {
                vec![print(self.at(next(chains)), Tag::Commit), failed.losing()]
            }
            (Verb::Commit { chains }, Failed) | (Verb::Rollback { chains }, _) => {
                vec![print(self.losing().at(next(chains)), Tag::Rollback)]
            }
            (Verb::RollbackToSavepoint, Idle) => vec![failed],
            (Verb::RollbackToSavepoint, _) => {
                vec![print(self.at(Open), Tag::Rollback), failed.at(Failed), failed]
            }
            (_, Failed) => vec![failed],
            (Verb::Begin, _) => vec![print(self.at(Open), Tag::Begin)],
            (_, Idle) if !evidence.variables.begins_itself => vec![self, failed],
            _ if evidence.variables.recovers => vec![self.at(Open), failed.at(Open)],
            // A copy's file may be missing, which the server never hears of.
            (Verb::Copy, _) => vec![self.at(Open), failed.at(Failed), failed],
            _ => vec![self.at(Open), failed.at(Failed)],
        }
    }

    fn fits(&self, evidence: &Evidence) -> bool {
        evidence.after.is_none_or(|after| after == self.state)
            && (self.failures > 0 || !evidence.has_surely_failed)
            && evidence.has_last_failed.is_none_or(|it| it == self.has_last_failed)
            && evidence.is_same_connection.is_none_or(|is_same| is_same != self.has_reconnected)
    }
}

/// `None` if no course fits, as when a statement was misread.
pub fn fate(verbs: &[Verb], evidence: &Evidence) -> Option<Fate> {
    let mut courses = HashSet::from([Course {
        state: evidence.before,
        fate: Fate::NothingLost,
        failures: 0,
        has_last_failed: false,
        tags_passed: Some(0),
        has_skipped_tag: false,
        has_reconnected: false,
        is_over: false,
    }]);
    for (index, &verb) in verbs.iter().enumerate() {
        let next = courses.into_iter().flat_map(|course| course.after(verb, evidence));
        courses = next.filter(|course| course.failures <= evidence.most_failures).collect();
        if index == 0 && evidence.has_first_succeeded {
            courses.retain(|course| course.failures == 0 && !course.is_over);
        }
        if courses.len() > COURSES {
            return None;
        }
    }
    courses.retain(|course| course.fits(evidence));
    if !evidence.tags.is_empty() {
        let has_all =
            |it: &Course| it.tags_passed == Some(evidence.tags.len()) && !it.has_skipped_tag;
        if evidence.are_tags_real {
            courses.retain(has_all);
        } else if courses.iter().any(|course| course.tags_passed.is_some()) {
            courses.retain(|course| course.tags_passed.is_some());
        }
    }
    let last = |course: Course| if evidence.after.is_none() { course.losing() } else { course };
    let fates = courses.into_iter().map(|course| last(course).fate);
    fates.reduce(|one, other| if one == other { one } else { Fate::Unknown })
}
