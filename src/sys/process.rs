//! A session's processes: finding, signalling and reaping them.

use std::collections::BTreeMap;

use super::detach::HOLDER_ARGUMENTS;
pub use super::os::{adopt_orphans, arguments, carrying_variable, tracer};
pub use super::signals::Signal;
pub use super::types::{Pid, Process, State};
use super::{os, signals};
use crate::protocol::Exit;

/// The descendants of this holder, short of other holders and theirs.
pub struct Tree {
    holder: Pid,
    leader: Pid,
    session_has_ended: bool,
    /// A `NAME=value` that only our descendants have in their environment.
    tag: Option<String>,
    members: BTreeMap<Pid, Process>,
    /// The members that are frozen copies of a kernel.
    snapshots: Vec<Pid>,
    newcomers: os::Newcomers,
}

impl Tree {
    /// `newcomers` must date from before `leader` was started.
    pub fn new(leader: Pid, newcomers: Newcomers) -> Self {
        let holder = std::process::id() as Pid;
        Self {
            holder,
            leader,
            session_has_ended: false,
            tag: None,
            members: BTreeMap::new(),
            snapshots: Vec::new(),
            newcomers: newcomers.0,
        }
    }

    /// Another holder's descendants, as they are now.
    pub fn of_holder(holder: Pid, leader: Pid) -> Self {
        let mut tree = Self { holder, ..Self::new(leader, Newcomers::from_now()) };
        tree.rescan();
        tree
    }

    /// Where orphans are not our children, a daemon can still be known by this assignment.
    pub fn tagged(self, tag: String) -> Self {
        Self { tag: Some(tag).filter(|_| !os::ADOPTS_ORPHANS), ..self }
    }

    /// Updates the members, looking only at processes started since the last time.
    pub fn refresh(&mut self) {
        let candidates = self.newcomers.take();
        self.update(candidates);
    }

    /// Updates the members, looking at every process: for when none may be missed.
    pub fn rescan(&mut self) {
        let daemons =
            self.tag.iter().flat_map(|tag| carrying_variable(tag)).filter_map(os::process);
        self.members.extend(daemons.map(|process| (process.pid, process)));
        self.update(os::all_pids());
    }

    fn update(&mut self, mut candidates: Vec<Pid>) {
        self.members.retain(|&pid, member| match os::process(pid) {
            Some(now) if now.started == member.started && now.state != State::Dead => {
                *member = now;
                true
            }
            _ => false,
        });
        candidates.retain(|pid| !self.members.contains_key(pid));
        let mut strangers: Vec<Process> = candidates.into_iter().filter_map(os::process).collect();
        // Pids wrap around, so a child may come before its parent.
        loop {
            let (ours, rest): (Vec<_>, _) = strangers.into_iter().partition(|p| self.adopts(p));
            if ours.is_empty() {
                break;
            }
            self.members.extend(ours.into_iter().map(|process| (process.pid, process)));
            strangers = rest;
        }
        self.members.retain(|_, member| member.state != State::Dead);
        self.release_holders();
        self.session_has_ended |=
            !self.members.values().any(|member| member.session == self.leader);
    }

    fn adopts(&self, process: &Process) -> bool {
        process.parent == self.holder
            // Without a subreaper only its session marks an orphan. The number is ours for as
            // long as any process has it, and may be a stranger's afterwards.
            || (!os::ADOPTS_ORPHANS && !self.session_has_ended && process.session == self.leader)
            || self.members.contains_key(&process.parent)
    }

    /// A holder started from inside the session becomes our orphan, but its session is its own.
    fn release_holders(&mut self) {
        let is_holder = |p: &&Process| {
            p.session != self.leader && p.pid == p.session && arguments(p.pid) == HOLDER_ARGUMENTS
        };
        let holders: Vec<Pid> = self.members.values().filter(is_holder).map(|p| p.pid).collect();
        if holders.is_empty() {
            return;
        }
        let theirs = |p: &&Process| self.lineage(p).any(|p| holders.contains(&p.pid));
        let released: Vec<Pid> = self.members.values().filter(theirs).map(|p| p.pid).collect();
        self.members.retain(|pid, _| !released.contains(pid));
    }

    pub fn members(&self) -> impl Iterator<Item = &Process> {
        self.members.values()
    }

    pub fn set_snapshots(&mut self, pids: Vec<Pid>) {
        self.snapshots = pids;
    }

    /// The members but for snapshots, which do nothing and whose memory is mostly the kernel's.
    pub fn working(&self) -> impl Iterator<Item = &Process> {
        self.members().filter(|member| !self.snapshots.contains(&member.pid))
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The process itself, its parent, and so on up.
    pub fn lineage<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(Some(process), |process| self.members.get(&process.parent))
            .take(self.members.len() + 1)
    }

    pub fn parents_first(&self) -> Vec<&Process> {
        let mut members: Vec<_> = self.members().collect();
        members.sort_by_cached_key(|process| self.lineage(process).count());
        members
    }
}

/// Marks the present, so that processes started after it can be found cheaply.
pub struct Newcomers(os::Newcomers);

impl Newcomers {
    pub fn from_now() -> Self {
        Self(os::Newcomers::from_now())
    }
}

pub fn describe(pid: Pid) -> Option<Process> {
    os::process(pid)
}

pub fn has_running_thread(pid: Pid) -> bool {
    os::has_running_thread(pid)
}

/// The members of a process group that have not ended.
pub fn in_group(group: Pid) -> Vec<Pid> {
    let all = os::all_pids().into_iter().filter_map(os::process);
    all.filter(|it| it.group == group && it.state != State::Dead).map(|it| it.pid).collect()
}

/// Whether a group in which we see no process has some all the same: another user's.
pub fn is_hidden_group(group: Pid) -> bool {
    let test =
        rustix::process::Pid::from_raw(group.max(0)).map(rustix::process::test_kill_process_group);
    test == Some(Err(rustix::io::Errno::PERM))
}

/// Returns whether the signal could be sent.
pub fn signal(pid: Pid, signal: Signal) -> bool {
    rustix::process::Pid::from_raw(pid.max(0))
        .is_some_and(|pid| rustix::process::kill_process(pid, signal).is_ok())
}

pub fn signal_group(group: Pid, signal: Signal) {
    if let Some(group) = rustix::process::Pid::from_raw(group) {
        let _ = rustix::process::kill_process_group(group, signal);
    }
}

/// Has the system kill the command's process when this one dies. Only Linux can.
pub fn die_with_parent(command: &mut std::process::Command) {
    let ask = || {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        Ok(())
    };
    // SAFETY: between the fork and the exec it makes one system call, and allocates nothing.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, ask) };
}

/// Collects one child that has ended, if there is one.
pub fn reap() -> Option<(Pid, Exit)> {
    let next = || rustix::process::wait(rustix::process::WaitOptions::NOHANG).ok()?;
    // A process on a leash reports its stops too.
    let (pid, status) = std::iter::from_fn(next).find(|(_, status)| !status.stopped())?;
    let exit = match status.terminating_signal() {
        Some(number) => Exit::Signal(signals::name(number)),
        None => Exit::Code(status.exit_status().unwrap_or_default()),
    };
    Some((pid.as_raw_nonzero().get(), exit))
}
