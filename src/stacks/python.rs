//! A Python's stacks, which `faulthandler` writes from a signal handler. It needs neither the
//! interpreter's lock nor a debugger.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::selection::Subject;
use super::{Frame, Stack};
use crate::programs::stack_dumps::{self, DESCRIPTOR, SIGNAL};
use crate::store::{Run, files};
use crate::sys::process::{Pid, State};
use crate::sys::threads::{self, ThreadWait};

const PATIENCE: Duration = Duration::from_secs(2);
/// A dump has no last line. Where the handler cannot be seen to return, this silence ends it.
const SILENCE: Duration = Duration::from_millis(50);
/// More than 100 threads of 100 frames can fill.
const MOST_BYTES: u64 = 16 << 20;

pub struct Dump {
    pub stacks: Vec<Stack>,
    pub lacks_threads: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NoDump {
    #[error("it lacks our hook (-I, -E, -S, Python 2, a new PYTHONPATH or an older session)")]
    NoHook,
    #[error("it is stopped; resume it to get them")]
    Stopped,
    #[error("the signal that asks for them is blocked, or would end its pause() or C sleep()")]
    NoThread,
    #[error("it did not answer SIGURG")]
    Silent,
    #[error("the time ran out")]
    TooLate,
}

pub async fn stacks(run: &Run, subject: &Subject, deadline: Instant) -> Result<Dump, NoDump> {
    let pid = subject.process.pid;
    let path = stack_dumps::file(run.folder());
    // A debugger or an editor that embeds Python has the hook too, but its work is native.
    if !subject.is_python || !threads::has_open(pid, DESCRIPTOR, &path).unwrap_or(path.exists()) {
        return Err(NoDump::NoHook);
    }
    if subject.process.state == State::Stopped {
        return Err(NoDump::Stopped);
    }
    if Instant::now() >= deadline {
        return Err(NoDump::TooLate);
    }
    let thread = receiver(subject)?;
    let emptied = files::open_for_overwriting(&path).and_then(|file| file.set_len(0));
    if emptied.is_err() || !threads::signal_thread(pid, thread, SIGNAL) {
        return Err(NoDump::Silent);
    }
    await_dump(pid, thread, &path, deadline.min(Instant::now() + PATIENCE)).await;
    let mut bytes = Vec::new();
    let _ = File::open(&path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    let dump = parse(&String::from_utf8_lossy(&bytes));
    if dump.stacks.is_empty() { Err(NoDump::Silent) } else { Ok(dump) }
}

/// The thread that is to run the handler.
fn receiver(subject: &Subject) -> Result<Pid, NoDump> {
    let pid = subject.process.pid;
    if subject.threads.is_empty() {
        return Ok(pid);
    }
    let mut willing = Vec::new();
    // Not those of `subject`: the processes before this one have taken time.
    for thread in threads::threads(pid) {
        let Some(state) = threads::signal_state(pid, thread.id, SIGNAL) else { continue };
        if !state.is_caught {
            return Err(NoDump::NoHook);
        }
        if !state.is_blocked && thread.wait != ThreadWait::EndedBySignal {
            willing.push(thread);
        }
    }
    // One that runs is likely to hold the interpreter's lock, and then no stack changes meanwhile.
    let running = willing.iter().find(|thread| thread.wait == ThreadWait::Running);
    running.or(willing.first()).map(|thread| thread.id).ok_or(NoDump::NoThread)
}

async fn await_dump(pid: Pid, thread: Pid, path: &Path, deadline: Instant) {
    let mut written = 0;
    let mut last_grew = Instant::now();
    while Instant::now() < deadline {
        sleep(Duration::from_millis(1)).await;
        let state = threads::signal_state(pid, thread, SIGNAL);
        let length = fs::metadata(path).map_or(0, |file| file.len());
        if length != written {
            (written, last_grew) = (length, Instant::now());
        }
        let is_silent = last_grew.elapsed() >= SILENCE;
        let is_over = match state {
            Some(state) => !state.is_pending && !state.is_blocked && (written > 0 || is_silent),
            None => written > 0 && is_silent,
        };
        if is_over {
            return;
        }
    }
}

fn parse(text: &str) -> Dump {
    let mut stacks: Vec<Stack> = Vec::new();
    let mut lacks_threads = false;
    for line in text.lines() {
        if let Some(heading) = line.strip_suffix(" (most recent call first):") {
            stacks.push(parse_heading(heading));
        } else if line == "..." {
            lacks_threads = true;
        } else if let Some(stack) = stacks.last_mut() {
            stack.is_partial |= line == "  ...";
            stack.frames.extend(parse_frame(line));
        }
    }
    for stack in &mut stacks {
        drop_start(stack);
    }
    // The oldest thread is written last, and it is the main one.
    stacks.reverse();
    if !lacks_threads && let Some(main) = stacks.first_mut() {
        main.name = Some("main".to_owned());
    }
    Dump { stacks, lacks_threads }
}

/// Drops what started a thread or a worker. A forked worker has all of its parent's frames there.
fn drop_start(stack: &mut Stack) {
    let starts = |frame: &Frame| {
        let file = frame.place.as_ref().map_or("", |(file, _)| file);
        frame.function == "run"
            && (file.ends_with("/threading.py") || file.ends_with("/multiprocessing/process.py"))
    };
    if let Some(start @ 1..) = stack.frames.iter().position(starts) {
        stack.frames.truncate(start);
        stack.is_partial = false;
    }
}

/// `Thread 0x00007f3a [worker]`. Names are there from Python 3.14 on.
fn parse_heading(heading: &str) -> Stack {
    let after = heading.split_once("0x").map_or("", |(_, after)| after);
    let (id, name) = after.split_once(' ').unwrap_or((after, ""));
    let name = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
    let id = format!("0x{}", id.trim_start_matches('0'));
    Stack { id, name: name.map(str::to_owned), ..Stack::default() }
}

fn parse_frame(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    // From 3.13 on, the interpreter adds such a frame once it has specialised a call of a class.
    if file == "__init__" {
        return None;
    }
    let place = Some((unescaped(file), number.parse().unwrap_or(0)));
    Some(Frame { function: unescaped(function), place, library: None })
}

/// `faulthandler` writes only ASCII.
fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let digits = match after.chars().next() {
            Some('x') => 2,
            Some('u') => 4,
            Some('U') => 8,
            _ => 0,
        };
        let code = after.get(1..=digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let character = code.and_then(char::from_u32);
        plain.push(character.unwrap_or('\\'));
        rest = if character.is_some() { &after[digits + 1..] } else { after };
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain(r#"  File "/a/b.py", line 3 in f"#, Some(("/a/b.py", 3, "f")))]
    #[case::cell(r#"  File "<cell 2>", line 1 in <module>"#, Some(("<cell 2>", 1, "<module>")))]
    #[case::escapes(r#"  File "/\xe9\q.py", line 3 in \u03c0"#, Some(("/é\\q.py", 3, "π")))]
    #[case::no_line(r#"  File "a.py", line ??? in f"#, Some(("a.py", 0, "f")))]
    #[case::interpreters_own(r#"  File "__init__", line ??? in __init__"#, None)]
    #[case::no_frame("  <no Python frame>", None)]
    fn a_frame_is_read(#[case] line: &str, #[case] expected: Option<(&str, u32, &str)>) {
        let expected = expected.map(|(file, line, function)| Frame {
            function: function.to_owned(),
            place: Some((file.to_owned(), line)),
            library: None,
        });
        assert_eq!(parse_frame(line), expected);
    }

    #[rstest]
    #[case::whole("", ["main", "pool [1]"], false)]
    #[case::too_many_threads("\n...\n", ["0x7f01", "pool [1]"], true)]
    fn threads_are_named(#[case] end: &str, #[case] names: [&str; 2], #[case] lacks: bool) {
        let text = "Thread 0x00007f02 [pool [1]] (most recent call first):\n  ...\n\n\
                    Current thread 0x00007f01 (most recent call first):\n";
        let Dump { stacks, lacks_threads } = parse(&format!("{text}{end}"));
        let named: Vec<_> = stacks.iter().map(|it| it.name.as_ref().unwrap_or(&it.id)).collect();
        assert_eq!(named, names);
        assert_eq!(
            (stacks[0].is_partial, stacks[1].is_partial, lacks_threads),
            (false, true, lacks)
        );
    }
}
