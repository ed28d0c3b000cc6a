//! Finding processes by their environment, including those that are only just starting.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::time::Duration;

use super::procfs::all_pids;
use crate::sys::types::Pid;

/// A machine that never stops starting processes must not keep the search going for ever.
const ROUNDS: usize = 100;
/// Nearly any environment fits.
const FIRST_READ_BYTES: usize = 64 << 10;
const EXEC_PAUSE: Duration = Duration::from_millis(1);

/// The processes that were started with this `NAME=value` in their environment.
///
/// One pass would miss a daemon whose parent forks and exits between the listing and the reading,
/// and a process in the middle of `exec`. So it goes on until a listing holds nothing new.
pub fn carrying_variable(assignment: &str) -> Vec<Pid> {
    let mut examined = HashSet::new();
    let mut carriers = Vec::new();
    for _ in 0..ROUNDS {
        let mut pids = all_pids();
        pids.retain(|pid| !examined.contains(pid));
        if pids.is_empty() {
            break;
        }
        for &pid in &pids {
            let Some(environment) = environment(pid) else { continue };
            examined.insert(pid);
            if environment.split(|&byte| byte == 0).any(|entry| entry == assignment.as_bytes()) {
                carriers.push(pid);
            }
        }
        if !pids.iter().all(|pid| examined.contains(pid)) {
            std::thread::sleep(EXEC_PAUSE);
        }
    }
    carriers
}

/// `None` if it cannot be told yet. It is empty for a process that is gone, or is another user's.
fn environment(pid: Pid) -> Option<Vec<u8>> {
    let Ok(bytes) = read_environment(pid) else { return Some(Vec::new()) };
    let stat = || fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    if bytes.is_empty() && has_unread_environment(&String::from_utf8_lossy(&stat())) {
        return None;
    }
    Some(bytes)
}

/// An `exec` between two reads would cut it short, and `fs::read` begins with a small one.
fn read_environment(pid: Pid) -> io::Result<Vec<u8>> {
    let mut file = File::open(format!("/proc/{pid}/environ"))?;
    let mut bytes = vec![0; FIRST_READ_BYTES];
    let length = file.read(&mut bytes)?;
    bytes.truncate(length);
    if length == FIRST_READ_BYTES {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// For a process whose environment has read as empty: whether `exec` was the reason.
fn has_unread_environment(stat: &str) -> bool {
    let Some((_, rest)) = stat.rsplit_once(") ") else { return false };
    // As numbered in proc_pid_stat(5).
    let field = |number: usize| rest.split(' ').nth(number - 3)?.parse::<u64>().ok();
    let [memory, code_start, start, end] =
        [23, 26, 50, 51].map(|number| field(number).unwrap_or(0));
    // The place of the code is noted only after the environment has been laid out.
    memory > 0 && (code_start == 0 || end > start)
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::in_exec(4096, 0, 0, 0, true)]
    #[case::being_laid_out(4096, 0, 700, 700, true)]
    #[case::just_past_exec(4096, 50, 700, 900, true)]
    #[case::started_with_none(4096, 50, 700, 700, false)]
    #[case::kernel_thread_or_zombie(0, 0, 0, 0, false)]
    fn an_empty_environment_is_told_from_one_to_come(
        #[case] memory: u64,
        #[case] code_start: u64,
        #[case] start: u64,
        #[case] end: u64,
        #[case] expected: bool,
    ) {
        let (before, between) = ("0 ".repeat(19), "0 ".repeat(23));
        let stat =
            format!("7 (a) b) R {before}{memory} 0 0 {code_start} {between}{start} {end} 0\n");
        assert_eq!(has_unread_environment(&stat), expected);
    }

    #[test]
    fn a_process_is_found_however_often_it_calls_exec() {
        let mark = format!("EXECS={}", std::process::id());
        let again = r#"[ $1 -gt 0 ] && exec sh -c "$0" "$0" $(($1 - 1)); read line"#;
        let mut command = Command::new("sh");
        command.args(["-c", again, again, "2000"]).stdin(Stdio::piped());
        let mut child = command.env("EXECS", std::process::id().to_string()).spawn().unwrap();
        let pid = child.id() as Pid;
        let found = (0..300).filter(|_| carrying_variable(&mark).contains(&pid)).count();
        child.kill().unwrap();
        child.wait().unwrap();
        // The search gives up on a process that is kept off the CPU for long in an `exec`.
        assert!(found >= 294, "{found}");
    }
}
