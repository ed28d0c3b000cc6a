//! Closing a session that has been forgotten, and never one in which anything still works.

use std::time::{Duration, Instant};

use super::kernel::Kernel;
use super::session::{Look, Session};
use crate::store::Reason;
use crate::sys::probe::Activity;
use crate::sys::process::Process;

/// The session must be found at rest twice, this far apart.
const CONFIRMATION: Duration = Duration::from_secs(60);

pub struct Expiry {
    after: Duration,
    touched: Instant,
    /// When it was last found at rest, and the CPU time that it had used by then.
    at_rest: Option<(Instant, Duration)>,
    /// A kernel is saving its variables, and is closed when it has.
    is_saving: bool,
}

impl Expiry {
    pub fn new(after: Duration) -> Self {
        Self { after, touched: Instant::now(), at_rest: None, is_saving: false }
    }

    pub fn touch(&mut self) {
        *self = Self::new(self.after);
    }

    pub fn due(&self, session: &Session) -> Instant {
        let untouched = self.touched.max(session.watch.last_io()) + self.after;
        let confirmed = self.at_rest.map(|(since, _)| since + CONFIRMATION.min(self.after / 2));
        untouched.max(confirmed.unwrap_or(untouched))
    }

    pub fn advance(&mut self, session: &mut Session) {
        if self.is_saving && session.kernel.as_ref().is_none_or(Kernel::is_free) {
            if !session.kernel.as_ref().is_some_and(|kernel| kernel.save_failed) {
                session.close(Reason::Expired);
            }
            return self.touch();
        }
        if self.due(session) > Instant::now() {
            return;
        }
        match (cpu_at_rest(session), self.at_rest) {
            (Some(cpu), None) => self.at_rest = Some((Instant::now(), cpu)),
            (Some(cpu), Some((since, before)))
                if session.watch.last_io() < since
                    && cpu.abs_diff(before) <= since.elapsed() / 500 =>
            {
                self.touch();
                self.is_saving = true;
                if let Some(kernel) = session.kernel.as_mut().filter(|kernel| kernel.is_free()) {
                    kernel.save(&session.run, &session.settings, false);
                }
                self.advance(session);
            }
            _ => self.touch(),
        }
    }
}

/// The CPU time of its processes, if it waits for input and has nothing else going.
fn cpu_at_rest(session: &mut Session) -> Option<Duration> {
    let pid = match session.kernel.as_ref() {
        _ if !session.is_live() => return None,
        Some(kernel) => kernel.is_free().then_some(session.meta.pid)?,
        None => match session.look(Duration::MAX) {
            Look::Ready(verdict) if verdict.evidence.is_sure() || !verdict.prompt().is_empty() => {
                verdict.program?.pid
            }
            _ => return None,
        },
    };
    session.foreground.tree.refresh();
    let has_timer = |activity: &Activity| match activity {
        Activity::Running | Activity::Sleeping => true,
        Activity::Listening { terminal_only, timeout } => !terminal_only && timeout.is_some(),
        _ => false,
    };
    let activities = session.foreground.all_activities();
    let tree = &session.foreground.tree;
    // A child blocked on a socket is a server. Only the program's own parents, and the server
    // behind `import replhold`, are above suspicion.
    let program = tree.members().find(|member| member.pid == pid)?;
    let is_parent = |member: &Process| tree.lineage(program).any(|up| up.pid == member.pid);
    let has_company = tree.members().any(|member| !is_parent(member) && member.name != "replhold");
    (!has_company && !activities.iter().any(has_timer)).then(|| tree.members().map(|p| p.cpu).sum())
}
