//! The few files of `/proc` that we read. A probe reads several on the path of every call, so
//! each costs one `read` and parses only the fields in use.

use std::cell::RefCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use crate::sys::types::{Pid, Process, State};

/// Opening one of these files costs more than reading it, so the latest few are kept open.
const KEPT_OPEN: usize = 8;

/// A kept file stays tied to its process, and fails or is empty once that has ended or called
/// `exec`. It is then opened anew.
pub fn read_at(path: &str, buffer: &mut [u8], offset: u64) -> std::io::Result<usize> {
    thread_local!(static OPEN: RefCell<Vec<(String, File)>> = RefCell::default());
    OPEN.with_borrow_mut(|open| {
        if let Some(index) = open.iter().position(|(known, _)| known == path) {
            match open[index].1.read_at(buffer, offset) {
                Ok(length @ 1..) => {
                    open[..=index].rotate_right(1);
                    return Ok(length);
                }
                _ => drop(open.remove(index)),
            }
        }
        let file = File::open(path)?;
        let length = file.read_at(buffer, offset)?;
        open.insert(0, (path.to_owned(), file));
        open.truncate(KEPT_OPEN);
        Ok(length)
    })
}

/// Reads a file that the kernel produces in one piece.
pub fn read_short(path: &str) -> std::io::Result<String> {
    let mut buffer = [0; 1024];
    let length = read_at(path, &mut buffer, 0)?;
    Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
}

pub fn numbered_entries(folder: &str) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

pub fn all_pids() -> Vec<Pid> {
    numbered_entries("/proc")
}

/// `None` if it is gone, or is a thread of another process.
pub fn process(pid: Pid) -> Option<Process> {
    parse_stat(pid, &read_short(&format!("/proc/{pid}/stat")).ok()?)
}

/// Of the process's threads, [`process`] looks only at the main one.
pub fn has_running_thread(pid: Pid) -> bool {
    let is_running = |id: Pid| {
        let stat = fs::read(format!("/proc/{pid}/task/{id}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with(['R', 'D']))
    };
    numbered_entries(&format!("/proc/{pid}/task")).into_iter().any(is_running)
}

fn parse_stat(pid: Pid, stat: &str) -> Option<Process> {
    // The name may itself hold spaces and parentheses.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = Vec::with_capacity(36);
    fields.extend(rest.split(' ').take(36));
    // As numbered in proc_pid_stat(5).
    let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
    let is_thread = field(38) == Some(-1);
    let threads = field(20)? as usize;
    let state = match *fields.first()? {
        "R" | "D" => State::Running,
        "T" => State::Stopped,
        "t" => State::Traced,
        // A main thread that has exited shows as a zombie while the others go on.
        "Z" | "X" if threads <= 1 => State::Dead,
        _ => State::Sleeping,
    };
    let ticks = (field(14)? + field(15)?) as u64;
    (!is_thread).then_some(Process {
        pid,
        parent: field(4)? as Pid,
        group: field(5)? as Pid,
        session: field(6)? as Pid,
        name: name.to_owned(),
        state,
        threads,
        cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
        resident_bytes: field(24)? as u64 * rustix::param::page_size() as u64,
        started: field(22)? as u64,
    })
}

pub fn arguments(pid: Pid) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// The debugger that is attached to this process.
pub fn tracer(pid: Pid) -> Option<Pid> {
    let status = read_short(&format!("/proc/{pid}/status")).ok()?;
    let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?;
    tracer.trim().parse().ok().filter(|&tracer| tracer != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_the_fields_after_it() {
        let stat = "7 (a) R 9 (b) S 1 7 5 0 -1 0 0 0 0 0 30 20 0 0 20 0 3 0 99 0 2 0 0 0 0 0 0 0 0 \
                    0 0 0 0 0 17 0";
        let process = parse_stat(7, stat).unwrap();
        assert_eq!(process.name, "a) R 9 (b");
        assert_eq!((process.parent, process.group, process.session), (1, 7, 5));
        assert_eq!((process.state, process.threads, process.started), (State::Sleeping, 3, 99));
    }
}
