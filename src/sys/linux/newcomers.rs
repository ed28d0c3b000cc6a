//! Which processes may have started since we last looked.
//!
//! Some kernels lack `/proc/PID/task/TID/children`, and reading all of `/proc` on each probe
//! would cost more than the call itself. But pids are handed out in order and `/proc/loadavg`
//! names the latest, so only those in between need a look.

use std::time::{Duration, Instant};

use super::procfs::{all_pids, read_short};
use crate::sys::types::Pid;

/// Up to this many pids, trying each is cheaper than listing `/proc`.
const FEW: Pid = 128;
/// A pid is handed out slightly before its process appears in `/proc`.
const BIRTH: Duration = Duration::from_millis(250);
/// Pids cannot go all the way round in this time, or in this many forks.
const LAP: (Duration, u64) = (Duration::from_millis(500), 4_000);

pub struct Newcomers {
    latest: Option<Pid>,
    unborn: Vec<(Pid, Instant)>,
    forks: (Instant, Option<u64>),
}

impl Newcomers {
    pub fn from_now() -> Self {
        Self { latest: latest_pid(), unborn: Vec::new(), forks: (Instant::now(), forks()) }
    }

    pub fn take(&mut self) -> Vec<Pid> {
        let now = Instant::now();
        let before = std::mem::replace(&mut self.latest, latest_pid());
        let (Some(before), Some(latest)) = (before, self.latest) else { return all_pids() };
        let recent = (before.max(latest - FEW) + 1..=latest).map(|pid| (pid, now));
        self.unborn.extend(recent);

        let mut found = Vec::new();
        if self.may_have_lapped(now) || latest < before {
            found = all_pids();
        } else if latest - before > FEW {
            found = all_pids().into_iter().filter(|&pid| pid > before).collect();
        }
        self.unborn.retain(|&(pid, since)| {
            let exists = rustix::process::Pid::from_raw(pid).is_some_and(|pid| {
                rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH)
            });
            found.extend(exists.then_some(pid));
            !exists && now - since < BIRTH
        });
        found
    }

    fn may_have_lapped(&mut self, now: Instant) -> bool {
        if now - self.forks.0 < LAP.0 {
            return false;
        }
        let (_, before) = std::mem::replace(&mut self.forks, (now, forks()));
        before.zip(self.forks.1).is_none_or(|(before, now)| now.abs_diff(before) > LAP.1)
    }
}

/// `None` where `/proc` is an imitation, as under gVisor or lxcfs.
fn latest_pid() -> Option<Pid> {
    static IS_REAL: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    const PATH: &str = "/proc/loadavg";
    let is_real = IS_REAL.get_or_init(|| {
        rustix::fs::statfs(PATH).is_ok_and(|mount| mount.f_type == rustix::fs::PROC_SUPER_MAGIC)
    });
    let latest = read_short(PATH).ok()?.split_whitespace().last()?.parse().ok()?;
    (*is_real && latest > 0).then_some(latest)
}

fn forks() -> Option<u64> {
    let stat = std::fs::read_to_string("/proc/stat").ok()?;
    stat.lines().find_map(|line| line.strip_prefix("processes ")?.parse().ok())
}
