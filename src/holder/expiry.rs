//! Finding that a session has been forgotten, and never one in which anything still works.

use std::time::Duration;

use super::console::Console;
use super::events::Sight;
use crate::protocol::Moment;
use crate::sys::probe::Activity;
use crate::sys::process::{Pid, Process};

/// The session must be found at rest twice, this far apart.
const CONFIRMATION: Duration = Duration::from_secs(60);

pub struct Expiry {
    after: Duration,
    touched: Moment,
    /// When it was last found at rest, and the CPU time that it had used by then.
    at_rest: Option<(Moment, Duration)>,
}

impl Expiry {
    pub fn new(after: Duration, now: Moment) -> Self {
        Self { after, touched: now, at_rest: None }
    }

    pub fn touch(&mut self, now: Moment) {
        *self = Self::new(self.after, now);
    }

    pub fn due(&self, console: &Console) -> Moment {
        let untouched = self.touched.max(console.last_io()) + self.after;
        let confirmed = self.at_rest.map(|(since, _)| since + CONFIRMATION.min(self.after / 2));
        untouched.max(confirmed.unwrap_or(untouched))
    }

    /// For when it is [`Self::due`]. `waiter` is the process that waits for input, if one does.
    pub fn has_expired(&mut self, now: Moment, waiter: Option<Pid>, console: &mut Console) -> bool {
        let cpu = waiter.and_then(|pid| cpu_at_rest(pid, console));
        if let (Some(cpu), None) = (cpu, self.at_rest) {
            self.at_rest = Some((now, cpu));
            return false;
        }
        let has_rested = cpu.zip(self.at_rest).is_some_and(|(cpu, (since, before))| {
            console.last_io() < since && cpu.abs_diff(before) <= now.since(since) / 500
        });
        self.touch(now);
        has_rested
    }
}

/// The process that waits at the terminal, if there is more than silence to show for it.
pub fn waiter(console: &mut Console) -> Option<Pid> {
    match console.look(Duration::MAX, None) {
        Sight::Ready { prompt, .. } if prompt.evidence.is_sure() || !prompt.text.is_empty() => {
            prompt.spot.pid
        }
        _ => None,
    }
}

/// The CPU time of the session's processes, if it has nothing going beside the wait of `pid`.
fn cpu_at_rest(pid: Pid, console: &mut Console) -> Option<Duration> {
    let foreground = console.foreground();
    foreground.tree().refresh();
    let has_timer = foreground.all_activities().iter().any(|activity| match activity {
        Activity::Running | Activity::Sleeping => true,
        Activity::Listening { terminal_only, timeout } => !terminal_only && timeout.is_some(),
        _ => false,
    });
    let tree = &*foreground.tree();
    // A child blocked on a socket is a server. Only the program's own parents, and the server
    // behind `import replhold`, are above suspicion.
    let program = tree.members().find(|member| member.pid == pid)?;
    let is_parent = |member: &Process| tree.lineage(program).any(|up| up.pid == member.pid);
    let has_others = tree.working().any(|member| !is_parent(member) && member.name != "replhold");
    (!has_others && !has_timer).then(|| tree.working().map(|member| member.cpu).sum())
}
