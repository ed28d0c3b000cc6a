//! Gathers the operating system's word on the terminal's foreground job.

use std::time::Duration;

use crate::sys::probe::{Activity, Probe};
use crate::sys::process::{Pid, Process, State, Tree};
use crate::sys::pty::{Identity, Modes};
use crate::terminal::readiness::{Company, Listening};

pub struct Foreground {
    pub tree: Tree,
    /// Absent where `REPLHOLD_PROBE=off` asks for the fallback.
    probe: Option<Probe>,
    /// Whether mere silence may mean a wait for input: not with an empty stdin, nor in a cell.
    pub interactive: bool,
}

/// One look at the job.
pub struct Job {
    pub group: Pid,
    pub listening: Listening,
    pub threads: Company,
    pub processes: Company,
    /// The listener; or else every process that could be it, the innermost first.
    pub candidates: Vec<Process>,
    pub cpu: Duration,
    /// The job is only waiting for a process that the terminal has stopped.
    pub is_stalled: bool,
}

fn company(activity: &Activity) -> Company {
    match activity {
        Activity::Running => Company::Running,
        Activity::Sleeping => Company::Sleeping,
        _ => Company::Blocked,
    }
}

fn busiest<'a>(activities: impl IntoIterator<Item = &'a Activity>) -> Company {
    activities.into_iter().map(company).max().unwrap_or(Company::Nobody)
}

fn activities(probe: &mut Option<Probe>, process: &Process) -> Vec<Activity> {
    match probe {
        Some(probe) => probe.threads(process),
        None => vec![Activity::from_state(process)],
    }
}

impl Foreground {
    pub fn new(tree: Tree, terminal: Identity, interactive: bool) -> Self {
        let is_off = std::env::var("REPLHOLD_PROBE").is_ok_and(|setting| setting == "off");
        Self { tree, probe: (!is_off).then(|| Probe::new(terminal)), interactive }
    }

    pub fn look(&mut self, group: Pid, modes: Modes, is_full_screen: bool) -> Job {
        self.tree.refresh();
        let tree = &self.tree;
        // What a relay runs on a terminal of its own is part of the job too.
        let belongs = |process: &&Process| {
            let mut lineage = tree.lineage(process);
            process.group == group
                || lineage.any(|up| up.group == group && up.session != process.session)
        };
        let mut members: Vec<&Process> = tree.parents_first().into_iter().filter(belongs).collect();
        members.reverse();
        let seen: Vec<(&Process, Vec<Activity>)> = members
            .into_iter()
            .map(|process| (process, activities(&mut self.probe, process)))
            .collect();
        let in_group = || seen.iter().filter(|(process, _)| process.group == group);
        let mut job = Job {
            group,
            listening: Listening::No,
            threads: Company::Nobody,
            processes: busiest(seen.iter().flat_map(|(_, threads)| threads)),
            candidates: Vec::new(),
            cpu: seen.iter().map(|(process, _)| process.cpu).sum(),
            is_stalled: false,
        };

        let listener = in_group().find_map(|(process, threads)| {
            threads.iter().enumerate().find_map(|(index, activity)| match *activity {
                Activity::Listening { terminal_only, timeout } => {
                    Some((process, threads, index, terminal_only, timeout))
                }
                _ => None,
            })
        });
        // A client such as tmux's hands the terminal to its server, and then just waits.
        let has_lent_terminal = is_full_screen
            && !modes.canonical
            && job.processes == Company::Blocked
            && in_group().next().is_some_and(|(innermost, _)| innermost.state == State::Sleeping);
        if let Some((listener, threads, index, terminal_only, timeout)) = listener {
            let read_timeout = modes.read_timeout.filter(|&tenths| tenths > 0);
            let timeout = timeout
                .or(read_timeout.map(|tenths| Duration::from_millis(u64::from(tenths) * 100)));
            job.listening = Listening::Yes { terminal_only, main_thread: index == 0, timeout };
            job.threads = busiest(threads[..index].iter().chain(&threads[index + 1..]));
            let other = |(process, threads): &(&Process, Vec<Activity>)| {
                let is_parent = tree.lineage(listener).any(|up| up.pid == process.pid);
                let company = busiest(threads);
                // What runs on another terminal matters only to a listener that may be relaying it.
                let is_apart = terminal_only && process.group != group;
                (process.pid != listener.pid
                    && !is_apart
                    && !(is_parent && company == Company::Blocked))
                    .then_some(company)
            };
            job.processes = seen.iter().filter_map(other).max().unwrap_or(Company::Nobody);
            job.candidates.push((*listener).clone());
        } else if has_lent_terminal
            || in_group().any(|(_, threads)| threads.contains(&Activity::Unknown))
        {
            job.listening = Listening::Unknown;
            job.candidates = in_group().map(|(process, _)| (*process).clone()).collect();
        } else if in_group().all(|(_, threads)| threads == &[Activity::WaitingForChild]) {
            job.is_stalled = self.stalled_note(group).is_some();
        }
        job
    }

    /// Tells of a process that the terminal stopped for using it from outside the foreground.
    pub fn stalled_note(&self, group: Pid) -> Option<String> {
        let is_stalled = |process: &&Process| {
            process.state == State::Stopped
                && process.group != group
                && self.tree.lineage(process).any(|up| up.group == group)
        };
        let Process { pid, name, .. } = self.tree.members().find(is_stalled)?;
        Some(format!(
            "pid {pid} ({name}) is stopped: it used the terminal from outside the foreground \
             (SIGTTIN or SIGTTOU), so no input can reach it. Under `timeout`, add --foreground"
        ))
    }

    pub fn is_running(&mut self, group: Pid) -> bool {
        self.tree.refresh();
        self.tree.members().any(|process| process.group == group && process.state == State::Running)
    }

    /// Probes every thread, which also lets the probe remember their calls across a stop.
    pub fn all_activities(&mut self) -> Vec<Activity> {
        self.tree.members().flat_map(|process| activities(&mut self.probe, process)).collect()
    }
}
