//! Gathers the operating system's word on the terminal's foreground job.

use std::rc::Rc;
use std::time::Duration;

use crate::holder::observer::{Candidate, Job, Member};
use crate::programs::{Programs, program_name};
use crate::protocol::{Notice, Occupation};
use crate::sys::probe::{Activity, Probe};
use crate::sys::process::{self, Pid, Process, State, Tree};
use crate::sys::pty::Modes;
use crate::terminal::readiness::{Busiest, Listening};

pub struct Foreground {
    tree: Tree,
    /// Absent where `REPLHOLD_PROBE=off` asks for the fallback.
    probe: Option<Probe>,
    programs: Rc<Programs>,
    heeds_silence: bool,
}

fn busiest<'a>(activities: impl IntoIterator<Item = &'a Activity>) -> Busiest {
    let rank = |activity: &Activity| match activity {
        Activity::Running => Busiest::Running,
        Activity::Sleeping | Activity::Napping | Activity::Awaiting => Busiest::Sleeping,
        _ => Busiest::Blocked,
    };
    activities.into_iter().map(rank).max().unwrap_or(Busiest::Nobody)
}

fn activities(probe: &mut Option<Probe>, programs: &Programs, process: &Process) -> Vec<Activity> {
    let threads = match probe {
        Some(probe) => probe.threads(process),
        None => vec![Activity::from_state(process)],
    };
    if threads == [Activity::Unknown] && programs.named(&program_name(&process.name)).never_reads {
        return vec![Activity::Sleeping];
    }
    threads
}

/// `threads` has the main one first.
fn doing(threads: &[Activity]) -> Option<Occupation> {
    match threads.first()? {
        _ if threads.contains(&Activity::Running) => Some(Occupation::Computing),
        Activity::Sleeping | Activity::Napping | Activity::Listening { timeout: Some(_), .. } => {
            Some(Occupation::Sleeping)
        }
        Activity::Blocked | Activity::Awaiting => Some(Occupation::Blocked),
        _ => None,
    }
}

/// Whether the thread that shows its prompts may be running. That is not always the main one.
fn may_be_drawing(process: &Process, threads: &[Activity]) -> bool {
    match threads.first() {
        _ if process.state == State::Running => true,
        Some(Activity::Unknown) => process.threads > 1 && process::has_running_thread(process.pid),
        main => main == Some(&Activity::Running),
    }
}

fn candidate(programs: &Programs, process: &Process) -> Candidate {
    // A script's process may bear its interpreter's name. Only the user's profiles are of scripts.
    let has_own = !programs.users_own().is_empty();
    let script =
        has_own.then(|| programs.profiled_script(&process::arguments(process.pid))).flatten();
    Candidate { pid: process.pid, program: script.unwrap_or_else(|| program_name(&process.name)) }
}

impl Foreground {
    /// `heeds_silence` is whether mere silence may mean a wait for input.
    pub fn new(
        tree: Tree,
        probe: Option<Probe>,
        programs: Rc<Programs>,
        heeds_silence: bool,
    ) -> Self {
        Self { tree, probe, programs, heeds_silence }
    }

    pub fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    /// Whether we may use what only some systems allow.
    pub fn has_probe(&self) -> bool {
        self.probe.is_some()
    }

    pub fn heeds_silence(&self) -> bool {
        self.heeds_silence
    }

