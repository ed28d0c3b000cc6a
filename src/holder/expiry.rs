//! Closing a session that has been forgotten, and never one in which anything still works.

use std::time::{Duration, Instant};

use super::session::{Look, Session};
use crate::store::Reason;
use crate::sys::probe::Activity;

/// The session must be found at rest twice, this far apart.
const CONFIRMATION: Duration = Duration::from_secs(60);

pub struct Expiry {
    after: Duration,
    touched: Instant,
    /// When it was last found at rest, and the CPU time that it had used by then.
    at_rest: Option<(Instant, Duration)>,
}

impl Expiry {
    pub fn new(after: Duration) -> Self {
        Self { after, touched: Instant::now(), at_rest: None }
    }

    pub fn touch(&mut self) {
        (self.touched, self.at_rest) = (Instant::now(), None);
    }

    pub fn due(&self, session: &Session) -> Instant {
        let untouched = self.touched.max(session.watch.last_io()) + self.after;
        let confirmed = self.at_rest.map(|(since, _)| since + CONFIRMATION.min(self.after / 2));
        untouched.max(confirmed.unwrap_or(untouched))
    }

    pub fn advance(&mut self, session: &mut Session) {
        if self.due(session) > Instant::now() {
            return;
        }
        match (cpu_at_rest(session), self.at_rest) {
            (Some(cpu), None) => self.at_rest = Some((Instant::now(), cpu)),
            (Some(cpu), Some((since, before)))
                if session.watch.last_io() < since
                    && cpu.abs_diff(before) <= since.elapsed() / 500 =>
            {
                session.close(Reason::Expired);
                self.touch();
            }
            _ => self.touch(),
        }
    }
}

/// The CPU time of its processes, if it waits for input and has nothing else going.
fn cpu_at_rest(session: &mut Session) -> Option<Duration> {
    let look = session.is_live().then(|| session.look(Duration::MAX));
    let Some(Look::Ready(verdict)) = look else { return None };
    let program = verdict
        .program
        .as_ref()
        .filter(|_| verdict.evidence.is_sure() || !verdict.prompt().is_empty())?;
    let has_timer = |activity: &Activity| match activity {
        Activity::Running | Activity::Sleeping => true,
        Activity::Listening { terminal_only, timeout } => !terminal_only && timeout.is_some(),
        _ => false,
    };
    let activities = session.foreground.all_activities();
    let tree = &session.foreground.tree;
    // A child blocked on a socket is a server; only the program's own parents are above suspicion.
    let has_company = tree.members().count() > tree.lineage(program).count();
    (!has_company && !activities.iter().any(has_timer)).then(|| tree.members().map(|p| p.cpu).sum())
}
