//! The stacks of a session's threads, taken from outside it. Its holder has no part in this.
//!
//! `selection` chooses the processes. A Python writes its own stacks when `python` signals it, and
//! `native` attaches a debugger to anything else. `summary` groups the threads, and `folding` words
//! one stack, with `sources` telling the user's code from libraries.

mod debuggers;
mod folding;
mod native;
mod python;
mod python_dumps;
mod selection;
mod sources;
mod summary;

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout_at};

use crate::client::Client;
use crate::error::{Doing, Result};
use crate::store::{Run, files};
use crate::sys::process::{self, Pid, State};
use crate::wording::Wording;
use crate::{advise, refuse};
use selection::Subject;
use sources::Sources;
pub use summary::Group;

/// A debugger takes a core and some 100 MB while it reads symbols.
const DEBUGGERS_AT_ONCE: usize = 4;
/// A shorter wait would stop a process and learn nothing.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Default, PartialEq)]
struct Frame {
    /// Empty if it is not known.
    function: String,
    /// Its source file and line.
    place: Option<(String, u32)>,
    /// The shared library, for a frame that has no source.
    library: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Stack {
    /// The thread's id: the system's, or before Python 3.8 its `ident`.
    id: String,
    name: Option<String>,
    /// The innermost is first.
    frames: Vec<Frame>,
    /// Its outermost frames were not read.
    is_partial: bool,
    /// The thread that holds the mutex that this one waits for.
    blocker: Option<Pid>,
}

/// The threads of one process.
struct Sample {
    subject: Subject,
    stacks: Vec<Stack>,
    is_python: bool,
}

pub struct Stacks {
    /// The likeliest culprits come first.
    pub groups: Vec<Group>,
    pub notes: Vec<Wording>,
}

/// The processes of which the same thing is to be said.
#[derive(Default)]
struct Remarks(BTreeMap<String, Vec<String>>);

impl Remarks {
    fn add(&mut self, subject: &Subject, remark: impl Into<String>) {
        self.0.entry(remark.into()).or_default().push(subject.to_string());
    }

    fn into_sentences(self) -> Vec<String> {
        let sentence = |(remark, subjects): (String, Vec<String>)| {
            format!("{}: {remark}", summary::some_of(&subjects))
        };
        self.0.into_iter().map(sentence).collect()
    }
}

/// Fails only if no stack at all could be had. It may be dropped at any point.
pub async fn take(client: &Client, run: &Run, deadline: Instant) -> Result<Stacks> {
    let deadline = deadline.max(Instant::now() + SHORTEST_WAIT);
    let meta = run.meta()?;
    let turn = await_turn(run, deadline).await?;
    let subjects = if run.try_is_held()? { selection::subjects(&meta) } else { Vec::new() };
    if subjects.is_empty() {
        let id = run.id();
        advise!(|to| "Session \"{id}\" has no process left. See its output with {}.", to.read(id));
    }

    let mut samples = Vec::new();
    let mut remarks = Remarks::default();
    let mut natives = Vec::new();
    for subject in subjects {
        if let Some(tracer) = process::tracer(subject.process.pid) {
            remarks.add(&subject, native::already_traced(tracer));
            continue;
        }
        match python::stacks(run, &subject, deadline).await {
            Ok(python::Dump { stacks, is_whole }) => {
                if !is_whole && !subject.only_waits {
                    remarks.add(
                        &subject,
                        "its main thread is in C, so some threads have no Python frames",
                    );
                    natives.push(subject.clone());
                }
                samples.push(Sample { subject, stacks, is_python: true });
            }
            Err(_) if subject.only_waits => {}
            Err(why) => {
                if subject.is_python {
                    remarks.add(&subject, format!("no Python frames, since {why}"));
                }
                natives.push(subject);
            }
        }
    }

    if !natives.is_empty() {
        let path = timeout_at(deadline, client.search_path()).await.unwrap_or_default();
        let turn = &turn;
        let attach = |subject: Subject| async move {
            let stacks = native::stacks(&subject, path, turn, deadline).await;
            (subject, stacks)
        };
        let mut attached = stream::iter(natives).map(attach).buffer_unordered(DEBUGGERS_AT_ONCE);
        while let Some((subject, stacks)) = attached.next().await {
            match stacks {
                Ok(stacks) => samples.push(Sample { subject, stacks, is_python: false }),
                Err(_) if has_ended(&subject) => remarks.add(&subject, "ended meanwhile"),
                Err(why) => remarks.add(&subject, why.to_string()),
            }
        }
    }

    samples.sort_by_key(|sample| sample.subject.process.pid);
    let sources = Sources::new(&meta.cwd, &client.workspace.root, &client.workspace.home.state);
    let (parents, samples): (Vec<_>, Vec<_>) =
        samples.into_iter().partition(|sample| sample.subject.only_waits);
    for parent in &parents {
        if let Some(place) = summary::own_place(parent, &sources) {
            remarks.add(&parent.subject, format!("waits for a child at {place}"));
        }
    }
    let sentences = remarks.into_sentences();
    if samples.is_empty() {
        refuse!("No stacks were taken. {}.", sentences.join(".\n"));
    }
    let notes = sentences.into_iter().map(Wording::from).collect();
    Ok(Stacks { groups: summary::groups(&samples, &sources), notes })
}

fn has_ended(subject: &Subject) -> bool {
    process::describe(subject.process.pid).is_none_or(|now| now.state == State::Dead)
}

/// A process takes one debugger at a time, and the Pythons share a file.
async fn await_turn(run: &Run, deadline: Instant) -> Result<File> {
    let path = run.folder().join("stacks.lock");
    let opened = files::open_for_appending(&path).and_then(|_| File::open(&path));
    let lock = opened.doing(format_args!("open {}", path.display()))?;
    while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
        if Instant::now() >= deadline {
            advise!(
                |to| "An earlier call is still taking this session's stacks. Try again with a \
                      larger {}.",
                to.argument("timeout_ms")
            );
        }
        sleep(Duration::from_millis(10)).await;
    }
    Ok(lock)
}