    /// As of the latest look, parents first.
    pub fn descendants_of(&self, pid: Pid) -> impl DoubleEndedIterator<Item = &Process> {
        let is_below = move |it: &&Process| self.tree.lineage(it).skip(1).any(|up| up.pid == pid);
        self.tree.parents_first().into_iter().filter(is_below)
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
            .map(|process| (process, activities(&mut self.probe, &self.programs, process)))
            .collect();
        let in_group = || seen.iter().filter(|(process, _)| process.group == group);
        let member = |(process, threads): &(&Process, Vec<Activity>)| Member {
            pid: process.pid,
            is_running: may_be_drawing(process, threads),
        };
        let mut job = Job {
            group,
            listening: Listening::No,
            threads: Busiest::Nobody,
            processes: busiest(seen.iter().flat_map(|(_, threads)| threads)),
            candidates: Vec::new(),
            members: seen.iter().map(member).collect(),
            cpu: seen.iter().map(|(process, _)| process.cpu).sum(),
            is_stalled: false,
            is_napping: false,
        };

        // A process in a session of its own, as under `setsid`, may still read our terminal.
        let detached = seen.iter().filter(|(process, _)| process.group != group);
        let listener = in_group().chain(detached).find_map(|(process, threads)| {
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
            && job.processes == Busiest::Blocked
            && in_group().next().is_some_and(|(innermost, _)| innermost.state == State::Sleeping);
        if let Some((listener, threads, index, terminal_only, timeout)) = listener {
            let read_timeout = modes.read_timeout.filter(|&tenths| tenths > 0);
            let timeout = timeout
                .or(read_timeout.map(|tenths| Duration::from_millis(u64::from(tenths) * 100)));
            job.listening = Listening::Yes { terminal_only, main_thread: index == 0, timeout };
            job.threads = busiest(threads[..index].iter().chain(&threads[index + 1..]));
            let other = |(process, threads): &(&Process, Vec<Activity>)| {
                let is_parent = tree.lineage(listener).any(|up| up.pid == process.pid);
                let doing = busiest(threads);
                // What runs on another terminal matters only to a listener that may be relaying it.
                let is_apart = terminal_only && process.group != group;
                (process.pid != listener.pid
                    && !is_apart
                    && !(is_parent && doing == Busiest::Blocked))
                    .then_some(doing)
            };
            job.processes = seen.iter().filter_map(other).max().unwrap_or(Busiest::Nobody);
            job.candidates.push(candidate(&self.programs, listener));
        } else if has_lent_terminal
            || (seen.is_empty() && process::is_hidden_group(group))
            || in_group().any(|(_, threads)| threads.contains(&Activity::Unknown))
        {
            job.listening = Listening::Unknown;
            job.candidates =
                in_group().map(|(process, _)| candidate(&self.programs, process)).collect();
        } else if in_group().all(|(_, threads)| threads == &[Activity::WaitingForChild]) {
            job.is_stalled = self.stalled(group).is_some();
        } else if let Some((napper, _)) =
            in_group().find(|(_, threads)| threads.first() == Some(&Activity::Napping))
        {
            let napper = candidate(&self.programs, napper);
            job.is_napping = job.processes < Busiest::Running
                && !self.programs.named(&napper.program).never_reads;
            job.candidates.push(napper);
        }
        job
    }

    /// What the job is at. A process that has children is mostly waiting for them.
    pub fn doing(&mut self, group: Pid) -> Option<Occupation> {
        self.tree.refresh();
        let Self { tree, probe, programs, .. } = self;
        let members: Vec<&Process> = tree.members().filter(|it| it.group == group).collect();
        let of_process = |process: &&Process| {
            let is_parent = members.iter().any(|other| other.parent == process.pid);
            let doing = match process.state {
                State::Running => Some(Occupation::Computing),
                _ => doing(&activities(probe, programs, process)),
            };
            doing.filter(|doing| !is_parent || *doing == Occupation::Computing)
        };
        members.iter().filter_map(of_process).max()
    }

    /// Tells of a process that the terminal stopped for using it from outside the foreground.
    pub fn stalled(&self, group: Pid) -> Option<Notice> {
        let is_stalled = |process: &&Process| {
            process.state == State::Stopped
                && process.group != group
                && self.tree.lineage(process).any(|up| up.group == group)
        };
        let Process { pid, name, .. } = self.tree.members().find(is_stalled)?;
        Some(Notice::Stalled { pid: *pid, name: name.clone() })
    }

    pub fn is_running(&mut self, group: Pid) -> bool {
        self.tree.refresh();
        self.tree.members().any(|process| process.group == group && process.state == State::Running)
    }

    /// Those of the chosen processes that are known to be blocked until a child ends.
    pub fn waiting_for_children(&mut self, is_chosen: impl Fn(&Process) -> bool) -> Vec<Pid> {
        let Self { tree, probe, programs, .. } = self;
        let is_waiting = |process: &&Process| {
            is_chosen(process)
                && activities(probe, programs, process).first() == Some(&Activity::WaitingForChild)
        };
        tree.members().filter(is_waiting).map(|process| process.pid).collect()
    }

    /// Probes every thread, which also lets the probe remember their calls across a stop.
    pub fn all_activities(&mut self) -> Vec<Activity> {
        self.tree
            .members()
            .flat_map(|process| activities(&mut self.probe, &self.programs, process))
            .collect()
    }
}
